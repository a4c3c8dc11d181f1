"""Error rates, for reading and as JSON."""

import math
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.monte_carlo import CONFIDENCE
from numerics.error_rates.results import ErrorRate
from reports.document import Block, Document, Plot, Table, format_number
from theory.model.definition import Model
lazy from reports.plots.error_plots import plot_error_map, plot_error_slices

_UNDEFINED = "n/a"


def serialize_error_rates(rates: list[ErrorRate]) -> dict[str, Any]:
    """Return the pair with the lowest error at the top level, and every pair under "results"."""
    return _serialize_error_rate(_find_lowest_rate(rates)) | {"results": list(map(_serialize_error_rate, rates))}


def _serialize_error_rate(rate: ErrorRate) -> dict[str, Any]:
    return {
        "h": rate.h,
        "h1": rate.h1,
        "err": rate.err,
        "se": rate.se,
        "overall": rate.overall,
        "overall_se": rate.overall_se,
        "method": rate.method,
        "replicates": rate.replicates,
        "upper_bound": rate.upper_bound,
        "overall_upper_bound": rate.overall_upper_bound,
    }


def _find_lowest_rate(rates: list[ErrorRate]) -> ErrorRate:
    return rates[np.nanargmin([rate.overall for rate in rates])]


def build_error_summary(model: Model, rates: list[ErrorRate], classifier: Classifier = CENTROID) -> Document:
    best = _find_lowest_rate(rates)
    digits = 7 if np.nanmax([rate.se for rate in rates]) < 1e-6 else 5
    header = ("h", "h1", "err_0", "err_1", "overall", _get_uncertainty_label(best, classifier))
    blocks: list[Block] = [Table(header, [_format_row(rate, digits) for rate in rates], text_columns=0)]
    blocks += _describe_uncertainty(rates, classifier)
    if len(rates) > 1:
        lowest = _format_rate(best.overall, best.overall_upper_bound, digits)
        blocks.append(f"Lowest: {lowest} at h = {format_number(best.h, 4)}, h1 = {format_number(best.h1, 4)}.")
        blocks.append(
            Plot("error", "The overall error rate.", lambda figure: _draw_error_rates(figure, rates, best), (5.2, 3.8))
        )
    replicates = f", {best.replicates:,} replicates" if best.replicates else ""
    return Document(f"{model.name}: error rate ({classifier.label}; {best.method}{replicates})", blocks)


def _get_uncertainty_label(rate: ErrorRate, classifier: Classifier) -> str:
    if rate.replicates or classifier != CENTROID:
        return "standard error"
    return "error bound" if rate.method == "refined" else "numerical error"


def _format_rate(value: float, upper_bound: float | None, digits: int) -> str:
    return format_number(value, digits) if upper_bound is None else f"< {_round_up(upper_bound):g}"


def _round_up(value: float) -> float:
    """Round to two digits, never below `value`."""
    return float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(value)))


def _format_row(rate: ErrorRate, digits: int) -> list[str]:
    bandwidths = [format_number(rate.h, 4), format_number(rate.h1, 4)]
    if math.isnan(rate.overall):
        return [*bandwidths, *[_UNDEFINED] * 4]
    cells = zip((*rate.err, rate.overall), (*rate.upper_bound, rate.overall_upper_bound), strict=True)
    return [*bandwidths, *(_format_rate(*cell, digits) for cell in cells), f"{_round_up(max(rate.se)):.1e}"]


def _describe_uncertainty(rates: list[ErrorRate], classifier: Classifier) -> list[str]:
    notes = []
    if rates[0].method == "refined":
        notes.append(
            "This is an expansion in the number of points. The last column bounds its distance from the actual error,"
            " and is wide where a window holds few points. Omit --method for the actual error."
        )
    if rates[0].method == "theorem":
        source = "the arithmetic" if classifier == CENTROID else "the simulation of err_k0"
        notes.append(f"This is an expansion: the last column covers {source}, not the terms that it leaves out.")
        notes.append("At real sizes those terms, u/m first, are often the larger part. Omit --method to see them.")
    if any(math.isnan(rate.overall) for rate in rates):
        notes.append(f"{_UNDEFINED}: the expansion does not apply there, as its terms lie outside [0, 1].")
    if any(bound is not None for rate in rates for bound in (*rate.upper_bound, rate.overall_upper_bound)):
        notes.append(f"< marks a {CONFIDENCE:.0%} upper confidence bound: the simulation cannot tell that rate from 0.")
    if rates[0].replicates:
        notes.append("--se asks for a smaller standard error; half of it takes up to four times as long.")
    return notes


def _draw_error_rates(figure: Figure, rates: list[ErrorRate], best: ErrorRate) -> None:
    """Draw a map if the rates cover a grid, else a slice through the best pair along each bandwidth that varies."""
    h = sorted({rate.h for rate in rates})
    h1 = sorted({rate.h1 for rate in rates})
    defined = [rate for rate in rates if not math.isnan(rate.overall)]
    if len(h) > 1 and len(h1) > 1 and len(defined) == len(rates):
        errors = np.reshape([rate.overall for rate in rates], (len(h), len(h1)))
        plot_error_map(figure, h, h1, errors, (best.h, best.h1))
        return
    panels = []
    if len(h) > 1:
        x, y = np.transpose([(rate.h, rate.overall) for rate in defined if rate.h1 == best.h1])
        panels.append(("$h$", f"$h_1$ = {best.h1:.3g}", {best.method: (x, y)}))
    if len(h1) > 1 or not panels:
        x, y = np.transpose([(rate.h1, rate.overall) for rate in defined if rate.h == best.h])
        panels.append(("$h_1$", f"$h$ = {best.h:.3g}", {best.method: (x, y)}))
    plot_error_slices(figure, panels)
