"""A regime map, for reading and as JSON."""

from typing import Any

import numpy as np
import sympy as sp
lazy from matplotlib.figure import Figure

from reports.document import Block, Formula, Heading, Plot, Table, format_estimate, format_number
from reports.renderers.mathematics import format_latex
from theory.model.definition import Model
from verify.checks.regime_map import NO_CONSTANTS, RegimeMap
from verify.checks.spot_checks import SpotCheck
from verify.core.verdicts import Verdict
from verify.pages.predictions.closed_forms import format_conditions
from verify.pages.predictions.constants_page import format_regime_label
from verify.pages.verdict_text import format_verdict
lazy from reports.plots.regions import Regions, draw_regions

_REGIONS = {
    "i": ("1", "(i) c1 > 0, d > 0"),
    "ii": ("2", "(ii) c1 < 0, d < 0"),
    "iii": ("3", "(iii) c1 > 0, d ≤ 0"),
    "iv": ("4", "(iv) c1 < 0, d ≥ 0"),
    "none": ("0", "none: c1 = 0"),
    "undecided": ("?", "undecided"),
    NO_CONSTANTS: (".", "no valid model, or no constants"),
}
"""Each region's character in the text map, and its legend entry."""
_BANNERS = {
    Verdict.CONFIRMED: "The actual error confirms the regime at every point checked.",
    Verdict.REFUTED: "The actual error contradicts the map.",
    Verdict.INCONCLUSIVE: "The actual error agrees with the map, but could not settle every sign.",
}
_DEPARTURE_CHARACTERS = str.maketrans("12340?", "ABCDOU")
_DEPARTURE_LABEL = "the optimum leaves h = h1 = 0"
_COLUMN_COUNT = 60
_ROW_COUNT = 15


def _compute_region_fractions(regime_map: RegimeMap) -> dict[str, float]:
    return {name: fraction for name in _REGIONS if (fraction := float((regime_map.regimes == name).mean()))}


def _collect_definitions(regime_map: RegimeMap) -> dict[sp.Symbol, sp.Expr]:
    """Return the definitions of the symbols on which the boundary equations depend."""
    steps = regime_map.formulas.steps if regime_map.formulas else {}
    required_symbols = set().union(*(boundary.equation.free_symbols for boundary in regime_map.boundaries))
    for symbol in reversed(list(steps)):
        if symbol in required_symbols:
            required_symbols |= steps[symbol].free_symbols
    return {symbol: step for symbol, step in steps.items() if symbol in required_symbols}


def serialize_regime_map(regime_map: RegimeMap) -> dict[str, Any]:
    boundaries = [
        {
            "constant": x.constant,
            "equation": _format_equation(x.equation),
            "latex": format_latex(x.equation),
            "solved": x.solved,
        }
        for x in regime_map.boundaries
    ]
    return {
        "map": {
            "axes": [{"name": x.name, "values": x.values, "logarithmic": x.logarithmic} for x in regime_map.axes],
            "regimes": regime_map.regimes,
            "shares": _compute_region_fractions(regime_map),
            "crossings": regime_map.crossings,
            "leaves_origin": regime_map.leaves_origin,
        },
        "boundaries": boundaries,
        "definitions": {symbol.name: str(step) for symbol, step in _collect_definitions(regime_map).items()},
        "conditions": [str(x) for x in regime_map.formulas.conditions] if regime_map.formulas else [],
        "spot_checks": list(map(_serialize_spot_check, regime_map.spot_checks)),
        "verdict": regime_map.verdict,
    }


def _serialize_spot_check(spot: SpotCheck) -> dict[str, Any]:
    return {
        "point": spot.point,
        "predicted": spot.predicted,
        "c1": spot.c1,
        "d": spot.d,
        "possible": spot.possible,
        "verdict": spot.verdict,
    }


def _format_equation(equation: sp.Eq) -> str:
    return f"{equation.lhs} = {equation.rhs}"


def build_map_blocks(model: Model, regime_map: RegimeMap, *, as_page: bool) -> list[Block]:
    """Return the map as a figure if `as_page`, else as text for the terminal, with its boundaries and spot checks."""
    ranges = " × ".join(
        f"{len(x.values)} values of {x.name} from {format_number(x.values[0])} to {format_number(x.values[-1])}"
        for x in regime_map.axes
    )
    region_rows = [
        (*_REGIONS[name], f"{fraction:.1%}") for name, fraction in _compute_region_fractions(regime_map).items()
    ]
    blocks: list[Block] = [Heading(f"Map over {ranges}")]
    if as_page:
        size = (7.0, 4.0 if len(regime_map.axes) == 2 else 4.4)
        blocks.append(
            Plot(
                "regime_map",
                "The regimes near h = h1 = 0, and where each constant changes sign.",
                lambda figure: _draw_map(figure, model, regime_map),
                size,
            )
        )
        blocks.append(Table(("Regime", "Share of the map"), [row[1:] for row in region_rows]))
    else:
        blocks += [Formula("", line) for line in _render_text_map(regime_map)]
        blocks.append(Table(("", "Regime", "Share of the map"), region_rows, text_columns=2))
    if regime_map.leaves_origin is not None:
        mark = "hatched" if as_page else "A to D for regimes (i) to (iv), O for none"
        blocks.append(
            f"On {regime_map.leaves_origin.mean():.1%} of the map ({mark}), the optimum leaves the origin: some fixed"
            " bandwidths beat no smoothing in the limit, and the regime does not give the best h and h1."
        )
    return [*blocks, Heading("Boundaries"), *_build_boundary_blocks(regime_map), *_build_spot_check_blocks(regime_map)]


