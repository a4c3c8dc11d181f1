from math import sqrt

import numpy as np
import pytest
from scipy import stats

from theory.core.vectorization import u, vectorize_expression
from theory.integration.quadrature import integrate
from theory.model.distributions import DISTRIBUTIONS
from theory.model.linear_form import compute_local_distribution, compute_mean_quantiles


def is_within_bound(estimate, expected, max_bound=1e-9):
    return abs(estimate.value - expected) <= estimate.bound + 1e-15 < max_bound


@pytest.mark.parametrize("distribution", DISTRIBUTIONS.values(), ids=DISTRIBUTIONS)
def test_density_cdf_transforms_and_sampler_are_consistent(distribution):
    low, high = np.clip(distribution.support, -45, 45)
    density = vectorize_expression(distribution.density, u)

    def compute_expectation(function, end=high):
        return integrate(lambda z: function(z) * density(z), np.array([low, 0, end])).value[0]

    assert [compute_expectation(lambda z, power=power: z**power) for power in range(4)][:3] == pytest.approx(
        [1, 0, 1], abs=1e-12
    )
    assert distribution.symmetric == (abs(compute_expectation(lambda z: z**3)) < 1e-9)
    assert distribution.cdf(np.array(0.7)) == pytest.approx(compute_expectation(np.ones_like, 0.7))
    for power, transform in enumerate(distribution.transforms(np.array([-1.3]))):
        parts = [compute_expectation(lambda z, f=f, power=power: z**power * f(-1.3 * z)) for f in (np.cos, np.sin)]
        assert transform[0] == pytest.approx(complex(*parts))
    assert stats.kstest(distribution.draw(np.random.default_rng(0), (20_000,)), distribution.cdf).pvalue > 1e-4


def test_two_uniform_scores_match_the_trapezoidal_distribution():
    # S = U[-2, 2] + U[-1, 1]. At S = 2 the first part is uniform on [1, 2].
    result = compute_local_distribution(
        DISTRIBUTIONS["uniform"], np.array([2, -1]) / sqrt(3), 2.0, np.array([[2 / sqrt(3), 0]])
    )
    assert is_within_bound(result.tail, 1 / 16)
    assert is_within_bound(result.density, 1 / 8)
    assert is_within_bound(result.slope, -1 / 8)
    assert is_within_bound(result.weighted[0], 1.5 / 8)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_exponential_scores_match_the_gamma_distribution(count):
    result = compute_local_distribution(DISTRIBUTIONS["exponential"], np.ones(count), 1.5, np.eye(count)[:1])
    gamma = stats.gamma(count)
    assert is_within_bound(result.tail, gamma.sf(count + 1.5))
    assert is_within_bound(result.density, gamma.pdf(count + 1.5))
    assert is_within_bound(result.weighted[0], gamma.pdf(count + 1.5) * 1.5 / count)


@pytest.mark.parametrize("distance", [1e-2, 1e-5, pytest.param(1e-9, marks=pytest.mark.slow)])
def test_error_bound_holds_near_a_jump(distance):
    result = compute_local_distribution(DISTRIBUTIONS["uniform"], np.ones(1), sqrt(3) - distance, np.ones((1, 1)))
    assert is_within_bound(result.density, 1 / sqrt(12), np.inf)
    assert is_within_bound(result.slope, 0, np.inf)


def test_estimates_are_exactly_zero_outside_the_support():
    result = compute_local_distribution(DISTRIBUTIONS["uniform"], np.array([1.0, 0.5]), 2.7, np.ones((1, 2)))
    assert {(x.value, x.bound) for x in (result.tail, result.density, result.slope, *result.weighted)} == {(0, 0)}


@pytest.mark.parametrize("count", [3, 40, 10**12])
def test_mean_quantiles_match_the_gamma_distribution(count):
    levels = np.linspace(0.01, 0.99, 9)
    quantiles = compute_mean_quantiles(DISTRIBUTIONS["exponential"], count, levels)
    assert stats.gamma(count).cdf(count + sqrt(count) * quantiles) == pytest.approx(levels, abs=2e-5)
