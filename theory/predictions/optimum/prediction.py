"""The optimum in large samples: where the best bandwidths tend, what that gains, and at which rates."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from theory.core.errors import InputError
from theory.core.estimates import Estimate, Pair
from theory.core.minimization import Minimum, minimize_locally
from theory.model.definition import Model
from theory.predictions.optimum.balance import BandwidthRate, RateKind, Term, balance_terms, get_spacing
from theory.predictions.optimum.kernel_integrals import get_kernel_integrals
from theory.predictions.optimum.limiting_error import PopulationRule
from theory.predictions.optimum.minimizer import TIE_TOLERANCE, LimitPoint, LimitSurface, to_noise_fractions
from theory.predictions.optimum.smoothed_curves import remove_noise, remove_sizes
from theory.predictions.optimum.terms import TermCalculator

GROWTH_RANGE = (0.1, 3.0)


@dataclass(frozen=True)
class LimitOptimum:
    """The minimizer of the limiting error L(h, h1) over [0, ∞]², and the rates of the best bandwidths."""

    h: float
    """For the new curve. 0 means that the bandwidth shrinks, and `math.inf` is the least-squares line."""
    h1: float
    """For the training curves, likewise."""
    error: Estimate
    """L(h, h1)."""
    unsmoothed_error: float
    """L(0, 0)."""
    h_rate: BandwidthRate
    """How the best h behaves as the sample grows."""
    h1_rate: BandwidthRate
    """How the best h1 behaves."""
    growth: float
    """The rates are for n ∝ m^growth."""
    is_flat: Pair[bool]
    """Whether L is the same for every h, and for every h1. Terms in 1/n and 1/m then decide."""
    vanishes: bool
    """Whether L is zero here. It then is on a whole region, and the bandwidths have no rate."""
    noisy_limit: LimitPoint | None
    """Set if the scaled centroid gains from noise that only a bandwidth of order 1/m leaves; the rates lead there."""

    @property
    def rates(self) -> Pair[BandwidthRate]:
        return self.h_rate, self.h1_rate

    @property
    def attained_error(self) -> Estimate:
        """The limit of the lowest error as the sample grows."""
        return self.noisy_limit.error if self.noisy_limit else self.error


def validate_growth(growth: float) -> None:
    low, high = GROWTH_RANGE
    if not (isinstance(growth, int | float) and low <= growth <= high):
        raise InputError(f"growth: must be a number from {low:g} to {high:g}, not {growth!r}")


@lru_cache(maxsize=256)
def _find_minima(model: Model, rule: PopulationRule, keeps_noise: Pair[bool]) -> list[Minimum]:
    return LimitSurface(model, rule).find_minima(keeps_noise)


def find_limit_minima(surface: LimitSurface) -> list[Minimum]:
    """The local minima of L, lowest first. Models that differ only in their sizes and their noise share them."""
    return _find_minima(remove_noise(surface.model), surface.rule, (False, False))


def _find_noisy_minima(surface: LimitSurface) -> list[Minimum]:
    """Those where a bandwidth of order 1/m leaves noise in the curves, which only the scaled centroid sees."""
    rule = surface.rule
    return _find_minima(remove_sizes(surface.model), rule, (True, rule.uses_trace)) if rule.name == "scaled" else []


def list_limit_minima(surface: LimitSurface) -> list[list[float]]:
    """The h and h1 of each local minimum, lowest first. A bandwidth of order 1/m has its value at the model's size."""
    minima = find_limit_minima(surface) + _find_noisy_minima(surface)
    points = [minimum.point for minimum in sorted(minima, key=lambda minimum: minimum.value)]
    bandwidths = surface.path.axis.to_bandwidth(points)
    fractions = to_noise_fractions(np.array(points))
    return np.divide(get_spacing(surface.model), fractions, out=bandwidths, where=fractions > 0).tolist()


def locate_optimum(surface: LimitSurface, growth: float = 1.0) -> Pair[LimitPoint]:
    """The minimum of L, and the point to which the best bandwidths tend. The two differ only where noise helps."""
    minima = find_limit_minima(surface)
    noisy_minima = _find_noisy_minima(surface)
    point = surface.select_lowest(minima, growth)
    if (
        noisy_minima
        and noisy_minima[0].point.min() < 0
        and noisy_minima[0].value < minima[0].value - 10 * TIE_TOLERANCE
    ):
        return point, surface.select_lowest(noisy_minima, growth)
    return point, point


