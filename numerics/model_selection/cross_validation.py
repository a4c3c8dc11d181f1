"""Leave-one-out cross-validation over the classifier, h and h1 (section 4.1)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numerics.classifiers.base import Classifier
from numerics.classifiers.leave_one_out import HeldOut, Indices, LeaveOneOutClass
from numerics.classifiers.registry import ClassifierSpec, resolve_candidates
from numerics.model_selection.criteria import resolve_criterion
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError


@dataclass(frozen=True)
class Choice:
    """The candidate that cross-validation selects.

    Attributes
    ----------
    classifier : Classifier
        The selected classifier.
    h_index, h1_index : int
        The indices of h and h1 among their candidates.
    error : float
        The leave-one-out error, which the selection biases downwards.
    """

    classifier: Classifier
    h_index: int
    h1_index: int
    error: float


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The result of `cross_validate`.

    Attributes
    ----------
    classifiers : tuple of Classifier
        The candidates.
    error : ndarray
        The leave-one-out error by [classifier, h, h1]; NaN where a fit is impossible.
    criterion : ndarray
        The value that `best` minimises, of the same shape.
    """

    classifiers: tuple[Classifier, ...]
    error: Array
    criterion: Array

    def best(self, name: str | None = None) -> Choice:
        """Return the first minimum of the criterion, among the classifiers called `name` or among all."""
        is_requested = np.array([name in (None, classifier.name) for classifier in self.classifiers])
        values = np.where(is_requested[:, None, None], self.criterion, np.nan)
        if np.isnan(values).all():
            raise InputError(
                f"classifier: no {name or self.classifiers[0].name} classifier among the candidates can be fitted with"
                " a curve left out. A class has too few curves, or they vary in too few directions."
            )
        index = np.unravel_index(np.nanargmin(values.round(12)), values.shape)
        return Choice(self.classifiers[index[0]], int(index[1]), int(index[2]), float(self.error[index]))


def validate_labels(labels: ArrayLike, count: int | None = None, *, least: int = 2) -> Indices:
    """Return the labels 0, …, K − 1 of `count` curves. Require two or more classes of at least `least` curves."""
    labels = np.asarray(labels)
    if labels.ndim != 1 or count not in (None, len(labels)):
        raise InputError(f"labels: expected one for each curve, but their shape is {labels.shape}.")
    if labels.dtype.kind not in "biu" or not ((labels >= 0) & (labels < len(labels))).all():
        raise InputError("labels: expected the whole numbers 0, 1, … up to the number of classes less one.")
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        raise InputError("labels: there is only one class, and classifying takes at least two.")
    if sizes.min() < least:
        raise InputError(f"labels: class {sizes.argmin()} has {sizes.min()} curve(s), and needs at least {least}.")
    return labels.astype(np.intp)


