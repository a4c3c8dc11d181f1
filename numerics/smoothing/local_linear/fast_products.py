"""The smoother (2.3), assembled from the fast sums and the rule for thin windows.

At each target its weights are (A + B u) K(u), with A and B from the sums (2.4).
"""

import math

import numpy as np
from numpy.typing import NDArray

from numerics.smoothing.local_linear import gauss_transform, sliding_sums, thin_windows
from numerics.smoothing.local_linear.compiled import compile_loop
from numerics.smoothing.local_linear.kernel_tables import KernelTable
from numerics.smoothing.local_linear.thin_windows import ADJOINT, APPLY, MAX_LEVERAGE, SQUARE
from theory.core.arrays import Array

_MIN_SPREAD = 1e-4
"""Σ K (u − ū)², per point summed, below which the fast sums' rounding error could exceed 1e-9."""


@compile_loop
def _solve_local_lines(moments: Array, scale: float) -> tuple[Array, NDArray[np.bool_]]:
    """Return A and B, and the mask of the targets left to `thin_windows`, where both are 0."""
    count = moments.shape[1]
    lines = np.empty((2, count))
    thin = np.empty(count, np.bool_)
    for q in range(count):
        inverse = 1 / moments[0, q]
        mean = moments[1, q] * inverse
        spread = moments[2, q] - mean * moments[1, q]
        threshold = _MIN_SPREAD * moments[3, q]
        is_stable = (
            (spread > threshold * scale) & (moments[0, q] > threshold) & (mean * moments[1, q] <= MAX_LEVERAGE * spread)
        )
        slope = -mean / spread
        lines[0, q] = inverse - slope * mean if is_stable else 0.0
        lines[1, q] = slope if is_stable else 0.0
        thin[q] = not is_stable
    return lines, thin


@compile_loop
def _add_fast_product(
    x: Array, t: Array, h: float, table: KernelTable, values: Array, out: Array, adjoint: bool
) -> tuple[Array, Array, NDArray[np.bool_]]:
    """Add the product at all targets except the thin ones. Return the sums (2.4), A and B, and the thin targets."""
    moments = np.zeros((4, len(t)))
    if h > 0 and not table.gaussian:
        pieces = [sliding_sums.find_windows(x, t, h, table, piece) for piece in range(len(table.coefficients))]
        for windows in pieces:
            sliding_sums.add_moments(x, h, windows, moments)
        span = min(1.0, (max(x[-1], t[-1]) - min(x[0], t[0])) / h)
        lines, thin = _solve_local_lines(moments, span * span)
        for windows in pieces:
            sliding_sums.add_product(x, h, windows, lines, values, out, adjoint)
    elif h > 0 and gauss_transform.is_faster_than_direct_sums(x, t, h):
        points, targets = gauss_transform.assign_boxes(x, t, h), gauss_transform.assign_boxes(t, x, h)
        gauss_transform.add_moments(points, targets, moments)
        lines, thin = _solve_local_lines(moments, 10.0)  # the transform is one digit less accurate than running sums
        gauss_transform.add_product(points, targets, lines, values, out, adjoint)
    else:
        lines, thin = _solve_local_lines(moments, 1.0)
    return moments, lines, thin


@compile_loop
def add_products(
    x: Array, offsets: NDArray[np.int64], t: Array, h: Array, table: KernelTable, values: Array, out: Array, mode: int
) -> None:
    """Smooth at the targets `t`, or apply the transpose, for each set of points x[offsets[i]:offsets[i + 1]].

    `values` and `out` are flat, and hold the same number of rows for each set. A bandwidth of 0 interpolates.
    """
    adjoint = mode == ADJOINT
    at_points, at_targets = (out, values) if adjoint else (values, out)
    row_count = len(at_targets) // (len(h) * len(t))
    for i in range(len(h)):
        points = x[offsets[i] : offsets[i + 1]]
        point_rows = at_points[row_count * offsets[i] : row_count * offsets[i + 1]].reshape(row_count, len(points))
        target_rows = at_targets[row_count * len(t) * i : row_count * len(t) * (i + 1)].reshape(row_count, len(t))
        inputs, outputs = (target_rows, point_rows) if adjoint else (point_rows, target_rows)
        thin = _add_fast_product(points, t, h[i], table, inputs, outputs, adjoint)[2]
        thin_windows.add_product(points, t, h[i], table, thin, inputs, outputs, mode)


def compute_product_and_gain(
    x: Array, t: Array, h: float, table: KernelTable, squared: KernelTable, rows: Array
) -> tuple[Array, Array]:
    """Return the smoothed rows, and the sum of the squared weights at each target."""
    empty = np.empty((0, 0))
    gain = np.zeros((1, len(t)))
    smoothed = np.zeros((len(rows), len(t)))
    _, (intercept, slope), thin = _add_fast_product(x, t, h, table, rows, smoothed, False)
    thin_windows.add_product(x, t, h, table, thin, rows, smoothed, APPLY)
    scale = math.sqrt(0.5) if table.gaussian else 1.0
    sums, _, squared_thin = _add_fast_product(x, t, h * scale, squared, empty, empty, False)
    thin |= squared_thin
    thin_windows.add_product(x, t, h, table, thin, empty, gain, SQUARE)
    slope *= scale
    return smoothed, np.where(
        thin, gain[0], intercept**2 * sums[0] + 2 * intercept * slope * sums[1] + slope**2 * sums[2]
    )
