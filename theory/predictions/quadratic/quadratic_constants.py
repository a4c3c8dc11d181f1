"""The constants of Theorems 2 and 3, for the scaled centroid and QDA, and what they mean for the bandwidths."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np
import sympy as sp

from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import ALTERNATIVE_COMMANDS_HINT, InputError
from theory.core.estimates import ZERO_TOLERANCE, Estimate, Pair
from theory.core.vectorization import t
from theory.model.covariance.span import COARSE_TERMS, Span, build_model_span, require_components
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.model.distributions import GAUSSIAN
from theory.model.smoothness import find_first_discontinuity
from theory.predictions.centroid.constants import Constants
from theory.predictions.centroid.formulas import Overall
from theory.predictions.quadratic.perturbation import (
    PopulationScore,
    build_estimated_scale_score,
    build_fixed_scale_score,
    build_qda_score,
    compute_class_constants,
)
from theory.predictions.quadratic.roughness import add_residual_curvatures, validate_bias_order, validate_smoothness
from theory.predictions.regimes import classify_regime, determine_sign
from theory.predictions.terms import C1, C, D, E, ExpansionTerm, F

_ROUNDING = 1e-10
"""Allowance for rounding, as a fraction of the largest constant of the same units."""
_FACTOR_ROUNDING = 1.5e-7
"""The same for c and c1 under a covariance that is factored: its last columns are this small, and have noisy slopes."""
_MIN_CLASS_PROBABILITY = 1e-6
_RELATIVE_TOLERANCE = 5e-4
_TERM_COUNTS = (2 * COARSE_TERMS, 4 * COARSE_TERMS, 8 * COARSE_TERMS)
"""The projection of a covariance grows through these sizes until every constant meets _RELATIVE_TOLERANCE."""


@dataclass(frozen=True)
class QuadraticOverall(Overall[Estimate]):
    """(3.10), with the further terms e/(mh) and F/(m_0 h1)."""

    e: Estimate
    F: Estimate


@dataclass(frozen=True)
class QuadraticConstants(Constants):
    """The `Constants` of Theorem 2 or 3. (3.8) gains e/(mh) + Σ_j (1 − 1/n_j) {F[k][j]/h1 + u_j[k][j]}/m_j.

    Attributes
    ----------
    overall : QuadraticOverall
        The constants `c`, `c1`, `d`, `e` and `F` of the overall error.
    e : (Estimate, Estimate)
        The effect of noise in the squared norm of the new curve; 0 for QDA.
    F : pair of (Estimate, Estimate)
        `F[k][j]` is the effect on err_k of noise in the scale s_j², with m_j = ν_j/n_j; 0 for QDA.
    u_j : pair of (Estimate, Estimate)
        The effect of noise in the covariance of class j that does not depend on h1.
    """

    overall: QuadraticOverall
    e: Pair[Estimate]
    F: Pair[Pair[Estimate]]
    u_j: Pair[Pair[Estimate]]


@validate_arguments
def scaled_constants(
    model: Model,
    scale: sp.Expr | tuple[float, ...] | None = None,
    *,
    priors: tuple[float, ...] | None = None,
    printed: bool = False,
) -> QuadraticConstants:
    """Compute the constants of Theorem 2, for the scaled centroid classifier.

    Parameters
    ----------
    model : Model
    scale : sympy.Expr or tuple of float, optional
        s_k² is the variance along this function of t, or these fixed numbers. By default it is the trace of G_k.
    priors : tuple of float, optional
        The priors that the classifier uses.
    printed : bool
        Use the form that the paper prints, in which e = F = 0.

    Returns
    -------
    QuadraticConstants

    Raises
    ------
    InputError
        If the constants do not exist, the scores are not Gaussian, the mean is pooled, or the model has its own
        smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> scaled_constants(load_model("three_cosines")).regime.name
    'iv'
    """
    _require_assumptions(model)
    extra = scale if isinstance(scale, sp.Expr) else sp.S.Zero
    if discontinuity := find_first_discontinuity("scale", extra, t, model.ends, 0):
        raise InputError(f"{discontinuity}, so the error has no expansion in h². {ALTERNATIVE_COMMANDS_HINT}")

    def build_score(span: Span, k: int) -> PopulationScore:
        if isinstance(scale, tuple):
            return build_fixed_scale_score(span, scale[k])
        direction = None if scale is None else span.to_coordinates(model.build_function(scale)(span.nodes))
        return build_estimated_scale_score(span, k, direction)

    span = build_model_span(model.resized(points=2, curves=1), extra)
    validate_bias_order(model, span, [build_score(span, k).weight for k in CLASSES], priors, uses_trace=scale is None)
    return _compute_constants(model, extra, build_score, priors, printed)


@validate_arguments
def qda_constants(model: Model, components: int, *, priors: tuple[float, ...] | None = None) -> QuadraticConstants:
    """Compute the constants of Theorem 3, for quadratic discriminant analysis.

    Parameters
    ----------
    model : Model
    components : int
        The number p of principal components.
    priors : tuple of float, optional
        The priors that the classifier uses.

    Returns
    -------
    QuadraticConstants

    Raises
    ------
    InputError
        As `scaled_constants` does, or if the first `components` eigenfunctions are not defined.

    Examples
    --------
    >>> from theory import load_model
    >>> qda_constants(load_model("three_cosines"), 2).overall.e.value
    0.0
    """
    _require_assumptions(model)
    require_components(model, components)
    return _compute_constants(
        model, sp.S.Zero, lambda span, k: build_qda_score(span, k, components), priors, printed=False
    )


def compute_quadratic_effect(
    model: Model,
    constants: QuadraticConstants,
    h: float,
    h1: float,
    terms: tuple[ExpansionTerm, ...] = (C, C1, D, E, F),
) -> Array:
    """Return what `terms` add to err_00 and err_10; by default, all terms that depend on the bandwidths."""
    effects = [np.dot(np.array(getattr(constants, term.name), dtype=float), term.order(model, h, h1)) for term in terms]
    return np.sum(effects, axis=0)


def compute_stationary_bandwidths(model: Model, constants: QuadraticConstants) -> Pair[float | None]:
    """The h and h1 at which bias and noise balance, each None where they have opposite signs."""

    def solve_balance(bias: Estimate, terms: tuple[ExpansionTerm, ...], leading: Estimate) -> float | None:
        noise = float(np.dot(model.priors, compute_quadratic_effect(model, constants, 1, 1, terms)))
        return (noise / (2 * bias.value)) ** (1 / 3) if bias.sign == leading.sign and noise * bias.sign > 0 else None

    overall = constants.overall
    return (
        solve_balance(overall.c, (E,), overall.e),
        solve_balance(overall.c1, (D, F), overall.F if overall.F.sign else overall.d),
    )


def _require_assumptions(model: Model) -> None:
    require_known_expansion(model)
    for k, population in enumerate(model.populations):
        if population.scores != GAUSSIAN:
            raise InputError(
                f"population[{k}].scores: the constants of Theorems 2 and 3 need Gaussian scores, not"
                f" {population.scores.name} ones. {ALTERNATIVE_COMMANDS_HINT}"
            )
    if model.mean_estimator != "average":
        raise InputError(
            f"mean_estimator: the constants of Theorems 2 and 3 are for the mean (2.8). {ALTERNATIVE_COMMANDS_HINT}"
        )
    validate_smoothness(model)
    if not (model.point_distribution.evaluate_density(model.edges) > 0).all():
        raise InputError(f"design.density: it vanishes, so the constants do not exist. {ALTERNATIVE_COMMANDS_HINT}")


def _compute_constants(
    model: Model,
    extra: sp.Expr,
    build_score: Callable[[Span, int], PopulationScore],
    priors: tuple[float, ...] | None,
    printed: bool,
) -> QuadraticConstants:
    population_model = model.resized(points=2, curves=1)
    formula_classes = [k for k in CLASSES if model.populations[k].kernel_function is not None]

    def compute_values(span: Span, *, fine: bool) -> dict[str, Array]:
        scores = [build_score(span, j) for j in CLASSES]
        if priors:
            scores = [replace(x, offset=x.offset - 2 * np.log(prior)) for x, prior in zip(scores, priors, strict=True)]
        if scores[0].weight:
            span = add_residual_curvatures(population_model, span, fine=fine)
        by_class = [compute_class_constants(model, span, scores, k, 1 / 64 if fine else 1 / 32) for k in CLASSES]
        return {name: np.array([each[name] for each in by_class]) for name in by_class[0]}

    attempts = []
    for terms in (None, *_TERM_COUNTS) if formula_classes else (None,):
        coarse_span = build_model_span(population_model, extra, fine=False, terms=terms and terms // 2)
        span = build_model_span(population_model, extra, terms=terms)
        coarse = compute_values(coarse_span, fine=False)
        values = compute_values(span, fine=True)
        _validate_limits(values)
        scales = _compute_scales(model, values)
        bounds = {name: 2 * np.abs(values[name] - coarse[name]) + _ROUNDING * scales[name] for name in values}
        if not all(span.is_projected(k) for k in formula_classes):
            bounds |= {name: bounds[name] + _FACTOR_ROUNDING * scales[name] for name in ("c", "c1")}
        total_excess = _compute_excess(_sum_over_classes(model, values), _sum_over_classes(model, bounds), scales)
        excess = max(_compute_excess(values, bounds, scales), total_excess)
        attempts.append((excess, values, bounds, scales))
        if excess <= 1:
            break
    _, values, bounds, scales = min(attempts, key=itemgetter(0))
    if printed:
        for name in ("e", "F"):
            values[name] = 0 * values[name]
            bounds[name] = 0 * bounds[name]

    total_bounds = _sum_over_classes(model, bounds)
    totals = {
        name: _build_estimates(total, total_bounds[name], scales[name])
        for name, total in _sum_over_classes(model, values).items()
    }
    return QuadraticConstants(
        **{name: _build_estimates(values[name], bounds[name], scales[name]) for name in values},
        overall=QuadraticOverall(**totals),
        regime=classify_regime(**{name: determine_sign(total, scales[name]) for name, total in totals.items()}),
    )


def _validate_limits(values: dict[str, Array]) -> None:
    if not values["d"].any() and not values["c"].any() and np.isin(values["limit"], (0, 1)).all():
        raise InputError("population: the statistic never changes sign within a class, so no bandwidth matters")
    for k in CLASSES:
        if max(values["limit"][k], 1 - values["limit"][1 - k]) < _MIN_CLASS_PROBABILITY:
            raise InputError(
                f"population: this rule gives all but one in a million curves of both classes to class {k}, so it does"
                f" no better than guessing, whatever the bandwidths. {ALTERNATIVE_COMMANDS_HINT}"
            )


def _compute_scales(model: Model, values: dict[str, Array]) -> dict[str, float]:
    """For each name in `values`, the largest constant of the same units."""
    largest = {name: float(np.abs(value).max()) for name, value in values.items()}
    bias = max(largest["c"], largest["c1"], largest["limit"] * model.kernel.kappa2 / model.length**2)
    noise = max(largest["d"], largest["e"], largest["F"])
    sampling = max(largest["u"], largest["u_j"], noise / model.length)
    return largest | {"c": bias, "c1": bias, "d": noise, "e": noise, "F": noise, "u": sampling, "u_j": sampling}


def _sum_over_classes(model: Model, values: dict[str, Array]) -> dict[str, Any]:
    """The constants of the overall error (3.10), from those of each class."""
    sizes = {
        "d": [model.nu(j) for j in CLASSES],
        "F": [model.nu(j) / p.curves for j, p in enumerate(model.populations)],
    }
    ratios = {name: [float(each[0] / size) for size in each] for name, each in sizes.items()}
    return {
        name: np.dot(model.priors, np.dot(values[name], ratios.get(name, 1))) for name in ("c", "c1", "d", "e", "F")
    }


def _compute_excess(values: dict[str, Array], bounds: dict[str, Array], scales: dict[str, float]) -> float:
    """The largest ratio of a bound to its tolerance: _RELATIVE_TOLERANCE, or else that for rounding it to zero."""
    ratios = [
        bounds[name] / np.maximum(_RELATIVE_TOLERANCE * np.abs(value), ZERO_TOLERANCE / 2 * scales[name])
        for name, value in values.items()
        if scales[name]
    ]
    return max(float(ratio.max()) for ratio in ratios)


def _build_estimates(values: Any, bounds: Any, scale: float) -> Any:
    """Nested tuples of estimates, in the shape of `values`."""
    if np.ndim(values):
        return tuple(_build_estimates(value, bound, scale) for value, bound in zip(values, bounds, strict=True))
    return Estimate(float(values), float(bounds)).round_to_zero(scale)
