"""Dates as points, in days since 1970-01-01."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd

from numerics.data.curves import to_float_array
from theory.core.arrays import Array
from theory.core.errors import InputError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t?ember|ober)?"
_DATE = re.compile(
    rf"""X?\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}  # R prefixes X to a column name
        ([ T]+\d\d?:[\d:. ]*([ap]m|Z|UTC|[-+][\d:]+)?)?
    | (\d{{4}}|\d\d?)[-/]\d\d? | \d\d?[-/]\d{{4}} | \d\d?\.\d\d?\.
    | (\d{{1,4}}[-/. ]*)?{_MONTH}([-/., ]*\d[-\d/.,: ]*([ap]m)?)?
    | \d\d?:\d\d(:\d\d(\.\d+)?)?(\ ?[ap]m)?""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMERIC_DATE_FORMATS = (
    (r"(19|20)\d{6}", ".0f", "%Y%m%d"),
    (r"(19|20)\d\d(0[1-9]|1[0-2])", ".0f", "%Y%m"),
    (r"(19|20)\d\d\.(0[1-9]|1[0-2])", ".2f", "%Y.%m"),
)
_DAY_AND_MONTH = re.compile(r"(\d\d?)[.,](\d\d?)")
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%y %m %d", "%d %m %y", "%m %d %y", "%m %Y"),
    *("%d %b %Y", "%d %B %Y", "%d %b %y", "%d%b%Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%b %Y", "%B %Y"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")
_ADVICE = "Write dates as 2024-01-31 or 2024-01-31 14:30, or convert them to numbers"


def is_date(cell: str) -> bool:
    """Return whether the cell has the form of a date or a time of day, complete or not."""
    return len(cell) < 60 and bool(_DATE.fullmatch(cell.strip()))


def parse_dates(cells: Sequence[str], locate: Callable[[int], str]) -> Array:
    """Return the days since 1970-01-01, if all formats that fit every cell agree.

    `locate` maps an index of `cells` to its location, for the `InputError` that is raised otherwise.
    """
    texts = [cell.strip().removeprefix("X") for cell in cells]
    for index, text in enumerate(texts):
        if not is_date(text):
            raise InputError(f"{locate(index)}: {text[:40]!r} is not a date, unlike the other points")
    if all(re.match(r"\d{4}", text) for text in texts):
        with suppress(ValueError):
            return _convert_to_days(texts, "ISO8601")
    fields = [re.sub(r"[-/.,\s]+", " ", text) for text in texts]
    results = []
    for date_format, time_format in product(_DATE_FORMATS, _TIME_FORMATS):
        with suppress(ValueError):
            results.append(_convert_to_days(fields, date_format + time_format))
    if not results:
        raise InputError(
            f"{locate(0)}: points such as {texts[0]!r} are dates or times, but they are incomplete, invalid or in"
            f" mixed formats. {_ADVICE}"
        )
    differs = np.ptp(results, axis=0) > 0
    if differs.any():
        index = int(differs.argmax())
        raise InputError(
            f"{locate(index)}: the order of day and month in dates such as {texts[index]!r} is ambiguous. {_ADVICE}"
        )
    return results[0]


def _convert_to_days(texts: Sequence[str], date_format: str) -> Array:
    return to_float_array(pd.to_datetime(texts, format=date_format, utc=True).tz_localize(None), "dates")


def parse_numeric_dates(points: Array) -> Array | None:
    """Return the days since 1970-01-01 if all points are dates such as 20240131, 202401 or 2024.01, else None.

    Months must span two years: within one year they are equally spaced as numbers too.
    """
    for pattern, number_format, date_format in _NUMERIC_DATE_FORMATS:
        if not re.fullmatch(pattern, format(points[0], number_format)):
            continue
        distinct, codes = np.unique(points, return_inverse=True)
        texts = [format(point, number_format) for point in distinct]
        matches_pattern = all(re.fullmatch(pattern, text) for text in texts)
        is_exact = matches_pattern and np.allclose(np.array(texts, float), distinct, 1e-12)
        if is_exact and ("%d" in date_format or (len(texts) > 3 and texts[0][:4] != texts[-1][:4])):
            with suppress(ValueError):
                return _convert_to_days(texts, date_format)[codes]
    return None


def could_be_day_and_month(points: Array) -> bool:
    """Return whether all points have the magnitude and digits of 26.01: a cheap precondition of the check below."""
    hundredths = 100 * points
    has_two_decimals = np.abs(hundredths - hundredths.round()) < 1e-6
    return bool(((points > 1) & (points < 32) & (points % 1 != 0) & has_two_decimals).all())


def reject_day_and_month(cells: Sequence[str], location: str) -> None:
    """Raise if the distinct points are valid as day.month, and are zero-padded or sorted only as dates."""
    matches = [match for cell in cells if (match := _DAY_AND_MONTH.fullmatch(cell.strip()))]
    if len(matches) < len(cells):
        return
    fields = np.array([match.groups() for match in matches], dtype=int)
    is_padded = any(match[1].startswith("0") for match in matches)
    numeric_steps = np.diff([float(".".join(match.groups())) for match in matches])
    is_sorted = (numeric_steps > 0).all() or (numeric_steps < 0).all()
    for days, months in (fields.T, fields.T[::-1]):
        is_valid = fields.min() >= 1 and days.max() <= 31 and months.max() <= 12
        days_from_start = (31 * (months - months[0]) + days - days[0]) % (31 * 12)
        is_chronological = len(cells) > 3 and (np.diff(days_from_start) > 0).all()
        if is_valid and (is_padded or (is_chronological and not is_sorted)):
            raise InputError(
                f"{location}: points such as {cells[0]!r} and {cells[-1]!r} look like dates without a year. {_ADVICE}."
                " If they are decimal numbers, give --decimal"
            )


def format_date(days: float) -> str:
    """Return the ISO 8601 text of a point in days since 1970-01-01."""
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")
