"""The lookup from a classifier to its expansion, and the predictions that go through it."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID, Centroid
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.results import ErrorRate
from numerics.error_rates.settings import Bandwidths, check_bandwidths
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError
from theory.core.estimates import Estimate, Pair
from theory.model import validation
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.predictions.assumptions import Assumption
from theory.predictions.centroid.constants import Constants
from theory.predictions.centroid.expansion import compute_stationary_h1, theorem_error
from theory.predictions.expansions import CentroidExpansion, Expansion, QDAExpansion, ScaledCentroidExpansion
from theory.predictions.quadratic.quadratic_constants import (
    QuadraticConstants,
    compute_quadratic_effect,
    compute_stationary_bandwidths,
)
lazy from numerics.error_rates.engine_selection import simulate_whole_curve_error
lazy from numerics.error_rates.samplers.whole_curves import require_population_rule
lazy from theory.predictions.refined.refined_expansion import refined_error

EXPANSIONS: dict[type[Classifier], Callable[[Any], Expansion]] = {
    Centroid: lambda classifier: CentroidExpansion(),
    ScaledCentroid: lambda classifier: ScaledCentroidExpansion(classifier.scale, classifier.priors),
    QDA: lambda classifier: QDAExpansion(classifier.components, classifier.priors),
}
"""Keyed by the exact class, because a subclass may override the score."""


@validate_arguments
def get_expansion(model: Model, classifier: Classifier) -> Expansion:
    """Look up the expansion of a classifier's error.

    Parameters
    ----------
    model : Model
    classifier : Classifier

    Returns
    -------
    Expansion

    Raises
    ------
    InputError
        If no expansion is known for the class of `classifier`, or for the model's smoother or noise model.

    Examples
    --------
    >>> from numerics import QDA
    >>> from theory import load_model
    >>> get_expansion(load_model("three_cosines"), QDA(2))
    QDAExpansion(components=2, priors=None)
    """
    require_known_expansion(model)
    classifier_type = type(classifier)
    if classifier_type not in EXPANSIONS:
        raise InputError(
            f"no expansion is known for the classifier {classifier_type.__name__}; its actual error is still available"
        )
    return EXPANSIONS[classifier_type](classifier)


def check_theorem_assumptions(model: Model, classifier: Classifier = CENTROID) -> tuple[Assumption, ...]:
    """Return the status of each assumption of the classifier's theorem."""
    return get_expansion(model, classifier).check_assumptions(model)


def require_signal(model: Model, classifier: Classifier) -> None:
    """Raise InputError if the classifier's statistic does not separate the classes. This needs no expansion."""
    if classifier == CENTROID:
        validation.require_signal(model)
    else:
        require_population_rule(model, classifier)


@validate_arguments
def predict_constants(model: Model, *, classifier: Classifier = CENTROID, printed: bool = False) -> Constants:
    """Compute the constants of the expansion of a classifier's error.

    Parameters
    ----------
    model : Model
    classifier : Classifier
        `Centroid`, `ScaledCentroid` or `QDA`.
    printed : bool
        Use the theorem as the paper prints it, without the corrections.

    Returns
    -------
    Constants
        For the scaled centroid and QDA, with `e`, `F` and `u_j` as well.

    Raises
    ------
    InputError
        If no expansion is known for the classifier, the smoother or the noise model, or the constants do not exist.

    Examples
    --------
    >>> from theory import load_model
    >>> round(predict_constants(load_model("wrong_regime")).c[0].value, 3)
    0.188
    """
    expansion = get_expansion(model, classifier)
    if not expansion.is_linear:
        require_population_rule(model, classifier)
    return expansion.compute_constants(model, printed=printed)


def compute_stationary_points(model: Model, constants: Constants) -> Pair[float | None]:
    """The h and h1 at which the expansion is stationary, each None where it has no such point."""
    if isinstance(constants, QuadraticConstants):
        return compute_stationary_bandwidths(model, constants)
    return None, compute_stationary_h1(model, constants)


@validate_arguments
def predict_errors(
    model: Model,
    pairs: Iterable[Bandwidths],
    *,
    classifier: Classifier = CENTROID,
    printed: bool = False,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> list[ErrorRate]:
    """Evaluate the expansion (3.8) at each pair of bandwidths.

    Parameters
    ----------
    model : Model
    pairs : iterable of (float, float)
        The bandwidths (h, h1).
    classifier : Classifier
        `Centroid`, `ScaledCentroid` or `QDA`.
    printed : bool
        Use the theorem as the paper prints it. For the scaled centroid this omits e/(mh) and F/(m h1).
    seed : int
        The seed for err_k0 of the scaled centroid and QDA, which has no closed form and is simulated.
    runner : Runner

    Returns
    -------
    list of ErrorRate
        One per pair; NaN where the terms sum to a value outside [0, 1]. `se` is the uncertainty of the computed
        terms, and does not cover the remainder of (3.8).

    Raises
    ------
    InputError
        If `predict_constants` raises it, a bandwidth is not positive, or the value is outside [0, 1] at every pair.

    Examples
    --------
    >>> from theory import load_model
    >>> [rate] = predict_errors(load_model("wrong_regime"), [(0.05, 0.05)])
    >>> round(rate.overall, 2)
    0.24
    """
    constants = predict_constants(model, classifier=classifier, printed=printed)
    pairs = check_bandwidths(pairs)
    baseline = None
    if not get_expansion(model, classifier).is_linear:
        baseline = simulate_whole_curve_error(model, classifier, seed=seed, runner=runner)
    rates = [compute_expansion_rate(model, constants, pair, baseline, printed=printed) for pair in pairs]
    if rates and not any(map(_is_probability, rates)):
        first = rates[0]
        raise InputError(
            f"h, h1: the expansion does not apply at h = {first.h:g}, h1 = {first.h1:g}"
            f"{' or at any other of these pairs' if len(rates) > 1 else ''}: its terms lie outside [0, 1], so they are"
            " no error rates. It needs small h and h1, and large m·h and ν·h1. Use the actual error instead"
        )
    undefined = (math.nan, math.nan)
    return [
        rate if _is_probability(rate) else ErrorRate(rate.h, rate.h1, undefined, undefined, *undefined, rate.method)
        for rate in rates
    ]


def _is_probability(rate: ErrorRate) -> bool:
    return all(0 <= error <= 1 for error in rate.err)


def compute_expansion_rate(
    model: Model, constants: Constants, pair: Bandwidths, baseline: ErrorRate | None, *, printed: bool
) -> ErrorRate:
    """The expansion at one pair, even outside [0, 1]. `baseline` is err_k0 of the scaled centroid or QDA."""
    if baseline and isinstance(constants, QuadraticConstants):
        effect = compute_quadratic_effect(model, constants, *pair)
        first, second = (Estimate(baseline.err[k] + float(effect[k]), baseline.se[k]) for k in CLASSES)
    else:
        first, second = theorem_error(model, constants, *pair, printed=printed)
    return ErrorRate.from_bounds(model, pair, (first, second), "theorem")


def compute_refined_errors(
    model: Model, pairs: Iterable[Bandwidths], *, runner: Runner = DEFAULT_RUNNER
) -> list[ErrorRate]:
    """The refined expansion at each (h, h1)."""
    return runner.map(
        partial(_compute_refined_rate, model), check_bandwidths(pairs), label="Refined expansion", apart=True
    )


def _compute_refined_rate(model: Model, pair: Bandwidths) -> ErrorRate:
    return ErrorRate.from_bounds(model, pair, refined_error(model, *pair), "refined")
