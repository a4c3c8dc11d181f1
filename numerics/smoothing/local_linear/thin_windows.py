"""Weights computed point by point, for the windows in which the fast sums are inaccurate or undefined.

This module defines the rule for thin windows. Let z be the distance from the target to the mean of the points, in
their standard deviations (both weighted by K). The value is λ (2.3) + (1 − λ) (linear interpolation), with
λ = min(1, 16/z²). So λ falls continuously to 0 as the window shrinks to one point.
"""

import numpy as np
from numpy.typing import NDArray

from numerics.smoothing.local_linear.compiled import compile_loop
from numerics.smoothing.local_linear.kernel_tables import KernelTable, evaluate_kernel
from theory.core.arrays import Array

MAX_LEVERAGE = 16.0
APPLY, ADJOINT, SQUARE, STORE = 0, 1, 2, 3
"""The modes: multiply by the weights or by their transpose, sum their squares, or store them."""


@compile_loop
def add_product(
    x: Array, t: Array, h: float, table: KernelTable, mask: NDArray[np.bool_], values: Array, out: Array, mode: int
) -> None:
    """Perform the operation `mode` at the targets that `mask` selects."""
    weights = np.zeros(len(x))
    reach = table.edges[-1] * h
    start = stop = right = 0
    for q in range(len(t)):
        if not mask[q]:
            continue
        while start < len(x) and x[start] - t[q] < -reach:
            start += 1
        while stop < len(x) and x[stop] - t[q] < reach:
            stop += 1
        while right < len(x) and x[right] < t[q]:
            right += 1
        low = start
        high = stop
        remainder = 1.0
        if stop > start + 1:
            remainder -= _fit_line(x[start:stop], t[q], h, table, weights[start:stop])
        if remainder > 0:
            near, far, fraction = _find_neighbours(x, t[q], right)
            for point, weight in ((near, remainder * (1 - fraction)), (far, remainder * fraction)):
                first, last = point, point + 1
                while first > 0 and x[first - 1] == x[point]:
                    first -= 1
                while last < len(x) and x[last] == x[point]:
                    last += 1
                for i in range(first, last):
                    weights[i] += weight / (last - first)
                low, high = min(low, first), max(high, last)
        indices = range(np.uintp(low), np.uintp(high))
        for row in range(0 if mode == STORE else len(out)):
            total = 0.0
            if mode == ADJOINT:
                for j in indices:
                    out[row, j] += weights[j] * values[row, q]
                continue
            for j in indices:
                total += weights[j] * (weights[j] if mode == SQUARE else values[row, j])
            out[row, q] += total
        for j in indices:
            if mode == STORE:
                out[q, j] = weights[j]
            weights[j] = 0.0


@compile_loop
def _fit_line(x: Array, target: float, h: float, table: KernelTable, weights: Array) -> float:
    """Write λ times the weights of (2.3), and return λ."""
    total = 0.0
    peak_index = 0
    for i in range(len(x)):
        weights[i] = evaluate_kernel(table, (x[i] - target) / h)
        total += weights[i]
        peak_index = i if weights[i] > weights[peak_index] else peak_index
    if total == 0:
        return 0.0
    # Centring at the point of largest weight avoids cancellation when the weights are very unequal.
    origin = x[peak_index]
    mean = 0.0
    variance = 0.0
    for i in range(len(x)):
        weights[i] *= 1 / total
        mean += weights[i] * (x[i] - origin)
    for i in range(len(x)):
        variance += weights[i] * (x[i] - origin - mean) * (x[i] - origin - mean)
    offset = target - origin - mean
    bounded_variance = max(variance, offset * offset / MAX_LEVERAGE) if variance > 0 else np.inf
    for i in range(len(x)):
        weights[i] *= (variance + offset * (x[i] - origin - mean)) / bounded_variance
    return variance / bounded_variance


@compile_loop
def _find_neighbours(x: Array, target: float, right: int) -> tuple[int, int, float]:
    """Return the indices of the two points to interpolate between, and the weight of the second.

    Outside the range, the line joins the end point and the nearest point that is as far from it as the target, so
    noise grows at most √5-fold. Beyond the length of the whole curve, the extrapolation is constant.
    """
    last = len(x) - 1
    if 0 < right <= last:
        return right, right - 1, (x[right] - target) / (x[right] - x[right - 1])
    near, step = (0, 1) if right == 0 else (last, -1)
    distance = min(abs(target - x[near]), x[last] - x[0])
    far = near
    while abs(x[far] - x[near]) < distance:
        far += step
    return near, far, -distance / abs(x[far] - x[near]) if distance > 0 else 0.0
