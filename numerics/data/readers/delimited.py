"""Delimited text as a sheet."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import pandas as pd

from numerics.data.cells import MISSING, is_number
from numerics.data.dataset import check_cells
from numerics.data.readers.dates import is_date
from numerics.data.readers.sheets import Row, TableRegion, measure_width, trim_cells
from theory.core.errors import InputError


def decode_text(source: str, content: bytes, encoding: str) -> str:
    """Return the text, with LF line endings and no byte-order mark."""
    advice = "give its encoding, as in --encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8"
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not a text encoding such as utf-8, cp1252 or utf-16") from None
    except UnicodeError as error:
        row_number = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{source}, row {row_number}: not {encoding.upper()} text; {advice}") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        row_number = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, row {row_number}: a NUL character, so not {encoding.upper()} text; {advice}")
    return text.removeprefix("\ufeff")


class DelimitedSheet:
    """A `Sheet` of the output of `decode_text`. If `delimiter` is None it is inferred; " " means any white space."""

    def __init__(self, source: str, text: str, delimiter: str | None = None, quote: str = '"') -> None:
        self.source = source
        self._content = text.encode(errors="replace")
        self._line_count = self._content.count(b"\n") + (not text.endswith("\n"))
        self._quote = quote
        self._delimiter = delimiter or self._infer_delimiter()

    def _iterate_lines(self) -> Iterator[str]:
        return map(bytes.decode, io.BytesIO(self._content))

    def _infer_delimiter(self) -> str:
        """Return the first delimiter that separates a number in most lines. A comma may be a decimal mark instead."""
        numeric_lines = (line for line in self._iterate_lines() if re.search(r"\d", line))
        lines = [re.sub(r'"[^"]*"', _mask_quoted_cell, line[:500]) for line in islice(numeric_lines, 30)]

        def count_numbers(delimiter: str) -> list[int]:
            rows = (line.split(delimiter) for line in lines if delimiter in line)
            return [sum(is_number(cell) or is_date(cell) for cell in cells) for cells in rows]

        for delimiter in "\t;|,":
            counts = count_numbers(delimiter)
            if 2 * sum(map(bool, counts)) >= max(len(lines), 1):
                return " " if delimiter == "," and sum(count_numbers(" ")) > sum(counts) else delimiter
        return " "

    def _create_reader(self) -> Any:
        lines = self._iterate_lines()
        if self._delimiter == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(lines, delimiter=self._delimiter, quotechar=self._quote, skipinitialspace=True)

    def iterate_rows(self) -> Iterator[Row]:
        number = 0
        try:
            for number, cells in enumerate(self._create_reader(), 1):
                if measure_width(cells):
                    yield Row(number, cells)
        except csv.Error:
            raise InputError(f"{self.source}, row {number + 1}: a cell is too long; is a quote left open?") from None

    def has_more_rows(self, region: TableRegion, row_count: int) -> bool:
        if self._line_count <= row_count:
            return False
        stream, _ = self._open_at_row(region.sample[0].number)
        numeric_lines = re.compile(rb"\d.*").finditer(self._content, stream.tell())
        return next(islice(numeric_lines, row_count, None), None) is not None

    def _open_at_row(self, row_number: int) -> tuple[io.BytesIO, int]:
        """Return a stream at the start of the row, and the number of lines before it. A row may span lines."""
        reader = self._create_reader()
        for _ in islice(reader, row_number - 1):
            pass
        stream = io.BytesIO(self._content)
        for _ in range(reader.line_num):
            stream.readline()
        return stream, reader.line_num

    def find_copies(self, row: Row) -> list[int]:
        stream, _ = self._open_at_row(row.number)
        line = stream.readline().strip()
        if self._content.find(line, stream.tell()) < 0:
            return []
        expected = trim_cells(row.cells)
        return [
            number for number, cells in self.iterate_rows() if number > row.number and trim_cells(cells) == expected
        ]

    def read_frame(self, region: TableRegion, text_columns: Collection[int], decimal: str) -> pd.DataFrame:
        filled_width = max(measure_width(row.cells) for row in region.leading_rows)
        check_cells(self.source, filled_width * self._line_count)
        self._validate_rows(region.sample, region)
        frame = self._parse(region, dtype=dict.fromkeys(text_columns, object), decimal=decimal)
        first_number = region.sample[0].number
        _, skipped_line_count = self._open_at_row(first_number)
        has_multiline_cell = len(frame) + skipped_line_count != self._line_count
        # pandas pads a short row, which would shift its values. It also parses a blank row like a row of NA.
        if has_multiline_cell or frame.iloc[:, filled_width - 1].isna().any():
            data_rows = (row for row in self.iterate_rows() if row.number >= first_number)
            frame = frame.loc[self._validate_rows(data_rows, region, check_quotes=has_multiline_cell)]
        return frame

    def read_text_column(self, region: TableRegion, column: int) -> pd.Series:
        return self._parse(region, dtype=object, usecols=[column])[column]

    def _parse(self, region: TableRegion, **options: Any) -> pd.DataFrame:
        first_number = region.sample[0].number
        width = max(len(row.cells) for row in region.leading_rows)
        stream, _ = self._open_at_row(first_number)
        # With `usecols`, pandas rejects more names than the first row has cells.
        names = range(len(region.sample[0].cells) if "usecols" in options else width)
        try:
            # Columns of mixed type are expected: their text cells are parsed later, to locate the error.
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    stream,
                    sep=r"\s+" if self._delimiter == " " else self._delimiter,
                    quotechar=self._quote,
                    names=names,
                    index_col=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    na_values=MISSING,
                    low_memory=width < 1_000,
                    **options,
                )
        except pd.errors.ParserError as error:
            self._validate_rows((row for row in self.iterate_rows() if row.number >= first_number), region)
            raise InputError(f"{self.source}: not a table; is a quote left open? ({str(error).strip()})") from None
        frame.index += first_number
        return frame

    def _validate_rows(self, rows: Iterable[Row], region: TableRegion, *, check_quotes: bool = False) -> list[int]:
        """Return the row numbers. Raise if a row's length differs from that of the table's first row."""
        reference = region.leading_rows[0]
        expected_width = len(reference.cells)
        min_width = min(expected_width, max(measure_width(row.cells) for row in region.leading_rows))
        max_width = max(len(row.cells) for row in region.leading_rows)
        row_numbers = []
        for number, cells in rows:
            is_too_long = len(cells) > expected_width and (
                len(cells) > max_width or measure_width(cells) > expected_width
            )
            if len(cells) < min_width or is_too_long:
                if region.has_row_names and trim_cells(cells) == trim_cells(reference.cells[1:]):
                    continue
                raise InputError(
                    f"{self.source}, row {number}: {len(cells)} cell(s), but row {reference.number} has"
                    f" {expected_width}. Write a missing value as an empty cell or NA, and remove any row that is not"
                    " part of the table"
                )
            if check_quotes and any("\n" in cell and self._contains_row(cell, min_width) for cell in cells):
                raise InputError(
                    f"{self.source}, row {number}: a quoted cell contains whole rows; is a quote left open?"
                )
            row_numbers.append(number)
        return row_numbers

    def _contains_row(self, cell: str, width: int) -> bool:
        parts = cell.replace("\n", self._delimiter).split(self._delimiter)
        return len(parts) > width and sum(map(is_number, parts)) >= 2


def _mask_quoted_cell(match: re.Match[str]) -> str:
    """Return a placeholder of the same type that contains no delimiter."""
    return "0" if is_number(match[0][1:-1]) else "text"
