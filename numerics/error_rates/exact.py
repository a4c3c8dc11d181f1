"""The centroid classifier's exact error, for Gaussian curves on a common grid.

The statistic is (D, E), with D = μ̂1 − μ̂0 and E = 2ĝ − μ̂0 − μ̂1: a quadratic form of 3m Gaussian variables.
D lies close to the span of a few smoothed vectors (δ, the covariances' factors, slow cosines). Within that span
the form is exact. Outside it there are only products of noise, in very many small terms, which enter through their
mean and variance. The span is doubled until the result converges, so no m × m matrix is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from numerics.error_rates.node_rules import build_grid_nodes
from numerics.error_rates.settings import Variances, check_bandwidths
from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from numerics.smoothing.smoothed_products import SmoothedProducts
from numerics.smoothing.smoothed_variance import integrate_noise_gain
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.core.estimates import Estimate, Pair
from theory.integration.quadratic_form import build_centroid_form, compute_misclassification_probability
from theory.model.covariance.operators import compute_covariance_factor, multiply_covariance
from theory.model.definition import CLASSES, Model, list_extensions

MAX_EXACT_POINTS = 200_000
DEFAULT_TOLERANCE = 1e-7
_FIRST_COSINES = 24
_CHEAP_COSINES = 192
"""Above this count, each doubling costs several times the sum of the previous ones."""
_MAX_SPAN = 1_500
_MAX_ENTRIES = 10_000_000
"""The span stops growing when m × its dimension exceeds this, which keeps memory under 1 GB."""


def get_unsupported_reason(model: Model) -> str | None:
    """Return why the model is not local linear smoothing of Gaussian curves and white noise on a grid, or None."""
    if extensions := list_extensions(model):
        return f"the model has {' and '.join(extensions)}"
    if not model.design.is_common:
        return f"the design is {model.design.kind}, not a common grid"
    if any(set(population.points) - {model.design.points} for population in model.populations):
        return "the curves have unequal numbers of points"
    if not model.is_gaussian:
        return "the scores or the noise are not Gaussian"
    if model.design.points > MAX_EXACT_POINTS:
        return f"the grid has more than {MAX_EXACT_POINTS:,} points"
    return None


@validate_arguments
def exact_error(model: Model, h: float, h1: float, *, tolerance: float = DEFAULT_TOLERANCE) -> Pair[Estimate]:
    """Compute the centroid classifier's error rates without simulation, for Gaussian curves on a common grid.

    Parameters
    ----------
    model : Model
    h, h1 : float
        The bandwidths of the new curve and of the training curves.
    tolerance : float
        The target for the bounds, relative to the larger error. They are wider if the memory limit is reached first.

    Returns
    -------
    pair of Estimate
        err_0 and err_1, each with a bound on its numerical error.

    Raises
    ------
    InputError
        If a bandwidth is not positive, the curves are not Gaussian or not on one grid of at most 200,000 points, or
        the model has a user's smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> first, second = exact_error(load_model("regime_i"), 0.2, 0.1)
    >>> 0 < first.value < 0.5, first.bound < 1e-6
    (True, True)
    """
    return compute_exact_errors(model, h, h1, [Variances.from_model(model)], tolerance=tolerance)[0]


def compute_exact_errors(
    model: Model, h: float, h1: float, cases: Sequence[Variances], *, tolerance: float, fallback_tolerance: float = 0.0
) -> list[Pair[Estimate]]:
    """Compute the errors under several sets of variances, which share all the smoothing.

    `fallback_tolerance` is a wider tolerance, which is accepted once the span has `_CHEAP_COSINES` cosines.
    """
    if reason := get_unsupported_reason(model):
        raise InputError(f"method: the exact error is not available, as {reason}; use simulate")
    [(h, h1)] = check_bandwidths([(h, h1)])
    grid = build_grid_model(model.resized(curves=1))
    span = _Span(grid, h, h1, tolerance)
    cosine_count = _FIRST_COSINES
    while True:
        span.grow(cosine_count)
        fine = span.project(span.dimension)
        errors = fine.compute_errors(cases)
        truncation = np.zeros(1)
        if not span.complete:
            coarse = span.project(span.dimension - cosine_count // 2)
            # Where the spectrum is flat, one doubling shows only a small fraction of the truncation error.
            remaining = max(1.0, fine.residual_trace / max(coarse.residual_trace - fine.residual_trace, 1e-300))
            truncation = min(remaining, len(grid.points)) * np.abs(
                errors[..., 0] - coarse.compute_errors(cases)[..., 0]
            )
            errors[..., 1] += truncation
            truncation += errors[..., 2]
        can_grow = span.dimension + cosine_count <= min(_MAX_SPAN, _MAX_ENTRIES // len(grid.points))
        target_tolerance = tolerance if cosine_count < _CHEAP_COSINES else max(tolerance, fallback_tolerance)
        if span.complete or not can_grow or truncation.max() <= 0.5 * target_tolerance * errors[..., 0].max():
            return [(Estimate(*first), Estimate(*second)) for first, second in errors[..., :2].tolist()]
        cosine_count *= 2


def compute_noise_energy(model: Model, bandwidth: float, *, tolerance: float) -> float:
    """Return the expected squared norm of smoothed noise of unit variance, by the quadrature of
    `compute_exact_errors`."""
    grid = build_grid_model(model.resized(curves=1))
    nodes, _ = _build_nodes(grid, frozenset((bandwidth,)), tolerance)
    return integrate_noise_gain(grid.points, nodes, bandwidth, get_smoother(model))


class GridModel:
    """The means and covariances at the grid's points."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.points = model.point_distribution.build_grid(model.design.points)
        means = [model.build_function(population.mean)(self.points) for population in model.populations]
        self.means = [mean - np.mean(means) for mean in means]  # a common level only causes cancellation
        self.difference = model.build_function(model.difference)(self.points)
        self.factors = [compute_covariance_factor(model, k, self.points) for k in CLASSES]
        leading = [f.columns if f.complete else f.columns[:, :8] for f in self.factors]
        stacked = np.hstack([x / (np.linalg.norm(x) or 1) for x in leading])
        vectors, spectrum, _ = np.linalg.svd(stacked, full_matrices=False)
        self.signals = np.linalg.qr(np.column_stack([self.difference, vectors[:, spectrum > 1e-7]]))[0]

    def multiply_factor(self, k: int, vectors: Array) -> Array:
        """Return Lᵀ vectors where G_k = L Lᵀ has a factor of low rank, and else G_k vectors."""
        if self.factors[k].complete:
            return self.factors[k].columns.T @ vectors
        return multiply_covariance(self.model, k, self.points, vectors)


