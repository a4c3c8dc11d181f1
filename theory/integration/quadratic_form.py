"""The probability that a quadratic form in Gaussian variables is positive."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg.lapack import dpstrf

from theory.core.arrays import Array
from theory.core.estimates import Estimate
from theory.integration.quadrature import ROUNDING

_LOG_TOLERANCE = np.log(1e-17)
_LOG_UNDERFLOW = -700
_SADDLE_GRID = np.geomspace(1e-1, 1e9, 121)
_FAR_SADDLE = 1e3
"""In reciprocal standard deviations. A saddle point beyond it means that 0 lies near an end of the form's range."""
_TILTS = (0.0, 0.4, -0.4)
"""A form of low rank has a slowly decaying, oscillating transform, which a tilt of the contour to one side damps."""


@dataclass(frozen=True)
class QuadraticForm:
    """Q = Σ (λ_j z_j² + 2 b_j z_j) + constant + N(0, extra_variance), with z_j independent standard normal."""

    eigenvalues: Array
    linear: Array
    constant: float
    extra_variance: float = 0.0

    @classmethod
    def from_matrix(cls, matrix: Array, linear: Array, constant: float) -> QuadraticForm:
        """zᵀ matrix z + 2 linear · z + constant."""
        eigenvalues, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
        return cls(eigenvalues, linear @ vectors, constant)

    def __neg__(self) -> QuadraticForm:
        return QuadraticForm(-self.eigenvalues, -self.linear, -self.constant, self.extra_variance)

    @property
    def mean(self) -> float:
        return float(self.constant + self.eigenvalues.sum())

    @property
    def variance(self) -> float:
        return float(2 * (self.eigenvalues**2).sum() + 4 * (self.linear**2).sum() + self.extra_variance)

    def log_mgf(self, points: NDArray[np.inexact]) -> NDArray[np.inexact]:
        """log E exp(sQ) at real or complex s."""
        # 1 − 2sλ = x + iy. Real arithmetic is several times faster than NumPy's complex logarithm.
        x = 1 - np.outer(2 * points.real, self.eigenvalues)
        y = np.outer(-2 * points.imag, self.eigenvalues)
        squared_modulus = x * x + y * y
        weights = 2 * self.linear**2
        logs = np.log(squared_modulus).sum(axis=1) / 2
        quadratic = (x / squared_modulus) @ weights + self.extra_variance / 2
        if np.iscomplexobj(points):
            logs = logs + 1j * np.arctan2(y, x).sum(axis=1)
            quadratic = quadratic - 1j * ((y / squared_modulus) @ weights)
        return points * self.constant + points**2 * quadratic - logs / 2

    def compute_tail(self) -> Estimate:
        """P(Q > 0) = (2πi)⁻¹ ∫ M(s)/s ds. A contour through the saddle point keeps small tails' relative accuracy."""
        scale = max(
            np.abs(self.eigenvalues).max(initial=0), np.abs(self.linear).max(initial=0), self.extra_variance**0.5
        )
        if scale == 0 or scale < 1e-100 * abs(self.constant):
            return Estimate(float(self.constant > 0), 1e-300 if scale else 0.0)
        if not 1e-60 < scale < 1e60:
            return self._rescale(scale).compute_tail()
        if self.mean > 0:
            complement = (-self).compute_tail()
            return Estimate(1 - complement.value, complement.bound + 2e-16)
        saddle, width = self._find_saddle()
        if saddle**2 * self.variance > _FAR_SADDLE**2:
            return self._compute_far_tail(saddle)
        return self._integrate_contour(saddle, width)

    def _rescale(self, scale: float) -> QuadraticForm:
        """Return the form divided by a power of two near `scale`, which is exact."""
        exponent = -np.frexp(scale)[1]
        eigenvalues, linear, constant = (np.ldexp(x, exponent) for x in (self.eigenvalues, self.linear, self.constant))
        return QuadraticForm(eigenvalues, linear, float(constant), float(np.ldexp(self.extra_variance, 2 * exponent)))

    def _compute_far_tail(self, saddle: float) -> Estimate:
        """Follow the saddle point outwards from this first estimate, in units in which it stays near 1."""
        form = self
        while True:
            form = form._rescale(1 / saddle)
            completed = _CompletedForm.from_form(form)
            if completed.is_nonpositive:
                return Estimate(0.0)
            trial_points = np.geomspace(1e-2, 1e6, 97)
            saddle, width = completed._select_saddle(trial_points)
            log_peak = float(completed.log_mgf(np.array([saddle]))[0])
            if saddle < 10 or log_peak < _LOG_UNDERFLOW:
                return completed._integrate_contour(saddle, width)
            if np.abs(form.eigenvalues).max() > 1e250:  # Chernoff's bound, as the contour would overflow
                return Estimate(0.0, float(np.exp(log_peak)))

    def _integrate_contour(self, saddle: float, width: float) -> Estimate:
        log_peak = float(self.log_mgf(np.array([saddle]))[0])
        if log_peak < _LOG_UNDERFLOW:  # Chernoff's bound
            return Estimate(0.0, 1e-300)
        log_integrand = partial(self._evaluate_log_integrand, saddle, width, log_peak)
        truncation, tilt = min((_find_truncation_point(log_integrand, tilt), tilt) for tilt in _TILTS)
        step = 0.125
        terms = np.exp(log_integrand(np.arange(0, truncation, step), tilt)).real
        absolute_integral = step * np.abs(terms).sum()
        value = step * (terms.sum() - terms[0] / 2)
        for _ in range(9):
            step /= 2
            midpoint_sum = np.exp(log_integrand(np.arange(step, truncation, 2 * step), tilt)).real.sum()
            previous = value
            value = value / 2 + step * midpoint_sum
            if abs(value - previous) < 1e-14 * value:
                break
        scale = np.exp(log_peak) / np.pi
        rounding = ROUNDING * (1 - log_peak + abs(saddle * self.constant) / 16) * absolute_integral
        return Estimate(float(scale * max(value, 0)), float(scale * (abs(value - previous) + rounding)))

    def compute_moments_at_zero(self, step: float) -> Array:
        """With w = (1, z) and p the density of Q: p(q) E(w wᵀ | Q = q) at q = 0, and minus its derivative there.

        They are (2πi)⁻¹ ∫ M(s) E_s(w wᵀ) ds, without and with a factor s. Under the tilted distribution E_s, z_j is
        normal with variance 1/(1 − 2sλ_j). `step` is that of the trapezoid rule.
        """
        size = 1 + len(self.eigenvalues)
        if self.variance == 0:
            return np.zeros((2, size, size))
        if self.mean > 0:
            return (-self).compute_moments_at_zero(step) * np.array([1, -1])[:, None, None]
        saddle, width = self._find_saddle()
        log_peak = float(self.log_mgf(np.array([saddle]))[0])
        if log_peak < _LOG_UNDERFLOW:
            return np.zeros((2, size, size))
        log_integrand = partial(self._evaluate_log_integrand, saddle, width, log_peak)
        truncation, tilt = min((_find_truncation_point(log_integrand, tilt, growth=2), tilt) for tilt in _TILTS)
        points, derivatives = _build_contour(saddle, width, tilt, np.arange(0, truncation, step))
        weights = np.exp(self.log_mgf(points)) * derivatives * step / np.pi
        weights[0] /= 2
        variances = np.column_stack([0 * points, 1 / (1 - 2 * points[:, None] * self.eigenvalues)])
        means = np.column_stack([1 + 0 * points, 2 * points[:, None] * self.linear * variances[:, 1:]])
        return np.array([(means.T * w) @ means + np.diag(w @ variances) for w in (weights, weights * points)]).real

    def _evaluate_log_integrand(
        self, saddle: float, width: float, log_peak: float, y: Array, tilt: float
    ) -> NDArray[np.inexact]:
        """log{M(s)/s · s′(y)/i} along the contour, less `log_peak`."""
        points, derivatives = _build_contour(saddle, width, tilt, y)
        return self.log_mgf(points) - log_peak + np.log(derivatives / points)

    def _find_saddle(self) -> tuple[float, float]:
        """Near the minimum of M(s)/s over real s > 0, and the scale on which the integrand varies there."""
        return self._select_saddle(_SADDLE_GRID / np.sqrt(self.variance))

    def _select_saddle(self, trial_points: Array) -> tuple[float, float]:
        """Map `trial_points` below the first pole of M, and return the best one with its scale."""
        inverse_limit = 2 * self.eigenvalues.max(initial=0.0)
        candidates = trial_points / (1 + trial_points * inverse_limit)
        candidates = candidates[candidates * inverse_limit < 1 - 1e-9]
        saddle = candidates[np.argmin(self.log_mgf(candidates) - np.log(candidates))]
        denominators = 1 - 2 * saddle * self.eigenvalues
        curvature = (
            2 * (self.eigenvalues / denominators) ** 2 + 4 * (self.linear / denominators) ** 2 / denominators
        ).sum()
        return float(saddle), float((curvature + self.extra_variance + saddle**-2) ** -0.5)


