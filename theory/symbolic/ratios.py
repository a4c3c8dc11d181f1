"""Rational expressions over a common denominator that stays factored.

sympy.factor expands the denominators and then factors them again, which takes seconds.
"""

import math
from collections import Counter
from functools import lru_cache, reduce
from operator import or_
from typing import Any

import sympy as sp
from sympy.polys.rings import PolyElement, PolyRing

MAX_TERMS = 60
"""A numerator with more terms is unlikely to have a short form."""
_MAX_FACTORED_TERMS = 12
_MAX_FACTORED_DEGREE = 16
_MAX_FACTORED_VARIABLES = 5

type Factors = Counter[PolyElement]
type Ratio = tuple[PolyElement, Factors]


class _TermLimitError(Exception):
    pass


def to_single_ratio(expression: sp.Expr) -> list[sp.Expr]:
    """Return `expression` in lowest terms, with its numerator factored and expanded; [] beyond MAX_TERMS."""
    ring = PolyRing(sorted(_find_generators(expression), key=sp.default_sort_key) or [sp.Dummy()], sp.QQ)
    known_factors: Factors = Counter()
    try:
        numerator, denominator = _to_ratio(expression, ring, known_factors)
    except _TermLimitError, ZeroDivisionError:
        return []
    if not numerator:
        return [sp.S.Zero]
    constant, factors = _factor_polynomial(numerator, known_factors)
    upper, lower = factors - denominator, denominator - factors
    expanded = math.prod(upper.elements(), start=ring.one) * constant
    divisor = sp.Mul(*(factor.as_expr() ** n for factor, n in lower.items()))
    factored = sp.Mul(
        ring.domain.to_sympy(constant), *(factor.as_expr() ** n for factor, n in upper.items()), 1 / divisor
    )
    if len(expanded) > sum(map(len, upper)):
        return [factored]
    if divisor.has(sp.Add):
        return [factored, expanded.as_expr() / divisor]
    return [factored, sp.Add(*(term / divisor for term in sp.Add.make_args(expanded.as_expr())))]


def _split_integer_power(expression: sp.Expr) -> tuple[int, sp.Expr]:
    """Split a power into baseⁿ and a remainder, so that π^(3/2) and √π share a generator."""
    if not (expression.is_Pow and expression.exp.is_Rational):
        return 0, expression
    n = math.floor(expression.exp)
    return n, expression.base ** (expression.exp - n)


def _find_generators(expression: sp.Expr) -> set[sp.Expr]:
    if expression.is_Rational:
        return set()
    if expression.is_Add or expression.is_Mul:
        return set().union(*map(_find_generators, expression.args))
    n, rest = _split_integer_power(expression)
    return _find_generators(expression.base) | _find_generators(rest) if n else {expression}


def _to_ratio(expression: sp.Expr, ring: PolyRing, known_factors: Factors) -> Ratio:
    """`known_factors` collects the factors seen so far, as candidate divisors of the numerator."""
    if expression.is_Rational:
        return ring.ground_new(sp.QQ(expression.p, expression.q)), Counter()
    if expression.is_Add:
        parts = [_to_ratio(term, ring, known_factors) for term in expression.args]
        common = reduce(or_, (denominator for _, denominator in parts))
        total = sum(
            (_multiply(numerator, _multiply_factors(common - denominator, ring)) for numerator, denominator in parts),
            ring.zero,
        )
        if len(total) > 1 and not common and len(total) <= _MAX_FACTORED_TERMS:
            known_factors[total.monic()] = 1
        return total, common
    if expression.is_Mul:
        parts = [_to_ratio(factor, ring, known_factors) for factor in expression.args]
        return reduce(_multiply, (numerator for numerator, _ in parts)), sum(
            (denominator for _, denominator in parts), Counter()
        )
    n, rest = _split_integer_power(expression)
    if not n:
        return ring.gens[ring.symbols.index(expression)], Counter()
    numerator, denominator = _to_ratio(expression.base, ring, known_factors)
    rest_numerator, rest_denominator = _to_ratio(rest, ring, known_factors)
    if n < 0:
        if not numerator:
            raise ZeroDivisionError
        constant, factors = _factor_polynomial(numerator, known_factors)
        numerator = _multiply_factors(denominator, ring) * (1 / constant)
        denominator = factors
        known_factors.update(factors)
    return reduce(_multiply, [numerator] * abs(n), rest_numerator), sum([denominator] * abs(n), rest_denominator)


def _multiply(left: PolyElement, right: PolyElement) -> PolyElement:
    if len(left) * len(right) > 5 * MAX_TERMS or len(product := left * right) > MAX_TERMS:
        raise _TermLimitError
    return product


def _multiply_factors(factors: Factors, ring: PolyRing) -> PolyElement:
    return reduce(_multiply, factors.elements(), ring.one)


def _factor_polynomial(polynomial: PolyElement, known_factors: Factors) -> tuple[Any, Factors]:
    """A rational number and factors with integer coefficients. A long factor is not split further."""
    ring = polynomial.ring
    common_monomial = tuple(map(min, zip(*polynomial.keys(), strict=True)))
    factors = +Counter(dict(zip(ring.gens, common_monomial, strict=True)))
    rest = polynomial.quo_term((common_monomial, sp.QQ.one))
    divisors = []
    for divisor in sorted(known_factors, key=len):
        while 1 < len(divisor) <= len(rest) and _may_divide(divisor, rest) and not (division := rest.div(divisor))[1]:
            rest = division[0]
            divisors.append(divisor)
    for part in (*divisors, rest):
        factors.update(_find_irreducible_factors(part))
    return polynomial.LC / math.prod(factor.LC**n for factor, n in factors.items()), factors


def _may_divide(divisor: PolyElement, polynomial: PolyElement) -> bool:
    """The first and the last term of a product are the products of the first and of the last terms."""
    return all(polynomial.ring.monomial_div(end(polynomial), end(divisor)) is not None for end in (min, max))


def _find_irreducible_factors(polynomial: PolyElement) -> list[PolyElement]:
    if polynomial.is_ground:
        return []
    factors = [polynomial]
    used_symbols = [x for x, degree in zip(polynomial.ring.symbols, polynomial.degrees(), strict=True) if degree]
    is_small = len(polynomial) <= _MAX_FACTORED_TERMS and len(used_symbols) <= _MAX_FACTORED_VARIABLES
    if is_small and 1 < max(map(sum, polynomial)) <= _MAX_FACTORED_DEGREE:
        factors = _factor_completely(polynomial.monic().set_ring(PolyRing(used_symbols, sp.QQ)))
    return [factor.set_ring(polynomial.ring).monic().clear_denoms()[1] for factor in factors]


@lru_cache(maxsize=4096)
def _factor_completely(polynomial: PolyElement) -> list[PolyElement]:
    return [factor for factor, n in polynomial.factor_list()[1] for _ in range(n)]
