"""Rows as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from reports.files import to_json_types

_NOT_A_FORMULA = re.compile(r"[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?|[+-][+/-]*")
"""A signed number, or signs without an operand, as in the grades -, +/- and ++."""


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers keep all their digits, and None and NaN are empty. Text that would be a formula gets a ' before it."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(_format_cell, header))
    writer.writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def _format_cell(value: object) -> object:
    if not isinstance(value, str):
        return to_json_types(value)
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) and not _NOT_A_FORMULA.fullmatch(value)
    return f"'{value}" if is_formula else value
