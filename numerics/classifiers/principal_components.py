"""Leading principal components of many samples at once."""

import numpy as np
from scipy.linalg.lapack import dsyevr

from theory.core.arrays import Array

NEGLIGIBLE_VARIANCE = 1e-12
"""A variance, or a gap between two, below this fraction of the total is rounding error."""
_MAX_BATCHED_SIZE = 12
"""Up to this size a batched full decomposition is faster than a loop of partial ones."""


def compute_principal_components(factor: Array, count: int) -> tuple[Array, Array]:
    """Return the largest eigenvalues (..., count) and eigenvectors (..., count, Q) of factorᵀ factor, for (..., r, Q).

    The Gram matrix is formed on the shorter side. The vector of a zero eigenvalue is arbitrary.
    """
    if factor.shape[-2] >= factor.shape[-1]:
        return _compute_leading_eigenpairs(factor.mT @ factor, count)
    values, vectors = _compute_leading_eigenpairs(factor @ factor.mT, count)
    return values, (vectors @ factor) / np.sqrt(np.where(values > 0, values, np.inf))[..., None]


def _compute_leading_eigenpairs(grams: Array, count: int) -> tuple[Array, Array]:
    size = grams.shape[-1]
    if size <= max(_MAX_BATCHED_SIZE, 4 * count):
        values, vectors = np.linalg.eigh(grams)
        return values[..., : -count - 1 : -1], vectors.mT[..., : -count - 1 : -1, :]
    values = np.empty((*grams.shape[:-2], count))
    vectors = np.empty((*grams.shape[:-2], count, size))
    for index in np.ndindex(grams.shape[:-2]):
        eigenvalues, columns, *_ = dsyevr(grams[index], range="I", il=size - count + 1, iu=size)
        values[index] = eigenvalues[count - 1 :: -1]
        vectors[index] = columns.T[::-1]
    return values, vectors
