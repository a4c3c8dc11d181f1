"""A model's means, covariance factors and noise under S_h, the limit of the smoother for many points."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from scipy import sparse

from theory.core.arrays import Array
from theory.core.vectorization import s, t
from theory.integration.breakpoints import build_panel_edges
from theory.integration.quadrature import build_gauss_rule, build_panel_rule, integrate
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.covariance.span import compute_polynomial_factor
from theory.model.definition import CLASSES, Model
from theory.predictions.equivalent_kernel import build_windows
from theory.predictions.optimum.coordinates import BandwidthAxis

_CELL_COUNT = 512
_CELL_ORDER = 4
_RULE_ORDER = 8
_MAX_CHOLESKY_RANK = 96
_STENCIL_SIZE = 6
_LINE_BANDWIDTH = 1e9
"""The multiple of the interval's length that stands for h = ∞."""


@dataclass(frozen=True)
class SmoothedCurves:
    """Orthonormal coordinates, with a leading axis that runs over bandwidths."""

    bandwidths: Array
    columns: Array
    """(bandwidth, coordinate, column): μ0 less a line, δ, the factors of G_0 and G_1, and a factor of the noise."""
    splits: tuple[int, int]
    """The first columns of G_1's factor and of the noise."""
    noise_norms: Array
    """m/σ² times the expected squared norm of the smoothed noise."""
    direction: Array
    """The function on which the scaled centroid projects. It is not smoothed."""

    def select(self, index: int) -> SmoothedCurves:
        """Those of one bandwidth, which keep the leading axis."""
        row = [index]
        return replace(
            self, bandwidths=self.bandwidths[row], columns=self.columns[row], noise_norms=self.noise_norms[row]
        )

    def find_basis(self) -> Array:
        """Few orthonormal vectors that span all but 1e-6 of each function."""
        families = [self.columns[..., :1], self.columns[..., 1:2], *map(self.get_factor, CLASSES)]
        sizes = [np.linalg.norm(family[0]) for family in families]
        parts = [family / max(size, 1e-6 * max(sizes[1:])) for family, size in zip(families, sizes, strict=True)]
        parts.append(self.noise_factor * 1e-4 / np.linalg.norm(self.noise_factor[0]))
        stacked = np.hstack(list(np.concatenate(parts, axis=-1)))
        direction = self.direction / (np.linalg.norm(self.direction) or 1)
        variances, vectors = np.linalg.eigh(stacked @ stacked.T + np.outer(direction, direction))
        return vectors[:, variances > 1e-12]

    def project(self, basis: Array) -> SmoothedCurves:
        return replace(self, columns=basis.T @ self.columns, direction=self.direction @ basis)

    def get_mean(self, k: int) -> Array:
        return self.columns[..., 0] + k * self.difference

    @property
    def difference(self) -> Array:
        return self.columns[..., 1]

    def get_factor(self, k: int) -> Array:
        return self.columns[..., (2, *self.splits)[k] : self.splits[k]]

    @property
    def noise_factor(self) -> Array:
        """That of the slowest modes of white noise with intensity 1/f_X."""
        return self.columns[..., self.splits[1] :]


