"""Selection of the one layout that fits a table."""

from collections import Counter

import numpy as np

from numerics.data import cells
from numerics.data.dataset import Dataset
from numerics.data.readers.layouts.headerless import read_headerless
from numerics.data.readers.layouts.long import read_long
from numerics.data.readers.layouts.repeats import find_restart
from numerics.data.readers.layouts.row_groups import RowGroups
from numerics.data.readers.layouts.wide import find_point_column, read_columns, read_wide
from numerics.data.readers.table import Table
from theory.core.errors import InputError

_R_PREFIXES = ("x", "v")


def read_table(table: Table) -> Dataset:
    """Read the curves in the layout that the options give, or else in the only one that fits."""
    if len(table.columns) < 2:
        raise InputError(f"{table.source}: only one column; separate the cells by commas, semicolons, tabs or spaces")
    match table.layout.kind or _infer_layout(table):
        case "long":
            return read_long(table, requires_id=table.labelled)
        case "columns":
            return read_columns(table)
    return read_headerless(table) if table.header is None else read_wide(table)


def _infer_layout(table: Table) -> str:
    roles = set(table.roles.values())
    fits_wide = len(table.point_columns) >= 2
    columns = table.columns[1:] if len(table.columns) == 3 and table.is_index(table.columns[0]) else table.columns
    is_pair = len(columns) == 2 and all(table.is_numeric(column) or table.is_date(column) for column in columns)
    if table.layout.y or (is_pair and not fits_wide and not table.labelled):
        return "long"
    if table.header is None:
        return "long" if table.layout.t else "wide"
    t = find_point_column(table)
    name_counts = Counter(table.get_name(x) for x in table.columns if x != t and not table.is_index(x))
    if _fits_columns(table, t, name_counts):
        if _prefers_columns(table, t, name_counts):
            return "columns"
        if not (fits_wide and _prefers_wide(table, t, name_counts)):
            raise InputError(
                f"{table.source}: the column {table.format_columns(t)} may hold the points of one curve per column."
                " If so, give --layout columns; for one curve per row give --layout wide, and for one value per row"
                " --layout long"
            )
    if table.layout.t or not fits_wide or {"t", "y"} <= roles:
        return "long"
    if _could_be_multichannel(table):
        raise InputError(
            f"{table.source}: the columns {table.format_columns(*table.point_columns[:5])} may be points, or channels"
            " with one row per point. For one curve per row give --layout wide. Multichannel curves are not"
            " supported: choose one channel with --t and --y"
        )
    return "wide"


def _fits_columns(table: Table, t: int, name_counts: Counter[str]) -> bool:
    """Return whether column `t` could hold points, and every other column the values of a curve."""
    if table.layout.label or table.layout.id:
        return False
    has_repeated_labels = name_counts.total() > len(name_counts)
    # A role's name that repeats is a label, as in t,patient,patient,control.
    if any(role != "t" and name_counts[table.get_name(column)] == 1 for column, role in table.roles.items()):
        return False
    if table.roles.get(t) != "t":
        is_unnamed_grid = t not in table.roles and t not in table.point_columns and _is_sorted(table, t)
        if not is_unnamed_grid or _has_too_few_rows(table) or (table.labelled and not has_repeated_labels):
            return False
    elif has_repeated_labels and len(table.point_columns) < 2:
        return True
    return not any(table.is_text(column) for column in table.columns if column != t)


def _is_sorted(table: Table, column: int) -> bool:
    if table.is_date(column):
        return table.count_distinct(column) == len(table.row_numbers)
    return table.is_sorted(column)


def _has_too_few_rows(table: Table) -> bool:
    """Return whether there are so few rows under a header of points that a covariate may well be sorted."""
    return len(table.row_numbers) < 4 and len(table.point_columns) > len(table.row_numbers)


def _prefers_columns(table: Table, t: int, name_counts: Counter[str]) -> bool:
    """Return whether the names leave no doubt that each column is a curve."""
    has_repeated_labels = name_counts.total() > len(name_counts)
    fits_wide = len(table.point_columns) >= 2
    if table.roles.get(t) != "t":
        return has_repeated_labels and not fits_wide
    if min(name_counts.values(), default=0) > 1:
        return True
    has_covariates = fits_wide and len(table.point_columns) < name_counts.total()
    return not has_covariates and (has_repeated_labels or (_is_sorted(table, t) and not _has_too_few_rows(table)))


def _prefers_wide(table: Table, t: int, name_counts: Counter[str]) -> bool:
    """Return whether column `t` is an index or a covariate, and the header gives points rather than s1, s2, ..."""
    prefix, _, suffix = cells.split_affixes(table.get_name(table.point_columns[0]))
    has_point_affix = prefix in ("", *_R_PREFIXES) or cells.get_role(prefix) == "t" or bool(suffix)
    if table.roles.get(t) == "t":
        has_covariates = len(table.point_columns) < name_counts.total()
        return has_covariates or (has_point_affix and not _is_sorted(table, t))
    is_index = table.is_index(t) or (table.get_name(t) in ("X", "index") and table.is_row_number(t))
    return is_index and has_point_affix and name_counts.total() == len(name_counts)


def _could_be_multichannel(table: Table) -> bool:
    """Return whether names such as y1, y2 stand beside an id or a t that repeats as in the long layout."""
    if not any(cells.split_affixes(table.get_name(table.point_columns[0]))[::2]):
        return False
    for column, role in table.roles.items():
        if role == "id" and len(table.row_numbers) > len(table.point_columns) * table.count_distinct(column) > 0:
            return True
        if role == "t" and table.is_numeric(column):
            is_exact = cells.normalize_column_name(table.get_name(column)) == "t"
            points = np.nan_to_num(table.coerce_numbers(column), posinf=0, neginf=0)
            if is_exact or find_restart(RowGroups.create_single(len(points)), points) is not None:
                return True
    return False