build_grid_model = lru_cache(maxsize=4)(GridModel)


@lru_cache(maxsize=2)
def _build_nodes(grid: GridModel, bandwidths: frozenset[float], tolerance: float) -> tuple[QuadratureRule, float]:
    """One rule serves (h, h1) and (h1, h)."""
    return build_grid_nodes(grid.model, grid.points, grid.difference, bandwidths, tolerance / 5)


class _Span:
    """Vectors U, with their images A11 U and Ah1 U under `SmoothedProducts`."""

    def __init__(self, grid: GridModel, h: float, h1: float, tolerance: float) -> None:
        points = grid.points
        smoother = get_smoother(grid.model)
        nodes, self.quadrature_error = _build_nodes(grid, frozenset((h, h1)), tolerance)
        operators = [smoother.build_operator(points, nodes.t, bandwidth) for bandwidth in dict.fromkeys((h1, h))]
        self.grid = grid
        self._images = SmoothedProducts(operators, nodes.weights)
        self.trace = float(nodes.weights @ operators[0].compute_noise_gain())
        # Columns of A11 or Ah1 that lie this many indices apart do not overlap.
        overlap_ends = np.searchsorted(points, points + 2 * smoother.reach * (h1 + max(h, h1)))
        self.band = int((overlap_ends - np.arange(len(points))).max()) + 6
        self.cosine_count = 0
        self.vectors = np.empty((len(points), 0))
        self.images = np.empty((2, len(points), 0))
        self.products = [np.empty((2, f.columns.shape[1] if f.complete else len(points), 0)) for f in grid.factors]
        self.probes = self.vectors
        self.probe_norms = np.empty((2, 0))

    @property
    def dimension(self) -> int:
        return self.vectors.shape[1]

    @property
    def complete(self) -> bool:
        return self.dimension == len(self.vectors)

    def _add_images(self, known: int) -> None:
        """Bring the images, and their factor products, up to date with all but the first `known` vectors."""
        new = self._images(self.vectors[:, known:])
        self.images = np.concatenate([self.images[:, :, :known], new], axis=2)
        for k in CLASSES:
            products = np.split(self.grid.multiply_factor(k, np.hstack(list(new))), 2, axis=1)
            self.products[k] = np.concatenate([self.products[k][:, :, :known], products], axis=2)

    def grow(self, cosine_count: int) -> None:
        m = len(self.vectors)
        if self.grid.signals.shape[1] + cosine_count > 0.7 * m:
            self.vectors = np.eye(m)
            self._add_images(0)
            return
        known = self.vectors if self.dimension else self.grid.signals
        new = np.cos(np.outer((np.arange(m) + 0.5) * np.pi / m, np.arange(self.cosine_count, cosine_count)))
        new = np.linalg.qr(new - known @ (known.T @ new))[0]
        self.vectors = np.hstack([known, new])
        self.cosine_count = cosine_count
        self._add_images(self.images.shape[2])
        count = self.band if self.band <= 2 * cosine_count else cosine_count // 3
        if count != self.probes.shape[1]:
            # Probe j has random signs at indices j, j + count, ...; with count ≥ band their norms add up exactly.
            self.probes = np.zeros((m, count))
            self.probes[np.arange(m), np.arange(m) % count] = np.random.default_rng(0).choice([-1.0, 1.0], m)
            self.probe_norms = (self._images(self.probes) ** 2).sum(axis=1)

    def project(self, dimension: int) -> _Projection:
        """Project the form on the span of the first `dimension` smoothed vectors."""
        images = self.images[:, :, :dimension]
        spectrum, rotation = np.linalg.eigh(self.vectors[:, :dimension].T @ images[0])
        is_kept = spectrum > 1e-13 * spectrum[-1]
        rotation = rotation[:, is_kept] / np.sqrt(spectrum[is_kept])
        training, new = rotated = images @ rotation
        grams = np.array([training.T @ training, new.T @ new])
        residual_norms, uncertainty = np.zeros((2, 2))
        if self.probes.shape[1] >= self.band and not self.complete:
            residual_norms = self.probe_norms.sum(axis=1) - (grams * grams[0]).sum(axis=(1, 2))
        elif not self.complete:
            loadings = training.T @ self.probes
            residuals = self.probe_norms - (loadings * (grams @ loadings)).sum(axis=1)
            residual_norms = residuals.sum(axis=1)
            uncertainty = 4 * residuals.std(axis=1, ddof=1) * np.sqrt(residuals.shape[1])
        halves = [product[:, :, :dimension] @ rotation for product in self.products]
        covariances = [(x if f.complete else rotated).mT @ x for x, f in zip(halves, self.grid.factors, strict=True)]
        return _Projection(
            new_means=[mean @ new for mean in self.grid.means],
            training_means=[mean @ training for mean in self.grid.means],
            new_covariances=[covariance[1] for covariance in covariances],
            training_covariances=[covariance[0] for covariance in covariances],
            grams=grams,
            residual_trace=self.trace - float(np.trace(grams[0])),
            residual_norms=np.maximum(residual_norms, 0),
            residual_norm_uncertainty=uncertainty,
            quadrature_error=self.quadrature_error,
        )


