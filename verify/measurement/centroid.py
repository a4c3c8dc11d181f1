"""Theorem 1's constants, measured from the actual error rate alone.

At a level (m, w) of `verify.measurement.refinement_schedule`, with infinitely many training curves, doubling h alone
changes the error by 3 c w² + O(w³), and doubling h1 alone by 3 c1 w² + O(w³). A small noise in one training mean
changes it by d/(ν w) (1 + O(w)).
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from numerics.error_rates.engine_selection import select_engine
from numerics.error_rates.exact import (
    build_grid_model,
    compute_exact_errors,
    compute_noise_energy,
)
from numerics.error_rates.monte_carlo import Replicates, run_replicates
from numerics.error_rates.node_rules import SCATTERED_ACCURACY, build_scattered_nodes
from numerics.error_rates.samplers.conditional import CentroidSampler
from numerics.error_rates.settings import Variances
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from numerics.smoothing.registry import get_smoother
from numerics.smoothing.smoothed_variance import integrate_noise_gain
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.integration.quadrature import build_gauss_rule
from theory.model.definition import CLASSES, MAX_POINTS, Model, require_known_expansion
from theory.model.distributions import GAUSSIAN
from theory.predictions.expansions import CentroidExpansion
from verify.measurement.extrapolation import EstimateArray
from verify.measurement.pooled_mean import measure_pooled
from verify.measurement.refinement_schedule import (
    Level,
    Limits,
    RefinementSchedule,
    derive_level_seed,
    extrapolate_to_tolerance,
    validate_effort,
)
from verify.measurement.result import Measurement
from verify.measurement.tolerances import select_tolerance

GRID_POINTS_PER_BANDWIDTH = 8

_ERROR_TOLERANCE = 1e-9
_MAX_BANDWIDTH = 0.03
_PERTURBATION_SIZE = 1e-4
"""The noise perturbation adds about this fraction of ‖δ‖² to the squared norm of a training mean."""
_REPLICATES = 400


def to_grid_model(model: Model) -> Model:
    """The model with all curves on the grid of its f_X, and Gaussian noise: by Remark 4 its constants are the same."""
    gaussian_model = model.replace_populations(points=(), noise=GAUSSIAN)
    return replace(gaussian_model, design=replace(model.design, kind="grid"), mean_estimator="average")


def has_exact_grid_model(model: Model) -> bool:
    """Whether the centroid's error is exact on `to_grid_model(model)`, at the sizes that experiments use."""
    return select_engine(to_grid_model(model).resized(points=100)).is_exact


def is_rough(model: Model) -> bool:
    """Whether a covariance has no factor of low rank, as that of Brownian motion has none."""
    return not all(
        factor.complete for factor in build_grid_model(to_grid_model(model).resized(points=1000, curves=1)).factors
    )


def get_point_budget(model: Model) -> int:
    """The maximum point count of an experiment. A rough covariance costs m² and so gets fewer."""
    return 5_000 if is_rough(model) else 60_000


def compute_max_spacing(model: Model) -> float:
    """The largest spacing of a grid of m points, times m."""
    return float(1 / model.point_distribution.evaluate_density(model.edges).min())


