"""The probability that a fitted rule misclassifies a new curve, centre + Σ_ℓ Z_ℓ loading_ℓ, over its scores Z."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from numerics.classifiers.base import Score
from numerics.error_rates.tail_probabilities import compute_tail_probabilities
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.distributions import GAUSSIAN, Distribution


def compute_misclassification_probabilities(
    scores: Sequence[Score], k: int, centres: Array, loadings: Array, distribution: Distribution = GAUSSIAN
) -> Array:
    """Compute probabilities (..., N) for curves of class k, with centres (..., N, Q) and loadings (..., N, r, Q).

    The leading axes broadcast against those of the scores. A non-Gaussian distribution takes one loading.
    """
    _require_quadratic_scores(scores)
    matrix, linear, constant = build_statistic_form([scores[k], scores[1 - k]], centres, loadings)
    if distribution == GAUSSIAN or not linear.shape[-1]:
        return _compute_gaussian_tails(matrix, linear, constant)
    return _compute_one_score_tails(matrix[..., 0, 0], linear[..., 0], constant, distribution)


def compute_principal_misclassification(scores: Sequence[Score], k: int, centre: Array, loadings: Array) -> Array:
    """Compute the same for one Gaussian distribution with many loadings (r, Q), which are orthogonal.

    An r × r matrix is formed only if the scores have both weights and directions.
    """
    _require_quadratic_scores(scores)
    own, other = scores[k], scores[1 - k]
    constant = (own(centre[None]) - other(centre[None]))[..., 0]
    if not any(score.directions.size for score in scores):
        return compute_tail_probabilities(*_compute_weight_terms(own, other, centre, loadings), constant)
    projections, signs, offsets = _compute_direction_terms(own, other, centre, loadings)
    if not any(score.weight.any() for score in scores):
        projections = np.linalg.qr(projections).R  # the statistic depends on Z only through these projections
        return _compute_gaussian_tails(
            (projections * signs) @ projections.mT, np.matvec(projections, offsets), constant
        )
    diagonal, linear = _compute_weight_terms(own, other, centre, loadings)
    linear = linear + np.matvec(projections, offsets)
    diagonal = np.broadcast_to(diagonal, (*constant.shape, len(loadings)))
    projections = np.broadcast_to(projections, (*diagonal.shape, len(signs)))
    linear = np.broadcast_to(linear, diagonal.shape)
    probabilities = np.empty(constant.shape)
    for index in np.ndindex(constant.shape):  # one training sample at a time, so memory is O(r²)
        matrix = np.diag(diagonal[index]) + (projections[index] * signs) @ projections[index].T
        probabilities[index] = _compute_gaussian_tails(matrix, linear[index], constant[index])
    return probabilities


def _require_quadratic_scores(scores: Sequence[Score]) -> None:
    if any(type(score).__call__ is not Score.__call__ for score in scores):
        raise InputError("method: 'simulate' needs quadratic scores, but the classifier overrides Score; use literal")


def _compute_weight_terms(own: Score, other: Score, centre: Array, loadings: Array) -> tuple[Array, Array]:
    """The weights' part of `own` − `other`: the diagonal of its matrix and its linear coefficients, both (..., r)."""
    diagonal = (own.weight - other.weight)[..., None] * np.vecdot(loadings, loadings)
    gradient = own.weight[..., None] * (centre - own.mean) - other.weight[..., None] * (centre - other.mean)
    return diagonal, _multiply_loadings(gradient, loadings)


def _compute_direction_terms(own: Score, other: Score, centre: Array, loadings: Array) -> tuple[Array, Array, Array]:
    """For the p directions of both scores: the loadings' projections (..., r, p), each direction's sign in
    `own` − `other` (p,), and the signed projections of centre − mean (..., p).
    """
    scores = own, other
    directions = np.concatenate([score.directions for score in scores], axis=-2)
    signs = np.repeat([1.0, -1.0], [score.directions.shape[-2] for score in scores])
    offsets = np.concatenate([np.matvec(score.directions, centre - score.mean) for score in scores], axis=-1)
    return _multiply_loadings(directions, loadings).mT, signs, offsets * signs


def build_statistic_form(scores: Sequence[Score], centres: Array, loadings: Array) -> tuple[Array, Array, Array]:
    """Write the first score minus the second as Zᵀ matrix Z + 2 linear · Z + constant."""
    gram = loadings @ loadings.mT

    def expand_score(score: Score) -> tuple[Array, ...]:
        centred = centres - score.mean[..., None, :]
        terms = []
        if score.weight.any() or not score.directions.size:
            weight = score.weight[..., None, None]
            linear = weight * np.vecdot(loadings, centred[..., None, :])
            terms.append((weight[..., None] * gram, linear, weight[..., 0] * np.vecdot(centred, centred)))
        if score.directions.size:
            projections = loadings @ score.directions[..., None, :, :].mT
            offsets = centred @ score.directions.mT
            terms.append((projections @ projections.mT, np.matvec(projections, offsets), np.vecdot(offsets, offsets)))
        return tuple(reduce(np.add, parts) for parts in zip(*terms, strict=True))

    matrix, linear, constant = (first - second for first, second in zip(*map(expand_score, scores), strict=True))
    return matrix, linear, constant + (scores[0].offset - scores[1].offset)[..., None]


def _multiply_loadings(rows: Array, loadings: Array) -> Array:
    """rows @ loadingsᵀ as a single matrix product."""
    return (rows.reshape(-1, rows.shape[-1]) @ loadings.T).reshape(*rows.shape[:-1], len(loadings))


def _compute_gaussian_tails(matrix: Array, linear: Array, constant: Array) -> Array:
    eigenvalues, vectors = np.linalg.eigh(matrix)
    return compute_tail_probabilities(eigenvalues, np.vecdot(vectors.mT, linear[..., None, :]), constant)


def _compute_one_score_tails(square: Array, linear: Array, constant: Array, distribution: Distribution) -> Array:
    """P(square Z² + 2 linear Z + constant > 0), from the two roots."""
    square = np.where(square == 0, 1e-300, square)
    discriminant = linear**2 - square * constant
    with np.errstate(all="ignore"):
        root_numerator = -(linear + np.copysign(np.sqrt(discriminant), linear))
        between = np.abs(
            distribution.cdf(np.clip(root_numerator / square, -1e6, 1e6))
            - distribution.cdf(np.clip(constant / root_numerator, -1e6, 1e6))
        )
    between = np.where(discriminant > 0, between, 0.0)
    return np.where(square > 0, 1 - between, between)
