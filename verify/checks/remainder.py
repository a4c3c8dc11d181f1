"""The test that the remainder of (3.8) is of smaller order than its terms.

Along h = h1 ∝ ε, n ∝ 1/ε and m ∝ 1/ε², every term of (3.8) is of order ε², and so is the O(1/m) that it allows for.
With u/m taken off as well, the remainder over ε² must tend to zero.

A rough covariance is outside the theorem's assumptions, and adds a term h1/n. There n ∝ 1/ε², which removes it.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from numerics.error_rates.exact import MAX_EXACT_POINTS, compute_exact_errors
from numerics.error_rates.settings import Variances
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.core.vectorization import s, t
from theory.integration.quadrature import build_gauss_rule
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.definition import CLASSES, Model
from theory.model.smoothness import find_curve_discontinuities
from theory.predictions.centroid.constants import Constants
from theory.predictions.centroid.expansion import theorem_error
from verify.core.verdicts import Verdict
from verify.measurement.centroid import compute_max_spacing, get_point_budget, is_rough
from verify.measurement.extrapolation import EstimateArray, estimate_power_law_exponent, extrapolate_to_zero

RESOLUTION = 0.05
"""To be confirmed, the limit must be shown to lie within this fraction of the size of the kept terms."""
REFUTATION_MARGIN = 0.002
"""To be refuted, it must be shown to exceed this fraction of them."""
STEPS = (2, 3, 4, 6, 8, 11, 16)
"""The values of 1/ε along a path."""
MIN_POINTS_PER_BANDWIDTH = 24
"""At the end of a path. With fewer, the discretization error takes up much of RESOLUTION."""
_MAX_PHASE = 0.4
"""The largest product of the smallest bandwidth and the curves' angular frequency."""
_FREQUENCY_POINTS = 4001
_KINK_COUNT = 32


@dataclass(frozen=True)
class PathPoint:
    model: Model
    bandwidth: float
    noise_fraction: float
    """The factor on the new curve's noise variance: below 1 where u/m would otherwise dominate the other terms."""
    errors: Pair[Estimate]


@dataclass(frozen=True)
class Remainder:
    """The remainder of the expansion along a path of decreasing bandwidths.

    Attributes
    ----------
    bandwidths, points : list
        h = h1 and m at each point of the path.
    remainders : list of list of float
        The actual error minus the expansion, by class and point.
    limit : list of Estimate
        The limit of remainder/h², by class.
    order : Estimate
        The power of h at which the larger remainder decreases.
    verdict : Verdict
        On the claim that `limit` is 0.
    """

    bandwidths: list[float]
    points: list[int]
    remainders: list[list[float]]
    limit: list[Estimate]
    order: Estimate
    verdict: Verdict


def compute_error_path(
    model: Model, constants: Constants, min_bandwidth: float, *, effort: int = 1, runner: Runner = DEFAULT_RUNNER
) -> list[PathPoint]:
    """Exact errors along the path, down to `min_bandwidth`, or further if that is inconclusive.

    `constants` only position the path. `effort` multiplies the points, and divides the square of `min_bandwidth`.
    """
    max_points = min(effort * get_point_budget(model), MAX_EXACT_POINTS)
    min_bandwidth = limit_bandwidth(model, min_bandwidth / math.sqrt(effort), max_points)
    path = _compute_path(model, constants, min_bandwidth, 1, max_points, runner)
    if evaluate_centroid_remainder(path, constants).verdict != Verdict.INCONCLUSIVE:
        return path
    return _compute_path(
        model, constants, limit_bandwidth(model, min_bandwidth / 4, max_points), 64, max_points, runner
    )


def limit_bandwidth(model: Model, bandwidth: float, max_points: int) -> float:
    """Raise a path's last `bandwidth` until `max_points` fill its window, then cap it by the curves' frequency."""
    unit = model.bandwidth_unit
    smallest = MIN_POINTS_PER_BANDWIDTH * compute_rms_spacing(model) * unit / max_points
    return min(max(bandwidth, smallest), _MAX_PHASE * unit / max(_estimate_frequency(model), 1))


def compute_rms_spacing(model: Model) -> float:
    """The root mean square over the interval of the grid's spacing, relative to that of a uniform grid."""
    nodes, weights = build_gauss_rule(model.edges, 8)
    return math.sqrt(weights @ model.point_distribution.evaluate_density(nodes) ** -2 / model.length**3)


def _estimate_frequency(model: Model) -> float:
    """The largest ‖f″‖/‖f′‖ among the means and the covariance factors, times the interval's length."""
    points = model.ends[0] + model.length * (np.arange(_FREQUENCY_POINTS) + 0.5) / _FREQUENCY_POINTS
    families = [
        model.build_function(x)(points)[:, None] for x in (model.difference, *(p.mean for p in model.populations))
    ]
    families += [compute_covariance_factor(model, k, points, max_rank=8).columns for k in CLASSES]
    frequency = 0.0
    for values in families:
        slope_norm = np.linalg.norm(np.diff(values, axis=0))
        # The largest second differences are dropped: a kink adds only an integer power of h to the error.
        second_differences = np.sort(np.abs(np.diff(values, 2, axis=0)), axis=0)[:-_KINK_COUNT]
        if slope_norm > 1e-12 * np.linalg.norm(values):
            frequency = max(frequency, float(_FREQUENCY_POINTS * np.linalg.norm(second_differences) / slope_norm))
    return frequency


