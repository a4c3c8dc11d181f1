"""Drawing curves from a model."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from numerics.execution.compiler import build_compiler
from numerics.noise import WhiteNoise, get_noise_model
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.definition import CLASSES, Model, list_extensions
from theory.model.distributions import GAUSSIAN

_CELL_COUNT = 4096


@build_compiler("fast")
def _interpolate_cubic(table: Array, positions: Array, out: Array) -> None:
    for i in range(len(positions)):
        row = min(max(int(positions[i]) - 1, 0), len(table) - 4)
        x = positions[i] - row
        a = -(x - 1) * (x - 2) * (x - 3) / 6
        b = x * (x - 2) * (x - 3) / 2
        c = -x * (x - 1) * (x - 3) / 2
        d = x * (x - 1) * (x - 2) / 6
        for j in range(table.shape[1]):
            out[i, j] = a * table[row, j] + b * table[row + 1, j] + c * table[row + 2, j] + d * table[row + 3, j]


@dataclass(frozen=True)
class Draw:
    """Observed curves, (curves, points), in their independent parts. `noise` is not yet scaled by `noise_variance`."""

    points: Array
    mean: Array
    deviation: Array
    noise: Array
    scores: Array


class CurveSource:
    """One population, as g = μ + Σ_ℓ Z_ℓ L_ℓ, with μ − `level` and the L_ℓ tabulated for cubic interpolation.

    The residual of a rough covariance after 256 terms (under 0.2% for Brownian motion) is `nugget`, an additional
    variance that is independent between points. The errors are √`noise_variance` times samples of `noise_model`.
    """

    def __init__(self, model: Model, k: int, level: float) -> None:
        self.model = model
        self.k = k
        self.population = model.populations[k]
        self._extent = model.extent
        grid = np.linspace(*self._extent, _CELL_COUNT + 1)
        factor = compute_covariance_factor(model, k, grid)
        mean = model.build_function(self.population.mean)(grid) - level
        self._table = np.ascontiguousarray(np.column_stack([mean, factor.columns]))
        self.rank = factor.columns.shape[1]
        self.nugget = float(factor.residual.mean())
        self._set_noise(model)

    def _set_noise(self, model: Model) -> None:
        self.noise_model = get_noise_model(model)
        self.noise_variance = get_noise_scales(model)[self.k]
        if model.noise_model is None:
            self.noise_model = WhiteNoise((1.0, 1.0), tuple(population.noise for population in model.populations))

    def replace_noise(self, model: Model) -> CurveSource:
        """Return the same curves with the noise of `model`."""
        source = copy(self)
        vars(source).pop("without_scatter", None)
        source._set_noise(model)
        return source

    @cached_property
    def without_scatter(self) -> CurveSource:
        """The same population with G = 0."""
        source = copy(self)
        source._table = self._table[:, :1].copy()
        source.rank = 0
        source.nugget = 0.0
        return source

    def evaluate_basis(self, points: Array) -> Array:
        """Return μ and the L_ℓ at the points, on a new last axis."""
        out = np.empty((points.size, 1 + self.rank))
        start, end = self._extent
        _interpolate_cubic(self._table, (points.ravel() - start) * (_CELL_COUNT / (end - start)), out)
        return out.reshape(*points.shape, -1)

    def draw_noise(self, rng: np.random.Generator, points: Array, curve_count: int) -> Array:
        """Draw unscaled errors (curve_count, m), cycling through the rows of `points`."""
        rows = np.broadcast_to(points, (curve_count // len(points), *points.shape)).reshape(-1, points.shape[1])
        samples = np.asarray(self.noise_model.draw_samples(rng, self.k, rows), float)
        is_custom = type(self.noise_model) is not WhiteNoise
        if is_custom and (samples.shape != rows.shape or not np.isfinite(samples).all()):
            raise InputError(
                f"noise_model: {type(self.noise_model).__name__}.draw_samples must return finite values of shape"
                f" {rows.shape}; it returned shape {samples.shape} with {np.sum(~np.isfinite(samples))} non-finite"
            )
        return samples

    def draw(self, rng: np.random.Generator, curve_count: int, point_count: int, summand_count: int = 1) -> Draw:
        """Draw curves in their parts. On a common grid, each may be the sum of `summand_count` curves."""
        design = self.model.design
        points = self.model.point_distribution.draw(design, rng, 1 if design.is_common else curve_count, point_count)
        basis = self.evaluate_basis(points)

        def draw_sums(draw_rows: Callable[[int], Array], is_gaussian: bool) -> Array:
            if summand_count == 1:
                return draw_rows(curve_count)
            if is_gaussian:
                return np.sqrt(summand_count) * draw_rows(curve_count)
            rows = draw_rows(summand_count * curve_count)
            return rows.reshape(summand_count, curve_count, rows.shape[1]).sum(axis=0)

        distribution = self.population.scores
        scores = draw_sums(lambda count: distribution.draw(rng, (count, self.rank)), distribution == GAUSSIAN)
        deviation = scores @ basis[0, :, 1:].T if design.is_common else (basis[..., 1:] @ scores[..., None])[..., 0]
        if self.nugget:
            deviation += np.sqrt(summand_count * self.nugget) * rng.standard_normal(deviation.shape)
        noise = draw_sums(lambda count: self.draw_noise(rng, points, count), self.noise_model.is_gaussian(self.k))
        return Draw(points, summand_count * basis[..., 0], deviation, noise, scores)

    def observe(self, rng: np.random.Generator, curve_count: int, point_count: int) -> tuple[Array, Array]:
        """Draw the X and Y of (2.1). On a common grid X has a single row."""
        draw = self.draw(rng, curve_count, point_count)
        return draw.points, draw.mean + draw.deviation + np.sqrt(self.noise_variance) * draw.noise


def get_noise_scales(model: Model) -> tuple[float, ...]:
    """Return the factor on the variance of `Draw.noise` in each class: σ²_εk, or 1 under `model.noise_model`."""
    return model.noise_variances if model.noise_model is None else (1.0, 1.0)


def build_curve_sources(model: Model, *, is_centered: bool = True) -> tuple[CurveSource, ...]:
    """Build the sources of both populations.

    If `is_centered`, a common constant is subtracted, which avoids cancellation. The built-in classifiers and the
    local linear smoother are invariant to it; under `model.smoother` nothing is subtracted.
    """
    if not list_extensions(model):
        return _build_cached_sources(model, is_centered)
    base_model = replace(model, smoother=None, noise_model=None)
    sources = _build_cached_sources(base_model, is_centered and model.smoother is None)
    return tuple(source.replace_noise(model) for source in sources)


@lru_cache(maxsize=8)
def _build_cached_sources(model: Model, is_centered: bool) -> tuple[CurveSource, ...]:
    level = float(model.build_function(model.populations[0].mean)(model.edges).mean()) if is_centered else 0.0
    return tuple(CurveSource(model, k, level) for k in CLASSES)
