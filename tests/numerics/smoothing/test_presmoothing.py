import numpy as np
import pytest

from numerics.data.curves import Curves
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import build_data_nodes, generate_candidate_bandwidths


def test_curves_with_missing_values_keep_their_grid():
    t = np.geomspace(1, 9, 300)
    values = np.ones((5, 300))
    values[:4, ::3] = np.nan
    nodes = build_data_nodes(Curves.from_matrix(t, values))
    np.testing.assert_array_equal(nodes.t, t)
    assert nodes.weights @ nodes.t == pytest.approx(40)


def test_scattered_points_get_a_grid_that_does_not_grow_with_the_sample():
    t = np.random.default_rng(0).uniform(size=(500, 80))
    np.testing.assert_allclose(build_data_nodes(Curves.from_matrix(t, t)).t, np.linspace(t.min(), t.max(), 160))


def test_candidates_start_from_the_spacing_within_curves():
    curves = Curves.from_pairs(([start, start, start + 1], [0, 0, 0]) for start in range(0, 100, 10))
    none, *bandwidths = generate_candidate_bandwidths(curves, build_data_nodes(curves), LocalLinear("gaussian"))
    assert (none, bandwidths[0], bandwidths[-1]) == ("none", pytest.approx(0.6), pytest.approx(0.3 * 91))


def test_curves_of_one_point_have_no_candidate_bandwidth():
    curves = Curves.from_pairs(([t], [1]) for t in range(5))
    assert generate_candidate_bandwidths(curves, build_data_nodes(curves), LocalLinear("gaussian")) == ("none",)
