"""The Galerkin projection of a covariance on Legendre polynomials, for covariances that have no low-rank factor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.polynomial import legendre

from theory.core.arrays import Array
from theory.core.vectorization import s, t, u, vectorize_expression
from theory.integration.breakpoints import find_breakpoints, find_lag_breakpoints
from theory.integration.quadrature import build_gauss_rule, build_panel_rule
from theory.model.covariance.operators import compute_kernel_edges

_ORDER = 20
_GRADING = 0.1 ** np.arange(1, 8)
"""Distances of panel edges from a possible singularity, as fractions of the interval's length."""
_EIGENVALUE_CUTOFF = 1e-15


@dataclass(frozen=True)
class LegendreProjection:
    """A centred curve g with covariance G, expressed in the standard normal scores Z of its projection.

    Attributes
    ----------
    factor : ndarray of shape (term_count, term_count)
        The projection of g has the coefficients `factor` · Z. Columns are in increasing order of eigenvalue.
    curvature : ndarray of shape (term_count, term_count)
        The projection of E(g″ | Z) has the coefficients `curvature` · Z. It is not the second derivative of the
        projection, which converges far more slowly.
    """

    factor: Array
    curvature: Array


def evaluate_polynomials(ends: tuple[float, float], points: Array, term_count: int) -> Array:
    """The first `term_count` orthonormal Legendre polynomials of the interval at `points`, on a new last axis."""
    scaled = (2 * points - sum(ends)) / (ends[1] - ends[0])
    return np.asarray(legendre.legvander(scaled, term_count - 1) * _compute_norms(ends, term_count), dtype=float)


def build_derivative_matrix(ends: tuple[float, float], term_count: int) -> Array:
    """The matrix that maps the coefficients of a polynomial to those of its derivative."""
    norms = _compute_norms(ends, term_count)
    degrees = np.arange(term_count)
    has_opposite_parity = (degrees[:, None] + degrees) % 2
    return 2 * np.triu(np.outer(norms, norms) * has_opposite_parity)


def build_chebyshev_edges(ends: tuple[float, float], panel_count: int) -> Array:
    """Edges of panels that each hold about the same number of zeros of a Legendre polynomial."""
    fractions = np.sin(np.linspace(0, np.pi / 2, panel_count + 1)[1:-1]) ** 2
    return np.array([ends[0], *(ends[0] + (ends[1] - ends[0]) * fractions), ends[1]])


@lru_cache(maxsize=32)
def project_covariance(covariance: sp.Expr, ends: tuple[float, float], term_count: int) -> LegendreProjection:
    """Project `covariance`, an expression in s and t without parameters, on `term_count` orthonormal polynomials."""
    length = ends[1] - ends[0]
    kink_lags = find_lag_breakpoints(covariance, length)
    kinks = find_breakpoints(covariance, t, *ends)
    graded_edges = [ends[0] + length * _GRADING, ends[1] - length * _GRADING]
    edges = np.unique(np.concatenate([build_chebyshev_edges(ends, max(8, term_count // 4)), kinks, *graded_edges]))
    edges = compute_kernel_edges(edges, kink_lags, kinks)
    offsets = np.array([0, *(length * _GRADING), *(lag for lag in kink_lags if lag > 0)])
    lower = _integrate_lower_triangle(vectorize_expression(covariance, s, t), edges, offsets, term_count)
    matrix = lower + lower.T

    eigenvalues, vectors = np.linalg.eigh(matrix)
    is_kept = eigenvalues > _EIGENVALUE_CUTOFF * eigenvalues[-1]
    roots = np.sqrt(np.where(is_kept, eigenvalues, 0))
    curvature = _integrate_curvature(covariance, matrix, edges) @ vectors
    return LegendreProjection(vectors * roots, curvature / np.where(is_kept, roots, np.inf))


def _compute_norms(ends: tuple[float, float], term_count: int) -> Array:
    return np.sqrt((2 * np.arange(term_count) + 1) / (ends[1] - ends[0]))


def _integrate_lower_triangle(kernel: Callable[..., Array], edges: Array, offsets: Array, term_count: int) -> Array:
    """∫∫ e_a(s) G(s, t) e_b(t) over t < s. For each s, the panels in t are cut again at s − `offsets`."""
    ends = (edges[0], edges[-1])
    nodes, weights = build_gauss_rule(edges, _ORDER)
    weighted_polynomials = weights[:, None] * evaluate_polynomials(ends, nodes, term_count)
    result = np.zeros((term_count, term_count))
    for start in range(0, len(nodes), _ORDER):
        rows = slice(start, start + _ORDER)
        targets = nodes[rows, None]
        cuts = np.maximum(targets - offsets, ends[0])
        # Panels that no target cuts share their nodes, so they take one matrix product.
        is_cut = ((edges[:-1] < cuts[..., None]) & (cuts[..., None] < edges[1:])).any(axis=(0, 1))
        is_shared = ~is_cut & (edges[1:] <= targets[0])
        columns = np.repeat(is_shared, _ORDER)
        images = kernel(targets, nodes[columns]) @ weighted_polynomials[columns]

        cell_edges = np.sort(np.hstack([np.minimum(edges, targets), cuts]), axis=1)
        left, right = cell_edges[:, :-1], cell_edges[:, 1:]
        row_indices, cell_indices = np.nonzero((left < right) & is_cut[np.searchsorted(edges, left, "right") - 1])
        cell_nodes, cell_weights = build_panel_rule(
            left[row_indices, cell_indices], right[row_indices, cell_indices], _ORDER
        )
        values = kernel(targets[row_indices], cell_nodes) * cell_weights
        np.add.at(
            images, row_indices, np.einsum("ci,cib->cb", values, evaluate_polynomials(ends, cell_nodes, term_count))
        )
        result += weighted_polynomials[rows].T @ images
    return result


def _integrate_curvature(covariance: sp.Expr, matrix: Array, edges: Array) -> Array:
    """(e_a, (G e_b)″) = [e_a (G e_b)′ − e_a′ G e_b] + (e_a″, G e_b), where `matrix` holds (e_a, G e_b)."""
    ends = (edges[0], edges[-1])
    term_count = len(matrix)
    nodes, weights = build_gauss_rule(edges, _ORDER)
    weighted_polynomials = weights[:, None] * evaluate_polynomials(ends, nodes, term_count)
    derivative = build_derivative_matrix(ends, term_count)
    end_points = np.array(ends)
    end_values = evaluate_polynomials(ends, end_points, term_count)
    signed_end_values = np.array([[-1], [1]]) * end_values

    kernel = vectorize_expression(covariance, s, t)
    images = kernel(end_points[:, None], nodes) @ weighted_polynomials
    # (G e)′ = ∫ (∂G/∂s + ∂G/∂t) e − [G e] + G e′. Unlike ∂G/∂s, the sum has no singularity at s = t.
    diagonal_derivative = covariance.xreplace({s: t + u}).diff(t).xreplace({u: s - t})
    inner_ends = end_points + np.array([1, -1]) * np.maximum(np.spacing(np.abs(end_points)), 1e-100 * np.ptp(ends))
    image_slopes = vectorize_expression(diagonal_derivative, s, t)(inner_ends[:, None], nodes) @ weighted_polynomials
    image_slopes += images @ derivative - kernel(end_points[:, None], end_points) @ signed_end_values

    boundary = signed_end_values.T @ image_slopes - (signed_end_values @ derivative).T @ images
    return boundary + (derivative @ derivative).T @ matrix
