"""The actual overall error as a search sees it: exact at one pair, or simulated at many with common random numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.interpolate import make_interp_spline

from numerics.error_rates.exact import compute_exact_errors
from numerics.error_rates.settings import Bandwidths, Variances
from theory.core.arrays import Array
from theory.core.estimates import Pair
from theory.model.definition import Model
from verify.optimization.search import Optimum, SearchRange

_FALLBACK_TOLERANCE = 1e-3
"""Under heavy noise the engine's bound is slow to tighten, and far above what moves an optimum."""
_RESAMPLE_COUNT = 100
_FINE_COUNT = 121
_MAX_ROUND_COUNT = 3

type Simulation = Callable[[list[Bandwidths]], Array]
"""Replicates of the overall error (replicate, pair), which share their random numbers."""


def compute_exact_error(model: Model, h: float, h1: float, tolerance: float) -> float:
    [errors] = compute_exact_errors(
        model, h, h1, [Variances.from_model(model)], tolerance=tolerance, fallback_tolerance=_FALLBACK_TOLERANCE
    )
    return float(np.dot(model.priors, np.array(errors, dtype=float)))


@dataclass(frozen=True)
class SimulatedMinimum:
    optima: Pair[Optimum]
    error_se: float


def minimize_simulated_error(
    simulate: Simulation,
    search_range: SearchRange,
    start: Bandwidths,
    rivals: Sequence[Bandwidths] = (),
    *,
    is_fixed: Pair[bool] = (False, False),
) -> SimulatedMinimum:
    """The minimum of a spline through a small grid around `start`, with bootstrap standard errors.

    The grid moves if the minimum lies on its border, or if a rival pair is clearly better.
    """
    for _ in range(_MAX_ROUND_COUNT):
        grids = [[x] if fixed else _build_local_grid(search_range, x) for x, fixed in zip(start, is_fixed, strict=True)]
        pairs = list(product(grids[0], grids[1]))
        errors, rival_errors = np.split(simulate([*pairs, *rivals]), [len(pairs)], axis=1)
        minimum = _interpolate_minimum(search_range, grids, errors)
        best = errors[:, errors.mean(axis=0).argmin()]
        pair = minimum.optima[0].bandwidth, minimum.optima[1].bandwidth
        gains = [_compute_sure_gain(best, rival) for rival in rival_errors.T]
        on_border = [
            len(grid) > 1 and not x.edge and np.isclose(x.bandwidth, [grid[0], grid[-1]], atol=0).any()
            for x, grid in zip(minimum.optima, grids, strict=True)
        ]
        center = errors[:, np.abs(np.log(np.divide(pairs, start))).sum(axis=1).argmin()]
        if gains and max(gains) > 0:
            start, rivals = rivals[int(np.argmax(gains))], ()
        elif any(on_border) and _compute_sure_gain(center, best) > 0:
            start, rivals = pair, ()
        else:
            break
    return minimum


def _compute_sure_gain(current: Array, candidate: Array) -> float:
    """The mean decrease of the error, less two of its standard errors and the accuracy of the quadrature."""
    gains = current - candidate
    return float(gains.mean() - 2 * gains.std(ddof=1) / np.sqrt(len(gains)) - 1e-5 * current.mean())


def _build_local_grid(search_range: SearchRange, center: float) -> list[float]:
    """Up to five bandwidths. They lie closer where the error can have a narrow valley."""
    model = search_range.model
    is_small = center < 0.15 * model.bandwidth_unit
    offsets = (0.33 if is_small or center > model.bandwidth_unit else 0.17) * np.arange(-2, 3)
    grid = np.array(search_range.to_bandwidths(search_range.to_coordinates([center])[0] + offsets))
    if model.design.is_common and is_small:  # between whole numbers of spacings, the error on an even grid ripples
        spacing = model.length / model.design.points / model.kernel.reach
        grid = np.where(grid > 2 * search_range.low, np.round(grid / spacing) * spacing, grid)
    return np.unique(grid).tolist()


def _interpolate_minimum(search_range: SearchRange, grids: list[list[float]], errors: Array) -> SimulatedMinimum:
    count = len(errors)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLE_COUNT) / count
    means = np.vstack([errors.mean(axis=0), weights @ errors]).reshape(-1, *map(len, grids))
    surfaces = np.log(np.maximum(means, 1e-300))
    fine_grids = []
    for axis, grid in enumerate(grids, start=1):
        knots = search_range.to_coordinates(grid)
        fine_grids.append(np.linspace(knots[0], knots[-1], _FINE_COUNT if len(grid) > 1 else 1))
        if len(grid) > 1:
            surfaces = make_interp_spline(knots, surfaces, k=len(grid) - 1, axis=axis)(fine_grids[-1])
    flat = surfaces.reshape(len(surfaces), -1)
    cells = np.unravel_index(flat.argmin(axis=1), surfaces.shape[1:])
    points = np.array([fine[indices] for fine, indices in zip(fine_grids, cells, strict=True)])
    lowest = np.exp(flat.min(axis=1))
    # Past ten times the interval the fit is a line to within any simulation's accuracy.
    line = 10 * search_range.model.bandwidth_unit
    pair = [search_range.high if x > line else x for x in search_range.to_bandwidths(points[:, 0])]
    ses = np.hypot(points[:, 1:].std(axis=1), [np.ptp(fine) / (3 * _FINE_COUNT) for fine in fine_grids])
    optima = search_range.build_optima(pair, float(lowest[0]), ses.tolist())
    return SimulatedMinimum(optima, float(lowest[1:].std()))
