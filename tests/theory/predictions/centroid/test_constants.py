import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from reports.files import to_json_types
from tests.two_classes import two_classes
from theory.core.errors import InputError
from theory.core.estimates import Estimate
from theory.model.file.loading import load_model
from theory.model.transformations import rescale_t, rescale_y
from theory.predictions.centroid.baseline import baseline_error
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.expansion import compute_stationary_h1, theorem_error
from theory.predictions.closed_form.exact_constants import symbolic_constants
from theory.predictions.regimes import classify_regime, determine_sign, get_regime_name
from verify.measurement.centroid import measure_constants

REFERENCE = json.loads((Path(__file__).parents[3] / "reference" / "centroid.json").read_text())
POWERS = {"b": (1, 2), "tau": (1, 2), "limit": (0, 0), "c": (-2, 0), "c1": (-2, 0), "d": (1, 0), "u": (0, 0)}
"""The powers of the units of t and of y that each constant carries."""


def assert_matches_reference(model, expected, printed, t_unit=1.0, y_unit=1.0):
    constants = centroid_constants(model, printed=printed)
    assert constants.regime.name == expected["regime"]
    for ours, theirs in ((constants, expected), (constants.overall, expected["overall"])):
        for name in POWERS.keys() & theirs.keys():
            unit = t_unit ** POWERS[name][0] * y_unit ** POWERS[name][1]
            actual = np.divide(to_json_types(getattr(ours, name)), unit)
            np.testing.assert_allclose(actual, theirs[name], rtol=1e-8, atol=0, err_msg=name)


@pytest.mark.parametrize("reading", ["corrected", "printed"])
@pytest.mark.parametrize("file", REFERENCE)
def test_constants_against_the_reference(file, reading):
    assert_matches_reference(load_model(Path(file).stem), REFERENCE[file][reading], reading == "printed")


@pytest.mark.parametrize(("t_unit", "shift", "y_unit"), [("1e-6", "0", "1e9"), ("700", "-2500", "1e-7")])
@pytest.mark.parametrize("file", REFERENCE)
def test_constants_in_other_units_against_the_reference(file, t_unit, shift, y_unit):
    model = rescale_t(load_model(Path(file).stem), sp.Rational(t_unit), sp.Rational(shift))
    for reading in ("corrected", "printed"):
        rescaled = rescale_y(model, sp.Rational(y_unit))
        assert_matches_reference(rescaled, REFERENCE[file][reading], reading == "printed", float(t_unit), float(y_unit))


HARD_FOR_QUADRATURE = {
    "kink": (("abs(t - 1/3)", "t^2"), ("1 + s*t", "2 + cos(s - t)")),
    "brownian": (("0", "sin(2*t)"), ("min(s, t)", "exp(-3*abs(s - t))")),
    "fast wave": (("t", "sin(150*t) + 1/3"), ("1 + s*t", "1 + cos(150*(s - t))")),
    "narrow bump": (("t", "9*exp(-4000*(t - 0.3)^2)"), ("1 + s*t", "3 + s*t")),
    "unbounded curvature": (("t^(3/2)", "t^2 + 1"), ("1 + s*t", "3 + s^2*t^2")),
    "large common part": (("10^6*t", "10^6*t + t^2"), ("1 + s*t", "3 + s^2*t^2")),
}


@pytest.mark.parametrize("name", HARD_FOR_QUADRATURE)
def test_bounds_hold_the_exact_values_and_are_tight(name):
    model = two_classes(*HARD_FOR_QUADRATURE[name], density="1/(1 + t)")
    result, exact = centroid_constants(model), symbolic_constants(model)
    assert all(form.is_closed for form in exact.integrals.values())
    for k in (0, 1):
        named = {f"b_{k}": result.b[k], f"tau_{k}": result.tau[k], f"L_{k}": result.limit[k], f"u_{k}": result.u[k]}
        named |= {f"c_{k}": result.c[k], f"c_{k}1": result.c1[k], f"d_{k}0": result.d[k][0], f"d_{k}1": result.d[k][1]}
        for label, estimate in named.items():
            assert abs(estimate.value - exact.value(exact.symbols[label])) <= estimate.bound, label
            assert estimate.bound <= 1e-6 * (abs(estimate.value) or abs(result.alpha[k].value)), label


