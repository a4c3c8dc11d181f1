"""A kernel in the form that compiled code takes: polynomial pieces, or the Gaussian."""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from numerics.smoothing.local_linear.compiled import compile_loop
from theory.core.arrays import Array
from theory.core.vectorization import u, vectorize_expression
from theory.model.kernels import KERNELS, Kernel

_MAX_DEGREE = 13
_MAX_GROWTH = 2_000
"""Re-centring evaluates a piece up to three half-widths from its centre; this bounds the digits lost there."""


class KernelTable(NamedTuple):
    """Between edges p and p + 1 the kernel is Σ_r coefficients[p, r] w^r, for w from −1 to 1."""

    edges: Array
    coefficients: Array
    gaussian: bool


@cache
def build_kernel_table(kernel: Kernel, power: int = 1) -> KernelTable:
    """Tabulate K^power, with K scaled to a peak of 1. The squared Gaussian is the Gaussian at bandwidth h/√2."""
    reach = kernel.reach
    if kernel == KERNELS["gaussian"]:
        return KernelTable(np.array([-reach, reach]), np.ones((1, 1)), True)
    shape = vectorize_expression(kernel.shape, u)
    peak = np.nanmax(shape(np.linspace(-reach, reach, 1001)))

    def fit_pieces(left: float, right: float) -> list[tuple[float, Array]]:
        centre = (left + right) / 2
        half_width = (right - left) / 2
        w = chebyshev.chebpts1(_MAX_DEGREE + 4)
        series = chebyshev.chebfit(w, (shape(centre + half_width * w) / peak) ** power, len(w) - 1)
        powers = np.asarray(chebyshev.cheb2poly(chebyshev.chebtrim(series, 1e-13 * reach / half_width)), float)
        if len(powers) <= _MAX_DEGREE + 1 and polynomial.polyval(3, np.abs(powers)) <= _MAX_GROWTH:
            return [(left, powers)]
        return fit_pieces(left, centre) + fit_pieces(centre, right)

    pieces = [piece for ends in pairwise(sorted({-reach, *kernel.kinks, reach})) for piece in fit_pieces(*ends)]
    edges = np.array([*(left for left, _ in pieces), reach])
    edges[[0, -1]] *= 1 + 1e-14  # include points exactly on either edge of the window
    terms = max(len(powers) for _, powers in pieces)
    return KernelTable(edges, np.array([np.pad(powers, (0, terms - len(powers))) for _, powers in pieces]), False)


@compile_loop
def evaluate_kernel(table: KernelTable, position: float) -> float:
    """Return K(position), for a position within the kernel's reach."""
    if table.gaussian:
        return math.exp(-position * position / 2)
    edges = table.edges
    piece = 0
    while piece < len(edges) - 2 and position >= edges[piece + 1]:
        piece += 1
    w = (2 * position - edges[piece] - edges[piece + 1]) / (edges[piece + 1] - edges[piece])
    value = 0.0
    for r in range(table.coefficients.shape[1] - 1, -1, -1):
        value = value * w + table.coefficients[piece, r]
    return value if value > 0 else 0.0
