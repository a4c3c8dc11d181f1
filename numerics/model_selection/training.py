"""Training on labelled curves: cross-validate the options that have several candidates, then fit."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from numerics.classifiers.base import Classifier, Score, fit_with_fallback
from numerics.classifiers.fitted import FittedClassifier
from numerics.classifiers.leave_one_out import Indices
from numerics.classifiers.registry import resolve_candidates
from numerics.data.curves import Curves
from numerics.model_selection.config import BandwidthSpec, TrainingConfig
from numerics.model_selection.criteria import resolve_criterion
from numerics.model_selection.cross_validation import Choice, CrossValidation, cross_validate, validate_labels
from numerics.smoothing.presmoothing import (
    Bandwidth,
    build_data_nodes,
    generate_candidate_bandwidths,
    parse_bandwidth,
    presmooth_curves,
)
from theory.core.errors import InputError

MAX_MAGNITUDE = 1e100
MAX_HELD_OUT = 4000
"""Of a larger sample only this many curves are left out in turn; every fit still uses all the others."""


@dataclass(frozen=True, eq=False)
class Training:
    """A fitted classifier, and how it was selected.

    Attributes
    ----------
    rule : FittedClassifier
        The smoother and the class scores.
    classifier : Classifier
        The selected classifier.
    h, h1 : float or str
        The selected bandwidths for new and for training curves.
    candidates_h, candidates_h1 : tuple
        Their candidates, in the order of the axes of `validation`.
    validation : CrossValidation or None
        None if there was only one candidate.
    """

    rule: FittedClassifier
    classifier: Classifier
    h: Bandwidth
    h1: Bandwidth
    candidates_h: tuple[Bandwidth, ...]
    candidates_h1: tuple[Bandwidth, ...]
    validation: CrossValidation | None


def train_classifier(curves: Curves, labels: ArrayLike, config: TrainingConfig, *, jobs: int | None = None) -> Training:
    """Train on curves with the labels 0, …, K − 1, smoothing with at most `jobs` threads."""
    labels = validate_labels(labels, len(curves))
    class_sizes = np.bincount(labels)
    nodes = build_data_nodes(curves, config.interval)
    resolve_criterion(config.criterion)
    _validate_magnitude(curves)
    smoother = config.resolve_smoother()
    grid = generate_candidate_bandwidths(curves, nodes, smoother)
    candidates_h = _resolve_bandwidths(config.h, "h", grid)
    candidates_h1 = _resolve_bandwidths(config.h1, "h1", grid)
    priors = config.resolve_priors(class_sizes)
    classifiers = resolve_candidates(
        config.classifier, class_sizes, len(nodes.t), priors, components=config.components, scale=config.scale
    )
    smooth_sample = partial(presmooth_curves, nodes=nodes, smoother=smoother, jobs=jobs)
    # With one candidate for h1, one smoothing serves both the validation and the fit.
    cache = {h1: smooth_sample(curves, bandwidth=h1) for h1 in candidates_h1 if len(candidates_h1) == 1}

    def fit_scores(classifier: Classifier, h1: Bandwidth) -> tuple[Score, ...]:
        coordinates = cache[h1] if cache else smooth_sample(curves, bandwidth=h1)
        return fit_with_fallback(classifier, coordinates, labels, nodes, class_sizes.tolist())

    def validate_candidates(labels: Indices) -> CrossValidation:
        rows = _select_held_out_rows(labels)
        held_out = curves.take(rows)
        layers = np.empty((len(candidates_h), len(rows), len(nodes.t)))
        for layer, h in zip(layers, candidates_h, strict=True):
            layer[:] = cache[h][rows] if h in cache else smooth_sample(held_out, bandwidth=h)
        sample = curves
        smoothed = cache
        if len(held_out) == len(curves):  # then a smoothing for h also serves for h1
            smoothed = dict(zip(candidates_h, layers, strict=True))
            smoothed |= {h1: cache[h1][rows] for h1 in cache if h1 not in smoothed}
            sample = held_out
            labels = labels[rows]
            rows = np.arange(len(rows))
        return cross_validate(
            layers,
            (smoothed[h1] if h1 in smoothed else smooth_sample(sample, bandwidth=h1) for h1 in candidates_h1),
            labels,
            nodes,
            classifiers,
            criterion=config.criterion,
            priors=priors,
            held_out=rows,
            covariance_fallback=True,
        )

    validation = None
    choice = Choice(classifiers[0], 0, 0, np.nan)
    if len(classifiers) * len(candidates_h) * len(candidates_h1) > 1:
        validation = validate_candidates(labels)
        _require_validated(validation, config, partial(fit_scores, h1=candidates_h1[0]))
        choice = validation.best()
    h = candidates_h[choice.h_index]
    h1 = candidates_h1[choice.h1_index]
    rule = FittedClassifier(fit_scores(choice.classifier, h1), nodes, h, smoother)
    return Training(rule, choice.classifier, h, h1, candidates_h, candidates_h1, validation)


@contextmanager
def name_classes_in_errors(names: Sequence[object]) -> Iterator[None]:
    """Replace each class index in the message of an `InputError` by the class's label."""
    try:
        yield
    except InputError as error:
        raise InputError(re.sub(r"\bclass (\d+)", lambda k: f"class {names[int(k[1])]!r}", str(error))) from None


def _require_validated(
    validation: CrossValidation, config: TrainingConfig, fit_scores: Callable[[Classifier], object]
) -> None:
    """Raise if no candidate could be validated, or none that uses an explicit option. A fit reports the cause."""
    has_failed = np.isnan(validation.criterion).all(axis=(1, 2))
    if has_failed.all():
        fit_scores(validation.classifiers[0])
    for option, value in (("components", config.components), ("scale", config.scale)):
        for classifier, is_failure in zip(validation.classifiers, has_failed, strict=True):
            if is_failure and value is not None and option in classifier.option_names:
                fit_scores(classifier)
                validation.best(classifier.name)


def _validate_magnitude(curves: Curves) -> None:
    """Raise if squares of the values would overflow or underflow."""
    magnitude = max(curves.y.max(), -curves.y.min())
    if magnitude > MAX_MAGNITUDE:
        index = np.searchsorted(curves.offsets, np.abs(curves.y).argmax(), side="right") - 1
        raise InputError(f"curve {index}: a value beyond ±{MAX_MAGNITUDE:g} is too large to square and sum.")
    if 0 < magnitude < 1 / MAX_MAGNITUDE:
        raise InputError(f"curves: every value is within ±{1 / MAX_MAGNITUDE:g}, too small to square; rescale them.")


def _resolve_bandwidths(spec: BandwidthSpec, name: str, grid: tuple[Bandwidth, ...]) -> tuple[Bandwidth, ...]:
    if isinstance(spec, str) and spec == "cv":
        return grid
    values = np.array(spec, dtype=object, ndmin=1)
    if not len(values):
        raise InputError(f"{name}: the list of candidates is empty.")
    return tuple(parse_bandwidth(value, name) for value in values)


def _select_held_out_rows(labels: Indices) -> Indices:
    """Return all rows, or evenly spaced ones of each class of a large sample. Sorting by class makes them slices."""
    if len(labels) <= MAX_HELD_OUT:
        return np.argsort(labels, kind="stable")
    class_rows = [np.flatnonzero(labels == k) for k in range(labels.max() + 1)]
    max_count = max(2, MAX_HELD_OUT // len(class_rows))
    return np.concatenate(
        [rows[np.linspace(0, len(rows) - 1, min(max_count, len(rows)), dtype=int)] for rows in class_rows]
    )
