"""Sample files and helpers for the tests of the readers."""

from pathlib import Path

import numpy as np

FILES = Path(__file__).parent / "reference" / "files"

VALUES = np.random.default_rng(0).normal(size=(12, 6)).round(3)
LABELS = ["a"] * 6 + ["b"] * 6


def list_pairs(data):
    """Return each curve as a pair of lists (t, y)."""
    boundaries = data.curves.offsets[1:-1]
    parts = zip(np.split(data.curves.t, boundaries), np.split(data.curves.y, boundaries), strict=True)
    return [(t.tolist(), y.tolist()) for t, y in parts]


def list_expected_pairs(points=range(1, 7)):
    """Return `VALUES` in the form of `list_pairs`."""
    return [(list(points), row) for row in VALUES.tolist()]


def format_rows(rows, header=None, delimiter=","):
    """Return delimited text."""
    lines = [delimiter.join(map(str, row)) for row in rows]
    return "\n".join([header, *lines] if header else lines) + "\n"


def format_wide(header, build_row=lambda curve, values: [LABELS[curve], *values], delimiter=","):
    """Return a table with one row for each curve of `VALUES`."""
    return format_rows((build_row(curve, values) for curve, values in enumerate(VALUES.tolist())), header, delimiter)


def format_long(header, build_row=lambda curve, t, y: [curve, LABELS[curve], t, y], delimiter=","):
    """Return a table with one row for each element of `VALUES`, at t = 1, ..., 6."""
    rows = (build_row(curve, index + 1, y) for (curve, index), y in np.ndenumerate(VALUES))
    return format_rows(rows, header, delimiter)


def format_columns(header, points=range(1, 7)):
    """Return a table with one column for each curve of `VALUES`."""
    return format_rows(([t, *row] for t, row in zip(points, VALUES.T.tolist(), strict=True)), header)
