"""How the limiting error at one pair of bandwidths responds to a little noise."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from theory.core.arrays import Array
from theory.integration.quadratic_form import compute_semidefinite_factor
from theory.model.definition import CLASSES
from theory.predictions.optimum.limiting_error import CentroidLimit, QuadraticLimit
from theory.predictions.optimum.smoothed_curves import SmoothedCurves

_STEP = 1e-4
_RESOLUTION = 1e-9
"""A relative change in the error that is below this counts as none."""


def differentiate(function: Callable[[float], float], step: float) -> float:
    """The slope at 0, which is exactly 0 where terms cancel."""
    above, below = function(step), function(-step)
    return float(above - below) / float(2 * step) if abs(above - below) > _RESOLUTION * abs(above) else 0.0


class Sensitivity(ABC):
    """Derivatives of L. `basis` holds the coordinates' functions at the nodes, times the roots of the weights."""

    def __init__(self, new: SmoothedCurves, training: SmoothedCurves, basis: Array, scale: float) -> None:
        self.new = new
        self.training = training
        self.basis = basis
        self._scale = scale

    def _differentiate_along(self, function: Callable[[Array], float], direction: Array) -> float:
        size = np.abs(direction).sum()
        return differentiate(lambda x: function(x * direction), _STEP * self._scale / size) if size else 0.0

    def compute_mean_noise_effect(self, norms: Array) -> float:
        """The first-order effect of noise with the squared norm `norms[j]` in training mean j."""
        return self._differentiate_along(self._evaluate_with_mean_noise, norms)

    @abstractmethod
    def _evaluate_with_mean_noise(self, norms: Array) -> float: ...

    @abstractmethod
    def compute_white_noise_effect(self, intensity: Array) -> float:
        """The first-order effect of white noise in the new curve, with σ_k² times this intensity at the nodes."""


class CentroidSensitivity(Sensitivity):
    def __init__(self, limit: CentroidLimit, new: SmoothedCurves, training: SmoothedCurves, basis: Array) -> None:
        sds = [2 * float(np.linalg.norm(training.difference @ new.get_factor(k))) for k in CLASSES]
        super().__init__(new, training, basis, max(sds))
        self._limit = limit
        self.sd = max(sds)
        """The standard deviation of the statistic in the class where it is larger."""
        self.variance_effects = np.zeros(2)
        """π_k ∂err_k/∂σ_k², which is half the second derivative in a shift of the statistic."""
        for k, prior in enumerate(limit.model.priors):
            step = 3e-3 * sds[k]
            errors = [limit.compute_class_errors(new, training, k, shift).item() for shift in (-step, 0, step)]
            self.variance_effects[k] = prior * np.diff(errors, 2).item() / (2 * step**2)

    def _evaluate_with_mean_noise(self, norms: Array) -> float:
        errors = [self._limit.compute_class_errors(self.new, self.training, k, norms[0] - norms[1]) for k in CLASSES]
        return float(np.ravel(errors) @ self._limit.model.priors)

    def compute_white_noise_effect(self, intensity: Array) -> float:
        variance = 4 * intensity @ (self.basis @ self.training.difference[0]) ** 2
        return float(variance * self.variance_effects @ self._limit.model.noise_variances)


class QuadraticSensitivity(Sensitivity):
    def __init__(
        self,
        limit: QuadraticLimit,
        new: SmoothedCurves,
        training: SmoothedCurves,
        basis: Array,
        noise_fractions: tuple[float, float],
    ) -> None:
        self._limit = limit
        self._scores = limit.fit_scores(training, noise_fractions[1]) or []
        self._new_fraction = noise_fractions[0]
        super().__init__(new, training, basis, 1 / max(np.linalg.norm(score.matrix, 2) for score in self._scores))

    def _evaluate(self, metrics: list, offsets: list, noise_factor: Array | None = None) -> float:
        """The error when each score's metric and offset change by these amounts."""
        scores = [
            replace(score, metric=score.metric + metric, offset=score.offset + offset)
            for score, metric, offset in zip(self._scores, metrics, offsets, strict=True)
        ]
        return self._limit.compute_error(scores, self.new, self.training, self._new_fraction, noise_factor)

    def _evaluate_with_mean_noise(self, norms: Array) -> float:
        metrics, offsets = ([norms[j] * self._scores[j].sampling[part] for j in CLASSES] for part in (0, 1))
        return self._evaluate(metrics, offsets)

    def compute_trace_noise_effect(self, norms: Array) -> float:
        """The first-order effect of adding `norms[j]` to s_j²."""

        def evaluate(norms: Array) -> float:
            changes = [norms[j] * self._scores[j].weight for j in CLASSES]
            return self._evaluate([-changes[j] * self._scores[j].matrix for j in CLASSES], changes)

        return self._differentiate_along(evaluate, norms)

    def compute_norm_noise_effect(self, norm: float) -> float:
        """The first-order effect of noise with σ_k² times this squared norm in the new curve."""
        variances = np.array(self._limit.model.noise_variances)

        def evaluate(norms: Array) -> float:
            fraction = self._new_fraction + norms.sum() / self._limit.noise_norms.sum()
            return self._limit.compute_error(self._scores, self.new, self.training, fraction)

        return self._differentiate_along(evaluate, norm * variances)

    def compute_white_noise_effect(self, intensity: Array) -> float:
        covariance = self.basis.T * intensity @ self.basis
        size = np.linalg.norm(covariance, 2) * max(self._limit.model.noise_variances)
        if not size:
            return 0.0
        step = _STEP * self._scale / size
        factor = np.sqrt(step) * compute_semidefinite_factor(covariance)
        return float((self._evaluate([0, 0], [0, 0], factor) - self._evaluate([0, 0], [0, 0])) / step)