@dataclass(frozen=True)
class _CompletedForm(QuadraticForm):
    """The same form with each term of |λ| > 1 written as λ (z + b/λ)², and `constant` less the sum of their b²/λ.

    Near an end of the range of Q those two nearly cancel, so the difference is taken once, in exact arithmetic.
    """

    @classmethod
    def from_form(cls, form: QuadraticForm) -> _CompletedForm:
        terms = zip(form.eigenvalues.tolist(), form.linear.tolist(), strict=True)
        offset = sum(Fraction(b) ** 2 / Fraction(eigenvalue) for eigenvalue, b in terms if abs(eigenvalue) > 1)
        return cls(form.eigenvalues, form.linear, float(Fraction(form.constant) - offset), form.extra_variance)

    @property
    def is_nonpositive(self) -> bool:
        is_bounded = (self.eigenvalues < -1) | ((self.eigenvalues <= 0) & (self.linear == 0))
        return bool(is_bounded.all() and self.constant <= 0 and self.extra_variance == 0)

    def log_mgf(self, points: NDArray[np.inexact]) -> NDArray[np.inexact]:
        is_completed = np.abs(self.eigenvalues) > 1
        column = points[:, None]
        denominators = 1 - 2 * column * self.eigenvalues
        multiplier = np.where(is_completed, 1 / np.where(is_completed, self.eigenvalues, 1), 2 * column)
        terms = (self.linear * multiplier) * (self.linear / denominators) * column - np.log(denominators) / 2
        return points * self.constant + points**2 * self.extra_variance / 2 + terms.sum(axis=1)


