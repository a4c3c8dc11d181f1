"""The differentiability of a model's functions, and the discontinuities of their derivatives.

A formula is analytic away from its breakpoints and the zeros of its roots and quotients. Near those points it
behaves like a power or a logarithm, so a derivative that is continuous there is Hölder continuous too.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import mpmath
import numpy as np
import sympy as sp

from theory.core.arrays import Array
from theory.core.vectorization import drop_point_masses, s, t, u, vectorize_expression
from theory.integration.breakpoints import build_sections, find_branch_conditions, find_breakpoints, find_singularities
from theory.model.definition import Model

_RELATIVE_DISTANCES = (1e-6, 1e-8, 1e-10)
"""Distances from a candidate point, as fractions of the interval's length. They exceed its rounding error."""
_DERIVATIVE_NAMES = ("", "its slope ", "its second derivative ", "its third derivative ", "its fourth derivative ")

# mpmath's own precision is shared by all threads, and sympy sets it too.
_MP = mpmath.MPContext()
_mp_lock = threading.Lock()
_MP_NAMES = {name: getattr(_MP, name) for name in dir(mpmath) if hasattr(_MP, name) and name[0] != "_"}


@dataclass(frozen=True)
class Discontinuity:
    """The derivative of this `order` jumps at `location` if `jumps`, and otherwise is unbounded there."""

    key_path: str
    order: int
    location: str
    jumps: bool

    def __str__(self) -> str:
        behavior = "jumps" if self.jumps else "is unbounded"
        return f"{self.key_path}: {_DERIVATIVE_NAMES[self.order]}{behavior} at {self.location}"


def find_curve_discontinuities(model: Model, order: int = 2, *, means: bool = True) -> Iterator[Discontinuity]:
    """Yield, for each key, the first discontinuity that rules out `order` Hölder-continuous derivatives."""
    for k, population in enumerate(model.populations):
        curves = {"mean": population.mean} if means else {}
        for index, component in enumerate(population.components):
            if model.evaluate_number(component.variance) > 0:
                curves[f"components[{index}].shape"] = component.shape
        discontinuities = [
            find_first_discontinuity(f"population[{k}].{key}", model.bind(x), t, model.ends, order)
            for key, x in curves.items()
        ]
        if population.kernel_function is not None:
            discontinuities.append(
                _find_covariance_discontinuity(f"population[{k}].covariance", model, population.kernel_function, order)
            )
        yield from filter(None, discontinuities)


def _find_covariance_discontinuity(
    key_path: str, model: Model, covariance: sp.Expr, order: int
) -> Discontinuity | None:
    """Each derivative of the curves takes two of G across the diagonal, and one elsewhere."""
    covariance = model.bind(covariance)
    ends = model.ends
    for point, section in build_sections(covariance, *ends).items():
        if _has_nugget(covariance, point, model.length):
            return Discontinuity(key_path, 0, "t = s", True)
        diagonal_points = [x for x in find_breakpoints(section, t, *ends) if abs(x - point) < 1e-9 * model.length]
        discontinuities = [find_first_discontinuity(key_path, section, t, ends, order)]
        if diagonal := _find_discontinuity_at(key_path, section, t, ends, 2 * order, diagonal_points):
            discontinuities.insert(0, replace(diagonal, location="t = s"))
        if any(discontinuities):
            return min(filter(None, discontinuities), key=lambda discontinuity: discontinuity.order)
    return None


def evaluate_slope_variance(covariance: sp.Expr, points: Array, length: float, digits: int) -> Array:
    """Var g′(t) at `points`: the mixed difference of `covariance` at a distance `length` · 10^−`digits` from s = t.

    The limit can be approached as slowly as any power of the distance, so it needs extended precision.
    """
    # For a stationary covariance the expression is free of t, and one evaluation serves all points.
    lagged = covariance.xreplace({s: t + u})
    distinct_points = points if lagged.has(t) else points[:1]
    kernel = _compile_mpmath(lagged, u, t)
    with _mp_lock, _MP.workdps(2 * digits + 30):
        step = length * _MP.mpf(10) ** -digits
        differences = [
            kernel(2 * step, x + step) - kernel(3 * step, x) - kernel(step, x + step) + kernel(2 * step, x)
            for x in map(_MP.mpf, distinct_points.tolist())
        ]
        return np.array([float((difference / step**2).real) for difference in differences]) + np.zeros_like(points)


