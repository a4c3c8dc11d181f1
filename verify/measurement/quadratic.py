"""The constants of Theorems 2 and 3, measured from the actual error rate alone.

Each effect of `IsolatedEffects`, divided by its order, is extrapolated by `verify.measurement.refinement_schedule`.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.error_rates.monte_carlo import Replicates, run_replicates
from numerics.error_rates.node_rules import SCATTERED_ACCURACY
from numerics.error_rates.samplers.isolated_effects import IsolatedEffects
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.model.definition import Model
from theory.predictions.expansions import QuadraticExpansion
from verify.measurement.centroid import (
    GRID_POINTS_PER_BANDWIDTH,
    align_schedule,
    compute_max_spacing,
    compute_oversampled_noise_energy,
    get_measurement_fields,
    get_oversampling,
    to_grid_model,
)
from verify.measurement.extrapolation import EstimateArray
from verify.measurement.refinement_schedule import (
    Level,
    RefinementSchedule,
    derive_level_seed,
    extrapolate_to_tolerance,
    validate_effort,
)
from verify.measurement.result import Measurement

_MAX_BANDWIDTH = 0.02
_REPLICATES = 48
_MAX_GRID_WORK = 3_200_000
_MAX_SCATTERED_WORK = 300_000
"""The number of values in one replicate of the last level."""
_MAX_COMPONENTS = 64
_TRUNCATION_TARGET = 1e-3
_ROUNDING = 1e-12


@dataclass(frozen=True)
class QuadraticMeasurement(Measurement):
    """A `Measurement` for the scaled centroid or QDA.

    Attributes
    ----------
    e, F : Estimate, by k and j
        The constants of the terms in 1/(mh) and 1/(m_j h1).
    """

    e: Pair[Estimate]
    F: Pair[Pair[Estimate]]


def measure_quadratic_constants(
    model: Model, classifier: Classifier, *, seed: int = 0, effort: int = 1, runner: Runner = DEFAULT_RUNNER
) -> QuadraticMeasurement:
    """Measure on the model's own design: exactly on a grid, else by simulation. See `measure_constants`."""
    effort = validate_effort(effort)
    exact = model.design.is_common
    component_count, systematic_error = _select_component_count(model, classifier, effort)
    sampler = IsolatedEffects(
        model.resized(points=1000), _MAX_BANDWIDTH * model.bandwidth_unit, classifier, component_count
    )
    max_work = _MAX_GRID_WORK if exact else _MAX_SCATTERED_WORK
    max_points = float(np.clip(1000 * max_work / sampler.work, 5_000, 60_000))
    density = (GRID_POINTS_PER_BANDWIDTH if exact else 12) * compute_max_spacing(model) / model.length
    schedule = RefinementSchedule(density / _MAX_BANDWIDTH, density * model.bandwidth_unit, 6)
    # With fewer than two points per bandwidth in a window, the error is not yet a series in 1/(mw).
    min_width = 2 / GRID_POINTS_PER_BANDWIDTH * schedule.width if exact else 0.0
    # On a grid, a quarter of the points leaves room for smaller bandwidths.
    schedule = schedule.scale_points(min(1.0, max(max_points / (4 if exact else 1), 5_000) / schedule.last[0]))
    if exact:
        schedule = align_schedule(model, schedule)
        read_level = partial(_read_exact_level, sampler, get_oversampling(model, schedule))
    else:
        read_level = partial(_read_simulated_level, sampler, seed, effort * _REPLICATES)
    limits = extrapolate_to_tolerance(
        model,
        read_level,
        schedule,
        terms=QuadraticExpansion.terms,
        exact=exact,
        max_points=max_points,
        effort=effort,
        runner=runner,
        systematic_error=systematic_error,
        min_width=min_width,
    )
    return QuadraticMeasurement(**get_measurement_fields(model, limits, exact=exact))


