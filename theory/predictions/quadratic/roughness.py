"""Which constants of Theorems 2 and 3 exist under a rough covariance, and the trace that its projection omits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import sympy as sp

from theory.core.errors import ALTERNATIVE_COMMANDS_HINT, InputError
from theory.core.vectorization import s, t, vectorize_expression
from theory.integration.breakpoints import build_panel_edges, build_sections
from theory.integration.quadrature import integrate
from theory.model.covariance.span import Span
from theory.model.definition import CLASSES, Model
from theory.model.smoothness import (
    Discontinuity,
    evaluate_slope_variance,
    find_curve_discontinuities,
    find_first_discontinuity,
)

_DIAGONAL = "t = s"
_EQUALITY_TOLERANCE = 1e-11


def validate_smoothness(model: Model) -> None:
    """Raise InputError if a curve jumps, or if a mean, a shape or a section of G has an unbounded slope.

    A continuous G may be arbitrarily rough on its diagonal, because integrating against it smooths that out.
    """
    discontinuities = [x for x in _list_discontinuities(model) if x.location != _DIAGONAL or x.order == 0]
    for k in CLASSES:
        discontinuities += _list_off_diagonal_discontinuities(model, k)
    for discontinuity in discontinuities:
        if discontinuity.order == 0 or not discontinuity.jumps:
            raise InputError(
                f"{discontinuity}, so assumption (3.6)(b) fails and the integrals in c and c1 need not converge."
                f" {ALTERNATIVE_COMMANDS_HINT}"
            )


def validate_bias_order(
    model: Model, span: Span, weights: Sequence[float], priors: tuple[float, ...] | None, *, uses_trace: bool
) -> None:
    """Raise InputError if smoothing changes the scaled centroid's error by more than order h².

    It changes the squared norm of a curve without a slope by more. That cancels from the statistic if the `weights`
    1/s_j² are equal, and from the traces if both classes have the same covariance and the same `priors`.
    """
    rough_classes = [k for k in CLASSES if not has_slope(model, k)]
    if not rough_classes:
        return
    if not math.isclose(*weights, rel_tol=_EQUALITY_TOLERANCE):
        consequence = "the constant c does not exist, as s_0² and s_1² differ"
    elif uses_trace and not (_has_equal_covariances(span) and (priors is None or priors[0] == priors[1])):
        consequence = "the constant c1 does not exist, as s² is the trace"
    else:
        return
    raise InputError(
        f"population[{rough_classes[0]}].covariance: its curves have no slope, so assumption (3.12)(c) fails: smoothing"
        f" changes their squared norm by more than order h², and {consequence}. {ALTERNATIVE_COMMANDS_HINT}"
    )


def has_slope(model: Model, k: int) -> bool:
    """Whether the curves of class k are differentiable in mean square, which needs two derivatives of G at s = t."""
    key_path = f"population[{k}].covariance"
    return not any(x.key_path == key_path and x.location == _DIAGONAL for x in _list_discontinuities(model))


def add_residual_curvatures(model: Model, span: Span, *, fine: bool) -> Span:
    """Return `span` with the part of E(g, g″) that its projections omit, for each class where that is finite."""
    residuals = [0.0, 0.0]
    for k, population in enumerate(model.populations):
        if span.is_projected(k) and has_slope(model, k):
            total = _integrate_curvature_trace(model.bind(population.covariance), model.ends, fine)
            residuals[k] = total - float(np.sum(span.curvatures[k][:, 1:] * span.curves[k][:, 1:]))
    return replace(span, residual_curvatures=tuple(residuals))


@lru_cache(maxsize=16)
def _integrate_curvature_trace(covariance: sp.Expr, ends: tuple[float, float], fine: bool) -> float:
    """E(g, g″) = [E g g′] − ∫ Var g′ for a centred curve g, where E g g′ is half the slope of G(t, t)."""
    length = ends[1] - ends[0]
    digits, rtol = (120, 1e-9) if fine else (60, 1e-7)
    slope_norm = integrate(
        lambda points: evaluate_slope_variance(covariance, points, length, digits),
        build_panel_edges(*ends, covariance, panels=1),
        order=8,
        rtol=rtol,
        max_panels=32 if fine else 16,
    )
    inner_ends = np.array(ends) + np.array([1, -1]) * 8 * np.spacing(np.abs(ends).max())
    variance_slopes = vectorize_expression(covariance.xreplace({s: t}).diff(t), t)(inner_ends)
    return float((variance_slopes[1] - variance_slopes[0]) / 2 - slope_norm.value[0])


def _has_equal_covariances(span: Span) -> bool:
    first, second = (curves[:, 1:] @ curves[:, 1:].T for curves in span.curves)
    return bool(np.abs(first - second).max() <= _EQUALITY_TOLERANCE * np.abs(first).max())


def _list_discontinuities(model: Model) -> tuple[Discontinuity, ...]:
    return _find_discontinuities(model.resized(points=2, curves=1))


@lru_cache(maxsize=16)
def _find_discontinuities(model: Model) -> tuple[Discontinuity, ...]:
    return tuple(find_curve_discontinuities(model, order=1))


def _list_off_diagonal_discontinuities(model: Model, k: int) -> list[Discontinuity]:
    """`find_curve_discontinuities` gives one discontinuity per covariance, so that on the diagonal can mask these."""
    if has_slope(model, k):
        return []
    start, end = model.ends
    margin = 1e-3 * model.length
    point, section = next(iter(build_sections(model.bind(model.populations[k].covariance), start, end).items()))
    sides = [(start, point - margin), (point + margin, end)]
    return [x for side in sides if (x := find_first_discontinuity(f"population[{k}].covariance", section, t, side, 1))]
