"""Integrals of a smooth integrand, term by term.

Terms that share exp(E) and the angle θ are integrated together, as Re[P(x) exp(E + iθ)] with a complex P.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from theory.symbolic.integrand_terms import ONE, ZERO, TermShape, get_coefficients, split_terms, to_polynomial
from theory.symbolic.parameter_point import NoClosedFormError, ParameterPoint
from theory.symbolic.simplification import factor_expression

type Antiderivative = Callable[[sp.Expr], sp.Expr]
type Fallback = Callable[[sp.Expr, sp.Symbol, sp.Expr, sp.Expr, ParameterPoint], sp.Expr]


@dataclass(frozen=True)
class _Complex:
    """A complex number kept as two real expressions, which sympy is slow to recover from one."""

    re: sp.Expr = ZERO
    im: sp.Expr = ZERO

    def __add__(self, other: _Complex) -> _Complex:
        return _Complex(self.re + other.re, self.im + other.im)

    def __mul__(self, other: _Complex | sp.Expr | int) -> _Complex:
        if isinstance(other, _Complex):
            return _Complex(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
        return _Complex(self.re * other, self.im * other)

    def invert(self, point: ParameterPoint, n: int = 1) -> _Complex:
        """Return the power −n."""
        if self.re == 0:
            return _Complex(*map(sp.Integer, (sp.I**-n).as_real_imag())) * point.require_nonzero(self.im) ** -n
        if self.im == 0:
            return _Complex(point.require_nonzero(self.re) ** -n)
        terms = [math.comb(n, j) * (-1) ** ((j + 1) // 2) * self.re ** (n - j) * self.im**j for j in range(n + 1)]
        squared_modulus = point.require_nonzero(self.re**2 + self.im**2)
        return _Complex(sp.Add(*terms[::2]), sp.Add(*terms[1::2])) * squared_modulus**-n


def _compute_exp(real: sp.Expr, angle: sp.Expr) -> _Complex:
    return _Complex(sp.cos(angle), sp.sin(angle)) * sp.exp(real)


def _evaluate_exponential(shape: TermShape, x: sp.Expr) -> _Complex:
    return _compute_exp(to_polynomial(shape.exponent, x), to_polynomial(shape.angle, x))


type Polynomial = defaultdict[int, _Complex]


def integrate_smooth(
    integrand: sp.Expr,
    x: sp.Symbol,
    low: sp.Expr,
    high: sp.Expr,
    point: ParameterPoint,
    fallback: Fallback | None = None,
) -> sp.Expr:
    """∫ integrand dx. Terms that no rule covers go to `fallback`, unless it cannot integrate their kind."""
    groups: dict[TermShape, Polynomial] = defaultdict(lambda: defaultdict(_Complex))
    for shape, coefficient in split_terms(integrand, x).items():
        part = _Complex(ZERO, -coefficient) if shape.sine else _Complex(coefficient)
        groups[shape._replace(power=0, sine=False)][shape.power] += part
    parts = []
    unmatched = []
    for shape, factor in groups.items():
        if antiderivative := _find_antiderivative(shape, factor.copy(), x, (low + high) / 2, point):
            parts += [antiderivative(high), -antiderivative(low)]
        elif fallback and not _is_unsupported_integrand(shape, x):
            for n, c in factor.items():
                real_part = c.re * shape.evaluate_at(x) - c.im * shape._replace(sine=True).evaluate_at(x)
                unmatched.append(x**n * shape.rest * real_part)
        else:
            raise NoClosedFormError
    if fallback and unmatched:
        parts.append(fallback(sp.Add(*unmatched), x, low, high, point))
    return sp.Add(*parts)


def _is_unsupported_integrand(shape: TermShape, x: sp.Symbol) -> bool:
    """Return whether sympy would time out: on a product with a Gaussian, or on mixed quotients and roots."""
    powers = [factor.exp for factor in sp.Mul.make_args(shape.rest) if factor.is_Pow]
    root_count = sum(not power.is_Integer for power in powers)
    has_exponential = shape.exponent[1] != 0 or shape.angle[1] != 0
    is_algebraic = not any(function.has(x) for function in shape.rest.atoms(sp.Function))
    return shape.exponent[2] != 0 or (is_algebraic and (has_exponential or (root_count > 0 and len(powers) > 1)))


def _find_antiderivative(
    shape: TermShape, factor: Polynomial, x: sp.Symbol, interior_point: sp.Expr, point: ParameterPoint
) -> Antiderivative | None:
    if shape.exponent[2] != 0:
        return _integrate_gaussian(shape, factor, point) if shape.rest == 1 else None
    if shape.rest == 1 and (shape.exponent[1] != 0 or shape.angle[1] != 0):
        return _integrate_exponential(shape, factor, point)
    base, power = (x, ZERO) if shape.rest == 1 else shape.rest.as_base_exp()
    line = None if power.has(x) else get_coefficients(base, x, 1)
    if line is None or line[1] == 0:
        return None
    if power.is_Integer and power < 0 and point.determine_sign(base.xreplace({x: interior_point})) < 0:
        line = (-line[0], -line[1])
        factor = defaultdict(_Complex, {n: c * (-1) ** power for n, c in factor.items()})
    return _integrate_power(shape, factor, line, power, point)


def _integrate_exponential(shape: TermShape, factor: Polynomial, point: ParameterPoint) -> Antiderivative:
    """∫ P e^(λx) = e^(λx) Σ_j (−1)^j P⁽ʲ⁾/λ^(j+1), by parts."""
    rate = _Complex(shape.exponent[1], shape.angle[1])
    inverses = [rate.invert(point, j + 1) for j in range(max(factor) + 1)]

    def antiderivative(x: sp.Expr) -> sp.Expr:
        terms = (
            c * inverses[j] * ((-1) ** j * math.perm(n, j) * x ** (n - j))
            for n, c in factor.items()
            for j in range(n + 1)
        )
        return (sum(terms, _Complex()) * _evaluate_exponential(shape, x)).re

    return antiderivative


def _integrate_gaussian(shape: TermShape, factor: Polynomial, point: ParameterPoint) -> Antiderivative:
    """∫ P e^Z = Q e^Z + r ∫ e^Z, where Q′ + Q Z′ + r = P, and ∫ e^Z is an error function."""
    intercept, slope, curvature = shape.exponent
    phase, frequency = shape.angle
    sign = point.determine_sign(curvature)
    quotient: dict[int, _Complex] = {}
    for n in range(max(factor), 0, -1):
        quotient[n - 1] = leading = factor[n] * (1 / (2 * curvature))
        factor[n - 1] += leading * _Complex(-slope, -frequency)
        factor[n - 2] += leading * (1 - n)
    root = sp.sqrt(sp.factor(sign * curvature)).replace(sp.Abs, lambda width: point.determine_sign(width) * width)
    peak = _compute_exp(
        sp.expand(intercept - (slope**2 - frequency**2) / (4 * curvature)),
        sp.expand(phase - slope * frequency / (2 * curvature)),
    )
    weight = factor[0] * peak * (sp.sqrt(sp.pi) / (2 * root))

    def antiderivative(x: sp.Expr) -> sp.Expr:
        real = root * factor_expression(x + slope / (2 * curvature))
        imaginary = sign * frequency / (2 * root)
        # A growing exponent gives erfi(z) = −i erf(iz).
        special = _compute_erf(real, imaginary) if sign < 0 else _compute_erf(-imaginary, real) * _Complex(ZERO, -ONE)
        return (weight * special).re + (
            sum((c * x**n for n, c in quotient.items()), _Complex()) * _evaluate_exponential(shape, x)
        ).re

    return antiderivative


def _compute_erf(real: sp.Expr, imaginary: sp.Expr) -> _Complex:
    """Return erf(x + iy), using its symmetries to remove leading minus signs from x and y."""
    if real == 0 or imaginary == 0:
        return _Complex(sp.erf(real), sp.erfi(imaginary))
    real_sign, imaginary_sign = (-1 if part.could_extract_minus_sign() else 1 for part in (real, imaginary))
    value = sp.erf(real_sign * real + sp.I * imaginary_sign * imaginary, evaluate=False)
    return _Complex(real_sign * sp.re(value, evaluate=False), imaginary_sign * sp.im(value, evaluate=False))


def _integrate_power(
    shape: TermShape, factor: Polynomial, line: tuple[sp.Expr, ...], power: sp.Expr, point: ParameterPoint
) -> Antiderivative | None:
    """∫ P(x) y^p e^(λy) for a line y(x). By parts, every power of y reduces to one in [−1, 0]."""
    offset = line[0]
    scale = point.require_nonzero(line[1])
    weights: dict[sp.Expr, _Complex] = defaultdict(_Complex)
    for n, c in factor.items():
        for j in range(n + 1) if offset != 0 else [n]:
            weights[power + j] += c * (sp.binomial(n, j) * (-offset) ** (n - j) / scale ** (n + 1))
    rate = _Complex(shape.exponent[1] / scale, shape.angle[1] / scale)
    boundary_terms: dict[sp.Expr, _Complex] = defaultdict(_Complex)
    if rate == _Complex():
        base_power = -ONE
        boundary_terms |= {p + 1: c * (1 / point.require_nonzero(p + 1)) for p, c in weights.items() if p != base_power}
    elif power.is_Rational and power.q <= 2:
        base_power = -ONE if power.is_Integer else -sp.S.Half
        inverse = rate.invert(point)
        for p in (base_power + step for step in range(int(max(weights) - base_power), 0, -1)):
            boundary_terms[p] += weights[p] * inverse
            weights[p - 1] += weights[p] * inverse * -p
        for p in (base_power + step for step in range(int(min(weights) - base_power), 0)):
            boundary_terms[p + 1] += weights[p] * (1 / (p + 1))
            weights[p + 1] += weights[p] * rate * (-1 / (p + 1))
    else:
        return None
    has_base_case = weights[base_power] != _Complex()
    if has_base_case and rate.re != 0 and rate.im != 0:
        return None
    origin = _evaluate_exponential(shape, -offset / scale)

    def antiderivative(x: sp.Expr) -> sp.Expr:
        y = offset + scale * x
        terms = (c * y**p for p, c in boundary_terms.items() if y != 0 or point.determine_sign(p) <= 0)
        total = (sum(terms, _Complex()) * _evaluate_exponential(shape, x)).re
        return (
            total + (weights[base_power] * origin * _integrate_base_case(base_power, rate, y, point)).re
            if has_base_case
            else total
        )

    return antiderivative


def _integrate_base_case(power: sp.Expr, rate: _Complex, y: sp.Expr, point: ParameterPoint) -> _Complex:
    """∫ y^power e^(rate y) dy for y > 0, where the power is −1 or −½ and the rate is real or imaginary."""
    sign = point.determine_sign(rate.re + rate.im)
    magnitude = sign * (rate.re + rate.im)
    if sign == 0:
        return _Complex(sp.log(y))
    if power == -1:
        return (
            _Complex(sp.Ei(rate.re * y))
            if rate.im == 0
            else _Complex(sp.Ci(magnitude * y), sign * sp.Si(magnitude * y))
        )
    if rate.im == 0:
        return _Complex(sp.sqrt(sp.pi / magnitude) * (sp.erfi if sign > 0 else sp.erf)(sp.sqrt(magnitude * y)))
    argument = sp.sqrt(2 * magnitude * y / sp.pi)
    return _Complex(sp.fresnelc(argument), sign * sp.fresnels(argument)) * sp.sqrt(2 * sp.pi / magnitude)
