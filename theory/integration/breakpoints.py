"""The points at which an expression is not smooth."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import sympy as sp

from theory.core.arrays import Array
from theory.core.vectorization import s, t, u, vectorize_expression

_SEARCH_POINT_COUNT = 4097


def find_branch_conditions(expression: sp.Expr) -> set[sp.Expr]:
    """Return the subexpressions whose sign selects a smooth branch of `expression`."""
    conditions = {node.args[0] for node in expression.atoms(sp.Abs, sp.sign, sp.Heaviside)}
    conditions |= {node.lhs - node.rhs for node in expression.atoms(sp.core.relational.Relational)}
    for node in expression.atoms(sp.Min, sp.Max):
        conditions |= {a - b for i, a in enumerate(node.args) for b in node.args[:i]}
    return conditions


def find_singularities(expression: sp.Expr) -> set[sp.Expr]:
    """Return the subexpressions at whose zeros a root, quotient, logarithm, etc. is singular."""
    candidates = {node.base for node in expression.atoms(sp.Pow) if not (node.exp.is_Integer and node.exp > 0)}
    candidates |= {node.args[0] for node in expression.atoms(sp.log)}
    candidates |= {sp.cos(node.args[0]) for node in expression.atoms(sp.tan)}
    candidates |= {1 - node.args[0] ** 2 for node in expression.atoms(sp.asin, sp.acos, sp.acosh, sp.atanh)}
    return {candidate for candidate in candidates if candidate.free_symbols and not candidate.is_positive}


def bisect_roots(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Return the sign change of `function` between each `low` and `high`, to rounding error."""
    low_sign = np.sign(function(low))
    for _ in range(60):
        middle = (low + high) / 2
        has_low_sign = np.sign(function(middle)) == low_sign
        low, high = np.where(has_low_sign, middle, low), np.where(has_low_sign, high, middle)
    return high


def find_sign_changes(expression: sp.Expr, variable: sp.Symbol, start: float, end: float) -> tuple[float, ...]:
    """The points inside (start, end) where the expression changes sign."""
    grid = np.linspace(start, end, _SEARCH_POINT_COUNT)
    function = vectorize_expression(expression, variable)
    changes = np.flatnonzero(np.abs(np.diff(np.sign(function(grid)))) > 0)
    return (
        _deduplicate_points(bisect_roots(function, grid[changes], grid[changes + 1]), start, end)
        if changes.size
        else ()
    )


def _find_zeros(expression: sp.Expr, variable: sp.Symbol, start: float, end: float) -> tuple[float, ...]:
    """Return the sign changes and the tangent zeros inside (start, end)."""
    function = vectorize_expression(expression, variable)
    magnitudes = np.abs(function(np.linspace(start, end, _SEARCH_POINT_COUNT)))
    if not (magnitudes[1:-1] < 0.01 * magnitudes.max()).any():
        return find_sign_changes(expression, variable, start, end)
    stationary_points = np.array(find_sign_changes(expression.diff(variable), variable, start, end))
    tangent_zeros = stationary_points[np.abs(function(stationary_points)) < 1e-14 * magnitudes.max()]
    # The sign near a tangent zero is rounding noise; the derivative locates that zero more accurately.
    inexact_zeros = np.append(tangent_zeros, np.array([start, end])[magnitudes[[0, -1]] < 1e-14 * magnitudes.max()])
    crossings = find_sign_changes(expression, variable, start, end)
    return (*tangent_zeros, *(x for x in crossings if not (np.abs(inexact_zeros - x) < 1e-6 * (end - start)).any()))


def _deduplicate_points(points: Iterable[float], start: float, end: float) -> tuple[float, ...]:
    min_distance = 1e-11 * (end - start)
    inside = np.sort([x for x in points if start + min_distance < x < end - min_distance])
    return tuple(inside[np.diff(inside, prepend=-np.inf) > min_distance].tolist())


@lru_cache(maxsize=1024)
def find_breakpoints(expression: sp.Expr, variable: sp.Symbol, start: float, end: float) -> tuple[float, ...]:
    """The points inside (start, end) where the expression may have a kink or a jump in `variable`."""
    points: list[float] = []
    for subexpressions, find_roots in (
        (find_branch_conditions(expression), find_sign_changes),
        (find_singularities(expression), _find_zeros),
    ):
        for subexpression in subexpressions:
            if subexpression.free_symbols == {variable}:
                points += find_roots(subexpression, variable, start, end)
    return _deduplicate_points(points, start, end)


def build_sections(expression: sp.Expr, start: float, end: float) -> dict[float, sp.Expr]:
    """Return a function of s and t as functions of t, at three generic values of s."""
    s_values = (
        sp.Rational(start) + sp.Rational(n, 701) * (sp.Rational(end) - sp.Rational(start)) for n in (97, 311, 599)
    )
    return {float(s_value): expression.xreplace({s: s_value}) for s_value in s_values}


def find_lag_breakpoints(covariance: sp.Expr, length: float) -> tuple[float, ...]:
    """Return the nonzero lags s − t at which `covariance` has a kink, as one of compact support does."""
    lags = find_breakpoints(covariance.xreplace({s: t + u}), u, -length, length)
    return tuple(lag for lag in lags if abs(lag) > 1e-9 * length)


def build_panel_edges(
    start: float, end: float, *expressions: sp.Expr, variable: sp.Symbol = t, panels: int = 32
) -> Array:
    """Return the edges of equal panels, subdivided at the breakpoints of `expressions`."""
    cuts = [x for expression in expressions for x in find_breakpoints(expression, variable, start, end)]
    edges = np.union1d(np.linspace(start, end, panels + 1), cuts)
    return edges[np.diff(edges, prepend=-np.inf) > 1e-13 * (end - start)]
