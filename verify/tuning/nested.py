"""Nested cross-validation: the error of the whole procedure, its choices included, on curves that it never saw."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import betaincinv, ndtri

from numerics.classifiers.leave_one_out import Indices
from numerics.data.curves import Curves
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.training import train_classifier
from theory.core.arrays import Array
from theory.core.errors import InputError
from verify.tuning.diagnosis import INTERVAL_LEVELS, Uncertain

MIN_CURVES = 3
"""In each class: one to hold out, and two for the inner leave-one-out."""
MAX_HELD_OUT = 5_000
"""No further fold is run once this many curves have been held out."""


@dataclass(frozen=True, eq=False)
class NestedCV:
    """The result of nested cross-validation.

    Attributes
    ----------
    truth : ndarray
        The class of each held-out curve.
    predicted : dict of str to ndarray
        The class that each procedure gave it.
    groups : ndarray
        Its group. Curves of one group are not independent.
    priors : ndarray
        The weights of the classes in the errors.
    folds, folds_run : int
        The number of folds, and of those that were held out.
    """

    truth: Indices
    predicted: dict[str, Indices]
    groups: Indices
    priors: Array
    folds: int
    folds_run: int

    @property
    def _weights(self) -> Array:
        return self.priors[self.truth] / np.bincount(self.truth)[self.truth]

    def _compute_fraction(self, mask: NDArray[np.bool_]) -> float:
        return float(np.average(mask, weights=self._weights))

    @property
    def effective_size(self) -> float:
        """Kish's number of independent groups, less Nadeau and Bengio's (2003) factor for shared training curves."""
        weights = np.bincount(self.groups, self._weights)
        return float(weights.sum() ** 2 / (weights @ weights)) / (1 + self.folds_run / (self.folds - 1))

    @property
    def baseline_error(self) -> float:
        """The error of always predicting the most probable class."""
        return float(1 - self.priors.max())

    def compute_error(self, procedure: str) -> Uncertain:
        return estimate_proportion(self._compute_fraction(self.predicted[procedure] != self.truth), self.effective_size)

    def compute_excess(self, procedure: str, reference: str) -> Uncertain:
        """Return the paired difference of two procedures' errors, with Bonett and Price's interval."""
        first, second = (self.predicted[name] != self.truth for name in (procedure, reference))
        fractions = np.array([self._compute_fraction(first & ~second), self._compute_fraction(second & ~first)])
        size = self.effective_size
        worse, better = (fractions * size + 1) / (size + 2)
        centre = worse - better
        half_width = ndtri(INTERVAL_LEVELS[1]) * np.sqrt((worse + better - centre**2) / (size + 2))
        return Uncertain(float(fractions[0] - fractions[1]), max(centre - half_width, -1), min(centre + half_width, 1))

    def compute_confusion(self, procedure: str) -> Indices:
        """Return the counts by [true class, predicted class]."""
        class_count = len(self.priors)
        cells = self.truth * class_count + self.predicted[procedure]
        return np.bincount(cells, minlength=class_count**2).reshape(class_count, -1)


def estimate_proportion(fraction: float, size: float) -> Uncertain:
    """Return a fraction of `size` independent trials, with Jeffreys' interval."""
    low, high = betaincinv(fraction * size + 0.5, (1 - fraction) * size + 0.5, INTERVAL_LEVELS)
    return Uncertain(fraction, float(low) if fraction > 0 else 0.0, float(high) if fraction < 1 else 1.0)


def run_nested_cv(
    curves: Curves,
    labels: Indices,
    procedures: Mapping[str, TrainingConfig],
    *,
    priors: Array,
    ids: Sequence[str],
    folds: int = 10,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> NestedCV:
    """Train each procedure on all but one fold, and classify that fold.

    List the slowest procedure first, so that the short tasks come last and balance the load.
    """
    if folds < 2:
        raise InputError(f"folds: must be at least 2, not {folds}")
    groups = shuffle_groups(curves, labels, ids, seed)
    fold_indices = groups % folds
    sizes = np.bincount(fold_indices)
    count = min(len(sizes), 1 + int(np.searchsorted(sizes.cumsum(), MAX_HELD_OUT)))
    tasks = list(product(procedures, range(count)))
    classify = partial(_classify_fold, curves, labels, fold_indices, dict(procedures))
    results = runner.map(classify, tasks, label="Nested cross-validation", apart=True)
    rows = np.concatenate([np.flatnonzero(fold_indices == fold) for fold in range(count)])
    predicted = {name: np.concatenate(results[i * count : (i + 1) * count]) for i, name in enumerate(procedures)}
    return NestedCV(labels[rows], predicted, groups[rows], priors, len(sizes), count)


def shuffle_groups(curves: Curves, labels: Indices, ids: Sequence[str], seed: int) -> Indices:
    """Return each curve's group, numbered in random order within one class after another.

    Copies of a curve form a group, and so do curves with one id: splitting it would leak into the test fold.
    The order comes from a hash of the values, so that of the file does not matter.
    """
    salt = str(seed).encode()
    spans = map(slice, curves.offsets[:-1], curves.offsets[1:], strict=True)
    keys = np.array([hashlib.sha256(salt + curves.t[x].tobytes() + curves.y[x].tobytes()).digest() for x in spans])
    groups = np.empty(len(labels), dtype=np.intp)
    group_count = 0
    for k in range(labels.max() + 1):
        copy_ids = np.unique(keys[labels == k], return_inverse=True)[1]
        id_nodes = np.unique(np.asarray(ids)[labels == k], return_inverse=True)[1] + len(copy_ids)
        graph = coo_array((np.ones(len(copy_ids)), (copy_ids, id_nodes)), shape=2 * (2 * len(copy_ids),))
        components = connected_components(graph)[1]
        # A class with too few groups to hold one out is split more finely.
        splits = (
            np.unique(components[copy_ids], return_inverse=True)[1],
            copy_ids,
            copy_ids.argsort(kind="stable").argsort(),
        )
        rank = next((split for split in splits if split.max() + 1 >= MIN_CURVES), splits[-1])
        groups[labels == k] = group_count + rank
        group_count += int(rank.max()) + 1
    return groups


def _classify_fold(
    curves: Curves, labels: Indices, fold_indices: Indices, procedures: dict[str, TrainingConfig], task: tuple[str, int]
) -> Indices:
    name, fold = task
    is_held_out = fold_indices == fold
    try:
        training = train_classifier(curves.take(~is_held_out), labels[~is_held_out], procedures[name], jobs=1)
        return training.rule.predict(curves.take(is_held_out), jobs=1)
    except InputError as error:
        raise InputError(f"with {is_held_out.sum()} curve(s) held out to estimate the error, {error}") from None