@validate_arguments
def measure_constants(model: Model, *, seed: int = 0, effort: int = 1, runner: Runner = DEFAULT_RUNNER) -> Measurement:
    """Measure the centroid's constants on the model's own design: exactly on a Gaussian grid, else by simulation.

    The noise perturbation is always Gaussian, as only its variance reaches the first order.

    Parameters
    ----------
    model : Model
    seed : int
        The seed of any simulation.
    effort : int
        From 1 to 16: the factor on the points of the finest level, and on the replicates of a simulation.
    runner : Runner

    Returns
    -------
    Measurement

    Raises
    ------
    InputError
        If `effort` or `seed` is out of range, or no expansion is known for the model's smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> round(measure_constants(load_model("wrong_regime")).c[0].value, 3)
    0.188
    """
    require_known_expansion(model)
    effort = validate_effort(effort)
    if model.pooling_adds_noise:
        return measure_pooled(model, partial(measure_constants, seed=seed, effort=effort, runner=runner), seed=seed)
    model = replace(model.replace_populations(points=(), curves=1, noise=GAUSSIAN), mean_estimator="average")
    model = model.resized(points=100)
    exact = select_engine(model).is_exact
    max_points = get_point_budget(model) if exact else min(get_point_budget(model), 20_000)
    schedule = _build_schedule(model, 8 if exact and not is_rough(model) else 6, max_points)
    if exact:
        read_level = partial(_read_exact_level, model, get_oversampling(model, schedule))
    else:
        read_level = partial(_read_simulated_level, model, seed, effort * _REPLICATES)
    limits = extrapolate_to_tolerance(
        model,
        read_level,
        schedule,
        terms=CentroidExpansion.terms,
        exact=exact,
        max_points=max_points,
        effort=effort,
        runner=runner,
    )
    return Measurement(**get_measurement_fields(model, limits, exact=exact))


def measure_on_grid(model: Model, *, seed: int = 0, effort: int = 1, runner: Runner = DEFAULT_RUNNER) -> Measurement:
    """The same constants, measured on `to_grid_model(model)`."""
    if model.pooling_adds_noise:
        return measure_pooled(model, partial(measure_on_grid, effort=effort, runner=runner), seed=seed)
    return measure_constants(to_grid_model(model), seed=seed, effort=effort, runner=runner)


def get_measurement_fields(model: Model, limits: Limits, *, exact: bool) -> dict[str, Any]:
    """Return the fields of a `Measurement`."""
    return limits.estimates | {
        "resolution": limits.resolution,
        "resolved": limits.resolved,
        "design": model.design.kind,
        "method": "exact" if exact else "simulate",
        "smallest_bandwidth": limits.last[1],
        "max_point_count": limits.last[0],
        "scale": limits.scale,
        "tolerance": {name: select_tolerance(name, exact=exact) for name in limits.scale},
    }


def align_schedule(model: Model, schedule: RefinementSchedule) -> RefinementSchedule:
    """Round mw up to a whole number of spacings: only then is the error on an even grid a series in 1/(mw)."""
    spacing = model.length / model.kernel.reach
    return replace(schedule, width=math.ceil(schedule.width / spacing - 1e-9) * spacing)