def _has_nugget(covariance: sp.Expr, point: float, length: float) -> bool:
    """Return whether G(s, s) exceeds its off-diagonal limit, which makes part of each curve white noise."""
    if not find_branch_conditions(covariance):
        return False
    section = _compile_mpmath(covariance.xreplace({s: sp.Rational(point)}), t)
    with _mp_lock, _MP.workdps(320):
        on_diagonal, off_diagonal = (section(_MP.mpf(point) + distance * length) for distance in (0, _MP.mpf(1e-300)))
        return bool(abs(on_diagonal - off_diagonal) > 1e-9 * abs(on_diagonal))


def find_first_discontinuity(
    key_path: str, expression: sp.Expr, x: sp.Symbol, ends: tuple[float, float], order: int
) -> Discontinuity | None:
    """The lowest derivative, up to `order`, that is not continuous on the closed interval."""
    points = [*find_breakpoints(expression, x, *ends), *_find_singular_ends(expression, x, ends)]
    return _find_discontinuity_at(key_path, expression, x, ends, order, sorted(set(points)))


@np.errstate(invalid="ignore")
def compute_end_limits(expression: sp.Expr, ends: tuple[float, float]) -> tuple[Array, Array]:
    """Return the one-sided limits at `ends`, infinite where none exists, and their error bounds."""
    values = vectorize_expression(expression, t)(np.linspace(*ends, 65))
    if (
        np.isfinite(values[[0, -1]]).all()
        and not _find_singular_ends(expression, t, ends)
        and not find_branch_conditions(expression)
    ):
        return values[[0, -1]], np.zeros(2)
    function = _compile_mpmath(expression, t)
    tolerance = 1e-20 * np.abs(values[np.isfinite(values)]).max(initial=0)
    limits, error_bounds = np.transpose(
        [_estimate_limit(function, 0, end, sum(ends) - 2 * end, tolerance) for end in ends]
    )
    # If the value at the end itself is near the limit, their difference is the tighter bound.
    return limits, np.fmin(error_bounds, 2 * np.abs(limits - values[[0, -1]]))


def _find_singular_ends(expression: sp.Expr, x: sp.Symbol, ends: tuple[float, float]) -> list[float]:
    """Return those of `ends` at which a root, quotient, logarithm, etc. is singular."""
    points = []
    for subexpression in find_singularities(expression):
        magnitudes = np.abs(vectorize_expression(subexpression, x)(np.linspace(*ends, 65)))
        points += [
            end
            for end, magnitude in zip(ends, magnitudes[[0, -1]], strict=True)
            if not magnitude > 1e-12 * np.nanmax(magnitudes)
        ]
    return points


def _find_discontinuity_at(
    key_path: str, expression: sp.Expr, x: sp.Symbol, ends: tuple[float, float], order: int, points: list[float]
) -> Discontinuity | None:
    if not points:
        return None
    function = _compile_mpmath(expression, x)
    length = ends[1] - ends[0]
    scale = np.nanmax(np.abs(vectorize_expression(expression, x)(np.linspace(*ends, 257))))
    for n in range(order + 1):
        tolerance = 1e-9 * scale / length**n
        for point in points:
            location = f"{x} = {point + 0.0:.6g}"
            sides = [side for side, end in zip((-1, 1), ends, strict=True) if point != end]
            limits = [_estimate_limit(function, n, point, side * length, tolerance) for side in sides]
            if not np.isfinite(limits).all():
                return Discontinuity(key_path, n, location, False)
            left, left_bound = limits[0]
            right, right_bound = limits[-1]
            if abs(left - right) > tolerance + left_bound + right_bound:
                return Discontinuity(key_path, n, location, True)
    return None


def _estimate_limit(
    function: Callable[..., mpmath.mpf], order: int, point: float, signed_length: float, tolerance: float
) -> tuple[float, float]:
    """Return a derivative's one-sided limit by Aitken's extrapolation, and its error bound; infinite if divergent."""
    with _mp_lock, _MP.workdps(120):
        points = [_MP.mpf(point) + distance * signed_length for distance in _RELATIVE_DISTANCES]
        far, middle, near = (_MP.diff(function, x, order, h=_MP.mpf(1e-24) * signed_length).real for x in points)
        first_step = middle - far
        second_step = near - middle
        if abs(second_step) <= tolerance:
            return float(near), float(abs(second_step))
        if abs(second_step) > 0.99 * abs(first_step):
            return np.inf, np.inf
        correction = second_step**2 / (first_step - second_step)
        return float(near + correction), float(abs(correction)) / 2


@lru_cache(maxsize=256)
def _compile_mpmath(expression: sp.Expr, *variables: sp.Symbol) -> Callable[..., mpmath.mpf]:
    classical = drop_point_masses(expression).rewrite(sp.Heaviside, sp.Piecewise)
    return sp.lambdify(variables, classical, [_MP_NAMES, "mpmath"], docstring_limit=0)
