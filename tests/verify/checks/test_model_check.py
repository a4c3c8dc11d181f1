from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.agreement import evaluate_agreement
from theory.core.estimates import Estimate
from theory.model.file.loading import build_model, load_model
from theory.model.kernels import KERNELS
from theory.random_models import random_model
from verify.checks.model_check import check_model
from verify.checks.remainder import compute_error_path, evaluate_centroid_remainder
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict
from verify.measurement.centroid import measure_constants
from verify.measurement.extrapolation import EstimateArray, estimate_power_law_exponent, extrapolate_to_zero

GRID_EXAMPLES = ["wrong_regime", "pure_rescaling", "three_cosines"]
ALL_EXAMPLES = [*GRID_EXAMPLES, "regime_i", "regime_ii", "regime_iii", "regime_iv", "two_parameters", "random_design"]


@cache
def measure_example(name):
    return measure_constants(load_model(name))


def build_two_class_model(means, covariances=("exp(-8*(s-t)^2)", "2*exp(-4*(s-t)^2)")):
    populations = [
        {"prior": 0.5, "curves": 20, "mean": mean, "covariance": covariance, "noise_sd": sd}
        for mean, covariance, sd in zip(means, covariances, (1, 0.5), strict=True)
    ]
    return build_model(interval=[0, 1], design={"kind": "grid", "points": 100}, population=populations)


@pytest.mark.parametrize("name", GRID_EXAMPLES)
def test_actual_error_confirms_the_corrected_constants_and_refutes_the_printed(name):
    measurement = measure_example(name)
    assert max(measurement.resolution["c"], measurement.resolution["c1"]) <= 1e-3
    assert measurement.resolution["d"] <= 1e-2
    assert evaluate_agreement([measurement], predict_constants(load_model(name))) == Verdict.CONFIRMED
    assert evaluate_agreement([measurement], predict_constants(load_model(name), printed=True)) == Verdict.REFUTED


def scale_entry(value, index, factor):
    if not index:
        return Estimate(value.value * factor, value.bound)
    return tuple(scale_entry(item, index[1:], factor) if i == index[0] else item for i, item in enumerate(value))


@pytest.mark.parametrize("factor", [0.97, 1.03])
@pytest.mark.parametrize(
    ("term_name", "index"),
    [
        *((term_name, (k,)) for term_name in ("limit", "c", "c1") for k in (0, 1)),
        *(("d", (k, j)) for k in (0, 1) for j in (0, 1)),
    ],
)
def test_three_percent_error_in_any_constant_is_refuted(term_name, index, factor):
    constants = predict_constants(load_model("wrong_regime"))
    perturbed = replace(constants, **{term_name: scale_entry(getattr(constants, term_name), index, factor)})
    assert evaluate_agreement([measure_example("wrong_regime")], perturbed) == Verdict.REFUTED


def test_verdict_is_inconclusive_when_uncertainty_exceeds_tolerance():
    constants = predict_constants(load_model("wrong_regime"))
    imprecise = tuple(Estimate(x.value, 0.02 * abs(x.value)) for x in constants.c)
    assert (
        evaluate_agreement([replace(measure_example("wrong_regime"), c=imprecise)], constants) == Verdict.INCONCLUSIVE
    )
    assert (
        evaluate_agreement([measure_example("wrong_regime")], replace(constants, c=imprecise)) == Verdict.INCONCLUSIVE
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: build_two_class_model(["abs(t - 0.4)", "1 + t^2 - 2*abs(t - 0.7)"]),
        lambda: build_two_class_model(["0", "0.05*t^2"]),
        lambda: replace(random_model(np.random.default_rng(16)), kernel=KERNELS["uniform"]),
        lambda: replace(random_model(np.random.default_rng(7)), kernel=KERNELS["biweight"]),
    ],
    ids=["kinks", "weak signal", "kernel that jumps", "slow remainder"],
)
def test_edge_case_models_are_confirmed(make):
    model = make()
    constants = predict_constants(model)
    assert evaluate_agreement([measure_constants(model)], constants) == Verdict.CONFIRMED
    assert (
        evaluate_centroid_remainder(compute_error_path(model, constants, 0.008), constants).verdict == Verdict.CONFIRMED
    )


def test_remainder_is_of_third_order_only_with_the_right_constants():
    model = load_model("wrong_regime")
    constants = predict_constants(model)
    path = compute_error_path(model, constants, 0.008)
    remainder = evaluate_centroid_remainder(path, constants)
    assert remainder.verdict == Verdict.CONFIRMED
    assert remainder.order.value == pytest.approx(3, abs=0.05)
    assert (
        evaluate_centroid_remainder(path, replace(constants, c1=scale_entry(constants.c1, (0,), 1.5))).verdict
        == Verdict.REFUTED
    )
    assert (
        evaluate_centroid_remainder(path, predict_constants(model, printed=True), printed=True).verdict
        == Verdict.REFUTED
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL_EXAMPLES)
def test_every_example_passes(name):
    assert check_model(load_model(name)).passed


def test_extrapolation_finds_the_limit_of_a_series_within_its_uncertainty():
    steps = 0.3 / 2 ** (np.arange(8) / 2)
    values = np.column_stack([np.exp(3 * steps), 1 / (2 + 5 * steps)])
    limit = extrapolate_to_zero(steps, EstimateArray(values, 0 * values + 1e-15, 0 * values))
    assert (np.abs(limit.values - [1, 0.5]) <= limit.uncertainty).all()
    assert limit.uncertainty.max() < 1e-4


def test_exponent_is_uncertain_while_it_still_drifts():
    x = 4.0 ** np.arange(6)
    assert estimate_power_law_exponent(x, x**-0.4).value == pytest.approx(-0.4)
    drifting = estimate_power_law_exponent(x, x**-0.4 * (1 + 3 / x**0.5))
    assert 0 < abs(drifting.value + 0.4) <= 2 * drifting.bound