def get_oversampling(model: Model, schedule: RefinementSchedule) -> int:
    """Return the factor on the points that gives the sparsest window of `schedule` its nominal number."""
    nominal_width = GRID_POINTS_PER_BANDWIDTH * compute_max_spacing(model) * model.bandwidth_unit / model.length
    return max(1, min(round(nominal_width / schedule.width), MAX_POINTS // schedule.last[0]))


def compute_oversampled_noise_energy(model: Model, bandwidth: float, oversampling: int) -> float:
    """Return the squared norm of smoothed unit noise at the model's m, as scaled from a grid of more points.

    It is the factor of d, e and F that sparse windows distort, and it is cheap on many more points than the error is.
    """
    points = model.point_distribution.build_grid(oversampling * model.design.points)
    nodes = build_scattered_nodes(model.resized(points=min(len(points), MAX_POINTS)), [bandwidth / 4])
    return oversampling * integrate_noise_gain(points, nodes, bandwidth, get_smoother(model))


def _build_schedule(model: Model, length: int, max_points: int) -> RefinementSchedule:
    """Give the sparsest window enough points. To stay within `max_points`, drop levels first, and then points."""
    density = (
        (24 if model.design.kind == "random" else GRID_POINTS_PER_BANDWIDTH) * compute_max_spacing(model) / model.length
    )
    schedule = RefinementSchedule(density / _MAX_BANDWIDTH, density * model.bandwidth_unit, length)
    while schedule.last[0] > max_points and schedule.length > 5:
        schedule = replace(schedule, length=schedule.length - 1)
    while schedule.last[0] > max_points:
        schedule = schedule.scale_points(0.5)
    return align_schedule(model, schedule)


def _build_contrasts(model: Model, w: float) -> tuple[list[Variances], Array]:
    """Return five cases of variances, and the contrasts that turn errors into ratios.

    The contrasts act on the errors of the five cases at (w, w), then of the first case at (2w, w) and (w, 2w).
    """
    m = model.design.points
    nodes, weights = build_gauss_rule(model.edges, 8)
    separation = float(weights @ model.build_function(model.difference)(nodes) ** 2)
    perturbation = (
        _PERTURBATION_SIZE * separation * m * w / (model.kernel.kappa * compute_max_spacing(model) * model.length)
    )
    cases = [Variances()] + [
        Variances(mean_noise=(x * perturbation * (1 - j), x * perturbation * j)) for j in CLASSES for x in (1, 2)
    ]
    contrasts = np.zeros((7, 7))
    contrasts[0, 0] = 1
    contrasts[1, [0, 5]] = contrasts[2, [0, 6]] = np.array([-1, 1]) / (3 * w**2)
    for j in CLASSES:
        factor = model.noise_variances[j] * m * w / perturbation
        columns = [0, 1 + 2 * j, 2 + 2 * j]
        contrasts[3 + j, columns] = factor * np.array([-1.5, 2, -0.5])  # the slope at no noise
        contrasts[5 + j, columns] = factor * np.array([0.5, -1, 0.5])  # its curvature bounds the slope's error
    return cases, contrasts


def _read_exact_level(model: Model, oversampling: int, level: Level) -> EstimateArray:
    """Return the ratios of Theorem 1's terms from the exact error."""
    m, w = level
    model = model.resized(points=m)
    cases, contrasts = _build_contrasts(model, w)
    errors = compute_exact_errors(model, w, w, cases, tolerance=_ERROR_TOLERANCE)
    if oversampling > 1:
        energy = compute_noise_energy(model, w, tolerance=_ERROR_TOLERANCE)
        contrasts[3:] *= compute_oversampled_noise_energy(model, w, oversampling) / energy
    for pair in ((2 * w, w), (w, 2 * w)):
        errors += compute_exact_errors(model, *pair, cases[:1], tolerance=_ERROR_TOLERANCE)
    values = np.array(errors, dtype=float)
    bounds = np.array([[error.bound for error in pair] for pair in errors])
    return _flatten_ratios(EstimateArray(values, bounds, 0 * values).combine(contrasts))


def _read_simulated_level(model: Model, seed: int, replicate_count: int, level: Level) -> EstimateArray:
    """Return the ratios of Theorem 1's terms from the simulated error."""
    m, w = level
    model = model.resized(points=m)
    cases, contrasts = _build_contrasts(model, w)
    sampler = CentroidSampler(model, [(w, w), (2 * w, w), (w, 2 * w)], cases)
    errors = run_replicates(
        sampler, seed=derive_level_seed(model, seed, level), runner=Runner(jobs=1), count=replicate_count
    ).values
    ratios = Replicates(contrasts @ np.concatenate([errors[:, 0], errors[:, 1:, 0]], axis=1))
    bounds = np.abs(contrasts).sum(axis=1, keepdims=True) * np.full(2, 1e-13)
    # Biases hold second derivatives, which the nodes integrate a digit less well than the curves themselves.
    bounds[0] += SCATTERED_ACCURACY * ratios.mean[0]
    bounds[1:3] += 10 * SCATTERED_ACCURACY * np.abs(ratios.mean[1:3]).max()
    return _flatten_ratios(EstimateArray(ratios.mean, bounds, ratios.se))


def _flatten_ratios(ratios: EstimateArray) -> EstimateArray:
    """Flatten the ratios (7, k). The last two rows are curvatures, which only bound the errors of the slopes."""
    # The slope is exact to second order, and each further order is smaller by about _PERTURBATION_SIZE (b/τ)².
    ratios.bounds[3:5] += 0.1 * np.abs(ratios.values[5:])
    return EstimateArray(*(part[:5].ravel() for part in (ratios.values, ratios.bounds, ratios.se)))
