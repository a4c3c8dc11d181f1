import numpy as np
import pytest
from mpmath import iv

from theory.core.estimates import Estimate
from theory.integration.quadrature import build_gauss_rule, integrate

UNIT_EDGES = np.linspace(0, 1, 5)


def test_a_gauss_rule_is_exact_to_its_degree():
    nodes, weights = build_gauss_rule(np.array([0, 0.1, 1]), 4)
    assert weights @ nodes**7 == pytest.approx(1 / 8, rel=1e-15)


@pytest.mark.parametrize(
    ("function", "expected", "max_bound"),
    [
        (np.exp, np.e - 1, 1e-13),
        (lambda x: np.cos(500 * x), np.sin(500) / 500, 1e-11),
        (lambda x: 1 / (1e-8 + (x - 0.5) ** 2), 2e4 * np.arctan(5e3), 1e-7),
        (np.sqrt, 2 / 3, 1e-12),
        (np.log, -1, 1e-11),
        (lambda x: x**-0.5, 2, 1e-11),
        (lambda x: (1 - x) ** -0.5, 2, 1e-2),
        (lambda x: x**-0.9, 10, 0.5),
    ],
)
def test_error_bound_contains_the_exact_integral(function, expected, max_bound):
    result = integrate(function, UNIT_EDGES)
    assert abs(result.value[0] - expected) <= result.bound[0] <= max_bound


def test_a_divergent_integral_has_a_wide_bound():
    result = integrate(lambda x: 1 / x, UNIT_EDGES)
    assert result.bound[0] > 0.1 * result.value[0]


def test_each_row_is_integrated_to_its_own_scale():
    result = integrate(lambda x: np.array([1e30 * x, 1e-30 * np.sqrt(x)]), UNIT_EDGES)
    np.testing.assert_allclose(result.value, [0.5e30, 2e-30 / 3], rtol=1e-12)


def test_an_estimate_encloses_its_interval_and_is_zero_only_within_rounding():
    assert Estimate.from_interval(iv.mpf([1, 3])) == Estimate(2, 1)
    assert Estimate.from_interval(iv.mpf([-1e-15, 3e-15]), scale=1.0) == Estimate(0, 3e-15)
    assert Estimate.from_interval(iv.mpf([-1, 3]), scale=1.0) == Estimate(1, 2)
    assert Estimate.from_interval(iv.mpf([-np.inf, np.inf]), scale=np.inf).is_undecided
    assert [Estimate(x, 1).sign for x in (-2, -1, 1, 2)] == [-1, 0, 0, 1]
