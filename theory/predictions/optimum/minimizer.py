"""The global minimizer of the limiting error over [0, ∞]²."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.core.minimization import Minimum, find_local_minima, minimize_locally
from theory.model.definition import Model
from theory.predictions.optimum.finite_size import approximate_errors
from theory.predictions.optimum.limiting_error import CentroidLimit, LimitingError, PopulationRule, QuadraticLimit
from theory.predictions.optimum.smoothed_curves import SmoothedCurves, build_path

TIE_TOLERANCE = 1e-7
"""Limiting errors whose ratio is this close to 1 are equal, within the accuracy of the quadrature."""
_VANISHING = 1e-8
"""A limiting error below this fraction of the unsmoothed one counts as zero."""
_NOISE_EXTENT = 1.0
"""Coordinates from 0 down to minus this stand for bandwidths of order 1/m, which leave noise in the curves."""
_LARGE_SIZE = 1e5
"""The factor on m at which terms of first order break a tie."""


@dataclass(frozen=True)
class LimitPoint:
    """A local minimum of the limiting error."""

    bandwidths: Pair[float]
    """h and h1, each 0, finite or infinite."""
    error: Estimate
    noise_fractions: Pair[float] = (0.0, 0.0)
    """See `QuadraticLimit`."""
    is_flat: Pair[bool] = (False, False)
    """Whether the limiting error is the same for every value of h, or of h1."""
    vanishes: bool = False
    """Whether the error is zero here, and so on a whole region."""


class LimitSurface:
    """L as a function of the coordinates of a `BandwidthAxis`."""

    def __init__(self, model: Model, rule: PopulationRule) -> None:
        self.model = model
        self.rule = rule
        self.path = build_path(model, rule.direction)
        self.limit: LimitingError = CentroidLimit(model) if rule.name == "centroid" else QuadraticLimit(model, rule)
        self.interpolate = lru_cache(maxsize=256)(self.path.interpolate)
        self.unsmoothed_error = self.evaluate(0, 0)
        self._floor = _VANISHING * self.unsmoothed_error + (1e-300 if model.has_gaussian_scores else 1e-7)
        self._is_exact_scan = rule.name == "centroid" and model.has_gaussian_scores

    def evaluate(self, z: float, z1: float) -> float:
        return self._evaluate_curves(self.interpolate(max(z, 0)), self.interpolate(max(z1, 0)), np.array([z, z1]))

    def _evaluate_curves(self, new: SmoothedCurves, training: SmoothedCurves, point: Array) -> float:
        if isinstance(self.limit, QuadraticLimit):
            return self.limit.evaluate(new, training, to_noise_fractions(point).tolist())
        return self.limit.evaluate(new, training)

    def _compute_objective(self, z: float, z1: float) -> float:
        """On a logarithmic scale a narrow valley is wider, and a small error is found as accurately as a large one."""
        return float(np.log(self.evaluate(z, z1) + self._floor))

    def find_minima(self, keeps_noise: Pair[bool] = (False, False)) -> list[Minimum]:
        """Local minima of the logarithm, lowest first. With `keeps_noise`, those where that bandwidth may be O(1/m)."""
        end = self.path.axis.end
        grid = np.linspace(0, end, 4 * len(self.path.coordinates) if self._is_exact_scan else 36)
        noisy = -_NOISE_EXTENT * np.array([1, 0.7, 0.45, 0.25, 0.1, 0.03])
        grids = [np.append(noisy, grid) if keeps else grid for keeps in keeps_noise]
        new, training = (self.path.interpolate(each) for each in grids)
        if isinstance(self.limit, QuadraticLimit):
            errors = self.limit.scan(new, training, [to_noise_fractions(each) for each in grids])
        else:
            errors = self.limit.scan(new, training)
        starts = [(grids[0][i], grids[1][j]) for i, j in find_local_minima(errors, 12 if self._is_exact_scan else 6)]
        starts += [(0.0, 0.0)] * (not any(keeps_noise))  # so that the result is never worse than no smoothing
        minima: list[Minimum] = []
        for start in (x for x in starts if min(x) <= 0 or not any(keeps_noise)):
            if any(np.abs(minimum.point - start).max() < 2 * grid[1] for minimum in minima):
                continue
            # The scan is close to the minimum of a basin, unless the basin is a valley narrower than its cells.
            margin = 2 if self._is_exact_scan else 0.4
            if minima and self._compute_objective(*start) > min(x.value for x in minima) + margin:
                continue
            minima.append(self._descend(np.array(start), keeps_noise))
        return sorted((self._snap_to_bounds(minimum) for minimum in minima), key=lambda minimum: minimum.value)

    def has_gain(self, minimum: Minimum) -> bool:
        """Whether the minimum is below the error with no smoothing."""
        return minimum.value < self._compute_objective(0, 0) - 10 * TIE_TOLERANCE

    def _descend(self, start: Array, keeps_noise: Pair[bool]) -> Minimum:
        """The error has a kink where a coordinate changes sign, so each side is searched by itself."""
        is_noisy = start < 0
        for _ in range(2):
            bounds = np.where(is_noisy, -_NOISE_EXTENT, 0), np.where(is_noisy, 0, self.path.axis.end)
            minimum = minimize_locally(self._compute_objective, start, *bounds, step=2e-3, noise=TIE_TOLERANCE / 10)
            start = minimum.point
            if not (at_kink := (start == 0) & keeps_noise).any():
                break
            is_noisy ^= at_kink
        return minimum

    def _snap_to_bounds(self, minimum: Minimum) -> Minimum:
        """Move a coordinate to 0 or ∞ where that is as good, as it is on the flat stretch beside a bound."""
        end = self.path.axis.end
        for point in product(*((0.0 if z < end / 2 else end, z) for z in minimum.point.tolist())):
            if (value := self._compute_objective(*point)) <= minimum.value + TIE_TOLERANCE:
                return Minimum(np.array(point), value)
        return minimum

    def select_lowest(self, minima: list[Minimum], growth: float) -> LimitPoint:
        """Of several minimizers, the one with the lowest error in large samples where n grows as m^`growth`."""
        # Interpolation can be a little off where the kernel's edge passes an end, so close rivals are smoothed afresh.
        rivals = [minimum.point for minimum in minima if minimum.value < minima[0].value + 3e-3]
        end = self.path.axis.end
        rivals += [np.where(point > end - 2, end, point) for point in rivals[:1] if self.model.kernel.jumps]
        errors = [self._evaluate_directly(point) for point in rivals]
        if min(errors) <= self._floor:
            return replace(self.describe_point(self._choose_on_plateau(rivals[int(np.argmin(errors))])), vanishes=True)
        tied = [
            point for point, error in zip(rivals, errors, strict=True) if error <= min(errors) * (1 + TIE_TOLERANCE)
        ]
        tied.sort(key=lambda point: -point.sum())  # where nothing else decides, more smoothing leaves less noise
        is_flat = self._is_flat(tied[0], 0), self._is_flat(tied[0], 1)
        return replace(self.describe_point(self._break_tie(tied, is_flat, growth)), is_flat=is_flat)

    def _evaluate_directly(self, point: Array, rule: tuple[Array, Array] | None = None) -> float:
        curves = self.path.table.smooth(self.path.axis.to_bandwidth(point), rule or self.path.rule)
        curves = curves.project(np.linalg.qr(np.column_stack([*curves.columns, curves.direction]))[0])
        return float(np.nan_to_num(self._evaluate_curves(curves.select(0), curves.select(1), point), nan=np.inf))

    def describe_point(self, point: Array) -> LimitPoint:
        """The error on a rule whose panels end where the windows meet the ends; the scan's rule gives its bound."""
        h, h1 = self.path.axis.to_bandwidth(point).tolist()
        reaches = np.outer([h, h1], np.array([0.25, 0.5, 1]) * self.model.kernel.reach).ravel()
        error = self._evaluate_directly(point, self.path.table.build_rule(np.minimum(reaches, self.model.length)))
        bound = 2 * abs(error - self.evaluate(*point.tolist())) + TIE_TOLERANCE * error
        first, second = to_noise_fractions(point).tolist()
        return LimitPoint((h, h1), Estimate(error, bound + self.path.table.truncation * error), (first, second))

    def _is_flat(self, point: Array, index: int) -> bool:
        level = self._compute_objective(*point.tolist())
        others = (np.where(np.arange(2) == index, z, point).tolist() for z in self.path.coordinates[::-4])
        return all(abs(self._compute_objective(*other) - level) <= TIE_TOLERANCE for other in others)

    def _break_tie(self, tied: list[Array], is_flat: Pair[bool], growth: float) -> Array:
        end = self.path.axis.end
        if not isinstance(self.limit, CentroidLimit):  # smoothing that changes no mean or covariance only removes noise
            return np.where(is_flat, end, tied[0])
        if len(tied) == 1 and not any(is_flat):
            return tied[0]

        def compute_excess(z: Array, z1: Array) -> Array:
            curves = self.path.interpolate(z), self.path.interpolate(z1)
            finite = approximate_errors(self.model, *curves, inverse_n=_LARGE_SIZE**-growth, inverse_m=1 / _LARGE_SIZE)
            return finite - approximate_errors(self.model, *curves, inverse_n=0, inverse_m=0)

        minima = []
        for point in tied:
            grids = [self.path.coordinates if flat else [max(z, 0.1)] for flat, z in zip(is_flat, point, strict=True)]
            [(i, j)] = find_local_minima(compute_excess(*map(np.array, grids)), 1)
            start = np.array([grids[0][i], grids[1][j]])
            bounds = np.where(is_flat, 0, start), np.where(is_flat, end, start)
            minimum = minimize_locally(lambda *z: compute_excess(*z).item(), start, *bounds, step=0.02)
            # Where first order hardly tells them apart, the line has less noise of second order.
            for mask in filter(any, (is_flat, *np.diag(is_flat))):
                line = np.where(mask, end, minimum.point)
                if (value := compute_excess(*line).item()) <= minimum.value + 1e-3 * abs(minimum.value):
                    minimum = Minimum(line, value)
                    break
            shrinks = minimum.point < 1  # at this size, a bandwidth that tends to 0 is below 1% of the interval
            minima.append(Minimum(np.where(is_flat, np.where(shrinks, 0, minimum.point), point), minimum.value))
        lowest = min(minimum.value for minimum in minima)
        return next(minimum.point for minimum in minima if minimum.value <= lowest + 1e-3 * abs(lowest))

    def _choose_on_plateau(self, point: Array) -> Array:
        """Among bandwidths with no limiting error, those that are best at the model's own size."""
        if not isinstance(self.limit, CentroidLimit):
            return point
        curves = self.path.curves
        on_plateau = self.limit.scan(curves, curves) <= self._floor
        errors = np.where(on_plateau, approximate_errors(self.model, curves, curves), np.nan)
        return self.path.coordinates[list(cells[0])] if (cells := find_local_minima(errors, 1)) else point


def to_noise_fractions(coordinates: Array) -> Array:
    return np.maximum(-coordinates / _NOISE_EXTENT, 0) + 0.0
