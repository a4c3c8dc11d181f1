"""Extrapolation to zero bandwidth and infinitely many points, with refinement until the limits are precise enough.

A level is a number of points m and a bandwidth w. Along a sequence of levels mw is fixed and w decreases. A second
sequence has twice the points of the first, so that the two limits at w = 0 can be extrapolated in mw.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from numerics.error_rates.exact import MAX_EXACT_POINTS
from numerics.execution.runner import Runner
from theory.core.arguments import check_count
from theory.core.arrays import Array
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.predictions.terms import ExpansionTerm
from verify.measurement.extrapolation import EstimateArray, extrapolate_to_zero, widen_for_fractional_power
from verify.measurement.tolerances import select_tolerance

type Level = tuple[int, float]
type TermSlices = Mapping[str, slice]
"""By term name, the indices of its constants in the ratios of a level. The class k varies fastest."""

MAX_EFFORT = 16
_EXACT_TARGET = 0.4
_SIMULATED_TARGET = 0.7
"""Refinement aims at uncertainties of these fractions of the tolerance, so that a right value is confirmed."""
_EXACT_RESOLUTION = 1e-3
"""Where the error is exact it also aims at this fraction of the largest constant, for the limit, c and c1."""


@dataclass(frozen=True)
class RefinementSchedule:
    """Two sequences of `length` levels. The first starts at `first_points`, and has mw = `width`."""

    first_points: float
    width: float
    length: int

    def get_levels(self, factor: int) -> list[Level]:
        """Return the levels of the first sequence (`factor` 1) or of the second (`factor` 2)."""
        points = [round(factor * self.first_points * 2 ** (i / 2)) for i in range(self.length)]
        return [(m, factor * self.width / m) for m in points]

    @property
    def last(self) -> Level:
        return self.get_levels(2)[-1]

    def scale_points(self, factor: float) -> RefinementSchedule:
        """Return the schedule with the same bandwidths and `factor` times the points."""
        return replace(self, first_points=factor * self.first_points, width=factor * self.width)


@dataclass(frozen=True)
class Limits:
    """The extrapolated constants by term name. `scale` is each term's magnitude, and `last` the finest level."""

    estimates: dict[str, Any]
    scale: dict[str, float]
    resolution: dict[str, float]
    resolved: bool
    last: Level


def validate_effort(effort: int) -> int:
    """Return `effort`, or raise InputError unless it is an integer from 1 to `MAX_EFFORT`."""
    return check_count("effort", effort, 1, MAX_EFFORT)


def extrapolate_to_tolerance(
    model: Model,
    read_level: Callable[[Level], EstimateArray],
    schedule: RefinementSchedule,
    *,
    terms: Sequence[ExpansionTerm],
    exact: bool,
    max_points: float,
    effort: int,
    runner: Runner,
    systematic_error: Array | float = 0.0,
    min_width: float = 0.0,
) -> Limits:
    """Double the points until each uncertainty meets its target, or the next level would exceed `max_points`.

    `read_level` returns the ratios of `terms`, in the layout of `get_term_slices`.
    Each doubling of `effort` adds one more step. `systematic_error` bounds errors that all levels share. While mw is
    below `min_width`, a step adds points to the windows and never reduces the bandwidth.
    """
    gain = 4 if model.design.is_common else 2  # finitely many points cost O((mw)⁻²) on a grid, and else O((mw)⁻¹)
    slices = get_term_slices(terms)
    extra_steps = math.ceil(math.log2(effort))
    ratios: dict[Level, EstimateArray] = {}
    while True:
        missing = sorted({*schedule.get_levels(1), *schedule.get_levels(2)} - ratios.keys(), reverse=True)
        ratios |= zip(missing, runner.map(read_level, missing, label="Measuring the constants"), strict=True)
        coarse, fine = (_extrapolate_bandwidth(schedule.get_levels(factor), ratios, slices) for factor in (1, 2))
        limits = EstimateArray.stack([coarse, fine]).combine(np.array([-1, gain]) / (gain - 1))
        discretization_error = np.abs(limits.values - fine.values)
        reducible = limits.uncertainty + discretization_error
        uncertainty = reducible + systematic_error

        scale = _get_scales(model, slices, limits.values, uncertainty)
        tolerances, targets = _compute_targets(slices, limits.values, scale, exact=exact)
        worst = np.argmax(reducible / targets)

        if schedule.width < min_width or discretization_error[worst] > limits.uncertainty[worst]:
            refined = schedule.scale_points(2)
        else:
            refined = replace(schedule, length=schedule.length + 2)
        if reducible[worst] <= targets[worst] or refined.last[0] > max_points:
            if not extra_steps or refined.last[0] > MAX_EXACT_POINTS:
                estimates = list(map(Estimate, limits.values.tolist(), uncertainty.tolist(), strict=True))
                return Limits(
                    estimates={term.name: _reshape_estimates(estimates[slices[term.name]], term) for term in terms},
                    scale=scale,
                    resolution={name: float(uncertainty[slices[name]].max() / scale[name]) for name in slices},
                    resolved=bool((uncertainty <= tolerances).all()),
                    last=schedule.last,
                )
            extra_steps -= 1
        schedule = refined


