"""The smoother, beside R's binned `locpoly` and beside one NumPy matrix product."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, measure_best_time, measure_peak_memory, run_r
from numerics.data.curves import Curves
from numerics.smoothing.presmoothing import smooth
from tests.oracles import build_reference_weights

_LOCPOLY = """
fit <- function(i) locpoly(x[i, ], y[i, ], degree = 1, bandwidth = 0.03, gridsize = 401L, range.x = c(0, 1))$y
xs <- lapply(seq_len(nrow(x)), function(i) x[i, ]); ys <- lapply(seq_len(nrow(x)), function(i) y[i, ])
all <- function() for (i in seq_along(xs)) locpoly(xs[[i]], ys[[i]], degree = 1, bandwidth = 0.03, range.x = c(0, 1))
c(best_time(all) / nrow(x), fit(1))
"""


def _time_own_points(rng: np.random.Generator) -> Iterator[Row]:
    x = np.sort(rng.random((500, 1000)))
    y = np.sin(6 * x) + 0.3 * rng.standard_normal(x.shape)
    curves, targets = Curves.from_matrix(x, y), np.linspace(0, 1, 401)
    peer = run_r(_LOCPOLY, package="KernSmooth", x=x, y=y)
    # 0.066 gives the Epanechnikov kernel the variance of a Gaussian one at 0.03, the only kernel that locpoly has.
    for kernel, h, goal in (("epanechnikov", 0.066, 5), ("gaussian", 0.03, 2)):
        job, name = f"Smoothing 1,000 own points to 401, {kernel}", "R KernSmooth::locpoly (binned)"
        seconds = measure_best_time(lambda kernel=kernel, h=h: smooth(curves, targets, h, kernel, jobs=1), 10) / len(x)
        ours = smooth(curves, targets, h, kernel)[0]
        gap = np.abs(ours - build_reference_weights(x[0], targets, h, kernel) @ y[0]).max()
        agreement = f"{gap:.0e} from (2.3)"
        if peer is not None and kernel == "gaussian":
            agreement += f"; locpoly is {np.abs(peer[1:] - ours).max():.0e} from it"
        if gap > 1e-9:
            raise AssertionError(f"{job}: {agreement}")
        yield (
            Row.skipped(job, name, seconds, goal) if peer is None else Row(job, name, peer[0], seconds, goal, agreement)
        )


def _time_common_grid(rng: np.random.Generator) -> Row:
    grid, values = np.linspace(0, 1, 1000), rng.standard_normal((10_000, 1000))
    curves, matrix = Curves.from_matrix(grid, values), build_reference_weights(grid, grid, 0.05, "epanechnikov")
    gap = np.abs(smooth(curves, grid, 0.05) - values @ matrix.T).max()
    if gap > 1e-9:
        raise AssertionError(f"the smoother differs from the matrix product by {gap:.0e}")
    return Row(
        "Smoothing 10,000 curves on a common grid of 1,000",
        "one NumPy matrix product",
        measure_best_time(lambda: values @ matrix.T),
        measure_best_time(lambda: smooth(curves, grid, 0.05, jobs=1)),
        2,
        f"within {gap:.0e}",
        measure_peak_memory(lambda: smooth(curves, grid, 0.05)),
    )


def generate_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield from _time_own_points(rng)
    yield _time_common_grid(rng)
