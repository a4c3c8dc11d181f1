"""The refined expansion and its recommendation against the exact error, over a family of random models."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy as sp
from scipy.optimize import minimize

from numerics.error_rates.engine_selection import actual_errors
from numerics.error_rates.exact import exact_error
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arrays import Array
from theory.core.minimization import find_local_minima
from theory.core.vectorization import s, t
from theory.model.definition import Model
from theory.model.designs import DESIGNS
from theory.model.distributions import DISTRIBUTIONS
from theory.model.kernels import KERNELS
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.end_terms import compute_end_terms
from theory.predictions.centroid.expansion import theorem_error
from theory.predictions.refined.refined_expansion import refined_error
from theory.random_models import random_model
from verify.optimization.actual_error import compute_exact_error
from verify.optimization.recommendation import recommend_bandwidths
from verify.optimization.search import SearchRange

BANDWIDTHS = (0.05, 0.12)
_SCAN_POINT_COUNT = 10


@dataclass(frozen=True)
class Gaps:
    """The distances of an expansion from the exact err_k, over models and classes.

    Attributes
    ----------
    median, worst : float
        The median and the maximum distance.
    median_ratio : float
        The median ratio of the distance to that of (3.8).
    """

    median: float
    worst: float
    median_ratio: float


@dataclass(frozen=True)
class Refinement:
    """The accuracy of three expansions.

    Attributes
    ----------
    theorem : Gaps
        Of (3.8).
    further_terms : Gaps
        Of (3.8) with its terms in 1/m, h³, h1³ and 1/ν.
    refined : Gaps
        Of `refined_error`.
    """

    theorem: Gaps
    further_terms: Gaps
    refined: Gaps


def measure_refinement(models: int = 100, *, seed: int = 0, runner: Runner = DEFAULT_RUNNER) -> Refinement:
    """Compare the expansions with the exact error.

    The models are from `theory.random_models.FAMILY`, with h and h1 uniform on 5% to 12% of the interval.

    Parameters
    ----------
    models : int
        The number of models.
    seed : int
        Selects the models.
    runner : Runner
        Distributes the models among workers.

    Returns
    -------
    Refinement
        The distances of each expansion.

    Examples
    --------
    >>> result = measure_refinement(1, runner=Runner(jobs=1))
    >>> result.refined.worst < result.theorem.worst
    True
    """
    gaps = np.hstack(runner.map(partial(_compute_gaps, seed), range(models), label="Comparing the expansions"))
    return Refinement(*(Gaps(float(np.median(x)), float(x.max()), float(np.median(x / gaps[0]))) for x in gaps))


def _compute_gaps(seed: int, index: int) -> Array:
    rng = np.random.default_rng([seed, index])
    model = random_model(rng)
    h, h1 = rng.uniform(*BANDWIDTHS, 2).tolist()
    constants = centroid_constants(model)
    ends = compute_end_terms(model)
    theorem = np.array(theorem_error(model, constants, h, h1), dtype=float)
    refined = np.array(refined_error(model, h, h1), dtype=float)
    exact = np.array(exact_error(model, h, h1), dtype=float)
    u, c, c1, d = (np.array(x, dtype=float) for x in (constants.u, ends.c, ends.c1, ends.d))
    further = u / model.design.points + c * h**3 + c1 * h1**3 + d @ np.reciprocal(model.nus)
    return np.abs(np.array([theorem, theorem + further, refined]) - exact)


@dataclass(frozen=True)
class Coverage:
    """How the bounds of `refined_error` compare with its distance from the actual err_k, on one design.

    Attributes
    ----------
    count : int
        The number of error rates, two per model.
    covered : int
        Those whose distance is within the bound, plus three standard errors where the actual error is simulated.
    median_distance, median_bound : float
        The medians over all of them.
    """

    count: int
    covered: int
    median_distance: float
    median_bound: float


def measure_coverage(models: int = 50, *, seed: int = 0, runner: Runner = DEFAULT_RUNNER) -> dict[str, Coverage]:
    """Test the bounds of `refined_error` against the actual error.

    Parameters
    ----------
    models : int
        The number of models per design, from `draw_coverage_case`.
    seed : int
        Selects the models.
    runner : Runner
        Distributes the models among workers.

    Returns
    -------
    dict of str to Coverage
        By design.

    Examples
    --------
    >>> measure_coverage(1, runner=Runner(jobs=1))["grid"].count
    2
    """
    coverage = {}
    for design in DESIGNS:
        rows = runner.map(partial(_compare_with_actual, design, seed), range(models), label=f"Coverage, {design}")
        distances, bounds, allowances = np.hstack(rows)
        covered = int(np.sum(distances <= bounds + allowances))
        coverage[design] = Coverage(len(bounds), covered, float(np.median(distances)), float(np.median(bounds)))
    return coverage


def draw_coverage_case(rng: np.random.Generator, design: str) -> tuple[Model, float, float]:
    """Return a model and (h, h1): `FAMILY` with few points, any kernel, a sloping density and one further change."""

    def draw_log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    curves = [round(draw_log_uniform(3, 15)) for _ in range(2)]
    model = random_model(rng, design=design).resized(points=round(draw_log_uniform(10, 150)), curves=curves)
    density = sp.exp(int(rng.integers(-2, 3)) * t)
    model = replace(
        model,
        design=replace(model.design, density=density, jitter=draw_log_uniform(0.1, 2)),
        kernel=KERNELS[str(rng.choice(list(KERNELS)))],
    )
    first, second = model.populations
    variance = sum(part.variance for part in first.components)
    changes = [
        {},
        {"components": (), "kernel_function": variance * sp.exp(-3 * abs(s - t))},
        {"noise_sd": 4 * first.noise_sd},
        {"noise": DISTRIBUTIONS["exponential"]},
        {"scores": DISTRIBUTIONS["uniform"]},
        {"points": (max(5, model.design.points // 3), 2 * model.design.points)},
        {"mean": first.mean + sp.sin(25 * t) / 2},
    ]
    model = replace(model, populations=(replace(first, **changes[rng.integers(len(changes))]), second))
    if rng.random() < 0.15:
        model = replace(model, mean_estimator="pooled")
    return model, draw_log_uniform(0.005, 1), draw_log_uniform(0.005, 1)


def _compare_with_actual(design: str, seed: int, index: int) -> Array:
    model, h, h1 = draw_coverage_case(np.random.default_rng([seed, index]), design)
    [actual] = actual_errors(model, [(h, h1)], se=4e-3, seed=index, runner=Runner(jobs=1))
    refined = refined_error(model, h, h1)
    distances = np.abs(np.array(refined, dtype=float) - actual.err)
    return np.array([distances, [x.bound for x in refined], np.multiply(actual.se, 3 if actual.replicates else 1)])


@dataclass(frozen=True)
class Excess:
    """The exact overall error at the recommended bandwidths minus its minimum, over the models of one regime.

    Attributes
    ----------
    models : int
        The number of models.
    median, worst : float
        The median and the maximum excess.
    median_range : float
        For scale, the median difference of the maximum and the minimum error over the search range.
    """

    models: int
    median: float
    worst: float
    median_range: float


def measure_recommendation(models: int = 48, *, seed: int = 0, runner: Runner = DEFAULT_RUNNER) -> dict[str, Excess]:
    """Compare the recommended bandwidths with the minimizer of the exact error.

    The models are from `FAMILY`, with any named kernel, m from 20 to 200, and f_X ∝ exp(at) for |a| ≤ 3.

    Parameters
    ----------
    models : int
        The number of models.
    seed : int
        Selects the models.
    runner : Runner
        Distributes the models among workers.

    Returns
    -------
    dict of str to Excess
        By regime.

    Examples
    --------
    >>> [excess] = measure_recommendation(1, runner=Runner(jobs=1)).values()
    >>> excess.worst < excess.median_range
    True
    """
    rows = runner.map(partial(_compute_random_excess, seed), range(models), label="Searching the exact error")
    results = {}
    for regime in sorted({row[0] for row in rows}):
        excess, ranges = np.transpose([row[1:] for row in rows if row[0] == regime])
        results[regime] = Excess(len(excess), float(np.median(excess)), float(excess.max()), float(np.median(ranges)))
    return results


def _compute_random_excess(seed: int, index: int) -> tuple[str, float, float]:
    rng = np.random.default_rng([seed, index])
    model = random_model(rng).resized(points=int(rng.integers(20, 201)))
    design = replace(model.design, density=sp.exp(int(rng.integers(-3, 4)) * t))
    model = replace(model, design=design, kernel=KERNELS[str(rng.choice(list(KERNELS)))])
    return centroid_constants(model).regime.name, *compute_excess_error(model)


def compute_excess_error(model: Model) -> tuple[float, float]:
    """Return the excess error of the recommended and of the worst bandwidths, on a Gaussian grid model.

    The exact error is scanned from a quarter of a spacing to h = ∞, then minimized from the two lowest local minima of
    the scan and from the recommendation.
    """
    search_range = SearchRange.from_model(model)
    search_range = replace(search_range, low=search_range.low / 4)

    def compute_error(point: Array) -> float:
        h, h1 = search_range.to_bandwidths(point)
        return compute_exact_error(model, h, h1, tolerance=1e-5)

    recommendation = recommend_bandwidths(model)
    recommended = np.array(search_range.to_coordinates([recommendation.h, recommendation.h1]))
    axis = np.array(search_range.to_coordinates(search_range.build_grid(_SCAN_POINT_COUNT)))
    scan = np.array([[compute_error(np.array([z, z1])) for z1 in axis] for z in axis])

    def minimize_from(start: Array) -> float:
        simplex_steps = np.where(start < axis.mean(), 0.3, -0.3)
        options = {"maxfev": 40, "initial_simplex": start + simplex_steps * np.eye(3, 2)}
        bounds = [search_range.bounds] * 2
        return float(minimize(compute_error, start, method="Nelder-Mead", bounds=bounds, options=options).fun)

    lowest = min(map(minimize_from, [recommended, *(axis[list(cell)] for cell in find_local_minima(scan, 2))]))
    return max(0.0, compute_error(recommended) - lowest), float(scan.max() - lowest)
