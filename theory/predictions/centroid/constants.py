"""The constants of Theorem 1 as numbers with error bounds, and the regime that they put a model in."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from mpmath import iv

from theory.core.arguments import validate_arguments
from theory.core.errors import InputError
from theory.core.estimates import Estimate, Interval, Pair, enclose_pair
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.predictions.centroid.formulas import (
    CORRECTED,
    PRINTED,
    FormulaVariant,
    Overall,
    compute_class_terms,
    compute_overall_terms,
    compute_uncancelled_magnitudes,
)
from theory.predictions.centroid.integrals import compute_model_integrals
from theory.predictions.centroid.remarks import compute_amended_terms
from theory.predictions.regimes import Regime, classify_regime, determine_sign

SMALLEST_ALPHA = 1e-290


@dataclass(frozen=True)
class Constants:
    """The constants of err_k = err_k0 + c h² + c1 h1² + Σ_j d[k][j]/(ν_j h1) + u/m + ..., indexed by the class k.

    Attributes
    ----------
    limit : (Estimate, Estimate)
        The limit of err_k0 as n grows.
    c, c1 : (Estimate, Estimate)
        The effects of bias in the new curve and in the training curves.
    d : pair of (Estimate, Estimate)
        `d[k][j]` is the effect on err_k of noise in the training curves of class j.
    u : (Estimate, Estimate)
        The effect of noise in the new curve, which (3.8) leaves to its remainder.
    overall : Overall
        The constants `c`, `c1` and `d` of the overall error (3.10).
    regime : Regime
        The paper's case for the signs of `overall`.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> constants = centroid_constants(load_model("regime_i"))
    >>> constants.overall.c1.sign, constants.overall.d.sign, constants.regime.name
    (1, 1, 'i')
    """

    limit: Pair[Estimate]
    c: Pair[Estimate]
    c1: Pair[Estimate]
    d: Pair[Pair[Estimate]]
    u: Pair[Estimate]
    overall: Overall[Estimate]
    regime: Regime


@dataclass(frozen=True)
class CentroidConstants(Constants):
    """The `Constants` of Theorem 1, with the quantities that they are built from.

    Attributes
    ----------
    b, tau : (Estimate, Estimate)
        The mean and the standard deviation of the limiting statistic in each class.
    alpha : (Estimate, Estimate)
        The derivative of the limiting error with respect to `b`.
    """

    b: Pair[Estimate]
    tau: Pair[Estimate]
    alpha: Pair[Estimate]


@validate_arguments
def centroid_constants(model: Model, *, printed: bool = False) -> CentroidConstants:
    """Compute the constants of Theorem 1, for the centroid classifier.

    Parameters
    ----------
    model : Model
    printed : bool
        Use the theorem as the paper prints it, without the corrections.

    Returns
    -------
    CentroidConstants

    Raises
    ------
    InputError
        If the constants do not exist, as when a mean jumps, or the model has its own smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> round(centroid_constants(load_model("wrong_regime")).c[0].value, 3)
    0.188
    """
    return compute_variant_constants(model, PRINTED if printed else CORRECTED)


def compute_variant_constants(model: Model, variant: FormulaVariant) -> CentroidConstants:
    require_known_expansion(model)
    integrals = compute_model_integrals(model)
    terms = [compute_class_terms(integrals, k, iv, variant) for k in CLASSES]
    limits = [_compute_normal_tail(abs(x.b) / x.tau) for x in terms]
    if variant == CORRECTED:  # the printed formulas know only Gaussian scores and the mean (2.8)
        for k in CLASSES:
            terms[k], limits[k] = compute_amended_terms(model, integrals, k, terms[k], limits[k])
    if max(abs(term.alpha).b for term in terms) < SMALLEST_ALPHA:
        raise InputError(
            "population.mean: the classes lie so far apart that the error rate and its constants are below 1e-290;"
            " no bandwidth matters"
        )
    overall = compute_overall_terms(
        [x.c for x in terms], [x.c1 for x in terms], [x.d for x in terms], integrals.prior, integrals.nu
    )
    bias_size, noise_size = map(_get_max_magnitude, compute_uncancelled_magnitudes(terms, integrals, model.length))
    c = Estimate.from_interval(overall.c, bias_size)
    c1 = Estimate.from_interval(overall.c1, bias_size)
    d = Estimate.from_interval(overall.d, noise_size)
    return CentroidConstants(
        limit=enclose_pair(limits, _get_max_magnitude(limits)),
        c=enclose_pair((x.c for x in terms), bias_size),
        c1=enclose_pair((x.c1 for x in terms), bias_size),
        d=(enclose_pair(terms[0].d, noise_size), enclose_pair(terms[1].d, noise_size)),
        u=enclose_pair((x.u for x in terms), max(_get_max_magnitude(x.u for x in terms), noise_size / model.length)),
        overall=Overall(c, c1, d),
        regime=classify_regime(
            determine_sign(c, bias_size), determine_sign(c1, bias_size), determine_sign(d, noise_size)
        ),
        b=enclose_pair(x.b for x in terms),
        tau=enclose_pair(x.tau for x in terms),
        alpha=enclose_pair((x.alpha for x in terms), _get_max_magnitude(x.alpha for x in terms)),
    )


def _compute_normal_tail(z: Interval) -> Interval:
    low, high = (math.erfc(float(end) / math.sqrt(2)) / 2 for end in (z.b, z.a))
    return iv.mpf([low * (1 - 1e-13), high * (1 + 1e-13)])


def _get_max_magnitude(intervals: Iterable[Interval]) -> float:
    return max(abs(float(interval.mid)) for interval in intervals)
