"""L(h, h1): the error with infinitely many curves and points, at fixed bandwidths."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from scipy.special import ndtr

from theory.core.arrays import Array
from theory.integration.quadratic_form import QuadraticForm, compute_misclassification_probability
from theory.model.covariance.span import Span
from theory.model.definition import CLASSES, Model
from theory.model.distributions import GAUSSIAN, Distribution
from theory.predictions.optimum.smoothed_curves import SmoothedCurves
from theory.predictions.quadratic.perturbation import (
    PopulationScore,
    build_estimated_scale_score,
    build_fixed_scale_score,
    build_qda_score,
)

INTERPOLATION_GAIN = 2 / 3
"""The variance that linear interpolation leaves of unit noise."""
_SCAN_RANK = 10
_MIN_EIGENVALUE_RATIO = 1e-8
_FOURIER_TERM_COUNT = 192


@dataclass(frozen=True)
class PopulationRule:
    """A classifier with the true means and covariances, in the terms of `scaled_constants` and `qda_constants`."""

    name: str = "centroid"
    scale: sp.Expr | tuple[float, ...] | None = None
    components: int = 0
    priors: tuple[float, ...] | None = None

    @property
    def direction(self) -> sp.Expr:
        return self.scale if isinstance(self.scale, sp.Expr) else sp.S.Zero

    @property
    def uses_trace(self) -> bool:
        return self.name == "scaled" and self.scale is None


class LimitingError(ABC):
    """`new` holds the curves smoothed by h, and `training` those smoothed by h1."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def scan(self, new: SmoothedCurves, training: SmoothedCurves) -> Array:
        """L by h and h1, accurately enough to locate its local minima."""

    @abstractmethod
    def evaluate(self, new: SmoothedCurves, training: SmoothedCurves) -> float:
        """L at one pair of bandwidths; NaN where the rule is not defined."""


class CentroidLimit(LimitingError):
    """The statistic is β_k + 2 (S_h1 δ, S_h (g − μ_k)), which is linear in the scores of the new curve g."""

    def scan(self, new: SmoothedCurves, training: SmoothedCurves) -> Array:
        return sum(prior * self.compute_class_errors(new, training, k) for k, prior in enumerate(self.model.priors))  # type: ignore[return-value]

    def evaluate(self, new: SmoothedCurves, training: SmoothedCurves) -> float:
        return self.scan(new, training).item()

    def compute_class_errors(self, new: SmoothedCurves, training: SmoothedCurves, k: int, shift: float = 0.0) -> Array:
        """err_k by h and h1, when `shift` is added to the statistic."""
        difference = training.difference
        center = 2 * new.get_mean(k) @ difference.T - np.vecdot(difference, training.get_mean(0) + training.get_mean(1))
        loadings = 2 * difference @ new.get_factor(k)
        return _compute_linear_tails(
            self.model.populations[k].scores, (-1) ** k * loadings, (-1) ** k * (center + shift)
        )


@np.errstate(divide="ignore", invalid="ignore")
def _compute_linear_tails(law: Distribution, loadings: Array, centers: Array) -> Array:
    """P(center + loadings · Z > 0) for independent scores Z, which run over the last axis."""
    sd = np.linalg.norm(loadings, axis=-1)
    z = centers / sd
    if law == GAUSSIAN:
        return ndtr(z)
    if loadings.shape[-1] == 1:
        below = law.cdf(np.clip(-centers / loadings[..., 0], -1e6, 1e6))
        return np.where(loadings[..., 0] > 0, 1 - below, below)
    # Gil-Pelaez's formula with a smooth cut-off, on a period that holds all but 1e-9 of the sum's law.
    units = loadings / sd[..., None]
    largest = np.minimum(np.maximum(*np.multiply.outer(law.support, units + 1e-300)).sum(axis=-1), 21)
    radius = np.minimum(np.abs(law.support).max() * np.abs(units).sum(axis=-1), 21)
    orders = np.arange(_FOURIER_TERM_COUNT) + 0.5
    frequencies = (np.pi / (1.1 * radius))[..., None] * orders
    transform = np.exp(1j * frequencies * z[..., None] - 25 * (orders / orders[-1]) ** 8)
    for unit in np.moveaxis(units, -1, 0):
        transform *= law.transforms(unit[..., None] * frequencies)[0]
    tails = np.clip(0.5 + transform.imag @ (1 / (np.pi * orders)), 0, 1)
    return np.where(z <= -largest, 0.0, np.where(z >= radius, 1.0, tails))