def _render_text_map(regime_map: RegimeMap) -> list[str]:
    x_axis, *y_axes = regime_map.axes
    columns = np.linspace(0, len(x_axis.values) - 1, _COLUMN_COUNT).round().astype(int)
    rows = np.linspace(len(y_axes[0].values) - 1, 0, _ROW_COUNT).round().astype(int).tolist() if y_axes else [0]
    lines = [f"{y_axes[0].name:>9}"] if y_axes else []
    for row in rows:
        names = regime_map.regimes.reshape(len(x_axis.values), -1)[columns, row]
        characters = np.array([_REGIONS[name][0] for name in names])
        if regime_map.leaves_origin is not None:
            leaves_origin = regime_map.leaves_origin.reshape(len(x_axis.values), -1)[columns, row]
            characters = np.where(leaves_origin, list("".join(characters).translate(_DEPARTURE_CHARACTERS)), characters)
        lines.append(f"{format_number(y_axes[0].values[row], 3) if y_axes else '':>9} |" + "".join(characters))
    low, middle, high = (format_number(x_axis.values[columns[i]], 3) for i in (0, _COLUMN_COUNT // 2, -1))
    return [*lines, f"{'':11}{low:<20}{middle:^20}{high:>20} {x_axis.name}"]


def _build_boundary_blocks(regime_map: RegimeMap) -> list[Block]:
    blocks: list[Block] = []
    for constant, points in regime_map.crossings.items():
        if len(points) and len(regime_map.axes) == 1:
            locations = ", ".join(format_number(x, 3) for x in np.sort(points[:, 0]))
            blocks.append(f"{constant} changes sign near {regime_map.axes[0].name} = {locations}.")
        elif not len(points):
            blocks.append(f"{constant} does not change sign between neighbouring points of this map.")
        elif not regime_map.formulas:
            blocks.append(f"{constant} changes sign along a curve that has no closed form here.")
        for x in (x for x in regime_map.boundaries if x.constant == constant):
            start = rf"{constant.replace('1', '_1')} = 0 \quad \text{{where}} \quad "
            blocks.append(
                Formula(start + format_latex(x.equation), f"{constant} = 0 where {_format_equation(x.equation)}")
            )
    if definitions := _collect_definitions(regime_map):
        blocks += [
            "with",
            *(Formula(f"{format_latex(x)} = {format_latex(step)}", f"{x} = {step}") for x, step in definitions.items()),
        ]
    if regime_map.formulas and regime_map.formulas.conditions:
        blocks.append(f"The equations hold while {format_conditions(regime_map.formulas)}.")
    return blocks


def _build_spot_check_blocks(regime_map: RegimeMap) -> list[Block]:
    if not regime_map.verdict:
        return []
    rows = [
        (
            ", ".join(f"{name} = {format_number(value, 3)}" for name, value in spot.point.items()),
            format_regime_label(spot.predicted),
            format_estimate(spot.c1),
            format_estimate(spot.d),
            format_verdict(spot.verdict),
        )
        for spot in regime_map.spot_checks
    ]
    table = Table(("Point", "Regime", "Measured c1", "Measured d", ""), rows, text_columns=2)
    return [Heading("Spot checks"), table, format_verdict(regime_map.verdict, _BANNERS[regime_map.verdict])]


def _draw_map(figure: Figure, model: Model, regime_map: RegimeMap) -> None:
    parameter_values = {symbol.name: model.evaluate_number(symbol) for symbol, _ in model.parameters}
    is_model_on_map = all(axis.values[0] <= parameter_values[axis.name] <= axis.values[-1] for axis in regime_map.axes)
    marks = {
        "spot check agrees": [list(x.point.values()) for x in regime_map.spot_checks if x.verdict != Verdict.REFUTED],
        "the model": [[parameter_values[axis.name] for axis in regime_map.axes]] if is_model_on_map else [],
        "spot check disagrees": [
            list(x.point.values()) for x in regime_map.spot_checks if x.verdict == Verdict.REFUTED
        ],
    }
    labels = {name: label.replace("c1", "$c_1$").replace(" d ", " $d$ ") for name, (_, label) in _REGIONS.items()}
    axes = [(axis.name, axis.values, axis.logarithmic) for axis in regime_map.axes]
    levels = {"$c_1$": regime_map.c1, "$d$": regime_map.d, "$c$": regime_map.c}
    hatched = (
        {}
        if regime_map.leaves_origin is None
        else {_DEPARTURE_LABEL.replace("h = h1", "$h = h_1$"): regime_map.leaves_origin}
    )
    draw_regions(figure, Regions(axes, regime_map.regimes, labels, levels, marks, hatched))
