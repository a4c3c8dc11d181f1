"""A bound on the distance from the refined expansion to the actual error, where a window holds finitely many points.

The expansion replaces sums over the points by integrals. That misstates the smoothed noise and the smoother's bias, by
fractions that fall with the number of points in a window, and on irregular points it omits the noise that sampling a
curve adds. Each effect is bounded as a change in the mean or the variance of the statistic. The orders are derived;
the factors are empirical, and `verify.refinement.measure_coverage` tests them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtr, ndtri

from theory.core.arrays import Array
from theory.model.definition import CLASSES, Model
from theory.model.distributions import GAUSSIAN

_SAFETY_FACTOR = 1.25
_STENCIL = np.array([-0.618, 0.0, 0.618])
"""In spacings of the points. It is no whole number, so a wave that the grid aliases has a second difference."""
_MIN_POOLED_COUNT = 1.6
"""Just above the window count at which the expansion starts to interpolate."""
_MIXTURE_WEIGHTS = np.array([1, 0.1, 0.01, 0.001])
"""On irregular points the extra variance may come from a rare gap: with probability p it is 1/p times its mean."""


@dataclass(frozen=True)
class SmoothedCurves:
    """A model's curves under one bandwidth, at the nodes of a quadrature rule.

    Attributes
    ----------
    values : array of shape (nodes, columns)
        μ_0, δ, and then the columns of the factors of G_0 and G_1, all smoothed.
    bandwidths : array of shape (nodes,)
        The bandwidth at each node.
    noise_gain : array of shape (nodes,)
        m/σ² times the variance of the smoothed noise.
    """

    values: Array
    bandwidths: Array
    noise_gain: Array


@dataclass(frozen=True)
class _Perturbation:
    """`bias` and `sampling_variance` are by node and column, and the others by node.

    `window_count` is m f_X h/κ, `randomness` runs from 0 on a grid to 1 on random points, and `noise_fraction` is the
    relative error in the variance of the smoothed noise.
    """

    window_count: Array
    randomness: Array
    noise_fraction: Array
    bias: Array
    sampling_variance: Array


class DiscretizationBound:
    """The bound at one pair of bandwidths.

    Parameters
    ----------
    model : Model
        Gives the design, the sizes and the noise.
    nodes, weights : array
        A quadrature rule on the interval.
    evaluate_curves : callable
        Returns the unsmoothed columns at given points.
    factor_columns : list of slice
        The columns of the factor of G_k, by k.
    new, training : SmoothedCurves
        The columns under h and under h1.
    """

    def __init__(
        self,
        model: Model,
        nodes: Array,
        weights: Array,
        evaluate_curves: Callable[[Array], Array],
        factor_columns: list[slice],
        new: SmoothedCurves,
        training: SmoothedCurves,
    ) -> None:
        self._model = model
        self._nus = model.nus
        self._noise_variances = model.noise_variances
        self._nodes = nodes
        self._weights = weights
        self._evaluate_curves = evaluate_curves
        self._factor_columns = factor_columns
        self._new = new
        self._training = training
        self._density = model.point_distribution.evaluate_density(nodes)
        self._direction = training.values[:, 1]
        point_counts = {m for k in CLASSES for m in model.get_training_points(k)}
        self._has_equal_counts = len(point_counts) == 1
        is_uneven = not (model.design.is_common and self._has_equal_counts)
        self._has_uneven_weights = is_uneven and model.mean_estimator == "pooled"
        self._new_change = self._compute_perturbation(new, model.design.points)
        self._training_change = self._compute_perturbation(training, min(point_counts), self._has_equal_counts)

    def _compute_perturbation(self, curves: SmoothedCurves, point_count: int, is_common: bool = True) -> _Perturbation:
        model = self._model
        spacing = 1 / (point_count * self._density)
        window_count = np.minimum(curves.bandwidths / model.kernel.kappa, model.length / 2) / spacing
        randomness = np.zeros_like(spacing)
        if model.design.kind == "random":
            randomness += 1
        elif not model.design.is_common:
            randomness += np.minimum(1, 3 * model.design.jitter / np.minimum(window_count, 5 * window_count**0.5))
        irregularity = randomness * np.minimum(1, 5 / window_count)
        centre_height, edge_height = model.kernel(np.array([0, 0.999 * model.kernel.reach]))
        grid_factor = 1.2 if edge_height > 0.05 * centre_height else 0.4
        noise_fraction = irregularity + np.minimum(1, (grid_factor if is_common else 2) / window_count**2)

        step = np.minimum(spacing, model.length / 2)
        centres = np.clip(self._nodes, model.ends[0] + _STENCIL[2] * step, model.ends[1] - _STENCIL[2] * step)
        left, middle, right = (self._evaluate_curves(centres + offset * step) for offset in _STENCIL)
        curvature = left - 2 * middle + right
        residual = curves.values - self._evaluate_curves(self._nodes)
        bias = (0.1 + 0.3 * randomness)[:, None] * curvature + (noise_fraction / 8)[:, None] * residual
        sampling_variance = randomness[:, None] * residual**2 + (0.2 + randomness)[:, None] * curvature**2
        return _Perturbation(window_count, randomness, noise_fraction, bias, sampling_variance)

    def _compute_noise_variance(self, direction: Array, intensity: Array | float) -> float:
        """Return the variance of (direction, noise), for white noise with this σ²/m."""
        return float(self._weights @ (direction**2 * intensity / self._density))

    def _sum_sampling_variance(self, change: _Perturbation, k: int) -> Array:
        variance = change.sampling_variance
        return (1 + k) * (variance[:, 0] + k * variance[:, 1]) + variance[:, self._factor_columns[k]].sum(axis=1)

    def _bound_training_noise(self) -> list[Array]:
        """Return the error in the noise intensity of each training mean, by node."""
        change = self._training_change
        return [
            (self._noise_variances[j] * change.noise_fraction + self._sum_sampling_variance(change, j)) / self._nus[j]
            + self._bound_pooling_noise(j)
            for j in CLASSES
        ]

    def _bound_pooling_noise(self, j: int) -> Array | float:
        """Remark 2's weights differ between curves, which lowers the effective n_j: to 1 in windows nearly empty."""
        model = self._model
        change = self._training_change
        if not self._has_uneven_weights:
            return 0.0
        count = change.window_count
        size = model.curves[j]
        randomness = change.randomness if self._has_equal_counts else 1.0
        inflation = np.where(count < _MIN_POOLED_COUNT, size, randomness * (3 / count + 30 / count**4))
        if model.pooling_adds_noise:  # the expansion has the leading term
            inflation *= np.minimum(1, 10 / count)
        scatter = (self._training.values[:, self._factor_columns[j]] ** 2).sum(axis=1) / self._training.noise_gain
        return np.minimum(inflation, size - 1) * (scatter / size + self._noise_variances[j] / self._nus[j])

    def _bound_mean(self, k: int, offset: Array) -> float:
        change = self._training_change
        new_bias, training_bias = self._new_change.bias, change.bias
        bias = 2 * np.abs(self._direction * (new_bias[:, 0] + k * new_bias[:, 1]))
        bias += np.abs(self._direction * (2 * training_bias[:, 0] + training_bias[:, 1]))
        bias += np.abs(offset * training_bias[:, 1])
        # The squared norms of the two training means' noise enter with opposite signs.
        first, second = self._bound_training_noise()
        can_cancel = self._has_equal_counts and not self._has_uneven_weights
        noise = np.abs(first - second) if can_cancel else first + second
        noise += sum(self._sum_sampling_variance(change, j) / self._nus[j] for j in CLASSES) / 2
        return float(self._weights @ (bias + 2 * noise * self._training.noise_gain))

    def _bound_signal_sd(self, k: int) -> float:
        columns = self._factor_columns[k]
        weights = self._weights
        from_new = weights * self._direction @ self._new_change.bias[:, columns]
        from_training = weights * self._training_change.bias[:, 1] @ self._new.values[:, columns]
        return float(2 * (np.linalg.norm(from_new) + np.linalg.norm(from_training)))

    def _bound_noise_variance(self, k: int, offset: Array) -> float:
        model = self._model
        change = self._new_change
        new = self._noise_variances[k] * change.noise_fraction + self._sum_sampling_variance(change, k)
        new /= model.design.points
        training = sum(self._bound_training_noise())
        deviation = np.sqrt((self._new.values[:, self._factor_columns[k]] ** 2).sum(axis=1))
        variance = 4 * self._compute_noise_variance(self._direction, new)
        variance += self._compute_noise_variance(np.abs(offset) + np.abs(self._direction) + 2 * deviation, training)
        # Products of two noises.
        new_intensity = self._noise_variances[k] / model.design.points
        training_intensity = sum(self._noise_variances[j] / self._nus[j] for j in CLASSES)
        gain = np.minimum(self._new.noise_gain, self._training.noise_gain)
        products = 4 * gain * ((new_intensity + new) * training + new * training_intensity)
        products += 2 * self._training.noise_gain * training * (2 * training_intensity + training)
        return variance + 2 * float(self._weights @ (products / self._density))

    def _bound_skewness_effect(self, k: int, variance: float) -> float:
        """The expansion takes the noise as normal. This is the size of the first Edgeworth term."""
        model = self._model
        if model.populations[k].noise == GAUSSIAN:
            return 0.0
        loadings = 2 * np.sqrt(self._noise_variances[k]) * self._direction / (model.design.points * self._density)
        third_moment = model.design.points * (self._weights * self._density) @ np.abs(loadings) ** 3
        return float(0.2 * third_moment / variance**1.5)

    def compute_bound(self, k: int, error: float) -> float:
        """Return the bound for err_k, whose refined value is `error`."""
        model = self._model
        new, training = self._new.values, self._training.values
        offset = 2 * (new[:, 0] + k * new[:, 1] - training[:, 0]) - self._direction
        variance = 4 * float(np.sum((self._weights * self._direction @ new[:, self._factor_columns[k]]) ** 2))
        variance += 4 * self._compute_noise_variance(self._direction, self._noise_variances[k] / model.design.points)
        if not variance > 0:
            return max(error, 1 - error)
        sd = np.sqrt(variance)
        mean_change = self._bound_mean(k, offset) / sd
        sd_change = self._bound_signal_sd(k) / sd
        variance_change = self._bound_noise_variance(k, offset) / variance

        # Scores of bounded range can have an error of 0, which has no normal quantile.
        quantiles = [ndtri(np.clip(error, 1e-300, 1 - 1e-16))]
        if not model.has_gaussian_scores:
            quantiles.append((-1) ** k * (self._weights @ (self._direction * offset)) / sd)
        z = -np.abs(quantiles)[:, None]
        probabilities = _MIXTURE_WEIGHTS[:1] if model.design.is_common else _MIXTURE_WEIGHTS
        shifted = (z + mean_change) / (1 + sd_change)
        from_bias = np.maximum(ndtr(z + mean_change), ndtr(shifted)) - ndtr(z)
        # An error near 1/2 can be a mixture of lower and higher ones, which do respond to the variance.
        tail = np.minimum(shifted, -0.5)
        from_noise = probabilities * (ndtr(tail / np.sqrt(1 + variance_change / probabilities)) - ndtr(tail))
        bound = _SAFETY_FACTOR * (from_bias + from_noise).max() + self._bound_skewness_effect(k, variance)
        return min(float(bound), max(error, 1 - error))
