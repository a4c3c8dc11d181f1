"""The test of the remainder for the scaled centroid and QDA."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.execution.runner import Runner
from theory.core.estimates import Estimate
from theory.model.file.loading import load_model
from verify.checks.quadratic_remainder import compute_quadratic_path, evaluate_quadratic_remainder
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict
from verify.measurement.centroid import to_grid_model

MODELS = Path(__file__).parents[2] / "reference" / "models"
MATERN = MODELS / "matern_3_2.toml"


@cache
def compute_case(source, classifier):
    model = to_grid_model(load_model(source))
    constants = predict_constants(model, classifier=classifier)
    return compute_quadratic_path(model, classifier, constants, runner=Runner(jobs=1)), constants


def scale_estimates(estimates, factor):
    if isinstance(estimates, tuple):
        return tuple(scale_estimates(item, factor) for item in estimates)
    return Estimate(factor * estimates.value, estimates.bound)


@pytest.mark.parametrize("classifier", [ScaledCentroid(), QDA(2)], ids=lambda x: x.name)
@pytest.mark.parametrize("source", ["three_cosines", MATERN], ids=["three_cosines", "matern"])
def test_remainder_of_the_corrected_expansion_is_of_third_order(source, classifier):
    remainder = evaluate_quadratic_remainder(*compute_case(source, classifier))
    assert remainder.verdict == Verdict.CONFIRMED
    assert remainder.order.value == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("source", ["three_cosines", MATERN], ids=["three_cosines", "matern"])
def test_theorem_2_as_printed_is_refuted(source):
    path, _ = compute_case(source, ScaledCentroid())
    printed = predict_constants(load_model(source), classifier=ScaledCentroid(), printed=True)
    assert evaluate_quadratic_remainder(path, printed).verdict == Verdict.REFUTED


@pytest.mark.parametrize(
    ("classifier", "name"),
    [
        *((ScaledCentroid(), name) for name in ("limit", "c", "c1", "e", "F")),
        *((QDA(2), name) for name in ("limit", "c", "c1", "u", "u_j")),
    ],
)
def test_injected_error_of_ten_percent_is_refuted(classifier, name):
    path, constants = compute_case(MATERN, classifier)
    planted = replace(constants, **{name: scale_estimates(getattr(constants, name), 1.1)})
    assert evaluate_quadratic_remainder(path, planted).verdict == Verdict.REFUTED


def test_term_e_injected_into_theorem_3_is_refuted():
    path, constants = compute_case(MATERN, QDA(2))
    planted = replace(constants, e=(Estimate(0.05), Estimate(-0.05)))
    assert evaluate_quadratic_remainder(path, planted).verdict == Verdict.REFUTED


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("fourier_40", ScaledCentroid()),
        ("brownian_drift", ScaledCentroid()),
        ("normal_design", ScaledCentroid()),
        ("normal_design", QDA(2)),
        ("ornstein_uhlenbeck", QDA(2)),
    ],
)
def test_remainder_is_confirmed_on_the_reference_models(name, classifier):
    assert evaluate_quadratic_remainder(*compute_case(MODELS / f"{name}.toml", classifier)).verdict == Verdict.CONFIRMED
