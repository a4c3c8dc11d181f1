"""The interface of a classifier, for simulation and real data alike.

A classifier gives every class a score, and a curve goes to the class with the lowest. With two classes the paper's
statistic is score 0 minus score 1. Curves are orthonormal coordinates (`QuadratureRule.to_coordinates`) on the last
axis; leading axes run over independent training samples.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from numerics.classifiers.leave_one_out import Indices, LeaveOneOutClass
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError, prefix_error_location
lazy from theory.model.file.expressions import parse_expression

LIST_SEPARATOR = re.compile(r",(?![^()]*\))")


@dataclass(frozen=True)
class Score:
    """The score of one class: g ↦ weight ‖g − mean‖² + Σ_ℓ (g − mean, direction_ℓ)² + offset.

    Attributes
    ----------
    mean : ndarray of shape (..., Q)
        The coordinates of the class mean.
    weight : ndarray of shape (...)
        The coefficient of the squared distance.
    directions : ndarray of shape (..., p, Q)
        The coordinates of the directions; p may be 0.
    offset : ndarray of shape (...)
        The constant term.

    Examples
    --------
    >>> import numpy as np
    >>> score = Score(np.zeros(2), np.array(1.0), np.empty((0, 2)), np.array(0.5))
    >>> score(np.array([[3.0, 4.0]]))
    array([25.5])
    """

    mean: Array
    weight: Array
    directions: Array
    offset: Array

    def __call__(self, curves: Array) -> Array:
        """Return the scores (..., N) of curves (..., N, Q)."""
        centred = curves - self.mean[..., None, :]
        projections = centred @ self.directions.swapaxes(-1, -2)
        return (
            self.weight[..., None] * np.vecdot(centred, centred)
            + np.vecdot(projections, projections)
            + self.offset[..., None]
        )


class Classifier:
    """The base class of classifiers.

    A subclass defines `from_moments` if a class's score depends only on its own mean and covariance, `fit` if it
    depends on its own curves, or `fit_classes` if it depends on other classes. All other methods have defaults.
    `actual_errors` fits many training samples at once, on leading axes, so index the curves' axes from the end.

    Attributes
    ----------
    name : str
        The name in results and options; the name of the subclass by default.
    option_names : tuple of str
        Which of "components", "scale" and "priors" `from_options` takes.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import CurveClassifier, Score
    >>> class MedianCentroid(Classifier):
    ...     def fit(self, curves, nodes, k):
    ...         return Score(np.median(curves, axis=-2), np.array(1.0), curves[..., :0, :], np.array(0.0))
    >>> y = np.arange(12) % 2
    >>> X = 5 * y[:, None] + np.random.default_rng(0).normal(size=(12, 20))
    >>> CurveClassifier(MedianCentroid(), h=3, h1=[3, 6]).fit(X, y).score(X, y)
    1.0
    """

    name: ClassVar[str]
    option_names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = getattr(cls, "name", cls.__name__)
        # A downdate is derived from one score, which a subclass may change. So it is not inherited.
        cls.compute_loo_scores = vars(cls).get("compute_loo_scores", Classifier.compute_loo_scores)  # type: ignore[method-assign]

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Return the classifier for the values of `option_names` that the user set."""
        return cls(**options)

    @classmethod
    def generate_candidates(cls, class_sizes: Indices, node_count: int, **options: Any) -> list[Self]:
        """Return the instances that cross-validation chooses among, simplest first, for `from_options`' options."""
        return [cls.from_options(**options)]

    def fit_classes(self, samples: Sequence[Array], nodes: QuadratureRule) -> tuple[Score, ...]:
        """Return the score of each class k, from the smoothed training curves samples[k] of shape (..., n_k, Q)."""
        return tuple(self.fit(curves, nodes, k) for k, curves in enumerate(samples))

    def fit(self, curves: Array, nodes: QuadratureRule, k: int) -> Score:
        """Return the score of class k, from its smoothed training curves (..., n, Q), by (2.8) and (2.9)."""
        self.require_curves(curves.shape[-2], k)
        mean = curves.mean(axis=-2)
        factor = curves - mean[..., None, :]
        factor /= math.sqrt(curves.shape[-2])
        return self.from_moments(mean, factor, nodes, k)

    def from_moments(self, mean: Array, factor: Array, nodes: QuadratureRule, k: int) -> Score:
        """Return the score of class k for a mean (..., Q) and the covariance factorᵀ factor, of factor (..., r, Q).

        The true moments give the population version of the classifier, such as (2.16).
        """
        raise NotImplementedError(f"{type(self).__name__} does not define from_moments")

    def compute_loo_scores(self, sample: LeaveOneOutClass) -> Array:
        """Return the scores (G, H) of class `sample.k` for the held-out curves; NaN where a fit is impossible.

        Each curve is scored by a fit without it. The default refits; a subclass may downdate one fit instead.
        """
        try:
            if self.fits_classes_separately and not self.find_fallback_classes(sample.held_out.fallback_sizes):
                return _refit_one_class(self, sample)
            if id(self) not in sample.refit_cache:
                sample.refit_cache[id(self)] = _refit_all_classes(self, sample)
            return sample.refit_cache[id(self)][sample.k]
        except InputError:
            return np.full(sample.held_out.layers.shape[:2], np.nan)

    def require_curves(self, count: int, k: int) -> None:
        """Raise `InputError` if `count` training curves are too few for class k."""
        if count < 1:
            raise InputError(f"curves: class {k} has no training curve")

    def find_fallback_classes(self, class_sizes: Sequence[int]) -> list[int]:
        """Return the classes that are too small for their own covariance, and take that of the largest in tuning."""
        return []

    def drop_priors(self) -> Self:
        """Return the classifier with equal priors."""
        return self

    @property
    def fits_classes_separately(self) -> bool:
        """Whether the score of a class depends only on that class's curves."""
        return type(self).fit_classes is Classifier.fit_classes

    @property
    def component_count(self) -> int | None:
        """The number of principal components that the score uses, if any."""
        return None

    @property
    def label(self) -> str:
        """The classifier and its options, for display."""
        return self.name


