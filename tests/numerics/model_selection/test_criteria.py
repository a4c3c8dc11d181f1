import numpy as np
import pytest
from scipy.special import ndtr

from numerics.classifiers.centroid import Centroid
from numerics.classifiers.qda import QDA
from numerics.model_selection.criteria import compute_mass_below_zero, compute_smoothed_error, pool_neighbours


def estimate_error(margins):
    n = margins.shape[-1]
    return compute_mass_below_zero(margins, np.arange(n) % 2, np.full(n, 1 / n))


def test_smoothed_error_has_lower_mse_than_the_count():
    margins = 1.3 + np.random.default_rng(0).normal(size=(2000, 60))
    true_error = ndtr(-1.3)
    assert np.mean((estimate_error(margins) - true_error) ** 2) < np.mean(
        ((margins < 0).mean(axis=1) - true_error) ** 2
    )


def test_smoothed_error_bias_decreases_with_sample_size():
    rng = np.random.default_rng(0)
    true_error = 1 - np.exp(-0.2)
    small, large = (estimate_error(rng.exponential(size=(400_000 // n, n)) - 0.2).mean() for n in (40, 400_000))
    assert abs(large - true_error) < max(abs(small - true_error), 3 * np.sqrt(true_error / 400_000))


def test_larger_margins_give_lower_smoothed_error_without_misclassification():
    margins = np.linspace(1, 5, 20)
    assert 0 < estimate_error(margins + 1) < estimate_error(margins)


def test_smoothed_error_is_continuous_at_zero_margin():
    margins = np.linspace(0, 5, 20)
    assert estimate_error(margins - 1e-9) == pytest.approx(estimate_error(margins + 1e-9), abs=1e-8)


def test_pooling_prefers_a_range_of_low_errors_to_an_isolated_minimum():
    errors = np.array([0.20, 0.20, 0.13, 0.20, 0.20, 0.17, 0.14, 0.14, 0.14, 0.14])[:, None]
    assert pool_neighbours(errors, np.arange(1, 11), 50).argmin() > 5


def test_pooling_preserves_a_significant_step_and_vanishes_for_large_samples():
    errors = np.array([[0.45], [0.01], [0.02]])
    orders = np.arange(1, 4)
    assert 0.01 < pool_neighbours(errors, orders, 100)[1] < 0.02
    np.testing.assert_allclose(pool_neighbours(errors, orders, 1e5), errors)


def test_pooling_neither_fills_nor_propagates_nan():
    pooled = pool_neighbours(np.array([[0.1], [0.1], [np.nan]]), np.arange(1, 4), 50)
    np.testing.assert_allclose(pooled, [[0.1], [0.1], [np.nan]])


def test_pooling_applies_only_to_qda_and_ignores_candidate_order():
    margins = 1 + np.random.default_rng(0).normal(size=(4, 2, 40))
    classes = np.arange(40) % 2
    weights = np.ones(40) / 40
    classifiers = [QDA(1), Centroid(), QDA(2), QDA(5)]
    order = [3, 1, 0, 2]
    result = compute_smoothed_error(None, margins, classes, weights, classifiers)
    assert (result == estimate_error(margins)).all(axis=1).tolist() == [False, True, False, False]
    np.testing.assert_allclose(
        compute_smoothed_error(None, margins[order], classes, weights, [classifiers[i] for i in order]), result[order]
    )
