"""The sources of the curves of one replicate: a model of section 4.1, or the spectra of section 4.2."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from numerics.classifiers.leave_one_out import Indices
from numerics.data.curves import Curves
from numerics.data.sampling import build_curve_sources
from numerics.smoothing.presmoothing import build_data_nodes, build_trapezoid_nodes
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.errors import InputError
from theory.model.definition import CLASSES, Model
from verify.reproduction.protocols import TRAINING_SIZES, StudyProtocol
lazy from numerics.data.readers.files import read_curves

TEST_CURVES = 100
MASS_RANGE = (200, 500)
ADDED_NOISE_SD = (0.0, 0.2, 0.5)
"""By noise version: the paper's N(0, 0.04) and N(0, 0.25)."""
MIN_CLASS_SIZE = 6
"""Leaving one of six curves out leaves a covariance of rank 4, the smallest p of the fitted protocol."""
MIN_POINTS = 6
"""The plug-in rule fits a quartic, and needs a residual."""


class Source(Protocol):
    @property
    def nodes(self) -> QuadratureRule: ...

    def draw(self, rng: np.random.Generator) -> tuple[Curves, Indices]:
        """Return curves and their labels. A training sample of size n is the first n."""
        ...

    def get_test_rows(self, n_train: int) -> slice: ...


def _can_train(labels: Indices) -> bool:
    return bool(np.bincount(labels[: min(TRAINING_SIZES)], minlength=2).min() >= MIN_CLASS_SIZE)


@dataclass(frozen=True)
class SimulatedSource:
    """New curves from the model, each of class k with probability π_k."""

    model: Model
    protocol: StudyProtocol
    size: ClassVar[int] = max(TRAINING_SIZES) + TEST_CURVES

    @property
    def _dropped_point_count(self) -> int:
        return 0 if self.model.design.is_common else self.protocol.dropped_points

    @cached_property
    def kept_model(self) -> Model:
        """The model of the curves without the dropped points."""
        start, end = self.model.interval
        points = self.model.design.points
        margin = (end - start) * self._dropped_point_count / points
        return replace(self.model, interval=(start + margin, end - margin)).resized(
            points=points - 2 * self._dropped_point_count
        )

    @cached_property
    def nodes(self) -> QuadratureRule:
        """On the grid, a sum over the points 2i − 1. Jittered curves bend between those, and get twice as many."""
        model = self.kept_model
        step = model.length / model.design.points
        t = model.ends[0] + step * (np.arange(model.design.points) + 0.5)
        if self.model.design.is_common:
            return QuadratureRule(t, np.full(len(t), step))
        return build_trapezoid_nodes(np.linspace(t[0], t[-1], 2 * len(t) - 1))

    def draw(self, rng: np.random.Generator) -> tuple[Curves, Indices]:
        while not _can_train(labels := (rng.random(self.size) < self.model.priors[1]).astype(np.intp)):
            pass
        t, y = np.empty((2, self.size, self.model.design.points))
        for k, source in zip(CLASSES, build_curve_sources(self.model), strict=True):
            t[labels == k], y[labels == k] = source.observe(rng, int((labels == k).sum()), t.shape[1])
        kept = slice(self._dropped_point_count, t.shape[1] - self._dropped_point_count)
        return Curves.from_matrix(t[:, kept], y[:, kept]), labels

    def get_test_rows(self, n_train: int) -> slice:
        return slice(-TEST_CURVES, None)


@dataclass(frozen=True)
class Spectra:
    """The mass spectra of Table 3.

    Attributes
    ----------
    curves : Curves
        The spectra within `MASS_RANGE`, divided by `divisor`.
    labels : ndarray
        Their classes, as indices into `classes`.
    classes : tuple of str
        The two class names.
    divisor : float
        The divisor of the intensities.
    notes : tuple of str
        The reader's notes on the file.
    """

    curves: Curves
    labels: Indices
    classes: tuple[str, ...]
    divisor: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ResampledSource:
    """The spectra in a random order, with new noise. Those that are not for training are for testing."""

    spectra: Spectra
    noise_sd: float

    @cached_property
    def nodes(self) -> QuadratureRule:
        return build_data_nodes(self.spectra.curves)

    def draw(self, rng: np.random.Generator) -> tuple[Curves, Indices]:
        labels = self.spectra.labels
        while not _can_train(labels[order := rng.permutation(len(labels))]):
            pass
        curves = self.spectra.curves.take(order)
        noise = self.noise_sd * rng.standard_normal(len(curves.y))
        return Curves(curves.t, curves.y + noise, curves.offsets), labels[order]

    def get_test_rows(self, n_train: int) -> slice:
        return slice(n_train, None)


def read_spectra(path: Path | str, *, divisor: float | None = None) -> Spectra:
    """Read the spectra for Table 3, and restrict them to m/z from 200 to 500.

    Parameters
    ----------
    path : Path or str
        A table, or a directory with one subdirectory per class.
    divisor : float, optional
        The divisor of the intensities; by default the largest in that range.

    Returns
    -------
    Spectra
        The argument `spectra` of `reproduce_table`.

    Raises
    ------
    InputError
        Unless there are two classes, over 100 spectra, and at least 6 points of each in the range.

    Examples
    --------
    >>> from pathlib import Path
    >>> rows = ["cancer,1,2,3,4,5,8", "control,2,2,3,3,4,4"] * 51
    >>> _ = Path("spectra.csv").write_text("\\n".join(["label,200,250,300,350,400,450", *rows]))
    >>> spectra = read_spectra("spectra.csv")
    >>> len(spectra.curves), spectra.classes, spectra.divisor
    (102, ('cancer', 'control'), 8.0)
    """
    if divisor is not None and not 0 < divisor < np.inf:
        raise InputError(f"divisor: must be positive and finite, not {divisor:g}")
    data = read_curves(path)
    classes, labels, sizes = np.unique(np.asarray(data.labels), return_inverse=True, return_counts=True)
    if len(classes) != 2:
        raise InputError(f"{path}: Table 3 takes two classes of spectra, not {len(classes)}: {', '.join(classes[:5])}")
    if len(labels) <= max(TRAINING_SIZES):
        raise InputError(
            f"{path}: Table 3 trains on {max(TRAINING_SIZES)} spectra and tests on the rest, but there are only"
            f" {len(labels)}"
        )
    if sizes.min() * min(TRAINING_SIZES) < MIN_CLASS_SIZE * len(labels):
        raise InputError(
            f"{path}: class '{classes[sizes.argmin()]}' has {sizes.min()} of the {len(labels)} spectra, too few for a"
            f" training sample of {min(TRAINING_SIZES)} to hold {MIN_CLASS_SIZE} of them"
        )
    is_in_range = (data.curves.t >= MASS_RANGE[0]) & (data.curves.t <= MASS_RANGE[1])
    offsets = np.concatenate([[0], np.cumsum(is_in_range)])[data.curves.offsets]
    if (counts := np.diff(offsets)).min() < MIN_POINTS:
        raise InputError(
            f"{path}, {data.locations[int(counts.argmin())]}: this spectrum has {counts.min()} points with m/z from"
            f" {MASS_RANGE[0]} to {MASS_RANGE[1]}, the range that Table 3 uses; it needs at least {MIN_POINTS}"
        )
    t = data.curves.t[is_in_range]
    y = data.curves.y[is_in_range]
    divisor = divisor or float(np.abs(y).max()) or 1.0
    return Spectra(Curves(t, y / divisor, offsets), labels, tuple(classes.tolist()), divisor, data.notes)
