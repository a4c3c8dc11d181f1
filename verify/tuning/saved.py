"""A trained classifier with its class names, and its file: plain JSON, so that loading one runs no code."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from os.path import isdir
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numerics.classifiers.fitted import FittedClassifier
from numerics.data.dataset import MAX_FILE_BYTES, Dataset
from reports.files import write_file_atomically
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError, prefix_error_location
from theory.core.file_reading import read_with_size_limit
from verify.tuning.novelty import FAR, FLAG_DESCRIPTIONS, TrainingProfile, find_far_curves, flag_points

KIND = "smoothcheck classifier"
FORMAT = 1
FILE_NAME = "classifier.json"


@dataclass(frozen=True, eq=False)
class Predictions:
    """The predicted class of each curve.

    Attributes
    ----------
    data
        The curves, with any labels spelled as the training classes are.
    labels
        The predicted labels.
    notes
        A summary of the flags, and of labels that are no training class.
    flags
        "" for a curve like the training curves. Otherwise its prediction is unreliable, and the flag is
        "outside_interval", "low_coverage" or "far_from_classes".
    """

    data: Dataset
    labels: NDArray[np.str_]
    notes: tuple[str, ...]
    flags: NDArray[np.str_]

    @property
    def correct(self) -> NDArray[np.bool_]:
        """For each curve that came with a label, whether it was given that label."""
        if self.data.labels is None:
            return np.empty(0, dtype=bool)
        return (self.labels == self.data.labels)[self.data.labels != ""]

    @property
    def accuracy(self) -> float | None:
        return float(self.correct.mean()) if self.correct.size else None


@dataclass(frozen=True, eq=False)
class TunedClassifier:
    """A trained rule with its class names.

    Attributes
    ----------
    rule
        The smoother and the class scores.
    classes
        The labels, in the order of the scores.
    positions
        `Dataset.positions` of the training data.
    description
        How the rule was trained.
    profile
        What is usual among the training curves. It is None in a classifier that release 0.2.0 saved.
    """

    rule: FittedClassifier
    classes: tuple[str, ...]
    positions: int | None
    description: str
    profile: TrainingProfile | None = None

    @validate_arguments
    def predict(self, data: Dataset, jobs: int | None = None) -> Predictions:
        """Classify the curves, and flag those unlike the training curves.

        Raises `InputError` if most curves lie outside the training interval, or cover little of it.
        """
        validate_positions(data, self.rule.nodes.t, self.positions)
        flags = flag_points(data, self.rule.nodes.t, self.profile.coverage_quantiles if self.profile else None)
        coordinates = self.rule.smooth_curves(data.curves, jobs)
        labels = np.array(self.classes)[self.rule.score_coordinates(coordinates).argmin(axis=1)]
        if self.profile:
            flags = np.where((flags == "") & find_far_curves(self.rule, coordinates, self.profile), FAR, flags)
        data, notes = match_labels(data, self.classes)
        if unknown_label := describe_unknown_label(data, self.classes):
            notes.append(f"{unknown_label}; such curves count as misclassified.")
        notes += _summarize_flags(data, flags)
        if not self.profile:
            notes.append(
                "This classifier has no training profile, so curves that are far from every class are not flagged."
                " Run tune again to add one."
            )
        return Predictions(data, labels, tuple(notes), flags)

    def save(self, path: str | Path) -> None:
        """Write the classifier as JSON. Raise `InputError` for a user-defined smoother, which JSON cannot store."""
        write_file_atomically(Path(path), self.to_json())

    def to_json(self) -> str:
        content = {
            "kind": KIND,
            "format": FORMAT,
            "version": version("smoothcheck"),
            "description": self.description,
            "classes": self.classes,
            "positions": self.positions,
            "rule": self.rule.serialize(),
            "training_profile": self.profile and self.profile.to_json(),
        }
        return json.dumps(content) + "\n"


def _summarize_flags(data: Dataset, flags: NDArray[np.str_]) -> list[str]:
    notes = []
    for flag, description in FLAG_DESCRIPTIONS.items():
        if len(indices := np.flatnonzero(flags == flag)):
            listed = ", ".join(data.ids[index] for index in indices[:10]) + (", ..." if len(indices) > 10 else "")
            notes.append(
                f"Warning: {len(indices):,} of {len(flags):,} curves {description}, so their predictions are"
                f" unreliable (flag {flag}; ids {listed})."
            )
    return notes


def match_labels(data: Dataset, classes: tuple[str, ...]) -> tuple[Dataset, list[str]]:
    """Respell each unknown label that is the same number or truth value as one absent class, and note each change.

    Programs write one value as TRUE or True, and as 01 or 1. Release 0.2.0 saved such classes in the latter spelling.
    """
    if data.labels is None:
        return data, []
    labels, codes = np.unique(data.labels, return_inverse=True)
    spellings = {label: label for label in labels.tolist()}
    absent_classes = [name for name in classes if name not in spellings]
    notes = []
    for label in sorted(spellings.keys() - classes):
        matches = [name for name in absent_classes if _parse_label(name) == _parse_label(label)]
        if len(matches) == 1:
            spellings[label] = matches[0]
            notes.append(f"The label {label!r} is read as the training class {matches[0]!r}.")
    return (replace(data, labels=np.array(list(spellings.values()))[codes]) if notes else data), notes


def _parse_label(label: str) -> float | str:
    with suppress(ValueError):
        return float(label)
    return label.casefold() if label.casefold() in ("true", "false") else label


def describe_unknown_label(data: Dataset, classes: tuple[str, ...]) -> str | None:
    """Return a message about the first label that is none of `classes`, if there is one."""
    if data.labels is None or not (is_unknown := ~np.isin(data.labels, ["", *classes])).any():
        return None
    index = int(is_unknown.argmax())
    listed = ", ".join(map(repr, classes))
    return f"{data.locate_curve(index)}: the label {str(data.labels[index])!r} is none of the training classes {listed}"


def validate_positions(data: Dataset, nodes: NDArray[np.float64], positions: int | None) -> None:
    """Raise if the new points are numbered from 1, but the training points were not."""
    if data.positions is not None and positions is None and not np.array_equal(nodes, np.arange(len(nodes)) + 1):
        raise InputError(f"{data.source}: the training curves came with their points, so give these in a header")
    if data.positions is not None and positions is None and len(nodes) != data.positions:
        raise InputError(
            f"{data.source}: {data.positions} values in each curve, where the training curves had {len(nodes)};"
            " give their points in a header"
        )


def load_classifier(path: str | Path) -> TunedClassifier:
    """Load a classifier that `smoothcheck tune` or `TunedClassifier.save` wrote.

    Parameters
    ----------
    path : str or Path
        The file, or the output directory of `tune`.

    Returns
    -------
    TunedClassifier
        The classifier, whose `predict` takes a `Dataset`.

    Raises
    ------
    InputError
        If the file is unreadable, damaged, or of a newer format.

    Examples
    --------
    >>> from numerics import Curves, Dataset, Runner
    >>> from verify import tune_curves
    >>> data = Dataset.of(Curves.from_matrix([0, 1], [[0, 1], [1, 0], [5, 6], [6, 5]]), ["a", "a", "b", "b"])
    >>> tune_curves(data, classifier="centroid", runner=Runner(jobs=1)).classifier.save("classifier.json")
    >>> load_classifier("classifier.json").predict(data).labels.tolist()
    ['a', 'a', 'b', 'b']
    """
    path = Path(path)
    path = path / FILE_NAME if isdir(path) else path
    with prefix_error_location(path):
        try:
            return _deserialize_classifier(json.loads(read_with_size_limit(path, MAX_FILE_BYTES)))
        except InputError:
            raise
        except ValueError, RecursionError, OverflowError:
            raise InputError(f"damaged, or not a classifier; give the {FILE_NAME} that `tune` wrote") from None


def _deserialize_classifier(content: Any) -> TunedClassifier:
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise InputError(f"not a classifier; give the {FILE_NAME} that `tune` wrote")
    if content.get("format") != FORMAT:
        raise InputError(f"format {content.get('format')!r}, but this release reads {FORMAT}; upgrade smoothcheck")
    for key, kind in {"rule": dict, "classes": list, "positions": int | None, "description": str}.items():
        if not isinstance(content.get(key), kind):
            raise InputError(f"{key}: missing or damaged")
    rule = FittedClassifier.deserialize(content["rule"])
    classes = tuple(content["classes"])
    if not all(isinstance(name, str) and name.encode() for name in classes) or not (
        len(set(classes)) == len(classes) == len(rule.classes)
    ):
        raise InputError(f"classes: expected {len(rule.classes)} names")
    stored_profile = content.get("training_profile")
    profile = None if stored_profile is None else TrainingProfile.from_json(stored_profile, len(classes))
    return TunedClassifier(rule, classes, content.get("positions"), content["description"], profile)
