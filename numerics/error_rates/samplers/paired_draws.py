"""Gaussian training scores in antithetic pairs, stratified over the few statistics that determine the error.

The mean and the scatter of n Gaussian vectors are functions of independent standard normals, by Bartlett's
decomposition. A block takes those normals at ±ρ_i q_i, with orthonormal random q_i and stratified radii ρ_i. Each
sample has the exact distribution, while the block's average loses every odd term and most of the quadratic one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtr

from theory.core.arrays import Array

MAX_PAIRS = 12
MAX_LEADING = 8
"""Components per class whose statistics are stratified. The others are only antithetic."""


@dataclass(frozen=True)
class Moments:
    """For n standard normal vectors, √n times their mean (2, pairs, r), and triangular R with RᵀR their scatter."""

    mean: Array
    root: Array


def get_leading_count(rank: int, curves: int) -> int:
    return min(rank, curves - 1, MAX_LEADING)


def count_pairs_per_block(ranks: Sequence[int], max_count: int) -> int:
    """Return one pair per normal variable, up to `max_count` and `MAX_PAIRS`."""
    return max(1, min(sum(map(_count_normals, ranks)), MAX_PAIRS, max_count))


def draw_leading_moments(
    rng: np.random.Generator, ranks: Sequence[int], curves: Sequence[int], block_count: int, pair_count: int
) -> list[Moments]:
    """Draw the moments of each class's first `ranks` scores, in independent blocks of `pair_count` pairs."""
    sizes = [_count_normals(rank) for rank in ranks]
    dimension = max(sum(sizes), pair_count)
    levels = (np.arange(pair_count) + rng.random((block_count, pair_count))) / pair_count
    radii = np.sqrt(2 * gammaincinv(dimension / 2, levels))
    normals = (
        radii[..., None] * _orthonormalize_columns(rng.standard_normal((block_count, dimension, pair_count))).mT
    ).reshape(-1, dimension)
    moments = []
    for rank, n, part in zip(
        ranks, curves, np.split(build_antithetic_pairs(normals), np.cumsum(sizes), axis=-1), strict=False
    ):
        root = np.zeros((*part.shape[:2], rank, rank))
        diagonal = np.arange(rank)
        root[:, :, *np.triu_indices(rank)] = part[..., rank:]
        levels = np.clip(ndtr(root[..., diagonal, diagonal]), 1e-15, 1 - 1e-15)
        root[..., diagonal, diagonal] = np.sqrt(2 * gammaincinv((n - 1 - diagonal) / 2, levels))
        moments.append(Moments(part[..., :rank], root))
    return moments


def draw_all_moments(rng: np.random.Generator, leading: Moments, curves: int, size: int) -> Moments:
    """Draw the moments of `size` scores, given those of the leading ones, at a cost that is bounded in n."""
    _, pair_count, rank = leading.mean.shape
    row_count = min(curves - 1, size)
    mean = build_antithetic_pairs(rng.standard_normal((pair_count, size)))
    root = build_antithetic_pairs(np.triu(rng.standard_normal((pair_count, row_count, size))))
    diagonal = np.arange(row_count)
    root[..., diagonal, diagonal] = np.sqrt(rng.chisquare(curves - 1.0 - diagonal, (pair_count, row_count)))
    mean[..., :rank] = leading.mean
    root[..., :rank, :rank] = leading.root
    return Moments(mean, root)


def draw_scores_with_moments(rng: np.random.Generator, leading: Moments, curves: int, size: int) -> Array:
    """Draw the scores (2, pairs, n, size), given the moments of the leading ones."""
    (_, pair_count, rank) = leading.mean.shape
    scores = build_antithetic_pairs(rng.standard_normal((pair_count, curves, size)))
    frames = _orthonormalize_columns(scores[0, ..., :rank] - scores[0, ..., :rank].mean(axis=-2, keepdims=True))
    scores[..., :rank] = leading.mean[..., None, :] / np.sqrt(curves) + frames @ leading.root
    return scores


def build_antithetic_pairs(draws: Array) -> Array:
    return np.stack([draws, -draws])


def _orthonormalize_columns(normals: Array) -> Array:
    """Return orthonormal columns, uniformly distributed over the space in which the normal columns are isotropic."""
    frames, triangle = np.linalg.qr(normals)
    return frames * np.sign(np.diagonal(triangle, axis1=-2, axis2=-1))[..., None, :]


def _count_normals(rank: int) -> int:
    return rank * (rank + 3) // 2
