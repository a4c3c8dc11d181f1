"""Theorem 1 for an estimated model: its constants, and the uncertainty of its regime."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from numerics.estimation.basis import UNIT_NODES, UNIT_WEIGHTS, Basis
from numerics.estimation.model import EstimatedModel
from numerics.estimation.population import Moments
from theory.core.arrays import Array
from theory.model.definition import CLASSES, Model
from theory.model.kernels import resolve_kernel
from theory.predictions.centroid.formulas import Integrals, compute_class_terms, compute_overall_terms
from theory.predictions.optimum.limiting_error import PopulationRule
from theory.predictions.optimum.prediction import LimitOptimum, compute_optimum
from theory.predictions.regimes import Regime, classify_regime, get_regime_name

CONFIDENCE = 0.95
INTERVAL_LEVELS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
MAX_RESIDUAL_CORRELATION = 0.3
MAX_GAP = 0.2
MIN_POINTS = 10
MIN_CURVES = 10
REGIMES = ("i", "ii", "iii", "iv")


@dataclass(frozen=True)
class Uncertain:
    """An estimate with a confidence interval.

    Attributes
    ----------
    value : float
        The estimate.
    low, high : float
        The ends of its 95% interval.
    """

    value: float
    low: float
    high: float

    def serialize(self) -> dict[str, float]:
        return {"value": self.value, "low": self.low, "high": self.high}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The centroid classifier's limiting error and the constants of (3.10), with bootstrap intervals.

    They are those of Gaussian curves with the estimated means and covariances. An interval spans those of both
    bootstrap bases, and is infinite if the difference of the means is too small or too narrow to bound the constant.

    Attributes
    ----------
    estimated : EstimatedModel
        The estimated means, covariances, noise and design.
    limit : Uncertain
        The error with unlimited data.
    c, c1, d : Uncertain
        The coefficients of h², h1² and 1/(ν0 h1).
    probabilities : dict of str to float
        The fraction of the bootstrap samples in each regime.
    regime : Regime
        The estimated regime. Its name is "undecided" if there are `caveats`.
    caveats : tuple of str
        The reasons why the data do not determine the regime.
    model, optimum
        The estimated `Model` and its optimal bandwidths; None if there are `caveats`.
    """

    estimated: EstimatedModel
    limit: Uncertain
    c: Uncertain
    c1: Uncertain
    d: Uncertain
    probabilities: dict[str, float]
    regime: Regime
    caveats: tuple[str, ...]
    model: Model | None
    optimum: LimitOptimum | None


def diagnose_curves(estimated: EstimatedModel) -> Diagnosis:
    values = _compute_constants(estimated, estimated.basis, estimated.moments)
    samples = np.array(
        [_compute_constants(estimated, *part) for part in estimated.bootstrap]
    )  # by [basis, constant, sample]
    lows, highs = np.quantile(samples, INTERVAL_LEVELS, axis=-1)
    limit, c, c1, d = map(
        Uncertain, values.tolist(), lows.min(axis=0).tolist(), highs.max(axis=0).tolist(), strict=True
    )
    # As in Fieller's problem: the constants depend on the direction of δ, and near δ = 0 that can be any.
    if estimated.equal_means_p > 1 - CONFIDENCE:
        c, c1, d = map(_remove_bounds, (c, c1, d))
        limit = Uncertain(math.nan, 0.0, 0.5)  # equal means would leave only chance
    if not estimated.resolved:
        c, c1 = map(_remove_bounds, (c, c1))
    signs = np.sign(samples).astype(int)
    names = np.array([list(map(get_regime_name, *part[2:].tolist(), strict=True)) for part in signs])
    probabilities = {name: float((names == name).mean()) for name in REGIMES}
    c_sign, c1_sign, d_sign = np.sign(values[1:]).astype(int).tolist()
    caveats = _list_model_violations(estimated, c1.value)
    name = get_regime_name(c1_sign, d_sign)
    is_c_sign_known = not caveats and c_sign != 0 and bool((signs[:, 1] == c_sign).mean(axis=1).min() >= CONFIDENCE)
    if name not in REGIMES or (names == name).mean(axis=1).min() < CONFIDENCE:
        caveats.append(f"The estimated regime does not recur in {CONFIDENCE:.0%} of each basis's bootstrap samples.")
    regime = classify_regime(c_sign if is_c_sign_known else None, None if caveats else c1_sign, d_sign)
    model = None if caveats else estimated.model()
    optimum = None if model is None else compute_optimum(model, PopulationRule())
    return Diagnosis(estimated, limit, c, c1, d, probabilities, regime, tuple(caveats), model, optimum)


