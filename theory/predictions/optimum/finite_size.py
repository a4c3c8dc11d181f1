"""The centroid's error at a finite size, over a whole table of bandwidths, from four cumulants of its statistic.

For Gaussian scores it is exact to first order in 1/n and 1/m. It ranks basins and breaks ties of the limiting error.
"""

import numpy as np
from scipy.special import ndtr

from theory.core.arrays import Array
from theory.model.definition import CLASSES, Model
from theory.predictions.optimum.limiting_error import INTERPOLATION_GAIN
from theory.predictions.optimum.smoothed_curves import SmoothedCurves


@np.errstate(divide="ignore", invalid="ignore")
def approximate_errors(
    model: Model,
    new: SmoothedCurves,
    training: SmoothedCurves,
    *,
    inverse_n: float = 1.0,
    inverse_m: float = 1.0,
    shift: float = 0.0,
) -> Array:
    """The overall error by h and h1, with each 1/n_j and 1/m multiplied by these factors.

    `shift` is added to the statistic.
    """
    scatter = inverse_n / np.array(model.curves)
    mean_noise = inverse_n * inverse_m * np.divide(model.noise_variances, model.nus)
    max_norm = INTERPOLATION_GAIN * model.length * model.design.points / (inverse_m or 1)
    noise_norms = np.minimum(training.noise_norms, max_norm)
    training_noise = _square(training.noise_factor)
    new_noise = _square(new.noise_factor)
    scatters = [scatter[j] * _square(training.get_factor(j)) for j in CLASSES]
    traces = [np.trace(scatters[j], axis1=1, axis2=2) + mean_noise[j] * noise_norms for j in CLASSES]
    covariances = [scatters[j] + mean_noise[j] * training_noise for j in CLASSES]
    both = covariances[0] + covariances[1]
    difference = training.difference
    errors = np.zeros((len(new.bandwidths), len(training.bandwidths)))
    for k, prior in enumerate(model.priors):
        covariance = _square(new.get_factor(k)) + inverse_m * model.noise_variances[k] / model.design.points * new_noise
        # The following run over h1, h and the coordinates.
        images = (difference @ covariance).swapaxes(0, 1)
        residuals = [new.get_mean(k) - training.get_mean(j)[:, None] for j in CLASSES]
        products = [residuals[j] @ covariances[j] for j in CLASSES]
        mean = np.vecdot(residuals[0] + residuals[1], difference[:, None]) + (traces[0] - traces[1])[:, None] + shift
        variance = 4 * np.vecdot(images, difference[:, None]) + 4 * np.tensordot(both, covariance, ((1, 2), (1, 2)))
        for j in CLASSES:
            variance += 4 * np.vecdot(products[j], residuals[j]) + 2 * (covariances[j] ** 2).sum(axis=(1, 2))[:, None]
        skewness = (-1) ** k * 48 * np.vecdot(images, products[0] + products[1]) / variance**1.5
        kurtosis = 192 * np.vecdot(images @ both, images) / variance**2
        z = (-1) ** (k + 1) * mean / np.sqrt(variance)
        correction = skewness * (z**2 - 1) / 6 + kurtosis * (z**3 - 3 * z) / 24  # Cornish–Fisher
        errors += prior * ndtr(correction / (1 + 2 * np.abs(correction) / np.hypot(1, z)) - z).T
    return errors


def _square(factor: Array) -> Array:
    return factor @ factor.mT
