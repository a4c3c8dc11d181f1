"""Conversion of arrays, lists, series and data frames to curves and their points."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from numerics.data.cells import Notation, parse_header_points
from numerics.data.curves import Curves, to_float_array
from numerics.data.dataset import Dataset
from theory.core.arrays import Array
from theory.core.errors import InputError


def to_irregular_curves(X: Any) -> Curves | None:
    """Return the curves if X is `Curves` or holds pairs (t, y) or series; None if it is a table."""
    if isinstance(X, Curves | Dataset):
        return X if isinstance(X, Curves) else X.curves
    if not isinstance(X, list | tuple) and getattr(X, "ndim", None) not in (1, 3):
        return None
    if len(X) and all(isinstance(curve, pd.Series) for curve in X):
        pairs = [(t, curve) for curve in X if (t := _parse_index_points(curve.index)) is not None]
        if len(pairs) == len(X):
            return Curves.from_pairs(pairs)
    first: Any = next(iter(X), None)
    if isinstance(first, list | tuple | np.ndarray) and len(first) and np.ndim(first[0]):
        return Curves.from_pairs(X)
    if np.ndim(first) == 1 and any(np.shape(curve) != np.shape(first) for curve in X):
        raise InputError("X: the curves differ in length, so give each with its points, as a pair (t, y).")
    return None


def check_positions(curves: Curves, count: int) -> None:
    """Raise unless the points match 0, …, count − 1, which were assigned to a training table without points."""
    start, end = curves.t.min(), curves.t.max()
    if start < -1 or end > count or end - start < (count - 1) / 2:
        raise InputError(
            f"X: the points span [{start:g}, {end:g}], but the training table had none and was put at 0, …,"
            f" {count - 1}. Give its points as t."
        )


def fill_masked_values(X: Any) -> Any:
    """Replace masked values by NaN, because scikit-learn's validation drops the mask."""
    return to_float_array(X, "X") if np.ma.isMaskedArray(X) else X


def drop_column_names(frame: Any) -> Any:
    """Remove the column names: points may repeat or change order, which scikit-learn's validation rejects."""
    return frame.set_axis(range(frame.shape[1]), axis=1) if isinstance(frame, pd.DataFrame) else np.asarray(frame)


def get_column_points(X: Any) -> Array | None:
    """Return a data frame's column names, if they are all points."""
    if not hasattr(X, "columns"):
        return None
    names = pd.Index(X.columns)
    points = _parse_index_points(names)
    if points is None and 0 < (is_text := pd.isna(pd.to_numeric(names.map(str), "coerce"))).mean() < 0.5:
        raise InputError(f"X: the column '{names[is_text.argmax()]}' is not named by a point as the rest are; drop it.")
    return points


def parse_points_from_names(names: Sequence[str]) -> Array | None:
    """Return the points of names such as X850 or 850 nm, or None if they only number the columns, as V1, V2 do."""
    points = np.array(list(parse_header_points(dict(enumerate(names)), Notation()).values()))
    is_numbering = is_consecutive_from(0, points) or is_consecutive_from(1, points)
    return None if len(points) < max(2, len(names)) or is_numbering else points


def is_consecutive_from(first: int, points: Array) -> bool:
    return np.array_equal(points, first + np.arange(len(points)))


def _parse_index_points(names: pd.Index) -> Array | None:
    """Return the names if they are all numbers or times (in days), and are not the default index of pandas."""
    if isinstance(names, pd.RangeIndex) and names.equals(pd.RangeIndex(len(names))):
        return None
    if isinstance(names, pd.PeriodIndex):
        names = names.to_timestamp()
    with suppress(InputError):
        return to_float_array(names, "X")
    with suppress(ValueError):
        return to_float_array(pd.to_datetime(names.map(str), format="ISO8601", utc=True).tz_localize(None), "X")
    return None
