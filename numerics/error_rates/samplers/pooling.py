"""The class mean of Remark 2, a ratio of sums.

Since ĝ_j = N_j/D_j in (2.3), Σ N_j / Σ D_j is the mean of the smoothed curves with the weights D_j = U_2 U_0 − U_1²,
which change along the interval. Where no curve has two points in its window, the weights are equal.
"""

from functools import lru_cache

import numpy as np

from numerics.execution.compiler import build_compiler
from theory.core.arrays import Array
from theory.model.kernels import Kernel

_CELL_COUNT = 8192


@build_compiler("fast")
def _compute_determinants(points: Array, targets: Array, reach: float, heights: Array, out: Array) -> None:
    m = points.shape[1]
    cells_per_unit = (len(heights) - 2) / reach
    for curve in range(len(points)):
        x = points[curve]
        first = 0
        for q in range(len(targets)):
            while first < m and x[first] < targets[q] - reach:
                first += 1
            mass = mean = squares = 0.0
            for i in range(first, m):
                if x[i] > targets[q] + reach:
                    break
                position = abs(x[i] - targets[q]) * cells_per_unit
                cell = int(position)
                height = heights[cell] + (position - cell) * (heights[cell + 1] - heights[cell])
                if height > 0:  # West's update, which subtracts no large sums
                    step = x[i] - mean
                    squares += height * mass / (mass + height) * step**2
                    mean = mean + step * height / (mass + height) if mass else x[i]
                    mass += height
            out[curve, q] = mass * squares / m**2


@lru_cache(maxsize=8)
def _tabulate_kernel(kernel: Kernel) -> Array:
    return kernel(np.append(np.linspace(0, kernel.reach, _CELL_COUNT + 1), kernel.reach))


def compute_pooling_weights(points: Array, targets: Array, bandwidth: float, kernel: Kernel) -> Array:
    """Compute D_j (curves, Q) at sorted targets, for sorted points (curves, m), up to a factor independent of m."""
    out = np.empty((len(points), len(targets)))
    _compute_determinants(
        np.ascontiguousarray(points), targets, kernel.reach * bandwidth, _tabulate_kernel(kernel), out
    )
    return out + 1e-100 * bandwidth**2


def compute_pooled_mean(smoothed: Array, weights: Array) -> Array:
    """Compute the class mean (..., Q) of smoothed curves (..., n, Q) with pooling weights of the same shape."""
    return (weights * smoothed).sum(axis=-2) / weights.sum(axis=-2)
