import json
from pathlib import Path

import numpy as np
import pytest

from numerics.data.curves import Curves
from numerics.plug_in import plug_in
from numerics.smoothing.presmoothing import smooth

CASES = json.loads((Path(__file__).parents[1] / "reference" / "dpill.json").read_text())["cases"]
SOLVED = [case for case in CASES if case["bandwidth"]]
FAILED = [case for case in CASES if not case["bandwidth"]]


def select_bandwidth(x, y, **options):
    return plug_in(Curves.from_pairs([(x, y)]), **options).bandwidths[0]


def test_batch_matches_R():
    result = plug_in(Curves.from_pairs((case["x"], case["y"]) for case in SOLVED))
    np.testing.assert_allclose(result.bandwidths, [case["bandwidth"] for case in SOLVED], rtol=1e-6)
    assert not result.fallback.any()


@pytest.mark.parametrize("case", FAILED, ids=lambda case: case["name"])
def test_where_R_fails_the_bandwidth_is_between_the_spacing_and_the_range(case):
    assert np.ptp(case["x"]) / len(case["x"]) / 2 <= select_bandwidth(case["x"], case["y"]) <= np.ptp(case["x"])


def test_fit_is_nearly_optimal_on_skewed_points():
    rng = np.random.default_rng(0)
    t = rng.exponential(size=(150, 50))
    curves = Curves.from_matrix(t, np.sin(2 * t) + 0.3 * rng.normal(size=t.shape))
    result = plug_in(curves)
    targets = np.linspace(0, 2, 21)

    def compute_loss(bandwidth):
        return np.median(((smooth(curves, targets, bandwidth, "gaussian") - np.sin(2 * targets)) ** 2).mean(axis=1))

    assert result.fallback.mean() > 0.2
    assert compute_loss(result.bandwidths) < 1.5 * min(map(compute_loss, (0.1, 0.15, 0.2, 0.3, 0.45)))


@pytest.mark.parametrize("m", [2, 3, 5, 6, 50])
@pytest.mark.parametrize(("level", "slope"), [(0, 0), (5, 0), (0, 3), (1e9, 0.1)])
def test_a_line_gets_the_range(m, level, slope):
    x = np.linspace(1, 8, m)
    assert select_bandwidth(x, level + slope * x) == 7


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_a_polynomial_without_noise_gets_half_the_spacing(degree):
    x = np.linspace(0, 1, 51)
    assert select_bandwidth(x, x**degree) == pytest.approx(0.01)


def test_few_or_tied_points_give_a_positive_bandwidth():
    rng = np.random.default_rng(1)
    shapes = [(m, distinct_count) for m in range(1, 45) for distinct_count in (1, 2, 3, 4, 5, 1000)]
    result = plug_in(
        Curves.from_pairs((rng.integers(distinct_count, size=m), rng.normal(size=m)) for m, distinct_count in shapes)
    )
    assert (np.isfinite(result.bandwidths) & (result.bandwidths > 0)).all()


@pytest.mark.parametrize("unit", [1e-170, 1e-6, 1e170])
def test_bandwidth_is_equivariant_under_affine_maps(unit):
    x, y = np.array(SOLVED[30]["x"]), np.array(SOLVED[30]["y"])
    assert select_bandwidth(unit * (x + 1e3), (y - 1e4) / unit) / unit == pytest.approx(
        select_bandwidth(x, y), rel=1e-7
    )


def test_other_kernels_get_the_equivalent_bandwidth():
    x, y = SOLVED[0]["x"], SOLVED[0]["y"]
    assert select_bandwidth(x, y, kernel="epanechnikov") / select_bandwidth(x, y) == pytest.approx(
        (30 * np.sqrt(np.pi)) ** 0.2
    )


def test_result_is_independent_of_thread_count():
    curves = Curves.from_matrix(np.arange(30), np.random.default_rng(2).normal(size=(1201, 30)))
    np.testing.assert_array_equal(plug_in(curves, jobs=2).bandwidths, plug_in(curves, jobs=1).bandwidths)
