"""The one mechanism behind the constants of all three classifiers.

Adding εR to the population statistic S moves err_k by ε⟨R⟩, where ⟨R⟩ = (−1)^k p_k(0) E_k(R | S = 0) and p_k is the
density of S. Adding √ε R, with R centred and independent noise, moves it by ε⟨R²⟩′/2, where
⟨R⟩′ = −(−1)^k d/ds {p_k(s) E_k(R | S = s)} at 0. Each effect of smoothing is such an R, quadratic in the new curve.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from theory.core.arrays import Array
from theory.core.errors import ALTERNATIVE_COMMANDS_HINT, InputError
from theory.integration.quadratic_form import QuadraticForm, compute_misclassification_probability
from theory.model.covariance.span import Span
from theory.model.definition import CLASSES, Model
from theory.predictions.equivalent_kernel import compute_boundary_constants


@dataclass(frozen=True)
class PopulationScore:
    """A class's score, weight ‖g − μ‖² + (g − μ)ᵀ metric (g − μ) + offset, and how estimating G moves it.

    `compute_response(change, trace)` gives the first-order change in the whole matrix and in the offset, when G changes
    by `change` within the span and its trace by `trace`. `sampling` gives them per unit of noise trace over n, which
    a finite sample adds to the squared norm of its mean and to its eigenvalues.
    """

    weight: float
    metric: Array
    offset: float
    compute_response: Callable[[Array, float], tuple[Array, float]]
    sampling: tuple[Array, float]

    @property
    def matrix(self) -> Array:
        return self.weight * np.eye(len(self.metric)) + self.metric


def build_fixed_scale_score(span: Span, variance: float) -> PopulationScore:
    """(2.14) with s² given. With s² = 1 in both classes it is the centroid's (2.13)."""
    zero = np.zeros(2 * [span.basis.shape[1]])
    return PopulationScore(1 / variance, zero, np.log(variance), lambda *_: (zero, 0.0), (zero, 1 / variance))


def build_estimated_scale_score(span: Span, k: int, direction: Array | None) -> PopulationScore:
    """(2.14) with s² the trace of G_k, or else (ψ, G_k ψ) for the ψ with these coordinates."""
    factor = span.curves[k][:, 1:]
    variance = float(np.sum((factor if direction is None else direction @ factor) ** 2))
    if direction is None:
        variance += span.integrate_residual(k)

    def compute_response(change: Array, trace: float) -> tuple[Array, float]:
        relative = float(trace if direction is None else direction @ change @ direction) / variance
        return -relative / variance * np.eye(len(change)), relative

    fixed = build_fixed_scale_score(span, variance)
    return PopulationScore(fixed.weight, fixed.metric, fixed.offset, compute_response, fixed.sampling)


def build_qda_score(span: Span, k: int, p: int) -> PopulationScore:
    """(2.16). Its metric is f(G_k), where f(θ) = 1/θ for the first p eigenvalues and 0 for the others."""
    theta, psi = span.compute_spectrum(k)
    inverse = np.pad(1 / theta[:p], (0, len(theta) - p))
    # f(G) responds through the divided differences of f, which hold the rotation of the eigenfunctions.
    divided_differences = -np.outer(inverse, inverse)
    divided_differences[:p, p:] = inverse[:p, None] / (theta[:p, None] - theta[p:])
    divided_differences[p:, :p] = divided_differences[:p, p:].T

    def compute_response(change: Array, trace: float) -> tuple[Array, float]:
        rotated = psi.T @ change @ psi
        return psi @ (divided_differences * rotated) @ psi.T, float(inverse @ np.diag(rotated))

    # Noise raises each θ, and moves the same fraction of each ψ² out of the span.
    sampling = -2 * (psi * inverse**2) @ psi.T, float(inverse.sum())
    return PopulationScore(0.0, (psi * inverse) @ psi.T, float(np.log(theta[:p]).sum()), compute_response, sampling)


