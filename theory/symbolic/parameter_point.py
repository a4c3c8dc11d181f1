"""Values of the parameters, which determine the signs that a closed form depends on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import sympy as sp


class NoClosedFormError(Exception):
    """No rule applies to the integrand."""


@dataclass
class ParameterPoint:
    """`conditions` collects the assumptions made about the parameters, as sympy relations that `values` satisfy."""

    values: Mapping[sp.Symbol, sp.Expr]
    conditions: set[sp.Basic] = field(default_factory=set)

    def evaluate_number(self, expression: sp.Expr) -> float:
        try:
            return float(expression.xreplace(self.values))
        except TypeError:
            raise NoClosedFormError from None

    def determine_sign(self, expression: sp.Expr) -> int:
        value = self.evaluate_number(expression)
        sign = (value > 0) - (value < 0)
        if sign:
            self._assume(sp.Gt, sign * expression)
        return sign

    def require_nonzero(self, expression: sp.Expr) -> sp.Expr:
        """Record the condition that `expression` is nonzero, and return it."""
        if not self.evaluate_number(expression):
            raise NoClosedFormError
        self._assume(sp.Ne, expression)
        return expression

    def _assume(self, relation: type, expression: sp.Expr) -> None:
        if not expression.free_symbols or expression.is_positive:
            return
        constant, varying = sp.factor_terms(expression).as_independent(*self.values, as_Add=False)
        factors = [factor.as_base_exp() for factor in sp.Mul.make_args(varying)]
        if relation is sp.Ne:
            relations = [sp.Ne(*split_constant_term(base)) for base, _ in factors]
        elif len(factors) == 1 and factors[0][1].is_even:
            relations = [sp.Ne(*split_constant_term(factors[0][0]))]
        else:
            relations = [sp.Gt(*split_constant_term(varying * sp.sign(constant)))]
        self.conditions.update(condition.canonical for condition in relations if condition is not sp.true)


def split_constant_term(expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return the two sides of `expression` = 0, with the constant term on the right."""
    constant, varying = expression.as_independent(*expression.free_symbols, as_Add=True)
    return varying, -constant


def select_essential_conditions(conditions: Collection[sp.Basic]) -> tuple[sp.Basic, ...]:
    """Return `conditions` sorted, without those implied by bounds on single parameters."""
    essential = sorted(conditions, key=sp.default_sort_key)
    for condition in sorted(essential, key=sp.count_ops, reverse=True):
        others = [x for x in essential if x != condition]
        if any(condition.xreplace(values) is sp.true for values in _build_generic_values(others)):
            essential = others
    return tuple(essential)


def _build_generic_values(conditions: list[sp.Basic]) -> list[dict[sp.Symbol, sp.Expr]]:
    """Return symbolic values that satisfy bounds such as x > 1 or x ≠ 0: from the lower bounds, and from the upper."""
    bounds = [x for x in conditions if x.is_Relational and x.lhs.is_Symbol and x.rhs.is_number]
    bounds.sort(key=lambda x: (x.rhs, isinstance(x, sp.Gt | sp.Le)))
    values = {x.lhs: sp.Dummy(nonzero=True) for x in bounds if isinstance(x, sp.Ne) and x.rhs == 0}
    below = {x.lhs: x.rhs - _create_margin(x) for x in reversed(bounds) if isinstance(x, sp.Lt | sp.Le)}
    above = {x.lhs: x.rhs + _create_margin(x) for x in bounds if isinstance(x, sp.Gt | sp.Ge)}
    return [values | below | above, values | above | below]


def _create_margin(bound: sp.Rel) -> sp.Dummy:
    return sp.Dummy(positive=True) if isinstance(bound, sp.Lt | sp.Gt) else sp.Dummy(nonnegative=True)
