"""The tolerances of the equivalence test between a measured and a predicted constant."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tolerance:
    """The largest difference at which a predicted constant is equivalent to the measured one.

    Attributes
    ----------
    relative : float
        The tolerance as a fraction of the measured constant.
    floor : float
        Its lower limit, as a fraction of the largest constant of the same term. It lets a zero be confirmed.
    """

    relative: float
    floor: float

    def get_absolute(self, value: float, scale: float) -> float:
        """Return the tolerance of a constant `value` whose term has the magnitude `scale`."""
        return max(self.relative * abs(value), self.floor * scale)


EXACT_TOLERANCE = Tolerance(relative=0.01, floor=0.001)
SIMULATED_BIAS_TOLERANCE = Tolerance(relative=0.1, floor=0.1)
SIMULATED_NOISE_TOLERANCE = Tolerance(relative=0.25, floor=0.25)


def select_tolerance(term_name: str, *, exact: bool) -> Tolerance:
    """Return the tolerance of the constants of `term_name`, as measured from the exact or the simulated error."""
    if exact or term_name == "limit":
        return EXACT_TOLERANCE
    return SIMULATED_BIAS_TOLERANCE if term_name in ("c", "c1") else SIMULATED_NOISE_TOLERANCE
