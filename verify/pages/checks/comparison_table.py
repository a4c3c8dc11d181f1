"""The table of measured and predicted constants."""

from collections.abc import Mapping, Sequence
from typing import Any

from reports.document import StatusText, Table, format_estimate, format_number
from theory.core.estimates import Estimate
from verify.checks.comparison import Comparison, compare_measurements, get_named_constants
from verify.core.verdicts import Verdict
from verify.measurement.result import Measurement
from verify.measurement.tolerances import Tolerance
from verify.pages.verdict_text import format_verdict

_MARKS = {Verdict.CONFIRMED: "✓", Verdict.REFUTED: "✗", Verdict.INCONCLUSIVE: "?"}


def build_comparison_table(measurements: Sequence[Measurement], index: int, predictions: Mapping[str, Any]) -> Table:
    """Return the table of `measurements[index]`, with a column for each of the titled `predictions`."""
    measurement = measurements[index]
    columns = [
        {row.name: row for row in compare_measurements(measurements, constants)[index]}
        for constants in predictions.values()
    ]
    rows = []
    for name, measured in get_named_constants(measurement).items():
        cells = [_format_cell(column[name]) if name in column else "" for column in columns]
        rows.append((name, format_estimate(measured), *cells))
    source = "exact" if measurement.method == "exact" else "simulated"
    caption = (
        f"Extrapolated from the {source} error on the {measurement.design} design."
        f" Resolved: {describe_resolution(measurement)}. {describe_tolerance(measurements[-1])}"
        " With both uncertainties, the gap is within it (✓), beyond it (✗), or neither (?)."
    )
    return Table(("", "measured", *predictions), rows, caption)


def format_prediction(predicted: Estimate) -> str:
    """Format a value with its bound. One whose sign is undecided is shown as such, and never as 0."""
    if predicted.is_undecided:
        return f"undecided (±{abs(predicted.value) + predicted.bound:.2g})"
    if predicted.bound > 1e-5 * abs(predicted.value) > 0:
        return format_estimate(predicted)
    return format_number(predicted.value, 7) + (f" ± {predicted.bound:.0e}" if predicted.bound else "")


def describe_resolution(measurement: Measurement) -> str:
    percents = {kind: max(100 * value, 0.001) for kind, value in measurement.resolution.items() if kind != "limit"}
    parts = (f"{kind} to {float(f'{percent:.1g}'):g}%" for kind, percent in percents.items())
    return f"{', '.join(parts)} of the largest of their kind"


def describe_tolerance(measurement: Measurement) -> str:
    kinds_by_tolerance: dict[Tolerance, list[str]] = {}
    for kind, tolerance in measurement.tolerance.items():
        kinds_by_tolerance.setdefault(tolerance, []).append(kind)
    parts = [
        _format_tolerance(tolerance) + (f" ({', '.join(kinds)})" if len(kinds_by_tolerance) > 1 else "")
        for tolerance, kinds in kinds_by_tolerance.items()
    ]
    return f"Tolerance: {'; '.join(parts)}."


def _format_tolerance(tolerance: Tolerance) -> str:
    floor = f"{100 * tolerance.floor:g}% of the largest of its kind"
    if tolerance.floor >= tolerance.relative:
        return floor
    return f"{100 * tolerance.relative:g}% of a constant, and at least {floor}"


def _format_cell(comparison: Comparison) -> StatusText:
    return format_verdict(comparison.verdict, f"{format_prediction(comparison.predicted)} {_MARKS[comparison.verdict]}")
