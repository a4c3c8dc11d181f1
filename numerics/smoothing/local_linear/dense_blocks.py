"""The smoother as dense blocks, which is faster than the fast sums when many curves share narrow windows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numerics.smoothing.base import TARGETS_PER_BLOCK
from numerics.smoothing.local_linear import thin_windows
from numerics.smoothing.local_linear.kernel_tables import KernelTable
from theory.core.arrays import Array

_MAX_SPAN = 4_000
_BLOCK_NS, _WEIGHT_NS, _PRODUCT_NS, _PASS_NS, _GAUSS_NS, _BOX_NS = 15_000, 4.0, 0.07, 1.2, 20.0, 800.0
"""Approximate costs, of which only the ratios matter: a block, a weight, its use on a row, and the fast sums' steps."""


class Blocks(NamedTuple):
    """Block b holds `TARGETS_PER_BLOCK` targets, whose weights lie on the points low[b]:high[b]."""

    low: NDArray[np.intp]
    high: NDArray[np.intp]


def find_blocks(x: Array, t: Array, h: float, table: KernelTable) -> Blocks:
    if max(len(x), len(t)) <= TARGETS_PER_BLOCK:  # the search would cost as much as the block
        return Blocks(np.array([0]), np.array([len(x)]))
    starts = np.arange(0, len(t), TARGETS_PER_BLOCK)
    left = t[starts]
    right = t[np.minimum(starts + TARGETS_PER_BLOCK, len(t)) - 1]
    reach = table.edges[-1] * h
    # A thin window uses one more point; a target outside the range uses points up to its own distance inside.
    before = np.searchsorted(x, np.minimum(left - reach, 2 * x[-1] - right)) - 1
    after = np.searchsorted(x, np.maximum(right + reach, 2 * x[0] - left), "right")
    return Blocks(
        np.searchsorted(x, x[np.maximum(before, 0)]), np.searchsorted(x, x[np.minimum(after, len(x) - 1)], "right")
    )


def is_faster_than_sums(x: Array, t: Array, h: float, table: KernelTable, row_count: int) -> bool:
    if table.gaussian and h > 0:
        row_cost = _GAUSS_NS * (len(x) + len(t)) + _BOX_NS * min((x[-1] - x[0]) / h, 2 * len(x))
    else:
        piece_count, term_count = table.coefficients.shape
        row_cost = _PASS_NS * piece_count * ((term_count + 4) // 4) * (len(x) + len(t))
    sums_cost = (row_count + 3) * row_cost
    if sums_cost < 2 * _BLOCK_NS * (1 + len(t) // TARGETS_PER_BLOCK):
        return False
    low, high = find_blocks(x, t, h, table)
    weight_count = (high - low).mean() * len(t)
    dense_cost = _BLOCK_NS * len(low) + weight_count * (_WEIGHT_NS + _PRODUCT_NS * row_count)
    return bool((high - low).max() <= _MAX_SPAN and dense_cost < sums_cost)


def build_block_matrices(x: Array, t: Array, h: float, table: KernelTable) -> Iterator[tuple[slice, slice, Array]]:
    """Yield each block's target slice, point slice and weights."""
    all_targets = np.ones(TARGETS_PER_BLOCK, bool)
    for first, low, high in zip(range(0, len(t), TARGETS_PER_BLOCK), *find_blocks(x, t, h, table), strict=True):
        targets, points = slice(first, first + TARGETS_PER_BLOCK), slice(low, high)
        matrix = np.zeros((len(t[targets]), high - low))
        thin_windows.add_product(x[points], t[targets], h, table, all_targets, matrix, matrix, thin_windows.STORE)
        yield targets, points, matrix


def compute_product(x: Array, t: Array, h: float, table: KernelTable, rows: Array, adjoint: bool) -> Array:
    """Return each row smoothed to the targets, or multiplied by the adjoint."""
    out = np.zeros((len(rows), len(x if adjoint else t)))
    for targets, points, matrix in build_block_matrices(x, t, h, table):
        if adjoint:
            out[:, points] += rows[:, targets] @ matrix
        else:
            np.matmul(rows[:, points], matrix.T, out=out[:, targets])
    return out
