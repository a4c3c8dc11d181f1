"""The excess error from observing the new curve at only m noisy points, for several rules h = m^−a.

The training sample is infinite, so that nothing but the new curve adds to the centroid's exact error.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from numerics.error_rates.exact import compute_exact_errors
from numerics.error_rates.settings import Variances
from numerics.execution.runner import Runner
from theory.core.estimates import Estimate
from theory.model.definition import Model
from verify.experiments.exponents import estimate_limiting_exponent, extrapolate_scalar_limit
from verify.measurement.extrapolation import EstimateArray

POWERS = (1 / 5, 1 / 2, 1.0)
"""The rate that suits estimation, the paper's rule, and no smoothing."""
_POINT_COUNTS = np.array([20, 28, 40, 56, 80, 112, 160]) ** 2


@dataclass(frozen=True)
class ExcessError:
    """The excess of the overall error at each m."""

    points: list[int]
    excess: EstimateArray

    @property
    def exponent(self) -> Estimate:
        """p in excess ∝ m^p."""
        return estimate_limiting_exponent(np.array(self.points), self.excess)

    @property
    def coefficient(self) -> Estimate:
        """The limit of m times the excess."""
        return extrapolate_scalar_limit(np.array(self.points) ** -0.5, self.excess.combine(np.diag(self.points)))


def compute_new_curve_excess(model: Model, *, seed: int, runner: Runner) -> dict[float, ExcessError]:
    """Return the excess error for each exponent a of `POWERS`."""
    excess_errors = EstimateArray.stack(
        runner.map(partial(_compute_excess_errors, model), _POINT_COUNTS.tolist(), label="Varying m")
    )
    return {power: ExcessError(_POINT_COUNTS.tolist(), excess_errors[:, i]) for i, power in enumerate(POWERS)}


def _compute_excess_errors(model: Model, m: int) -> EstimateArray:
    model = model.resized(points=m)
    spacing = model.length / m
    cases = [(model.length * m**-power, Variances(new_noise=model.noise_variances)) for power in POWERS]
    cases.append((spacing, Variances()))
    errors = [compute_exact_errors(model, h, spacing, [case], tolerance=1e-9)[0] for h, case in cases]
    values, bounds = (
        np.array([[getattr(x, part) for x in class_errors] for class_errors in errors]) for part in ("value", "bound")
    )
    values = values @ model.priors
    bounds = bounds @ model.priors
    return EstimateArray(values[:-1] - values[-1], bounds[:-1] + bounds[-1], 0 * values[:-1])
