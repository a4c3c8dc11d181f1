"""Points that repeat within a curve: replicates, or the rows of several visits or channels."""

from collections.abc import Sequence

import numpy as np

from numerics.data.readers.layouts.row_groups import RowGroups
from numerics.data.readers.table import Indices, Table
from theory.core.arrays import Array
from theory.core.errors import InputError

_ADVICE = (
    "Give --repeats split if they are separate curves of one id, or --repeats pool if they are replicates within one"
    " curve. Multichannel curves are not supported: keep one channel"
)


def resolve_repeats(
    table: Table, groups: RowGroups, points: Array, order: Indices, tie_count: int, unused_columns: Sequence[int]
) -> tuple[RowGroups, list[int]]:
    """Return the rows of each curve under the option `repeats`, and the key columns that split the ids.

    `order` is the result of `groups.sort_rows`, and `tie_count` the number of rows that repeat a point.
    Without the option, raise if a key column or the order of the rows suggests several curves under one id.
    """
    keys = [] if table.layout.repeats == "pool" else _find_keys(table, groups, points, tie_count, unused_columns)
    if table.layout.repeats == "split":
        for key in keys:
            groups = groups.split_by(table.encode_values(key))
        needs_split = find_restart(groups, points) is not None or (tie_count > 0 and not keys)
        return (_split_at_restarts(table, groups, points) if needs_split else groups), keys
    if keys:
        raise InputError(
            f"{table.source}: the points t of an id repeat by the column {table.format_columns(*keys)}. {_ADVICE}"
        )
    if table.layout.repeats is None and (row := find_restart(groups, points, order)) is not None:
        raise InputError(
            f"{table.source}, row {table.row_numbers[row]}: the points t of this curve start again, as in"
            f" repeated visits. {_ADVICE}"
        )
    if tie_count:
        table.notes.append(f"{tie_count:,} row(s) repeat a point of their curve, and are read as replicates.")
    return groups, []


def reject_repeated_grid(table: Table, points: Array) -> None:
    """Raise if the points that all curves share start again and repeat, unless the option `repeats` pools them."""
    if table.layout.repeats == "pool" or find_restart(RowGroups.create_single(len(points)), points) is None:
        return
    raise InputError(
        f"{table.source}: the points start again and repeat, as with several channels or visits. Keep one of them,"
        " or give --repeats pool if they are replicates within one curve"
    )


def find_restart(groups: RowGroups, points: Array, order: Indices | None = None) -> int | None:
    """Return the first row at which a group starts another sorted run over the same range, if any.

    `order` is the result of `groups.sort_rows`. Shuffled rows have too many reversals to count as runs.
    """
    order = groups.sort_rows(points) if order is None else order
    if (np.diff(order) == 1).all():
        return None
    steps, rows = groups.compute_steps(points)
    is_reversal = steps * _find_direction(steps) < 0
    reversal_counts = np.bincount(groups.codes[rows[is_reversal]], minlength=len(groups))
    adjacent_tie_counts = np.bincount(groups.codes[rows[steps == 0]], minlength=len(groups))
    restarts = groups.count_ties(points, order) - adjacent_tie_counts >= 2 * reversal_counts
    if 0 < 4 * is_reversal.sum() < len(steps):  # runs on different points have no ties, but they interleave
        runs = _split_at_rows(groups, rows[is_reversal])
        is_switch = (np.diff(runs.codes[order]) != 0) & (np.diff(groups.codes[order]) == 0)
        switch_counts = np.bincount(groups.codes[order[1:][is_switch]], minlength=len(groups))
        restarts |= switch_counts > 5 * reversal_counts
    restart_rows = rows[is_reversal & restarts[groups.codes[rows]]]
    return int(restart_rows.min()) if len(restart_rows) else None


def _find_direction(steps: Array) -> int:
    return 1 if np.sign(steps).sum() >= 0 else -1


def _find_keys(table: Table, groups: RowGroups, points: Array, tie_count: int, columns: Sequence[int]) -> list[int]:
    """Return the columns whose values separate the repeated points, or the sorted runs, within the groups."""
    if not columns or groups.is_sorted(points):
        return []
    keys = []
    combined = groups
    for column in columns:
        codes = table.encode_values(column)
        subgroups = groups.split_by(codes)
        if not len(groups) < len(subgroups) <= len(points) / 2:
            continue
        remaining_tie_count = subgroups.count_ties(points).sum() if tie_count else 0
        if subgroups.is_sorted(points) or (tie_count >= 2 and remaining_tie_count == 0):
            return [column]
        if remaining_tie_count < tie_count:  # one part of a composite key
            keys.append(column)
            combined = combined.split_by(codes)
    separates_ties = bool(keys) and tie_count >= max(2, 1.5 * combined.count_ties(points).sum())
    return keys if separates_ties else []


def _split_at_restarts(table: Table, groups: RowGroups, points: Array) -> RowGroups:
    steps, rows = groups.compute_steps(points)
    is_reversal = steps * _find_direction(steps) <= 0
    if (steps == 0).any() or 3 * is_reversal.sum() > len(steps):
        raise InputError(
            f"{table.source}: --repeats split cannot tell which rows form a curve. Sort the rows by curve and then by"
            " t, or add a column that numbers the repeats"
        )
    return _split_at_rows(groups, rows[is_reversal])


def _split_at_rows(groups: RowGroups, first_rows: Indices) -> RowGroups:
    is_first = np.zeros(len(groups.codes), dtype=np.intp)
    is_first[first_rows] = 1
    order = np.argsort(groups.codes, kind="stable")
    run_codes = np.empty_like(is_first)
    run_codes[order] = np.cumsum(is_first[order])
    return groups.split_by(run_codes)
