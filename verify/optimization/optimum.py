"""The predicted optimum for any classifier, and the pairs of bandwidths at which searches start."""

import math

import numpy as np
from numpy.typing import ArrayLike

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.settings import Bandwidths
from theory.core.arguments import check_bandwidth, validate_arguments
from theory.core.errors import InputError
from theory.core.estimates import Estimate
from theory.core.minimization import find_local_minima, minimize_locally
from theory.model.definition import Model
from theory.predictions.optimum.finite_size import approximate_errors
from theory.predictions.optimum.limiting_error import PopulationRule
from theory.predictions.optimum.minimizer import LimitSurface
from theory.predictions.optimum.prediction import LimitOptimum, compute_optimum, list_limit_minima, validate_growth
from theory.predictions.optimum.smoothed_curves import SmoothedCurves, build_path
from verify.core.theory_selection import EXPANSIONS, predict_constants
from verify.optimization.search import SearchRange

_START_SCAN_COUNT = 56
_MAX_START_COUNT = 4


@validate_arguments
def predict_optimum(model: Model, *, classifier: Classifier = CENTROID, growth: float = 1.0) -> LimitOptimum:
    """Find where the best bandwidths tend as the sample grows, and at which rates.

    Parameters
    ----------
    model : Model
    classifier : Classifier
        `Centroid`, `ScaledCentroid` or `QDA`.
    growth : float
        The rates are for n ∝ m^growth, from 0.1 to 3.

    Returns
    -------
    LimitOptimum
        The minimizer of the limiting error over [0, ∞]², and a `BandwidthRate` for h and for h1.

    Raises
    ------
    InputError
        If the model has no expansion under this classifier, or `growth` is out of range.

    Examples
    --------
    >>> from theory import load_model
    >>> optimum = predict_optimum(load_model("wrong_regime"))
    >>> round(optimum.h, 2), optimum.h1, round(optimum.h1_rate.exponent, 3)
    (0.33, 0.0, -0.667)
    """
    validate_growth(growth)
    predict_constants(model, classifier=classifier)  # refuses a model that has no expansion
    return compute_optimum(model, to_population_rule(classifier), growth)


@validate_arguments
def predict_limiting_error(model: Model, h: float, h1: float, *, classifier: Classifier = CENTROID) -> Estimate:
    """Compute L(h, h1), the overall error at fixed bandwidths with infinitely many curves and points.

    Parameters
    ----------
    model : Model
    h, h1 : float
        From 0, for no smoothing, to `math.inf`, for the least-squares line.
    classifier : Classifier
        `Centroid`, `ScaledCentroid` or `QDA`.

    Returns
    -------
    Estimate

    Raises
    ------
    InputError
        If a bandwidth is negative, or the rule is not defined for the smoothed curves.

    Examples
    --------
    >>> from theory import load_model
    >>> round(predict_limiting_error(load_model("wrong_regime"), 0.1, 0.3).value, 4)
    0.2446
    """
    pair = [x if x in (0, math.inf) else check_bandwidth(name, x) for name, x in (("h", h), ("h1", h1))]
    predict_constants(model, classifier=classifier)
    surface = LimitSurface(model, to_population_rule(classifier))
    error = surface.describe_point(surface.path.axis.to_coordinate(pair)).error
    if not math.isfinite(error.value):
        raise InputError(f"h1: {h1:g} leaves the training curves fewer principal components than the rule uses")
    return error


def to_population_rule(classifier: Classifier) -> PopulationRule:
    return PopulationRule(classifier.name, **vars(classifier))


def list_start_pairs(model: Model, classifier: Classifier, search_range: SearchRange) -> list[Bandwidths]:
    """One pair in each basin that the theory expects at the model's size. A start is never taken as a result."""
    pairs: list[Bandwidths] = []
    if type(classifier) not in EXPANSIONS or model.smoother or model.noise_model:
        return pairs
    if classifier == CENTROID:
        pairs += _list_approximate_minima(model, search_range)
    minima = list_limit_minima(LimitSurface(model, to_population_rule(classifier)))
    pairs += [search_range.clip(pair) for pair in minima[:_MAX_START_COUNT]]
    return list(dict.fromkeys(pairs))


def _list_approximate_minima(model: Model, search_range: SearchRange) -> list[Bandwidths]:
    path = build_path(model)

    def interpolate(coordinates: ArrayLike) -> SmoothedCurves:
        return path.interpolate(path.axis.to_coordinate(search_range.to_bandwidths(coordinates)))

    def compute_objective(z: float, z1: float) -> float:
        return math.log(approximate_errors(model, interpolate(z), interpolate(z1)).item() + 1e-300)

    grid = np.linspace(*search_range.bounds, _START_SCAN_COUNT)
    curves = interpolate(grid)
    cells = find_local_minima(approximate_errors(model, curves, curves), _MAX_START_COUNT)
    minima = [minimize_locally(compute_objective, grid[list(x)], *search_range.bounds, step=0.02) for x in cells]
    minima.sort(key=lambda minimum: minimum.value)
    return [search_range.clip(search_range.to_bandwidths(minimum.point)) for minimum in minima]