def test_kink_and_brownian_motion_match_closed_forms():
    """δ = |t − ½| + 1 has δ″ = 2 at ½ alone, and G = min(s, t) has (Gδ)″ = −δ."""
    constants = centroid_constants(two_classes(("0", "abs(t - 1/2) + 1"), ["min(s, t)"] * 2))
    separation, spread, image_at_half = 19 / 12, 61 / 120, 11 / 24
    unit = constants.alpha[0].value / 5
    assert constants.tau[0].value ** 2 == pytest.approx(4 * spread, rel=1e-12)
    assert constants.c[0].value == pytest.approx(-unit * separation**2 / (2 * spread), rel=1e-10)
    assert constants.c1[0].value == pytest.approx(unit * (-2 + separation * image_at_half / spread), rel=1e-10)


@pytest.mark.parametrize(
    ("hidden", "plain_spelling"),
    [
        (("sqrt(1 - cos(9*t))", "1 + s*t"), ("sqrt(2)*abs(sin(9*t/2))", "1 + s*t")),
        (("asin(sin(3*t))", [(1, "1 + t")]), ("pi/2 - abs(3*t - pi/2)", [(1, "1 + t")])),
        (("1 + t^2", "(abs(s) + abs(t) - abs(s - t))/2"), ("1 + t^2", "min(s, t)")),
    ],
)
def test_equivalent_formulas_of_a_kink_give_equal_constants(hidden, plain_spelling):
    first, second = (centroid_constants(two_classes(("0", mean), [g] * 2)) for mean, g in (hidden, plain_spelling))
    for x, y in zip((*first.c, *first.c1), (*second.c, *second.c1), strict=True):
        assert abs(x.value - y.value) <= x.bound + y.bound < 1e-7


def test_smoothing_that_only_rescales_the_statistic_has_no_c1():
    constants = centroid_constants(load_model("pure_rescaling"))
    assert [x.value for x in (*constants.c1, constants.overall.c1)] == [0, 0, 0]
    assert constants.regime.name == "none"


def test_equal_covariances_and_noise_have_no_d():
    constants = centroid_constants(two_classes(("t^3", "sin(3*t)"), ["exp(-(s - t)^2)"] * 2, noise=(0.7, 0.7)))
    assert constants.overall.d.value == 0
    assert constants.d[0][0].sign == 1
    assert constants.regime.name == {1: "iii", -1: "iv"}[constants.overall.c1.sign]


@pytest.mark.parametrize("sign", [1, -1])
def test_constant_of_one_part_in_a_billion_keeps_its_sign(sign):
    model = two_classes(("t^3", "sin(3*t)"), ("exp(-(s - t)^2)", "2*exp(-(s - t)^2)"), noise=(1, 1))
    first, second = model.populations
    nudged = replace(model, populations=(replace(first, noise_sd=1 + sign * sp.Rational(1, 10**9)), second))
    alpha = centroid_constants(model).alpha
    assert centroid_constants(model).overall.d.sign == 0
    assert centroid_constants(nudged).overall.d.sign == sign * np.sign(alpha[0].value + alpha[1].value)


@pytest.mark.parametrize(
    ("estimate", "sign"),
    [(Estimate(1e-12, 1e-13), 1), (Estimate(-3, 2), -1), (Estimate(0, 1e-12), 0), (Estimate(0.01, 0.02), None)],
)
def test_sign_is_undecided_unless_the_bound_determines_it(estimate, sign):
    assert determine_sign(estimate, scale=1.0) == sign
    assert determine_sign(Estimate(0, np.inf), scale=np.inf) is None