@lru_cache(maxsize=16)
def compute_optimum(model: Model, rule: PopulationRule, growth: float = 1.0) -> LimitOptimum:
    """For a model that has the constants of this rule's expansion."""
    surface = LimitSurface(model, rule)
    point, attained = locate_optimum(surface, growth)
    rates = _compute_rates(surface, attained, growth)
    # A minimum that is too shallow for the search is found by the balance of the first two powers.
    h, h1 = (limit or rate.limit * (attained is point) for limit, rate in zip(point.bandwidths, rates, strict=True))
    return LimitOptimum(
        h=h,
        h1=h1,
        error=point.error,
        unsmoothed_error=surface.unsmoothed_error if any(point.bandwidths) else point.error.value,
        h_rate=rates[0],
        h1_rate=rates[1],
        growth=growth,
        is_flat=point.is_flat,
        vanishes=attained.vanishes,
        noisy_limit=None if attained is point else attained,
    )


def _compute_rates(surface: LimitSurface, point: LimitPoint, growth: float) -> Pair[BandwidthRate]:
    model = surface.model
    rates = [BandwidthRate(RateKind.UNKNOWN, limit) for limit in point.bandwidths]
    if point.vanishes:
        return rates[0], rates[1]
    shrinking = []
    for index, (limit, fraction) in enumerate(zip(point.bandwidths, point.noise_fractions, strict=True)):
        if limit:
            rates[index] = BandwidthRate(RateKind.CONSTANT, limit, 0.0, limit, correction_order=min(1, growth))
        elif fraction:  # the squared norm of the noise is inversely proportional to the bandwidth
            rates[index] = BandwidthRate(
                RateKind.SPACING, 0.0, -1.0, get_spacing(model) * model.design.points / fraction
            )
        else:
            shrinking.append(index)
    if not shrinking:
        return rates[0], rates[1]
    calculator = TermCalculator(surface, point)
    list_noise_terms = calculator.list_new_noise_terms, calculator.list_training_noise_terms
    terms = {index: calculator.list_bias_terms(index) + list_noise_terms[index]() for index in shrinking}
    for index in shrinking:
        rates[index] = balance_terms(model, terms[index], growth)
    if len(shrinking) == 2:
        rates = _add_overlap(model, rates, terms, calculator.build_overlap_term(), growth)
    # A bandwidth that does not shrink feels the other's leading terms, through their coefficients.
    for index in set(range(2)) - set(shrinking):
        order = min(rates[index].correction_order, -2 * (rates[1 - index].exponent or -1))
        rates[index] = replace(rates[index], correction_order=order)
    return rates[0], rates[1]


def _add_overlap(
    model: Model, rates: list[BandwidthRate], terms: dict[int, list[Term]], overlap: Term, growth: float
) -> list[BandwidthRate]:
    """The term that both bandwidths reduce goes to the one that it makes larger."""
    candidates = [balance_terms(model, [*terms[index], overlap], growth) for index in range(2)]
    sizes = [(-math.inf if x.exponent is None else x.exponent, x.constant or math.inf) for x in candidates]
    owner = sizes.index(max(sizes))
    rates = [candidates[index] if index == owner else rates[index] for index in range(2)]
    if sizes[0][0] == sizes[1][0] and all(x.kind == RateKind.BALANCE and overlap in x.terms for x in candidates):
        return _split_overlap(model, rates, candidates, overlap, owner)
    return rates


def _split_overlap(
    model: Model, rates: list[BandwidthRate], candidates: list[BandwidthRate], overlap: Term, owner: int
) -> list[BandwidthRate]:
    """Under a kernel such as the uniform one, two bandwidths of one order reduce R(h, h1) more cheaply than either."""
    unit = candidates[owner].evaluate(model.design.points) or 0.0
    integrals = get_kernel_integrals(model.kernel)

    def sum_terms(*fractions: float) -> float:
        bandwidths = unit * np.maximum(fractions, 1e-6)
        total = overlap.compute_factor(model) / model.kernel.kappa * integrals.compute_overlap(*bandwidths)
        for bandwidth, candidate in zip(bandwidths, candidates, strict=True):
            total += sum(x.compute_factor(model) * bandwidth ** float(x.power) for x in candidate.terms if x != overlap)
        return total

    start = np.where(np.arange(2) == owner, 0.9, 0.4)
    minimum = minimize_locally(sum_terms, start, 0, 3, step=0.02)
    if minimum.point.min() < 0.03 or minimum.value >= sum_terms(*(np.arange(2) == owner)):
        return rates
    constants = minimum.point * (candidates[owner].constant or 0)
    return [
        replace(candidate, constant=x, is_shared=True)
        for candidate, x in zip(candidates, constants.tolist(), strict=True)
    ]
