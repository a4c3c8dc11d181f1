"""The .ts and .arff formats of the UCR and UEA time series archives, for curves of one channel."""

import csv
import io
import re
from dataclasses import replace

import numpy as np

from numerics.data import cells
from numerics.data.curves import Curves
from numerics.data.dataset import Dataset, Layout, Schema, check_cells, check_size, reject_empty_curves
from numerics.data.readers import dates
from numerics.data.readers.delimited import DelimitedSheet
from numerics.data.readers.layouts.selection import read_table
from numerics.data.readers.table import Table
from theory.core.arrays import Array
from theory.core.errors import InputError

_DATA_TAG = re.compile(r"^[ \t]*@data[ \t]*$", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE | re.MULTILINE)
_TS_TAG = re.compile(r"^[ \t]*@(\w+)[ \t]+(\S+)", re.MULTILINE)
_TIMESTAMPED_VALUE = re.compile(r"\(([^(),]*),([^(),]*)\)")
_MULTICHANNEL = "multichannel curves are not supported; use the file of one channel, such as ...Dimension1_TRAIN.arff"


def _split_at_data_tag(source: str, text: str) -> tuple[str, str]:
    """Return the metadata, and the data section from the end of the @data line."""
    if not (match := _DATA_TAG.search(text)):
        raise InputError(f"{source}: there is no @data line, which this format requires")
    return text[: match.start()], text[match.end() :]


def read_ts(source: str, text: str, layout: Layout) -> Dataset:
    """Read a .ts file. The curves may differ in length, and may have timestamps."""
    layout.reject_options(source, "a .ts file declares its layout", "label", "id", "t", "y", "header", "kind")
    metadata, body = _split_at_data_tag(source, text)
    enabled_tags = {tag.lower() for tag, value in _TS_TAG.findall(metadata) if value.lower() == "true"}
    has_labels = bool(enabled_tags & {"classlabel", "targetlabel"})
    has_timestamps = "timestamps" in enabled_tags
    numbered_lines = enumerate(map(str.strip, body.split("\n")), metadata.count("\n") + 1)
    lines = {number: line for number, line in numbered_lines if line and not line.startswith(("#", "%"))}
    if not lines:
        raise InputError(f"{source}: there are no curves below @data")
    lengths = [line.count("(") if has_timestamps else line.count(",") + 1 for line in lines.values()]
    check_size(source, len(lines), max(lengths))
    check_cells(source, sum(lengths))

    locations = [f"row {number}" for number in lines]
    labels = []
    point_texts: list[str] = []
    curve_values = []
    for row, line in zip(locations, lines.values(), strict=True):
        location = f"{source}, {row}"
        if has_labels:
            line, separator, label = line.rpartition(":")
            if not separator or (")" in label[-1:] and has_timestamps) or len(label) > cells.MAX_NAME_LENGTH:
                raise InputError(f"{location}: expected a colon and the label after the values")
            labels.append(cells.normalize_label(label))
        separators = _TIMESTAMPED_VALUE.sub("", line) if has_timestamps else line
        if ":" in separators:
            raise InputError(f"{location}: {separators.count(':') + 1} channels; {_MULTICHANNEL}")
        if has_timestamps and separators.strip(", "):
            raise InputError(f"{location}: with @timeStamps true, expected pairs (t,value)")
        pairs = _TIMESTAMPED_VALUE.findall(line) if has_timestamps else []
        point_texts += (point for point, _ in pairs)
        value_texts = [value for _, value in pairs] if has_timestamps else line.split(",")
        curve_values.append(_parse_values(location, value_texts))
    reject_empty_curves(source, locations, np.array([np.isfinite(values).sum() for values in curve_values]))

    lengths = list(map(len, curve_values))
    has_dates = has_timestamps and dates.is_date(point_texts[0])
    if has_timestamps:
        curve_points = _parse_timestamps(source, point_texts, lengths, locations, has_dates)
    else:
        curve_points = [np.arange(1.0, length + 1) for length in lengths]
    return Dataset(
        Curves.from_pairs(zip(curve_points, curve_values, strict=True)),
        np.array(labels) if has_labels else None,
        [str(number) for number in range(1, len(lines) + 1)],
        locations,
        source,
        () if has_timestamps else (f"There are no timestamps, so the points are numbered from 1 to {max(lengths)}.",),
        None if has_timestamps else max(lengths),
        Schema("ts", {"label": "after the last colon"} if has_labels else {}, has_dates),
    )


