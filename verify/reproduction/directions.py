"""Whether the constants of the expansion explain the direction in which cross-validation moves the bandwidths."""

from collections.abc import Sequence

import numpy as np

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.registry import choose_classifier
from theory.core.errors import InputError
from theory.model.definition import Model
from theory.model.distributions import GAUSSIAN
from theory.predictions.centroid.expansion import compute_smoothing_effect
from theory.predictions.quadratic.quadratic_constants import QuadraticConstants, compute_quadratic_effect
from verify.core.theory_selection import predict_constants
from verify.reproduction.table_results import Choices, Direction
from verify.reproduction.trial import COLUMNS

MOVE_THRESHOLD = 3
"""The distance of the mean factor from 1, in standard errors, that counts as a move."""
_RELATIVE_STEP = 0.01
_MIN_GAIN = 1e-12


def predict_moves(setting: tuple[Model, Choices]) -> tuple[int, int] | str:
    """Return the descent directions of the expansion in h and h1 at the plug-in bandwidth, or why there is none.

    Each class has the weight ½, as in the CV error.
    """
    model, choices = setting
    classifier = choose_classifier(COLUMNS[choices.classifier], components=choices.components)
    first, second = (round(choices.n_train * prior) for prior in model.priors)
    model = model.resized(curves=(first, second))
    if classifier != CENTROID:  # Theorems 2 and 3 have constants only for Gaussian scores
        model = model.replace_populations(scores=GAUSSIAN)
    try:
        constants = predict_constants(model, classifier=classifier)
    except InputError as error:
        return str(error)

    def compute_effect(gamma: float, gamma1: float) -> float:
        h, h1 = gamma * choices.plug_in, gamma1 * choices.plug_in
        if isinstance(constants, QuadraticConstants):
            return float(compute_quadratic_effect(model, constants, h, h1).mean())
        return float(np.array(compute_smoothing_effect(model, constants, h, h1), dtype=float).mean())

    lower, upper = 1 - _RELATIVE_STEP, 1 + _RELATIVE_STEP
    gains = compute_effect(lower, 1) - compute_effect(upper, 1), compute_effect(1, lower) - compute_effect(1, upper)
    return _compute_sign(gains[0], _MIN_GAIN), _compute_sign(gains[1], _MIN_GAIN)


def evaluate_directions(choices: Sequence[Choices], predictions: Sequence[tuple[int, int] | str]) -> list[Direction]:
    """Return one verdict for each case, classifier and factor, over the noise versions and sample sizes."""
    directions = []
    for case, classifier in dict.fromkeys((x.case, x.classifier) for x in choices):
        matches = [
            (x, p) for x, p in zip(choices, predictions, strict=True) if (x.case, x.classifier) == (case, classifier)
        ]
        reason = next((p for _, p in matches if isinstance(p, str)), "")
        for i, factor in enumerate(("gamma", "gamma1")):
            moved = tuple(
                _compute_sign(getattr(x, factor) - 1, MOVE_THRESHOLD * getattr(x, f"{factor}_se")) for x, _ in matches
            )
            predicted = tuple(None if isinstance(p, str) else p[i] for _, p in matches)
            directions.append(
                Direction(case, classifier, factor, moved, predicted, _evaluate_agreement(moved, predicted), reason)
            )
    return directions


def _compute_sign(value: float, margin: float) -> int:
    return (value > margin) - (value < -margin)


def _evaluate_agreement(moved: Sequence[int], predicted: Sequence[int | None]) -> str:
    if all(sign is None for sign in predicted):
        return "no constants"
    agreed = [move == sign for move, sign in zip(moved, predicted, strict=True) if move and sign is not None]
    if not agreed:
        return "no clear move"
    return "explained" if all(agreed) else "partly explained" if any(agreed) else "not explained"
