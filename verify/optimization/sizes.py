"""The growing sample sizes at which the best bandwidths are measured."""

import math
from dataclasses import replace

import numpy as np

from theory.model.definition import MAX_CURVES, Model
from theory.predictions.optimum.balance import RateKind, balance_terms, get_spacing
from theory.predictions.optimum.prediction import LimitOptimum
from verify.measurement.centroid import get_point_budget, to_grid_model

EXACT_SIZE_COUNT = 6
SIMULATED_SIZE_COUNT = 5
_SMALL_FRACTION = 0.04
"""The fraction of the interval below which a shrinking bandwidth should start."""
_MIN_SPACING_COUNT = 3
_CURVE_COUNTS = 5 * 2 ** np.arange(16)


def build_measured_model(model: Model, design_kind: str) -> Model:
    """The model with m points on every curve and the mean (2.8). Its n_k keep the ratio ν_0/ν_1, and so d."""
    curves = [max(1, round(nu / model.design.points)) for nu in model.nus]
    measured = to_grid_model(model).resized(curves=curves)
    return replace(measured, design=replace(measured.design, kind=design_kind))


def choose_sizes(model: Model, optimum: LimitOptimum, *, is_exact: bool) -> list[Model]:
    """Sizes along which m doubles and n grows as m^growth, chosen so that the leading terms lead."""
    count = EXACT_SIZE_COUNT if is_exact else SIMULATED_SIZE_COUNT
    max_point_count = get_point_budget(model) // 2 ** (count - 1)
    point_count = min(150, max_point_count if max_point_count > 1000 or not is_exact else 40)
    if optimum.noisy_limit:  # bandwidths of one spacing leave noise at every frequency, which is costly to simulate
        point_count = max_point_count = 16
    first = _choose_curve_count(model.resized(points=point_count), optimum, is_exact)
    # A rate of m^(−1/3) is so slow that its bandwidth is small only on many points.
    is_slow = any(rate.kind == RateKind.BALANCE and (rate.exponent or 0) > -0.4 for rate in optimum.rates)
    while is_slow and not is_exact and 2 * first.design.points <= max_point_count:
        if _get_largest_fraction(first, optimum) <= _SMALL_FRACTION:
            break
        first = first.resized(points=2 * first.design.points)
    factors = [2 ** (i * optimum.growth) for i in range(count)]
    return [
        first.resized(points=first.design.points * 2**i, curves=[min(round(n * x), MAX_CURVES) for n in first.curves])
        for i, x in enumerate(factors)
    ]


def _choose_curve_count(model: Model, optimum: LimitOptimum, is_exact: bool) -> Model:
    """Many curves cost nothing and keep terms in 1/n away, so there are few only where n sets a bandwidth."""
    if any(optimum.is_flat):  # the ratio of n to m then matters
        return _scale_curves(model, max(20, min(model.curves)))
    sizes = [_scale_curves(model, count) for count in _CURVE_COUNTS.tolist() if is_exact or count >= 20]
    if not any(term.size_powers[1:] != (0, 0) for rate in optimum.rates for term in rate.terms):
        return _scale_curves(model, 1000)
    is_balanced = any(rate.kind == RateKind.BALANCE for rate in optimum.rates)
    for size in sizes:
        fraction = _get_largest_fraction(size, optimum)
        spacing_count = fraction * model.bandwidth_unit / get_spacing(model)
        is_narrow = is_balanced and 0 < spacing_count < _MIN_SPACING_COUNT
        if is_narrow or (fraction <= _SMALL_FRACTION and min(size.curves) >= 20):
            return size
    return sizes[-1]


def _scale_curves(model: Model, min_count: int) -> Model:
    """About `min_count` curves in the smaller class, in exactly the model's ratio if that is one of small numbers."""
    ratio = np.array(model.curves) // math.gcd(*model.curves)
    if ratio.min() <= 4 * min_count:
        return model.resized(curves=np.minimum(ratio * math.ceil(min_count / ratio.min()), 10**10).tolist())
    return model.resized(curves=np.minimum(np.ceil(ratio * (min_count / ratio.min())), 1e10).tolist())


def _get_largest_fraction(model: Model, optimum: LimitOptimum) -> float:
    """The largest bandwidth that a balance of terms sets at this size, over the interval; 0 if there is none."""
    balanced = [rate for rate in optimum.rates if rate.kind in (RateKind.BALANCE, RateKind.SPACING) and rate.terms]
    bandwidths = [balance_terms(model, x.terms, optimum.growth).evaluate(model.design.points) or 0 for x in balanced]
    return max((x for x in bandwidths if x > 1.01 * get_spacing(model)), default=0) / model.bandwidth_unit