def _parse_values(location: str, texts: list[str]) -> Array:
    notation = cells.Notation()
    try:
        values = np.array(texts, dtype=float)
    except ValueError:
        numbers = (cells.parse_number(text, notation) for text in texts)
        values = np.array([np.inf if number is None else number for number in numbers])
    if (is_invalid := np.abs(values) > cells.MAX_MAGNITUDE).any():
        index = int(is_invalid.argmax())
        raise InputError(f"{location}, value {index + 1}: {cells.describe_invalid_number(texts[index], notation)}")
    return values


def _parse_timestamps(
    source: str, texts: list[str], lengths: list[int], locations: list[str], has_dates: bool
) -> list[Array]:
    ends = np.cumsum(lengths)

    def locate(index: int) -> str:
        return f"{source}, {locations[np.searchsorted(ends, index, side='right')]}"

    points = dates.parse_dates(texts, locate) if has_dates else _parse_values(f"{source}, timestamps", texts)
    if np.isnan(points).any():
        raise InputError(f"{locate(int(np.isnan(points).argmax()))}: a timestamp is missing")
    return np.split(points, ends[:-1])


def read_arff(source: str, text: str, layout: Layout, *, labelled: bool) -> Dataset:
    """Read an .arff file as a table whose header is the attribute names. Its only nominal attribute is the label."""
    layout.reject_options(source, "an .arff file declares its columns", "header")
    metadata, body = _split_at_data_tag(source, text)
    attributes = [("".join(name_groups), kind.lower()) for *name_groups, kind in _ATTRIBUTE.findall(metadata)]
    if not attributes:
        raise InputError(f"{source}: there is no @attribute line above @data")
    if any(kind.startswith("relational") for _, kind in attributes):
        raise InputError(f"{source}: a relational attribute holds several channels, and {_MULTICHANNEL}")
    if "%" in body:
        body = re.sub(r"(?m)^[ \t]*%.*", "", body)
    if body.lstrip().startswith("{"):
        raise InputError(f"{source}: sparse ARFF is not supported; save the file with every value")

    nominal = [name for name, kind in attributes if kind.startswith("{") and cells.get_role(name) != "id"]
    if layout.label is None and len(nominal) == 1:
        layout = replace(layout, label=nominal[0])
    names = [name for name, _ in attributes]
    numeric = {
        column: name
        for column, (name, kind) in enumerate(attributes)
        if kind.startswith(("numeric", "real", "integer"))
        and name not in (layout.label, layout.id)
        and cells.get_role(name) not in ("label", "id")
    }
    is_long = layout.t or layout.y or any(cells.get_role(name) for name in numeric.values())
    if len(cells.parse_header_points(numeric, cells.Notation())) < 2 and not is_long:
        for position, column in enumerate(numeric, 1):
            names[column] = f"att{position}"

    # The header replaces the @data line, so that the rows keep their numbers.
    quote = '"' if '"' in body else "'"
    header = io.StringIO()
    csv.writer(header, quotechar=quote, lineterminator="").writerow(names)
    sheet = DelimitedSheet(source, "\n" * metadata.count("\n") + header.getvalue() + body, ",", quote)
    table = Table(sheet, replace(layout, header=True, decimal="."), labelled=labelled)
    if table.has_row_names:
        raise InputError(f"{source}, row {table.row_numbers[0]}: {len(names) + 1} cell(s) for {len(names)} attributes")
    data = read_table(table)
    point_count = len(table.point_columns)
    if data.schema and data.schema.layout == "wide":
        is_numbered = np.array_equal(table.read_header_points(table.point_columns), np.arange(1, point_count + 1))
        return replace(data, positions=point_count if is_numbered else None)
    return data
