from pathlib import Path

import numpy as np
import pytest

from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.execution.runner import Runner
from theory.model.file.loading import load_model
from theory.random_models import random_model
from verify.optimization import surface
from verify.optimization.actual_error import compute_exact_error, minimize_simulated_error
from verify.optimization.recommendation import recommend_bandwidths
from verify.optimization.search import SearchRange, minimize_error

MODEL_DIRECTORY = Path(__file__).parents[2] / "reference" / "models"
RANGE = SearchRange.from_model(load_model("random_design"))


@pytest.mark.parametrize(("points", "count"), [(100, 12), (1000, 9), (10**6, 7)])
def test_the_grid_runs_from_one_spacing_to_the_line_and_is_fine_at_the_top(points, count):
    grid = SearchRange.from_model(load_model("regime_i").resized(points=points)).build_grid(count)
    ratios = np.divide(grid[1:-1], grid[:-2])
    assert (grid[0], grid[-2], grid[-1], len(grid)) == pytest.approx((1 / points, 1, 1000, count))
    assert 1 < ratios[-1] < 1.7 + 1e-12
    assert (np.diff(ratios) < 1e-12).all()


@pytest.mark.parametrize(("best", "edge"), [(1e-5, "lower"), (0.07, None), (1e5, "upper")])
def test_the_search_names_an_edge(best, edge):
    def compute_error(h, h1):
        return 1 + np.log(h / 0.2) ** 2 + (np.log(h1 / best) / 5) ** 2

    h, h1 = minimize_error(compute_error, RANGE, [(0.1, 0.1)], noise=0, margin=0)
    assert (h.bandwidth, h1.bandwidth) == pytest.approx((0.2, np.clip(best, RANGE.low, RANGE.high)), rel=0.01)
    assert (h.edge, h1.edge) == (None, edge)


def test_a_later_start_within_the_margin_finds_the_deeper_basin():
    def compute_error(h, h1):
        return 3 - sum(depth * np.exp(-(np.log([h / at, h1 / at]) ** 2).sum()) for at, depth in ((0.01, 1), (0.3, 2)))

    starts = [(0.01, 0.01), (0.15, 0.15)]
    result = [minimize_error(compute_error, RANGE, starts, noise=0, margin=x)[0].bandwidth for x in (0, 0.2)]
    assert result == pytest.approx([0.01, 0.3], rel=0.01)


def test_a_simulated_search_moves_to_the_minimum_and_reports_its_standard_error():
    costs = np.random.default_rng(0).normal(2e-4, 8e-5, (100, 1))

    def simulate(pairs):
        h, h1 = np.transpose(pairs)
        return 0.1 + h**2 + costs / h + np.log(h1 / 0.4) ** 2 / 100

    h, h1 = minimize_simulated_error(simulate, RANGE, (0.02, 0.35)).optima
    assert (h.bandwidth, h1.bandwidth) == pytest.approx(((costs.mean() / 2) ** (1 / 3), 0.4), rel=0.01)
    assert h.relative_se == pytest.approx(0.04 / 3, rel=0.3)


def test_the_actual_optimum_is_no_worse_than_any_equal_bandwidths():
    model = random_model(np.random.default_rng([5, 34]), design="grid").resized(points=100)  # its biases cancel
    along_valley = min(compute_exact_error(model, h, h, 1e-5) for h in np.geomspace(0.2, 2, 30))
    assert surface.compute_error_surface(model).h.error < along_valley * (1 + 2e-5)


def test_the_map_has_h_down_its_rows_and_h1_along_them():
    model = load_model("wrong_regime").resized(points=40)
    result = surface.compute_error_surface(model)
    for i, j in [(2, 11), (11, 2), (5, 5)]:
        assert result.errors[i][j] == pytest.approx(
            compute_exact_error(model, *np.take(result.bandwidths, [i, j]), 1e-5)
        )


def test_very_many_points_do_not_hide_a_minimum_at_a_large_bandwidth():
    model = load_model("wrong_regime").resized(points=20_000, curves=30)
    advice = recommend_bandwidths(model)
    wide, narrow = (compute_exact_error(model, h, advice.h1, 1e-5) for h in (advice.h, 0.002))
    assert (advice.h_edge, advice.h1_edge) == (None, None)
    assert wide < narrow - 1e-3


def test_equal_classes_get_an_interior_h1():
    advice = recommend_bandwidths(load_model(MODEL_DIRECTORY / "equal_classes.toml"))
    assert (advice.h1, advice.error) == pytest.approx((0.134, 0.219), abs=3e-3)
    assert advice.unsmoothed_error == pytest.approx(0.245, abs=5e-3)


def test_the_recommendation_reaches_the_line():
    advice = recommend_bandwidths(load_model("regime_iv").resized(curves=200))
    assert (advice.h1, advice.h1_edge) == (1000, "upper")


@pytest.mark.slow
def test_the_scaled_centroid_gets_a_simulated_recommendation_that_keeps_helpful_noise():
    advice = recommend_bandwidths(
        load_model("regime_i").resized(points=60), classifier=ScaledCentroid(), runner=Runner(1)
    )
    assert (advice.method, advice.h1_edge) == ("simulate", "lower")


def test_the_map_of_very_long_curves_is_simulated_and_agrees_with_the_exact_error(monkeypatch):
    monkeypatch.setattr(surface, "_MAX_EXACT_POINTS", 50)
    model = load_model("regime_i").resized(points=400)
    result = surface.compute_error_surface(model)
    assert (result.method, result.bandwidths[0]) == ("simulate", pytest.approx(1 / 50))
    # Student's t with 31 degrees of freedom passes 4 with a chance of 0.0004.
    exact = compute_exact_error(model, result.h.bandwidth, result.h1.bandwidth, 1e-5)
    assert abs(result.h.error - exact) < 4 * result.se


def test_a_basin_that_the_cumulants_miss_is_found():
    model = random_model(np.random.default_rng([2014, 25]))
    advice = recommend_bandwidths(model)
    assert compute_exact_error(model, advice.h, advice.h1, 1e-5) < compute_exact_error(model, 0.3, 0.4, 1e-5)