def test_regimes_are_those_of_the_paper():
    names = [[get_regime_name(c1, d) for d in (1, 0, -1, None)] for c1 in (1, -1, 0, None)]
    assert names == [["i", "iii", "iii", "undecided"], ["iv", "iv", "ii", "undecided"], ["none"] * 4, ["undecided"] * 4]
    assert "not settle" in classify_regime(None, 1, 1).h_advice


@pytest.mark.parametrize(("name", "curvature"), [("regime_i", 1), ("regime_ii", -1)])
def test_stationary_h1_is_the_best_in_regime_i_and_the_worst_in_regime_ii(name, curvature):
    model = load_model(name)
    constants = centroid_constants(model)
    low, middle, high = (
        np.dot(
            model.priors,
            np.array(theorem_error(model, constants, 0.05, x * compute_stationary_h1(model, constants)), dtype=float),
        )
        for x in (0.99, 1, 1.01)
    )
    assert np.sign(low - middle) == np.sign(high - middle) == curvature


def test_baseline_against_simulated_whole_curves():
    model = two_classes(("0", "t"), ("min(s, t)", "exp(-3*abs(s - t))")).resized(curves=(3, 5))
    rng, x, draws = np.random.default_rng(0), (np.arange(40) + 0.5) / 40, 60_000
    roots = [np.linalg.cholesky(g) for g in (np.minimum.outer(x, x), np.exp(-3 * np.abs(x[:, None] - x)))]

    def draw_mean(k, n):
        return k * x + rng.standard_normal((draws, 40)) @ roots[k].T / np.sqrt(n)

    first, second = draw_mean(0, 3), draw_mean(1, 5)
    for k, result in enumerate(baseline_error(model)):
        statistic = ((second - first) * (2 * draw_mean(k, 1) - first - second)).sum(axis=1)
        assert result.value == pytest.approx(np.mean((statistic > 0) != k), abs=4 * 0.5 / np.sqrt(draws))


def test_baseline_tends_to_the_limiting_error():
    model = load_model("wrong_regime").resized(curves=10**10)
    for printed in (False, True):
        limits = np.array(centroid_constants(model, printed=printed).limit, dtype=float)
        np.testing.assert_allclose(np.array(baseline_error(model, printed=printed), dtype=float), limits, rtol=1e-7)


@pytest.mark.parametrize(
    ("means", "covariance", "message"),
    [
        (("0", "sign(t - 0.4)"), "1 + s*t", r"population\[1\].mean: jumps at t = 0.4, so assumption \(3.6\)\(b\)"),
        (("0", "sqrt(t)"), "1 + s*t", r"slope is unbounded at t = 0, so assumption \(3.6\)\(b\)"),
        (("0", "t"), "1 + sign(s - 0.4)*sign(t - 0.4)", r"covariance.*jumps.*assumption \(3.6\)\(b\)"),
        (("0", "Piecewise((t*log(t), t > 0), (0, True))"), "1 + s*t", "slope is unbounded at t = 0"),
        (("sqrt(abs(t))", "sqrt(abs(t)) + 1"), "1 + s*t", "slope is unbounded at t = 0"),
        (("0", "t"), "2 - abs(sign(s - t))", r"covariance: jumps at t = s, so assumption \(3.6\)\(b\)"),
        (("t", "t"), "1 + s*t", "the two means are equal"),
        (("0", "t - 1/2"), "1", r"τ_0 = 0.*\(3.6\)\(a\)"),
        (("0", "1000"), "1", "no bandwidth matters"),
    ],
)
def test_model_without_constants_is_rejected_with_the_reason(means, covariance, message):
    with pytest.raises(InputError, match=message):
        centroid_constants(two_classes(means, [covariance] * 2))


@pytest.mark.slow
def test_kink_and_rough_covariances_against_the_actual_error():
    model = two_classes(("0", "abs(t - 0.4) + t^2"), ("min(s, t)", "exp(-2*abs(s - t))"))
    predicted, measured = centroid_constants(model), measure_constants(model)
    for ours, actual in zip((*predicted.c, *predicted.c1), (*measured.c, *measured.c1), strict=True):
        assert abs(ours.value - actual.value) <= actual.bound < 0.05 * abs(ours.value)