class QuadraticLimit(LimitingError):
    """The scaled centroid and QDA, for Gaussian scores.

    `noise_fractions` are the squared norms of the noise that stays in the new curve and in the training curves, as
    fractions of what interpolation leaves. They vanish unless a bandwidth is of the order of the spacing.
    """

    def __init__(self, model: Model, rule: PopulationRule) -> None:
        super().__init__(model)
        self.rule = rule
        self.noise_norms = INTERPOLATION_GAIN * model.length * np.array(model.noise_variances)

    def fit_scores(self, training: SmoothedCurves, noise_fraction: float = 0.0) -> list[PopulationScore] | None:
        """The two scores for one h1, or None if smoothing has removed a variance that the rule divides by."""
        rule = self.rule
        curves = [np.column_stack([training.get_mean(k)[0], training.get_factor(k)[0]]) for k in CLASSES]
        span = Span(np.empty(0), np.empty(0), np.empty((0, len(curves[0]))), curves, [])
        scores = []
        for k, factor in enumerate(x[:, 1:] for x in curves):
            trace = np.sum(factor**2)
            if rule.name == "qda":
                if span.compute_spectrum(k)[0][rule.components - 1] <= _MIN_EIGENVALUE_RATIO * trace:
                    return None
                score = build_qda_score(span, k, rule.components)
            elif isinstance(rule.scale, tuple):
                score = build_fixed_scale_score(span, rule.scale[k])
            elif rule.uses_trace:
                score = build_fixed_scale_score(span, trace + noise_fraction * self.noise_norms[k])
            else:
                score = build_estimated_scale_score(span, k, training.direction)
            scores.append(replace(score, offset=score.offset - 2 * np.log(rule.priors[k] if rule.priors else 1)))
        return scores

    def compute_error(
        self,
        scores: Sequence[PopulationScore],
        new: SmoothedCurves,
        training: SmoothedCurves,
        noise_fraction: float = 0.0,
        noise_factor: Array | None = None,
    ) -> float:
        """The error under these scores. `noise_factor` times σ_k adds columns to the new curve's factor."""
        error = 0.0
        for k, prior in enumerate(self.model.priors):
            factor = new.get_factor(k)[0]
            if noise_factor is not None:
                factor = np.hstack([factor, np.sqrt(self.model.noise_variances[k]) * noise_factor])
            matrix, gradient, constant = self._expand_statistic(scores, new, training, k, np.array([noise_fraction]))
            form = QuadraticForm.from_matrix(factor.T @ matrix @ factor, gradient[0] @ factor, constant.item())
            error += prior * compute_misclassification_probability(form, k).value
        return error

    def _expand_statistic(
        self,
        scores: Sequence[PopulationScore],
        new: SmoothedCurves,
        training: SmoothedCurves,
        k: int,
        noise_fractions: Array,
    ) -> tuple[Array, Array, Array]:
        """The statistic at mean_k + x is xᵀ matrix x + 2 gradient · x + constant; the last two run over h."""
        residuals = [new.get_mean(k) - training.get_mean(j) for j in CLASSES]
        matrices = [score.matrix for score in scores]
        gradients = [residual @ matrix for residual, matrix in zip(residuals, matrices, strict=True)]
        values = [np.vecdot(residuals[j], gradients[j]) + scores[j].offset for j in CLASSES]
        noise_shift = (scores[0].weight - scores[1].weight) * noise_fractions * self.noise_norms[k]
        return matrices[0] - matrices[1], gradients[0] - gradients[1], values[0] - values[1] + noise_shift

    def evaluate(
        self, new: SmoothedCurves, training: SmoothedCurves, noise_fractions: Sequence[float] = (0.0, 0.0)
    ) -> float:
        scores = self.fit_scores(training, noise_fractions[1])
        return self.compute_error(scores, new, training, noise_fractions[0]) if scores else np.nan

    def scan(
        self, new: SmoothedCurves, training: SmoothedCurves, noise_fractions: Sequence[Array] | None = None
    ) -> Array:
        shape = len(new.bandwidths), len(training.bandwidths)
        new_fractions, training_fractions = noise_fractions or [np.zeros(count) for count in shape]
        rules = {}
        for index, fraction in enumerate(training_fractions):
            if scores := self.fit_scores(training.select(index), fraction):
                rules[index] = scores
        errors = np.full(shape, np.nan)
        errors[:, list(rules)] = 0
        for k, prior in enumerate(self.model.priors):
            leading, trailing = np.split(new.get_factor(k), [_SCAN_RANK], axis=-1)
            covariance = trailing @ trailing.mT  # these small components act through two moments only
            forms = []
            for index, scores in rules.items():
                matrix, gradient, constant = self._expand_statistic(
                    scores, new, training.select(index), k, new_fractions
                )
                eigenvalues, vectors = np.linalg.eigh(leading.mT @ matrix @ leading)
                linear = np.vecmat(np.vecmat(gradient, leading), vectors)
                residual_sd = np.linalg.norm(np.vecmat(gradient, trailing), axis=-1, keepdims=True)
                constant = constant + np.tensordot(covariance, matrix, 2)
                forms.append((np.pad(eigenvalues, [(0, 0), (0, 1)]), np.hstack([linear, residual_sd]), constant))
            parts = ((-1) ** k * np.stack(part, axis=1) for part in zip(*forms, strict=True))
            errors[:, list(rules)] += prior * _approximate_quadratic_tails(*parts)
        return errors


