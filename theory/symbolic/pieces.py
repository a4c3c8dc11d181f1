"""Splitting an interval into smooth pieces at the exact branch points of an expression."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

import sympy as sp

from theory.integration.breakpoints import find_branch_conditions, find_sign_changes
from theory.symbolic.integrand_terms import get_coefficients
from theory.symbolic.parameter_point import NoClosedFormError, ParameterPoint

_BRANCHING = (sp.Abs, sp.sign, sp.Heaviside, sp.DiracDelta, sp.Min, sp.Max, sp.Piecewise)
_INTERIOR_FRACTION = sp.Rational(4142, 10007)
"""A generic fraction of a piece's length, at which a branch condition is unlikely to be zero."""

type Piece = tuple[sp.Expr, sp.Expr]


def get_interior_point(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    return low + _INTERIOR_FRACTION * (high - low)


def split_into_pieces(
    expression: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, point: ParameterPoint
) -> list[Piece]:
    """Return the subintervals of [low, high] on which no branch condition in x alone changes sign."""
    start, end = point.evaluate_number(low), point.evaluate_number(high)
    cuts = {}
    for branch_condition in sorted(find_branch_conditions(expression), key=sp.default_sort_key):
        substituted = branch_condition.xreplace(point.values)
        if substituted.free_symbols != {x}:
            continue
        for root in find_sign_changes(substituted, x, start, end):
            position = round((root - start) / (end - start), 10)
            cuts[position] = _find_exact_root(branch_condition, x, root, end - start, point)
        if sp.Tuple(branch_condition, low, high).has(*point.values):
            _record_root_conditions(branch_condition, x, low, high, point)
    pieces = list(pairwise([low, *(cuts[position] for position in sorted(cuts)), high]))
    for left, right in pieces:
        point.determine_sign(right - left)
    return pieces


def _record_root_conditions(
    branch_condition: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, point: ParameterPoint
) -> None:
    """Record the conditions on the parameters under which no other root enters [low, high] or becomes real."""
    solutions = _solve_roots(branch_condition, x)
    for edge in () if solutions else (low, high):
        point.determine_sign(branch_condition.xreplace({x: edge}))
    for root, period in solutions:
        for power in root.atoms(sp.Pow):
            if power.exp.is_Rational and power.exp.q == 2 and power.base.is_real:
                point.determine_sign(power.base)
        if complex(root.xreplace(point.values)).imag:
            continue
        for edge in (low, high):
            period_count = math.floor(point.evaluate_number((edge - root) / period)) if period else 0
            for multiple in (period_count, period_count + 1):
                point.determine_sign(edge - root - multiple * period)


def _find_exact_root(
    branch_condition: sp.Expr, x: sp.Symbol, root: float, length: float, point: ParameterPoint
) -> sp.Expr:
    for candidate, period in _solve_roots(branch_condition, x):
        value = complex(candidate.xreplace(point.values))
        period_count = round((root - value.real) / point.evaluate_number(period)) if period else 0
        if abs(value + period_count * point.evaluate_number(period) - root) < 1e-9 * length:
            return candidate + period_count * period
    raise NoClosedFormError


@lru_cache(maxsize=256)
def _solve_roots(branch_condition: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return each root with its period, which is 0 for an isolated root."""
    if not branch_condition.has(x):
        return []
    if branch_condition.is_Mul:
        return [solution for factor in branch_condition.args for solution in _solve_roots(factor, x)]
    if line := get_coefficients(branch_condition, x, 1):
        return [(-line[0] / line[1], sp.S.Zero)]
    if isinstance(branch_condition, sp.sin | sp.cos) and (line := get_coefficients(branch_condition.args[0], x, 1)):
        return [(((sp.pi / 2 if isinstance(branch_condition, sp.cos) else 0) - line[0]) / line[1], sp.pi / line[1])]
    try:
        period = sp.periodicity(branch_condition, x) or sp.S.Zero
        return [(root, period) for root in sp.solve(branch_condition, x) if not root.has(sp.Piecewise)]
    except NotImplementedError:
        return []


def select_branch(expression: sp.Expr, location: Mapping[sp.Symbol, sp.Expr], point: ParameterPoint) -> sp.Expr:
    """Return the smooth branch of `expression` at `location`."""
    values = {x: value.xreplace(point.values) for x, value in location.items()} | dict(point.values)

    def evaluate(part: sp.Expr) -> float:
        return point.evaluate_number(part.xreplace(values))

    def resolve_branch(node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Piecewise):
            return next((piece for piece, condition in node.args if condition.xreplace(values)), sp.nan)
        if isinstance(node, sp.Min | sp.Max):
            return (min if isinstance(node, sp.Min) else max)(node.args, key=evaluate)
        sign = sp.Integer(1 if evaluate(node.args[0]) > 0 else -1)
        return sign * node.args[0] if isinstance(node, sp.Abs) else node.func(sign)

    return expression.replace(lambda node: isinstance(node, _BRANCHING) and node.has(*location), resolve_branch)
