"""A finite coordinate for bandwidths in [0, ∞], in which every search works."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theory.core.arrays import Array

_MAX_FRACTION = 3.0


@dataclass(frozen=True)
class BandwidthAxis:
    """z = log{(1 + h/small)/(1 + h/large)}: linear in h below `small`, in 1/h above `large`, else logarithmic."""

    small: float
    large: float

    @classmethod
    def from_unit(cls, unit: float, small_fraction: float = 0.005) -> BandwidthAxis:
        return cls(small_fraction * unit, _MAX_FRACTION * unit)

    @property
    def end(self) -> float:
        """The coordinate of h = ∞; that of h = 0 is 0."""
        return math.log(self.large / self.small)

    @np.errstate(divide="ignore")
    def to_coordinate(self, bandwidth: ArrayLike) -> Array:
        return self.end + np.log1p((self.small - self.large) / np.add(bandwidth, self.large))

    @np.errstate(divide="ignore")
    def to_bandwidth(self, coordinate: ArrayLike) -> Array:
        z = np.clip(coordinate, 0, self.end)
        return self.small * np.expm1(z) / np.abs(np.expm1(z - self.end))
