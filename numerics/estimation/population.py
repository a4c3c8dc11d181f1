"""One class as a mixed model: y_i = B_i c_i + noise, where c_i has mean μ and covariance Σ in a basis B.

μ comes from generalised least squares, and (Σ, σ²) from Rao's MINQUE, both with the working covariance
V_i = I + B_i B_iᵀ. Their equations are linear and unbiased for curves of any number of points, down to one.
On a common grid they give the sample mean, and the sample covariance minus the contribution of the noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from numerics.data.curves import Curves
from numerics.estimation.basis import Basis
from theory.core.arrays import Array

MAX_COMPONENTS = 15
PENALTY = 3.0
"""Per parameter, in −2 log likelihood. Akaike's 2 would only equal the gain from the top eigenvalue of noise."""
MIN_NOISE_VARIANCE = 1e-12
"""σ², as a fraction of the curves' mean square."""


@dataclass(frozen=True, eq=False)
class Moments:
    """μ (..., K), Σ (..., K, K) and σ² (...). Leading axes run over bootstrap samples."""

    mean: Array
    covariance: Array
    noise_variance: Array

    def compute_components(self, rank: int) -> tuple[Array, Array]:
        """Return the leading variances (..., rank), clipped at zero, and their directions (..., K, rank)."""
        values, vectors = np.linalg.eigh(self.covariance)
        return np.maximum(values[..., : -rank - 1 : -1], 0), vectors[..., : -rank - 1 : -1]

    def truncate(self, rank: int) -> Moments:
        values, vectors = self.compute_components(rank)
        return Moments(self.mean, vectors * values[..., None, :] @ vectors.mT, self.noise_variance)


@dataclass(frozen=True, eq=False)
class Projections:
    """The sufficient statistics of each curve: B_iᵀB_i (one for all on a common grid), B_iᵀy_i, y_iᵀy_i and m_i."""

    grams: Array
    products: Array
    squares: Array
    counts: Array

    @classmethod
    def from_curves(cls, curves: Curves, basis: Basis) -> Projections:
        counts = np.diff(curves.offsets).astype(float)
        squares = np.add.reduceat(curves.y**2, curves.offsets[:-1])
        if curves.common_grid is not None:
            values = basis(curves.common_grid)
            return cls((values.T @ values)[None], curves.y.reshape(len(curves), -1) @ values, squares, counts)
        grams = np.empty((len(curves), basis.size, basis.size))
        products = np.empty((len(curves), basis.size))
        for i, rows in enumerate(map(slice, curves.offsets[:-1], curves.offsets[1:], strict=True)):
            values = basis(curves.t[rows])
            grams[i] = values.T @ values
            products[i] = curves.y[rows] @ values
        return cls(grams, products, squares, counts)

    def select_leading(self, size: int) -> Projections:
        return Projections(self.grams[:, :size, :size], self.products[:, :size], self.squares, self.counts)

    def subtract_mean(self, mean: Array) -> Projections:
        """Return the projections of y_i − B_i μ."""
        fitted = self.grams @ mean
        squares = self.squares - (2 * self.products - fitted) @ mean
        return Projections(self.grams, self.products - fitted, squares, self.counts)

    def is_identifiable(self) -> bool:
        """Return whether the points determine every function of the basis, and their pairs every covariance."""
        size = self.grams.shape[-1]
        values = np.linalg.eigvalsh(self.grams.mean(axis=0))
        pair_count = (self.counts * (self.counts - 1)).sum()
        return bool(values[0] > 1e-3 * values[-1] and pair_count >= 4 * size**2)


def _multiply_vectors(matrices: Array, vectors: Array) -> Array:
    return np.asarray(matrices @ vectors[..., None])[..., 0]


