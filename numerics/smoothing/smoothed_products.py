"""A11 = S1ᵀS1 and Ah1 = ShᵀS1, the inner products of curves smoothed from a common grid by h1 and by h."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from numerics.smoothing.base import SmoothingOperator
from theory.core.arrays import Array

_MAX_ENTRIES = 30_000_000
_MAX_BATCH_VALUES = 6_000_000


class SmoothedProducts:
    """`operators` holds S1, followed by Sh if it differs. Their targets have the quadrature `weights`."""

    def __init__(self, operators: Sequence[SmoothingOperator], weights: Array) -> None:
        self.operators = operators
        self.weights = weights[:, None]

    @cached_property
    def _blocks(self) -> list[tuple[slice, list[tuple[slice, Array]]]] | None:
        """Both matrices as sums of dense blocks, or None if applying the operators is cheaper."""
        spans = np.array([operator.get_block_spans() for operator in self.operators])
        if spans.mean(axis=1).max() > self.operators[0].max_product_span or (spans * spans[0]).sum() > _MAX_ENTRIES:
            return None
        blocks = []
        for factors in zip(*(operator.iterate_blocks() for operator in self.operators), strict=True):
            nodes, columns, right = factors[0]
            weighted = self.weights[nodes] * right
            blocks.append((columns, [(rows, left.T @ weighted) for _, rows, left in factors]))
        return blocks

    def __call__(self, vectors: Array) -> Array:
        """Return A11 @ vectors and Ah1 @ vectors, of shape (2, m, C), for `vectors` of shape (m, C)."""
        images = np.zeros((len(self.operators), *vectors.shape))
        if self._blocks is None:
            batch_size = max(4, _MAX_BATCH_VALUES // len(self.weights))
            for start in range(0, vectors.shape[1], batch_size):
                batch = slice(start, start + batch_size)
                smoothed = self.operators[0].apply(vectors[:, batch], jobs=1)
                smoothed *= self.weights
                images[:, :, batch] = [operator.apply_adjoint(smoothed, jobs=1) for operator in self.operators]
        else:
            for columns, products in self._blocks:
                for image, (rows, product) in zip(images, products, strict=True):
                    image[rows] += product @ vectors[columns]
        return np.broadcast_to(images, (2, *vectors.shape))
