"""Worksheets of .xlsx workbooks as sheets."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
lazy import openpyxl

from numerics.data.cells import MISSING, NumericCell, is_number
from numerics.data.dataset import check_cells
from numerics.data.readers.sheets import Row, TableRegion, measure_width, sample_rows, trim_cells
from theory.core.errors import InputError, suggest_name

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 300_000_000
"""The uncompressed size: about five million cells."""

_FORMULA_WITH_EMPTY_OR_ZERO_VALUE = re.compile(rb"f(?:>| [^<>]*/>|/>)\s*(?:</[\w:]*c>|<[\w:]*v(?: ?/>|>0?</))")


class Worksheet:
    """A `Sheet` of typed cells. Numbers keep their stored value, whatever the notation of the text cells."""

    def __init__(self, source: str, value_rows: Iterable[tuple[object, ...]]) -> None:
        self.source = source
        self._rows: list[Row] = []
        max_width = 0
        for number, values in enumerate(value_rows, 1):
            cells = list(map(_format_value, values))
            if width := measure_width(cells):
                self._rows.append(Row(number, cells[:width]))
            max_width = max(max_width, len(cells))
            check_cells(source, max_width * len(self._rows))

    def iterate_rows(self) -> Iterator[Row]:
        return iter(self._rows)

    def has_more_rows(self, region: TableRegion, row_count: int) -> bool:
        return len(self._rows) - self._rows.index(region.sample[0]) > row_count

    def find_copies(self, row: Row) -> list[int]:
        expected = trim_cells(row.cells)
        candidates = (later for later in self._rows if later.number > row.number and later.cells[-1] == row.cells[-1])
        return [later.number for later in candidates if trim_cells(later.cells) == expected]

    def read_frame(self, region: TableRegion, text_columns: Collection[int], decimal: str) -> pd.DataFrame:
        rows = [row for row in self._rows if row.number >= region.sample[0].number]
        width = max(len(row.cells) for row in [region.leading_rows[0], *rows])
        cells = np.full((len(rows), width), None)
        for index, row in enumerate(rows):
            cells[index, : len(row.cells)] = [
                float(cell) if type(cell) is NumericCell and column not in text_columns else _mask_missing(cell)
                for column, cell in enumerate(row.cells)
            ]
        frame = pd.DataFrame(cells, index=[row.number for row in rows], dtype=object)
        # Inference would turn each NumericCell of a text column into a plain str.
        numeric = frame.drop(columns=list(text_columns), errors="ignore").infer_objects()
        return pd.concat([numeric, frame.drop(columns=numeric.columns)], axis=1).sort_index(axis=1)

    def read_text_column(self, region: TableRegion, column: int) -> pd.Series:
        rows = (row for row in self._rows if column < len(row.cells))
        return pd.Series({row.number: row.cells[column] for row in rows}, dtype=object)


def _mask_missing(cell: str) -> str | None:
    return None if cell in MISSING else cell


def _format_value(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return NumericCell(value)
        case datetime():
            return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return str(value)


def open_worksheet(source: str, content: bytes, sheet_name: str | None) -> Worksheet:
    """Return the worksheet `sheet_name`, or by default the only one that holds a table of numbers."""
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets, uncalculated_cells = _load_worksheets(source, content, sheet_name)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can fail anywhere in the zip and XML libraries
        raise InputError(f"{source}: not a readable .xlsx workbook ({error})") from None
    names = [
        name
        for name, sheet in sheets.items()
        if len(sheets) == 1 or len(uncalculated_cells.get(name, ())) > 1 or _has_numeric_row(sheet)
    ]
    if len(names) > 1:
        raise InputError(f"{source}: the sheets {', '.join(names)} all hold numbers; choose one with --sheet")
    if not names:
        raise InputError(f"{source}: no sheet holds a table of numbers")
    sheet = sheets[names[0]]
    if coordinates := uncalculated_cells.get(names[0]):
        raise InputError(
            f"{sheet.source}, cell {coordinates[0]}: {len(coordinates):,} formula(s) have no stored value, as the"
            " workbook was never calculated. Recalculate it in a spreadsheet program, and save it again"
        )
    return sheet


def _has_numeric_row(sheet: Worksheet) -> bool:
    return any(sum(map(is_number, row.cells)) >= 2 for row in sample_rows(sheet.iterate_rows()))


def _load_worksheets(
    source: str, content: bytes, sheet_name: str | None
) -> tuple[dict[str, Worksheet], dict[str, list[str]]]:
    """Return the worksheets and the coordinates of their uncalculated formulas, both by sheet name."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{source}: unpacked, it is past the limit of {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
    with _open_workbook(content, data_only=True) as workbook:
        if sheet_name is not None and sheet_name not in workbook.sheetnames:
            raise InputError(
                f"{source}: there is no sheet '{sheet_name}'. {suggest_name(sheet_name, workbook.sheetnames)}"
            )
        selected = [sheet for sheet in workbook.worksheets if sheet_name in (None, sheet.title)]
        for sheet in selected:
            sheet.reset_dimensions()
        sheets = {sheet.title: Worksheet(f"{source}, sheet {sheet.title}", sheet.values) for sheet in selected}
        # openpyxl gives either formulas or values, so a scan of the XML decides whether a second pass is needed.
        members = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        if not any(map(_FORMULA_WITH_EMPTY_OR_ZERO_VALUE.search, members)):
            return sheets, {}
        settings = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        needs_recalculation = bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))
        with _open_workbook(content, data_only=False) as formulas:
            return sheets, {
                sheet.title: _find_uncalculated_cells(sheet, formulas[sheet.title], needs_recalculation)
                for sheet in selected
            }


def _open_workbook(content: bytes, *, data_only: bool) -> closing[Any]:
    return closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only, keep_links=False))


def _find_uncalculated_cells(value_sheet: Any, formula_sheet: Any, needs_recalculation: bool) -> list[str]:
    formula_sheet.reset_dimensions()
    results = [
        value_cell
        for value_row, formula_row in zip(value_sheet.rows, formula_sheet.rows, strict=True)
        for value_cell, formula_cell in zip(value_row, formula_row, strict=True)
        if formula_cell.data_type == "f"
    ]
    # XlsxWriter stores 0 for every formula, and requests recalculation on load.
    if needs_recalculation and all(cell.value == 0 for cell in results):
        return [cell.coordinate for cell in results]
    # The type "str" without a value is a calculated empty string.
    return [cell.coordinate for cell in results if cell.value is None and cell.data_type != "str"]