@dataclass(frozen=True)
class _Projection:
    """Smoothed curves in orthonormal coordinates, and the residuals of tr A11, ‖A11‖² and ‖Ah1‖²."""

    new_means: list[Array]
    training_means: list[Array]
    new_covariances: list[Array]
    training_covariances: list[Array]
    grams: Array
    residual_trace: float
    residual_norms: Array
    residual_norm_uncertainty: Array
    quadrature_error: float

    def compute_errors(self, cases: Sequence[Variances]) -> Array:
        """By case and class: the value, its bound, and the part of the bound that a larger span would cut."""
        return np.array([[self._compute_error(case, k) for k in CLASSES] for case in cases])

    def _compute_error(self, case: Variances, k: int) -> tuple[float, float, float]:
        first, second = case.mean_noise
        noise = case.new_noise[k]
        form = build_centroid_form(
            [self.new_means[k], *self.training_means],
            [
                self.new_covariances[k] + noise * self.grams[1],
                *(case.scatter[j] * self.training_covariances[j] + case.mean_noise[j] * self.grams[0] for j in CLASSES),
            ],
        )
        weights = np.array([2 * (first**2 + second**2), 4 * noise * (first + second)])
        form = replace(
            form,
            constant=form.constant + (first - second) * self.residual_trace,
            extra_variance=weights @ self.residual_norms,
        )
        error = compute_misclassification_probability(form, k)
        # Bound the error of z = mean/sd; a normal tail p then moves by φ(z) ≤ p (1 + |z|) times as much.
        sd = np.sqrt(form.variance) or np.inf
        z = abs(form.mean) / sd
        noise_norms = (first + second) * (self.residual_trace + np.trace(self.grams[0]))
        density = min(error.value, 1 - error.value) * (1 + z)
        probing_bound = density * (1 + z) * (weights @ self.residual_norm_uncertainty) / (2 * sd**2)
        return (
            error.value,
            error.bound + probing_bound + density * self.quadrature_error * (z + noise_norms / sd),
            probing_bound,
        )
