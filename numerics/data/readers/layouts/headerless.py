"""Tables with one curve per row and no header, as in the UCR archive. The points are 1, 2, ..."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numerics.data.dataset import Dataset
from numerics.data.readers.layouts.wide import is_discrete, read_rows
from numerics.data.readers.table import Table
from theory.core.errors import InputError

_MIN_ROW_COUNT = 10
"""Fewer rows cannot show that a column is sorted, or contradict the convention that the label comes first."""


def read_headerless(table: Table) -> Dataset:
    """Read one curve per row, with an optional id first and an optional label first or last."""
    layout = table.layout
    label = table.find_option_column("label")
    id_column = table.find_option_column("id")
    columns = [x for x in range(table.columns[0], table.columns[-1] + 1) if x not in (label, id_column)]
    if layout.id is None and _starts_with_id(table, columns):
        id_column = columns.pop(0)
        table.notes.append(f"Column {id_column + 1} is taken as the ids; give --id none if it holds values.")
    if layout.label is None and len(columns) > 1 and _expects_label(table, columns):
        label = _infer_label_column(table, columns)
        if label is None and table.labelled:
            raise InputError(
                f"{table.source}: the table has no header, and neither its first nor its last column looks like"
                " labels. Give their column's number with --label, or --header if the first row is a header"
            )
        if label is not None and label != columns[0]:
            table.notes.append("The labels are taken from the last column.")
        columns = [column for column in columns if column != label]
    if table.positions is None and layout.id is None:
        _reject_key_among_values(table, columns)
    if table.positions is not None and columns:
        columns = _match_training_width(table, columns, table.positions, label)
    table.notes.append(f"There is no header, so the points are numbered from 1 to {len(columns)}.")
    data = read_rows(table, columns, np.arange(1.0, len(columns) + 1), label, id_column)
    return replace(data, positions=len(columns))


def _starts_with_id(table: Table, columns: Sequence[int]) -> bool:
    if len(columns) < 3:
        return False
    if table.is_row_number(columns[0]):
        return not table.is_consecutive(columns[1])
    return table.is_text(columns[0]) and table.count_distinct(columns[0]) == len(table.row_numbers) >= 4


def _expects_label(table: Table, columns: Sequence[int]) -> bool:
    """Return False only if the training width accounts for all columns, and no end of the table is a label."""
    if table.labelled or len(columns) != table.positions:
        return True
    if is_discrete(table, columns) or table.is_text(columns[0]):
        return True
    if columns[-1] + 1 < table.width and table.is_integer(columns[0]):
        raise InputError(
            f"{table.source}: the last column is blank, so the first may hold labels or values;"
            f" give --label {columns[0] + 1} or --label none"
        )
    return False


def _infer_label_column(table: Table, columns: Sequence[int]) -> int | None:
    """Return the end of the table that is more like labels. Raise if both ends fit equally well."""
    is_training = table.labelled and table.positions is None
    filled = [column for column in columns if table.has_values[column]]
    if len(filled) < 2:
        return None
    ends = {filled[0]: filled, filled[-1]: filled[::-1]}
    scores = {column: _score_label_column(table, inward, is_training) for column, inward in ends.items()}
    best = [column for column, score in scores.items() if score == max(scores.values()) and any(score)]
    if len(best) == 2 and len(table.row_numbers) < _MIN_ROW_COUNT and not any(scores[best[0]][:2]):
        return best[0]
    return table.require_unique("label", best)


def _score_label_column(table: Table, columns: Sequence[int], is_training: bool) -> tuple[bool, ...]:
    """Return the evidence that `columns[0]` holds labels, strongest first. The other columns are its neighbours."""
    column = columns[0]
    distinct_count = table.count_distinct(column)
    row_count = len(table.row_numbers)
    if is_training and distinct_count > max(2, row_count / 2):
        return (False,) * 4
    is_complete = bool((table.encode_values(column) >= 0).all())
    repeats = is_complete and 1 < distinct_count <= row_count / 2
    is_unlike_values = is_discrete(table, columns) or (
        repeats and 2 * distinct_count < table.count_distinct(columns[1])
    )
    is_integer = table.is_integer(column)
    return not table.is_numeric(column), is_unlike_values and is_integer, is_integer and repeats, is_integer or repeats


def _reject_key_among_values(table: Table, columns: Sequence[int]) -> None:
    """Raise if the first or last column of values could be an id, a second label or a key."""
    for inward in (columns, columns[::-1]) if len(columns) >= 2 else ():
        is_sorted = len(table.row_numbers) >= _MIN_ROW_COUNT and table.is_sorted(inward[0])
        if (is_sorted and table.is_integer(inward[0])) or is_discrete(table, inward):
            raise InputError(
                f"{table.source}: column {inward[0] + 1} holds integers unlike the other values, as an id or an index"
                f" does. Give --id {inward[0] + 1}, or --id none if they are values. With one value per row, give"
                " --id, --t and --y"
            )


def _match_training_width(table: Table, columns: list[int], width: int, label: int | None) -> list[int]:
    """Return `width` columns of values. Only trailing columns without values can be added or removed."""
    if label is None or label < columns[0]:
        blank_columns = [x for x in range(columns[-1] + 1, table.width) if not table.has_values[x]]
        columns = columns + blank_columns[: max(0, width - len(columns))]
    if len(columns) < width or table.has_values[columns[width:]].any():
        raise InputError(
            f"{table.source}: {len(columns)} values in each row, where the training curves had {width}. Pad the rows"
            " with NA, or add a header with their points and give --header. --label and --id take a column's number,"
            " or none"
        )
    return columns[:width]
