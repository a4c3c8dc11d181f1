"""Tables with one curve per row under a header of points, or one curve per column."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from numerics.data import cells
from numerics.data.curves import Curves
from numerics.data.dataset import Dataset, check_size, reject_empty_curves
from numerics.data.readers.layouts.repeats import reject_repeated_grid
from numerics.data.readers.layouts.roles import infer_label_column, reject_unused_subject_column
from numerics.data.readers.layouts.row_groups import RowGroups
from numerics.data.readers.table import Table
from theory.core.arrays import Array
from theory.core.errors import InputError

_SIGNIFICANCE_LEVEL = 1e-3
_CHANNEL_NAMES = ("channel", "dimension", "dim", "axis", "lead", "sensor")


def read_wide(table: Table) -> Dataset:
    """Read one curve per row, at the points that the header gives."""
    table.layout.reject_options(table.source, "each row is a curve", "t", "y")
    label = table.find_column("label")
    id_column = table.find_column("id")
    value_columns = [column for column in table.point_columns if column not in (label, id_column)]
    others = sorted(set(table.columns).difference(value_columns, (label, id_column)))
    _require_two_value_columns(table, value_columns)
    rows = RowGroups(np.arange(len(table.row_numbers)))
    points = table.read_header_points(value_columns)
    _reject_unnamed_value_columns(table, others, value_columns)
    if label is None:
        label = infer_label_column(table, others, rows)
    _reject_key_named_like_point(table, value_columns, label)
    others = [column for column in others if column != label]
    if id_column is None and table.layout.id is None:
        unique = (column for column in others if table.count_distinct(column) == len(rows))
        id_column = next((x for x in unique if not table.is_numeric(x) or x == table.columns[0]), None)
    if id_column is not None:
        _reject_channel_rows(table, id_column, others)
    reject_repeated_grid(table, points)
    data = read_rows(table, value_columns, points, label, id_column)
    if data.labels is not None and (id_column is None or table.count_distinct(id_column) == len(rows)):
        reject_unused_subject_column(table, others, rows, data.labels)
    return data


def _require_two_value_columns(table: Table, value_columns: Sequence[int]) -> None:
    if len(value_columns) < 2:
        raise InputError(f"{table.source}: fewer than two columns of values; separate cells by commas or tabs")


def _reject_key_named_like_point(table: Table, value_columns: Sequence[int], label: int | None) -> None:
    """Raise if the first column of values, under a default name such as 0 or V1, could hold row numbers or labels."""
    first = value_columns[0]
    if table.layout.id is None and table.is_row_number(first) and not table.is_consecutive(value_columns[1]):
        role = "id"
    elif label is None and table.layout.label is None and is_discrete(table, value_columns):
        role = "label"
    else:
        return
    raise InputError(
        f"{table.source}: the column {table.format_columns(first)} holds integers, unlike the other values. Give its"
        f" name as --{role} if it holds the {role}s, or else give --{role} none"
    )


def _reject_channel_rows(table: Table, id_column: int, columns: Sequence[int]) -> None:
    """Raise if every id has one row for each value of a column that names channels."""
    id_count = table.count_distinct(id_column)
    row_count = len(table.row_numbers)
    if table.layout.repeats is not None or not 0 < id_count < row_count:
        return
    subjects = RowGroups(table.read_ids(id_column)[0])
    for column in columns:
        names_channels = table.is_text(column) or cells.normalize_column_name(table.get_name(column)) in _CHANNEL_NAMES
        is_crossed = id_count * table.count_distinct(column) == row_count
        if names_channels and is_crossed and len(subjects.split_by(table.encode_values(column))) == row_count:
            raise InputError(
                f"{table.source}: each id repeats by the column {table.format_columns(column)}. Give --repeats split"
                " if its rows are comparable curves. Multichannel curves are not supported: keep one channel"
            )


def _reject_unnamed_value_columns(table: Table, columns: Sequence[int], value_columns: Sequence[int]) -> None:
    for column in columns:
        if table.is_index(column) or not table.is_numeric(column):
            continue
        name = table.get_name(column)
        is_among_values = value_columns[0] < column < value_columns[-1]
        is_like_point = not cells.is_text(name) or re.search(r"\d|^#", name)
        could_be_label = table.is_integer(column) and table.count_distinct(column) <= 2
        is_named_covariate = cells.is_text(name) and table.count_distinct(column) <= 2 and not is_among_values
        if (is_like_point or is_among_values) and not could_be_label and not is_named_covariate:
            raise InputError(
                f"{table.source}, row {table.first_row_number}, column {column + 1}: {name[:40]!r} does not give a"
                " point like the other columns of values. Correct it, or remove the column; multichannel curves are"
                " not supported"
            )


def is_discrete(table: Table, columns: Sequence[int]) -> bool:
    """Return whether `columns[0]` holds varying integers, more than the next columns of values explain by chance."""
    if len(columns) < 2 or not table.is_integer(columns[0]) or table.count_distinct(columns[0]) < 2:
        return False
    sample = np.concatenate([table.coerce_numbers(column, 200) for column in columns[1:11]])
    sample = sample[np.isfinite(sample)]
    integer_probability = ((sample == sample.round()).sum() + 1) / (len(sample) + 2)
    return integer_probability < 0.8 and integer_probability ** len(table.row_numbers) < _SIGNIFICANCE_LEVEL


def read_rows(
    table: Table, value_columns: Sequence[int], points: Array, label: int | None, id_column: int | None
) -> Dataset:
    """Read one curve per row, given the role of every column."""
    _require_two_value_columns(table, value_columns)
    check_size(table.source, len(table.row_numbers), len(value_columns))
    order = np.argsort(points, kind="stable")
    values = table.read_numbers([value_columns[index] for index in order])
    locations = [f"row {number}" for number in table.row_numbers.tolist()]
    reject_empty_curves(table.source, locations, np.isfinite(values).sum(axis=1))
    labels = None
    if label is not None:
        codes, names = table.read_labels(label)
        labels = names[codes]
    if id_column is None:
        ids = [str(number) for number in range(1, len(locations) + 1)]
    else:
        codes, names = table.read_ids(id_column)
        ids = names[codes].tolist()
    schema = table.build_schema("wide", {"id": id_column, "label": label}, value_columns)
    curves = Curves.from_matrix(points[order], values)
    return Dataset(curves, labels, ids, locations, table.source, tuple(table.notes), schema=schema)


def find_point_column(table: Table) -> int:
    """Return the column that holds the points if each curve is a column: the only one named like t, or the first."""
    if (t := table.find_option_column("t")) is not None:
        return t
    named = [column for column, role in table.roles.items() if role == "t"]
    return named[0] if len(named) == 1 else table.columns[0]


def _is_remark_column(table: Table, column: int, name_counts: Counter[str]) -> bool:
    is_unique_text = name_counts[table.get_name(column)] == 1 and table.is_text(column)
    return is_unique_text and not np.isfinite(table.coerce_numbers(column)).any()


def read_columns(table: Table) -> Dataset:
    """Read one curve per column, at the points in `find_point_column`. The header gives the labels or the ids."""
    table.layout.reject_options(table.source, "each column is a curve", "id", "label", "y")
    if table.header is None:
        raise InputError(f"{table.source}: --layout columns needs a header with each curve's label or id")
    t = find_point_column(table)
    name_counts = Counter(table.header)
    candidates = [column for column in table.columns if column != t and not table.is_index(column)]
    value_columns = [column for column in candidates if not _is_remark_column(table, column, name_counts)]
    if not value_columns:
        raise InputError(f"{table.source}: there is no column of values beside the points")
    check_size(table.source, len(value_columns), len(table.row_numbers))
    points = table.read_points(t)
    reject_repeated_grid(table, points)
    values = table.read_numbers(value_columns).T
    locations = [f"column {column + 1}" for column in value_columns]
    reject_empty_curves(table.source, locations, np.isfinite(values).sum(axis=1))
    ids = [cells.normalize_id(table.header[column])[: cells.MAX_NAME_LENGTH] for column in value_columns]
    has_labels = table.labelled or len(set(ids)) < len(ids)
    labels = np.array([cells.normalize_label(name, table.notation.decimal) for name in ids]) if has_labels else None
    table.notes.append(f"Each column is read as a curve, with its {'label' if has_labels else 'id'} on top.")
    schema = table.build_schema("columns", {"t": t}, value_columns)
    curves = Curves.from_matrix(points, values)
    return Dataset(curves, labels, ids, locations, table.source, tuple(table.notes), schema=schema)
