"""Bandwidth rates, for reading and as JSON."""

from collections.abc import Sequence
from functools import partial
from typing import Any

lazy from matplotlib.figure import Figure

from reports.document import Block, Plot, Table, format_estimate, format_number
from verify.optimization.rates import Rates
from verify.optimization.search import Optimum
from verify.optimization.steps import RateStep
from verify.optimization.trends import Trend
from verify.pages.predictions.optimum_page import serialize_rate
lazy from reports.plots.error_plots import Series, plot_power_laws

_EDGE_TEXTS = {"lower": "{} (lower edge)", "upper": "∞ (a line)"}


def serialize_rates(rates: Rates) -> dict[str, Any]:
    last_step = rates.steps[-1]
    return _serialize_trend(rates) | {
        "steps": [_serialize_step(step) for step in rates.steps],
        "method": rates.method,
        "design": rates.design,
        "growth": rates.optimum.growth,
        "h_exponent": rates.h_exponent.value,
        "h_se": rates.h_exponent.bound,
        "h_trend": _serialize_trend(rates.h_trend),
        "h1_trend": _serialize_trend(rates.h1_trend),
        "edge": last_step.h1.edge,
        "h_edge": last_step.h.edge,
    }


def _serialize_trend(trend: Trend) -> dict[str, Any]:
    return {
        "size": trend.size,
        "regime": trend.regime,
        "verdict": trend.verdict,
        "summary": trend.summary,
        "rate": serialize_rate(trend.rate),
        "exponent": trend.exponent.value,
        "se": trend.exponent.bound,
        "predicted_exponent": trend.predicted_exponent,
        "ratio": trend.ratio and trend.ratio.value,
        "ratio_se": trend.ratio and trend.ratio.bound,
        "turn_exponent": trend.turn_exponent and trend.turn_exponent.value,
        "turn_se": trend.turn_exponent and trend.turn_exponent.bound,
        "predicted_constant": trend.predicted_constant,
        "measured_constant": trend.measured_constant,
    }


def _serialize_step(step: RateStep) -> dict[str, Any]:
    return {
        "points": step.points,
        "curves": step.curves,
        "nu": step.nu,
        "h": serialize_bandwidth(step.h),
        "h1": serialize_bandwidth(step.h1),
        "predicted_h": step.predicted_h,
        "predicted_h1": step.predicted_h1,
        "turn": step.stationary_h1 and serialize_bandwidth(step.stationary_h1),
        "predicted_turn": step.predicted_stationary_h1,
        "h_turn": step.stationary_h and serialize_bandwidth(step.stationary_h),
        "predicted_h_turn": step.predicted_stationary_h,
    }


def serialize_bandwidth(optimum: Optimum) -> dict[str, Any]:
    return {
        "bandwidth": optimum.bandwidth,
        "error": optimum.error,
        "edge": optimum.edge,
        "relative_se": optimum.relative_se,
    }


def format_bandwidth(bandwidth: float, edge: str | None) -> str:
    return _EDGE_TEXTS.get(edge or "", "{}").format(format_number(bandwidth, 3))


def describe_rates(rates: Rates) -> list[Block]:
    last_step = rates.steps[-1]
    source = "exact" if rates.method == "exact" else "simulated"
    fit_sentences = [
        f" The best {name} goes as {size}^p with p = {format_estimate(trend.exponent)}, against a predicted"
        f" {format_number(trend.predicted_exponent, 3)}."
        for name, size, trend in (("h1", "ν0", rates), ("h", "m", rates.h_trend))
        if trend.predicted_exponent
    ]
    opening = f"The {source} error was minimized over both bandwidths from m = {rates.steps[0].points:,}"
    opening += f" to {last_step.points:,}, where it is {format_number(last_step.h.error, 5)}."
    return [opening + "".join(fit_sentences), rates.summary]


def build_rates_blocks(rates: Rates) -> list[Block]:
    return [*describe_rates(rates), *build_rates_evidence(rates)]


def build_rates_evidence(rates: Rates) -> list[Block]:
    """Return the table and the plot of the optimal bandwidths against the sample size."""
    header = ["m", "n0, n1", "best h", "predicted", "best h1", "predicted", "error"]
    rows = [
        [
            f"{step.points}",
            f"{step.curves[0]}, {step.curves[1]}",
            format_bandwidth(step.h.bandwidth, step.h.edge and step.h.edge.replace("lower", "")),
            _format_prediction(step.predicted_h),
            format_bandwidth(step.h1.bandwidth, step.h1.edge and step.h1.edge.replace("lower", "")),
            _format_prediction(step.predicted_h1),
            format_number(step.h.error, 5),
        ]
        for step in rates.steps
    ]
    design = "the grid of the model's f_X" if rates.design == "grid" else f"a {rates.design} design"
    caption = f"The joint optimum on {design}, with m points on every curve and the mean (2.8)."
    plot = Plot("rates", "The actual best bandwidths as the sample grows.", partial(_draw_rates, rates))
    return [Table(header, rows, caption, text_columns=0), plot]


def _format_prediction(bandwidth: float | None) -> str:
    return "" if bandwidth is None else format_number(bandwidth, 3).replace("inf", "∞")


def _draw_rates(rates: Rates, figure: Figure) -> None:
    steps = rates.steps
    points = [step.points for step in steps]
    panels = [
        ("$m$", "$h$", *_build_panel("$h$", points, [x.h for x in steps], [x.predicted_h for x in steps])),
        ("$m$", "$h_1$", *_build_panel("$h_1$", points, [x.h1 for x in steps], [x.predicted_h1 for x in steps])),
    ]
    plot_power_laws(figure, panels)


def _build_panel(
    name: str, sizes: Sequence[int], best: list[Optimum], predicted: list[float | None]
) -> tuple[Series, Series]:
    label = f"best {name}" + {"lower": " (lower edge)", "upper": " (a line)"}.get(best[-1].edge or "", "")
    finite = [x for x in predicted if x is not None and x < float("inf")]
    lines = {"predicted": (sizes, finite)} if len(finite) == len(sizes) else {}
    return {label: (sizes, [x.bandwidth for x in best])}, lines
