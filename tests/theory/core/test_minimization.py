import numpy as np
import pytest

from theory.core.minimization import find_local_minima, minimize_locally


@pytest.mark.parametrize("slope", [1, 0.5, -1])
def test_ill_conditioned_curved_valley_converges(slope):
    def objective(x, y):
        return 300 * (x - slope * y - 0.2 * y**2) ** 2 + (y - 0.7) ** 2

    minimum = minimize_locally(objective, [-1, -1], -3, 3, step=1e-3)
    assert minimum.point == pytest.approx([0.7 * slope + 0.098, 0.7], abs=2e-3)


def test_coordinates_with_very_different_curvatures_are_both_found():
    minimum = minimize_locally(lambda x, y: np.cosh(x - 1) + 1e-8 * np.cosh(y + 1), [0.5, 0], -3, 3, step=0.02)
    assert minimum.point == pytest.approx([1, -1], abs=0.01)


@pytest.mark.parametrize(("center", "expected"), [(-1, 0), (0.4, 0.4), (3, 2)])
@pytest.mark.parametrize("start", [0, 1, 2])
def test_minimum_is_found_on_and_between_bounds(start, center, expected):
    minimum = minimize_locally(lambda x: (x - center) ** 2, [start], 0, 2, step=0.01)
    assert minimum.point == pytest.approx([expected], abs=1e-6)


def test_a_decrease_below_the_noise_does_not_leave_a_bound():
    assert minimize_locally(lambda x: -1e-9 * x, [0], 0, 1, step=0.01, noise=1e-8).point == [0]


def test_local_minima_are_sorted_and_skip_nan_and_repeats():
    assert find_local_minima([3, 2, 4, np.nan, 5, 1, 1, 1, 6, 0.5], 5) == [(9,), (5,), (1,)]
