from functools import partial

from scipy.stats import binomtest

from reports.document import format_estimate, format_number
from theory.predictions.centroid.constants import centroid_constants
from theory.random_models import FAMILY
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import below
from verify.experiments.model_variants import draw_model
from verify.optimization.optimum import predict_optimum
from verify.optimization.rates import bandwidth_rates
from verify.pages.rates_page import build_rates_evidence

MODEL_COUNT = 100
_MAX_EXPONENT = -0.1
"""A bandwidth that shrinks has an exponent against ν0 below this."""


def _compute_gain(seed: int, index: int) -> float | None:
    """Return the gain of an optimum with h1 > 0 over no smoothing, or None unless c and c1 are positive."""
    model = draw_model(seed, index)
    overall = centroid_constants(model).overall
    if min(overall.c.sign, overall.c1.sign) < 1:
        return None
    optimum = predict_optimum(model)
    return optimum.unsmoothed_error - optimum.error.value if optimum.h1 else 0.0


def _run_experiment(lab: Lab) -> Finding:
    results = lab.runner.map(partial(_compute_gain, lab.seed), range(MODEL_COUNT), label="Finding the optima")
    gains = {index: gain for index, gain in enumerate(results) if gain is not None}
    departure_count = sum(gain > 0 for gain in gains.values())
    low, high = binomtest(departure_count, len(gains)).proportion_ci()
    rates = lab.once(bandwidth_rates, draw_model(lab.seed, max(gains, key=gains.__getitem__)))
    last_step = rates.steps[-1]
    return Finding(
        below(rates.exponent, _MAX_EXPONENT),
        f"Of {len(gains)} random models with c > 0 and c1 > 0, the best h1 does not shrink in {departure_count}, with a"
        f" 95% interval of {low:.0%} to {high:.0%}. In the one with most to gain, the actual best h1 goes as ν0^p with"
        f" p = {format_estimate(rates.exponent)}. Its error is {format_number(last_step.h1.error, 3)} at"
        f" m = {last_step.points:,}, where small bandwidths tend to"
        f" {format_number(rates.optimum.unsmoothed_error, 3)}.",
        {"models": len(gains), "departures": departure_count, "interval": (low, high), "exponent": rates.exponent},
        build_rates_evidence(rates),
    )


CLAIM = Claim(
    id="local-signs",
    section="3.1.1",
    where="Section 3.1.1, cases (i) and (iii)",
    printed=True,
    statement="If c and c1 are positive, the best h1 tends to 0, whatever the model.",
    experiment="The limiting error of random models is minimized over [0, ∞]². In the model where that gains most, the"
    f" exact error is minimized as m and n double. {FAMILY}",
    run=_run_experiment,
)