def _select_component_count(model: Model, classifier: Classifier, effort: int) -> tuple[int, Array]:
    """Return the number of components for a rough covariance, and a bound on the errors that all levels share.

    The bound is twice the change of the ratios at one level, when the components and the perturbation are doubled.
    """
    sampler = IsolatedEffects(to_grid_model(model).resized(points=2000), 0.004 * model.bandwidth_unit, classifier)

    def compute_ratios(sampler: IsolatedEffects) -> Array:
        effects, _ = sampler(np.random.default_rng(0))
        return _convert_to_ratios(sampler, effects, sampler.compute_noise_slopes())[0]

    while True:
        ratios = compute_ratios(sampler)
        doubled = replace(sampler, component_count=2 * sampler.component_count)
        bounds = 2 * np.abs(compute_ratios(replace(doubled, perturbation_size=2 * sampler.perturbation_size)) - ratios)
        converged = bounds[1:3].max() <= _TRUNCATION_TARGET / effort * np.abs(ratios[1:3]).max()
        if converged or sampler.component_count >= _MAX_COMPONENTS * min(effort, 2):
            return sampler.component_count, bounds.ravel()
        sampler = doubled


def _move_to_level(sampler: IsolatedEffects, level: Level) -> IsolatedEffects:
    return replace(sampler, model=sampler.model.resized(points=level[0]), bandwidth=level[1])


def _convert_to_ratios(sampler: IsolatedEffects, effects: Array, slopes: Array) -> Array:
    """Divide `effects` (batch, 4, k) and the noise `slopes` (5, k) by their orders, in the order of the terms."""
    model = sampler.model
    w = sampler.bandwidth
    noise = np.array(model.noise_variances) * model.design.points * w
    noise_effects = effects[:, 3:] * slopes
    ratios = {
        "limit": effects[:, :1],
        "c": effects[:, 1:2] / (3 * w**2),
        "c1": effects[:, 2:3] / (3 * w**2),
        "e": noise_effects[:, :1] * noise,
        "F": noise_effects[:, 1:3] * noise[:, None],
        "d": noise_effects[:, 3:] * noise[:, None],
    }
    return np.hstack([ratios[term.name] for term in QuadraticExpansion.terms])


def _bound_rounding_error(sampler: IsolatedEffects, effects: Array) -> Array:
    """Bound the error (8, k) that the tail probabilities leave in the ratios of `effects` (4, k)."""
    error = _ROUNDING * effects[0]
    slopes = np.tile(error / sampler.perturbation_energy, (5, 1))
    return _convert_to_ratios(sampler, np.array([[error, error, error, effects[3]]]), slopes)[0]


def _read_exact_level(sampler: IsolatedEffects, oversampling: int, level: Level) -> EstimateArray:
    """Return the ratios of all terms on a grid.

    Their change with more nodes, and with twice any `oversampling`, bounds their numerical error.
    """
    sampler = _move_to_level(sampler, level)
    effects = np.vstack([each(np.random.default_rng(0))[0] for each in (sampler, replace(sampler, refinement=2))])
    if oversampling > 1:
        energy = partial(compute_oversampled_noise_energy, sampler.model, sampler.bandwidth)
        effects[:, 3] = [[energy(oversampling)], [energy(2 * oversampling)]]
    coarse, fine = _convert_to_ratios(sampler, effects, sampler.compute_noise_slopes())
    bounds = np.abs(fine - coarse) + _bound_rounding_error(sampler, effects[1])
    return EstimateArray(fine.ravel(), bounds.ravel(), np.zeros(fine.size))


def _read_simulated_level(sampler: IsolatedEffects, seed: int, replicate_count: int, level: Level) -> EstimateArray:
    """Return the same ratios on random points, where most of the quadrature error is in the standard error."""
    sampler = _move_to_level(sampler, level)
    level_seed = derive_level_seed(sampler.model, seed, level)
    effects = run_replicates(sampler, seed=level_seed, runner=Runner(jobs=1), count=replicate_count).values
    ratios = Replicates(_convert_to_ratios(sampler, effects, sampler.compute_noise_slopes()))
    bounds = _bound_rounding_error(sampler, effects.mean(axis=0))
    bounds[0] += SCATTERED_ACCURACY * ratios.mean[0]
    return EstimateArray(ratios.mean.ravel(), bounds.ravel(), ratios.se.ravel())
