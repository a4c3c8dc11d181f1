"""Covariances that are finite sums of products f(s) g(t), as cos(s − t) and (1 + st)² are."""

import sympy as sp

from theory.core.vectorization import s, t


def is_separable(covariance: sp.Expr) -> bool:
    """Return whether `covariance` is syntactically a sum of products f(s) g(t)."""
    if not (covariance.has(s) and covariance.has(t)):
        return True
    if covariance.is_Add or covariance.is_Mul:
        return all(map(is_separable, covariance.args))
    if covariance.is_Pow and covariance.exp.is_Integer and covariance.exp > 0:
        return is_separable(covariance.base)
    return isinstance(covariance, sp.exp | sp.sin | sp.cos | sp.sinh | sp.cosh) and covariance.args[0].diff(s, t) == 0


def separate_variables(covariance: sp.Expr) -> sp.Expr:
    """Expand `covariance` to a sum of products f(s) g(t), without expanding functions of one variable."""
    if not (covariance.has(s) and covariance.has(t)):
        return covariance
    if covariance.is_Add:
        return sp.Add(*map(separate_variables, covariance.args))
    if covariance.is_Mul or covariance.is_Pow:
        total = sp.S.One
        for factor in covariance.args if covariance.is_Mul else [covariance.base] * int(covariance.exp):
            terms = sp.Add.make_args(separate_variables(factor)) if factor.has(s) and factor.has(t) else [factor]
            previous_terms = sp.Add.make_args(total) if total.has(s) and total.has(t) else [total]
            total = sp.Add(*(x * y for x in previous_terms for y in terms))
        return total
    left, right = sp.Dummy(), sp.Dummy()
    parts = sp.expand(covariance.args[0]).as_independent(t, as_Add=True)
    return sp.expand(covariance.func(left + right), trig=True).xreplace(dict(zip((left, right), parts, strict=True)))
