"""Detection of new curves that are unlike the training curves, in their points or in their values."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from numerics.classifiers.fitted import FittedClassifier
from numerics.data.curves import Curves, to_float_array
from numerics.data.dataset import Dataset
from theory.core.arrays import Array
from theory.core.errors import InputError

OUTSIDE = "outside_interval"
LOW_COVERAGE = "low_coverage"
FAR = "far_from_classes"
FLAG_DESCRIPTIONS = {
    OUTSIDE: "lie mostly outside the training interval",
    LOW_COVERAGE: "cover little of the training interval",
    FAR: "are far from every class",
}

_QUANTILE_LEVELS = np.linspace(0, 1, 21)
_COVERAGE_FACTOR = 0.5
_DISTANCE_FACTOR = 2.0
_MAX_CURVES_PER_CLASS = 1_000
_MIN_CURVES_PER_CLASS = 10
_SIGNIFICANCE_LEVEL = 1e-3


@dataclass(frozen=True, eq=False)
class TrainingProfile:
    """What is usual among the training curves.

    Attributes
    ----------
    coverage_quantiles
        The quantiles 0, 0.05, ..., 1 of the fraction of the training interval that a curve spans.
    max_distances
        For each class, the L² distance from its mean beyond which a smoothed curve is far from it.
    """

    coverage_quantiles: Array
    max_distances: Array

    def to_json(self) -> dict[str, list[float]]:
        """Return the content of the key `training_profile` in a saved classifier."""
        return {"coverage_quantiles": self.coverage_quantiles.tolist(), "max_distances": self.max_distances.tolist()}

    @classmethod
    def from_json(cls, content: Any, class_count: int) -> Self:
        """Return the profile that `to_json` stored. Raise `InputError` if it is damaged."""
        arrays = []
        for key, size in (("coverage_quantiles", len(_QUANTILE_LEVELS)), ("max_distances", class_count)):
            array = to_float_array(content.get(key, ()) if isinstance(content, dict) else (), f"training_profile.{key}")
            if array.shape != (size,) or not (array >= 0).all():
                raise InputError(f"training_profile.{key}: expected {size} numbers that are not negative")
            arrays.append(array)
        return cls(*arrays)


def compute_coverage_quantiles(curves: Curves, nodes: Array) -> Array:
    """Return `TrainingProfile.coverage_quantiles`, which do not depend on the fitted rule."""
    return np.quantile(_compute_coverage(curves, nodes), _QUANTILE_LEVELS, method="lower")


def build_profile(
    rule: FittedClassifier, curves: Curves, labels: NDArray[np.intp], jobs: int | None = None
) -> TrainingProfile:
    """Return the profile of the curves on which `rule` was trained, smoothed as new curves are."""
    class_distances = []
    for index, score in enumerate(rule.classes):
        members = np.flatnonzero(labels == index)
        sample = curves.take(members[:: 1 + (len(members) - 1) // _MAX_CURVES_PER_CLASS])
        distances = np.linalg.norm(rule.smooth_curves(sample, jobs) - score.mean, axis=1)
        class_distances.append(distances * len(members) / (len(members) - 1))  # as if left out of the mean
    pooled_quantile = np.quantile(np.concatenate(class_distances), 0.95)
    quantiles = [
        max(np.quantile(distances, 0.95), pooled_quantile if len(distances) < _MIN_CURVES_PER_CLASS else 0.0)
        for distances in class_distances
    ]
    rounding_error = 1e-9 * max(np.linalg.norm(score.mean) for score in rule.classes)
    max_distances = _DISTANCE_FACTOR * np.array(quantiles) + rounding_error
    return TrainingProfile(compute_coverage_quantiles(curves, rule.nodes.t), max_distances)


def find_far_curves(rule: FittedClassifier, coordinates: Array, profile: TrainingProfile) -> NDArray[np.bool_]:
    """Return a mask of the smoothed curves that are farther from every class's mean than the profile allows."""
    with np.errstate(over="ignore"):
        distances = np.stack([np.linalg.norm(coordinates - score.mean, axis=1) for score in rule.classes], axis=1)
    return (distances > profile.max_distances).all(axis=1)


def flag_points(data: Dataset, nodes: Array, coverage_quantiles: Array | None) -> NDArray[np.str_]:
    """Return `OUTSIDE`, `LOW_COVERAGE` or "" for each curve. Raise `InputError` if most curves have a flag.

    Without `coverage_quantiles` the training curves may have been sparse, so low coverage is judged on all
    curves together, and only flagged.
    """
    curves = data.curves
    start, end = nodes[[0, -1]]
    margin = 1e-6 * (end - start)
    is_point_outside = (curves.t < start - margin) | (curves.t > end + margin)
    outside_counts = np.add.reduceat(is_point_outside, curves.offsets[:-1], dtype=np.intp)
    is_outside = 2 * outside_counts > np.diff(curves.offsets)
    intervals = (
        f"Their points span [{curves.t.min():g}, {curves.t.max():g}], and the training points [{start:g}, {end:g}]"
    )
    advice = "Are they in the same units? If so, run tune on the interval that both share"
    if is_outside.mean() > 0.5:
        raise InputError(f"{data.source}: the curves {FLAG_DESCRIPTIONS[OUTSIDE]}. {intervals}. {advice}")
    flags = np.where(is_outside, OUTSIDE, "")
    if coverage_quantiles is None:
        joint_span = min(curves.t.max(), end) - max(curves.t.min(), start)
        return np.where(~is_outside & (joint_span < _COVERAGE_FACTOR * (end - start)), LOW_COVERAGE, flags)
    coverage = _compute_coverage(curves, nodes)
    flags = np.where(~is_outside & (coverage < _COVERAGE_FACTOR * coverage_quantiles[1]), LOW_COVERAGE, flags)
    # Sparse training curves excuse one short curve, but not a whole sample of them.
    short_fraction = np.mean(_COVERAGE_FACTOR * coverage_quantiles <= coverage.max())
    if (flags != "").mean() > 0.5 or (short_fraction < 0.5 and short_fraction ** len(curves) < _SIGNIFICANCE_LEVEL):
        raise InputError(
            f"{data.source}: the curves cover too little of the training interval, a median of"
            f" {np.median(coverage):.0%} against {np.median(coverage_quantiles):.0%} in training. {intervals}. {advice}"
        )
    return flags


def _compute_coverage(curves: Curves, nodes: Array) -> Array:
    """Return the fraction of the nodes' interval that lies between each curve's first and last point."""
    start, end = nodes[[0, -1]]
    if start == end:
        return np.ones(len(curves))
    first = curves.t[curves.offsets[:-1]].clip(start, end)
    last = curves.t[curves.offsets[1:] - 1].clip(start, end)
    return (last - first) / (end - start)
