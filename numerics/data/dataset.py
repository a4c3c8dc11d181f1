"""Datasets of curves, their limits, and the options of the readers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numerics.data.cells import ROLE_NAMES, normalize_label
from numerics.data.curves import Curves
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
MAX_CURVES = 1_000_000
MAX_POINTS = 200_000
MAX_CLASSES = 100

_OPTION_CHOICES = {"decimal": (".", ","), "kind": ("wide", "long", "columns"), "repeats": ("pool", "split")}


@dataclass(frozen=True)
class Layout:
    """The options that decide what a file leaves ambiguous. None means that the reader infers the option.

    Attributes
    ----------
    label, id, t, y
        A column's name, or its number from 1. For `label` and `id`, "none" means that there is no such column.
    header
        Whether the table's first row is a header.
    decimal
        The decimal mark, "." or ",".
    sheet
        The name of a workbook's sheet.
    encoding
        The encoding of a text file.
    kind
        "wide" for a curve per row, "long" for a value per row, or "columns" for a curve per column.
    repeats
        Where an id's points repeat: "pool" for replicates within one curve, or "split" for separate curves.

    Raises
    ------
    InputError
        If `decimal`, `kind` or `repeats` is not one of its choices, or `encoding` is not a string.

    Examples
    --------
    >>> layout = Layout(label="sex", id=1, decimal=",")
    >>> layout.label, layout.id
    ('sex', '1')
    """

    label: str | None = None
    id: str | None = None
    t: str | None = None
    y: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    kind: str | None = None
    repeats: str | None = None

    def __post_init__(self) -> None:
        for role in ROLE_NAMES:
            if (column := getattr(self, role)) is not None:
                object.__setattr__(self, role, str(column))
        if not isinstance(self.encoding, str):
            raise InputError(f"--encoding: expected a name such as 'cp1252', not {self.encoding!r}")
        for option, choices in _OPTION_CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise InputError(f"{_get_flag(option)}: must be {' or '.join(map(repr, choices))}, not '{value}'")

    def reject_options(self, source: object, reason: str, *options: str) -> None:
        """Raise if one of `options` is set, since it would have no effect."""
        for option in options:
            if getattr(self, option) is not None:
                raise InputError(f"{source}: {_get_flag(option)} does not apply, because {reason}")


def _get_flag(option: str) -> str:
    return "--layout" if option == "kind" else f"--{option}"


@dataclass(frozen=True)
class Schema:
    """How a file was interpreted.

    Attributes
    ----------
    layout
        "wide", "long", "columns", "ts" or "directory".
    columns
        For each role ("id", "label", "t", "y", "key 1", ..., "unused"), the quoted names or the numbers of its columns.
    has_dates
        Whether the points were dates, and are now days since 1970-01-01.
    """

    layout: str
    columns: Mapping[str, str]
    has_dates: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """Curves in the order of their file.

    Attributes
    ----------
    curves
        The points and values.
    labels
        None if the file has no labels, and "" for a curve without one.
    ids
        Each curve's id. Repeated measurements share one.
    locations
        Each curve's location in the source, as in "row 7".
    source
        The name of the file.
    notes
        Everything that the reader skipped or inferred.
    positions
        The number of points, if the file gave none and they were numbered from 1.
    schema
        The layout and the column roles, or None for curves that come from no file.

    Raises
    ------
    InputError
        If there are more than 1,000,000 curves, or a curve has more than 200,000 points.

    Examples
    --------
    >>> from numerics import Curves
    >>> data = Dataset.of(Curves.from_matrix([0, 1], [[1, 2], [3, 4]]), ["low", "high"])
    >>> len(data), data[1].labels.tolist()
    (2, ['high'])
    """

    curves: Curves
    labels: NDArray[np.str_] | None
    ids: Sequence[str]
    locations: Sequence[str]
    source: str
    notes: tuple[str, ...] = ()
    positions: int | None = None
    schema: Schema | None = None

    def __post_init__(self) -> None:
        check_size(self.source, len(self.curves), int(np.diff(self.curves.offsets).max(initial=0)))

    def __len__(self) -> int:
        return len(self.curves)

    @property
    def shape(self) -> tuple[int]:
        """With `__getitem__`, this lets scikit-learn split the dataset as it would an array."""
        return self.curves.shape

    def __getitem__(self, key: Any) -> Self:
        indices = np.atleast_1d(np.arange(len(self))[key])
        return replace(
            self,
            curves=self.curves.take(indices),
            labels=None if self.labels is None else self.labels[indices],
            ids=[self.ids[index] for index in indices],
            locations=[self.locations[index] for index in indices],
        )

    @classmethod
    @validate_arguments
    def of(cls, curves: Curves, labels: ArrayLike | None = None, name: str = "curves") -> Self:
        """Create a dataset from curves in memory. Their ids count from 0.

        Parameters
        ----------
        curves : Curves
            The n curves.
        labels : array_like of shape (n,), optional
            The labels, which are converted to text.
        name : str
            The name in messages and reports.

        Returns
        -------
        Dataset

        Raises
        ------
        InputError
            If there is not exactly one label per curve.

        Examples
        --------
        >>> from numerics import Curves
        >>> Dataset.of(Curves.from_matrix([0, 1], [[1, 2], [3, 4]]), [0, 1.0]).labels.tolist()
        ['0', '1']
        """
        texts = None
        if labels is not None:
            if (values := np.asarray(labels, dtype=object)).shape != curves.shape:
                raise InputError(f"labels: expected one for each of the {len(curves):,} curves, not {values.shape}")
            texts = np.array(["" if label is None else normalize_label(str(label)) for label in values])
        ids = list(map(str, range(len(curves))))
        return cls(curves, texts, ids, [f"curve {i}" for i in ids], name)

    def locate_curve(self, index: int) -> str:
        """Return the curve's source and location, for messages."""
        return f"{self.source}, {self.locations[index]}"

    def complete_labels(self) -> NDArray[np.str_]:
        """Return the labels. Raise InputError if a curve has none."""
        if self.labels is None:
            raise InputError(f"{self.source}: no column holds the labels; call it 'label', or name it with --label")
        if (missing := self.labels == "").any():
            raise InputError(f"{self.locate_curve(int(missing.argmax()))}: the label is missing (empty, or NA)")
        return self.labels

    def get_training_labels(self, min_count: int = 2) -> NDArray[np.str_]:
        """Return the labels. Raise unless they form two or more classes of at least `min_count` curves."""
        labels = self.complete_labels()
        counts = Counter(labels.tolist())
        if len(counts) == 1:
            raise InputError(f"{self.source}: only one class, {str(labels[0])!r}; a classifier needs at least two")
        if len(counts) > MAX_CLASSES:
            raise InputError(
                f"{self.source}: {len(counts):,} different labels are past the limit of {MAX_CLASSES} classes."
                " If the labels are in another column, name it with --label"
            )
        canonical_spellings: dict[str, str] = {}
        for label, count in counts.most_common():
            canonical = canonical_spellings.setdefault(
                re.sub(r"\s+|\.$", "", unicodedata.normalize("NFKC", label).casefold()), label
            )
            # Classes such as AA, Aa and aa are real; a rare second spelling is a typing error.
            if count < max(min_count, counts[canonical] / 5) and canonical != label:
                cause = f"the label {label!r} looks like another spelling of {canonical!r}; make them equal or distinct"
            elif count < min_count:
                size = "one curve" if count == 1 else f"{count} curves"
                cause = f"the class {label!r} has only {size}; each class needs at least {min_count}"
            else:
                continue
            raise InputError(f"{self.locate_curve(int((labels == label).argmax()))}: {cause}")
        return labels


def check_size(source: object, curve_count: int, point_count: int) -> None:
    if curve_count > MAX_CURVES:
        raise InputError(f"{source}: {curve_count:,} curves are past the limit of {MAX_CURVES:,}")
    if point_count > MAX_POINTS:
        raise InputError(f"{source}: {point_count:,} points in one curve are past the limit of {MAX_POINTS:,}")


def check_cells(source: object, cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(f"{source}: more than the limit of {MAX_CELLS:,} cells")


def reject_empty_curves(source: str, locations: Sequence[str], point_counts: NDArray[np.intp]) -> None:
    """Raise if a curve has no observed value."""
    if not point_counts.all():
        location = locations[int(point_counts.argmin())]
        raise InputError(f"{source}, {location}: the curve is empty, with no observed value")
