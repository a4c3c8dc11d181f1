"""Evaluation of expressions whose intermediate values overflow float64, as in the slope of a steep logistic curve.

`np.longdouble` would not do: it is float64 on Windows and on Apple silicon.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from theory.core.arrays import Array

_MAX_SHIFT = 4096
"""Beyond this binary exponent, every mantissa overflows or underflows."""


class _Scaled(NamedTuple):
    """The numbers mantissa · 2^exponent. The exponents are integers, stored as floats."""

    mantissa: Array
    exponent: Array

    def to_float(self) -> Array:
        return np.ldexp(self.mantissa, np.clip(self.exponent, -_MAX_SHIFT, _MAX_SHIFT).astype(np.intc))


def evaluate_extended(
    expression: sp.Expr, values: Mapping[sp.Symbol, Array], vectorize: Callable[..., Callable[..., Array]]
) -> Array:
    """Evaluate `expression` at the `values` of its symbols, with float64's precision and an unbounded exponent.

    `vectorize(expression, *symbols)` compiles the parts that need no extended range.
    """

    @cache
    def evaluate(node: sp.Expr) -> _Scaled:
        if not may_overflow(node):
            return _normalize(vectorize(node, *values)(*values.values()))
        if node.is_Rational:
            shift = node.p.bit_length() - node.q.bit_length()
            return _normalize(float(node / sp.Integer(2) ** shift), shift)
        if isinstance(node, sp.Piecewise):
            masks = [vectorize(sp.Piecewise((1, c), (0, True)), *values)(*values.values()) == 1 for _, c in node.args]
            mantissas, exponents = zip(*(evaluate(branch) for branch, _ in node.args), strict=True)
            return _Scaled(np.select(masks, mantissas, np.nan), np.select(masks, exponents))
        operands = [evaluate(argument) for argument in node.args]
        first = operands[0]
        match node:
            case sp.Add():
                return reduce(_add, operands)
            case sp.Mul():
                return reduce(_multiply, operands)
            case sp.Pow():
                return _compute_power(first, operands[1].to_float())
            case sp.exp():
                return _compute_exp(first.to_float())
            case sp.cosh():
                return _add(_compute_exp(first.to_float(), 0.5), _compute_exp(-first.to_float(), 0.5))
            case sp.sinh():
                magnitude = np.abs(first.to_float())
                return _compute_exp(magnitude, -np.sign(first.mantissa) * np.expm1(-2 * magnitude) / 2)
            case sp.log():
                return _normalize(np.log(first.mantissa) + first.exponent * np.log(2))
            case sp.Abs():
                return _Scaled(np.abs(first.mantissa), first.exponent)
        symbols = sp.symbols(f"x:{len(operands)}", real=True)
        return _normalize(vectorize(node.func(*symbols), *symbols)(*(operand.to_float() for operand in operands)))

    with np.errstate(all="ignore"):
        return evaluate(expression).to_float()


@lru_cache(maxsize=4096)
def may_overflow(expression: sp.Expr) -> bool:
    """Return whether a part of the expression grows exponentially in its variables, or is a huge constant."""
    exponentials = expression.atoms(sp.exp, sp.cosh, sp.sinh, sp.Pow)
    has_huge_constant = any(number.p.bit_length() > 1000 for number in expression.atoms(sp.Rational))
    return has_huge_constant or any(not part.args[-1].is_number for part in exponentials)


def _normalize(values: ArrayLike, exponent: ArrayLike = 0.0) -> _Scaled:
    mantissa, shift = np.frexp(values)
    # Zero gets the lowest exponent, so that adding it does not shift the other operand away.
    return _Scaled(mantissa, np.where(mantissa == 0, -np.finfo(float).max, np.nan_to_num(exponent + shift)))


def _add(left: _Scaled, right: _Scaled) -> _Scaled:
    exponent = np.maximum(left.exponent, right.exponent)
    aligned = [_Scaled(operand.mantissa, operand.exponent - exponent).to_float() for operand in (left, right)]
    return _normalize(aligned[0] + aligned[1], exponent)


def _multiply(left: _Scaled, right: _Scaled) -> _Scaled:
    return _normalize(left.mantissa * right.mantissa, left.exponent + right.exponent)


def _compute_exp2(power: Array, factor: ArrayLike = 1.0) -> _Scaled:
    exponent = np.where(np.isfinite(power), np.floor(power), 0.0)
    return _normalize(factor * np.exp2(power - exponent), exponent)


def _compute_exp(power: Array, factor: ArrayLike = 1.0) -> _Scaled:
    return _compute_exp2(power / np.log(2), factor)


def _compute_power(base: _Scaled, power: Array) -> _Scaled:
    mantissa_power = _compute_exp2(power * np.log2(np.abs(base.mantissa)), np.sign(base.mantissa) ** power)
    return _multiply(mantissa_power, _compute_exp2(power * np.where(base.mantissa == 0, 0.0, base.exponent)))
