"""How a best bandwidth goes with the size of the sample, and whether that is what the theory predicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from theory.core.arrays import Array
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.predictions.optimum.balance import BandwidthRate, RateKind, get_spacing, minimize_terms
from theory.predictions.optimum.coordinates import BandwidthAxis
from verify.core.verdicts import Verdict
from verify.measurement.extrapolation import estimate_power_law_exponent
from verify.optimization.search import Optimum

RATIO_TOLERANCE = 0.15
"""A limit or a constant is confirmed if it is within this of the prediction, on a logarithmic scale."""
EXPONENT_TOLERANCE = 0.12
"""The same for an exponent against m."""
_SEARCH_ACCURACY = 0.003


@dataclass(frozen=True)
class Trend:
    """How one best bandwidth goes with the sample size."""

    size: str
    """Either "ν0" or "m": the size that exponents are against."""
    regime: str
    """The paper's case for this bandwidth, which describes the error near zero."""
    exponent: Estimate
    """Fitted to the three largest sizes."""
    turn_exponent: Estimate | None
    """That of the steps' stationary point."""
    predicted_constant: float | None
    """The predicted stationary point at the largest size, over the predicted power of `size`."""
    measured_constant: float | None
    """The same for the measured stationary point."""
    verdict: Verdict
    """Confirmed or inconclusive."""
    summary: str
    """The verdict in words."""
    rate: BandwidthRate
    """The prediction, for the sizes that were measured."""
    predicted_exponent: float | None
    """Against the same size as `exponent`."""
    ratio: Estimate | None
    """The limit of the best bandwidth over its prediction, where that is finite and has a constant."""


@dataclass(frozen=True)
class Series:
    """One bandwidth over the sizes."""

    name: str
    models: Sequence[Model]
    best: Sequence[Optimum]
    predicted: Sequence[float | None]
    stationary_points: Sequence[Optimum | None]
    predicted_stationary_points: Sequence[float | None]

    @property
    def points(self) -> Array:
        return np.array([model.design.points for model in self.models], dtype=float)

    @property
    def bandwidths(self) -> Array:
        return np.array([optimum.bandwidth for optimum in self.best])

    @property
    def uncertainties(self) -> Array:
        """Of the logarithm of each bandwidth: the search's accuracy and two standard errors."""
        return _SEARCH_ACCURACY + 2 * np.array([optimum.relative_se for optimum in self.best])


def fit_exponent(sizes: Sequence[float] | Array, optima: Sequence[Optimum]) -> Estimate:
    """The fitted power, whose uncertainty also holds two standard errors of any simulation."""
    fitted = estimate_power_law_exponent(np.array(sizes), np.array([optimum.bandwidth for optimum in optima]))
    se = math.hypot(optima[-1].relative_se, optima[-3].relative_se) / math.log(sizes[-1] / sizes[-3])
    return Estimate(fitted.value, fitted.bound + 2 * se)


def extrapolate_limit(steps: Array, values: Array, uncertainties: Array) -> Estimate:
    """The limit at step 0 of values that are a power series in the decreasing `steps`.

    The last value, and lines fitted to the last values with independent `uncertainties`, are the candidates. The
    truncation error of each is put at its distance from the fit with one term more, plus half of its own correction.
    """

    def fit(count: int, degree: int) -> Estimate:
        design = np.vander(steps[-count:] / steps[-1], degree + 1) / uncertainties[-count:, None]
        weights = np.linalg.pinv(design)[-1]
        return Estimate(float(weights @ (values / uncertainties)[-count:]), float(np.linalg.norm(weights)))

    drift = max(abs(fit(count, 1).value - values[-1]) for count in (3, 4))
    candidates = [Estimate(float(values[-1]), float(uncertainties[-1] + 1.5 * drift))]
    for count in range(3, len(steps) + 1):
        line = fit(count, 1)
        truncation = abs(line.value - fit(count, 2).value) + abs(line.value - values[-1]) / 2
        candidates.append(Estimate(line.value, line.bound + float(truncation)))
    return min(candidates, key=lambda candidate: candidate.bound)


def evaluate_trend(series: Series, rate: BandwidthRate, regime: str, growth: float, *, follows_nu: bool) -> Trend:
    """Whether the optima behave as `rate` says. Finite sizes cannot refute a limit, only fail to show it.

    `follows_nu` says that the regime's stationary point depends on ν0, and not on m alone.
    """
    stationary_points = [
        point for point in takewhile(lambda x: x and not x.edge, series.stationary_points[::-1]) if point
    ][::-1]
    if rate.kind == RateKind.BALANCE:
        follows_nu = all(term.size_powers[:2] == (0, 0) for term in rate.terms)
    size = "ν0" if follows_nu else "m"
    sizes = np.array([model.nus[0] for model in series.models]) if size == "ν0" else series.points
    predicted_exponent = rate.exponent and rate.exponent / (1 + growth * (size == "ν0"))
    turn_exponent = (
        fit_exponent(sizes[-len(stationary_points) :], stationary_points) if len(stationary_points) >= 4 else None
    )
    scale = sizes[-1] ** -(predicted_exponent if predicted_exponent and rate.kind == RateKind.BALANCE else -1 / 3)
    predicted_point = series.predicted_stationary_points[-1]
    ratio, holds = _compare(series, rate)
    return Trend(
        size=size,
        regime=regime,
        exponent=fit_exponent(sizes, series.best),
        turn_exponent=turn_exponent,
        predicted_constant=predicted_point and float(predicted_point * scale),
        measured_constant=float(stationary_points[-1].bandwidth * scale) if turn_exponent else None,
        verdict=Verdict.from_bool(contradicted=False, resolved=holds),
        summary=_summarize(series, rate, ratio, holds),
        rate=rate,
        predicted_exponent=predicted_exponent,
        ratio=ratio,
    )