def _compute_path(
    model: Model, constants: Constants, min_bandwidth: float, curve_factor: int, max_points: int, runner: Runner
) -> list[PathPoint]:
    last = STEPS[-1]
    unit = model.bandwidth_unit
    points = round(
        np.clip(0.5 * compute_max_spacing(model) / model.length * unit / min_bandwidth, 50, max_points / last**2)
    )
    points = min(points, max_points // last**2)
    nodes, weights = build_gauss_rule(model.edges, 8)
    total_variance = max(
        float(weights @ model.build_function(p.covariance, s, t)(nodes, nodes)) for p in model.populations
    )
    total_variance += (
        max(model.noise_variances) * compute_max_spacing(model) * model.length / (points * min_bandwidth * last)
    )
    min_curve_count = min(model.curves)
    growth = (
        curve_factor
        * max(25, 10 * total_variance / float(weights @ model.build_function(model.difference)(nodes) ** 2))
        / min_curve_count
    )
    curves = [min(math.ceil(growth * population.curves), 10**9) for population in model.populations]
    noise_effect = max(abs(constants.u[k].value) / max(constants.limit[k].value, 1e-300) for k in CLASSES) / points
    growths = [(step, step**2 if is_rough(model) else step) for step in reversed(STEPS)]
    tasks = [
        (
            model.resized(points=points * step**2, curves=(curves[0] * factor, curves[1] * factor)),
            min_bandwidth * last / step,
        )
        for step, factor in growths
    ]
    return runner.map(partial(_compute_point, 1 / max(1, 5 * noise_effect)), tasks, label="Testing the remainder")[::-1]


def _compute_point(noise_fraction: float, task: tuple[Model, float]) -> PathPoint:
    model, h = task
    case = replace(Variances.from_model(model), new_noise=tuple(noise_fraction * x for x in model.noise_variances))
    return PathPoint(model, h, noise_fraction, compute_exact_errors(model, h, h, [case], tolerance=1e-8)[0])


def evaluate_centroid_remainder(path: list[PathPoint], constants: Constants, *, printed: bool = False) -> Remainder:
    values, bounds = np.zeros((2, len(path), 2))
    for i, point in enumerate(path):
        predicted = theorem_error(point.model, constants, point.bandwidth, point.bandwidth, printed=printed)
        for k in CLASSES:
            noise = point.noise_fraction * constants.u[k].value / point.model.design.points
            values[i, k] = point.errors[k].value - predicted[k].value - noise
            bounds[i, k] = point.errors[k].bound + predicted[k].bound
    return evaluate_remainder(path, values, bounds, [_sum_term_magnitudes(point, constants) for point in path])


def evaluate_remainder(path: list[PathPoint], values: Array, bounds: Array, term_sizes: list[float]) -> Remainder:
    """Extrapolate the remainder over h² to h = 0, and give the verdict on it.

    `values` and `bounds` hold the remainders by point of `path` and by class. `term_sizes` holds, by point, the sum of
    the kept terms' absolute values over h².
    """
    bandwidths = np.array([point.bandwidth for point in path])
    bounds = (
        bounds + np.array([size * _bound_discretization(x) for x, size in zip(path, term_sizes, strict=True)])[:, None]
    )
    squares = bandwidths[:, None] ** 2
    limit = extrapolate_to_zero(bandwidths, EstimateArray(values / squares, bounds / squares, 0 * values))
    order = estimate_power_law_exponent(bandwidths, np.abs(values).max(axis=1))
    term_size = term_sizes[-1]
    last_ratio = (np.abs(values[-1]) - bounds[-1]).max() / squares[-1, 0]
    diverges = order.value + order.bound < 1.5 and last_ratio > term_size / 2
    # A sequence that is still far from its fitted limit has not shown that it converges there.
    excess = np.abs(limit.values) - limit.uncertainty - REFUTATION_MARGIN * term_size
    distance = np.abs(values[-1] / squares[-1] - limit.values)
    has_nonzero_limit = (excess > 2 * distance).any()
    if has_nonzero_limit and _has_fractional_powers(path[-1].model):
        # A term h^q with small q > 0 is fitted with a limit of up to 0.6/q times its distance from the last point.
        has_nonzero_limit = (excess > 50 * distance).any()
    return Remainder(
        bandwidths=bandwidths.tolist(),
        points=[point.model.design.points for point in path],
        remainders=values.T.tolist(),
        limit=[Estimate(*pair) for pair in zip(limit.values.tolist(), limit.uncertainty.tolist(), strict=True)],
        order=order,
        verdict=Verdict.from_bool(
            contradicted=bool(diverges or has_nonzero_limit),
            resolved=bool((np.abs(limit.values) + limit.uncertainty).max() <= RESOLUTION * term_size),
        ),
    )


def _has_fractional_powers(model: Model) -> bool:
    """Whether the error has a term between h² and h³, as under a Matérn covariance with smoothness 1.2."""
    return any(
        not discontinuity.jumps and discontinuity.order <= 3 for discontinuity in find_curve_discontinuities(model)
    )


def _bound_discretization(point: PathPoint) -> float:
    """h²/N²: sums over the N points of half a window miss their integrals by 1/N², too erratically for a fit."""
    model = point.model
    return (compute_rms_spacing(model) * model.bandwidth_unit / model.design.points) ** 2


def _sum_term_magnitudes(point: PathPoint, constants: Constants) -> float:
    """The kept terms, added without their signs, over h²."""
    model = point.model
    h = point.bandwidth
    return max(
        abs(constants.c[k].value)
        + abs(constants.c1[k].value)
        + sum(abs(constants.d[k][j].value) / (float(model.nu(j)) * h**3) for j in CLASSES)
        + point.noise_fraction * abs(constants.u[k].value) / (model.design.points * h**2)
        for k in CLASSES
    )
