"""The integrated variance of smoothed noise and of smoothed curves."""

import numpy as np

from numerics.smoothing.base import Smoother
from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from theory.core.arrays import Array
from theory.core.vectorization import s, t
from theory.model.definition import Model

_TARGETS_PER_GROUP = 16
"""About two bandwidths of nodes, which keeps the evaluated part of the covariance close to its band."""


def integrate_noise_gain(points: Array, nodes: QuadratureRule, bandwidth: float, smoother: Smoother) -> float:
    """Return the expected squared norm of white noise of unit variance, smoothed from `points`."""
    return float(nodes.weights @ smoother.build_operator(points, nodes.t, bandwidth).compute_noise_gain())


def integrate_smoothed_variance(model: Model, k: int, points: Array, nodes: QuadratureRule, bandwidth: float) -> float:
    """Return the trace of G_k after smoothing from `points`, without a low-rank approximation of G_k."""
    covariance = model.build_function(model.populations[k].covariance, s, t)
    variances = np.empty(len(nodes.t))
    for targets, sources, matrix in get_smoother(model).build_operator(points, nodes.t, bandwidth).iterate_blocks():
        for start in range(0, len(matrix), _TARGETS_PER_GROUP):
            group = slice(start, start + _TARGETS_PER_GROUP)
            support = matrix[group].any(axis=0)
            weights = matrix[group][:, support]
            window = points[sources][support]
            variances[targets][group] = np.vecdot(weights @ covariance(window[:, None], window), weights)
    return float(nodes.weights @ variances)