def fit_with_fallback(
    classifier: Classifier, curves: Array, labels: Indices, nodes: QuadratureRule, fallback_sizes: Sequence[int]
) -> tuple[Score, ...]:
    """Fit all classes to curves (n, Q). A class that is too small by `fallback_sizes` contributes only its mean."""
    samples = [curves[labels == k] for k in range(labels.max() + 1)]
    fallback_means = {k: samples[k].mean(axis=0) for k in classifier.find_fallback_classes(fallback_sizes)}
    for k in fallback_means:
        samples[k] = samples[np.argmax(fallback_sizes)]
    scores = classifier.fit_classes(samples, nodes)
    return tuple(
        replace(score, mean=fallback_means[k]) if k in fallback_means else score for k, score in enumerate(scores)
    )


def _refit_one_class(classifier: Classifier, sample: LeaveOneOutClass) -> Array:
    layers = sample.held_out.layers
    nodes = sample.held_out.nodes
    curves = sample.training[sample.rows.members]
    scores = classifier.fit(curves, nodes, sample.k)(layers)
    for index, row in zip(np.arange(layers.shape[1])[sample.rows.own], sample.rows.left_out, strict=True):
        scores[:, index] = classifier.fit(np.delete(curves, row, axis=0), nodes, sample.k)(layers[:, index])
    return scores


def _refit_all_classes(classifier: Classifier, sample: LeaveOneOutClass) -> Array:
    """Return the scores (K, G, H)."""
    held_out = sample.held_out
    scores = np.empty((len(held_out.class_sizes), *held_out.layers.shape[:2]))
    for index, row in enumerate(held_out.rows):
        is_kept = np.arange(len(held_out.labels)) != row
        class_scores = fit_with_fallback(
            classifier, sample.training[is_kept], held_out.labels[is_kept], held_out.nodes, held_out.fallback_sizes
        )
        scores[:, :, index] = [score(held_out.layers[:, index]) for score in class_scores]
    return scores


def classify_scores(scores: Sequence[Score], curves: Array) -> Indices:
    return np.argmin([score(curves) for score in scores], axis=0)


def compute_total_variance(mean: Array, factor: Array, k: int) -> Array:
    total = np.vecdot(factor, factor).sum(axis=-1)
    if not (total > 1e-28 * np.vecdot(mean, mean)).all():
        raise InputError(f"curves: those of class {k} are all the same, so its covariance has rank 0")
    return total


def compute_prior_penalty(priors: tuple[float, ...] | None, k: int) -> float:
    """Return −2 log π_k: the scores of (2.14) and (2.15) are −2 log likelihood."""
    return 0.0 if priors is None else -2 * math.log(get_class_value("priors", priors, k))


def validate_priors(priors: tuple[float, ...] | None) -> None:
    if priors is not None and not (len(priors) > 1 and min(priors) > 0 and abs(sum(priors) - 1) < 1e-6):
        raise InputError(f"priors: give one positive number for each class, with sum 1, not {format_numbers(priors)}")


def get_class_value(option: str, values: tuple[float, ...], k: int) -> float:
    if k >= len(values):
        raise InputError(f"{option}: {len(values)} numbers are given, but there are more classes than that")
    return float(values[k])


def format_numbers(values: Sequence[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def format_priors(priors: tuple[float, ...] | None) -> str:
    return "" if priors is None else f", priors {format_numbers(priors)}"


def parse_numbers(option: str, text: str) -> tuple[float, ...]:
    with prefix_error_location(option):
        return tuple(float(parse_expression(part, {})) for part in LIST_SEPARATOR.split(text))
