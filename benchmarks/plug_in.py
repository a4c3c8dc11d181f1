"""The plug-in bandwidth, beside R's `dpill`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Row, measure_best_time, measure_peak_memory, run_r
from numerics.data.curves import Curves
from numerics.plug_in import plug_in

_DPILL = """
xs <- lapply(seq_len(nrow(x)), function(i) x[i, ]); ys <- lapply(seq_len(nrow(x)), function(i) y[i, ])
all <- function() mapply(function(x, y) tryCatch(dpill(x, y), error = function(e) NaN), xs, ys)
c(best_time(all, 3) / nrow(x), all())
"""


def generate_rows() -> Iterator[Row]:
    rng, peer = np.random.default_rng(0), "R KernSmooth::dpill"
    for points, goal in ((50, 20), (1000, 5)):
        x = np.sort(rng.random((200, points)))
        y = np.sin(6 * x) + 0.3 * rng.standard_normal(x.shape)
        ours = partial(plug_in, Curves.from_matrix(x, y), jobs=1)
        job, seconds = f"Plug-in bandwidth per curve, {points:,} points", measure_best_time(ours) / len(x)
        if (result := run_r(_DPILL, package="KernSmooth", x=x, y=y)) is None:
            yield Row.skipped(job, peer, seconds, goal)
            continue
        solved = np.isfinite(result[1:])
        gap = np.abs(ours().bandwidths / result[1:] - 1)[solved].max()
        if not gap < 1e-6:
            raise AssertionError(f"{job}: differs from R by {gap:.0e}")
        agreement = f"within {gap:.0e} on the {solved.sum()} of {len(x)} curves that R solves"
        yield Row(job, peer, result[0], seconds, goal, agreement, measure_peak_memory(ours))
