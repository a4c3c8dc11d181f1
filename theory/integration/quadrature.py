"""Composite Gauss–Legendre rules, and their adaptive refinement with an error bound."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from theory.core.arrays import Array, Function

ROUNDING = 64 * float(np.finfo(float).eps)
"""Allowance for rounding in an integral, relative to the integral of the absolute value."""
COARSE_TOLERANCE = 1e-8
"""Keeps the nodes away from an undetected kink, as of √(1 − cos t), where the slope suffers from cancellation."""

_get_legendre_rule = cache(np.polynomial.legendre.leggauss)


def build_panel_rule(left: Array, right: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights, with a last axis of length `order` for each panel [left, right]."""
    nodes, weights = _get_legendre_rule(order)
    half_width = (right - left)[..., None] / 2
    return left[..., None] + half_width * (1 + nodes), half_width * weights


def build_gauss_rule(edges: Array, order: int) -> tuple[Array, Array]:
    """Increasing nodes, and weights, for the panels between consecutive edges."""
    nodes, weights = build_panel_rule(edges[:-1], edges[1:], order)
    return nodes.ravel(), weights.ravel()


def bisect_panels(edges: Array) -> Array:
    return np.union1d(edges, (edges[:-1] + edges[1:]) / 2)


@dataclass(frozen=True)
class Quadrature:
    """Integrals of the rows of a function, with `size` = ∫|f| and the panels on which they converged."""

    value: Array
    bound: Array
    size: Array
    edges: Array


@np.errstate(invalid="ignore")
def integrate(
    function: Function, edges: Array, *, order: int = 12, rtol: float = 1e-13, max_panels: int = 20_000
) -> Quadrature:
    """Integrate each row of `function(t)`, halving a panel until its rule agrees with that on its halves.

    Kinks and jumps belong among the `edges`. The function is called on increasing points.
    """

    def integrate_panels(left: Array, right: Array) -> tuple[Array, Array]:
        nodes, weights = build_panel_rule(left, right, order)
        terms = np.reshape(function(nodes.ravel()), (-1, *nodes.shape)) * weights
        return terms.sum(axis=-1), np.abs(terms).sum(axis=-1)

    length = edges[-1] - edges[0]
    extent = np.abs(edges).max()
    rounding = ROUNDING * max(1.0, extent / length)
    left, right = edges[:-1], edges[1:]
    coarse, _ = integrate_panels(left, right)
    value, bound, size = np.zeros((3, len(coarse)))
    accepted_edges = [edges[-1:]]
    while len(left):
        middle = (left + right) / 2
        lefts, rights = np.column_stack([left, middle]).ravel(), np.column_stack([middle, right]).ravel()
        halves, absolute_halves = (part.reshape(len(coarse), -1, 2) for part in integrate_panels(lefts, rights))
        fine = halves.sum(axis=-1)
        local_size = absolute_halves.sum(axis=-1)
        error = np.abs(fine - coarse)
        fraction = np.maximum((right - left) / length, 1 / max_panels)
        tolerance = rtol * np.outer(size + local_size.sum(axis=-1), fraction) + rounding * local_size
        # Convergence is slow near a singularity, so the whole integral over an indivisible panel counts as error.
        is_indivisible = right - left < np.maximum(1e-30 * length, 1e-12 * np.abs(middle))
        is_unconverged = (error > tolerance).any(axis=0)
        error = np.where(is_indivisible & is_unconverged, error + 16 * local_size, error)
        is_split = is_unconverged & ~is_indivisible & (sum(map(len, accepted_edges)) + len(left) < max_panels)
        value += fine[:, ~is_split].sum(axis=-1)
        bound += error[:, ~is_split].sum(axis=-1)
        size += local_size[:, ~is_split].sum(axis=-1)
        accepted_edges.append(left[~is_split])
        is_active = np.repeat(is_split, 2)
        left = lefts[is_active]
        right = rights[is_active]
        coarse = halves[:, is_split].reshape(len(coarse), -1)
    if rtol < COARSE_TOLERANCE and not np.isfinite(bound).all():
        return integrate(function, edges, order=order, rtol=COARSE_TOLERANCE, max_panels=max_panels)
    return Quadrature(value, 4 * bound + rounding * size, size, np.sort(np.concatenate(accepted_edges)))