def get_term_slices(terms: Sequence[ExpansionTerm]) -> TermSlices:
    """Lay out the constants of `terms` consecutively."""
    offsets = np.cumsum([0, *(math.prod(term.shape) for term in terms)])
    return {term.name: slice(offsets[index], offsets[index + 1]) for index, term in enumerate(terms)}


def _reshape_estimates(estimates: list[Estimate], term: ExpansionTerm) -> tuple[Any, ...]:
    if len(term.shape) == 1:
        return tuple(estimates)
    return tuple(tuple(estimates[k :: term.shape[0]]) for k in range(term.shape[0]))


def derive_level_seed(model: Model, seed: int, level: Level) -> int:
    """The levels' errors are combined as independent, so no two may share a seed."""
    m, w = level
    return int(np.random.SeedSequence([seed, m, round(1e6 * w / model.length)]).generate_state(1)[0])


def _compute_targets(slices: TermSlices, values: Array, scale: dict[str, float], *, exact: bool) -> tuple[Array, Array]:
    """Return each constant's tolerance, and the uncertainty that refinement aims at."""
    tolerances, targets = np.empty((2, len(values)))
    for name, indices in slices.items():
        tolerance = select_tolerance(name, exact=exact)
        tolerances[indices] = [tolerance.get_absolute(value, scale[name]) for value in values[indices]]
        targets[indices] = (_EXACT_TARGET if exact else _SIMULATED_TARGET) * tolerances[indices]
        if exact and name in ("limit", "c", "c1"):
            targets[indices] = np.minimum(targets[indices], _EXACT_RESOLUTION * scale[name])
    return tolerances, targets


def _get_scales(model: Model, slices: TermSlices, values: Array, uncertainty: Array) -> dict[str, float]:
    """Return the largest constant of each term. A term that may be zero takes that of terms with its units."""
    largest = {name: max(float(np.abs(values[indices]).max()), 1e-300) for name, indices in slices.items()}
    bias = max(largest["c"], largest["c1"], largest["limit"] * model.kernel.kappa2 / model.length**2)
    noise = max(size for name, size in largest.items() if name not in ("limit", "c", "c1"))
    fallback = {"limit": largest["limit"], "c": bias, "c1": bias}
    return {
        name: size if size > 2 * uncertainty[slices[name]].max() else fallback.get(name, noise)
        for name, size in largest.items()
    }


def _extrapolate_bandwidth(
    levels: list[Level], ratios: dict[Level, EstimateArray], slices: TermSlices
) -> EstimateArray:
    bandwidths = np.array([w for _, w in levels])
    stacked = EstimateArray.stack([ratios[level] for level in levels])
    by_term = [stacked[:, indices] for indices in slices.values()]
    limits = [widen_for_fractional_power(bandwidths, each, extrapolate_to_zero(bandwidths, each)) for each in by_term]
    return EstimateArray(*(np.concatenate([getattr(x, part) for x in limits]) for part in ("values", "bounds", "se")))
