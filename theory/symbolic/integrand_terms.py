"""An integrand as a sum of terms xⁿ · exp(quadratic) · cos or sin(linear) · rest."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy as sp

from theory.symbolic.parameter_point import NoClosedFormError

MAX_PRODUCTS = 20_000
ZERO, ONE = sp.S.Zero, sp.S.One


class TermShape(NamedTuple):
    """`exponent` and `angle` list the coefficients of 1, x, ...; `rest` is the remaining factor."""

    power: int = 0
    exponent: tuple[sp.Expr, ...] = (ZERO, ZERO, ZERO)
    angle: tuple[sp.Expr, ...] = (ZERO, ZERO)
    sine: bool = False
    rest: sp.Expr = ONE

    def evaluate_at(self, x: sp.Expr) -> sp.Expr:
        """Return the value at x, without the factor `rest`."""
        sinusoid = sp.sin if self.sine else sp.cos
        return x**self.power * sp.exp(to_polynomial(self.exponent, x)) * sinusoid(to_polynomial(self.angle, x))


type Terms = dict[TermShape, sp.Expr]
"""The coefficient of each shape."""


def to_polynomial(coefficients: Iterable[sp.Expr], x: sp.Expr) -> sp.Expr:
    return sp.expand(sp.Add(*(coefficient * x**n for n, coefficient in enumerate(coefficients))))


def get_coefficients(expression: sp.Expr, x: sp.Symbol, degree: int) -> tuple[sp.Expr, ...] | None:
    """The coefficients of 1, x, ..., x^degree, or None if the expression is no such polynomial."""
    terms = split_terms(expression, x)
    if any(shape != TermShape(shape.power) or shape.power > degree for shape in terms):
        return None
    return tuple(sp.expand(terms.get(TermShape(n), ZERO)) for n in range(degree + 1))


@lru_cache(maxsize=4096)
def split_terms(expression: sp.Expr, x: sp.Symbol) -> Terms:
    if not expression.has(x):
        return {TermShape(): expression}
    if expression == x:
        return {TermShape(1): ONE}
    if expression.is_Add:
        return sum_like_terms(term for part in expression.args for term in split_terms(part, x).items())
    if expression.is_Mul or (expression.is_Pow and expression.exp.is_Integer and expression.exp > 0):
        factors = expression.args if expression.is_Mul else [expression.base] * int(expression.exp)
        return reduce(lambda left, right: _multiply(left, right, x), (split_terms(factor, x) for factor in factors))
    if isinstance(expression, sp.sinh | sp.cosh):
        return split_terms(expression.rewrite(sp.exp), x)
    if isinstance(expression, sp.sin | sp.cos) and (angle := get_coefficients(expression.args[0], x, 1)):
        return sum_like_terms([_normalize_angle(TermShape(angle=angle, sine=isinstance(expression, sp.sin)), ONE)])
    base, power = expression.as_base_exp()
    if not base.has(x) and (exponent := get_coefficients(power * sp.log(base), x, 2)):
        return {TermShape(exponent=exponent): ONE}
    return {TermShape(rest=expression): ONE}


def sum_like_terms[Key](terms: Iterable[tuple[Key, sp.Expr]]) -> dict[Key, sp.Expr]:
    """Return the sum of the coefficients of each key, omitting sums that are zero."""
    groups = defaultdict(list)
    for key, coefficient in terms:
        groups[key].append(coefficient)
    return {key: total for key, coefficients in groups.items() if (total := sp.Add(*coefficients)) != 0}


def _normalize_angle(shape: TermShape, coefficient: sp.Expr) -> tuple[TermShape, sp.Expr]:
    """Return the term with a canonical sign of the frequency ω, and without a sinusoid if ω = 0."""
    phase, frequency = shape.angle
    if frequency == 0:
        return shape._replace(angle=(ZERO, ZERO), sine=False), coefficient * (sp.sin if shape.sine else sp.cos)(phase)
    if frequency.could_extract_minus_sign():
        return shape._replace(angle=(-phase, -frequency)), -coefficient if shape.sine else coefficient
    return shape, coefficient


def _multiply(left: Terms, right: Terms, x: sp.Symbol) -> Terms:
    if len(left) * len(right) > MAX_PRODUCTS:
        raise NoClosedFormError
    products = []
    for p, a in left.items():
        for q, b in right.items():
            exponent = tuple(i + j for i, j in zip(p.exponent, q.exponent, strict=True))
            shape = TermShape(p.power + q.power, exponent, sine=p.sine != q.sine, rest=p.rest * q.rest)
            angle_sum = tuple(i + j for i, j in zip(p.angle, q.angle, strict=True))
            if p.angle[1] == 0 or q.angle[1] == 0:
                terms = [(shape._replace(angle=angle_sum), a * b)]
            else:  # the product-to-sum identities
                angle_difference = tuple(i - j for i, j in zip(p.angle, q.angle, strict=True))
                half_product = a * b / 2
                terms = [
                    _normalize_angle(
                        shape._replace(angle=angle_sum), -half_product if p.sine and q.sine else half_product
                    ),
                    _normalize_angle(
                        shape._replace(angle=angle_difference), -half_product if q.sine and not p.sine else half_product
                    ),
                ]
            if ONE not in (p.rest, q.rest) and shape.rest.is_polynomial(x):  # as √y √y is
                without_rest = sum_like_terms((term._replace(rest=ONE), coefficient) for term, coefficient in terms)
                terms = list(_multiply(without_rest, split_terms(shape.rest, x), x).items())
            products += terms
    return sum_like_terms(products)