def _compare(series: Series, rate: BandwidthRate) -> tuple[Estimate | None, bool]:
    """The limit of the ratio to the prediction, if there is one, and whether the prediction holds."""
    if rate.exponent is None:
        return None, False
    exponent = fit_exponent(series.points, series.best)
    matches_exponent = abs(exponent.value - rate.exponent) <= EXPONENT_TOLERANCE
    if rate.kind == RateKind.UPPER_BOUND:
        return None, exponent.value + exponent.bound <= rate.exponent + EXPONENT_TOLERANCE or _is_unsmoothed(series)
    if rate.kind == RateKind.SPACING:
        return None, (matches_exponent and exponent.bound <= 2 * EXPONENT_TOLERANCE) or _is_unsmoothed(series)
    if None in series.predicted:  # the printed theorem says only that the bandwidth does not shrink
        return None, exponent.value - exponent.bound > -EXPONENT_TOLERANCE
    if math.isinf(rate.limit):  # the line is best, or the bandwidth is past the interval's length and still grows
        fraction = series.bandwidths[-3:].min() / series.models[0].bandwidth_unit
        return None, bool(fraction > 10 or (fraction > 1 and exponent.value - exponent.bound > EXPONENT_TOLERANCE))
    predicted = np.array(series.predicted, dtype=float)
    if rate.kind == RateKind.BALANCE:
        gaps = np.log(series.bandwidths / predicted / [_compute_minor_effect(model, rate) for model in series.models])
    else:
        gaps = _compute_gaps(series, predicted)
    gap = extrapolate_limit(series.points**-rate.correction_order, gaps, series.uncertainties)
    holds = abs(gap.value) + gap.bound <= RATIO_TOLERANCE and (matches_exponent or rate.kind == RateKind.CONSTANT)
    # For a very large limit the coordinate is no logarithm, and a gap of 1 is no convergence.
    if rate.limit > series.models[0].bandwidth_unit or abs(gap.value) + gap.bound > 1:
        return None, holds
    return Estimate(math.exp(gap.value), math.exp(gap.value) * math.expm1(gap.bound)), holds


def _compute_minor_effect(model: Model, rate: BandwidthRate) -> float:
    """The factor by which the known minor terms move the minimum.

    It tends to 1 whatever their coefficients, so dividing by it speeds the ratio's convergence and keeps its limit.
    """
    low = 1e-3 * get_spacing(model)
    leading, both = (minimize_terms(model, terms, low, False) for terms in (rate.terms, rate.terms + rate.minor_terms))
    return both[1] / leading[1] if leading and both else 1.0


def _compute_gaps(series: Series, predicted: Array) -> Array:
    """Logarithms of ratios for moderate bandwidths, and differences of reciprocals for very large ones."""
    axis = BandwidthAxis.from_unit(series.models[0].bandwidth_unit, 1e-6)
    return axis.to_coordinate(series.bandwidths) - axis.to_coordinate(predicted)


def _is_unsmoothed(series: Series) -> bool:
    """Whether the three largest sizes do best with the least smoothing that was tried, or with two spacings."""
    last = zip(series.models[-3:], series.best[-3:], strict=True)
    return all(optimum.edge == "lower" or optimum.bandwidth <= 2 * get_spacing(model) for model, optimum in last)


def _summarize(series: Series, rate: BandwidthRate, ratio: Estimate | None, holds: bool) -> str:
    name = series.name
    claims = {
        RateKind.CONSTANT: f"the best {name} does not shrink",
        RateKind.BALANCE: f"the best {name} shrinks with the predicted exponent and constant",
        RateKind.SPACING: f"the best {name} is of order 1/m",
        RateKind.UPPER_BOUND: f"the best {name} shrinks at least at the predicted rate",
    }
    if rate.kind not in claims:
        return f"The theory predicts no rate for {name} here."
    claim = claims[rate.kind]
    if rate.kind == RateKind.CONSTANT and not math.isnan(rate.limit):
        claim = f"the best {name} tends to {'∞' if math.isinf(rate.limit) else f'{rate.limit:.3g}'}"
    sentence = f"Confirmed: {claim}." if holds else f"Inconclusive: these sizes do not show that {claim}."
    if not (holds or ratio):
        sentence += f" At the largest size it is {series.bandwidths[-1]:.3g}; the limit may need larger samples."
    if ratio:
        last = series.bandwidths[-1] / (series.predicted[-1] or math.nan)
        sentence += f" Its ratio to the prediction is {last:.3f} at the largest size,"
        sentence += f" and extrapolates to {ratio.value:.2f} ± {max(ratio.bound, 0.01):.2f}."
    return sentence
