"""Fast simplification of closed forms, on which sympy.simplify can take minutes."""

from functools import lru_cache

import sympy as sp

from theory.symbolic.integrand_terms import sum_like_terms
from theory.symbolic.ratios import to_single_ratio
from theory.symbolic.timeout import run_with_timeout

_MAX_GROUP_COUNT = 3
"""With more distinct denominators, a common denominator only makes a sum longer."""
_MAX_FACTORED_SIZE = 150
_FACTORING_TIMEOUT = 0.5


def measure_size(expression: sp.Basic) -> int:
    """Return the number of symbols, numbers and function names in `expression`."""
    return sum(map(measure_size, expression.args)) + isinstance(expression, sp.Function) if expression.args else 1


def simplify_expression(expression: sp.Expr) -> sp.Expr:
    """Collect and factor the coefficient of each product of functions."""
    coefficients = _collect_coefficients(expression)
    collected = sp.Add(*(factor_expression(coefficient) * product for product, coefficient in coefficients.items()))
    return factor_expression(collected) if len(coefficients) > 1 else collected


@lru_cache(maxsize=4096)
def factor_expression(expression: sp.Expr) -> sp.Expr:
    """The shortest of the expression, one ratio, and a ratio for each group of terms with like denominators."""
    if not expression.has(sp.Add):
        return expression
    groups = sp.sift(sp.Add.make_args(expression), _get_denominators)
    grouped = (
        sp.Add(*(factor_expression(sp.Add(*terms)) for terms in groups.values())) if len(groups) > 1 else expression
    )
    if len(groups) > _MAX_GROUP_COUNT or measure_size(grouped) > _MAX_FACTORED_SIZE:
        return min(grouped, expression, key=measure_size)
    ratios = run_with_timeout(_FACTORING_TIMEOUT, lambda: to_single_ratio(grouped)) or []
    return min([*ratios, grouped, expression], key=measure_size)


def _get_denominators(term: sp.Expr) -> frozenset[sp.Expr]:
    powers = (factor for factor in sp.Mul.make_args(term) if factor.is_Pow and factor.exp.is_negative)
    return frozenset(power.base for power in powers if power.base.is_Add)


def _collect_coefficients(expression: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each product of functions."""
    if not expression.has(sp.Function, sp.E):
        return {sp.S.One: expression}
    if expression.is_Add:
        terms = [term for part in expression.args for term in _collect_coefficients(part).items()]
    elif expression.is_Mul:
        terms = [(sp.S.One, sp.S.One)]
        for part in map(_collect_coefficients, expression.args):
            terms = [(p * q, a * b) for p, a in terms for q, b in part.items()]
    else:
        return {expression: sp.S.One}
    return sum_like_terms((_combine_exponentials(product), coefficient) for product, coefficient in terms)


def _combine_exponentials(product: sp.Expr) -> sp.Expr:
    exponentials, others = sp.sift(sp.Mul.make_args(product), lambda x: x.as_base_exp()[0] is sp.E, binary=True)
    return sp.Mul(sp.exp(factor_expression(sp.Add(*(x.as_base_exp()[1] for x in exponentials)))), *others)
