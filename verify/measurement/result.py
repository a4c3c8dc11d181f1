"""The measured constants, with their uncertainties."""

from dataclasses import dataclass

from theory.core.estimates import Estimate, Pair
from verify.measurement.tolerances import Tolerance


@dataclass(frozen=True)
class Measurement:
    """The constants as extrapolated from the actual error rate.

    Attributes
    ----------
    limit, c, c1, d : Estimate, by k and j
        The constants of (3.8). Each bound is an uncertainty.
    resolution : dict
        The largest uncertainty of each term, as a fraction of its `scale`.
    resolved : bool
        Whether every uncertainty is within its constant's tolerance.
    design, method : str
        The kind of design, and "exact" or "simulate".
    smallest_bandwidth, max_point_count
        The bandwidth and the point count of the finest level.
    scale : dict
        The largest constant of each term; for a term that may be zero, that of the terms with the same units.
    tolerance : dict
        The `Tolerance` of the equivalence test for each term.
    """

    limit: Pair[Estimate]
    c: Pair[Estimate]
    c1: Pair[Estimate]
    d: Pair[Pair[Estimate]]
    resolution: dict[str, float]
    resolved: bool
    design: str
    method: str
    smallest_bandwidth: float
    max_point_count: int
    scale: dict[str, float]
    tolerance: dict[str, Tolerance]
