"""The test of the remainder of Theorems 2 and 3, for the scaled centroid and QDA.

The training sample is infinite, so the error is exact and d/(ν h1) vanishes. Along h = h1 ∝ ε and m ∝ 1/ε², the noise
variance is scaled so that the terms in e, F, u and u_j together are as large as those in c and c1. What the error has
beyond its limit and these terms, over ε², must tend to zero.
"""

import math
from functools import partial
from typing import cast

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.exact import MAX_EXACT_POINTS
from numerics.error_rates.infinite_training import compute_infinite_training_errors
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arrays import Array
from theory.model.definition import CLASSES, MAX_CURVES, Model
from theory.predictions.centroid.constants import Constants
from theory.predictions.terms import C1, U_J, C, E, ExpansionTerm, F, U
from verify.checks.remainder import (
    STEPS,
    PathPoint,
    Remainder,
    compute_rms_spacing,
    evaluate_remainder,
    limit_bandwidth,
)
from verify.core.verdicts import Verdict

_BIAS_TERMS = (C, C1)
_NOISE_TERMS = (E, F, U, U_J)
_SMALLEST_BANDWIDTH = 0.004
"""As a fraction of the model's unit of bandwidth."""
_POINTS_PER_BANDWIDTH = 32
"""At the end of the path."""
_MAX_POINTS = 60_000
"""On the first path. The second may have twice as many."""
_NUMERICAL_TOLERANCE = 1e-4
"""The error to which each point is computed, as a fraction of the terms in c and c1."""


def compute_quadratic_path(
    model: Model,
    classifier: Classifier,
    constants: Constants,
    *,
    effort: int = 1,
    runner: Runner = DEFAULT_RUNNER,
) -> list[PathPoint]:
    """Compute the errors along the path, and along one of smaller bandwidths if the first is inconclusive.

    Parameters
    ----------
    model : Model
        A model on a Gaussian grid, such as `to_grid_model` returns.
    classifier : ScaledCentroid or QDA
    constants : Constants
        The corrected constants. They only set where the path lies.
    effort : int
        The factor on the points, and on the inverse square of the bandwidths.
    runner : Runner

    Returns
    -------
    list of PathPoint
        In decreasing order of bandwidth.
    """
    bandwidth = _SMALLEST_BANDWIDTH * model.bandwidth_unit / math.sqrt(effort)
    for budget in (_MAX_POINTS, 2 * _MAX_POINTS):
        max_points = min(effort * budget, MAX_EXACT_POINTS)
        bandwidth = limit_bandwidth(model, bandwidth, max_points)
        point_count = (
            _POINTS_PER_BANDWIDTH * math.sqrt(effort) * compute_rms_spacing(model) * model.bandwidth_unit / bandwidth
        )
        tasks = _build_tasks(model, bandwidth, min(point_count, max_points))
        path = runner.map(partial(_compute_point, classifier, constants), tasks, label="Testing the remainder")[::-1]
        if evaluate_quadratic_remainder(path, constants).verdict != Verdict.INCONCLUSIVE:
            break
        bandwidth /= 4
    return path


def evaluate_quadratic_remainder(path: list[PathPoint], constants: Constants) -> Remainder:
    """Test whether the errors of `path`, less the expansion with `constants`, are of smaller order than h².

    Parameters
    ----------
    path : list of PathPoint
        From `compute_quadratic_path`.
    constants : Constants
        The constants to test: corrected, as printed, or any others.

    Returns
    -------
    Remainder

    Examples
    --------
    >>> from numerics import QDA
    >>> from theory import load_model
    >>> from verify import predict_constants
    >>> model = load_model("three_cosines")
    >>> constants = predict_constants(model, classifier=QDA(2))
    >>> print(evaluate_quadratic_remainder(compute_quadratic_path(model, QDA(2), constants), constants).verdict)
    confirmed
    """
    remainders = []
    bounds = []
    sizes = []
    for point in path:
        bias_terms = _compute_terms(point.model, constants, point.bandwidth, _BIAS_TERMS)
        noise_terms = point.noise_fraction * _compute_terms(point.model, constants, point.bandwidth, _NOISE_TERMS)
        values, value_bounds = np.concatenate([bias_terms, noise_terms], axis=-1)
        remainders.append([point.errors[k].value - constants.limit[k].value - values[k].sum() for k in CLASSES])
        bounds.append([point.errors[k].bound + constants.limit[k].bound + value_bounds[k].sum() for k in CLASSES])
        sizes.append(max(_sum_magnitudes(values) / point.bandwidth**2, _get_bias_floor(point.model, constants)))
    return evaluate_remainder(path, np.array(remainders), np.array(bounds), sizes)


def _build_tasks(model: Model, bandwidth: float, point_count: float) -> list[tuple[Model, float]]:
    """The models and bandwidths of a path that ends at `bandwidth` and `point_count`, the most expensive first."""
    epsilons = [STEPS[-1] / step for step in reversed(STEPS)]
    return [(model.resized(points=math.ceil(point_count / x**2), curves=MAX_CURVES), bandwidth * x) for x in epsilons]


def _compute_point(classifier: Classifier, constants: Constants, task: tuple[Model, float]) -> PathPoint:
    model, h = task
    bias_size = _sum_magnitudes(_compute_terms(model, constants, h, _BIAS_TERMS)[0])
    bias_size = max(bias_size, _get_bias_floor(model, constants) * h**2)
    noise_size = _sum_magnitudes(_compute_terms(model, constants, h, _NOISE_TERMS)[0])
    noise_factor = bias_size / noise_size if noise_size else 1.0
    rtol = _NUMERICAL_TOLERANCE * bias_size / max(limit.value for limit in constants.limit)
    quadratic_classifier = cast(ScaledCentroid | QDA, classifier)
    errors = compute_infinite_training_errors(model, quadratic_classifier, h, noise_factor=noise_factor, rtol=rtol)
    return PathPoint(model, h, noise_factor, errors)


def _compute_terms(model: Model, constants: Constants, h: float, terms: tuple[ExpansionTerm, ...]) -> Array:
    """Evaluate `terms` at h1 = h, with the axes (value or bound, class, term)."""
    factors = np.hstack([term.order(model, h, h) for term in terms])
    rows = [np.hstack([getattr(constants, term.name)[k] for term in terms]) for k in CLASSES]
    return np.array([[[x.value for x in row] for row in rows], [[x.bound for x in row] for row in rows]]) * factors


def _sum_magnitudes(terms: Array) -> float:
    """The larger of the two classes' sums of absolute `terms`."""
    return float(np.abs(terms).sum(axis=1).max())


def _get_bias_floor(model: Model, constants: Constants) -> float:
    """A natural size of c and c1, for a model in which they vanish."""
    return max(limit.value for limit in constants.limit) * model.kernel.kappa2 / model.length**2
