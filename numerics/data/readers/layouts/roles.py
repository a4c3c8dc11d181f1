"""Inference of the roles that neither an option nor a column's exact name decides."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from numerics.data.readers.layouts.row_groups import RowGroups
from numerics.data.readers.table import Names, Table
from theory.core.errors import InputError

_MIN_STEP_COUNT = 6
"""Fewer successive values are too often sorted by chance."""


def infer_label_column(table: Table, columns: Sequence[int], groups: RowGroups) -> int | None:
    """Return the only column that is constant within each curve and repeats across curves, if labels are required."""
    if not table.labelled or table.layout.label is not None:
        return None
    candidates = [
        column
        for column in columns
        if 1 < table.count_distinct(column) <= max(2, len(groups) / 2) and not _varies(table, column, groups)
    ]
    label = table.require_unique("label", candidates)
    if label is not None:
        table.notes.append(f"The labels are taken from the column {table.format_columns(label)}.")
    return label


def reject_unused_subject_column(table: Table, columns: Sequence[int], groups: RowGroups, labels: Names) -> None:
    """Raise if an unused column groups the curves within their classes: cross-validation would then leak."""
    if not table.labelled or table.layout.id is not None or not columns:
        return
    label_codes, classes = pd.factorize(labels)
    for column in columns:
        if not len(classes) < table.count_distinct(column) <= len(groups) / 2 or _varies(table, column, groups):
            continue
        subjects = RowGroups(pd.factorize(groups.collect_codes(table.encode_values(column)))[0])
        if subjects.find_variation(label_codes) is None:
            raise InputError(
                f"{table.source}: the column {table.format_columns(column)} may name subjects with repeated"
                " measurements, which must be held out together. If so, give it as --id; if not, give the curves' own"
                " column as --id, or --id none"
            )


def select_t_and_y_columns(table: Table, columns: Sequence[int], groups: RowGroups) -> tuple[int, int]:
    """Return the columns of t and y, if exactly one assignment fits the names and the data."""
    t = table.find_exact_column("t")
    y = table.find_exact_column("y")
    if t is not None and y is not None:
        return t, y
    candidates = _list_measured_columns(table, [x for x in columns if x not in (t, y)], groups, (t, y).count(None))
    t_candidates = [t] if t is not None else [x for x in candidates if table.roles.get(x) != "y"]
    y_candidates = [y] if y is not None else [x for x in candidates if not _suggests_t(table, x)]
    assignments = [(first, second) for first in t_candidates for second in y_candidates if first != second]
    if len(assignments) > 1 and any(_suggests_t(table, x) for x in t_candidates):
        t_candidates = [x for x in t_candidates if _suggests_t(table, x) or _could_be_grid(table, x, groups)]
        assignments = [assignment for assignment in assignments if assignment[0] in t_candidates]
    is_unnamed_pair = len(assignments) == 2 and len(groups) == 1 and not {*candidates} & {*table.roles}
    if len(assignments) != 1 and not is_unnamed_pair:
        options = [f"--{role}" for role, column in (("t", t), ("y", y)) if column is None]
        listed = f"any of the columns {table.format_columns(*candidates)}" if candidates else "no column"
        raise InputError(
            f"{table.source}: cannot tell the points t and the values y, which could be {listed}."
            f" Name them with {' and '.join(options)}"
        )
    inferred_t, inferred_y = assignments[0]
    if t is None and not _could_be_points(table, inferred_t, groups) and _could_be_grid(table, inferred_y, groups):
        raise InputError(
            f"{table.source}: the column {table.format_columns(inferred_y)} is ordered like points, and"
            f" {table.format_columns(inferred_t)} is not. Name the points with --t and the values with --y"
        )
    return inferred_t, inferred_y


def _list_measured_columns(table: Table, columns: Sequence[int], groups: RowGroups, required_count: int) -> list[int]:
    """Return the columns of numbers or dates, without row numbers and covariates if enough others remain."""
    measured = [
        column
        for column in columns
        if not table.is_index(column)
        and (table.roles.get(column) in ("t", "y") or table.is_numeric(column) or table.is_date(column))
    ]
    if len(measured) <= required_count:
        return measured
    varying = [x for x in measured if _varies(table, x, groups) and not (len(groups) > 1 and table.is_row_number(x))]
    return varying if len(varying) >= required_count else measured


def _varies(table: Table, column: int, groups: RowGroups) -> bool:
    return groups.find_variation(table.encode_values(column)) is not None


def _suggests_t(table: Table, column: int) -> bool:
    return table.roles.get(column) == "t" or table.is_date(column)


def _could_be_grid(table: Table, column: int, groups: RowGroups) -> bool:
    """Return whether the column is sorted within each curve, or has values that the curves share without ties."""
    values = table.coerce_numbers(column)
    if len(values) - len(groups) < _MIN_STEP_COUNT or not np.isfinite(values).all():
        return False
    if groups.is_sorted(values):
        return True
    return table.count_distinct(column) <= len(values) / 2 and not groups.count_ties(values).any()


def _could_be_points(table: Table, column: int, groups: RowGroups) -> bool:
    if table.is_date(column):
        return True
    steps, _ = groups.compute_steps(table.read_points(column))
    return bool((steps >= 0).all() or (steps <= 0).all()) or _could_be_grid(table, column, groups)
