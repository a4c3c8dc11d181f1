"""Relations in the parameters, in the form in which a paper states them: b > −1, not b/2 + 1/2 > 0."""

import sympy as sp

from theory.symbolic.definite import Values, evaluate_numerically
from theory.symbolic.parameter_point import split_constant_term
from theory.symbolic.simplification import factor_expression

_MAX_DEGREE = 2


def solve_relation(relation: sp.Basic, values: Values) -> list[sp.Basic]:
    """Split a relation into its factors, and solve each for its parameter where it has only one.

    Parameters
    ----------
    relation : sympy.Basic
        An inequality or equation. Any other Boolean is returned unchanged.
    values : mapping
        The value of each parameter, which selects the sign of each factor and the branch of each solution.

    Returns
    -------
    list of sympy.Basic
        Relations that together imply `relation`.

    Examples
    --------
    >>> a, b = sp.symbols("a b", real=True)
    >>> solve_relation(a**2 * (b / 2 + 1) > 0, {a: 1, b: 0})
    [Ne(a, 0), b > -2]
    """
    if not relation.is_Relational or not relation.free_symbols <= values.keys():
        return [] if relation is sp.true else [relation]
    if isinstance(relation, sp.Eq):
        return [relation.canonical]
    is_inequality = not isinstance(relation, sp.Ne)
    difference = relation.gts - relation.lts if is_inequality else relation.lhs - relation.rhs
    powers = [_split_power(factor) for factor in sp.Mul.make_args(factor_expression(difference)) if factor.free_symbols]
    is_on_boundary = any(evaluate_numerically(base, values) == 0 for base, _ in powers)
    if is_inequality and is_on_boundary:
        return [relation.canonical]
    solved = []
    for base, exponent in powers:
        is_strict = relation.rel_op in ("<", ">", "!=") or exponent < 0
        if is_inequality and not exponent.is_even and not base.is_nonnegative:
            solved += _solve_sign(base, values, sp.Gt if is_strict else sp.Ge)
        elif is_strict:
            solved += _solve_nonzero(base.args[0] if isinstance(base, sp.Abs) else base)
    return [x.canonical for x in solved if x is not sp.true]


def _split_power(factor: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return factor.args if factor.is_Pow and factor.exp.is_Rational else (factor, sp.S.One)


def _find_real_roots(expression: sp.Expr) -> list[sp.Expr] | None:
    """Return the real roots of a polynomial of low degree in one parameter, in order; None for anything else."""
    symbol, *others = expression.free_symbols
    if others or not expression.is_polynomial(symbol) or sp.degree(expression, symbol) > _MAX_DEGREE:
        return None
    return sorted((root for root in sp.roots(expression, symbol) if root.is_real), key=float)


def _solve_sign(expression: sp.Expr, values: Values, greater: type) -> list[sp.Basic]:
    roots = _find_real_roots(expression)
    if roots is None:
        signed = expression if evaluate_numerically(expression, values) > 0 else -expression
        negative, positive = sp.sift(sp.Add.make_args(signed), lambda x: x.could_extract_minus_sign(), binary=True)
        return [greater(sp.Add(*positive), -sp.Add(*negative))]
    [symbol] = expression.free_symbols
    below, above = sp.sift(roots, lambda root: bool(root < values[symbol]), binary=True)
    return [greater(symbol, root) for root in below[-1:]] + [greater(root, symbol) for root in above[:1]]


def _solve_nonzero(expression: sp.Expr) -> list[sp.Basic]:
    roots = _find_real_roots(expression)
    if roots is None:
        return [sp.Ne(*split_constant_term(expression))]
    return [sp.Ne(*expression.free_symbols, root) for root in roots]
