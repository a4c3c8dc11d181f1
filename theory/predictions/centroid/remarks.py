"""What Remarks 2 and 3 change in Theorem 1's constants: scores that are not Gaussian, and the pooled mean."""

from dataclasses import replace

import numpy as np
from mpmath import iv

from theory.core.estimates import Estimate, Interval
from theory.core.vectorization import s, t, u
from theory.integration.breakpoints import build_panel_edges
from theory.integration.quadrature import ROUNDING, integrate
from theory.model.definition import CLASSES, Model
from theory.model.distributions import GAUSSIAN
from theory.model.linear_form import compute_local_distribution
from theory.predictions.centroid.formulas import ClassTerms, Integrals
from theory.predictions.centroid.integrals import compute_curvature, compute_integral


def needs_remarks(model: Model) -> bool:
    """Whether the constants differ from those of `compute_class_terms`. The distribution of the noise never matters."""
    return model.pooling_adds_noise or not model.has_gaussian_scores


def compute_amended_terms(
    model: Model, integrals: Integrals[Interval], k: int, terms: ClassTerms[Interval], limit: Interval
) -> tuple[ClassTerms[Interval], Interval]:
    """Class k's constants and limiting error, from those that Gaussian scores and the mean (2.8) would have."""
    if model.populations[k].scores != GAUSSIAN:
        terms, limit = _compute_non_gaussian_terms(model, integrals, k, terms)
    if model.pooling_adds_noise:
        first, second = (terms.d[j] + (-1) ** j * terms.alpha * compute_pooling_noise(model, j) for j in CLASSES)
        terms = replace(terms, d=(first, second))
    return terms, limit


def compute_pooling_noise(model: Model, j: int) -> Interval:
    """What pooling adds to V_j on a random design: ∫ K² (1 + u²/κ2)² · ∫ G_j(t, t)/f_X.

    A curve's weight U_2 U_0 − U_1² has relative variance ∫ K² (1 + u²/κ2)² / (m h1 f_X). The weights change within a
    bandwidth, so they turn differences between curves into noise.
    """
    kernel = model.kernel
    density = model.design.density
    edges = build_panel_edges(-kernel.reach, kernel.reach, kernel.shape, variable=u)
    quadrature = integrate(lambda x: (kernel(x) * (1 + x**2 / kernel.kappa2)) ** 2, edges)
    error_bound = quadrature.bound[0] + 8 * quadrature.value[0] * (kernel.moments.bound / kernel.moments.value).max()
    variance = model.populations[j].covariance.xreplace({s: t})
    weight_variance = Estimate(float(quadrature.value[0]), float(error_bound)).interval
    return weight_variance * compute_integral(model, density) * compute_integral(model, variance / density)


def _compute_non_gaussian_terms(
    model: Model, integrals: Integrals[Interval], k: int, gaussian: ClassTerms[Interval]
) -> tuple[ClassTerms[Interval], Interval]:
    """The statistic is b_k + 2 (δ, g − μ_k), and a perturbation εR moves err_k by ε (−1)^k p(0) E(R | S = 0)."""
    population = model.populations[k]
    delta = model.difference
    sign = (-1) ** k
    rows = []
    for index, component in enumerate(population.components):
        shape = component.shape
        sd = model.evaluate_number(component.variance) ** 0.5
        products = (
            2 * compute_integral(model, delta * shape),
            compute_curvature(model, delta, shape, f"population[{k}].components[{index}].shape"),  # in (δ, g″)
            compute_curvature(model, shape, delta, "population.mean"),  # in (δ″, g − μ_k)
        )
        rows.append([Estimate.from_interval(Estimate(sd, ROUNDING * sd).interval * product) for product in products])
    values = np.array(rows, dtype=float).T
    bounds = np.array([[x.bound for x in row] for row in rows]).sum(axis=0)
    threshold = Estimate.from_interval(-sign * gaussian.b)
    distribution = compute_local_distribution(
        population.scores, sign * values[0], threshold.value, values[1:], error_bound=threshold.bound + float(bounds[0])
    )
    density = distribution.density.interval
    alpha = sign * density
    largest_score = 10 + 2 * abs(gaussian.b) / gaussian.tau
    new, training = (
        sign * (part.interval + density * largest_score * iv.mpf([-bound, bound]))
        for part, bound in zip(distribution.weighted, bounds[1:].tolist(), strict=True)
    )
    noise = alpha * integrals.kappa * integrals.inverse_density
    terms = replace(
        gaussian,
        alpha=alpha,
        c=integrals.kappa2 * (alpha * integrals.mean_curvature[k] + new),
        c1=integrals.kappa2 * (-alpha * integrals.mean_curvature[1 - k] + training),
        d=(noise * integrals.noise_variance[0], -noise * integrals.noise_variance[1]),
        u=-2 * distribution.slope.interval * integrals.noise_variance[k] * integrals.weighted_separation,
    )
    return terms, distribution.tail.interval
