"""The centroid classifier's error for curves given in a few coordinates, under any score distribution."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
lazy from scipy.stats.qmc import Sobol

from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.integration.quadratic_form import build_centroid_form, compute_misclassification_probability
from theory.model.definition import CLASSES, Model
from theory.model.distributions import GAUSSIAN, Distribution
from theory.model.linear_form import compute_mean_quantiles

_SCRAMBLE_COUNT = 16
_TABLE_ERROR = 1e-5


@dataclass(frozen=True)
class RandomCurve:
    """mean + factor · scores + noise · z in orthonormal coordinates, with z standard normal."""

    mean: Array
    factor: Array
    noise: Array

    @property
    def covariance(self) -> Array:
        return self.factor @ self.factor.T + self.noise @ self.noise.T


@dataclass(frozen=True)
class CentroidStatistic:
    """(3.11) for a new curve of each class and the two training means.

    The omitted coordinates add a normal variable with mean `shift` and, by class, `extra_variance`.
    """

    new: list[RandomCurve]
    training: list[RandomCurve]
    shift: float = 0.0
    extra_variance: tuple[float, ...] = (0.0, 0.0)

    def compute_errors(self, model: Model) -> Pair[Estimate]:
        if model.has_gaussian_scores:
            return self._compute_gaussian_error(0), self._compute_gaussian_error(1)
        first, second = self._integrate_errors(model)
        return first, second

    def _compute_gaussian_error(self, k: int) -> Estimate:
        curves = [self.new[k], *self.training]
        form = build_centroid_form([curve.mean for curve in curves], [curve.covariance for curve in curves])
        return compute_misclassification_probability(
            replace(form, constant=form.constant + self.shift, extra_variance=self.extra_variance[k]), k
        )

    def _integrate_errors(self, model: Model) -> list[Estimate]:
        """Quasi-Monte Carlo, with the widest source of variation integrated exactly; bounds are 4 standard errors."""
        distributions = [(population.scores, population.curves) for population in model.populations]
        blocks = [(*distributions[j], self.training[j].factor.shape[1]) for j in CLASSES]
        blocks += [(distributions[k][0], 1, self.new[k].factor.shape[1]) for k in CLASSES]
        blocks += [(GAUSSIAN, 1, width) for width in (1, *(curve.noise.shape[1] for curve in self.training))]
        *scores, normal, first_noise, second_noise = _build_sobol_scores(tuple(blocks))
        first, second = (
            curve.mean + class_scores @ curve.factor.T + noise @ curve.noise.T
            for curve, class_scores, noise in zip(self.training, scores, (first_noise, second_noise), strict=False)
        )
        errors = []
        for k, (new, (distribution, _)) in enumerate(zip(self.new, distributions, strict=True)):
            direction = (-1) ** k * (second - first)
            centre = np.vecdot(direction, 2 * new.mean - first - second) + (-1) ** k * self.shift
            noise_sd = np.sqrt(4 * ((direction @ new.noise) ** 2).sum(axis=1) + self.extra_variance[k])
            slopes = np.column_stack([2 * direction @ new.factor, noise_sd])
            parts = slopes * np.hstack([scores[2 + k], normal])
            dominant = (slopes**2).sum(axis=0).argmax()
            cdf = GAUSSIAN.cdf if dominant == new.factor.shape[1] else distribution.cdf
            below = cdf((parts[:, dominant] - parts.sum(axis=1) - centre) / slopes[:, dominant])
            probabilities = (
                np.where(slopes[:, dominant] < 0, below, 1 - below).reshape(_SCRAMBLE_COUNT, -1).mean(axis=1)
            )
            bound = 4 * probabilities.std(ddof=1) / np.sqrt(_SCRAMBLE_COUNT) + _TABLE_ERROR
            errors.append(Estimate(float(probabilities.mean()), float(bound)))
        return errors


@lru_cache(maxsize=4)
def _build_sobol_scores(blocks: tuple[tuple[Distribution, int, int], ...]) -> list[Array]:
    """For each (distribution, count, width), `width` columns of standardised means of `count` scores."""
    offsets = np.cumsum([width for _, _, width in blocks])
    points = 8192 if offsets[-1] <= 12 else 512
    quantile_levels = np.vstack(
        [Sobol(offsets[-1], seed=scramble).random(points) for scramble in range(_SCRAMBLE_COUNT)]
    )
    parts = np.split(quantile_levels + 2.0**-31, offsets[:-1], axis=1)
    return [
        compute_mean_quantiles(distribution, count, part)
        for (distribution, count, _), part in zip(blocks, parts, strict=True)
    ]
