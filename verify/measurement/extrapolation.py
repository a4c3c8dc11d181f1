"""Limits and exponents of sequences, each with an uncertainty."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from theory.core.arrays import Array
from theory.core.estimates import Estimate

STANDARD_ERRORS = 4.0
"""A simulated number's uncertainty, in standard errors: it is exceeded with probability 1/16,000."""
_MAX_DEGREE = 6
_FRACTIONAL_POWERS = [tenths / 10 for tenths in range(1, 20) if tenths != 10]


@dataclass(frozen=True)
class EstimateArray:
    """Values with numerical bounds and, where they were simulated, independent standard errors."""

    values: Array
    bounds: Array
    se: Array

    def combine(self, weights: Array) -> EstimateArray:
        """Weighted sums along the first axis."""
        return EstimateArray(weights @ self.values, np.abs(weights) @ self.bounds, np.sqrt(weights**2 @ self.se**2))

    def __getitem__(self, index: object) -> EstimateArray:
        return EstimateArray(self.values[index], self.bounds[index], self.se[index])  # type: ignore[call-overload]

    @classmethod
    def stack(cls, items: list[EstimateArray]) -> EstimateArray:
        return cls(*(np.array([getattr(item, part) for item in items]) for part in ("values", "bounds", "se")))

    @property
    def uncertainty(self) -> Array:
        return self.bounds + STANDARD_ERRORS * self.se


def extrapolate_to_zero(steps: Array, ratios: EstimateArray) -> EstimateArray:
    """The limit of `ratios` (levels, entries) that are a power series in the decreasing `steps`; needs three levels.

    Polynomials of each degree are fitted to each run of last levels. A fit's truncation error is put at twice its
    distance from its neighbours (one more degree, one level fewer). The fit with the smallest maximum uncertainty
    is returned.
    """

    def fit(level_count: int, degree: int) -> EstimateArray:
        return ratios.combine(_compute_fit_weights(tuple(steps), level_count, degree))

    candidates = []
    for level_count in range(3, len(steps) + 1):
        for degree in range(1, min(level_count - 2, _MAX_DEGREE) + 1):
            limit = fit(level_count, degree)
            shifts = [
                np.abs(limit.values - other.values)
                for other in (fit(level_count, degree + 1), fit(level_count - 1, degree))
            ]
            truncation = 2 * np.maximum(*shifts)
            # One entry's neighbours may agree by chance, so each is held to the worst entry's relative error.
            sizes = np.abs(limit.values)
            truncation = np.maximum(truncation, truncation.max() * sizes / max(sizes.max(), 1e-300))
            candidates.append(EstimateArray(limit.values, limit.bounds + truncation, limit.se))
    return min(candidates, key=lambda candidate: candidate.uncertainty.max())


def widen_for_fractional_power(steps: Array, ratios: EstimateArray, limit: EstimateArray) -> EstimateArray:
    """Widen the bounds of a polynomial extrapolation `limit` if `ratios` hold a fractional power of the step.

    Such a term, as from fractional Brownian motion, biases a polynomial fit far more than it moves its neighbours. It
    is detected when a fit with one power from 0.1 to 1.9 is more stable than any polynomial with as many coefficients.
    """
    if len(steps) < 5:
        return limit

    def fit(count: int, coefficient_count: int, power: float | None) -> EstimateArray:
        degree = coefficient_count - (2 if power else 1)
        return ratios.combine(_compute_fit_weights(tuple(steps), count, degree, power))

    def compute_instability(count: int, power: float | None) -> float:
        """Return the distance of the fit to `count` steps from those with one more coefficient and one step fewer."""
        values = fit(count, count - 1, power).values
        return max(float(np.abs(values - fit(size, size, power).values).max()) for size in (count, count - 1))

    counts = range(4, min(len(steps), _MAX_DEGREE + 2) + 1)
    candidates = [(count, power) for power in (None, *_FRACTIONAL_POWERS) for count in counts]
    count, power = min(candidates, key=lambda candidate: compute_instability(*candidate))
    fractional = fit(count, count - 1, power)
    distance = np.abs(fractional.values - limit.values)
    # Numerical bounds are worst cases, so a distance of a fraction of them is already significant.
    if power is None or (distance <= 0.3 * fractional.uncertainty).all():
        return limit
    return EstimateArray(limit.values, np.maximum(limit.bounds, 1.5 * distance), limit.se)


@lru_cache(maxsize=2048)
def _compute_fit_weights(steps: tuple[float, ...], count: int, degree: int, power: float | None = None) -> Array:
    """Return the weights that give the intercept of a polynomial, plus any step^`power`, fitted to the last steps."""
    scaled = np.array(steps[-count:]) / steps[-count]
    design = np.vander(scaled, degree + 1)
    if power:
        design = np.column_stack([scaled**power, design])
    return np.pad(np.linalg.pinv(design)[-1], (len(steps) - count, 0))


def estimate_power_law_exponent(x: Array, y: Array) -> Estimate:
    """p in |y| ∝ x^p from the last three points. Its uncertainty is their scatter plus its last change."""
    log_x, log_y = np.log(x), np.log(np.maximum(np.abs(y), 1e-300))
    slope, intercept = np.polyfit(log_x[-3:], log_y[-3:], 1)
    previous_slope, _ = np.polyfit(log_x[-4:-1], log_y[-4:-1], 1)
    scatter = np.linalg.norm(log_y[-3:] - slope * log_x[-3:] - intercept) / np.linalg.norm(
        log_x[-3:] - log_x[-3:].mean()
    )
    return Estimate(float(slope), float(scatter + abs(slope - previous_slope)))
