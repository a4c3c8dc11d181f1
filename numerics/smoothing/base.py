"""The interface of a linear smoother, and of the linear map that it builds for one set of points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numerics.data.curves import Curves
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError

MAX_BANDWIDTH_COUNT = 12
TARGETS_PER_BLOCK = 192


class SmoothingOperator(ABC):
    """The linear map S from values at m points to the smoothed curve at Q targets.

    A subclass implements `apply` and `apply_adjoint`; the other methods are derived from them. Use `MatrixOperator`
    if the matrix is small enough to store.

    Parameters
    ----------
    shape : tuple of int
        (Q, m).

    Examples
    --------
    >>> import numpy as np
    >>> class MeanOperator(SmoothingOperator):
    ...     def apply(self, values, *, jobs=None):
    ...         return np.repeat(values.mean(axis=0, keepdims=True), self.shape[0], axis=0)
    ...
    ...     def apply_adjoint(self, values, *, jobs=None):
    ...         return np.repeat(values.sum(axis=0, keepdims=True), self.shape[1], axis=0) / self.shape[1]
    >>> MeanOperator((2, 4)).compute_noise_gain()
    array([0.25, 0.25])
    """

    max_product_span = 110
    """The mean number of points per block up to which forming SᵀS is cheaper than applying S and Sᵀ."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape

    @abstractmethod
    def apply(self, values: Array, *, jobs: int | None = None) -> Array:
        """Return S @ values as a new array, for `values` of shape (m,) or (m, C), using at most `jobs` threads."""

    @abstractmethod
    def apply_adjoint(self, values: Array, *, jobs: int | None = None) -> Array:
        """Return Sᵀ @ values as a new array, for `values` of shape (Q,) or (Q, C), using at most `jobs` threads."""

    def compute_noise_gain(self) -> Array:
        """Return the variance at each target of smoothed white noise of unit variance."""
        return np.concatenate([np.vecdot(weights, weights) for _, _, weights in self.iterate_blocks()])

    def apply_with_gain(self, rows: Array) -> tuple[Array, Array]:
        """Return `rows` (C, m) smoothed to (C, Q), and the noise gain."""
        return self.apply(rows.T, jobs=1).T, self.compute_noise_gain()

    def iterate_blocks(self) -> Iterator[tuple[slice, slice, Array]]:
        """Yield (target slice, point slice, weights) for blocks of rows that hold all nonzero entries of S."""
        target_count, point_count = self.shape
        for start in range(0, target_count, TARGETS_PER_BLOCK):
            stop = min(start + TARGETS_PER_BLOCK, target_count)
            unit_vectors = np.eye(target_count, stop - start, -start)
            yield slice(start, stop), slice(0, point_count), self.apply_adjoint(unit_vectors, jobs=1).T

    def get_block_spans(self) -> NDArray[np.intp]:
        """Return the number of points in each block of `iterate_blocks`."""
        target_count, point_count = self.shape
        return np.full(math.ceil(target_count / TARGETS_PER_BLOCK), point_count)


class MatrixOperator(SmoothingOperator):
    """A smoothing operator stored as a dense matrix.

    Parameters
    ----------
    matrix : array_like of shape (Q, m)
        One row of weights per target, one column per point.

    Raises
    ------
    InputError
        If `matrix` is not two-dimensional, or has an entry that is not finite.

    Examples
    --------
    >>> import numpy as np
    >>> MatrixOperator([[0.5, 0.5], [0.0, 1.0]]).apply(np.array([1.0, 3.0]))
    array([2., 3.])
    """

    def __init__(self, matrix: ArrayLike) -> None:
        self.matrix = np.asarray(matrix, float)
        if self.matrix.ndim != 2:
            raise InputError(f"smoother: expected a matrix of shape (targets, points), not {self.matrix.shape}")
        if not np.isfinite(self.matrix).all():
            raise InputError("smoother: its matrix has weights that are not finite; check for windows with no points")
        super().__init__((len(self.matrix), self.matrix.shape[1]))

    def apply(self, values: Array, *, jobs: int | None = None) -> Array:
        return self.matrix @ values

    def apply_adjoint(self, values: Array, *, jobs: int | None = None) -> Array:
        return self.matrix.T @ values

    def iterate_blocks(self) -> Iterator[tuple[slice, slice, Array]]:
        for start in range(0, len(self.matrix), TARGETS_PER_BLOCK):
            targets = slice(start, start + TARGETS_PER_BLOCK)
            yield targets, slice(0, self.shape[1]), self.matrix[targets]


