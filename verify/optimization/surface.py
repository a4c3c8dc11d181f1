"""The actual error over both bandwidths at the model's own size, and its optimum."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement, product

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.engine_selection import select_engine
from numerics.error_rates.engines.simulation import select_conditional_sampler
from numerics.error_rates.monte_carlo import MIN_REPLICATES, Replicates, Sampler, run_replicates
from numerics.error_rates.samplers.conditional import CentroidSampler
from numerics.error_rates.samplers.gaussian_sampler import GaussianSampler
from numerics.error_rates.settings import Bandwidths, Variances
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arrays import Array
from theory.core.estimates import Pair
from theory.core.minimization import find_local_minima
from theory.model.definition import Model
from verify.optimization.actual_error import compute_exact_error, minimize_simulated_error
from verify.optimization.optimum import list_start_pairs
from verify.optimization.search import Optimum, SearchRange, minimize_error

_DRAWN_POINTS = 10_000
"""Training points per class that a replicate draws. A larger sample is stood in for by one of the same covariance."""
_FITTED_POINTS = 30_000
"""The same for the scaled centroid and QDA off a Gaussian grid. They have no stand-in, so a larger sample is cut."""
_MIN_FITTED_CURVES = 50
_BLOCK_COUNT = 16
_MIN_QUADRATIC_FRACTION = 1 / 200
"""The least fraction of the interval at which the scaled centroid and QDA are simulated."""
_MAX_EXACT_POINTS = 20_000
"""The centroid's map takes about a minute at this many. Past them it is simulated, with fewer replicates and no
bandwidth below one spacing of so many points, which keeps it near that minute."""
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Surface:
    """The overall error on a grid of bandwidths, whose last stands for the least-squares line."""

    bandwidths: list[float]
    """Increasing; the same for h and h1."""
    errors: list[list[float]]
    """`errors[i][j]` is at h = bandwidths[i] and h1 = bandwidths[j]."""
    se: float
    """The largest standard error in `errors`; 0 where they are exact."""
    method: str
    """Either "exact" or "simulate"."""
    h: Optimum
    """The best h."""
    h1: Optimum
    """The best h1."""
    curves: list[int]
    """The n_k that were used: fewer than the model's where those would cost too much."""


def compute_error_surface(
    model: Model, *, classifier: Classifier = CENTROID, seed: int = 0, runner: Runner = DEFAULT_RUNNER
) -> Surface:
    return refine_optimum(model, classifier, scan_error(model, classifier, seed, runner), seed, runner)


def _get_search_range(model: Model, classifier: Classifier) -> SearchRange:
    return SearchRange.from_model(model, 1 / _MAX_EXACT_POINTS if classifier == CENTROID else _MIN_QUADRATIC_FRACTION)


def scan_error(model: Model, classifier: Classifier, seed: int, runner: Runner) -> Surface:
    """The surface, with its optimum at the lowest cell."""
    search_range = _get_search_range(model, classifier)
    point_count = model.design.points
    count = 12 if point_count <= 1_000 else 9 if point_count <= 4_000 else 7
    is_exact = point_count <= _MAX_EXACT_POINTS and select_engine(model, classifier).is_exact
    grid = search_range.build_grid(count if is_exact else min(count, 10 if classifier == CENTROID else 8))
    se = 0.0
    if is_exact:
        errors = _compute_exact_table(model, grid, runner)
    else:
        pairs = list(product(grid, grid))
        model = _limit_curve_count(model, pairs, classifier)
        replicates = Replicates(_simulate(model, classifier, seed, runner, pairs))
        errors = replicates.mean.reshape(len(grid), len(grid))
        se = float(replicates.se.max())
    [cell] = find_local_minima(errors, 1)
    h, h1 = search_range.build_optima([grid[i] for i in cell], float(errors[cell]))
    return Surface(grid, errors.tolist(), se, "exact" if is_exact else "simulate", h, h1, list(model.curves))


def refine_optimum(model: Model, classifier: Classifier, surface: Surface, seed: int, runner: Runner) -> Surface:
    """Search between the cells, from the lowest of them and from the basins that the theory expects."""
    model = model.resized(curves=surface.curves)
    search_range = _get_search_range(model, classifier)
    grid = surface.bandwidths
    cells = [(grid[i], grid[j]) for i, j in find_local_minima(surface.errors, 2)]
    if surface.method == "exact":
        [(h, h1)] = runner.map(partial(_minimize_exact_error, search_range), [cells], label="Finding the optimum")
    else:
        simulate = partial(_simulate, model, classifier, seed, runner)
        starts = list_start_pairs(model, classifier, search_range)[:2]  # each costs two more smoothings per replicate
        start, *rivals = [*starts, cells[0]] if classifier == CENTROID else [cells[0], *starts]
        rivals = [pair for pair in rivals if not search_range.is_near(pair, start)]
        h, h1 = minimize_simulated_error(simulate, search_range, start, rivals).optima
    return replace(surface, h=h, h1=h1)


def _minimize_exact_error(search_range: SearchRange, cells: list[Bandwidths]) -> Pair[Optimum]:
    model = search_range.model
    starts = [*list_start_pairs(model, CENTROID, search_range), *cells]
    error = partial(compute_exact_error, model, tolerance=_TOLERANCE)
    return minimize_error(error, search_range, starts, noise=_TOLERANCE / 10, margin=0.005)


def _limit_curve_count(model: Model, pairs: list[Bandwidths], classifier: Classifier) -> Model:
    if classifier == CENTROID or isinstance(select_conditional_sampler(model, pairs, classifier), GaussianSampler):
        return model
    max_count = max(_MIN_FITTED_CURVES, _FITTED_POINTS // max(model.design.points, 150))
    return model.resized(curves=[min(count, max_count) for count in model.curves])


def _simulate(model: Model, classifier: Classifier, seed: int, runner: Runner, pairs: list[Bandwidths]) -> Array:
    sampler: Sampler
    if classifier == CENTROID:
        point_count = model.design.points
        drawn = [min(p.curves, max(len(p.points), 1, _DRAWN_POINTS // point_count)) for p in model.populations]
        sampler = CentroidSampler(model.resized(curves=drawn), pairs, [Variances.from_model(model)])
        count = max(2 * _BLOCK_COUNT, MIN_REPLICATES * _MAX_EXACT_POINTS // max(_MAX_EXACT_POINTS, point_count))
    else:
        sampler = select_conditional_sampler(model, pairs, classifier)
        count = _BLOCK_COUNT
    values = run_replicates(sampler, seed=seed, runner=runner, count=count, label="Mapping the error").values
    return values.reshape(len(values), len(pairs), 2) @ model.priors


def _compute_exact_table(model: Model, grid: list[float], runner: Runner) -> Array:
    errors = np.empty((len(grid), len(grid)))
    upper = np.triu_indices(len(grid))
    pairs = list(combinations_with_replacement(grid, 2))
    results = runner.map(partial(_compute_both_orders, model), pairs, label="Mapping the error")
    errors[upper], errors.T[upper] = np.transpose(results)
    return errors


def _compute_both_orders(model: Model, pair: Bandwidths) -> tuple[float, float]:
    """The errors at (h, h1) and at (h1, h), which share their quadrature rule."""
    error = compute_exact_error(model, *pair, _TOLERANCE)
    return error, error if pair[0] == pair[1] else compute_exact_error(model, *pair[::-1], _TOLERANCE)
