"""The centroid's exact overall error as h1 varies, and the evidence on a regime of section 3.1.1."""

from collections.abc import Callable
from functools import partial

import numpy as np

from numerics.error_rates.exact import exact_error
from numerics.execution.runner import Runner
from reports.document import format_estimate
from theory.core.arrays import Array
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.model.file.loading import load_model
from verify.audit.claim import Finding, Lab
from verify.core.decisions import apply_precondition
from verify.core.verdicts import Verdict
from verify.optimization.rates import bandwidth_rates
from verify.pages.rates_page import build_rates_evidence

CUBE_ROOT = -1 / 3
EXPERIMENT = (
    "In a model whose corrected constants have these signs, the exact error is minimized as m and n double"
    " together, and the exponent of the best h1 against ν0 is fitted."
)


def compute_error_profile(model: Model, h: float, h1: Array, runner: Runner) -> Array:
    errors = runner.map(partial(exact_error, model, h, tolerance=1e-6), h1.tolist(), label="Exact error")
    return np.array(errors, dtype=float) @ model.priors


def build_regime_finding(lab: Lab, regime: str, decide: Callable[[Estimate], Verdict]) -> Finding:
    """Apply `decide` to the exponent of the optimal h1 in the built-in model of `regime`."""
    rates = lab.once(bandwidth_rates, load_model(f"regime_{regime}"))
    # The exponent is fitted to the last four steps.
    steps = rates.steps[-4:]
    last_step = rates.steps[-1]
    edge_descriptions = {"lower": "one grid spacing, the least searched", "upper": "infinite: a straight line"}
    if last_step.h1.edge and all(step.h1.edge == last_step.h1.edge for step in steps):
        description = edge_descriptions[last_step.h1.edge]
        summary = f"From m = {steps[0].points:,} to {last_step.points:,}, the best h1 is {description}."
    else:
        summary = f"The best h1 goes as ν0^p with p = {format_estimate(rates.exponent)}."
    if regime == "ii" and rates.turn_exponent:
        summary += (
            f" The error has a local maximum, which goes as ν0^p with p = {format_estimate(rates.turn_exponent)}."
        )
    return Finding(
        apply_precondition(rates.regime == regime, decide(rates.exponent)),
        summary,
        {"exponent": rates.exponent, "best h1": last_step.h1.bandwidth},
        build_rates_evidence(rates),
    )
