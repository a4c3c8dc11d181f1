"""Sums over windows of a piecewise polynomial kernel, in time linear in the points and the targets.

Targets no further apart than a window's width form a block. Within it the points have a local coordinate z,
centred to avoid cancellation, and the sum of any power of z over a window is a difference of two running sums.
Powers are taken four at a time, which keeps the running sums in registers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numerics.smoothing.local_linear.compiled import Indices, compile_loop
from numerics.smoothing.local_linear.kernel_tables import KernelTable
from theory.core.arrays import Array


class Windows(NamedTuple):
    """The windows of one piece of the kernel. The kernel's argument is u = offset[q] + half_width · z."""

    blocks: NDArray[np.intp]  # the half-open ranges of each block's targets and points
    start: Indices  # the window of target q, counted from its block's first point
    stop: Indices
    offset: Array
    half_width: float
    kernel: Array  # [r, q]: the coefficient of z^r


@compile_loop
def find_windows(x: Array, t: Array, h: float, table: KernelTable, piece: int) -> Windows:
    left = table.edges[piece]
    right = table.edges[piece + 1]
    count = len(t)
    start, stop = _count_points_before(x, t, left * h), _count_points_before(x, t, right * h)
    blocks = np.empty((count, 4), np.intp)
    offset = np.empty(count)
    block_count = first = 0
    while first < count:
        last = first + 1
        while last < count and t[last] - t[first] <= (right - left) * h:
            last += 1
        low, high = start[first], stop[last - 1]
        centre = (x[low] + x[np.intp(high) - 1]) / 2 if high > low else t[first]
        for q in range(np.uintp(first), np.uintp(last)):
            start[q] -= low
            stop[q] -= low
            offset[q] = (centre - t[q]) * (1 / h)
        if high > low:
            blocks[block_count, 0], blocks[block_count, 1], blocks[block_count, 2], blocks[block_count, 3] = (
                first,
                last,
                low,
                high,
            )
            block_count += 1
        first = last
    half_width = (right - left) / 2
    terms = table.coefficients.shape[1]
    kernel = np.empty((terms, count))
    shift = np.empty(count)
    for q in range(count):
        shift[q] = (offset[q] - left - half_width) * (1 / half_width)
    for r in range(terms):
        for q in range(count):
            kernel[r, q] = table.coefficients[piece, r]
    for stage in range(terms - 1):  # Horner's scheme moves the polynomial's origin
        for r in range(terms - 2, stage - 1, -1):
            lower, upper = kernel[r], kernel[r + 1]
            for q in range(count):
                lower[q] += shift[q] * upper[q]
    return Windows(blocks[:block_count], start, stop, offset, half_width, kernel)


@compile_loop
def _count_points_before(x: Array, t: Array, distance: float) -> Indices:
    """Return, for each target, the number of points with x − t < distance."""
    counts = np.empty(len(t), np.uintp)
    i = np.uintp(0)
    size = np.uintp(len(x))
    one, two, three, four = np.uintp(1), np.uintp(2), np.uintp(3), np.uintp(4)
    for q in range(len(t)):
        target = t[q]
        step = four
        while step == four and i + four <= size:  # unrolled, because a branch per point is mispredicted
            step = np.uintp(x[i] - target < distance) + np.uintp(x[i + one] - target < distance)
            step += np.uintp(x[i + two] - target < distance) + np.uintp(x[i + three] - target < distance)
            i += step
        while i < size and x[i] - target < distance:
            i += one
        counts[q] = i
    return counts


@compile_loop
def _fill_coordinates(x: Array, width: float, z: Array) -> None:
    centre = (x[0] + x[len(x) - 1]) / 2
    for i in range(len(x)):
        z[i] = (x[i] - centre) * (1 / width)


@compile_loop
def _fill_running_sums(z: Array, terms: Array, sums: Array, next_terms: Array) -> None:
    """sums[i, r] = Σ terms · z^r over the first i points, for r < 4; `next_terms` gets terms · z⁴."""
    a = b = c = d = 0.0
    sums[0, 0] = sums[0, 1] = sums[0, 2] = sums[0, 3] = 0.0
    for i in range(len(terms)):
        position = z[i]
        term = terms[i]
        square = position * position
        higher_term = term * square
        a, b, c, d = a + term, b + term * position, c + higher_term, d + higher_term * position
        sums[i + 1, 0], sums[i + 1, 1], sums[i + 1, 2], sums[i + 1, 3] = a, b, c, d
        next_terms[i] = higher_term * square


