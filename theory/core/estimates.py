"""Numbers with error bounds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mpmath import iv

type Pair[T] = tuple[T, T]
type Interval = Any
"""An interval of mpmath.iv, which has no type of its own to name."""

ZERO_TOLERANCE = 1e-7
"""A constant is zero only if its error bound contains 0 and is this small relative to the cancelling terms."""


@dataclass(frozen=True)
class Estimate:
    """A number with a bound on its absolute error.

    Parameters
    ----------
    value : float
        The computed value.
    bound : float
        The exact value lies within `bound` of `value`.
    is_rounded_to_zero : bool
        Whether the value is zero within rounding error. Any other estimate whose interval contains 0 is undecided.

    Examples
    --------
    >>> Estimate(-0.3, 0.1).sign
    -1
    >>> Estimate(0.05, 0.1).is_undecided
    True
    """

    value: float
    bound: float = 0.0
    is_rounded_to_zero: bool = field(default=False, kw_only=True, compare=False, repr=False)

    def __float__(self) -> float:
        return float(self.value)

    @property
    def sign(self) -> int:
        """+1 or −1 if the bound determines the sign, otherwise 0."""
        return (self.value > self.bound) - (self.value < -self.bound)

    @property
    def is_undecided(self) -> bool:
        """Whether the sign is undetermined and the value is not zero within rounding error."""
        return self.bound > 0 and not self.sign and not self.is_rounded_to_zero

    def round_to_zero(self, scale: float) -> Estimate:
        """Return 0 if the interval contains 0 and is negligible relative to `scale`, that of the cancelling terms."""
        bound = self.bound + abs(self.value)
        if self.sign or not bound <= ZERO_TOLERANCE * scale < math.inf:
            return self
        return Estimate(0.0, bound, is_rounded_to_zero=True)

    @property
    def interval(self) -> Interval:
        """The estimate as an mpmath interval, whose arithmetic propagates the bound."""
        return iv.mpf(self.value) + iv.mpf([-self.bound, self.bound])

    @classmethod
    def from_interval(cls, interval: Interval, scale: float = 0.0) -> Estimate:
        """Return the midpoint of `interval`, or 0 if it is within the rounding error of terms of size `scale`."""
        interval = iv.mpf(interval)
        low, high = float(interval.a), float(interval.b)
        if math.isinf(high - low):
            return cls(0.0, math.inf)
        value = (low + high) / 2
        return cls(value, max(high - value, value - low)).round_to_zero(scale)


def enclose_pair(intervals: Iterable[Interval], scale: float = 0.0) -> Pair[Estimate]:
    first, second = (Estimate.from_interval(interval, scale) for interval in intervals)
    return first, second
