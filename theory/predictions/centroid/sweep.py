"""The centroid's overall constants over a whole grid of parameter values at once.

The integrals are those of `integrals`, on one fixed rule. Arrays have an axis for each of two parameters, of length 1
wherever nothing depends on it, so an integral costs only as much as the parameters that it involves.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from theory.core.arrays import Array
from theory.core.estimates import ZERO_TOLERANCE
from theory.core.vectorization import s, t, vectorize_expression
from theory.integration.breakpoints import bisect_roots, find_branch_conditions, find_singularities
from theory.integration.quadrature import build_panel_rule
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.model.validation import ZERO_VARIANCE_TOLERANCE
from theory.predictions.centroid.constants import SMALLEST_ALPHA
from theory.predictions.centroid.formulas import (
    FormulaVariant,
    Integrals,
    compute_class_terms,
    compute_overall_terms,
    compute_uncancelled_magnitudes,
)

_ORDERS = (12, 16)
"""The two Gauss rules whose difference bounds the error."""
_TILE_SIDE = 50
_MAX_MATRIX_ENTRIES = 2_000_000
_ROUNDING = 1e-12
_SIGN_TOLERANCE = 1e-4
"""Enough for a sign, except within a cell or so of a boundary."""


@dataclass(frozen=True)
class Sweep:
    """c, c1 and d along the first axis, NaN where the model has no constants. A sign is NaN where it is undecided."""

    values: Array
    signs: Array


def sweep_constants(model: Model, axes: Mapping[sp.Symbol, Array], variant: FormulaVariant) -> Sweep:
    """For Gaussian scores and the mean (2.8). `axes` holds the values of one or two parameters."""
    require_known_expansion(model)
    grids = [*axes.values(), np.zeros(1)][:2]
    symbols = [*axes, sp.Dummy()][:2]
    model = replace(model, parameters=tuple(entry for entry in model.parameters if entry[0] not in axes))
    panels = _select_panel_count(
        model, symbols, [grid[np.linspace(0, len(grid) - 1, 4).astype(int)] for grid in grids], variant
    )
    side = _select_tile_side(model, symbols, panels)
    values, bounds, scales = np.empty((3, 3, *map(len, grids)))
    for row, column in product(*(range(0, len(grid), side) for grid in grids)):
        tile = slice(row, row + side), slice(column, column + side)
        result = _compute_tile(model, symbols, [grids[0][tile[0]], grids[1][tile[1]]], panels, variant)
        values[:, *tile], bounds[:, *tile], scales[:, *tile] = result
    zero = np.where(bounds <= ZERO_TOLERANCE * scales, 0.0, np.nan)
    signs = np.where(np.abs(values) > bounds, np.sign(values), zero)
    shape = (3, *map(len, axes.values()))
    return Sweep(np.where(signs == 0, 0.0, values).reshape(shape), signs.reshape(shape))


def _list_covariance_kernels(model: Model) -> list[sp.Expr]:
    return [model.bind(p.kernel_function) for p in model.populations if p.kernel_function is not None]


def _list_branch_conditions(model: Model) -> list[sp.Expr]:
    parts = [model.design.density, *(x for p in model.populations for x in (p.mean, p.covariance))]
    conditions = {x for part in parts for x in find_branch_conditions(model.bind(part)) if x.has(t) and not x.has(s)}
    return sorted(conditions, key=sp.default_sort_key)


def _select_panel_count(model: Model, symbols: list[sp.Symbol], samples: list[Array], variant: FormulaVariant) -> int:
    """The fewest panels on which the constants converge at a few sample points."""
    tolerance = _SIGN_TOLERANCE if _needs_matrix_per_point(model, symbols) else ZERO_TOLERANCE / 10
    for panels in (1, 2, 3, 4, 6, 8, 12, 16, *([] if _list_covariance_kernels(model) else [32, 64, 128])):
        _, bounds, scales = _compute_tile(model, symbols, samples, panels, variant)
        if not (bounds > tolerance * scales).any():
            break
    return panels


def _needs_matrix_per_point(model: Model, symbols: list[sp.Symbol]) -> bool:
    """Whether a covariance needs a matrix for every pair of parameter values."""
    rule = sp.Tuple(*map(model.bind, model.interval), *_list_branch_conditions(model))
    terms = [
        term.as_independent(s, t, as_Add=False)[1]
        for x in _list_covariance_kernels(model)
        for term in sp.Add.make_args(x)
    ]
    return any(all(term.has(symbol) or rule.has(symbol) for symbol in symbols) for term in terms)


def _select_tile_side(model: Model, symbols: list[sp.Symbol], panels: int) -> int:
    if not _needs_matrix_per_point(model, symbols):
        return _TILE_SIDE
    return max(1, int(np.sqrt(_MAX_MATRIX_ENTRIES) / (max(_ORDERS) * (panels + len(_list_branch_conditions(model))))))


@np.errstate(all="ignore")
def _compute_tile(
    model: Model, symbols: list[sp.Symbol], grids: list[Array], panels: int, variant: FormulaVariant
) -> Array:
    """The constants, their error bounds and the sizes of their terms: an array (3, 3, rows, columns)."""
    axes = {symbols[0]: grids[0][:, None], symbols[1]: grids[1][None, :]}
    (coarse, _), (values, scales) = (_Tile(model, axes, panels, order).compute_constants(variant) for order in _ORDERS)
    return np.array([values, 4 * np.abs(values - coarse) + _ROUNDING * scales, scales])


class _Tile:
    """A block of the grid, with one quadrature rule. `model` binds every parameter but those of `axes`."""

    def __init__(self, model: Model, axes: Mapping[sp.Symbol, Array], panels: int, order: int) -> None:
        self.model = model
        self.axes = axes
        self.order = order
        self.start, self.end = (self.evaluate(end)[..., None] for end in model.interval)
        length = self.end - self.start
        parts = [
            self.start + length * np.linspace(0, 1, panels + 1),
            *map(self._find_roots, _list_branch_conditions(model)),
        ]
        shape = np.broadcast_shapes(*(part.shape[:2] for part in parts))
        self.edges = np.sort(np.concatenate([np.broadcast_to(x, (*shape, x.shape[2])) for x in parts], axis=2))
        nodes, weights = (
            x.reshape(*shape, -1) for x in build_panel_rule(self.edges[..., :-1], self.edges[..., 1:], order)
        )
        # The two ends come last, with no weight, and just inside so that a kink on an end has no effect.
        ends = self.edges[..., [0, -1]] + 1e-15 * np.abs(self.edges).max() * np.array([1, -1])
        self.points = np.concatenate([nodes, ends], axis=2)
        self.weights = np.concatenate([weights, 0 * ends], axis=2)
        self.end_signs = np.append(np.zeros(nodes.shape[2]), [-1, 1])

    def evaluate(self, expression: sp.Expr, *points: Array) -> Array:
        """The expression at no points, at t, or at (s, t)."""
        bound = self.model.bind(expression)
        extra = (None,) * (points[0].ndim - 2 if points else 0)
        used = {symbol: values[..., *extra] for symbol, values in self.axes.items() if bound.has(symbol)}
        result = vectorize_expression(bound, *used, *(s, t)[2 - len(points) :])(*used.values(), *points)
        return result.reshape(result.shape or (1, 1))

    def _find_roots(self, condition: sp.Expr) -> Array:
        """Where `condition` changes sign; padded with the end where it does so less often than elsewhere."""
        grid = self.start + (self.end - self.start) * np.linspace(0, 1, 257)
        changes = np.diff(self.evaluate(condition, grid) > 0)
        first = np.argsort(~changes, kind="stable")[..., : changes.sum(axis=2).max()]
        low, high = (np.take_along_axis(grid, first + step, axis=2) for step in (0, 1))
        roots = bisect_roots(lambda x: self.evaluate(condition, x), low, high)
        return np.where(np.take_along_axis(changes, first, axis=2), roots, self.end)

    def _evaluate_with_slope(self, expression: sp.Expr) -> tuple[Array, Array]:
        return self.evaluate(expression, self.points), self.evaluate(expression.diff(t), self.points)

    def _integrate_product(self, p: Array, q: Array) -> Array:
        return np.vecdot(self.weights * p, q)

    def _compute_curvature(self, p: tuple[Array, Array], q: tuple[Array, Array]) -> Array:
        """(p, q″) = [p q′] − (p′, q′)."""
        return np.vecdot(self.end_signs * p[0] - self.weights * p[1], q[1])

    def compute_constants(self, variant: FormulaVariant) -> tuple[Array, Array]:
        """c, c1 and d, and the sizes of their terms."""
        model = self.model
        delta = self._evaluate_with_slope(self.model.difference)
        density = self.evaluate(model.design.density, self.points)
        spread, new, training = zip(*(self._compute_covariance_integrals(k, delta) for k in CLASSES), strict=True)
        means = [self._compute_curvature(delta, self._evaluate_with_slope(p.mean)) for p in model.populations]
        prior, noise = ([self.evaluate(getattr(p, key)) for p in model.populations] for key in ("prior", "noise_sd"))
        mass = self._integrate_product(density, np.ones_like(density))
        integrals: Integrals[Any] = Integrals(
            separation=self._integrate_product(delta[0], delta[0]),
            spread=spread,
            mean_curvature=(means[0], means[1]),
            new_curvature=new,
            training_curvature=training,
            inverse_density=mass * self._integrate_product(1 / density, np.ones_like(density)),
            weighted_separation=mass * self._integrate_product(delta[0] / density, delta[0]),
            kappa=model.kernel.kappa,
            kappa2=model.kernel.kappa2,
            noise_variance=(noise[0] ** 2, noise[1] ** 2),
            prior=(prior[0], prior[1]),
            nu=(model.nus[0], model.nus[1]),
        )
        terms = [compute_class_terms(integrals, k, np, variant) for k in CLASSES]
        overall = compute_overall_terms(
            [x.c for x in terms], [x.c1 for x in terms], [x.d for x in terms], prior, integrals.nu
        )
        length = (self.end - self.start)[..., 0]
        bias_size, noise_size = (
            reduce(np.maximum, map(np.abs, parts)) for parts in compute_uncancelled_magnitudes(terms, integrals, length)
        )
        valid = self._find_valid_points(integrals, density) & (
            np.maximum(*(np.abs(x.alpha) for x in terms)) >= SMALLEST_ALPHA
        )
        nan_mask = np.where(valid, 0.0, np.nan) + np.zeros_like(np.add(*self.axes.values()))  # as large as the tile
        values = (overall.c, overall.c1, overall.d)
        sizes = (bias_size, bias_size, noise_size)
        return np.array([x + nan_mask for x in values]), np.array([x + nan_mask for x in sizes])

    def _find_valid_points(self, integrals: Integrals[Any], density: Array) -> NDArray[np.bool_]:
        """Where the parameters give a model whose τ_k are positive."""
        checks = [(self.end > self.start)[..., 0], density.min(axis=2) > 1e-12 * density.max(axis=2)]
        checks.append(np.abs(sum(integrals.prior) - 1) <= 1e-9)
        for population, prior, spread in zip(self.model.populations, integrals.prior, integrals.spread, strict=True):
            variance = self.evaluate(population.covariance, self.points, self.points)
            checks += [prior > 0, self.evaluate(population.noise_sd) >= 0]
            checks += [self.evaluate(component.variance) >= 0 for component in population.components]
            checks.append(
                spread
                > ZERO_VARIANCE_TOLERANCE
                * integrals.separation
                * self._integrate_product(variance, np.ones_like(variance))
            )
        return reduce(np.logical_and, checks)

    def _compute_covariance_integrals(self, k: int, delta: tuple[Array, Array]) -> list[Array]:
        """(δ, Gδ), (δ, (Gδ)″) and (δ″, Gδ)."""
        population = self.model.populations[k]
        images = []
        for component in population.components:
            shape = self._evaluate_with_slope(component.shape)
            images.append((self.evaluate(component.variance) * self._integrate_product(delta[0], shape[0]), shape))
        if population.kernel_function is not None:
            for term in sp.Add.make_args(self.model.bind(population.kernel_function)):
                weight, kernel = term.as_independent(s, t, as_Add=False)
                images.append(
                    (
                        self.evaluate(weight),
                        (self._apply_kernel(kernel, delta[0]), self._apply_kernel(kernel.diff(s), delta[0])),
                    )
                )
        totals = [np.zeros((1, 1))] * 3
        for weight, image in images:
            parts = (
                self._integrate_product(delta[0], image[0]),
                self._compute_curvature(delta, image),
                self._compute_curvature(image, delta),
            )
            totals = [total + weight * part for total, part in zip(totals, parts, strict=True)]
        return totals

    def _apply_kernel(self, kernel: sp.Expr, values: Array) -> Array:
        """∫ kernel(s, t) f(t) dt at each point s, from the values of f."""
        nodes = self.points[..., :-2]
        matrix = self.evaluate(kernel, self.points[..., None], nodes[..., None, :]) * self.weights[..., None, :-2]
        if any(x.has(s) and x.has(t) for x in find_branch_conditions(kernel) | find_singularities(kernel)):
            split_nodes, weights = _build_split_rule(self.order)
            for panel, width in enumerate(np.moveaxis(np.diff(self.edges), 2, 0)[..., None, None]):
                panel_slice = slice(panel * self.order, (panel + 1) * self.order)
                samples = self.evaluate(
                    kernel, nodes[..., panel_slice, None], self.edges[..., panel, None, None] + width * split_nodes
                )
                matrix[..., panel_slice, panel_slice] = np.where(
                    width > 0, width * np.einsum("...iq,iqj->...ij", samples, weights), 0
                )
        return (matrix @ values[..., :-2, None])[..., 0]


@cache
def _build_split_rule(order: int) -> tuple[Array, Array]:
    """For each node i of [0, 1], a rule split there: its points, and weights [i, point, j] on the value at node j."""
    nodes, _ = build_panel_rule(np.zeros(()), np.ones(()), order)
    unit, unit_weights = build_panel_rule(np.zeros(()), np.ones(()), order + 4)
    offsets = np.array([0, 1])[:, None] - nodes[:, None, None]
    split_nodes = (nodes[:, None, None] + offsets * unit**2).reshape(order, -1)
    weights = (np.abs(offsets) * 2 * unit * unit_weights).reshape(order, -1, 1)
    return split_nodes, weights * legvander(2 * split_nodes - 1, order - 1) @ np.linalg.inv(
        legvander(2 * nodes - 1, order - 1)
    )
