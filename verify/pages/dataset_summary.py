"""A summary of a parsed dataset: the layout, the column roles, the numbers of curves and points, and the interval."""

from typing import Any

import numpy as np

from numerics.data.dataset import Dataset
from numerics.data.readers.dates import format_date

_LAYOUT_DESCRIPTIONS = {
    "wide": "a curve per row",
    "long": "a value per row",
    "columns": "a curve per column",
    "ts": "a .ts file",
    "directory": "a file per curve",
}


def serialize_dataset(data: Dataset) -> dict[str, Any]:
    """Return the content of `describe_dataset`, for JSON."""
    point_counts = np.diff(data.curves.offsets)
    return {
        "layout": data.schema and data.schema.layout,
        "columns": dict(data.schema.columns) if data.schema else {},
        "curves": len(data),
        "points": [int(point_counts.min()), int(point_counts.max())],
        "interval": [float(data.curves.t.min()), float(data.curves.t.max())],
        "dates": bool(data.schema and data.schema.has_dates),
    }


def describe_dataset(data: Dataset) -> str:
    """Return one paragraph from which a user can tell whether the file was read as intended."""
    summary = serialize_dataset(data)
    point_counts = " to ".join(f"{count:,}" for count in dict.fromkeys(summary["points"]))
    start, end = summary["interval"]
    interval = f"t from {start:.10g} to {end:.10g}"
    if summary["dates"]:
        interval += f" in days since 1970-01-01 ({format_date(start)} to {format_date(end)})"
    layout = f" as {_LAYOUT_DESCRIPTIONS[summary['layout']]}" if summary["layout"] else ""
    text = f"Read {data.source}{layout}: {len(data):,} curve(s) of {point_counts} points, {interval}."
    roles = "; ".join(f"{role} = {columns}" for role, columns in summary["columns"].items())
    return f"{text} Columns: {roles}." if roles else text
