"""Exponents of power laws, from estimates with uncertainties."""

import numpy as np

from theory.core.estimates import Estimate
from verify.measurement.extrapolation import EstimateArray, estimate_power_law_exponent, extrapolate_to_zero


def extrapolate_scalar_limit(steps: np.ndarray, estimates: EstimateArray) -> Estimate:
    """Apply `extrapolate_to_zero` to one scalar per refinement level."""
    limit = extrapolate_to_zero(steps, estimates[:, None])
    return Estimate(float(limit.values[0]), float(limit.uncertainty[0]))


def estimate_last_exponent(x: np.ndarray, estimates: EstimateArray) -> Estimate:
    """Estimate p in |value| ∝ x^p from the last three levels, which are evenly spaced in log x."""
    fitted = estimate_power_law_exponent(x, estimates.values)
    slope = _compute_logarithms(estimates[-3:]).combine(np.array([-1, 0, 1]) / np.log(x[-1] / x[-3]))
    return Estimate(fitted.value, fitted.bound + float(slope.uncertainty))


def estimate_limiting_exponent(x: np.ndarray, estimates: EstimateArray) -> Estimate:
    """Estimate p where |value| is x^p times a power series in x^(−1/2), as the limit of the log-log slopes."""
    spans = np.diff(np.log(x))
    slopes = _compute_logarithms(estimates).combine(np.diff(np.eye(len(x)), axis=0) / spans[:, None])
    return extrapolate_scalar_limit(-2 * np.diff(x**-0.5) / spans, slopes)  # at each span's mean of x^(−1/2)


def _compute_logarithms(estimates: EstimateArray) -> EstimateArray:
    magnitudes = np.abs(estimates.values)
    return EstimateArray(np.log(magnitudes), estimates.bounds / magnitudes, estimates.se / magnitudes)
