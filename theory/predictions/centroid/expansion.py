"""The expansions (3.8) and (3.10) as numbers."""

import numpy as np

from theory.core.arguments import check_bandwidth, validate_arguments
from theory.core.estimates import Estimate, Pair
from theory.model.definition import CLASSES, Model
from theory.predictions.centroid.baseline import baseline_error
from theory.predictions.centroid.constants import Constants


def compute_smoothing_effect(model: Model, constants: Constants, h: float, h1: float) -> Pair[Estimate]:
    """c_k h² + c_k1 h1² + Σ_j d_kj/(ν_j h1): what (3.8) adds to err_k0."""
    factors = [h**2, h1**2, *(1 / (nu * h1) for nu in model.nus)]
    first, second = (_sum_weighted([constants.c[k], constants.c1[k], *constants.d[k]], factors) for k in CLASSES)
    return first, second


@validate_arguments
def theorem_error(model: Model, constants: Constants, h: float, h1: float, *, printed: bool = False) -> Pair[Estimate]:
    """Evaluate (3.8) without its remainder, for the centroid classifier.

    Parameters
    ----------
    model : Model
    constants : Constants
        From `centroid_constants`.
    h, h1 : float
        The bandwidths for the new curve and for the training curves.
    printed : bool
        Use err_k0 as the paper prints it.

    Returns
    -------
    (Estimate, Estimate)
        err_0 and err_1. The bounds cover the numerical error, not the remainder.

    Raises
    ------
    InputError
        If a bandwidth is not positive, or the model has its own smoother or noise model.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> model = load_model("wrong_regime")
    >>> [round(error.value, 2) for error in theorem_error(model, centroid_constants(model), 0.05, 0.05)]
    [0.19, 0.28]
    """
    for name, bandwidths in (("h", h), ("h1", h1)):
        for bandwidth in np.ravel(bandwidths):
            check_bandwidth(name, bandwidth)
    parts = zip(baseline_error(model, printed=printed), compute_smoothing_effect(model, constants, h, h1), strict=True)
    first, second = (_sum_weighted(list(pair), [1, 1]) for pair in parts)
    return first, second


def compute_stationary_h1(model: Model, constants: Constants) -> float | None:
    """{d/(2 c1 ν0)}^(1/3): the best h1 in regime (i), the worst in regime (ii), and else None."""
    if constants.regime.name not in ("i", "ii"):
        return None
    return (constants.overall.d.value / (2 * constants.overall.c1.value * model.nus[0])) ** (1 / 3)


def _sum_weighted(terms: list[Estimate], factors: list[float]) -> Estimate:
    pairs = list(zip(terms, factors, strict=True))
    return Estimate(sum(x.value * w for x, w in pairs), sum(x.bound * abs(w) for x, w in pairs))
