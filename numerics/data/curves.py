"""A sample of curves, each observed on its own points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.core.arrays import Array
from theory.core.errors import InputError


def to_float_array(values: ArrayLike, name: str) -> Array:
    """Convert to floats, or raise an error that names `name`. Times become days, and masked values NaN."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind == "M":
            array = array - np.datetime64("1970-01-01")
        if array.dtype.kind == "m":
            array = array / np.timedelta64(1, "D")
        if array.dtype.kind != "c":
            return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected an array of real numbers ({error}).") from None
    raise InputError(f"{name}: expected real numbers, not complex ones.")


@dataclass(frozen=True, eq=False)
class Curves:
    """A sample of curves, each observed on its own points.

    The constructor does not validate its arguments; `from_matrix` and `from_pairs` validate and sort.

    Attributes
    ----------
    t : ndarray
        The points of all curves, concatenated, in increasing order within each curve.
    y : ndarray
        The value at each point.
    offsets : ndarray of shape (n + 1,)
        Curve i is the slice offsets[i]:offsets[i + 1] of `t` and `y`.

    Examples
    --------
    >>> curves = Curves.from_pairs([([0, 1, 2], [5, 6, 7]), ([0.5], [8])])
    >>> len(curves), curves[1].y.tolist()
    (2, [8.0])
    """

    t: Array
    y: Array
    offsets: NDArray[np.int64]

    @classmethod
    def from_matrix(cls, t: ArrayLike, values: ArrayLike) -> Self:
        """Create one curve from each row of a matrix.

        Parameters
        ----------
        t : array_like of shape (m,) or (n, m)
            The points, common to all curves or one row per curve. Times become days since 1970-01-01.
        values : array_like of shape (n, m)
            The values. NaN means missing.

        Returns
        -------
        Curves

        Raises
        ------
        InputError
            If the shapes differ, a curve has no value, a point is not finite, or a value is infinite.

        Examples
        --------
        >>> Curves.from_matrix([0, 1], [[3, 4], [5, float("nan")]]).offsets.tolist()
        [0, 2, 3]
        """
        t, values = to_float_array(t, "t"), to_float_array(values, "values")
        if values.ndim != 2:
            raise InputError(f"values: expected one row per curve, but the shape is {values.shape}.")
        if t.shape not in (values.shape, values.shape[1:]):
            raise InputError(f"t: expected the shape {values.shape[1:]} or {values.shape}, not {t.shape}.")
        counts = np.full(len(values), values.shape[1])
        return cls._from_concatenated(np.broadcast_to(t, values.shape), values, counts)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[ArrayLike, ArrayLike]]) -> Self:
        """Create one curve from each pair of vectors.

        Parameters
        ----------
        pairs : iterable of (t, y)
            Each curve's points, in any order, and its values. NaN in y means missing.

        Returns
        -------
        Curves

        Raises
        ------
        InputError
            If t and y differ in length, a curve has no value, a point is not finite, or a value is infinite.

        Examples
        --------
        >>> Curves.from_pairs([([1, 0], [4, 3])]).y.tolist()
        [3.0, 4.0]
        """
        points = [np.empty(0)]
        values = [np.empty(0)]
        for i, pair in enumerate(pairs):
            try:
                t, y = pair
            except TypeError, ValueError:
                raise InputError(f"curve {i}: expected a pair (t, y).") from None
            t, y = to_float_array(t, f"curve {i}"), to_float_array(y, f"curve {i}")
            if t.ndim != 1 or t.shape != y.shape:
                raise InputError(f"curve {i}: t and y must be vectors of one length, not {t.shape} and {y.shape}.")
            points.append(t)
            values.append(y)
        counts = np.array([len(t) for t in points[1:]], dtype=np.int64)
        return cls._from_concatenated(np.concatenate(points), np.concatenate(values), counts)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the curves of all `parts`, in order."""
        counts = np.concatenate([np.diff(part.offsets) for part in parts])
        t = np.concatenate([part.t for part in parts])
        y = np.concatenate([part.y for part in parts])
        return cls(t, y, np.concatenate([[0], np.cumsum(counts)]))

    @classmethod
    def _from_concatenated(cls, t: Array, y: Array, counts: NDArray[np.int64]) -> Self:
        """Validate and sort `t` and `y`, which have one shape and hold consecutive curves. They are copied once."""
        if not len(counts):
            raise InputError("curves: there are none.")
        offsets = np.concatenate([[0], np.cumsum(counts)])

        def find_curve(index: ArrayLike) -> NDArray[np.intp]:
            return np.searchsorted(offsets, index, side="right") - 1

        observed = ~np.isnan(y)
        counts = counts - np.bincount(find_curve(np.flatnonzero(~observed)), minlength=len(counts))
        if not counts.all():
            raise InputError(f"curve {counts.argmin()}: it is empty, with no observed value.")
        t = t[observed]
        y = y[observed]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        if not (finite := np.isfinite(t)).all():
            raise InputError(f"curve {find_curve(finite.argmin())}: a point t is {t[finite.argmin()]}.")
        if not (finite := np.isfinite(y)).all():
            first = finite.argmin()
            raise InputError(f"curve {find_curve(first)}: the value at t = {t[first]:g} is infinite.")
        is_decrease = np.append(False, t[1:] < t[:-1])
        is_decrease[offsets[:-1]] = False
        for i in np.flatnonzero(np.logical_or.reduceat(is_decrease, offsets[:-1])):
            span = slice(offsets[i], offsets[i + 1])
            order = np.argsort(t[span], kind="stable")
            t[span], y[span] = t[span][order], y[span][order]
        return cls(t, y, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int]:
        """With `__getitem__`, this lets scikit-learn split the curves as it would an array."""
        return (len(self),)

    def __getitem__(self, key: Any) -> Self:
        return self.take(np.arange(len(self))[key])

    def take(self, indices: ArrayLike) -> Self:
        """Return the curves with these indices, in that order, or those that a Boolean mask selects."""
        indices = np.atleast_1d(indices)
        selected = np.arange(len(self))[indices if indices.size else slice(0)]
        counts = np.diff(self.offsets)[selected]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        source = np.arange(offsets[-1]) + np.repeat(self.offsets[selected] - offsets[:-1], counts)
        return type(self)(self.t[source], self.y[source], offsets)

    def sort_ties(self) -> Self:
        """Return the curves with the values at each repeated t in increasing order."""
        is_tie = np.append(False, self.t[1:] == self.t[:-1])
        is_tie[self.offsets[:-1]] = False
        if not is_tie.any():
            return self
        return type(self)(self.t, self.y[np.lexsort((self.y, np.cumsum(~is_tie)))], self.offsets)

    @cached_property
    def common_grid(self) -> Array | None:
        """The points, if every curve has the same ones."""
        counts = np.diff(self.offsets)
        if not len(counts) or (counts != counts[0]).any():
            return None
        rows = self.t.reshape(len(self), -1)
        # The last row decides most cases without a pass over all the points.
        return rows[0] if (rows[-1] == rows[0]).all() and (rows == rows[0]).all() else None
