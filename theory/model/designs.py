"""Observation designs. Each draws quantile levels in [0, 1], which F_X⁻¹ maps to points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import sympy as sp

from theory.core.arrays import Array
from theory.core.vectorization import t, vectorize_expression
from theory.integration.breakpoints import build_panel_edges
from theory.integration.quadrature import build_panel_rule, integrate

type LevelSampler = Callable[[np.random.Generator, int, int, "Design"], Array]

JITTER_REACH = 8
"""Standard deviations of jitter, margin which one point in 10^15 falls."""


def compute_midpoints(point_count: int) -> Array:
    return (np.arange(point_count) + 0.5) / point_count


def _draw_random_levels(rng: np.random.Generator, curve_count: int, point_count: int, design: Design) -> Array:
    # Normalized sums of exponentials are uniform order statistics, with no sort.
    sums = rng.standard_exponential((curve_count, point_count + 1)).cumsum(axis=1)
    return sums[:, :-1] / sums[:, -1:]


def _draw_jittered_levels(rng: np.random.Generator, curve_count: int, point_count: int, design: Design) -> Array:
    levels = compute_midpoints(point_count) + design.jitter / point_count * rng.standard_normal(
        (curve_count, point_count)
    )
    return np.sort(1 - np.abs(1 - levels % 2) if design.reflect else levels, axis=1)


DESIGNS: dict[str, LevelSampler | None] = {
    "grid": None,
    "random": _draw_random_levels,
    "jittered": _draw_jittered_levels,
}
"""How each curve draws its sorted levels; None where all curves share the midpoints (i − ½)/m."""


@dataclass(frozen=True)
class Design:
    """The number and the distribution of the observation points.

    Attributes
    ----------
    kind : {"grid", "random", "jittered"}
        How each curve gets its points.
    points : int
        m, the number of points on a curve.
    density : sympy.Expr
        f_X, up to a constant factor.
    jitter : float
        The standard deviation of a jittered point, in grid spacings.
    reflect : bool
        Whether a jittered point outside the interval is reflected into it.
    points_formula : sympy.Expr or None
        m as a function of the parameters.
    """

    kind: str
    points: int
    density: sp.Expr = sp.S.One
    jitter: float = 0.25
    reflect: bool = True
    points_formula: sp.Expr | None = field(default=None, compare=False, repr=False)

    @property
    def is_common(self) -> bool:
        """Whether all curves are observed at the same points."""
        return DESIGNS[self.kind] is None


class PointDistribution:
    """The distribution F_X of a design point."""

    def __init__(self, density: sp.Expr, start: float, end: float) -> None:
        self._shape = vectorize_expression(density, t)
        panels = integrate(self._shape, build_panel_edges(start, end, density)).edges
        self._edges = np.union1d(panels, np.linspace(start, end, 4097))
        masses = np.cumsum(self._integrate_density(self._edges[:-1], self._edges[1:]))
        self._total = float(masses[-1])
        self._levels = np.concatenate([[0.0], masses / self._total])

    def _integrate_density(self, left: Array, right: Array) -> Array:
        nodes, weights = build_panel_rule(left, right, 8)
        return (self._shape(nodes) * weights).sum(axis=-1)

    def evaluate_density(self, points: Array) -> Array:
        return self._shape(points) / self._total

    def build_grid(self, point_count: int) -> Array:
        """F_X⁻¹((i − ½)/m), refined by Newton's method to rounding error."""
        levels = compute_midpoints(point_count)
        panel = np.searchsorted(self._levels, levels, side="right") - 1
        left, right = self._edges[panel], self._edges[panel + 1]
        x = np.interp(levels, self._levels, self._edges)
        for _ in range(3):
            excess = self._levels[panel] + self._integrate_density(left, x) / self._total - levels
            x = np.clip(x - excess / self.evaluate_density(x), left, right)
        return x

    def draw(self, design: Design, rng: np.random.Generator, curve_count: int, point_count: int) -> Array:
        """The sorted points of each curve, as an array (curve_count, point_count)."""
        draw_levels = DESIGNS[design.kind]
        if draw_levels is None:
            return np.tile(self.build_grid(point_count), (curve_count, 1))
        levels = draw_levels(rng, curve_count, point_count, design)
        inside = np.interp(levels, self._levels, self._edges)
        return inside if design.reflect else inside + (levels - np.clip(levels, 0, 1)) / self.evaluate_density(inside)

    def compute_extent(self, design: Design, point_count: int) -> tuple[float, float]:
        """The range in which a curve's points fall."""
        ends = self._edges[[0, -1]]
        margin = 0 if design.reflect else max(0, JITTER_REACH * design.jitter - 0.5) / point_count
        start, end = ends + np.array([-margin, margin]) / self.evaluate_density(ends)
        return float(start), float(end)


build_point_distribution = lru_cache(maxsize=32)(PointDistribution)
