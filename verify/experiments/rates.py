"""A predicted rate of one bandwidth, compared with the joint optimum of the actual error."""

from collections.abc import Callable

from numerics.execution.runner import Runner
from reports.document import format_estimate, format_number
from theory.model.definition import Model
from verify.audit.claim import Finding, Lab
from verify.core.decisions import apply_precondition
from verify.optimization.rates import Rates, bandwidth_rates
from verify.pages.rates_page import build_rates_evidence


def describe_experiment(name: str, model: str, growth: float) -> str:
    return (
        f"The actual error is minimized over h and h1 as m doubles and n grows as m^{growth:g}, and the ratio of the"
        f" best {name} to the formula is extrapolated. The model is {model}."
    )


def _measure_rates(model: Model, growth: float, *, seed: int, runner: Runner) -> Rates:
    return bandwidth_rates(model, growth=growth, seed=seed, runner=runner)


def evaluate_rate(lab: Lab, build_model: Callable[[], Model], name: str, terms: set[str], growth: float = 1) -> Finding:
    """Test the rate of `name`, "h" or "h1". The verdict is inconclusive unless the leading terms are `terms`."""
    rates = lab.once(_measure_rates, build_model(), growth)
    trend = rates.h_trend if name == "h" else rates.h1_trend
    summary = f"The best {name} goes as {trend.size}^p with p = {format_estimate(trend.exponent)}, against a predicted"
    summary += f" {format_number(trend.predicted_exponent or 0, 3)}."
    if trend.ratio:
        summary += f" Its ratio to the formula extrapolates to {format_estimate(trend.ratio)}."
    return Finding(
        apply_precondition({term.name for term in trend.rate.terms} == terms, trend.verdict),
        summary,
        {"exponent": trend.exponent} | ({"ratio": trend.ratio} if trend.ratio else {}),
        build_rates_evidence(rates),
    )
