"""The error of the centroid classifier on completely observed, noise-free curves."""

from dataclasses import dataclass, replace

import numpy as np

from theory.core.arrays import Array
from theory.core.estimates import Estimate
from theory.integration.quadratic_form import build_centroid_form, compute_misclassification_probability


@dataclass(frozen=True)
class WholeCurves:
    """δ and the G_j in orthonormal coordinates, and the part of each trace that those coordinates leave out."""

    difference: Array
    covariances: list[Array]
    residual_traces: tuple[float, ...] = (0.0, 0.0)

    @classmethod
    def from_factors(cls, difference: Array, factors: list[Array]) -> WholeCurves:
        """Build the curves for G_j = F_j F_jᵀ, in an orthonormal basis of δ and the columns of `factors`."""
        span = np.linalg.qr(np.column_stack([difference, *factors]), mode="r")
        shift, first, second = np.split(span, [1, 1 + factors[0].shape[1]], axis=1)
        return cls(shift[:, 0], [first @ first.T, second @ second.T])

    def compute_error(self, k: int, mean_scales: tuple[float, ...], new_scale: float = 1.0) -> Estimate:
        """err_k when training mean j has covariance mean_scales[j] G_j, and the new curve new_scale G_k."""
        means = [0 * self.difference, self.difference]
        first, second = self.covariances
        form = build_centroid_form(
            [means[k], *means], [new_scale * self.covariances[k], mean_scales[0] * first, mean_scales[1] * second]
        )
        shift = mean_scales[0] * self.residual_traces[0] - mean_scales[1] * self.residual_traces[1]
        return compute_misclassification_probability(replace(form, constant=form.constant + shift), k)
