"""The result of every error engine."""

from dataclasses import dataclass

import numpy as np

from numerics.error_rates.settings import Bandwidths
from theory.core.estimates import Estimate, Pair
from theory.model.definition import Model


@dataclass(frozen=True)
class ErrorRate:
    """err_k and the overall error (3.9) at one pair of bandwidths.

    Attributes
    ----------
    h, h1 : float
        The bandwidths of the new curve and of the training curves.
    err : pair of float
        err_0 and err_1. NaN where the method "theorem" does not give probabilities.
    se : pair of float
        Their standard errors in a simulation, and otherwise bounds on the numerical error. That of "refined" also
        covers the distance from the actual error.
    overall : float
        π_0 err_0 + π_1 err_1.
    overall_se : float
        Its standard error or bound.
    method : str
        "exact", "simulate", "literal", "theorem", "refined", or the name of a user's engine.
    replicates : int
        The number of independent replicates; 0 if nothing was simulated.
    upper_bound : pair of float or None
        A 95% upper confidence bound for each err_k that a simulation does not resolve from 0. Its standard error is
        then at least a third of the distance to this bound.
    overall_upper_bound : float or None
        The same for `overall`.

    Examples
    --------
    >>> from numerics import actual_errors
    >>> from theory import load_model
    >>> [rate] = actual_errors(load_model("regime_i"), [(0.2, 0.1)])
    >>> rate.h, rate.h1, rate.method, rate.overall_se < 1e-6
    (0.2, 0.1, 'exact', True)
    """

    h: float
    h1: float
    err: Pair[float]
    se: Pair[float]
    overall: float
    overall_se: float
    method: str
    replicates: int = 0
    upper_bound: Pair[float | None] = (None, None)
    overall_upper_bound: float | None = None

    @classmethod
    def from_bounds(cls, model: Model, pair: Bandwidths, errors: Pair[Estimate], method: str) -> ErrorRate:
        """Build the result from err_0 and err_1 with their bounds, or standard errors, at `pair`."""
        values = errors[0].value, errors[1].value
        bounds = errors[0].bound, errors[1].bound
        return cls(
            *pair, values, bounds, float(np.dot(model.priors, values)), float(np.dot(model.priors, bounds)), method
        )
