"""The error of the scaled centroid or QDA with infinitely many training curves, on a Gaussian grid with h = h1.

The rule is then fitted to the exact moments of the smoothed curves, so its statistic is a quadratic form in the new
curve. The form is exact on a subspace that contains the smoothed signals. Outside it only many small terms remain,
which enter through their trace.
"""

from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.misclassification import build_statistic_form
from numerics.error_rates.node_rules import build_grid_nodes
from numerics.smoothing.registry import get_smoother
from numerics.smoothing.smoothed_products import SmoothedProducts
from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.core.vectorization import s, t
from theory.integration.quadratic_form import (
    QuadraticForm,
    compute_misclassification_probability,
    compute_semidefinite_factor,
)
from theory.integration.quadrature import build_gauss_rule
from theory.model.covariance.legendre_projection import build_chebyshev_edges, evaluate_polynomials
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.covariance.span import compute_polynomial_factor, needs_projection
from theory.model.definition import CLASSES, Model

_TERM_COUNTS = (64, 128, 256)
_LEADING_COUNT = 6
"""Components of each class whose coupling to the noise is added to the subspace."""
_RESIDUAL_POINTS_PER_BANDWIDTH = 16
"""Denser windows are subsampled for the small trace that a projection omits, which costs the square of their size."""


def compute_infinite_training_errors(
    model: Model, classifier: ScaledCentroid | QDA, bandwidth: float, *, noise_factor: float = 1.0, rtol: float = 1e-8
) -> Pair[Estimate]:
    """Compute err_0 and err_1 in the limit of infinitely many training curves.

    Parameters
    ----------
    model : Model
        Its scores and noise are taken as Gaussian, and all curves as observed on the grid of its design density.
    classifier : ScaledCentroid or QDA
    bandwidth : float
        Both h and h1.
    noise_factor : float
        The factor on the noise variance of both classes.
    rtol : float
        The relative error at which the quadrature, and the projection of a rough covariance, stop being refined.

    Returns
    -------
    pair of Estimate
        The bounds are tight where the smoothed noise is small beside the curves.

    Examples
    --------
    >>> from theory import load_model
    >>> errors = compute_infinite_training_errors(load_model("three_cosines").resized(points=2000), QDA(2), 0.05)
    >>> errors[0].bound < 1e-6
    True
    """
    curves = _SmoothedCurves(model, classifier, bandwidth, noise_factor, rtol)
    for terms in _TERM_COUNTS:
        covariances = curves.build_covariances(terms)
        subspace, signal_subspace = curves.build_subspaces(covariances.factors, terms)
        values, bounds = curves.compute_errors(subspace, covariances)
        truncation = np.zeros(2)
        if curves.projected_classes:
            truncation = np.abs(values - curves.compute_errors(subspace, curves.build_covariances(terms // 2))[0])
        if truncation.max() <= rtol * values.max():
            break
    # The subspace omits the coupling to the noise outside it, and that noise's variance. The projection omits aliasing.
    uncoupled_values, _ = curves.compute_errors(signal_subspace, covariances)
    spread_values, _ = curves.compute_errors(subspace, covariances, adds_residual_variance=True)
    noise_variances = covariances.noise_variances + curves.bound_aliasing_variances()
    aliased_values, _ = curves.compute_errors(subspace, replace(covariances, noise_variances=noise_variances))
    bounds += 2 * np.abs(uncoupled_values - values) + np.abs(spread_values - values) + np.abs(aliased_values - values)
    first, second = map(Estimate, values.tolist(), (bounds + truncation).tolist(), strict=True)
    return first, second


@dataclass(frozen=True)
class _Covariances:
    """Factors of G_0 and G_1 on the grid, the noise variances there, and the traces of both together once smoothed."""

    factors: list[Array]
    noise_variances: Array
    traces: Array


class _SmoothedCurves:
    """The smoother of one grid and bandwidth, and the moments of both classes under it."""

    def __init__(
        self, model: Model, classifier: ScaledCentroid | QDA, bandwidth: float, noise_factor: float, rtol: float
    ) -> None:
        self.model = model.resized(points=2, curves=1)
        self.classifier = classifier
        self.points = model.point_distribution.build_grid(model.design.points)
        means = [model.build_function(population.mean)(self.points) for population in model.populations]
        self.means = [mean - np.mean(means) for mean in means]
        self.noise_variances = noise_factor * np.array(model.noise_variances)
        self.projected_classes = [k for k in CLASSES if needs_projection(self.model, k)]
        self.exact_factors = {
            k: compute_covariance_factor(model, k, self.points).columns
            for k in CLASSES
            if k not in self.projected_classes
        }
        self.nodes, self.quadrature_error = build_grid_nodes(model, self.points, means[1] - means[0], [bandwidth], rtol)
        self.bandwidth = bandwidth
        self.operator = get_smoother(model).build_operator(self.points, self.nodes.t, bandwidth)
        self.products = SmoothedProducts([self.operator], self.nodes.weights)
        self.noise_traces = self.noise_variances * (self.nodes.weights @ self.operator.compute_noise_gain())

    def build_covariances(self, terms: int) -> _Covariances:
        """The covariances, each rough one projected on `terms` polynomials. The traces are those of the whole."""
        factors = self.exact_factors | {
            k: compute_polynomial_factor(self.model, k, self.points, terms) for k in self.projected_classes
        }
        traces = self.noise_traces.copy()
        if isinstance(self.classifier, ScaledCentroid):  # QDA does not depend on the traces
            traces += [np.sum(factors[k] * self.products(factors[k])[0]) for k in CLASSES]
            for k in self.projected_classes:
                traces[k] += self._compute_residual_trace(k, factors[k])
        return _Covariances([factors[k] for k in CLASSES], self.noise_variances, traces)

    def bound_aliasing_variances(self) -> Array:
        """Sampling a rough curve adds white noise, with at most 1/6 of the variance of its second differences."""
        variances = np.zeros(2)
        spacings = np.diff(self.points)
        step = np.minimum(spacings[:-1], spacings[1:])
        stencil = self.points[1:-1, None] + step[:, None] * np.array([-1, 0, 1])
        coefficients = np.array([1, -2, 1])
        for k in self.projected_classes:
            covariance = self.model.build_function(self.model.populations[k].covariance, s, t)
            blocks = covariance(stencil[:, :, None], stencil[:, None, :])
            variances[k] = abs(np.average(blocks @ coefficients @ coefficients, weights=step**2)) / 6
        return variances

    def build_subspaces(self, factors: list[Array], terms: int) -> Pair[Array]:
        """The subspace of the signals with, and without, one Krylov step of the noise covariance.

        Each is a matrix whose transpose maps values on the grid to orthonormal coordinates of the smoothed curve.
        """
        difference = (self.means[1] - self.means[0])[:, None]
        signals = [difference, *self.exact_factors.values()]
        if self.projected_classes:
            signals.append(evaluate_polynomials(self.model.ends, self.points, terms))
        leading_count = max(_LEADING_COUNT, self.classifier.components if isinstance(self.classifier, QDA) else 0)
        leading = [x[:, np.argsort(-np.linalg.norm(x, axis=0))[:leading_count]] for x in factors]
        krylov_vectors = self.products(np.hstack([difference, *leading]))[0]
        vectors = np.linalg.qr(np.hstack([*signals, krylov_vectors]))[0]
        images = self.products(vectors)[0]
        gram = vectors.T @ images

        def orthonormalize_columns(count: int) -> Array:
            eigenvalues, rotation = np.linalg.eigh(gram[:count, :count])
            is_kept = eigenvalues > 1e-13 * eigenvalues[-1]
            return images[:, :count] @ (rotation[:, is_kept] / np.sqrt(eigenvalues[is_kept]))

        return orthonormalize_columns(len(gram)), orthonormalize_columns(sum(x.shape[1] for x in signals))

    def compute_errors(
        self, subspace: Array, covariances: _Covariances, *, adds_residual_variance: bool = False
    ) -> Pair[Array]:
        """The values of err_0 and err_1, and the bounds that the quadrature and the inversion give them."""
        noise_root = compute_semidefinite_factor(subspace.T @ subspace).T
        means = [mean @ subspace for mean in self.means]
        loadings = [
            np.linalg.qr(np.vstack([factor.T @ subspace, np.sqrt(noise_variance) * noise_root]), mode="r")
            for factor, noise_variance in zip(covariances.factors, covariances.noise_variances, strict=True)
        ]
        rule = self._fix_scales(covariances)
        scores = [rule.from_moments(means[k], loadings[k], self.nodes, k) for k in CLASSES]
        contrast = float(scores[0].weight - scores[1].weight)
        values, bounds = np.zeros((2, 2))
        for k in CLASSES:
            matrix, linear, constant = build_statistic_form(scores, means[k][None], loadings[k][None])
            residual_trace = covariances.traces[k] - np.sum(loadings[k] ** 2)
            form = QuadraticForm.from_matrix(matrix[0], linear[0], constant[0] + contrast * residual_trace)
            if adds_residual_variance:
                # No eigenvalue of the smoothed noise exceeds σ² times twice the largest spacing.
                largest_eigenvalue = 2 * self.noise_variances[k] * np.diff(self.points).max()
                form = replace(form, extra_variance=2 * contrast**2 * largest_eigenvalue * self.noise_traces[k])
            error = compute_misclassification_probability(form, k)
            z_score = abs(form.mean) / (np.sqrt(form.variance) or np.inf)
            values[k] = error.value
            bounds[k] = error.bound + self.quadrature_error * min(error.value, 1 - error.value) * (1 + z_score) ** 2
        return values, bounds

    def _fix_scales(self, covariances: _Covariances) -> ScaledCentroid | QDA:
        """The classifier with s_0² and s_1² fixed at their values for the whole smoothed covariances."""
        if isinstance(self.classifier, QDA) or isinstance(self.classifier.scale, tuple):
            return self.classifier
        scales = covariances.traces
        if isinstance(self.classifier.scale, sp.Expr):
            functional = self.operator.apply_adjoint(
                self.nodes.to_coordinates(self.classifier.compute_direction(self.nodes)), jobs=1
            )
            scales = np.array([np.sum((functional @ factor) ** 2) for factor in covariances.factors])
            scales += self.noise_variances * (functional @ functional)
        return replace(self.classifier, scale=tuple(map(float, scales)))

    def _compute_residual_trace(self, k: int, factor: Array) -> float:
        """tr S (G_k − factor factorᵀ) Sᵀ, by a rule that resolves the polynomials of `factor`."""
        covariance = self.model.build_function(self.model.populations[k].covariance, s, t)
        smoother = get_smoother(self.model)
        bandwidth = self.bandwidth
        targets, weights = build_gauss_rule(build_chebyshev_edges(self.model.ends, factor.shape[1] // 2), 8)
        # Two more points on each side serve a window that is too thin for a local fit.
        starts = np.maximum(np.searchsorted(self.points, targets - smoother.reach * bandwidth) - 2, 0)
        stops = np.searchsorted(self.points, targets + smoother.reach * bandwidth) + 2
        spacing = bandwidth * self.model.length / self.model.bandwidth_unit / _RESIDUAL_POINTS_PER_BANDWIDTH
        variances = []
        for target, start, stop in zip(targets, starts, stops, strict=True):
            window = slice(start, stop, max(1, int(spacing / np.diff(self.points[start:stop]).max())))
            points = self.points[window]
            row = smoother.build_operator(points, np.array([target]), bandwidth).apply_adjoint(np.ones(1), jobs=1)
            variances.append(row @ covariance(points[:, None], points) @ row - np.sum((row @ factor[window]) ** 2))
        return float(weights @ variances)
