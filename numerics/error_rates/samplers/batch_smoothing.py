"""Smoothing the curves that a simulation draws, a batch at a time."""

from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.definition import Model

MAX_SAMPLE_POINTS = 10_000_000

BATCH_POINTS = 150_000
"""Observations drawn at a time: enough to hide Python's overhead, few enough to stay in cache."""


def smooth_observed(
    model: Model, points: Array, values: Array, nodes: QuadratureRule, bandwidth: float, *, adjoint: bool = False
) -> Array:
    """Smooth `values` (curves, m, C) to (curves, Q, C), or apply the adjoint. `points` has 1 row or one per curve."""
    smoother = get_smoother(model)
    if len(points) == len(values):
        return smoother.apply_batch(points, values, nodes.t, bandwidth, adjoint=adjoint)
    operator = smoother.build_operator(points[0], nodes.t, bandwidth)
    multiply = operator.apply_adjoint if adjoint else operator.apply
    columns = multiply(values.mT.reshape(-1, values.shape[1]).T, jobs=1)
    return columns.T.reshape(len(values), -1, len(columns)).mT


def count_sample_points(model: Model, nodes: QuadratureRule, new_curve_count: int) -> int:
    """Count the values in one training sample and its new curves. Raise InputError above `MAX_SAMPLE_POINTS`."""
    curve_count = new_curve_count + sum(model.curves)
    count = curve_count * max(model.design.points, len(nodes.t), *(m for p in model.populations for m in p.points))
    if count > MAX_SAMPLE_POINTS:
        raise InputError(
            f"curves: this simulation draws every training curve, and {count:.2g} values in one sample are past its"
            f" limit of {MAX_SAMPLE_POINTS:,}; reduce curves or points"
        )
    return count
