"""Minimization of a function of a few bounded coordinates: local minima of a scan, and Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from theory.core.arrays import Array

_MAX_ITERATIONS = 40
_MAX_STEP_LENGTH = 0.7
_BOUND_PROBE = 0.25
"""The step that tests whether a coordinate should leave its bound. The function is often flat near a bound."""


@dataclass(frozen=True)
class Minimum:
    point: Array
    value: float


def find_local_minima(values: ArrayLike, max_count: int) -> list[tuple[int, ...]]:
    """The indices of the lowest local minima of a table, lowest first. A plateau counts once; NaN never does."""
    table = np.nan_to_num(np.asarray(values, dtype=float), nan=np.inf, posinf=np.inf)
    windows = sliding_window_view(np.pad(table, 1, mode="edge"), [3] * table.ndim)
    is_minimum = np.isfinite(table) & (table == windows.min(axis=tuple(range(table.ndim, 2 * table.ndim))))
    mantissas, exponents = np.frexp(table[is_minimum])
    _, first_indices = np.unique(np.ldexp(mantissas.round(7), exponents), return_index=True)
    return [tuple(index) for index in np.argwhere(is_minimum)[first_indices[:max_count]].tolist()]


def minimize_locally(
    function: Callable[..., float],
    start: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    step: ArrayLike,
    noise: float = 0.0,
) -> Minimum:
    """Newton's method on differences over `step`, until it moves less than half of that or gains no more than `noise`.

    It is invariant to the curvature of each coordinate and follows diagonal valleys. The iterate is always the lowest
    point evaluated, so a discontinuity only slows it. A coordinate leaves a bound only for a decrease above `noise`.
    """
    search = _Search(function, np.asarray(start, dtype=float), lower, upper, noise)
    steps = np.broadcast_to(np.asarray(step, dtype=float), search.best.point.shape)
    for _ in range(_MAX_ITERATIONS):
        previous = search.best
        search.iterate(steps)
        is_small_step = (np.abs(search.best.point - previous.point) <= steps / 2).all()
        if is_small_step or search.best.value >= previous.value - noise:
            break
    return search.best


class _Search:
    def __init__(
        self, function: Callable[..., float], start: Array, lower: ArrayLike, upper: ArrayLike, noise: float
    ) -> None:
        self._function = function
        self._lower = np.broadcast_to(lower, start.shape)
        self._upper = np.broadcast_to(upper, start.shape)
        self._noise = noise
        self._cache: dict[tuple[float, ...], float] = {}
        point = np.clip(start, self._lower, self._upper)
        self.best = Minimum(point, self._evaluate(point))

    def _evaluate(self, point: Array) -> float:
        key = tuple(point.tolist())
        if key not in self._cache:
            value = float(self._function(*key))
            self._cache[key] = np.inf if np.isnan(value) else value
        return self._cache[key]

    def _visit(self, point: Array) -> float:
        point = np.clip(point, self._lower, self._upper)
        value = self._evaluate(point)
        if value < self.best.value:
            self.best = Minimum(point, value)
        return value

    def _choose_offsets(self, center: Minimum, index: int, step: float) -> tuple[float, float] | None:
        """Two offsets of one coordinate for a parabola, or None if the coordinate stays at its bound."""
        below = center.point[index] - self._lower[index]
        above = self._upper[index] - center.point[index]
        if min(below, above) > 1e-9:
            return -min(step, below), min(step, above)
        probe = min(max(step, _BOUND_PROBE), max(below, above)) * (1 if above > below else -1)
        probed = center.point.copy()
        probed[index] += probe
        return (probe, probe / 2) if self._evaluate(probed) < center.value - self._noise else None

    @np.errstate(all="ignore")
    def iterate(self, steps: Array) -> None:
        center = self.best
        offsets = {
            index: pair for index, step in enumerate(steps) if (pair := self._choose_offsets(center, index, step))
        }
        axes = np.eye(len(steps))[list(offsets)]
        gradient = np.zeros(len(offsets))
        hessian = np.zeros((len(offsets), len(offsets)))
        axis_steps: list[tuple[float, float]] = []
        for i, (first, second) in enumerate(offsets.values()):
            slopes = [(self._visit(center.point + x * axes[i]) - center.value) / x for x in (first, second)]
            hessian[i, i] = 2 * (slopes[1] - slopes[0]) / (second - first)
            gradient[i] = slopes[0] - hessian[i, i] * first / 2
            for j, (other_offset, change) in enumerate(axis_steps):
                joint_change = self._visit(center.point + second * axes[i] + other_offset * axes[j]) - center.value
                hessian[i, j] = hessian[j, i] = (joint_change - change - slopes[1] * second) / (second * other_offset)
            axis_steps.append((second, slopes[1] * second))
        scales = np.sqrt(np.abs(np.diag(hessian)))
        if not (offsets and np.isfinite(hessian).all() and scales.all()):
            return
        curvatures, directions = np.linalg.eigh(hessian / np.outer(scales, scales))
        newton_step = (
            -directions @ (gradient / scales @ directions / np.maximum(np.abs(curvatures), 1e-9)) / scales @ axes
        )
        newton_step /= max(1, np.abs(newton_step).max() / _MAX_STEP_LENGTH)
        while self._visit(center.point + newton_step) >= center.value and (np.abs(newton_step) > steps / 2).any():
            newton_step /= 3