class CurveTable:
    """The functions that are smoothed, as piecewise cubics. `direction` is a function in t, or 0."""

    def __init__(self, model: Model, direction: sp.Expr) -> None:
        self.model = model
        self._direction = model.build_function(direction)
        shapes = _list_shapes(model, direction)
        self._corners = build_panel_edges(*model.ends, *map(model.bind, shapes), panels=1)
        self.edges = _find_resolving_edges(model, shapes, self._corners)
        self.truncation = 0.0
        """An allowance, relative to an error rate, for the components of a rough covariance that are left out."""
        self._cells = np.union1d(self.edges, np.linspace(*model.ends, 1 + max(_CELL_COUNT, 32 * len(self.edges))))
        points, weights = build_gauss_rule(self._cells, _CELL_ORDER)
        mean = model.build_function(model.populations[0].mean)(points)
        line = np.polynomial.Polynomial.fit(points, mean, 1)  # S_h keeps a line, which only costs digits
        factors = [self._factorize_covariance(k, points, weights) for k in CLASSES]
        masses = weights * model.point_distribution.evaluate_density(points)
        orders = np.arange(min(8 + len(self.edges), 48))
        modes = np.sqrt(np.where(orders, 2, 1)) * np.cos(np.pi * np.outer(np.cumsum(masses) - masses / 2, orders))
        values = np.column_stack([mean - line(points), model.build_function(model.difference)(points), *factors, modes])
        self.splits = 2 + factors[0].shape[1], values.shape[1] - len(orders)
        unit_nodes, _ = build_panel_rule(np.zeros(()), np.ones(()), _CELL_ORDER)
        to_coefficients = np.linalg.inv(np.vander(unit_nodes, increasing=True))
        self._coefficients = (to_coefficients @ values.reshape(-1, _CELL_ORDER, values.shape[1])).reshape(values.shape)

    def _factorize_covariance(self, k: int, points: Array, weights: Array) -> Array:
        """A factor of G_k; for Gaussian scores, along its principal components in decreasing order."""
        factor = compute_covariance_factor(self.model, k, points, _MAX_CHOLESKY_RANK)
        columns = factor.columns
        if not factor.complete:
            columns = compute_polynomial_factor(self.model, k, points, min(24 + len(self.edges), 128))
            self.truncation = 2e-5
        elif factor.pivots and len(factor.pivots) > 4 * len(self.edges):  # a short correlation length
            self.edges = np.union1d(self.edges, np.linspace(*self.model.ends, len(factor.pivots) // 4))
        if not self.model.has_gaussian_scores:
            return columns
        variances, rotation = np.linalg.eigh(columns.T * weights @ columns)
        return columns @ rotation[:, variances > 1e-13 * variances.max(initial=0)][:, ::-1]

    def build_rule(self, layer_widths: ArrayLike) -> tuple[Array, Array]:
        """Nodes and weights that resolve layers of these widths beside each end and each kink."""
        offsets = np.outer(np.asarray(layer_widths), [-1, 1]).ravel()
        corners = self._corners if len(self._corners) <= 8 else self.model.ends
        layers = np.clip(np.add.outer(corners, offsets), *self.model.ends)
        edges = np.union1d(self.edges, layers)
        return build_gauss_rule(edges[np.diff(edges, append=np.inf) > 1e-12 * self.model.length], _RULE_ORDER)

    def smooth(self, bandwidths: ArrayLike, rule: tuple[Array, Array]) -> SmoothedCurves:
        nodes, weights = rule
        bandwidths = np.asarray(bandwidths, dtype=float)
        values, gains = zip(*(self._smooth_at(nodes, h) for h in bandwidths.tolist()), strict=True)
        roots = np.sqrt(weights)
        columns = roots[:, None] * np.array(values)
        return SmoothedCurves(
            bandwidths, columns, self.splits, np.array(gains) @ weights, roots * self._direction(nodes)
        )

    def _smooth_at(self, nodes: Array, bandwidth: float) -> tuple[Array, Array]:
        """The smoothed columns, and the noise gain at each node."""
        model = self.model
        if bandwidth == 0:
            return self._sum_windows(nodes[:, None], np.ones((len(nodes), 1))), np.full(len(nodes), np.inf)
        bandwidth = min(bandwidth, _LINE_BANDWIDTH * model.length)
        half_width = min(model.kernel.reach * bandwidth, model.length)
        panel_count = math.ceil(max(0.4 * len(self.edges) * half_width / model.length, 0.5 * half_width / bandwidth))
        panel_count *= 1 + (len(model.kernel.kinks) > 3)
        window = build_windows(
            model.kernel, model.point_distribution.evaluate_density, model.ends, nodes, bandwidth, panel_count
        )
        return self._sum_windows(window.points, window.weights), window.gain

    def _sum_windows(self, points: Array, weights: Array) -> Array:
        """Σ weights · column(points) along the last axis, for each column."""
        cells = np.clip(np.searchsorted(self._cells, points) - 1, 0, len(self._cells) - 2)
        local = (points - self._cells[cells]) / np.diff(self._cells)[cells]
        entries = np.empty((*points.shape, _CELL_ORDER))
        entries[..., 0] = weights
        for power in range(1, _CELL_ORDER):
            entries[..., power] = entries[..., power - 1] * local
        indices = _CELL_ORDER * cells[..., None] + np.arange(_CELL_ORDER)
        offsets = np.arange(len(points) + 1) * entries[0].size
        shape = len(points), len(self._coefficients)
        return sparse.csr_array((entries.ravel(), indices.ravel(), offsets), shape=shape) @ self._coefficients


def _list_shapes(model: Model, direction: sp.Expr) -> list[sp.Expr]:
    shapes = [model.difference, direction, model.design.density]
    for population in model.populations:
        shapes += [population.mean, *(component.shape for component in population.components)]
        if population.kernel_function is not None:
            shapes.append(population.kernel_function.xreplace({s: t}))
    return shapes


def _find_resolving_edges(model: Model, shapes: list[sp.Expr], corners: Array) -> Array:
    """Panels on which the shapes are close to polynomials."""
    functions = [model.build_function(shape) for shape in shapes]
    edges = np.union1d(corners, np.linspace(*model.ends, 9))
    return integrate(lambda x: np.array([f(x) ** 2 for f in functions]), edges, order=8, rtol=1e-6, max_panels=64).edges


class SmoothingPath:
    """The smoothed curves at any bandwidth, interpolated along a `BandwidthAxis`.

    They vary slowly with the bandwidth even where the error has a narrow valley, so a few dozen smoothings suffice.
    """

    def __init__(self, model: Model, direction: sp.Expr) -> None:
        self.table = CurveTable(model, direction)
        self.axis = BandwidthAxis.from_unit(model.bandwidth_unit)
        self.rule = self.table.build_rule(model.length * np.array([1 / 24, 1 / 150]))
        self.coordinates = np.linspace(0, self.axis.end, min(36 + len(self.table.edges), 80))
        curves = self.table.smooth(self.axis.to_bandwidth(self.coordinates), self.rule)
        self.curves = curves.project(curves.find_basis())
        self._scaled_norms = self._scale_noise_norms(curves)

    def _scale_noise_norms(self, curves: SmoothedCurves) -> Array:
        """The norms over 1 + |I|/h, which stay finite at h = 0."""
        model = self.table.model
        nodes, weights = self.rule
        at_zero = model.kernel.kappa * weights @ (1 / model.point_distribution.evaluate_density(nodes)) / model.length
        return np.append(at_zero, curves.noise_norms[1:] / (1 + model.length / curves.bandwidths[1:]))

    @cached_property
    def _to_polynomial(self) -> Array:
        return np.linalg.inv(np.vander(np.arange(_STENCIL_SIZE, dtype=float)))

    @np.errstate(divide="ignore")
    def interpolate(self, coordinates: ArrayLike) -> SmoothedCurves:
        coordinates = np.clip(np.atleast_1d(coordinates), 0, self.axis.end)
        positions = coordinates / self.coordinates[1]
        first = np.clip(positions.astype(int) + 1 - _STENCIL_SIZE // 2, 0, len(self.coordinates) - _STENCIL_SIZE)
        weights = np.vander(positions - first, _STENCIL_SIZE) @ self._to_polynomial
        stencils = [slice(index, index + _STENCIL_SIZE) for index in first.tolist()]
        columns = np.array([np.tensordot(w, self.curves.columns[x], 1) for w, x in zip(weights, stencils, strict=True)])
        norms = np.array([w @ self._scaled_norms[x] for w, x in zip(weights, stencils, strict=True)])
        bandwidths = self.axis.to_bandwidth(coordinates)
        norms *= 1 + self.table.model.length / bandwidths
        return replace(self.curves, bandwidths=bandwidths, columns=columns, noise_norms=norms)


def remove_sizes(model: Model) -> Model:
    """The model with m, the n_k and the kind of design set to constants, as the limiting error depends on none."""
    bare = model.resized(points=2, curves=1).replace_populations(points=())
    return replace(bare, design=replace(bare.design, kind="grid"), mean_estimator="average")


def remove_noise(model: Model) -> Model:
    """`remove_sizes`, with unit noise and without the parameters that only the noise and the sizes used."""
    bare = remove_sizes(model).replace_populations(noise_sd=sp.S.One)
    formulas = [
        x for population in bare.populations for x in (population.prior, population.mean, population.covariance)
    ]
    used = sp.Tuple(*bare.interval, bare.design.density, *formulas).free_symbols
    for symbol, definition in reversed(bare.parameters):
        used |= definition.free_symbols if symbol in used else set()
    return replace(bare, parameters=tuple(entry for entry in bare.parameters if entry[0] in used))


def build_path(model: Model, direction: sp.Expr = sp.S.Zero) -> SmoothingPath:
    return _build_cached_path(remove_noise(model), direction)


_build_cached_path = lru_cache(maxsize=8)(SmoothingPath)
