"""The rate of a bandwidth that tends to 0, from the balance of the leading terms of the error.

With n ∝ m^growth and a bandwidth ∝ m^(−a), each term is a power of m. A local minimum lies at an a where the largest
terms tie and have a minimum between them, or at a = 1, the spacing of the points, below which nothing is smoothed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from itertools import combinations

import numpy as np

from theory.core.arrays import Array
from theory.integration.breakpoints import bisect_roots
from theory.model.definition import Model


@dataclass(frozen=True)
class Term:
    """coefficient · bandwidth^power · m^a · n_0^b · ν_0^c, one term of the overall error."""

    name: str
    """The coefficient's symbol, such as "c1"."""
    coefficient: float
    """NaN where only the term's order is known."""
    power: Fraction | int
    """Of the bandwidth."""
    size_powers: tuple[int, int, int] = (0, 0, 0)
    """(a, b, c)."""

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.coefficient)

    def compute_order(self, decay: Fraction, growth: Fraction) -> Fraction:
        """p such that the term goes as m^(−p), when the bandwidth goes as m^(−decay)."""
        m, n, nu = self.size_powers
        return self.power * decay - (m + n * growth + nu * (1 + growth))

    def compute_factor(self, model: Model) -> float:
        """All but the power of the bandwidth. An unknown coefficient is given the sign that favours smoothing."""
        coefficient = self.coefficient if self.is_known else -math.copysign(1, self.power)
        sizes = model.design.points, model.curves[0], model.nus[0]
        return coefficient * math.prod(
            float(size) ** power for size, power in zip(sizes, self.size_powers, strict=True)
        )


class RateKind(StrEnum):
    """How a best bandwidth behaves as the sample grows."""

    CONSTANT = "constant"
    """It tends to a positive or infinite limit."""
    BALANCE = "balance"
    """It tends to 0, at the rate at which its leading terms balance."""
    SPACING = "spacing"
    """It is of order 1/m, the spacing of the points. There the constant is approximate."""
    UPPER_BOUND = "upper_bound"
    """It tends to 0 at least at this rate; a term whose coefficient is unknown may be leading."""
    UNKNOWN = "unknown"
    """No term decides it."""


@dataclass(frozen=True)
class BandwidthRate:
    """The best value of one bandwidth goes as `constant` · m^`exponent`, as m and n grow from the model's sizes."""

    kind: RateKind
    """Which of the behaviours applies."""
    limit: float
    """0, finite or infinite."""
    exponent: float | None = None
    """0 for a bandwidth that does not shrink; None for `RateKind.UNKNOWN`."""
    constant: float | None = None
    """None where it is unknown."""
    terms: tuple[Term, ...] = ()
    """The leading terms."""
    correction_order: float = 1.0
    """p such that the next terms change the bandwidth by a relative m^(−p)."""
    minor_terms: tuple[Term, ...] = ()
    """The other terms whose coefficients are known."""
    is_shared: bool = False
    """Whether both bandwidths reduce one of the leading terms, so that `terms` alone do not give `constant`."""

    def evaluate(self, point_count: int) -> float | None:
        """The bandwidth at this m."""
        return None if self.constant is None or self.exponent is None else self.constant * point_count**self.exponent


def get_spacing(model: Model) -> float:
    """The largest bandwidth that does little more than interpolate between the closest points of a grid."""
    densest = float(model.point_distribution.evaluate_density(model.edges).max())
    return min(model.bandwidth_unit / (model.design.points * densest * model.length), model.bandwidth_unit / 4)


def to_fraction(growth: float) -> Fraction:
    return Fraction(growth).limit_denominator(1000)


def balance_terms(model: Model, terms: Sequence[Term], growth: float) -> BandwidthRate:
    """The rate at which the sum of the terms is lowest."""
    ratio = to_fraction(growth)
    terms = [term for term in terms if term.coefficient != 0]
    decays = {Fraction(1)}
    for first, second in combinations(terms, 2):
        if first.power != second.power:
            gap = second.compute_order(Fraction(0), ratio) - first.compute_order(Fraction(0), ratio)
            decays.add(gap / (first.power - second.power))
    candidates = [_balance_at(model, terms, decay, ratio) for decay in sorted(decays) if terms and 0 <= decay <= 1]
    ranked = [candidate for candidate in candidates if candidate]
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else BandwidthRate(RateKind.UNKNOWN, 0.0)


def _balance_at(
    model: Model, terms: Sequence[Term], decay: Fraction, growth: Fraction
) -> tuple[tuple[float, ...], BandwidthRate] | None:
    """A local minimum of order m^(−decay), if there is one, with a key that sorts minima by their error."""
    orders = [term.compute_order(decay, growth) for term in terms]
    leading = [term for term, order in zip(terms, orders, strict=True) if order == min(orders)]
    if decay == 1 and any(term.is_known for term in leading):
        leading = [term for term in leading if term.is_known]
    spacing = get_spacing(model)
    if not (minimum := minimize_terms(model, leading, spacing if decay == 1 else 1e-20 * spacing, decay == 1)):
        return None
    cost, bandwidth = minimum
    key = (0, float(min(orders)), cost) if cost < 0 else (1, -float(min(orders)), cost)
    if decay == 0:
        return key, BandwidthRate(RateKind.CONSTANT, bandwidth, 0.0, bandwidth, tuple(leading), min(1.0, float(growth)))
    is_known = all(term.is_known for term in leading)
    kind = RateKind.SPACING if decay == 1 else RateKind.BALANCE if is_known else RateKind.UPPER_BOUND
    constant = bandwidth * model.design.points ** float(decay) if is_known else None
    # Besides the listed terms, the ends add a relative O(h), the sample O(1/n), and the points O(1/(mh)),
    # or its square on a grid.
    gaps = [order - min(orders) for order in orders] + [decay, growth, (1 - decay) * (1 + model.design.is_common)]
    minor = tuple(term for term in terms if term.is_known and term not in leading)
    return key, BandwidthRate(
        kind, 0.0, -float(decay), constant, tuple(leading), min(float(gap) for gap in gaps if gap), minor
    )


def minimize_terms(model: Model, terms: Sequence[Term], low: float, allows_low: bool) -> tuple[float, float] | None:
    """The lowest local minimum of the terms' sum above `low`, and its bandwidth."""
    factors = np.array([term.compute_factor(model) for term in terms])
    powers = np.array([float(term.power) for term in terms])

    def compute_slope(bandwidths: Array) -> Array:
        return np.power.outer(bandwidths, powers) @ (factors * powers)

    grid = np.geomspace(low, 1e20 * model.length, 400)
    is_rising = compute_slope(grid) > 0
    [cells] = np.nonzero(~is_rising[:-1] & is_rising[1:])
    minima = np.append(
        bisect_roots(compute_slope, grid[cells], grid[cells + 1]), [low] * int(allows_low and is_rising[0])
    )
    costs = np.power.outer(minima, powers) @ factors
    return (float(costs.min()), float(minima[costs.argmin()])) if minima.size else None
