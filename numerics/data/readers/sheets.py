"""The interface that delimited text and worksheets share: numbered rows of cells."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import pandas as pd


class Row(NamedTuple):
    """A row's number from 1, as a spreadsheet shows it, and its cells."""

    number: int
    cells: list[str]


@dataclass(frozen=True)
class TableRegion:
    """The position of a table in its sheet."""

    header: Row | None
    """The column names. If `has_row_names`, an empty name has been prepended."""
    sample: list[Row]
    """The first data rows."""
    has_row_names: bool = False
    """Whether the data rows start with a cell that the header omits, as R's write.table has it."""
    notes: tuple[str, ...] = ()
    """The rows that were skipped, and the inferences made."""

    @property
    def leading_rows(self) -> list[Row]:
        """The header, if any, and the sample."""
        return [self.header, *self.sample] if self.header else self.sample


class Sheet(Protocol):
    """A source of rows. `source` names it in messages."""

    source: str

    def iterate_rows(self) -> Iterator[Row]:
        """Yield the rows that are not blank."""

    def has_more_rows(self, region: TableRegion, row_count: int) -> bool:
        """Return whether there are more than `row_count` data rows, without parsing them."""

    def find_copies(self, row: Row) -> list[int]:
        """Return the numbers of the later rows that repeat `row`."""

    def read_frame(self, region: TableRegion, text_columns: Collection[int], decimal: str) -> pd.DataFrame:
        """Return the data rows, indexed by number, with NaN for blanks. Cells of `text_columns` are not parsed."""

    def read_text_column(self, region: TableRegion, column: int) -> pd.Series:
        """Return one column of the data rows, unparsed and indexed by row number."""


def sample_rows(rows: Iterable[Row]) -> list[Row]:
    """Return enough of the first rows to infer a table's structure."""
    sample = []
    cell_count = 0
    for row in islice(rows, 100):
        sample.append(row)
        cell_count += len(row.cells)
        if cell_count > 5_000 and len(sample) >= 8:
            break
    return sample


def measure_width(cells: list[str]) -> int:
    """Return the number of cells up to the last that is not blank."""
    if cells and cells[-1].strip():
        return len(cells)
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def trim_cells(cells: list[str]) -> list[str]:
    """Return the cells without padding, trailing blanks, or the byte-order mark of a concatenated file."""
    return [cell.strip().strip('\ufeff"') for cell in cells[: measure_width(cells)]]