class Smoother(ABC):
    """A linear smoother with one bandwidth, in the units of t.

    A subclass implements `build_operator`. The other members have defaults that are valid for any linear smoother,
    and may be overridden for speed.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import Curves
    >>> from numerics.smoothing.base import MatrixOperator
    >>> class NadarayaWatson(Smoother):
    ...     def build_operator(self, points, targets, bandwidth):
    ...         weights = np.exp(-0.5 * (np.subtract.outer(targets, points) / bandwidth) ** 2)
    ...         return MatrixOperator(weights / weights.sum(axis=1, keepdims=True))
    >>> curves = Curves.from_matrix([0, 1, 2], [[0, 3, 0]])
    >>> NadarayaWatson().smooth_curves(curves, np.array([1.0]), np.array(1.0)).round(2)
    array([[1.36]])
    """

    @abstractmethod
    def build_operator(self, points: Array, targets: Array, bandwidth: float) -> SmoothingOperator:
        """Return the map from values at `points` to the smoothed curve at `targets`. Both are sorted."""

    @property
    def name(self) -> str:
        """The name in messages and results."""
        return type(self).__name__

    @property
    def reach(self) -> float:
        """The distance from a target, in bandwidths, beyond which its weights vanish."""
        return math.inf

    @property
    def kinks(self) -> tuple[float, ...]:
        """The distances from a point, in bandwidths, at which the smoothed curve is known not to be smooth."""
        return ()

    @property
    def jumps(self) -> bool:
        """Whether the weights are discontinuous at the distance `reach`."""
        return False

    def generate_bandwidth_grid(self, curves: Curves, nodes: QuadratureRule) -> Array:
        """Return a geometric sequence from 0.6 of the median spacing of the points to 0.3 of the range of `nodes`.

        The default treats the bandwidth as the standard deviation of the weights. The result is empty if no curve
        has two distinct points.
        """
        spacings = np.diff(curves.t if curves.common_grid is None else curves.common_grid)
        if curves.common_grid is None:
            spacings[curves.offsets[1:-1] - 1] = 0
        if not spacings.any() or len(nodes.t) == 1:
            return np.empty(0)
        largest = 0.3 * (nodes.t[-1] - nodes.t[0])
        smallest = min(0.6 * float(np.median(spacings[spacings > 0], overwrite_input=True)), largest / 2)
        count = min(MAX_BANDWIDTH_COUNT, 1 + math.ceil(math.log(largest / smallest) / math.log(1.5)))
        return np.geomspace(smallest, largest, count)

    def select_plug_in_bandwidths(self, curves: Curves, *, jobs: int | None = None) -> Array:
        """Return the bandwidth of each curve for the rule "plug-in". By default there is no such rule."""
        raise InputError(f"bandwidth: no 'plug-in' rule is known for the smoother {self.name}; give numbers or 'cv'.")

    def smooth_curves(self, curves: Curves, targets: Array, bandwidths: Array, *, jobs: int | None = None) -> Array:
        """Return the curves (n, Q) at the sorted `targets`. `bandwidths` has the shape () or (n,)."""
        if bandwidths.ndim or curves.common_grid is None:
            return self.smooth_ragged(curves, targets, np.full(len(curves), bandwidths), jobs=jobs)
        operator = self.build_operator(curves.common_grid, targets, float(bandwidths))
        return operator.apply(curves.y.reshape(len(curves), -1).T, jobs=jobs).T

    def smooth_ragged(self, curves: Curves, targets: Array, bandwidths: Array, *, jobs: int | None = None) -> Array:
        """Return the curves (n, Q) at the sorted `targets`, each smoothed with its own points and bandwidth."""
        smoothed = np.empty((len(curves), len(targets)))
        for index, (start, stop) in enumerate(pairwise(curves.offsets)):
            operator = self.build_operator(curves.t[start:stop], targets, float(bandwidths[index]))
            smoothed[index] = operator.apply(curves.y[start:stop], jobs=1)
        return smoothed

    def apply_batch(
        self, points: Array, values: Array, targets: Array, bandwidth: float, *, adjoint: bool = False
    ) -> Array:
        """Smooth `values` (n, m[, C]) from the n sorted rows of `points` to (n, Q[, C]), or apply the adjoints."""
        result = np.empty((len(points), points.shape[1] if adjoint else len(targets), *values.shape[2:]))
        for index, row in enumerate(points):
            operator = self.build_operator(row, targets, bandwidth)
            result[index] = (operator.apply_adjoint if adjoint else operator.apply)(values[index], jobs=1)
        return result
