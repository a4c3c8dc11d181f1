"""The bandwidths with the lowest error at the model's own size."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import validate_arguments
from theory.core.minimization import find_local_minima
from theory.model.definition import Model
from theory.predictions.refined.refined_expansion import build_continuum
from verify.core.theory_selection import compute_refined_errors, require_signal
from verify.optimization.optimum import list_start_pairs
from verify.optimization.search import SearchRange, minimize_error
lazy from verify.optimization.surface import Surface, compute_error_surface

_SCAN_COUNT = 8


@dataclass(frozen=True)
class Recommendation:
    """The best bandwidths at a model's own m and n_k."""

    h: float
    """For the new curve."""
    h1: float
    """For the training curves."""
    error: float
    """The overall error at these bandwidths."""
    h_edge: str | None
    """It is "lower" for no smoothing, "upper" for the least-squares line, and else None."""
    h1_edge: str | None
    """The same for h1."""
    method: str
    """Either "refined" or "simulate"."""
    unsmoothed_error: float
    """The overall error with both bandwidths at the lower edge."""


@validate_arguments
def recommend_bandwidths(
    model: Model,
    *,
    classifier: Classifier = CENTROID,
    surface: Surface | None = None,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> Recommendation:
    """Find the best h and h1 for the model's own m and n_k, from no smoothing to the least-squares line.

    For the centroid on a grid the refined expansion is minimized, and otherwise the simulated error.

    Parameters
    ----------
    model : Model
    classifier : Classifier
    surface : Surface, optional
        The `surface` of a check of the same model and classifier, which saves the simulation.
    seed : int
    runner : Runner

    Returns
    -------
    Recommendation
        A bandwidth at the upper edge is 1,000 times the interval's length.

    Raises
    ------
    InputError
        If the classifier cannot tell the classes apart.

    Examples
    --------
    >>> from theory import load_model
    >>> advice = recommend_bandwidths(load_model("regime_i"))
    >>> advice.h_edge, round(advice.h1, 2)
    ('lower', 0.04)
    """
    require_signal(model, classifier)
    if classifier == CENTROID and model.design.is_common:
        return runner.map(_minimize_expansion, [model], label="Minimizing the expansion")[0]
    surface = surface or compute_error_surface(model, classifier=classifier, seed=seed, runner=runner)
    h, h1 = surface.h, surface.h1
    return Recommendation(h.bandwidth, h1.bandwidth, h.error, h.edge, h1.edge, surface.method, surface.errors[0][0])


def compute_refined_error(model: Model, h: float, h1: float) -> float:
    """Return the overall error by the refined expansion, at the resolution that a search needs."""
    return float(np.dot(model.priors, [x.value for x in build_continuum(model, 1).compute_errors(h, h1)]))


def _minimize_expansion(model: Model) -> Recommendation:
    compute_error = partial(compute_refined_error, model)
    search_range = SearchRange.from_model(model)
    # The approximation behind the predicted starts is poor where the training means scatter widely, so scan as well.
    grid = search_range.build_grid(_SCAN_COUNT)
    cells = find_local_minima([[compute_error(h, h1) for h1 in grid] for h in grid], 3)
    starts = [*list_start_pairs(model, CENTROID, search_range), *((grid[i], grid[j]) for i, j in cells)]
    h, h1 = minimize_error(compute_error, search_range, starts, noise=1e-6, margin=0.05)
    best, unsmoothed = compute_refined_errors(
        model, [(h.bandwidth, h1.bandwidth), (search_range.low,) * 2], runner=Runner(1)
    )
    return Recommendation(h.bandwidth, h1.bandwidth, best.overall, h.edge, h1.edge, "refined", unsmoothed.overall)