@validate_arguments
def cross_validate(
    test: Array,
    training: Iterable[Array],
    labels: ArrayLike,
    nodes: QuadratureRule,
    classifiers: Sequence[ClassifierSpec],
    *,
    criterion: str = "count",
    priors: Sequence[float] | None = None,
    held_out: ArrayLike | None = None,
    covariance_fallback: bool = False,
) -> CrossValidation:
    """Leave out each curve in turn, for every classifier and every pair of smoothings.

    The curves may come from any smoother. Evaluate them at `nodes.t`, and apply `nodes.to_coordinates`.

    Parameters
    ----------
    test : ndarray of shape (G, n, Q)
        The coordinates of the curves under each of G candidates for h.
    training : iterable of ndarray of shape (n, Q)
        Their coordinates under each candidate for h1.
    labels : array_like of int
        The class of each curve, from 0 to K − 1.
    nodes : QuadratureRule
        The Q points and their integration weights.
    classifiers : sequence of Classifier or str
        The candidates. A name or a `Classifier` subclass stands for its `generate_candidates`.
    criterion : {"count", "smoothed"}, default "count"
        The value that `CrossValidation.best` minimises.
    priors : sequence of float, optional
        The weights of the classes' errors; equal by default. They do not enter the scores.
    held_out : array_like of int, optional
        The indices of the curves to leave out, which are then the only rows of `test`. All by default.
    covariance_fallback : bool, default False
        Whether a class that is too small for QDA's p takes the covariance of the largest class.

    Returns
    -------
    CrossValidation
        The error and the criterion by [classifier, h, h1].

    Raises
    ------
    InputError
        If the shapes do not match, a name is unknown, or a class has fewer than two curves.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import Centroid, Curves, QuadratureRule, smooth
    >>> nodes = QuadratureRule(np.linspace(0, 1, 20), np.full(20, 1 / 20))
    >>> labels = np.arange(12) % 2
    >>> curves = Curves.from_matrix(nodes.t, 5 * labels[:, None] + np.random.default_rng(0).normal(size=(12, 20)))
    >>> layers = np.array([nodes.to_coordinates(smooth(curves, nodes.t, h, "gaussian")) for h in (0.1, 0.3)])
    >>> result = cross_validate(layers, layers, labels, nodes, [Centroid(), "scaled"])
    >>> result.error.shape, result.best().error
    ((2, 2, 2), 0.0)
    """
    labels = validate_labels(labels)
    compute_criterion = resolve_criterion(criterion)
    class_sizes = np.bincount(labels)
    class_count = len(class_sizes)
    candidates = [x for spec in classifiers for x in resolve_candidates(spec, class_sizes, len(nodes.t), None)]
    rows = np.arange(len(labels)) if held_out is None else np.asarray(held_out)
    if np.shape(test)[1:] != (len(rows), len(nodes.t)):
        raise InputError(f"test: expected the shape (G, {len(rows)}, {len(nodes.t)}), not {np.shape(test)}.")
    if priors is not None and len(priors) != class_count:
        raise InputError(f"priors: {len(priors)} are given for {class_count} classes.")
    class_weights = np.full(class_count, 1 / class_count) if priors is None else np.asarray(priors)
    true_labels = labels[rows]
    weights = class_weights[true_labels] / np.bincount(true_labels)[true_labels]
    sample = HeldOut(np.asarray(test), rows, labels, nodes, covariance_fallback)
    errors = []
    values = []
    for layer in training:
        margins, is_misclassified = _compute_margins(sample, layer, candidates)
        errors.append(np.where(np.isnan(margins).any(axis=-1), np.nan, is_misclassified @ weights))
        values.append(compute_criterion(errors[-1], margins, true_labels, weights, candidates))
        del layer  # otherwise two smoothings of a large sample would be in memory at once
    return CrossValidation(tuple(candidates), np.stack(errors, axis=-1), np.stack(values, axis=-1))


def generate_class_scores(held_out: HeldOut, training: Array, classifiers: Sequence[Classifier]) -> Iterator[Array]:
    """Yield each class's leave-one-out scores (C, G, H), for one smoothing (n, Q) of the whole sample."""
    max_components = max(classifier.component_count or 0 for classifier in classifiers)
    refit_cache: dict[int, Array] = {}
    for k in range(len(held_out.class_sizes)):
        sample = LeaveOneOutClass(held_out, training, k, max_components, refit_cache)
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.array([classifier.compute_loo_scores(sample) for classifier in classifiers])
        del sample  # it holds a copy of the class's curves
        yield scores


def _compute_margins(
    held_out: HeldOut, training: Array, classifiers: Sequence[Classifier]
) -> tuple[Array, NDArray[np.bool_]]:
    """Return the margins (C, G, H) and the misclassification mask. A tie goes to the first class, as in prediction."""
    min_earlier, own, min_other = np.full((3, len(classifiers), *held_out.layers.shape[:2]), np.inf)
    for rows, scores in zip(held_out.class_rows, generate_class_scores(held_out, training, classifiers), strict=True):
        min_earlier[..., rows.own] = min_other[..., rows.own]
        own[..., rows.own] = scores[..., rows.own]
        scores[..., rows.own] = np.inf
        np.minimum(min_other, scores, out=min_other)
    return min_other - own, (min_earlier <= own) | (min_other < own)