def _build_contour(
    saddle: float, width: float, tilt: float, y: Array
) -> tuple[NDArray[np.inexact], NDArray[np.inexact]]:
    """Points s(y) on the upper half of a hyperbola through the saddle, and s′(y)/i."""
    points = saddle + width * (1j * np.sinh(y) + tilt * (np.cosh(y) - 1))
    return points, width * (np.cosh(y) - 1j * tilt * np.sinh(y))


def _find_truncation_point(
    log_integrand: Callable[[Array, float], NDArray[np.inexact]], tilt: float, growth: int = 0
) -> float:
    """Return the y at which s^growth times the integrand becomes negligible; infinity if it grows first."""
    for y in (np.arange(0, 6, 0.5), np.arange(0, 90, 0.5)):
        log_magnitudes = log_integrand(y, tilt).real
        if (negligible_indices := np.flatnonzero(log_magnitudes + growth * y < _LOG_TOLERANCE)).size:
            return float(y[negligible_indices[0]]) if log_magnitudes[: negligible_indices[0]].max() < 2 else np.inf
    return np.inf if tilt else 90.0


def compute_semidefinite_factor(covariance: Array) -> Array:
    """F with F Fᵀ = covariance, and as many columns as its rank, however unequal the variances are."""
    scale = np.sqrt(np.maximum(np.diag(covariance), 0))
    divisor = np.where(scale > 0, scale, np.inf)
    lower, pivots, rank, _ = dpstrf(covariance / divisor / divisor[:, None], lower=1)
    return scale[:, None] * np.tril(lower)[np.argsort(pivots), :rank]


def build_centroid_form(means: list[Array], covariances: list[Array]) -> QuadraticForm:
    """(3.11), (m1 − m0) · (2g − m0 − m1), for independent Gaussian vectors listed as g, m0, m1."""
    new, first, second = means
    new_covariance, first_covariance, second_covariance = covariances
    total = first_covariance + second_covariance
    cross = first_covariance - second_covariance
    # The statistic is the inner product D · E of two jointly Gaussian vectors.
    mean_d = second - first
    mean_e = 2 * new - first - second
    joint_covariance = np.block([[total, cross], [cross, 4 * new_covariance + total]])
    factor_d, factor_e = np.split(compute_semidefinite_factor(joint_covariance), 2)
    linear = (mean_e @ factor_d + mean_d @ factor_e) / 2
    return QuadraticForm.from_matrix(factor_d.T @ factor_e, linear, float(mean_d @ mean_e))


def compute_misclassification_probability(statistic: QuadraticForm, k: int) -> Estimate:
    """Return the probability of misclassifying a curve of class k; a positive `statistic` selects class 1."""
    return (-statistic if k else statistic).compute_tail()
