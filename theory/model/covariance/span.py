"""A model in finitely many orthonormal coordinates: those of the span of μ1 − μ0 and the eigenfunctions."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from scipy.linalg import solve_triangular

from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.core.vectorization import s, t
from theory.integration.breakpoints import build_panel_edges
from theory.integration.quadrature import bisect_panels, build_gauss_rule, integrate
from theory.model.covariance.legendre_projection import (
    build_chebyshev_edges,
    build_derivative_matrix,
    evaluate_polynomials,
    project_covariance,
)
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.definition import CLASSES, Model

COARSE_TERMS = 32
"""The number of polynomials for a rough covariance at the coarse resolution; the fine one has twice as many."""
_TIE_TOLERANCE = 1e-8
_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Span:
    """With origin μ_0, a curve of class k is `curves[k]` · (1, Z) for standard scores Z.

    `curvatures[k]` · (1, Z) holds the inner products of its second derivative with the basis.

    The projection of a rough covariance omits part of it. `residual_variances[k]` is the omitted part of G_k(t, t) at
    the nodes. `residual_curvatures[k]` is the omitted part of E(g, g″), which is infinite for curves without a slope
    and so is set only by a caller that needs it.
    """

    nodes: Array
    weights: Array
    basis: Array  # the orthonormal functions at the nodes, as columns
    curves: list[Array]
    curvatures: list[Array]
    residual_variances: tuple[Array | float, ...] = (0.0, 0.0)
    residual_curvatures: tuple[float, ...] = (0.0, 0.0)

    def is_projected(self, k: int) -> bool:
        """Whether the span holds only a projection of G_k."""
        return np.ndim(self.residual_variances[k]) > 0

    def integrate_residual(self, k: int, weight: Array | float = 1.0) -> float:
        """The integral of `weight` times `residual_variances[k]`; by default, the omitted part of the trace of G_k."""
        return float(np.sum(self.weights * weight * self.residual_variances[k]))

    def to_coordinates(self, values: Array) -> Array:
        """The coordinates of functions given at the nodes, on the last axis."""
        return (values * self.weights) @ self.basis

    def compute_spectrum(self, k: int) -> tuple[Array, Array]:
        """The eigenvalues of G_k in decreasing order, zeros included, and its eigenvectors as columns."""
        vectors, roots, _ = np.linalg.svd(self.curves[k][:, 1:])
        return np.pad(roots**2, (0, len(vectors) - len(roots))), vectors


def build_model_span(model: Model, extra: sp.Expr = sp.S.Zero, *, fine: bool = True, terms: int | None = None) -> Span:
    """The span, with the function `extra` in it. The difference between the two resolutions bounds the error.

    Every covariance that is given as a formula is projected on `terms` polynomials. By default only a rough one is,
    on COARSE_TERMS of them, or twice as many if `fine`.
    """
    formula_classes = [k for k in CLASSES if model.populations[k].kernel_function is not None]
    projected_classes = tuple(k for k in formula_classes if terms or needs_projection(model, k))
    return _build_span(model, extra, fine, terms or COARSE_TERMS * (1 + fine), projected_classes)


@lru_cache(maxsize=32)
def needs_projection(model: Model, k: int) -> bool:
    """Whether G_k has no low-rank factor, so that a span can hold only its projection."""
    return not compute_covariance_factor(model, k, build_gauss_rule(bisect_panels(model.edges), 12)[0]).complete


@lru_cache(maxsize=16)
def _build_span(model: Model, extra: sp.Expr, fine: bool, terms: int, projected_classes: tuple[int, ...]) -> Span:
    shapes = [extra, *(x for p in model.populations for x in (p.mean, *(c.shape for c in p.components)))]
    edges = _refine_edges(model, shapes)
    if fine:
        edges = bisect_panels(edges)
    if projected_classes:
        edges = np.union1d(edges, build_chebyshev_edges(model.ends, terms // 2))
    nodes, weights = build_gauss_rule(edges, 12)
    ends = np.array(model.ends)
    points = np.append(nodes, ends + np.array([1, -1]) * 8 * np.spacing(np.abs(ends).max()))
    difference = _evaluate_with_slope(model, model.difference, points)
    factors = {k: _compute_factor_with_slope(model, k, points) for k in CLASSES if k not in projected_classes}

    families = [difference, _evaluate_with_slope(model, extra, points), *factors.values()]
    if projected_classes:
        polynomials = evaluate_polynomials(model.ends, points, terms)
        families.append(np.array([polynomials, polynomials @ build_derivative_matrix(model.ends, terms)]))
    basis, basis_slopes = _orthonormalize_families(families, weights)
    weighted_basis = basis[:-2].T * weights

    def integrate_curvature(slopes: Array) -> Array:
        """(e, f″) = [e f′] − (e′, f′), which also holds at a kink."""
        return (basis[-2:].T * [-1, 1]) @ slopes[-2:] - (basis_slopes[:-2].T * weights) @ slopes[:-2]

    curves = []
    curvatures = []
    residual_variances: list[Array | float] = [0.0, 0.0]
    for k, population in enumerate(model.populations):
        if k in projected_classes:
            projection = project_covariance(model.bind(population.covariance), model.ends, terms)
            factor = polynomials[:-2] @ projection.factor
            factor_curvature = weighted_basis @ polynomials[:-2] @ projection.curvature
            variances = model.build_function(population.covariance, s, t)(nodes, nodes)
            residual_variances[k] = variances - np.vecdot(factor, factor)
        else:
            factor = factors[k][0, :-2]
            factor_curvature = integrate_curvature(factors[k][1])
        mean_curvature = integrate_curvature(_evaluate_with_slope(model, population.mean, points)[1])
        curves.append(weighted_basis @ np.hstack([k * difference[0, :-2], factor]))
        curvatures.append(np.hstack([mean_curvature, factor_curvature]))
    return Span(nodes, weights, basis[:-2], curves, curvatures, tuple(residual_variances))


def _orthonormalize_families(families: list[Array], weights: Array) -> tuple[Array, Array]:
    """Values and slopes of an orthonormal basis of `families`, each given at the nodes and then at the two ends."""
    sqrt_weights = np.sqrt(weights)[:, None]
    values, slopes = np.concatenate([x / (np.linalg.norm(sqrt_weights * x[0, :-2]) or 1) for x in families], axis=2)
    _, singular_values, rotation = np.linalg.svd(
        np.linalg.qr(sqrt_weights * values[:-2], mode="r"), full_matrices=False
    )
    transform = rotation[singular_values > _RANK_TOLERANCE].T / singular_values[singular_values > _RANK_TOLERANCE]
    # Dividing by small singular values loses orthogonality, which a second pass restores.
    transform = np.linalg.solve(np.linalg.qr(sqrt_weights * values[:-2] @ transform, mode="r").T, transform.T).T
    return values @ transform, slopes @ transform


def require_components(model: Model, p: int) -> None:
    """(3.13)(a): each class has p positive eigenvalues, and its first p + 1 are distinct."""
    for k in CLASSES:
        eigenvalues = np.append(build_model_span(model.resized(points=2, curves=1)).compute_spectrum(k)[0], 0)
        if (rank := int((eigenvalues > _RANK_TOLERANCE * eigenvalues[0]).sum())) < p:
            hint = f"; take p ≤ {rank}" if rank else ""
            raise InputError(f"components: p = {p} is beyond the rank, {rank}, of population[{k}]'s covariance{hint}")
        if (ties := np.flatnonzero(eigenvalues[:p] - eigenvalues[1 : p + 1] <= _TIE_TOLERANCE * eigenvalues[:p])).size:
            hint = f". Take --components {ties[0]}" if ties[0] else ""
            raise InputError(
                f"components: eigenvalues {ties[0] + 1} and {ties[0] + 2} of population[{k}]'s covariance are tied, at"
                f" {eigenvalues[ties[0]]:.6g}, so their eigenfunctions are not defined. QDA with p = {p} needs the"
                f" first {p + 1} to be distinct: assumption (3.13)(a){hint}"
            )


def compute_polynomial_factor(model: Model, k: int, points: Array, terms: int) -> Array:
    """A factor of G_k projected on `terms` polynomials, at the points and on a new last axis."""
    projection = project_covariance(model.bind(model.populations[k].covariance), model.ends, terms)
    return evaluate_polynomials(model.ends, points, terms) @ projection.factor


def _refine_edges(model: Model, shapes: list[sp.Expr]) -> Array:
    """Panels on which the products of the shapes, and of their slopes, are integrated well."""
    diagonals = [population.covariance.xreplace({s: t}) for population in model.populations]
    expressions = [*shapes, *(shape.diff(t) for shape in shapes), *diagonals, 1 / model.design.density]
    functions = [model.build_function(expression) for expression in expressions]
    edges = np.union1d(model.edges, build_panel_edges(*model.ends, shapes[0]))
    return integrate(lambda x: np.nan_to_num([f(x) for f in functions]) ** 2, edges, rtol=1e-11, max_panels=150).edges


def _evaluate_with_slope(model: Model, expression: sp.Expr, points: Array) -> Array:
    return np.array([model.build_function(x)(points) for x in (expression, expression.diff(t))])[..., None]


def _compute_factor_with_slope(model: Model, k: int, points: Array) -> Array:
    """Values and slopes (2, points, r) of L, where G_k = L Lᵀ."""
    population = model.populations[k]
    if population.kernel_function is None:
        columns = [
            np.sqrt(model.evaluate_number(c.variance)) * _evaluate_with_slope(model, c.shape, points)
            for c in population.components
        ]
        return np.concatenate([np.empty((2, len(points), 0)), *columns], axis=2)
    factor = compute_covariance_factor(model, k, points)
    # The factor is G(·, pivots) R⁻ᵀ, with R its own rows at the pivots, so its slope is the same product with ∂G/∂s.
    slope = model.build_function(population.kernel_function.diff(s), s, t)(points, points[factor.pivots, None])
    return np.array([factor.columns, solve_triangular(factor.columns[factor.pivots], slope, lower=True).T])
