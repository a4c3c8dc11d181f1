"""Parsing of single cells: numbers, labels, ids and column names."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from theory.core.errors import InputError

MISSING = frozenset(("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "?", "."))
MAX_MAGNITUDE = 1e50
MAX_NAME_LENGTH = 200
_MAX_NUMBER_LENGTH = 400

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., ']\d{3})+([.,]\d+)?")
_GROUPED_BY_DECIMAL_MARK = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d+)?"),
}
_DECIMAL_OR_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_AFFIXED_POINT = re.compile(r"(\D*?)((?:(?<![^\W_])-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\D*)")
"""A point with a prefix or a suffix, as in X850 or 850 nm."""
_INTEGER_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.(0{1,2}|0{4,}|\d+[eE][-+]\d+)")
"""1.0 or 1.000e+00, but not 1.000, which may be a thousand."""

ROLE_NAMES = {
    "label": ("label", "labels", "class", "classes", "classlabel", "group", "target", "category", "diagnosis"),
    "id": ("id", "curve", "curveid", "subject", "subjectid", "sample", "sampleid", "patient", "patientid", "name"),
    "t": (
        *("t", "time", "age", "date", "timestamp", "minute", "hour", "day", "days", "week", "month", "year"),
        *("wavelength", "wavenumber", "mz", "argvals", "position"),
    ),
    "y": ("y", "value", "values", "intensity", "absorbance", "signal", "measurement", "response"),
}
"""The column names that suggest each role."""
_ROLE_BY_NAME = {name: role for role, names in ROLE_NAMES.items() for name in names}


class NumericCell(str):
    """The text of a cell that a workbook stores as a number. The table's `Notation` does not apply to it."""

    __slots__ = ()


@dataclass(frozen=True)
class Notation:
    """The decimal mark, and whether the file is known to use thousands separators, as in 1,234.5."""

    decimal: str = "."
    grouped: bool = False


def _normalize_characters(cell: str) -> str:
    return cell.strip() if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def is_number(cell: str) -> bool:
    """Return whether the cell is a number in any notation. `parse_number` is the strict test."""
    text = _normalize_characters(cell)
    return len(text) < _MAX_NUMBER_LENGTH and bool(_NUMBER.fullmatch(text) or _GROUPED.fullmatch(text))


def is_text(cell: str) -> bool:
    """Return whether the cell is neither a number nor a missing value."""
    return not is_number(cell) and _normalize_characters(cell) not in MISSING


def parse_number(cell: object, notation: Notation) -> float | None:
    """Return the cell's number, NaN for a missing value, or None for any other content."""
    if isinstance(cell, float | NumericCell):
        return float(cell)
    text = "" if cell is None else _normalize_characters(str(cell))
    if text in MISSING:
        return math.nan
    if len(text) >= _MAX_NUMBER_LENGTH:
        return None
    group_mark = "," if notation.decimal == "." else "."
    if _NUMBER.fullmatch(text) and group_mark not in text:
        return float(text.replace(",", "."))
    is_grouped = _GROUPED_BY_DECIMAL_MARK[notation.decimal].fullmatch(text)
    if is_grouped and (notation.grouped or not _DECIMAL_OR_GROUPED.fullmatch(text)):
        return float(re.sub(f"[{group_mark} ']", "", text).replace(",", "."))
    return None


def describe_invalid_number(cell: object, notation: Notation) -> str:
    """Return the reason why the cell is not a usable number."""
    value = parse_number(cell, notation)
    quoted = repr(str(cell)[:40])
    if value is None and is_number(str(cell)):
        mark = notation.decimal
        return f"{quoted} is not a number with the decimal mark '{mark}'; remove thousands marks, or set --decimal"
    if value is None:
        return f"{quoted} is text, not a number. Leave the cell empty if the value is missing"
    if math.isnan(value):
        return "the number is missing"
    return "the value is infinite" if math.isinf(value) else f"{value:g} is past the limit of {MAX_MAGNITUDE:g}"


def infer_notation(source: str, cells: Iterable[str], decimal: str | None) -> Notation:
    """Return the notation of the text cells. If `decimal` is None, the majority's decimal mark is used."""
    texts = [_normalize_characters(cell) for cell in cells if not isinstance(cell, NumericCell)]
    numbers = list(filter(is_number, texts)) if "," in "".join(texts) else []
    grouped = any("," in text and "." in text for text in numbers)
    return Notation(decimal or _infer_decimal_mark(source, numbers), grouped)


def _infer_decimal_mark(source: str, numbers: list[str]) -> str:
    with_comma = [text for text in numbers if text.rfind(",") > text.rfind(".")]
    if len(with_comma) <= sum(text.rfind(".") > text.rfind(",") for text in numbers):
        return "."
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+", text) for text in with_comma):
        raise InputError(
            f"{source}: the comma in {with_comma[0]!r} may mark decimals or thousands."
            " Give --decimal , for decimals, or save the numbers without thousands marks"
        )
    return ","


def split_affixes(name: str) -> tuple[str, str, str]:
    """Split a column name such as X850 into prefix, number and suffix. Any other name has empty affixes."""
    match = None if is_number(name) or len(name) > 100 else _AFFIXED_POINT.fullmatch(name)
    return (match[1].casefold(), match[2], match[3].casefold()) if match else ("", name, "")


def parse_header_points(names: Mapping[int, str], notation: Notation) -> dict[int, float]:
    """Return the point of each column whose name is a number with the most common prefix and suffix."""
    points_by_affixes: dict[tuple[str, str], dict[int, float]] = {}
    for column, name in names.items():
        prefix, number, suffix = split_affixes(name)
        point = parse_number(number, notation)
        if point is None and notation.decimal == ",":  # spreadsheets do not localize the header's text
            point = parse_number(number, Notation())
        if point is not None and abs(point) <= MAX_MAGNITUDE and not name.startswith("Unnamed:"):
            points_by_affixes.setdefault((prefix, suffix), {})[column] = point
    return max(points_by_affixes.values(), key=len, default={})


def normalize_id(cell: str) -> str:
    """Compose accents and collapse white space, which changes nothing visible. A missing value becomes ""."""
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    return "" if text in MISSING else text


def normalize_label(cell: str, decimal: str = ".") -> str:
    """Apply `normalize_id`, and drop the zero fraction of an integer: 1.0 and 1.000e+00 become 1."""
    text = normalize_id(cell)
    number = text.replace(decimal, ".")
    if _INTEGER_AS_FLOAT.fullmatch(number) and float(number).is_integer() and abs(float(number)) < 1e15:
        return str(int(float(number)))
    return text


def normalize_column_name(name: str) -> str:
    """Remove case, punctuation and a bracketed unit."""
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]|[\W_]", "", _normalize_characters(name).casefold())


def get_role(name: str) -> str | None:
    """Return the key of `ROLE_NAMES` that the column name suggests, if any."""
    return _ROLE_BY_NAME.get(normalize_column_name(name))