class PopulationFit:
    """`moments` solves the estimating equations; `rank` and `criterion` come from the penalised likelihood."""

    def __init__(self, data: Projections) -> None:
        self._curve_count, self._size = data.products.shape
        self._has_common_grid = len(data.grams) == 1
        self._min_noise = MIN_NOISE_VARIANCE * data.squares.sum() / data.counts.sum() + 1e-200
        inverse = np.linalg.inv(np.eye(self._size) + data.grams)
        self._p = inverse @ data.grams  # BᵀV⁻¹B
        self._q = self._p @ inverse  # BᵀV⁻²B
        self._traces = data.counts - self._size + (inverse**2).sum(axis=(1, 2))  # of V⁻²
        mean = np.linalg.solve(self._p.mean(axis=0), _multiply_vectors(inverse, data.products).mean(axis=0))
        self._centred = centred = data.subtract_mean(mean)
        self._u = _multiply_vectors(inverse, centred.products)  # BᵀV⁻¹r
        self._residuals = centred.squares - np.vecdot(self._u, centred.products + self._u)  # ‖V⁻¹r‖²
        bias_correction = self._curve_count / (self._curve_count - 1)
        outer = self._u.T @ self._u / self._curve_count
        self._covariance, self._noise = self._solve_moments(outer, np.asarray(self._residuals.mean()))
        # The second bound keeps I + BΣBᵀ/σ² numerically positive definite.
        self._min_noise = max(self._min_noise, 1e-14 * data.counts.max() * np.abs(self._covariance).sum())
        if self._noise < self._min_noise:  # sparse curves can give a negative estimate; use its standard error instead
            _, noise_influence = self._solve_moments(*self._compute_equation_residuals())
            self._min_noise = max(self._min_noise, noise_influence.std() / np.sqrt(self._curve_count))
        noise = np.maximum(self._noise * bias_correction, self._min_noise)
        self.moments = Moments(mean, self._covariance * bias_correction, noise)
        self.rank, self.criterion = self._select_rank()

    @cached_property
    def _lu_factors(self) -> tuple[Array, Array]:
        """The map from Σ to the mean of P_i Σ P_i, on upper triangles. That takes an eighth of the work."""
        flat = self._p.reshape(len(self._p), -1)
        i, j = np.triu_indices(self._size)
        products = (flat.T @ flat / len(flat)).reshape(4 * [self._size])[i, :, j]
        return lu_factor((products[:, i, j] + products[:, j, i]) / (1 + (i == j)))

    def _solve_covariance(self, target: Array) -> Array:
        """Return the Σ for which the mean of P_i Σ P_i is `target`."""
        if self._has_common_grid:
            inverse = np.linalg.inv(self._p[0])
            return inverse @ target @ inverse
        i, j = np.triu_indices(self._size)
        covariance = np.empty_like(target)
        covariance[..., i, j] = covariance[..., j, i] = lu_solve(self._lu_factors, target[..., i, j].T).T
        return covariance

    def _solve_moments(self, outer: Array, residual: Array) -> tuple[Array, Array]:
        """Solve for (Σ, σ²) from means over the curves: PΣP + σ²Q = `outer` and tr QΣ + σ² tr V⁻² = `residual`."""
        q = self._q.mean(axis=0)
        total = self._solve_covariance(outer)
        noise_part = self._solve_covariance(q)
        noise = (residual - (total * q).sum(axis=(-2, -1))) / (self._traces.mean() - (noise_part * q).sum())
        return total - noise[..., None, None] * noise_part, noise

    def _compute_equation_residuals(self) -> tuple[Array, Array]:
        """Return each curve's residuals in the two equations of `_solve_moments`."""
        outer = self._u[:, :, None] * self._u[:, None] - self._p @ self._covariance @ self._p - self._noise * self._q
        return outer, self._residuals - (self._q * self._covariance).sum(axis=(1, 2)) - self._noise * self._traces

    def _select_rank(self) -> tuple[int, float]:
        max_rank = min(MAX_COMPONENTS, self._size, self._curve_count - 1)
        values, vectors = self.moments.compute_components(max_rank)
        factor = vectors * np.sqrt(values / self.moments.noise_variance)
        data = self._centred
        # The leading blocks of one Cholesky factor give the likelihood of every rank.
        cholesky_factors = np.linalg.cholesky(np.eye(max_rank) + factor.T @ data.grams @ factor)
        explained = (
            (_multiply_vectors(np.linalg.inv(cholesky_factors), data.products @ factor) ** 2).sum(axis=0).cumsum()
        )
        determinants = 2 * self._curve_count * np.log(cholesky_factors.diagonal(0, 1, 2)).mean(axis=0).cumsum()
        total = data.counts.sum()
        ranks = np.arange(1, max_rank + 1)
        variances = np.maximum((data.squares.sum() - explained) / total, self._min_noise)
        parameters = self._size * (ranks + 1) - ranks * (ranks - 1) / 2
        criteria = total * np.log(variances) + determinants + PENALTY * parameters
        return int(ranks[criteria.argmin()]), float(criteria.min())

    def resample(self, rng: np.random.Generator, sample_count: int) -> Moments:
        """Return the moments of bootstrap samples, each by one Newton step on the estimating equations."""
        n = self._curve_count
        weights = (rng.multinomial(n, np.full(n, 1 / n), sample_count) - 1) / np.sqrt(n * (n - 1))
        outer, residuals = self._compute_equation_residuals()
        covariance, noise = self._solve_moments(np.tensordot(weights, outer, 1), weights @ residuals)
        return Moments(
            self.moments.mean + weights @ self._mean_influence,
            self.moments.covariance + covariance,
            np.maximum(self.moments.noise_variance + noise, self._min_noise),
        )

    @property
    def _mean_influence(self) -> Array:
        return np.linalg.solve(self._p.mean(axis=0), self._u.T).T

    @property
    def mean_covariance(self) -> Array:
        """The sampling covariance of the estimate of μ."""
        return self._mean_influence.T @ self._mean_influence / (self._curve_count * (self._curve_count - 1))

    def compute_curve_coefficients(self) -> Array:
        """Return the best linear predictor of each c_i."""
        ratio = self.moments.truncate(self._size).covariance / self.moments.noise_variance
        gains = np.linalg.solve(np.eye(self._size) + ratio @ self._centred.grams, ratio[None])
        return self.moments.mean + _multiply_vectors(gains, self._centred.products)
