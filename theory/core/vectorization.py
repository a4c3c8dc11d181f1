"""Sympy expressions as fast NumPy functions."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction, InverseHyperbolicFunction
from sympy.functions.elementary.trigonometric import InverseTrigonometricFunction, TrigonometricFunction
from sympy.printing.numpy import NumPyPrinter, SciPyPrinter

from theory.core.arrays import Array
from theory.core.extended_range import evaluate_extended, may_overflow

s, t, u = sp.symbols("s t u", real=True)
_ELEMENTARY = (
    *(TrigonometricFunction, InverseTrigonometricFunction, HyperbolicFunction, InverseHyperbolicFunction),
    *(sp.exp, sp.log, sp.Abs, sp.sign, sp.Heaviside, sp.Piecewise),
)
"""Any other function, also one that only a derivative introduces, needs SciPy, which is slow to load."""


def drop_point_masses(expression: sp.Expr) -> sp.Expr:
    """Remove the Dirac deltas from a derivative, leaving its value away from kinks and jumps."""
    if expression.has(sp.Derivative):
        # sympy does not differentiate sign(x), re(x) or im(x) unless it can prove that x is real, as in abs(log(t)).
        expression = expression.replace(_is_derivative_of_sign, lambda _: sp.S.Zero)
        expression = expression.replace(sp.re, lambda x: x).replace(sp.im, lambda _: sp.S.Zero).doit()
    return expression.replace(sp.DiracDelta, lambda *_: sp.S.Zero)


def _is_derivative_of_sign(node: sp.Basic) -> bool:
    return isinstance(node, sp.Derivative) and isinstance(node.expr, sp.sign)


@lru_cache(maxsize=1024)
def vectorize_expression(expression: sp.Expr, *variables: sp.Symbol) -> Callable[..., Array]:
    """Return a broadcasting function of `variables`, which gives NaN where `expression` has no real value."""
    classical = drop_point_masses(expression)
    floats = {r: sp.Float(r, 17) for r in classical.atoms(sp.Rational) if max(abs(r.p), r.q) > 2**53}
    is_elementary = all(isinstance(call, _ELEMENTARY) for call in classical.atoms(sp.Function))
    modules = ["numpy"] if is_elementary else ["scipy", "numpy"]
    # Sorting the terms for print would take most of the time.
    settings = {"order": "none", "fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True}
    printer = (SciPyPrinter if "scipy" in modules else NumPyPrinter)(settings)
    compiled = sp.lambdify(variables, classical.xreplace(floats), modules, printer, cse=True, docstring_limit=0)

    def evaluate(*points: Array) -> Array:
        arrays = [np.asarray(p, dtype=float) for p in points]
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(compiled(*arrays))
        except ArithmeticError:  # the constant parts are Python's numbers, which raise where NumPy's give inf
            values = np.array(np.nan)
        if np.iscomplexobj(values):
            values = np.where(values.imag == 0, values.real, np.nan)
        values = np.asarray(values + np.zeros(np.broadcast_shapes(*(a.shape for a in arrays))))
        if not (is_finite := np.isfinite(values)).all() and may_overflow(classical):
            failed_points = [np.broadcast_to(array, values.shape)[~is_finite] for array in arrays]
            values[~is_finite] = evaluate_extended(
                classical, dict(zip(variables, failed_points, strict=True)), vectorize_expression
            )
        return values[()]

    return evaluate