def compute_class_constants(
    model: Model, span: Span, scores: Sequence[PopulationScore], k: int, step: float
) -> dict[str, Array | float]:
    """The constants of err_k. Those that belong to a training class run over j."""
    constant_term = np.eye(span.curves[k].shape[1])[0]
    centred = [span.curves[k] - np.outer(span.curves[j][:, 0], constant_term) for j in CLASSES]  # g − μ_j on (1, Z)
    gradients = [score.matrix @ x for score, x in zip(scores, centred, strict=True)]
    parts = [
        x.T @ gradient + score.offset * np.outer(constant_term, constant_term)
        for score, x, gradient in zip(scores, centred, gradients, strict=True)
    ]
    # The components that the span omits are many and small, so they act only through their means.
    residual_trace = span.integrate_residual(k)
    contrast = scores[0].weight - scores[1].weight
    statistic = parts[0] - parts[1] + contrast * residual_trace * np.outer(constant_term, constant_term)
    limit, moments, slopes = _compute_boundary_moments(statistic, max(np.abs(part).max() for part in parts), k, step)
    density = moments[0, 0]  # ⟨1⟩
    gradient = gradients[0] - gradients[1]  # half the gradient of S

    def compute_effect(j: int, matrix: Array, offset: float) -> float:
        return (-1) ** j * (np.sum(matrix @ centred[j] * (centred[j] @ moments)) + offset * density)

    def compute_covariance_effect(j: int, change: Array, trace: float) -> float:
        matrix, offset = scores[j].compute_response(change, trace)
        # A change of log s² by `offset` changes the weight 1/s² by −weight · offset, outside the span too.
        return compute_effect(j, matrix, offset * (1 - scores[j].weight * residual_trace))

    kappa2 = model.kernel.kappa2
    noise = model.noise_variances
    inverse_density = 1 / model.point_distribution.evaluate_density(span.nodes)
    noise_covariance = span.to_coordinates(
        span.basis.T * inverse_density
    )  # m/σ² times the noise's covariance within the span
    # Its whole trace is interior/h + ends.
    interior = model.kernel.kappa * float(span.weights @ inverse_density)
    ends = (
        compute_boundary_constants(model.kernel).gamma.value
        * (1 / model.point_distribution.evaluate_density(np.array(model.ends))).sum()
    )

    def compute_training_bias(j: int) -> float:
        covariance_bias = span.curvatures[j][:, 1:] @ span.curves[j][:, 1:].T
        mean_effect = -((-1) ** j) * span.curvatures[j][:, 0] @ gradients[j] @ moments[0]
        trace = np.trace(covariance_bias) + span.residual_curvatures[j]
        return mean_effect + compute_covariance_effect(j, (covariance_bias + covariance_bias.T) / 2, trace)

    new_bias = np.sum(gradient * (span.curvatures[k] @ moments)) + contrast * span.residual_curvatures[k] * density
    noise_variance = np.sum(noise_covariance @ gradient * (gradient @ slopes))
    noise_variance += contrast**2 * span.integrate_residual(k, inverse_density) * slopes[0, 0]
    noise_shift = contrast * ends + np.sum((scores[0].metric - scores[1].metric) * noise_covariance)
    return {
        "limit": limit,
        "c": kappa2 * new_bias,
        "c1": kappa2 * sum(compute_training_bias(j) for j in CLASSES),
        "d": np.array([noise[j] * interior * compute_effect(j, *scores[j].sampling) for j in CLASSES]),
        "e": noise[k] * interior * contrast * density,
        "F": np.array([noise[j] * compute_covariance_effect(j, 0 * noise_covariance, interior) for j in CLASSES]),
        "u": noise[k] * (2 * noise_variance + noise_shift * density),
        "u_j": np.array([noise[j] * compute_covariance_effect(j, noise_covariance, ends) for j in CLASSES]),
    }


def _compute_boundary_moments(statistic: Array, size: float, k: int, step: float) -> tuple[float, Array, Array]:
    """The error, ⟨w wᵀ⟩ and ⟨w wᵀ⟩′, for S = wᵀ statistic w with w = (1, Z). `size` is that of the terms of S."""
    eigenvalues, vectors = np.linalg.eigh(statistic[1:, 1:])
    eigenvalues, linear = (np.where(np.abs(x) > 1e-14 * size, x, 0) for x in (eigenvalues, statistic[0, 1:] @ vectors))
    is_quadratic = np.abs(eigenvalues) > 1e-10 * size
    extreme = statistic[0, 0] - np.sum(linear[is_quadratic] ** 2 / eigenvalues[is_quadratic])
    if is_quadratic.sum() <= 4 and max(abs(extreme), np.abs(linear[~is_quadratic]).max(initial=0)) < 1e-10 * size:
        raise InputError(
            f"population[{k}]: the statistic has a stationary point on the decision boundary, so its density is not"
            f" smooth at 0 and the error has no expansion in h². {ALTERNATIVE_COMMANDS_HINT}"
        )
    form = QuadraticForm(eigenvalues, linear, statistic[0, 0])
    rotation = np.eye(len(statistic))
    rotation[1:, 1:] = vectors
    moments, slopes = (-1) ** k * rotation @ form.compute_moments_at_zero(step) @ rotation.T
    return compute_misclassification_probability(form, k).value, moments, slopes
