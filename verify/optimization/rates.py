"""The actual best bandwidths as the sample grows, against the predicted limits and rates."""

import math
from dataclasses import dataclass, replace

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import validate_arguments
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.predictions.centroid.constants import Constants
from theory.predictions.optimum.balance import BandwidthRate, RateKind, Term, balance_terms
from theory.predictions.optimum.prediction import LimitOptimum
from theory.predictions.quadratic.quadratic_constants import QuadraticConstants
from theory.predictions.regimes import get_regime_name
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict
from verify.measurement.centroid import has_exact_grid_model
from verify.optimization.optimum import predict_optimum
from verify.optimization.sizes import build_measured_model, choose_sizes
from verify.optimization.steps import RateStep, StepSearch
from verify.optimization.trends import Series, Trend, evaluate_trend, fit_exponent


@dataclass(frozen=True)
class Rates(Trend):
    """The trend of h1, with its `exponent` always against ν0. `verdict` and `summary` cover both bandwidths."""

    steps: list[RateStep]
    """By increasing size."""
    h_exponent: Estimate
    """That of the best h against m."""
    h_trend: Trend
    """The trend of h."""
    h1_trend: Trend
    """That of h1 alone."""
    method: str
    """Either "exact" or "simulate"."""
    design: str
    """The model's own where that sets a rate, and else the grid of its f_X."""
    optimum: LimitOptimum
    """The prediction for the model, as `predict_optimum` gives it."""


@validate_arguments
def bandwidth_rates(
    model: Model,
    *,
    classifier: Classifier = CENTROID,
    printed: bool = False,
    growth: float = 1.0,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> Rates:
    """Find the joint optimum of the actual error as m doubles, and compare it with the predicted rates.

    Parameters
    ----------
    model : Model
        Its n_0 and n_1 set only their ratio; the sizes are chosen for the purpose.
    classifier : Classifier
    printed : bool
        Compare h1 with what the printed constants predict at h = h1 = 0.
    growth : float
        n grows as m^growth, from 0.1 to 3.
    seed : int
    runner : Runner

    Returns
    -------
    Rates
        The error is exact for the centroid with Gaussian scores on a grid, and else simulated.

    Raises
    ------
    InputError
        If the model has no expansion under this classifier, or `growth` is out of range.

    Examples
    --------
    >>> from theory import load_model
    >>> rates = bandwidth_rates(load_model("regime_iv"))
    >>> str(rates.verdict), rates.steps[-1].h1.edge
    ('confirmed', 'upper')
    """
    optimum = predict_optimum(model, classifier=classifier, growth=growth)
    design = model.design.kind if _depends_on_design(optimum) else "grid"
    measured = build_measured_model(model, design if classifier == CENTROID else "grid")
    is_exact = classifier == CENTROID and design == "grid" and has_exact_grid_model(model)
    sizes = choose_sizes(measured, predict_optimum(measured, classifier=classifier, growth=growth), is_exact=is_exact)
    constants = predict_constants(measured, classifier=classifier, printed=printed)
    new_curve_design = design if design != measured.design.kind else None
    search = StepSearch(classifier, constants, growth, is_exact, seed, new_curve_design)
    steps = runner.map(search, sizes[::-1], label="Finding the best bandwidths", apart=True)[::-1]

    largest = sizes[-1]
    h1_rate = predict_optimum(largest, classifier=classifier, growth=growth).h1_rate
    on_design = replace(largest, design=replace(largest.design, kind=design))
    h_rate = predict_optimum(on_design, classifier=classifier, growth=growth).h_rate
    if printed:
        local_rates = [_predict_from_signs(size, constants, growth) for size in sizes]
        h1_rate = local_rates[-1]
        values = [rate.evaluate(step.points) for rate, step in zip(local_rates, steps, strict=True)]
        steps = [replace(step, predicted_h1=value) for step, value in zip(steps, values, strict=True)]
    h1 = Series(
        "h1",
        sizes,
        *zip(*((x.h1, x.predicted_h1, x.stationary_h1, x.predicted_stationary_h1) for x in steps), strict=True),
    )
    h = Series(
        "h", sizes, *zip(*((x.h, x.predicted_h, x.stationary_h, x.predicted_stationary_h) for x in steps), strict=True)
    )
    has_noisy_scale = isinstance(constants, QuadraticConstants) and constants.overall.F.sign != 0
    trend = evaluate_trend(h1, h1_rate, constants.regime.name, growth, follows_nu=not has_noisy_scale)
    h_trend = evaluate_trend(h, h_rate, _get_h_regime(constants), growth, follows_nu=False)
    both = replace(
        trend,
        exponent=fit_exponent(np.array([step.nu for step in steps]), h1.best),
        predicted_exponent=h1_rate.exponent and h1_rate.exponent / (1 + growth),
        verdict=Verdict.combine([trend.verdict, h_trend.verdict]),
        summary=f"{trend.summary} {h_trend.summary}",
    )
    return Rates(
        **vars(both),
        steps=steps,
        h_exponent=h_trend.exponent,
        h_trend=h_trend,
        h1_trend=trend,
        method="exact" if is_exact else "simulate",
        design=design,
        optimum=optimum,
    )


def _depends_on_design(optimum: LimitOptimum) -> bool:
    """Whether the uneven weights of points off a grid are among the leading terms of h."""
    return any(term.name == "v" for term in optimum.h_rate.terms)


def _predict_from_signs(model: Model, constants: Constants, growth: float) -> BandwidthRate:
    """What section 3.1.1 says of h1, from (3.10) alone."""
    overall = constants.overall
    if overall.c1.sign < 0:
        return BandwidthRate(RateKind.CONSTANT, math.nan, 0.0)
    terms = [Term("c1", overall.c1.value, 2), Term("d", overall.d.value * abs(overall.d.sign), -1, (0, 0, -1))]
    return balance_terms(model, terms if overall.c1.sign else [], growth)


def _get_h_regime(constants: Constants) -> str:
    """With e/(mh) in the expansion, the signs of c and e give h the four cases that c1 and d give h1."""
    noise_sign = constants.overall.e.sign if isinstance(constants, QuadraticConstants) else 0
    return get_regime_name(constants.overall.c.sign, noise_sign)
