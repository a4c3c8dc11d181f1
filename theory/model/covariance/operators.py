"""A population's covariance as an integral operator, and as a matrix factor at given points."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from theory.core.arrays import Array, Function
from theory.core.vectorization import s, t
from theory.integration.quadrature import build_gauss_rule, build_panel_rule
from theory.model.definition import Model

MAX_RANK = 256
_ORDER = 12
_BLOCK_SIZE = 1_000_000
"""Entries of G evaluated at a time."""


@dataclass(frozen=True)
class Factor:
    """G ≈ columns · columnsᵀ. `residual` is the omitted variance at each point, which is positive for a rough G.

    A Cholesky factor also has `pivots`, the indices of the points at which it is triangular.
    """

    columns: Array
    residual: Array
    pivots: list[int] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not self.residual.any()


def compute_covariance_factor(model: Model, k: int, points: Array, max_rank: int = MAX_RANK) -> Factor:
    """The scaled components of G_k at the points, or else its pivoted Cholesky factor."""
    population = model.populations[k]
    if population.kernel_function is None:
        shapes = [
            np.sqrt(model.evaluate_number(c.variance)) * model.build_function(c.shape)(points)
            for c in population.components
        ]
        return Factor(np.reshape(shapes, (-1, len(points))).T, np.zeros_like(points))
    covariance = model.build_function(population.kernel_function, s, t)
    residual = covariance(points, points)
    tolerance = 2e-14 * residual.max()
    rows = np.empty((min(max_rank, len(points)), len(points)))
    pivots: list[int] = []
    rank = 0
    while rank < len(rows) and residual[pivot := residual.argmax()] > tolerance:
        row = covariance(points, points[pivot]) - rows[:rank, pivot] @ rows[:rank]
        rows[rank] = row / np.sqrt(residual[pivot])
        residual = residual - rows[rank] ** 2
        residual[pivot] = 0
        pivots.append(int(pivot))
        rank += 1
    return Factor(rows[:rank].T.copy(), np.where(residual > tolerance, residual, 0.0), pivots)


def multiply_covariance(model: Model, k: int, points: Array, vectors: Array) -> Array:
    """G_k(points, points) · vectors, in blocks of rows."""
    covariance = model.build_function(model.populations[k].covariance, s, t)
    blocks = np.array_split(points, 1 + len(points) ** 2 // _BLOCK_SIZE)
    return np.concatenate([covariance(block[:, None], points) @ vectors for block in blocks])


def apply_kernel(
    kernel: Callable[..., Array],
    function: Function,
    targets: Array,
    edges: Array,
    *,
    lags: tuple[float, ...] = (),
) -> Array:
    """∫ kernel(s, t) function(t) dt at each target s.

    A rough covariance has a kink at t = s, so the panel that contains s is cut there, with nodes graded towards
    the cut. So is any panel that contains s − lag.
    """
    nodes, weights = build_gauss_rule(edges, _ORDER)
    weighted = weights * function(nodes)
    unit_nodes, unit_weights = build_panel_rule(np.zeros(()), np.ones(()), 2 * _ORDER)
    results = []
    for block in np.array_split(targets, 1 + len(targets) * len(nodes) // _BLOCK_SIZE):
        column = block[:, None]
        cuts = np.clip(column - np.sort([0.0, *lags])[::-1], edges[0], edges[-1])
        panels = np.clip(np.searchsorted(edges, cuts) - 1, 0, len(edges) - 2)
        is_uncut = (np.arange(len(nodes)) // _ORDER != panels[..., None]).all(axis=1)
        total = np.where(is_uncut, kernel(column, nodes), 0.0) @ weighted
        # Two cuts in one panel divide it at their midpoint.
        left = edges[panels]
        right = edges[panels + 1]
        shares_panel = np.diff(panels) == 0
        left[:, 1:][shares_panel] = right[:, :-1][shares_panel] = (cuts[:, 1:] + cuts[:, :-1])[shares_panel] / 2
        for cut, limit in zip(np.tile(cuts, 2).T[..., None], np.hstack([left, right]).T[..., None], strict=True):
            graded_nodes = cut + (limit - cut) * unit_nodes**2
            terms = np.where(graded_nodes != column, kernel(column, graded_nodes), 0.0) * function(graded_nodes)
            total += (terms * np.abs(limit - cut)) @ (2 * unit_nodes * unit_weights)
        results.append(total)
    return np.concatenate(results)


def compute_kernel_edges(edges: Array, lags: tuple[float, ...], kinks: tuple[float, ...]) -> Array:
    """Return `edges` with the kinks of Gf added: those lie one lag from an end of the interval or a kink of f."""
    cuts = np.add.outer([edges[0], *kinks, edges[-1]], lags).ravel()
    is_distinct = np.abs(cuts[:, None] - edges).min(axis=1) > 1e-12 * (edges[-1] - edges[0])
    return np.union1d(edges, cuts[is_distinct & (edges[0] < cuts) & (cuts < edges[-1])])
