"""A table's columns: their types, and their cells as numbers, points, labels or ids."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from numerics.data import cells, dataset
from numerics.data.dataset import Layout, Schema, check_size
from numerics.data.readers import dates
from numerics.data.readers.header import is_strictly_monotonic, locate_table
from numerics.data.readers.named_columns import NamedColumns
from numerics.data.readers.sheets import Row, Sheet, measure_width
from theory.core.arrays import Array
from theory.core.errors import InputError

type Indices = NDArray[np.intp]
type Names = NDArray[np.str_]

_SUMMARY_NAMES = ("total", "totals", "sum", "mean", "average")
_SAMPLE_SIZE = 50


class Table(NamedColumns):
    """The parsed table of a sheet.

    `labelled` and `positions` are the arguments of `read_curves`.
    """

    def __init__(self, sheet: Sheet, layout: Layout, *, labelled: bool = True, positions: int | None = None) -> None:
        super().__init__(sheet.source, layout)
        self.labelled = labelled
        self.positions = positions
        self.has_dates = False
        self._sheet = sheet
        expects_points = not labelled and positions is None
        region = locate_table(sheet, self._get_name_role, has_header=layout.header, expects_points=expects_points)
        self._region = region
        self.has_row_names = region.has_row_names
        self.notes = list(region.notes)
        self.first_row_number = region.leading_rows[0].number
        self.header = _clean_header(region.header) if region.header else None
        self._check_point_limit()
        self._text_columns = self._select_named_text_columns()
        self.notation = cells.infer_notation(self.source, self._sample_numeric_cells(), layout.decimal)
        self._check_row_limit()
        self._text_columns |= self._select_unnamed_text_columns()
        self._frame = sheet.read_frame(region, self._text_columns, self.notation.decimal)
        self._drop_repeated_headers()
        self.row_numbers: NDArray[np.int64] = self._frame.index.to_numpy()
        self.width: int = self._frame.shape[1]
        if self.header is not None:
            self.header += [""] * (self.width - len(self.header))
        self.has_values: NDArray[np.bool_] = self._frame.notna().to_numpy().any(axis=0)
        if not self.has_values.any():
            raise InputError(f"{self.source}: every value is missing")
        # A column of NA belongs to the table; only a blank one does not.
        self.columns = [
            column
            for column, has_values in enumerate(self.has_values)
            if has_values or any("".join(row.cells[column : column + 1]).strip() for row in region.leading_rows)
        ]

    def _check_point_limit(self) -> None:
        width = measure_width(self._region.leading_rows[0].cells)
        if width <= dataset.MAX_POINTS:
            return
        if self.header is not None:
            is_by_column = self._get_name_role(self.header[0]) == "t" or self.layout.kind == "columns"
            point_count = 1 if is_by_column else sum(map(bool, map(re.compile(r"\d").search, self.header)))
        elif self.positions is not None and width <= self.positions + 2:
            point_count = self.positions
        else:
            point_count = 1 if self.layout.t else width - self.labelled - (self.layout.id is not None)
        check_size(self.source, 1, point_count)

    def _check_row_limit(self) -> None:
        """Only the long layout can have more rows than `MAX_CURVES`."""
        if self.layout.t or self.layout.y or self.layout.kind == "long":
            return
        if self.header is not None and (len(self.point_columns) < 2 or {"t", "y"} & set(self.roles.values())):
            return
        if self._sheet.has_more_rows(self._region, dataset.MAX_CURVES):
            raise InputError(f"{self.source}: the rows are past the limit of {dataset.MAX_CURVES:,} curves")

    def _select_named_text_columns(self) -> set[int]:
        options = (self.layout.label or "", self.layout.id or "")
        numbered = {int(option) - 1 for option in options if option.isdecimal()}
        return numbered | {column for column, role in self.roles.items() if role in ("id", "label")}

    def _select_unnamed_text_columns(self) -> set[int]:
        """Return the columns whose first cells repeat like labels. This saves `_read_texts` a second pass."""
        width = measure_width(self._region.leading_rows[0].cells)
        columns = {0, width - 1} if self.header is None else set(range(width)).difference(self.point_columns)
        sample = [row.cells for row in self._region.sample]
        return {
            column
            for column in columns
            if self.roles.get(column) not in ("t", "y")
            and len({row[column] for row in sample if column < len(row)}) <= max(2, len(sample) // 10)
        }

    def _sample_numeric_cells(self) -> Iterator[str]:
        for row in self._region.leading_rows:
            yield from (cell for column, cell in enumerate(row.cells[:200]) if column not in self._text_columns)

    def _drop_repeated_headers(self) -> None:
        if (header := self._region.header) is None:
            return
        copies = self._sheet.find_copies(Row(header.number, header.cells[self.has_row_names :]))
        if copies:
            self._frame = self._frame.drop(index=copies, errors="ignore")
            self.notes.append(f"Skipped {len(copies):,} repetition(s) of the header, the first in row {copies[0]}.")

    def locate_cell(self, row_index: int, column: int) -> str:
        """Return the location of a data cell, for messages."""
        return f"{self.source}, row {self.row_numbers[row_index]}, column {self.format_columns(column)}"

    def locate_first(self, row_mask: NDArray[np.bool_], column: int) -> str:
        """Return the location of the first cell of the column that `row_mask` selects."""
        return self.locate_cell(int(row_mask.argmax()), column)

    def build_schema(self, layout: str, roles: Mapping[str, int | None], value_columns: Sequence[int] = ()) -> Schema:
        """Describe the role of each column, and add a note on the unused columns."""
        columns = {role: self.format_columns(column) for role, column in roles.items() if column is not None}
        if value_columns:
            ends = dict.fromkeys((min(value_columns), max(value_columns)))
            columns["y"] = " to ".join(map(self.format_columns, ends))
        used = {*roles.values(), *value_columns}
        if unused := [column for column in self.columns if column not in used]:
            columns["unused"] = self.format_columns(*unused)
            self.notes.append(f"Columns not used: {columns['unused']}.")
        return Schema(layout, columns, self.has_dates)

    # Column types

    def _is_parsed(self, column: int) -> bool:
        return self._frame[column].dtype.kind in "fiu"

    def _test_majority(self, column: int, predicate: Callable[[str], bool]) -> bool:
        sample = self._frame[column].iloc[:_SAMPLE_SIZE].dropna()
        if sample.empty:
            sample = self._frame[column].dropna().iloc[:_SAMPLE_SIZE]
        return 2 * sum(predicate(str(cell)) for cell in sample.tolist()) > len(sample)

    def is_numeric(self, column: int) -> bool:
        """Return whether most of the column's first values are numbers."""
        has_values = bool(self.has_values[column])
        return has_values and (self._is_parsed(column) or self._test_majority(column, cells.is_number))

    def is_text(self, column: int) -> bool:
        """Return whether the column has values, and most of the first are not numbers."""
        return bool(self.has_values[column]) and not self.is_numeric(column)

    def is_date(self, column: int) -> bool:
        """Return whether most of the column's first values are dates."""
        return not self._is_parsed(column) and self._test_majority(column, dates.is_date)

    def is_integer(self, column: int) -> bool:
        """Return whether every row has an integer."""
        if not self.is_numeric(column):
            return False
        values = self.coerce_numbers(column)
        return bool((np.isfinite(values) & (values == values.round())).all())

    def is_row_number(self, column: int) -> bool:
        """Return whether the column counts at least four rows from 0 or 1."""
        if len(self.row_numbers) < 4 or self.coerce_numbers(column, 2).tolist() not in ([0, 1], [1, 2]):
            return False
        return self.is_consecutive(column)

    def is_consecutive(self, column: int) -> bool:
        """Return whether each row's number is one more than the previous row's."""
        values = self.coerce_numbers(column)
        return bool(np.isfinite(values).all() and (np.diff(values) == 1).all())

    def is_sorted(self, column: int) -> bool:
        """Return whether the column holds numbers that strictly increase, or strictly decrease."""
        if not self.is_numeric(column):
            return False
        values = self.coerce_numbers(column)
        return bool(np.isfinite(values).all()) and is_strictly_monotonic(np.diff(values))

    def is_index(self, column: int) -> bool:
        """Return whether this is the unnamed first column in which R and pandas write row names."""
        if self.header is None or column != self.columns[0] or self.header[column] not in ("", "Unnamed: 0"):
            return False
        return self.has_row_names or self.is_integer(column)

    def count_distinct(self, column: int) -> int:
        """Return the number of distinct values, apart from missing ones."""
        return self._frame[column].nunique()

    def encode_values(self, column: int) -> Indices:
        """Return a code for each row: equal for equal values, and -1 for a missing value."""
        return pd.factorize(self._frame[column])[0]

    # Cell values

    def coerce_numbers(self, column: int, row_count: int | None = None) -> Array:
        """Return the first `row_count` rows, by default all. Invalid cells become infinite, and missing ones NaN."""
        series = self._frame[column].iloc[:row_count]
        if self._is_parsed(column):
            return series.to_numpy(dtype=float)
        parse = partial(cells.parse_number, notation=self.notation)
        numbers = map(lru_cache(typed=True)(parse) if column in self._text_columns else parse, series.tolist())
        return np.array([np.inf if number is None else number for number in numbers])

    def read_numbers(self, columns: Sequence[int], *, required: bool = False) -> Array:
        """Return an array (rows, columns) of finite numbers, with NaN for missing values unless `required`."""
        if len(columns) == 1:
            values = self.coerce_numbers(columns[0])[:, None]
        else:
            selection = self._frame[list(columns)]
            is_parsed = np.array([dtype.kind in "fiu" for dtype in selection.dtypes])
            values = np.empty(selection.shape)
            values[:, is_parsed] = selection.loc[:, is_parsed].to_numpy(dtype=float)
            for index in np.flatnonzero(~is_parsed).tolist():
                values[:, index] = self.coerce_numbers(columns[index])
        is_invalid = (values > cells.MAX_MAGNITUDE) | (values < -cells.MAX_MAGNITUDE)
        if required:
            is_invalid |= np.isnan(values)
        if is_invalid.any():
            row_index, index = divmod(int(is_invalid.argmax()), len(columns))
            cell = self._frame[columns[index]].iat[row_index]
            reason = cells.describe_invalid_number(cell, self.notation)
            if dates.is_date(str(cell)):
                reason = f"{cell!r} is a date or a time, not a number"
            raise InputError(f"{self.locate_cell(row_index, columns[index])}: {reason}")
        return values

    def read_points(self, column: int) -> Array:
        """Return each row's point. Dates become days since 1970-01-01."""
        if self.is_date(column):
            codes, texts = self._read_texts(column)
            self.has_dates = True
            return dates.parse_dates(texts, lambda code: self.locate_first(codes == code, column))[codes]
        points = self.read_numbers([column], required=True)[:, 0]
        return self._interpret_numeric_points(points, lambda: self._read_texts(column)[1], self.locate_cell(0, column))

    def read_header_points(self, columns: Sequence[int]) -> Array:
        """Return the points that name these `point_columns`. Dates become days since 1970-01-01."""
        names = [self.get_name(column) for column in columns]
        location = f"{self.source}, row {self.first_row_number}"
        if all(map(dates.is_date, names)):
            self.has_dates = True
            return dates.parse_dates(names, lambda index: f"{location}, column {columns[index] + 1}")
        points = np.array([self._numeric_header_points[column] for column in columns])
        return self._interpret_numeric_points(points, lambda: [cells.split_affixes(x)[1] for x in names], location)

    def _interpret_numeric_points(self, points: Array, get_texts: Callable[[], list[str]], location: str) -> Array:
        """Convert or reject numbers that are dates, unless the option `decimal` says that they are numbers."""
        if self.layout.decimal is not None:
            return points
        if dates.could_be_day_and_month(points[:_SAMPLE_SIZE]) and dates.could_be_day_and_month(points):
            dates.reject_day_and_month(get_texts(), location)
        days = dates.parse_numeric_dates(points)
        self.has_dates = days is not None
        return points if days is None else days

    def _read_texts(self, column: int) -> tuple[Indices, list[str]]:
        """Return each row's index into the distinct cells, and these cells as written, in order of appearance."""
        series = self._frame[column]
        if column not in self._text_columns and not isinstance(series.dtype, pd.StringDtype):
            series = self._sheet.read_text_column(self._region, column).reindex(series.index)
        codes, texts = pd.factorize(series, use_na_sentinel=False)
        return codes, [text if isinstance(text, str) else "" for text in texts.tolist()]

    def read_ids(self, column: int) -> tuple[Indices, Names]:
        """Return each row's index into the distinct ids, and these in order of appearance. A missing id is ""."""
        codes, texts = self._read_texts(column)
        return self._merge_names(column, codes, list(map(cells.normalize_id, texts)))

    def read_labels(self, column: int) -> tuple[Indices, Names]:
        """Return what `read_ids` does, for labels: 1 and 1.0 are merged."""
        codes, texts = self._read_texts(column)
        labels = [cells.normalize_label(text, self.notation.decimal) for text in texts]
        spellings: dict[str, set[str]] = {}
        for text, label in zip(texts, labels, strict=True):
            spellings.setdefault(label, set()).add(cells.normalize_id(text))
        for label, merged in spellings.items():
            if len(merged) > 1 and not merged <= {label, f"{label}.0"}:
                self.notes.append(f"The labels {', '.join(map(repr, sorted(merged)))} are read as one, {label!r}.")
        return self._merge_names(column, codes, labels)

    def _merge_names(self, column: int, codes: Indices, names: list[str]) -> tuple[Indices, Names]:
        column_name = self.get_name(column) if self.layout.header is None else ""
        for code, name in enumerate(names):
            if len(name) > cells.MAX_NAME_LENGTH:
                reason = f"a name is past the limit of {cells.MAX_NAME_LENGTH} characters; is a quote left open?"
            elif column_name and name.lstrip("\ufeff") == column_name and cells.is_text(name):
                reason = (
                    f"{name!r} is also the column's name, so row {self.first_row_number} or this row is misread. Remove"
                    " a second header that differs from the first; otherwise give --header or --no-header"
                )
            else:
                continue
            raise InputError(f"{self.locate_first(codes == code, column)}: {reason}")
        last_name = names[codes[-1]]
        if last_name.casefold() in _SUMMARY_NAMES and (codes == codes[-1]).sum() == 1 < len(codes):
            raise InputError(f"{self.locate_cell(-1, column)}: {last_name!r} is a summary, not a curve; remove the row")
        merged_codes, distinct_names = pd.factorize(np.array(names, dtype=object))
        return merged_codes[codes], distinct_names.astype(str)


def _clean_header(header: Row) -> list[str]:
    names = [name if isinstance(name, cells.NumericCell) else name.strip() for name in header.cells]
    if names[0].startswith("#"):
        names[0] = names[0].removeprefix("#").strip()
    return names
