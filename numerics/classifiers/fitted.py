"""A trained classifier: what is needed to classify new curves, and its stored form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from numerics.classifiers.base import Score
from numerics.data.curves import Curves, to_float_array
from numerics.smoothing.base import Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import Bandwidth, parse_bandwidth, presmooth_curves
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.kernels import KERNELS


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """Smooth a curve onto the `nodes` with bandwidth `h`, and select the class whose score is lowest."""

    classes: tuple[Score, ...]
    nodes: QuadratureRule
    h: Bandwidth
    smoother: Smoother

    def compute_scores(self, curves: Curves, jobs: int | None = None) -> Array:
        """Return one row for each curve, on any points, and one column for each class."""
        return self.score_coordinates(self.smooth_curves(curves, jobs))

    def smooth_curves(self, curves: Curves, jobs: int | None = None) -> Array:
        """Return the coordinates of the curves, smoothed onto the nodes with bandwidth `h`."""
        return presmooth_curves(curves, self.nodes, self.h, self.smoother, jobs=jobs)

    def score_coordinates(self, coordinates: Array) -> Array:
        """Return `compute_scores` for the result of `smooth_curves`."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores = np.stack([score(coordinates) for score in self.classes], axis=1)
        if not (finite := np.isfinite(scores).all(axis=1)).all():
            raise InputError(f"curve {finite.argmin()}: its values are so large that its scores overflow.")
        return scores

    def predict(self, curves: Curves, jobs: int | None = None) -> NDArray[np.intp]:
        return self.compute_scores(curves, jobs).argmin(axis=1)

    def serialize(self) -> dict[str, Any]:
        """Return the content of the key "rule" in classifier.json."""
        if (kernel := get_kernel_name(self.smoother)) is None:
            raise InputError(
                f"smoother: a classifier with the smoother {self.smoother.name} cannot be saved as JSON, which stores"
                " only the local linear smoother with a named kernel; use pickle"
            )
        if any(type(score) is not Score for score in self.classes):
            raise InputError("classifier: a subclass of Score cannot be saved as JSON; use pickle")
        direction_count = max(len(score.directions) for score in self.classes)
        return {
            "mean": [score.mean.tolist() for score in self.classes],
            "weight": [float(score.weight) for score in self.classes],
            "directions": [  # padded with zeros, which add nothing to a score
                np.pad(score.directions, ((0, direction_count - len(score.directions)), (0, 0))).tolist()
                for score in self.classes
            ],
            "offset": [float(score.offset) for score in self.classes],
            "t": self.nodes.t.tolist(),
            "quadrature": self.nodes.weights.tolist(),
            "h": self.h,
            "kernel": kernel,
        }

    @classmethod
    def deserialize(cls, content: Mapping[str, Any]) -> Self:
        """Return the classifier that `serialize` stored. Raise `InputError` if it is damaged."""

        def get_entry(key: str) -> Any:
            if key not in content:
                raise InputError(f"{key}: missing from the saved classifier.")
            return content[key]

        def read_array(key: str, *shape: int | None) -> Array:
            values = to_float_array(get_entry(key), key)
            if values.ndim == len(shape) - 1 and not values.size:  # a list cannot hold the last axis of an empty array
                values = np.empty((*values.shape, shape[-1] or 0))
            if values.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, values.shape, strict=True)):
                raise InputError(f"{key}: the shape {values.shape} does not fit the rest of the saved classifier.")
            if not np.isfinite(values).all():
                raise InputError(f"{key}: the saved classifier holds a number that is not finite.")
            return values

        t = read_array("t", None)
        offsets = read_array("offset", None)
        nodes = QuadratureRule(t, read_array("quadrature", len(t)))
        if not len(t) or (np.diff(t) <= 0).any() or (nodes.weights <= 0).any():
            raise InputError("t: the saved nodes must increase and have positive weights.")
        if len(offsets) < 2:
            raise InputError("offset: a saved classifier has at least two classes.")
        means = read_array("mean", len(offsets), len(t))
        weights = read_array("weight", len(offsets))
        directions = read_array("directions", len(offsets), None, len(t))
        scores = tuple(map(Score, means, weights, directions, offsets, strict=True))
        return cls(scores, nodes, parse_bandwidth(get_entry("h"), "h"), LocalLinear(str(get_entry("kernel"))))


def get_kernel_name(smoother: Smoother) -> str | None:
    """Return the kernel's name if that specifies the smoother in a file: local linear, with a named kernel."""
    return next((name for name in KERNELS if smoother == LocalLinear(name)), None)
