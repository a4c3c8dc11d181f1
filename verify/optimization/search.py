"""The range of a search over both bandwidths, and the search of an error that has no sampling noise."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from numerics.error_rates.settings import Bandwidths
from theory.core.estimates import Pair
from theory.core.minimization import Minimum, minimize_locally
from theory.model.definition import Model
from theory.predictions.optimum.balance import get_spacing
from theory.predictions.optimum.coordinates import BandwidthAxis

LINE_BANDWIDTH = 1000
"""The multiple of the interval's length at which the smoother is the least-squares line."""
_SAME_BASIN = 0.3
_TOP_RATIO = 1.7


@dataclass(frozen=True)
class Optimum:
    """The best value of one bandwidth."""

    bandwidth: float
    """In the units of t."""
    error: float
    """The overall error at the best pair."""
    edge: str | None
    """It is "lower" for the least smoothing searched, "upper" for the least-squares line, and else None."""
    relative_se: float = 0.0
    """The standard error of a simulated bandwidth, relative to it."""


@dataclass(frozen=True)
class SearchRange:
    """Bandwidths from `low` to the least-squares line, and their coordinates."""

    model: Model
    low: float

    @classmethod
    def from_model(cls, model: Model, min_fraction: float = 0.0) -> SearchRange:
        """From no smoothing, or from `min_fraction` of the interval if that is more.

        Off a grid some points are closer than the average spacing, so smoothing ends later.
        """
        spacing = get_spacing(model) / (1 if model.design.is_common else 3)
        return cls(model, max(spacing, min_fraction * model.bandwidth_unit))

    @property
    def high(self) -> float:
        return LINE_BANDWIDTH * self.model.length

    @cached_property
    def axis(self) -> BandwidthAxis:
        return BandwidthAxis.from_unit(self.model.bandwidth_unit, self.low / self.model.bandwidth_unit / 100)

    @property
    def bounds(self) -> Pair[float]:
        low, high = self.to_coordinates([self.low, self.high])
        return low, high

    def to_coordinates(self, bandwidths: ArrayLike) -> list[float]:
        return self.axis.to_coordinate(np.clip(bandwidths, self.low, self.high)).tolist()

    def to_bandwidths(self, coordinates: ArrayLike) -> list[float]:
        lower, upper = self.bounds
        at_ends = [np.less(coordinates, lower + 1e-9), np.greater(coordinates, upper - 1e-9)]
        return np.select(at_ends, [self.low, self.high], self.axis.to_bandwidth(coordinates)).tolist()

    def clip(self, pair: ArrayLike) -> Bandwidths:
        h, h1 = np.clip(pair, self.low, self.high).tolist()
        return h, h1

    def is_near(self, first: Sequence[float], second: Sequence[float]) -> bool:
        """Whether two pairs are close enough to be taken for one basin."""
        return bool(np.abs(np.subtract(self.to_coordinates(first), self.to_coordinates(second))).max() < _SAME_BASIN)

    def build_optima(self, pair: Sequence[float], error: float, ses: Sequence[float] = (0.0, 0.0)) -> Pair[Optimum]:
        edges = {self.low: "lower", self.high: "upper"}
        h, h1 = (Optimum(x, error, edges.get(x), se) for x, se in zip(pair, ses, strict=True))
        return h, h1

    def build_grid(self, count: int) -> list[float]:
        """Bandwidths up to the interval's length, then the line. Their ratios grow downwards if they must.

        The error follows the shapes of the means at large bandwidths, and mere powers at small ones.
        """
        top = self.model.bandwidth_unit
        span = np.log(top / self.low)
        power = max(1, np.log(span / np.log(_TOP_RATIO)) / np.log(count - 2))
        return [self.low, *(top * np.exp(-span * np.linspace(1, 0, count - 1)[1:] ** power)).tolist(), self.high]


def find_nearest_index(grid: ArrayLike, bandwidth: float) -> int:
    """That of the grid's bandwidth which is nearest in ratio."""
    return int(np.abs(np.log(np.divide(grid, bandwidth))).argmin())


def minimize_error(
    error: Callable[[float, float], float],
    search_range: SearchRange,
    starts: Iterable[Bandwidths],
    *,
    noise: float,
    margin: float,
) -> Pair[Optimum]:
    """The lowest of the local minima near the starts.

    `noise` is the relative numerical error of `error`. The first start is always followed. A later one is if it lies in
    another basin and its error is below 1 + `margin` times the lowest so far.
    """
    cache: dict[tuple[float, ...], float] = {}

    def compute_objective(*point: float) -> float:
        if point not in cache:
            cache[point] = np.log(max(error(*search_range.to_bandwidths(point)), 1e-300))
        return cache[point]

    minima: list[Minimum] = []
    for pair in starts:
        if any(search_range.is_near(search_range.to_bandwidths(minimum.point), pair) for minimum in minima):
            continue
        start = search_range.to_coordinates(pair)
        if not minima or compute_objective(*start) < min(x.value for x in minima) + np.log1p(margin):
            # A small bandwidth needs the longer step, across which the ripple of a grid averages out.
            steps = np.where(np.less(pair, 0.1 * search_range.model.bandwidth_unit), 0.08, 0.03)
            minima.append(minimize_locally(compute_objective, start, *search_range.bounds, step=steps, noise=noise))
    best = min(minima, key=lambda minimum: minimum.value)
    return search_range.build_optima(search_range.to_bandwidths(best.point), float(np.exp(best.value)))