@np.errstate(all="ignore")
def _approximate_quadratic_tails(eigenvalues: Array, linear: Array, constant: Array) -> Array:
    """P(Σ λ z² + 2 b z + constant > 0) by Barndorff-Nielsen's saddlepoint formula, for a whole table of forms."""
    sd = np.sqrt((2 * eigenvalues**2 + 4 * linear**2).sum(axis=-1))
    sign = np.where(constant + eigenvalues.sum(axis=-1) > 0, -1, 1)  # puts the saddle point at a positive s
    eigenvalues = eigenvalues * (sign / sd)[..., None]
    weights = 2 * (linear / sd[..., None]) ** 2
    constant = constant * sign / sd
    inverse_limit = 2 * np.maximum(eigenvalues.max(axis=-1), 0)
    position = np.full(sd.shape, 6.0)
    for width in 12 / 2 ** np.arange(1, 19):  # bisection on a logarithmic scale
        saddle = 1 / (np.exp(-position) + inverse_limit)
        ratios = 1 / (1 - 2 * saddle[..., None] * eigenvalues)
        slope = constant + np.vecdot(eigenvalues, ratios) + saddle * np.vecdot(weights, ratios * (1 + ratios))
        position -= np.copysign(width, slope)
    cumulant = saddle * constant + np.log(ratios).sum(axis=-1) / 2 + saddle**2 * np.vecdot(weights, ratios)
    curvature = 2 * np.vecdot(eigenvalues**2 + weights * ratios, ratios**2)
    root = np.sqrt(-2 * cumulant)
    skewness_shift = (4 / 3 * eigenvalues**2 + 2 * weights) * eigenvalues
    z = np.where(root > 0.05, root + np.log(saddle * np.sqrt(curvature) / root) / root, skewness_shift.sum(axis=-1))
    return ndtr(-sign * np.where(root > 0.05, z, z - constant - eigenvalues.sum(axis=-1)))