@compile_loop
def add_moments(x: Array, h: float, windows: Windows, moments: Array) -> None:
    """Add Σ K, Σ uK and Σ u²K at each target, and in a fourth row the number of points that were summed."""
    blocks, start, stop, offset, half_width, kernel = windows
    count = len(start)
    stage_count = (len(kernel) + 4) // 4
    powers = np.zeros((1 + 4 * stage_count, count))
    z = np.empty(len(x))
    next_terms = np.empty(len(x))
    sums = np.empty((len(x) + 1, 4))
    for b in range(len(blocks)):
        size = blocks[b, 3] - blocks[b, 2]
        first, last = np.uintp(blocks[b, 0]), np.uintp(blocks[b, 1])
        _fill_coordinates(x[blocks[b, 2] : blocks[b, 3]], half_width * h, z)
        for q in range(first, last):
            powers[0, q] = stop[q] - start[q]
            moments[3, q] += size
        for stage in range(stage_count):
            _fill_running_sums(z, next_terms[:size] if stage else z[:size], sums, next_terms)
            for q in range(first, last):
                for r in range(4):
                    powers[1 + 4 * stage + r, q] = sums[stop[q], r] - sums[start[q], r]
    in_z = np.zeros((3, count))
    for j in range(3):
        for r in range(len(kernel)):
            for q in range(count):
                in_z[j, q] += kernel[r, q] * powers[r + j, q]
    for q in range(count):
        first_moment = offset[q] * in_z[0, q] + half_width * in_z[1, q]
        moments[0, q] += in_z[0, q]
        moments[1, q] += first_moment
        moments[2, q] += offset[q] * first_moment + half_width * (offset[q] * in_z[1, q] + half_width * in_z[2, q])


@compile_loop
def add_product(x: Array, h: float, windows: Windows, lines: Array, values: Array, out: Array, adjoint: bool) -> None:
    """Add the weights (lines[0] + lines[1] u) K(u), or their transpose, times each row of `values`."""
    if not len(values):
        return
    blocks, start, stop, offset, half_width, kernel = windows
    count = len(start)
    stage_count = (len(kernel) + 4) // 4
    weights = np.zeros((4 * stage_count, count))
    for r in range(len(kernel)):
        lower, upper = weights[r], weights[r + 1]
        for q in range(count):
            lower[q] += (lines[0, q] + lines[1, q] * offset[q]) * kernel[r, q]
            upper[q] = lines[1, q] * half_width * kernel[r, q]
    z = np.empty(len(x))
    scratch = np.empty(len(x))
    sums = np.empty((len(x) + 1, 4))
    for b in range(len(blocks)):
        first = np.uintp(blocks[b, 0])
        last = np.uintp(blocks[b, 1])
        low = blocks[b, 2]
        high = blocks[b, 3]
        _fill_coordinates(x[low:high], half_width * h, z)
        for row in range(len(values)):
            for stage in range(stage_count):
                w = weights[4 * stage : 4 * stage + 4]
                if adjoint:
                    _add_adjoint_stage(
                        z, windows, first, last, w, values[row], stage, sums, scratch, out[row, low:high]
                    )
                    continue
                _fill_running_sums(z, scratch[: high - low] if stage else values[row, low:high], sums, scratch)
                for q in range(first, last):
                    total = out[row, q]
                    for r in range(4):
                        total += w[r, q] * (sums[stop[q], r] - sums[start[q], r])
                    out[row, q] = total


@compile_loop
def _add_adjoint_stage(
    z: Array,
    windows: Windows,
    first: np.uintp,
    last: np.uintp,
    weights: Array,
    values: Array,
    stage: int,
    steps: Array,
    powers: Array,
    out: Array,
) -> None:
    """Add each target's polynomial at the start of its window, subtract it at the end, and accumulate."""
    for i in range(len(out) + 1):
        steps[i, 0] = steps[i, 1] = steps[i, 2] = steps[i, 3] = 0.0
    for q in range(first, last):
        start = windows.start[q]
        stop = windows.stop[q]
        value = values[q]
        for r in range(4):
            step = weights[r, q] * value
            steps[start, r] += step
            steps[stop, r] -= step
    a = b = c = d = 0.0
    for i in range(len(out)):
        a, b, c, d = a + steps[i, 0], b + steps[i, 1], c + steps[i, 2], d + steps[i, 3]
        position = z[i]
        power = powers[i] if stage else 1.0
        out[i] += power * (a + position * (b + position * (c + position * d)))
        powers[i] = power * (position * position) * (position * position)
