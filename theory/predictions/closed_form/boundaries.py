"""The equations of the curves on which c1 or d changes sign.

Each constant is A_0 α_0 + A_1 α_1. It vanishes where a common factor of A_0 and A_1 does, and where the classes
balance. An equation is kept only if the computed map changes sign across it.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from theory.core.arrays import Array
from theory.core.vectorization import vectorize_expression
from theory.model.definition import CLASSES
from theory.predictions.closed_form.exact_constants import SymbolicConstants
from theory.symbolic.simplification import factor_expression, measure_size
from theory.symbolic.timeout import run_with_timeout

_CLASS_CONSTANTS = ("c_01", "c_11", "d_00", "d_01", "d_10", "d_11")
_SOLVE_TIMEOUT = 1.0
_MAX_SOLUTION_SIZE = 80
_MAX_OCCURRENCES = 2
"""How often an unknown may occur in an equation that has it inside a function, for solving to be tried."""


@dataclass(frozen=True)
class Boundary:
    """`constant` is "c1" or "d". The equation is `solved` if it gives one parameter in terms of the other."""

    constant: str
    equation: sp.Eq
    solved: bool


@dataclass(frozen=True)
class Crossings:
    """Pairs of neighbouring grid points between which a sign changes, as arrays (parameters, pairs)."""

    before: Array
    after: Array
    estimate: Array

    @classmethod
    def from_values(cls, grids: list[Array], values: Array, signs: Array) -> Crossings:
        """`estimate` is where the values, taken as linear, are zero."""
        points = np.array(np.meshgrid(*grids, indexing="ij"))
        segments = []
        for axis in range(len(grids)):
            x, y, sign = (np.moveaxis(a, axis - len(grids), -1) for a in (points, values, signs))
            # One cell on the boundary itself, whose sign is zero or undecided, does not hide the change.
            on_boundary = (np.nan_to_num(sign[..., 1:-1]) == 0) & ~np.isnan(y[..., 1:-1])
            for gap, between in ((1, True), (2, on_boundary)):
                changes = (sign[..., :-gap] * sign[..., gap:] < 0) & between
                before, after = x[..., :-gap][:, changes], x[..., gap:][:, changes]
                fraction = y[..., :-gap][changes] / (y[..., :-gap][changes] - y[..., gap:][changes])
                segments.append([before, after, before + fraction * (after - before)])
        return cls(*(np.concatenate(parts, axis=1) for parts in zip(*segments, strict=True)))

    def find_sign_changes(self, expression: sp.Expr, symbols: list[sp.Symbol]) -> NDArray[np.bool_]:
        """For each pair, whether the expression changes sign between its points."""
        if expression.has(sp.Integral) or not expression.free_symbols <= set(symbols):
            return np.zeros(self.before.shape[1], dtype=bool)
        function = vectorize_expression(expression, *symbols)
        return np.sign(function(*self.before)) * np.sign(function(*self.after)) < 0


def find_boundary_equations(
    constants: SymbolicConstants, symbols: list[sp.Symbol], crossings: Mapping[str, Crossings]
) -> list[Boundary]:
    """The boundaries that the map shows. `constants` has exactly the varied parameters, `symbols`, free."""
    boundaries = []
    for constant, name in (("c1", "cbar_1"), ("d", "dbar")):
        sign_changes = crossings[constant]
        explained = np.zeros(sign_changes.before.shape[1], dtype=bool)
        unchecked = []
        for equation, without_poles in _generate_candidates(constants, name):
            function = _substitute_numbers(constants, without_poles)
            if ((crossed := sign_changes.find_sign_changes(function, symbols)) & ~explained).any():
                explained |= crossed
                solutions = _find_solutions(
                    constants, [without_poles, equation.lhs - equation.rhs], symbols, sign_changes, crossed
                )
                boundaries += [Boundary(constant, x, True) for x in solutions] or [Boundary(constant, equation, False)]
            elif function.has(sp.Integral, *constants.numerical):
                unchecked.append(equation)
        if not explained.all() and len(unchecked) == 1:
            boundaries.append(Boundary(constant, unchecked[0], False))
        elif not explained.all():
            symbol = constants.symbols[name]
            boundaries.append(Boundary(constant, sp.Eq(constants.steps[symbol], 0, evaluate=False), False))
    return boundaries


def _generate_candidates(constants: SymbolicConstants, name: str) -> Iterator[tuple[sp.Eq, sp.Expr]]:
    """Equations whose solutions together hold every zero of the constant, each with a function that is zero there."""
    alpha = [constants.symbols[f"alpha_{k}"] for k in CLASSES]
    classes = {
        constants.symbols[x]: constants.steps.get(constants.symbols[x], constants.symbols[x]) for x in _CLASS_CONSTANTS
    }
    total = constants.steps[constants.symbols[name]].xreplace(classes)
    if total.has(*set(constants.numerical) - set(alpha)):
        return
    first, second = (factor_expression(total.diff(x)) if constants.steps.get(x) != 0 else sp.S.Zero for x in alpha)
    common = first + second
    if first != 0 and second != 0:
        numerator, denominator = sp.fraction(factor_expression(first / second))
        common = first / numerator
        yield _build_balance_equation(constants, numerator, denominator), numerator * alpha[0] + denominator * alpha[1]
    for factor in sp.Mul.make_args(sp.fraction(sp.together(factor_expression(common)))[0]):
        if factor.free_symbols:
            base = factor.base if factor.is_Pow and factor.exp.is_number else factor
            yield sp.Eq(base, 0, evaluate=False), base


def _build_balance_equation(constants: SymbolicConstants, numerator: sp.Expr, denominator: sp.Expr) -> sp.Eq:
    """top α_0 + bottom α_1 = 0; with one exponential where the α_k are Gaussian."""
    alpha = [constants.symbols[f"alpha_{k}"] for k in CLASSES]
    first, second = (constants.steps.get(x, x) for x in alpha)
    exponentials, others = sp.sift(sp.Mul.make_args(-second / first), lambda x: isinstance(x, sp.exp), binary=True)
    if not exponentials:
        return sp.Eq(numerator * alpha[0] + denominator * alpha[1], 0, evaluate=False)
    scales = {x: constants.steps[x] for x in (constants.symbols[name] for name in ("b_1", "tau_0", "tau_1"))}
    sides = sp.Add(*(x.args[0] for x in exponentials)), numerator / denominator / sp.Mul(*others)
    left, right = (
        min(x, factor_expression(x.xreplace(scales)), key=lambda x: measure_size(x) + 10 * x.has(*scales))
        for x in sides
    )
    return sp.Eq(right, 1, evaluate=False) if left == 0 else sp.Eq(sp.exp(left), right, evaluate=False)


def _expand_steps(constants: SymbolicConstants, expression: sp.Expr, symbols: Collection[sp.Symbol]) -> sp.Expr:
    """Substitute the steps that depend on `symbols` or are rational numbers."""
    steps: dict[sp.Symbol, sp.Expr] = {}
    for name, step in constants.steps.items():
        if (expanded := step.xreplace(steps)).has(*symbols) or expanded.is_Rational:
            steps[name] = expanded
    return expression.xreplace(steps)


def _substitute_numbers(constants: SymbolicConstants, expression: sp.Expr) -> sp.Expr:
    """In the parameters, with a number for each step that does not depend on them."""
    return _expand_steps(constants, expression, constants.parameters).xreplace(
        {name: constants.values[name] for name in constants.steps}
    )


def _find_solutions(
    constants: SymbolicConstants,
    forms: list[sp.Expr],
    symbols: list[sp.Symbol],
    sign_changes: Crossings,
    crossed: NDArray[np.bool_],
) -> list[sp.Eq]:
    """Some form of an equation solved for one parameter, if the solutions account for all the `crossed` pairs."""
    for form, symbol in product(dict.fromkeys(forms), reversed(symbols)):
        equations = []
        explained = ~crossed
        for root in _solve(_expand_steps(constants, form, [symbol]), symbol):
            matched = sign_changes.find_sign_changes(symbol - _substitute_numbers(constants, root), symbols) & crossed
            if measure_size(root) <= _MAX_SOLUTION_SIZE and matched.any():
                equations.append(sp.Eq(symbol, root, evaluate=False))
                explained = explained | matched
        # Where a root turns complex within a cell, a few pairs cannot be checked.
        if equations and (~explained).sum() <= 0.02 * crossed.sum():
            return equations
    return []


def _solve(function: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    def find_roots() -> list[sp.Expr]:
        try:
            roots = sp.solve(function, symbol, check=False, simplify=False)
        except Exception:  # sympy fails in many ways, and each means that there is no closed form
            return []
        return [factor_expression(root) for root in roots if not root.has(sp.LambertW, sp.RootOf)]

    # An unknown that occurs both inside and outside of exp or erf, as it mostly does, has no formula.
    is_transcendental = any(x.has(symbol) for x in function.atoms(sp.Function) if not isinstance(x, sp.Abs))
    is_solvable = 0 < function.count(symbol) <= (_MAX_OCCURRENCES if is_transcendental else 10 * _MAX_OCCURRENCES)
    is_solvable &= not function.has(sp.Integral)
    return (run_with_timeout(_SOLVE_TIMEOUT, find_roots) or []) if is_solvable else []
