import numpy as np
import pytest
from scipy import integrate, special, stats

from theory.integration.quadratic_form import (
    QuadraticForm,
    build_centroid_form,
    compute_misclassification_probability,
    compute_semidefinite_factor,
)


def build_chi_squared_form(degrees, shift, threshold):
    """Σ (z + shift)² − threshold."""
    return QuadraticForm(np.ones(degrees), np.full(degrees, shift), degrees * shift**2 - threshold)


def assert_within_bound(actual, expected, rtol=1e-9):
    assert abs(actual.value - expected) <= actual.bound + 1e-13 * expected  # the oracle's own rounding
    assert actual.bound <= rtol * expected


@pytest.mark.parametrize("degrees", [1, 2, 3, 50])
@pytest.mark.parametrize("probability", [1 - 1e-6, 0.7, 0.3, 1e-4, 1e-30, 1e-200])
def test_the_tail_against_chi_squared(degrees, probability):
    threshold = stats.chi2.isf(probability, degrees)
    assert_within_bound(
        build_chi_squared_form(degrees, 0.0, threshold).compute_tail(), special.chdtrc(degrees, threshold)
    )


@pytest.mark.parametrize(("shift", "threshold"), [(0.5, 0.01), (3.0, 4.0), (3.0, 100.0), (30.0, 700.0)])
def test_both_tails_against_the_square_of_a_shifted_normal(shift, threshold):
    form = build_chi_squared_form(1, shift, threshold)
    root = np.sqrt(threshold)
    assert_within_bound(form.compute_tail(), special.ndtr(shift - root) + special.ndtr(-shift - root))
    assert_within_bound((-form).compute_tail(), special.ndtr(root - shift) - special.ndtr(-shift - root))


@pytest.mark.parametrize("ratio", [1e-3, 1.0, 7.0, 1e5])
def test_an_indefinite_form_against_the_f_distribution(ratio):
    form = QuadraticForm(np.array([1, -ratio / 2, -ratio / 2]), np.zeros(3), 0.0)
    assert_within_bound(form.compute_tail(), stats.f.sf(ratio, 1, 2))


@pytest.mark.parametrize("scale", [1e-40, 1.0, 1e40])
@pytest.mark.parametrize("z", [-3.0, 0.0, 0.5, 20.0])
def test_a_linear_form_against_the_normal_tail_at_any_scale(z, scale):
    form = QuadraticForm(np.zeros(1), np.array([0.3 * scale]), -z * scale, (0.8 * scale) ** 2)
    assert_within_bound(form.compute_tail(), special.ndtr(-z))


def test_tail_of_a_definite_form_is_zero_or_one():
    assert build_chi_squared_form(2, 1.0, -0.5).compute_tail().value == 1
    assert (-build_chi_squared_form(2, 1.0, -0.5)).compute_tail().value == 0
    assert [QuadraticForm(np.zeros(0), np.zeros(0), x).compute_tail().value for x in (-1, 0, 1)] == [0, 0, 1]


def test_the_density_and_its_slope_at_zero_against_chi_squared():
    moments = build_chi_squared_form(5, 0.0, 4.0).compute_moments_at_zero(1 / 64)
    density = stats.chi2.pdf(4, 5)
    np.testing.assert_allclose(moments[0], density * np.diag([1, *[4 / 5] * 5]), atol=1e-12)
    assert moments[1, 0, 0] == pytest.approx(-density * (1.5 / 4 - 0.5), rel=1e-10)


@pytest.mark.parametrize("k", [0, 1])
def test_the_centroid_error_in_one_dimension_against_normal_tails(k):
    centers = (0.0, 1.0)
    variances = (0.8, 0.2, 0.2)
    form = build_centroid_form([np.array([x]) for x in (centers[k], *centers)], [np.array([[x]]) for x in variances])
    # With equal variances the difference of the training means is independent of their sum.
    order_probability = special.ndtr(1 / np.sqrt(0.4))
    side_probability = special.ndtr(1 / np.sqrt(4 * 0.8 + 0.4))
    assert_within_bound(
        compute_misclassification_probability(form, k),
        order_probability + side_probability - 2 * order_probability * side_probability,
    )


def test_a_mixed_form_against_conditioning_on_its_square():
    def integrand(z):
        return stats.norm.pdf(z) * special.ndtr((-0.7 * z**2 + 0.8 * z + 0.2) / 0.5)

    form = QuadraticForm(np.array([-0.7]), np.array([0.4]), 0.2, 0.25)
    assert_within_bound(form.compute_tail(), integrate.quad(integrand, -9, 9, epsabs=1e-14, epsrel=1e-14)[0])


def test_factor_preserves_rank_and_small_variances():
    columns = np.random.default_rng(0).standard_normal((6, 3)) * np.array([1e-12, 1, 1e9, 0, 1, 1])[:, None]
    factor = compute_semidefinite_factor(columns @ columns.T)
    assert factor.shape == (6, 3)
    np.testing.assert_allclose(factor @ factor.T, columns @ columns.T, rtol=1e-10)


@pytest.mark.parametrize(("degrees", "threshold"), [(1, 1e-200), (2, 1e-50), (10, 1e-12), (10, 1e-20), (50, 1e-8)])
def test_far_lower_tail_against_chi_squared(degrees, threshold):
    assert_within_bound(
        (-build_chi_squared_form(degrees, 0.0, threshold)).compute_tail(), special.chdtr(degrees, threshold)
    )


@pytest.mark.parametrize(("degrees", "shift"), [(1, 3.0), (10, 1.0)])
@pytest.mark.parametrize("threshold", [2.0**-20, 2.0**-45])
def test_far_lower_tail_against_noncentral_chi_squared(degrees, shift, threshold):
    expected = special.chndtr(threshold, degrees, degrees * shift**2)
    assert_within_bound((-build_chi_squared_form(degrees, shift, threshold)).compute_tail(), expected)


def test_tail_is_zero_at_the_end_of_the_range():
    assert (-build_chi_squared_form(1, 3.0, 0.0)).compute_tail().value == 0


def test_tail_with_one_tiny_positive_eigenvalue_against_the_f_distribution():
    assert_within_bound(
        QuadraticForm(np.array([1, -5e39, -5e39]), np.zeros(3), 0.0).compute_tail(), stats.f.sf(1e40, 1, 2)
    )


@pytest.mark.parametrize("scale", [1e-200, 1e160])
def test_tail_where_the_variance_underflows_or_overflows(scale):
    assert_within_bound(QuadraticForm(np.array([scale]), np.zeros(1), -scale).compute_tail(), special.chdtrc(1, 1))
