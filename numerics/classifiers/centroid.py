"""The centroid classifier."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from numerics.classifiers.base import Classifier, Score
from numerics.classifiers.leave_one_out import LeaveOneOutClass
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array


@dataclass(frozen=True)
class Centroid(Classifier):
    """The centroid classifier (2.13): the score is the squared distance from the class mean.

    Examples
    --------
    >>> from numerics import CurveClassifier
    >>> X = [[0, 1, 0], [1, 0, 0], [0, 0, 2], [5, 6, 5], [7, 5, 5], [5, 5, 8]]
    >>> CurveClassifier(Centroid(), h="none", h1="none").fit(X, list("aaabbb")).predict([[6, 6, 6]])
    array(['b'], dtype='<U1')
    """

    name: ClassVar[str] = "centroid"

    def fit(self, curves: Array, nodes: QuadratureRule, k: int) -> Score:
        return self.from_moments(curves.mean(axis=-2), curves[..., :0, :], nodes, k)

    def from_moments(self, mean: Array, factor: Array, nodes: QuadratureRule, k: int) -> Score:
        return Score(mean, np.ones(mean.shape[:-1]), factor[..., :0, :], np.zeros(mean.shape[:-1]))

    def compute_loo_scores(self, sample: LeaveOneOutClass) -> Array:
        return sample.distances


CENTROID = Centroid()
