"""The local linear smoother (2.3), in time linear in the number of points and of targets.

`numerics.smoothing.local_linear.thin_windows` defines the result for windows with too few points.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from numerics.data.curves import Curves
from numerics.plug_in import plug_in
from numerics.smoothing.base import Smoother, SmoothingOperator
from numerics.smoothing.local_linear import dense_blocks
from numerics.smoothing.local_linear.fast_products import add_products, compute_product_and_gain
from numerics.smoothing.local_linear.kernel_tables import build_kernel_table
from numerics.smoothing.local_linear.thin_windows import ADJOINT, APPLY
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.kernels import Kernel, resolve_kernel

_ROWS_PER_CALL = 128
"""The number of curves on a common grid that share one computation of the weights; more would exceed the cache."""
_MIN_VALUES_PER_THREAD = 200_000
_TARGETS_PER_CHUNK = 16_384
"""Bounds the memory of the sliding sums, which store about thirty numbers per target."""


@dataclass(frozen=True, init=False)
class LocalLinear(Smoother):
    """The local linear smoother (2.3). A bandwidth of 0 gives linear interpolation.

    Parameters
    ----------
    kernel : Kernel or str
        The kernel K, or its name.

    Raises
    ------
    InputError
        If the name of the kernel is unknown.

    Examples
    --------
    >>> import numpy as np
    >>> points = np.linspace(0, 1, 11)
    >>> operator = LocalLinear("biweight").build_operator(points, np.array([0.0, 0.25]), 0.3)
    >>> operator.apply(1 + 2 * points)
    array([1. , 1.5])
    """

    kernel: Kernel

    def __init__(self, kernel: Kernel | str = "epanechnikov") -> None:
        object.__setattr__(self, "kernel", resolve_kernel(kernel))

    @property
    def name(self) -> str:
        return "local_linear" if type(self) is LocalLinear else super().name

    @property
    def reach(self) -> float:
        return self.kernel.reach

    @property
    def kinks(self) -> tuple[float, ...]:
        return self.kernel.kinks

    @property
    def jumps(self) -> bool:
        return self.kernel.jumps

    def build_operator(self, points: Array, targets: Array, bandwidth: float) -> SmoothingOperator:
        return LocalLinearOperator(points, targets, bandwidth, self.kernel)

    def generate_bandwidth_grid(self, curves: Curves, nodes: QuadratureRule) -> Array:
        return super().generate_bandwidth_grid(curves, nodes) / math.sqrt(self.kernel.kappa2)

    def select_plug_in_bandwidths(self, curves: Curves, *, jobs: int | None = None) -> Array:
        return plug_in(curves.sort_ties(), self.kernel, jobs=jobs).bandwidths

    @property
    def _overrides_operator(self) -> bool:
        """Whether a subclass replaces `build_operator`, which the compiled loops over curves would bypass."""
        return type(self).build_operator is not LocalLinear.build_operator

    def smooth_ragged(self, curves: Curves, targets: Array, bandwidths: Array, *, jobs: int | None = None) -> Array:
        if self._overrides_operator:
            return super().smooth_ragged(curves, targets, bandwidths, jobs=jobs)
        t, y, targets, bandwidths = map(_to_contiguous, (curves.t, curves.y, targets, bandwidths))
        offsets = np.array(curves.offsets, np.int64)
        table = build_kernel_table(self.kernel)
        smoothed = np.zeros((len(curves), len(targets)))

        def smooth_range(start: int, stop: int) -> None:
            out = smoothed[start:stop].ravel()
            add_products(t, offsets[start : stop + 1], targets, bandwidths[start:stop], table, y, out, APPLY)

        _run_in_threads(smooth_range, len(curves), len(t) + smoothed.size, jobs)
        return smoothed

    def apply_batch(
        self, points: Array, values: Array, targets: Array, bandwidth: float, *, adjoint: bool = False
    ) -> Array:
        if self._overrides_operator:
            return super().apply_batch(points, values, targets, bandwidth, adjoint=adjoint)
        curve_count, point_count = points.shape
        input_size, output_size = (len(targets), point_count) if adjoint else (point_count, len(targets))
        if values.shape[:2] != (curve_count, input_size):
            raise InputError(f"values: expected a shape that starts with {curve_count, input_size}, not {values.shape}")
        points, targets, rows = map(_to_contiguous, (points, targets, np.atleast_3d(values).mT))
        table = build_kernel_table(self.kernel)
        bandwidths = np.full(curve_count, float(bandwidth))
        out = np.zeros((*rows.shape[:2], output_size))
        if out.size and dense_blocks.is_faster_than_sums(points[0], targets, bandwidths[0], table, rows.shape[1]):
            for i in range(curve_count):
                out[i] = dense_blocks.compute_product(points[i], targets, bandwidths[i], table, rows[i], adjoint)
        elif out.size:
            offsets = point_count * np.arange(curve_count + 1)
            mode = ADJOINT if adjoint else APPLY
            add_products(points.ravel(), offsets, targets, bandwidths, table, rows.ravel(), out.ravel(), mode)
        return out[:, 0] if values.ndim == 2 else out.mT


class LocalLinearOperator(SmoothingOperator):
    """The matrix-free operator of `LocalLinear`. It is fastest when each column of the values is contiguous."""

    def __init__(self, points: Array, targets: Array, bandwidth: float, kernel: Kernel) -> None:
        super().__init__((len(targets), len(points)))
        self.points = _to_contiguous(points)
        self.targets = _to_contiguous(targets)
        self.bandwidth = float(bandwidth)
        self.kernel = kernel
        if self.kernel.name == "gaussian":
            self.max_product_span = 220  # the Gauss transform costs more than the sliding sums

    def apply(self, values: Array, *, jobs: int | None = None) -> Array:
        return self._multiply(values, False, jobs)

    def apply_adjoint(self, values: Array, *, jobs: int | None = None) -> Array:
        return self._multiply(values, True, jobs)

    def compute_noise_gain(self) -> Array:
        return self.apply_with_gain(np.empty((0, len(self.points))))[1]

    def apply_with_gain(self, rows: Array) -> tuple[Array, Array]:
        if chunks := self._split_targets():
            smoothed, gains = zip(*(operator.apply_with_gain(rows) for _, operator in chunks), strict=True)
            return np.hstack(smoothed), np.hstack(gains)
        tables = build_kernel_table(self.kernel), build_kernel_table(self.kernel, 2)
        return compute_product_and_gain(self.points, self.targets, self.bandwidth, *tables, _to_contiguous(rows))

    def iterate_blocks(self) -> Iterator[tuple[slice, slice, Array]]:
        table = build_kernel_table(self.kernel)
        return dense_blocks.build_block_matrices(self.points, self.targets, self.bandwidth, table)

    def get_block_spans(self) -> NDArray[np.intp]:
        low, high = dense_blocks.find_blocks(self.points, self.targets, self.bandwidth, build_kernel_table(self.kernel))
        return high - low

    def _split_targets(self) -> list[tuple[slice, LocalLinearOperator]]:
        """Return an operator for each chunk of the targets, or an empty list if they need no splitting."""
        size = max(_TARGETS_PER_CHUNK, len(self.points))  # each chunk costs a pass over the points
        if len(self.targets) <= size or build_kernel_table(self.kernel).gaussian:
            return []
        chunks = [slice(start, start + size) for start in range(0, len(self.targets), size)]
        return [(c, LocalLinearOperator(self.points, self.targets[c], self.bandwidth, self.kernel)) for c in chunks]

    def _multiply(self, values: Array, adjoint: bool, jobs: int | None) -> Array:
        input_size, output_size = self.shape if adjoint else self.shape[::-1]
        if len(values) != input_size:
            raise InputError(f"values: expected {input_size} rows, not {len(values)}")
        if chunks := self._split_targets():
            product = np.zeros((output_size, *values.shape[1:]), order="F")
            for chunk, operator in chunks:
                if adjoint:
                    product += operator.apply_adjoint(values[chunk], jobs=jobs)
                else:
                    product[chunk] = operator.apply(values, jobs=jobs)
            return product
        table = build_kernel_table(self.kernel)
        arguments = self.points, self.targets, self.bandwidth, table
        if values.ndim == 2 and dense_blocks.is_faster_than_sums(*arguments, values.shape[1]):
            return dense_blocks.compute_product(*arguments, values.T, adjoint).T
        rows = _to_contiguous(values.T).reshape(-1, input_size)
        out = np.zeros((len(rows), output_size))
        loop_arguments = self.points, np.array([0, len(self.points)]), self.targets, np.array([self.bandwidth]), table

        def multiply_range(start: int, stop: int) -> None:
            for first in range(start, stop, _ROWS_PER_CALL):
                batch = slice(first, min(first + _ROWS_PER_CALL, stop))
                add_products(*loop_arguments, rows[batch].ravel(), out[batch].ravel(), ADJOINT if adjoint else APPLY)

        _run_in_threads(multiply_range, len(rows), rows.size + out.size, jobs)
        return out.T if values.ndim == 2 else out[0]


def _to_contiguous(values: Array) -> Array:
    """Convert to a writable C-contiguous float array, the only type that the loops are compiled for."""
    return np.require(values, float, ["C", "W"])


def _run_in_threads(process: Callable[[int, int], None], row_count: int, value_count: int, jobs: int | None) -> None:
    """Call `process(start, stop)` on a partition of range(row_count), with one thread per part."""
    thread_count = min(row_count, 1 + value_count // _MIN_VALUES_PER_THREAD)
    if thread_count > 1:
        thread_count = min(thread_count, jobs or cpu_count())
    if thread_count == 1:
        process(0, row_count)
    elif thread_count:
        ranges = pairwise(row_count * i // thread_count for i in range(thread_count + 1))
        with ThreadPoolExecutor(thread_count) as pool:
            list(pool.map(lambda bounds: process(*bounds), ranges))