def _remove_bounds(x: Uncertain) -> Uncertain:
    return Uncertain(x.value, -np.inf, np.inf)


def _list_model_violations(estimated: EstimatedModel, c1: float) -> list[str]:
    """Return the violated assumptions that the bootstrap cannot detect."""
    points = estimated.design.points
    correlation = estimated.residual_correlation
    gap = estimated.design.widest_gap
    violations = {
        "The overall distance between the two means, which is all that the centroid sees, is not clearly above what"
        f" the curves' scatter would give (p = {estimated.equal_means_p:.2f}).": (
            estimated.equal_means_p > 1 - CONFIDENCE
        ),
        f"Neighbouring residuals are correlated ({correlation:.2f}), so what the model takes for independent noise"
        " is partly fine structure, or the curves were smoothed before.": correlation > MAX_RESIDUAL_CORRELATION,
        "The means differ in finer detail than the model can follow, so their curvature is unknown.": (
            not estimated.resolved
        ),
        f"The theorem is about densely observed curves, and these have about {points} points.": points < MIN_POINTS,
        f"A stretch of {gap:.0%} of the interval has no point, so there the model is a guess.": gap > MAX_GAP,
        f"A class has fewer than {MIN_CURVES} curves, too few to resample.": min(estimated.curves) < MIN_CURVES,
        # Without a clear difference of the means, c1 = 0 only shows that no variation between curves was found.
        "The classes lie so far apart that no bandwidth matters.": c1 == 0
        and estimated.equal_means_p <= 1 - CONFIDENCE,
    }
    return [message for message, applies in violations.items() if applies]


def _compute_constants(estimated: EstimatedModel, basis: Basis, moments: Sequence[Moments]) -> Array:
    """Return the limiting error, c, c1 and d, on the first axis."""
    kernel = resolve_kernel(estimated.kernel)
    nodes = basis.start + basis.length * UNIT_NODES
    spacing = basis.length * UNIT_WEIGHTS / estimated.design.evaluate_density(nodes)
    delta = moments[1].mean - moments[0].mean
    images = [basis.length * (moments[k].covariance @ delta[..., None])[..., 0] for k in CLASSES]  # G_k δ

    def integrate_curvature(p: Array, q: Array) -> Array:
        return np.vecdot(p @ basis.curvature, q)

    separation = basis.length * np.vecdot(delta, delta)
    # A bootstrap sample may have no variance along δ. Its error is then zero, and so are its constants.
    spread = [np.maximum(basis.length * np.vecdot(delta, image), 1e-12 * separation**2) for image in images]
    integrals: Integrals = Integrals(
        separation=separation,
        spread=(spread[0], spread[1]),
        mean_curvature=(integrate_curvature(delta, moments[0].mean), integrate_curvature(delta, moments[1].mean)),
        new_curvature=(integrate_curvature(delta, images[0]), integrate_curvature(delta, images[1])),
        training_curvature=(integrate_curvature(images[0], delta), integrate_curvature(images[1], delta)),
        inverse_density=spacing.sum(),
        weighted_separation=(delta @ basis(nodes).T) ** 2 @ spacing,
        kappa=kernel.kappa,
        kappa2=kernel.kappa2,
        noise_variance=(moments[0].noise_variance, moments[1].noise_variance),
        prior=(estimated.priors[0], estimated.priors[1]),
        nu=(estimated.curves[0] * estimated.design.points, estimated.curves[1] * estimated.design.points),
    )
    with np.errstate(all="ignore"):
        terms = [compute_class_terms(integrals, k, np) for k in CLASSES]
        total = compute_overall_terms(
            [x.c for x in terms], [x.c1 for x in terms], [x.d for x in terms], integrals.prior, integrals.nu
        )
        limit = sum(prior * ndtr(-abs(x.b) / x.tau) for prior, x in zip(integrals.prior, terms, strict=True))
    return np.array([np.nan_to_num(limit, nan=0.5), *np.nan_to_num([total.c, total.c1, total.d])])
