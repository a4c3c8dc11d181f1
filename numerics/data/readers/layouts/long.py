"""Tables with one value per row, including the file of a single curve."""

from collections.abc import Sequence

import numpy as np

from numerics.data.cells import normalize_label
from numerics.data.curves import Curves
from numerics.data.dataset import Dataset, check_size, reject_empty_curves
from numerics.data.readers.layouts.repeats import resolve_repeats
from numerics.data.readers.layouts.roles import infer_label_column, reject_unused_subject_column, select_t_and_y_columns
from numerics.data.readers.layouts.row_groups import RowGroups
from numerics.data.readers.table import Names, Table
from theory.core.errors import InputError


def read_long(table: Table, *, requires_id: bool) -> Dataset:
    """Read one curve per id. Without an id column the table is one curve, unless `requires_id`."""
    id_column = table.find_column("id")
    label = table.find_column("label")
    others = [column for column in table.columns if column not in (id_column, label)]
    if id_column is None and requires_id:
        raise _create_layout_error(table)
    id_groups, id_names = _group_by_id(table, id_column, others)
    t, y = select_t_and_y_columns(table, others, id_groups)
    assigned = [column for column in (id_column, label, t, y) if column is not None]
    if len(set(assigned)) < len(assigned):
        raise InputError(f"{table.source}: --label, --id, --t and --y must name different columns")
    unused = [column for column in others if column not in (t, y) and not table.is_index(column)]
    values = table.read_numbers([y])[:, 0]
    is_observed = ~np.isnan(values)
    if table.layout.repeats != "split":
        check_size(table.source, len(id_groups), int(np.bincount(id_groups.codes, is_observed).max()))
    points = table.read_points(t)
    order = id_groups.sort_rows(points)
    tie_count = int(id_groups.count_ties(points, order).sum())
    if table.layout.t is None and tie_count == len(points) - len(id_groups) > 1:
        raise InputError(
            f"{table.source}: the column {table.format_columns(t)} is constant within each curve, so it cannot hold"
            " the points; name their column with --t"
        )
    groups, keys = resolve_repeats(table, id_groups, points, order, tie_count, unused)
    if groups is not id_groups:
        order = groups.sort_rows(points)
    ids = id_names[id_groups.codes[groups.first_rows]]
    unused = [column for column in unused if column not in keys]
    if label is None and requires_id:
        label = infer_label_column(table, unused, groups)
    labels = None if label is None else _read_curve_labels(table, label, groups, ids)
    if labels is not None and groups is id_groups:
        reject_unused_subject_column(table, [column for column in unused if column != label], groups, labels)

    first_row_numbers = table.row_numbers[groups.first_rows].tolist()
    locations = [f"row {number} (curve {name})" for number, name in zip(first_row_numbers, ids.tolist(), strict=True)]
    point_counts = np.bincount(groups.codes[is_observed], minlength=len(groups))
    reject_empty_curves(table.source, locations, point_counts)
    if not is_observed.all():
        skipped = table.row_numbers[~is_observed]
        table.notes.append(f"{len(skipped):,} row(s) have no value, the first being row {skipped[0]}.")
        order = order[is_observed[order]]
    curves = Curves(points[order], values[order], np.concatenate([[0], np.cumsum(point_counts)]))
    if tie_count:
        curves = curves.sort_ties()
    roles = {"id": id_column, "label": label, "t": t, "y": y} | {f"key {n}": key for n, key in enumerate(keys, 1)}
    schema = table.build_schema("long", roles)
    return Dataset(curves, labels, ids.tolist(), locations, table.source, tuple(table.notes), schema=schema)


def _create_layout_error(table: Table) -> InputError:
    options = [f"--{role}" for role in ("id", "t", "y") if role not in table.roles.values()]
    return InputError(
        f"{table.source}, row {table.first_row_number}: cannot tell the layout from the columns"
        f" {table.format_columns(*table.columns[:10])}. With one curve per row, the header gives each point as a"
        f" number. With one value per row, name the columns with {', '.join(options) or '--id'}. With one curve per"
        " column, give --layout columns"
    )


def _group_by_id(table: Table, id_column: int | None, other_columns: Sequence[int]) -> tuple[RowGroups, Names]:
    if id_column is None:
        _reject_unused_id_column(table, other_columns)
        return RowGroups.create_single(len(table.row_numbers)), np.array(["1"])
    codes, names = table.read_ids(id_column)
    check_size(table.source, len(names), 1)
    if (names == "").any():
        raise InputError(f"{table.locate_first((names == '')[codes], id_column)}: the curve's id is missing")
    if table.layout.id is None and len(names) == len(codes):  # a column named id may only number the rows
        table.require_unique("id", [id_column, *(x for x in other_columns if table.roles.get(x) == "id")])
    decimal_names = [name for name in names.tolist() if name.endswith(".0")]
    if duplicates := set(map(normalize_label, decimal_names)).difference(decimal_names).intersection(names.tolist()):
        name = min(duplicates)
        raise InputError(
            f"{table.source}: the ids {name!r} and '{name}.0' may be one curve or two; make them equal or distinct"
        )
    return RowGroups(codes), names


def _reject_unused_id_column(table: Table, columns: Sequence[int]) -> None:
    """Raise if a table that is read as one curve has a text column that could tell curves apart."""
    if table.layout.id is not None or table.layout.repeats is not None or table.labelled:
        return
    for column in columns:
        is_text = not (table.is_numeric(column) or table.is_date(column) or table.roles.get(column))
        if is_text and 1 < table.count_distinct(column) <= len(table.row_numbers) / 2:
            raise InputError(
                f"{table.source}: the column {table.format_columns(column)} may name the curves. Give it as --id, or"
                " --id none if the table is one curve"
            )


def _read_curve_labels(table: Table, column: int, groups: RowGroups, ids: Names) -> Names:
    """Return each curve's label. It may be given in only some of the curve's rows, but these must agree."""
    codes, names = table.read_labels(column)
    codes = np.where((names == "")[codes], -1, codes)
    labels = np.append(names, "")[groups.collect_codes(codes)]
    if (row := groups.find_variation(codes)) is not None:
        curve = groups.codes[row]
        raise InputError(
            f"{table.locate_cell(row, column)}: curve {ids[curve]} has the label {str(names[codes[row]])!r} here and"
            f" {str(labels[curve])!r} above. Each curve needs one label; if an id has several curves, give"
            " --repeats split"
        )
    return labels
