import math
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import minimize

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from theory.model.file.loading import load_model
from theory.model.kernels import KERNELS
from theory.predictions.closed_form.exact_constants import symbolic_constants
from theory.predictions.optimum.balance import RateKind, Term, balance_terms
from theory.predictions.optimum.kernel_integrals import get_kernel_integrals
from theory.predictions.optimum.minimizer import LimitPoint, LimitSurface
from theory.predictions.optimum.terms import TermCalculator
from verify.core.theory_selection import predict_constants
from verify.experiments.model_variants import build_equal_classes
from verify.optimization.optimum import predict_optimum, to_population_rule

BIAS = Term("c1", 2.0, 2)
NOISE = Term("d", 0.5, -1, (0, 0, -1))
OVERLAP = Term("wκ", 300.0, -1, (-1, 0, -1))


@pytest.mark.parametrize(
    ("terms", "growth", "kind", "exponent", "leading"),
    [
        ([BIAS, NOISE, OVERLAP], 1, RateKind.BALANCE, -2 / 3, ["c1", "d"]),
        ([BIAS, NOISE], 3, RateKind.SPACING, -1, ["c1"]),
        ([BIAS, replace(NOISE, coefficient=-0.5), OVERLAP], 0.5, RateKind.SPACING, -1, ["d"]),
        ([BIAS, replace(NOISE, coefficient=0), OVERLAP], 0.5, RateKind.BALANCE, -5 / 6, ["c1", "wκ"]),
        ([BIAS, OVERLAP], 1, RateKind.SPACING, -1, ["c1", "wκ"]),
        ([Term("c1_3", 1.0, 3), NOISE], 1, RateKind.BALANCE, -1 / 2, ["c1_3", "d"]),
        ([BIAS, Term("g", -1.0, 1, (0, -1, 0)), NOISE], 0.25, RateKind.BALANCE, -1 / 4, ["c1", "g"]),
        ([BIAS, replace(NOISE, coefficient=math.nan)], 1, RateKind.UPPER_BOUND, -2 / 3, ["c1", "d"]),
        ([Term("c1", -1e-3, 2), Term("c1_3", 1.0, 3), NOISE], 1, RateKind.CONSTANT, 0, ["c1", "c1_3"]),
        ([NOISE], 1, RateKind.UNKNOWN, None, []),
    ],
)
def test_the_leading_terms_set_the_exponent(terms, growth, kind, exponent, leading):
    rate = balance_terms(load_model("regime_i"), terms, growth)
    assert (rate.kind, rate.exponent, [term.name for term in rate.terms]) == (kind, pytest.approx(exponent), leading)


def test_the_constant_is_that_of_the_closed_formula():
    model = load_model("regime_i")
    rate = balance_terms(model, [BIAS, NOISE], 1)
    assert rate.evaluate(model.design.points) == pytest.approx((0.5 / (2 * 2.0 * model.nus[0])) ** (1 / 3))


@pytest.mark.parametrize("classifier", [CENTROID, ScaledCentroid(), QDA(2)])
@pytest.mark.parametrize("name", ["three_cosines", "random_design"])
def test_the_terms_at_the_origin_are_the_constants_of_the_expansion(name, classifier):
    model = load_model(name)
    constants = predict_constants(model, classifier=classifier)
    surface = LimitSurface(model, to_population_rule(classifier))
    calculator = TermCalculator(surface, LimitPoint((0, 0), constants.limit[0]))
    terms = [*calculator.list_bias_terms(0), *calculator.list_bias_terms(1)]
    terms += calculator.list_new_noise_terms() + calculator.list_training_noise_terms()
    coefficients = {term.name: term.coefficient for term in terms}
    expected = {key: value.value for key, value in vars(constants.overall).items() if value.sign}
    assert {key: coefficients[key] for key in expected} == pytest.approx(expected, rel=2e-3)


def test_the_rate_of_h1_takes_its_constants_at_the_best_h():
    model = load_model("wrong_regime")
    rate = predict_optimum(model).h1_rate
    assert rate.evaluate(model.design.points) * model.nus[0] ** (1 / 3) == pytest.approx(0.2778, abs=2e-4)


def test_kernel_integrals_match_closed_forms():
    integrals = get_kernel_integrals(KERNELS["epanechnikov"])
    assert integrals.random_weight_variance == pytest.approx(0.82957, abs=2e-5)
    assert integrals.compute_overlap(1e-9, 2) == pytest.approx(0.6 / 2, rel=1e-4)
    assert get_kernel_integrals(KERNELS["uniform"]).compute_overlap(1, 3) == pytest.approx((1 - 1 / 9) / 6, rel=1e-3)


def test_under_the_uniform_kernel_both_bandwidths_reduce_the_overlap():
    model = replace(build_equal_classes(), kernel=KERNELS["uniform"])
    rates = predict_optimum(model, growth=0.5).rates
    (c, w), (c1, _) = ([term.compute_factor(model) for term in rate.terms] for rate in rates)

    def sum_terms(logs):
        h, h1 = np.exp(logs)
        return np.log(c * h**2 + c1 * h1**2 + w / 0.5 * (1 - min(h, h1) / (3 * max(h, h1))) / (2 * max(h, h1)))

    expected = np.exp(minimize(sum_terms, np.log([0.01, 0.05]), method="Nelder-Mead").x)
    assert [rate.evaluate(model.design.points) for rate in rates] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    "model",
    [
        load_model("two_parameters"),
        load_model("wrong_regime"),
        build_equal_classes(),
        build_equal_classes({"kind": "random"}),
        build_equal_classes({"kind": "random", "density": "2 + t"}),
    ],
    ids=["regime i", "positive h", "zero d", "random design", "sloping density"],
)
def test_the_symbolic_optimum_has_the_value_of_the_numeric_one(model):
    exact = symbolic_constants(model)
    expected = [rate.evaluate(model.design.points) for rate in predict_optimum(model).rates]
    # The formula for a bandwidth of order 1/m leaves out a term that matters only at one spacing.
    assert [exact.value(x) for x in (exact.optimal_h, exact.optimal_h1)] == pytest.approx(expected, rel=1e-3)


def test_the_symbolic_optimum_keeps_the_sizes_and_the_parameters():
    exact = symbolic_constants(load_model("two_parameters"))
    assert {symbol.name for symbol in exact.optimal_h1.free_symbols} == {"r", "sigma", "m", "n_0", "n_1"}
    larger = exact.optimal_h1.xreplace({exact.m: 8 * exact.m})
    assert exact.value(larger) == pytest.approx(exact.value(exact.optimal_h1) / 2)
    assert symbolic_constants(load_model("regime_iv")).optimal_h1 == sp.oo
