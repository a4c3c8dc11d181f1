"""Tuning on labelled curves: the bandwidths, the classifier, its estimated error, and the theory of the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.fitted import get_kernel_name
from numerics.classifiers.leave_one_out import Indices
from numerics.classifiers.registry import is_builtin
from numerics.data.curves import Curves
from numerics.data.dataset import Dataset
from numerics.estimation.model import estimate_model
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.training import (
    Training,
    name_classes_in_errors,
    train_classifier,
)
from numerics.smoothing.base import Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import Bandwidth, build_data_nodes
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError
from verify.tuning.diagnosis import Diagnosis, Uncertain, diagnose_curves
from verify.tuning.nested import MIN_CURVES, NestedCV, run_nested_cv
from verify.tuning.novelty import build_profile, compute_coverage_quantiles, flag_points
from verify.tuning.saved import Predictions, TunedClassifier, describe_unknown_label, match_labels, validate_positions

TUNED = "tuned"
ALTERNATIVES = ("plug-in", "none")
"""The bandwidths, for h and h1 alike, that tuning is compared with."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """The result of `tune_curves`.

    Attributes
    ----------
    data : Dataset
        The training curves.
    labels : ndarray
        Their classes, as indices into `classifier.classes`.
    training : Training
        The selected classifier and bandwidths, and the cross-validation surface.
    classifier : TunedClassifier
        The fitted classifier, with `predict` and `save`.
    criterion : str
        What cross-validation minimised.
    nested : NestedCV or None
        The nested cross-validation; None if a class is too small to hold curves out.
    pair : tuple of int
        The two classes that `diagnosis` is about.
    diagnosis : Diagnosis or None
        Theorem 1, for the centroid classifier in the estimated model.
    no_model : str or None
        Why `diagnosis` is None.
    no_expansion : str or None
        For a user-defined classifier or smoother, the message that the theory does not cover it.
    test : Predictions or None
        The predictions for the test curves.
    seed : int
        The seed of the folds and the bootstrap.
    """

    data: Dataset
    labels: Indices
    training: Training
    classifier: TunedClassifier
    criterion: str
    nested: NestedCV | None
    pair: tuple[int, int]
    diagnosis: Diagnosis | None
    no_model: str | None
    no_expansion: str | None
    test: Predictions | None
    seed: int

    @property
    def error(self) -> Uncertain | None:
        """The error rate to expect on new curves."""
        return None if self.nested is None else self.nested.compute_error(TUNED)


@validate_arguments
def tune_curves(
    data: Dataset,
    test: Dataset | None = None,
    *,
    folds: int = 10,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
    **options: Any,
) -> Tuning:
    """Select and fit a classifier as `CurveClassifier` does, estimate its error, and apply the theory to the data.

    Parameters
    ----------
    data : Dataset
        The labelled training curves.
    test : Dataset, optional
        Curves to classify. They take no part in the selection.
    folds : int, default 10
        The number of outer folds of the nested cross-validation.
    seed : int, default 0
        The seed of the folds and the bootstrap.
    runner : Runner, optional
        Runs the folds.
    **options
        `classifier`, `h`, `h1`, `components`, `scale`, `smoother`, `kernel`, `criterion` and `priors`; see
        `TrainingConfig`.

    Returns
    -------
    Tuning
        The fitted `classifier`, its estimated `error`, and the `diagnosis`.

    Raises
    ------
    InputError
        If an option is invalid, a label is missing, or the test curves do not match the training curves.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import Curves, Dataset, Runner
    >>> labels = np.arange(12) % 2
    >>> values = 5 * labels[:, None] + np.random.default_rng(0).normal(size=(12, 10))
    >>> data = Dataset.of(Curves.from_matrix(np.arange(10), values), labels)
    >>> result = tune_curves(data, classifier="centroid", h=3, h1=3, folds=3, runner=Runner(jobs=1))
    >>> result.classifier.description, result.error.value
    ('centroid, h = 3, h1 = 3', 0.0)
    """
    config = TrainingConfig(**options)
    if config.interval is not None:
        raise InputError("interval: applies only to CurveClassifier; tune_curves uses the range of the points.")
    smoother = config.resolve_smoother()
    names, labels = np.unique(data.get_training_labels(), return_inverse=True)
    classes = tuple(names.tolist())
    if test is not None:
        _validate_test_curves(test, data, classes)
    sizes = np.bincount(labels)
    priors = np.array(config.resolve_priors(sizes) or [1 / len(sizes)] * len(sizes))

    def run_diagnosis(pair: tuple[int, int], runner: Runner) -> Diagnosis | str:
        if (kernel := get_kernel_name(smoother)) is None:
            return f"a model file cannot describe the smoother {smoother.name}"
        task = partial(_diagnose_pair, data.curves, labels, kernel, priors, seed)
        return runner.map(task, [pair], label="Estimating the model")[0]

    def run_training(runner: Runner) -> tuple[Training, Diagnosis | str | None]:
        task = partial(train_classifier, data.curves, config=config, jobs=1)
        [training] = runner.map(task, [labels], label="Training")
        return training, run_diagnosis((0, 1), runner) if len(sizes) == 2 else None  # else the folds select the pair

    def run_validation(runner: Runner) -> NestedCV | None:
        if sizes.min() < MIN_CURVES:
            return None
        procedures = {TUNED: config} | {name: replace(config, h=name, h1=name) for name in ALTERNATIVES}
        if type(smoother).select_plug_in_bandwidths is Smoother.select_plug_in_bandwidths:
            del procedures["plug-in"]
        return run_nested_cv(
            data.curves, labels, procedures, priors=priors, ids=data.ids, folds=folds, seed=seed, runner=runner
        )

    # In this order, an error of the whole sample is raised before one of a fold.
    stages: list[Callable[[Runner], Any]] = [run_training, run_validation]
    with name_classes_in_errors(classes):
        (training, outcome), nested = runner.run_concurrently(stages)
    pair = _find_most_confused_pair(labels, nested)
    outcome = outcome or run_diagnosis(pair, runner)
    bandwidth_description = f"h = {format_bandwidth(training.h)}, h1 = {format_bandwidth(training.h1)}"
    description = f"{format_classifier(training.classifier)}, {bandwidth_description}"
    profile = build_profile(training.rule, data.curves, labels, runner.jobs)
    tuned = TunedClassifier(training.rule, classes, data.positions, description, profile)
    return Tuning(
        data=data,
        labels=labels,
        training=training,
        classifier=tuned,
        criterion=config.criterion,
        nested=nested,
        pair=pair,
        diagnosis=None if isinstance(outcome, str) else outcome,
        no_model=outcome if isinstance(outcome, str) else None,
        no_expansion=_describe_unknown_expansion(training),
        test=None if test is None else tuned.predict(test, runner.jobs),
        seed=seed,
    )


def _describe_unknown_expansion(training: Training) -> str | None:
    extensions = []
    if not is_builtin(training.classifier):
        extensions.append(f"the classifier {type(training.classifier).__name__}")
    if type(training.rule.smoother) is not LocalLinear:
        extensions.append(f"the smoother {training.rule.smoother.name}")
    return f"No expansion is known for {' and '.join(extensions)}." if extensions else None


def _validate_test_curves(test: Dataset, data: Dataset, classes: tuple[str, ...]) -> None:
    """Raise before the training if the test curves could not be evaluated after it."""
    test.complete_labels()
    if message := describe_unknown_label(match_labels(test, classes)[0], classes):
        raise InputError(message)
    nodes = build_data_nodes(data.curves).t
    validate_positions(test, nodes, data.positions)
    flag_points(test, nodes, compute_coverage_quantiles(data.curves, nodes))


def format_classifier(classifier: Classifier) -> str:
    """Return the label without the priors, which are the same for every candidate."""
    return classifier.drop_priors().label


def format_bandwidth(bandwidth: Bandwidth) -> str:
    return bandwidth if isinstance(bandwidth, str) else f"{bandwidth:.4g}"


def _find_most_confused_pair(labels: Indices, nested: NestedCV | None) -> tuple[int, int]:
    """Return the two classes that are confused most often, or the two largest if none is."""
    sizes = np.bincount(labels)
    weight = np.add.outer(sizes, sizes) / (1 + len(labels))
    if nested:
        weight += nested.compute_confusion(TUNED) + nested.compute_confusion(TUNED).T
    return divmod(int(np.triu(weight, 1).argmax()), len(sizes))


def _diagnose_pair(
    curves: Curves, labels: Indices, kernel: str, priors: Array, seed: int, pair: tuple[int, int]
) -> Diagnosis | str:
    """Return the diagnosis, or the reason why there is none."""
    members = np.isin(labels, pair)
    curves = curves if members.all() else curves.take(members)
    prior = float(priors[pair[0]] / priors[list(pair)].sum())
    try:
        return diagnose_curves(
            estimate_model(curves, labels[members] == pair[1], kernel=kernel, prior=prior, seed=seed)
        )
    except InputError as error:
        return error.reason.rstrip(".")
