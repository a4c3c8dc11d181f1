"""Single and double integrals in closed form, each verified by quadrature or left unevaluated."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import sympy as sp

from theory.core.estimates import Estimate
from theory.core.vectorization import s, t, vectorize_expression
from theory.integration.breakpoints import build_panel_edges, find_breakpoints, find_lag_breakpoints
from theory.integration.quadrature import ROUNDING, bisect_panels, build_gauss_rule, integrate
from theory.model.covariance.operators import apply_kernel, compute_kernel_edges
from theory.symbolic.parameter_point import NoClosedFormError, ParameterPoint
from theory.symbolic.pieces import get_interior_point, select_branch, split_into_pieces
from theory.symbolic.rules import integrate_smooth
from theory.symbolic.simplification import measure_size, simplify_expression
from theory.symbolic.timeout import run_with_timeout

TOTAL_TIMEOUT = 12.0
"""CPU seconds for all the integrals of one `Integrator`."""
SYMPY_TIMEOUT = 3.0
"""The part of TOTAL_TIMEOUT for sympy.integrate. One integral may use half of the remaining time."""

MAX_EXPRESSION_SIZE = 2_000
"""An integral whose closed form has more symbols is left unevaluated."""

_AGREEMENT_TOLERANCE = 1e-11
_MAX_QUADRATURE_ERROR = 1e-5
_PERTURBATION = sp.Rational(1, 1009)
_lag = sp.Dummy("v", real=True)

type Values = Mapping[sp.Symbol, sp.Expr]
type Solver = Callable[[Values, ParameterPoint], sp.Expr]
type NumericalIntegral = Callable[[Values], tuple[Estimate, float]]
"""The integral by quadrature at these values of the parameters, and the integral of its absolute value."""


class InertIntegral(sp.Integral):
    """An integral that is evaluated only on request. sympy would otherwise evaluate it to order the terms of a sum."""

    is_number = False

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return sp.Integral(*self.args)._evalf(prec)


@dataclass(frozen=True)
class ClosedForm:
    """A definite integral and its closed form.

    Attributes
    ----------
    integral : sympy.Integral
        The unevaluated integral.
    expression : sympy.Expr
        The closed form, or `integral` if none was found.
    value : Estimate
        The integral by quadrature, at the values of the parameters.
    conditions : frozenset of sympy.Basic
        The relations in the parameters under which `expression` equals `integral`.
    """

    integral: sp.Integral
    expression: sp.Expr
    value: Estimate
    conditions: frozenset[sp.Basic] = frozenset()

    @property
    def is_closed(self) -> bool:
        return not self.expression.has(sp.Integral)


def evaluate_numerically(expression: sp.Expr, values: Values) -> float:
    """Return `expression` at `values`, or NaN if it has no real value."""
    number = expression.xreplace({x: sp.sympify(value) for x, value in values.items()}).evalf(30)
    try:
        value = complex(number)
    except TypeError:
        return np.nan
    return value.real if abs(value.imag) <= 1e-20 * max(abs(value.real), 1e-80) else np.nan


class Integrator:
    """Computes integrals under one shared timeout, and verifies them at the `values` of the parameters."""

    def __init__(self, values: Values) -> None:
        self._values = {symbol: sp.sympify(value) for symbol, value in values.items()}
        self._remaining_seconds = TOTAL_TIMEOUT
        self._remaining_sympy_seconds = SYMPY_TIMEOUT

    def integrate_single(self, integrand: sp.Expr, limits: tuple[sp.Symbol, sp.Expr, sp.Expr]) -> ClosedForm:
        """Return the integral over `limits` = (x, low, high)."""
        x, low, high = sp.Tuple(*limits)
        real_x = sp.Symbol(x.name, real=True)
        integral = InertIntegral(sp.sympify(integrand).xreplace({x: real_x}), (real_x, low, high))
        arguments = sp.Tuple(integral.function, real_x, low, high)
        return self._solve_and_verify(
            integral,
            lambda fixed, point: self._solve_single(point, *arguments.xreplace(fixed)),
            lambda values: _compute_single_integral(*arguments.xreplace(values)),
        )

    def integrate_double(
        self, left: sp.Expr, kernel: sp.Expr, right: sp.Expr, low: sp.Expr, high: sp.Expr
    ) -> ClosedForm:
        """Return ∬ left(s) kernel(s, t) right(t) over a square. `left` and `right` are both written in t."""
        integral = InertIntegral(left.xreplace({t: s}) * kernel * right, (s, low, high), (t, low, high))
        return self._solve_and_verify(
            integral,
            lambda fixed, point: self._solve_double(point, *sp.Tuple(integral.function, low, high).xreplace(fixed)),
            lambda values: _compute_double_integral(*sp.Tuple(left, kernel, right, low, high).xreplace(values)),
        )

    def _solve_and_verify(self, integral: sp.Integral, solve: Solver, approximate: NumericalIntegral) -> ClosedForm:
        """Solve at perturbed values of the parameters, to get the generic case, and verify at both sets of values."""
        values = {x: value for x, value in self._values.items() if integral.has(x)}
        reference = approximate(values)
        offsets = {x: _PERTURBATION * (abs(value) or 1) / (i + 1) for i, (x, value) in enumerate(values.items())}
        for direction in (1, -1):
            point = ParameterPoint({x: value + direction * offsets[x] for x, value in values.items()})
            nearby = approximate(point.values) if values else reference
            if np.isfinite(nearby[0].value):
                break
        general = self._try_solve(lambda: solve({}, point))
        if general is not None and _matches_quadrature(general, point.values, *nearby):
            if not values or _matches_quadrature(general, values, *reference):
                return ClosedForm(integral, general, reference[0], frozenset(point.conditions))
            # The values lie on a removable singularity, as when two frequencies are equal.
            violated = {condition for condition in point.conditions if not condition.xreplace(values)}
            fixed = {x: value for x, value in values.items() if any(condition.has(x) for condition in violated)}
            special = self._try_solve(lambda: solve(fixed, ParameterPoint(values, point.conditions)))
            if fixed and special is not None and _matches_quadrature(special, values, *reference):
                is_special = sp.And(*(sp.Eq(x, value) for x, value in fixed.items()))
                conditions = {c | is_special if c in violated else c for c in point.conditions if c != ~is_special}
                expression = sp.Piecewise((special, is_special), (general, True))
                return ClosedForm(integral, expression, reference[0], frozenset(conditions))
        return ClosedForm(integral, integral, reference[0])

    def _try_solve(self, solve: Callable[[], sp.Expr]) -> sp.Expr | None:
        start = time.process_time()
        try:
            result = run_with_timeout(self._remaining_seconds / 2, lambda: simplify_expression(solve()))
            return result if result is not None and measure_size(result) <= MAX_EXPRESSION_SIZE else None
        except NoClosedFormError:
            return None
        finally:
            self._remaining_seconds -= time.process_time() - start

    def _solve_single(
        self, point: ParameterPoint, integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr
    ) -> sp.Expr:
        parts = []
        for start, end in split_into_pieces(integrand, x, low, high, point):
            smooth = select_branch(integrand, {x: get_interior_point(start, end)}, point)
            parts.append(integrate_smooth(smooth, x, start, end, point, self._integrate_with_sympy))
        return sp.Add(*parts)

    def _solve_double(self, point: ParameterPoint, integrand: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """Over t at a fixed lag v = s − t, and then over v. A stationary or rough kernel is simple in v."""
        parts = []
        cells = product(
            split_into_pieces(integrand, s, low, high, point), split_into_pieces(integrand, t, low, high, point)
        )
        lagged = integrand.xreplace({s: t + _lag})
        for (s_low, s_high), (t_low, t_high) in cells:
            corners = sorted(
                {s_low - t_high, s_low - t_low, s_high - t_high, s_high - t_low}, key=point.evaluate_number
            )
            for first, last in (
                piece for ends in pairwise(corners) for piece in split_into_pieces(lagged, _lag, *ends, point)
            ):
                middle = {_lag: get_interior_point(first, last)}
                start = max(t_low, s_low - _lag, key=lambda end: point.evaluate_number(end.xreplace(middle)))
                stop = min(t_high, s_high - _lag, key=lambda end: point.evaluate_number(end.xreplace(middle)))
                t_value = get_interior_point(start, stop).xreplace(middle)
                smooth = select_branch(integrand, {t: t_value, s: t_value + middle[_lag]}, point)
                inner = integrate_smooth(smooth.xreplace({s: t + _lag}), t, start, stop, point)
                if any(x.has(_lag) for x in inner.atoms(sp.erf, sp.erfi)):
                    raise NoClosedFormError
                parts.append(integrate_smooth(inner, _lag, first, last, point, self._integrate_with_sympy))
        return sp.Add(*parts)

    def _integrate_with_sympy(
        self, integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, point: ParameterPoint
    ) -> sp.Expr:
        """Apply sympy.integrate to a smooth piece, with the signs of the parameters as assumptions."""
        signed = {p: point.determine_sign(p) * sp.Dummy(positive=True) for p in point.values if integrand.has(p)}

        def build_real_log(y: sp.Expr) -> sp.Expr:
            """log(−y) has the derivative of log y."""
            is_negative = (
                y.has(x)
                and not y.has(sp.I)
                and point.evaluate_number(y.xreplace({x: get_interior_point(low, high)})) < 0
            )
            return sp.log(-y if is_negative else y)

        def solve_integral() -> sp.Expr | None:
            try:
                if integrand.is_rational_function(x):
                    primitive = sp.integrals.rationaltools.ratint(sp.together(integrand.xreplace(signed)), x, real=True)
                else:
                    primitive = sp.integrate(integrand.xreplace(signed), x, meijerg=False, conds="none")
                primitive = primitive.xreplace({abs(dummy): p * sp.sign(dummy) for p, dummy in signed.items()})
                if primitive.has(sp.Integral, sp.RootSum):
                    return None
                primitive = primitive.replace(sp.log, build_real_log)
                return sp.expand_log(
                    compute_end_value(primitive, x, high, "-") - compute_end_value(primitive, x, low, "+")
                )
            except Exception:  # sympy fails in many ways, and each means that it has no result
                return None

        start = time.process_time()
        result = run_with_timeout(self._remaining_sympy_seconds / 2, solve_integral)
        self._remaining_sympy_seconds -= time.process_time() - start
        if result is None:
            raise NoClosedFormError
        return result


def compute_end_value(expression: sp.Expr, x: sp.Symbol, end: sp.Expr, side: str) -> sp.Expr:
    value = expression.xreplace({x: end})
    return sp.limit(expression, x, end, side) if value.has(sp.nan, sp.zoo, sp.oo, sp.AccumBounds) else value


def _matches_quadrature(expression: sp.Expr, values: Values, reference: Estimate, scale: float) -> bool:
    error = abs(evaluate_numerically(expression, values) - reference.value)
    is_accurate = reference.bound <= _MAX_QUADRATURE_ERROR * scale + 1e-300
    return is_accurate and error <= reference.bound + _AGREEMENT_TOLERANCE * scale


def _compute_single_integral(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> tuple[Estimate, float]:
    quadrature = integrate(
        vectorize_expression(integrand, x), build_panel_edges(float(low), float(high), integrand, variable=x)
    )
    return Estimate(float(quadrature.value[0]), float(quadrature.bound[0])), float(quadrature.size[0])


def _compute_double_integral(
    left: sp.Expr, kernel: sp.Expr, right: sp.Expr, low: sp.Expr, high: sp.Expr
) -> tuple[Estimate, float]:
    p = vectorize_expression(left, t)
    g = vectorize_expression(kernel, s, t)
    q = vectorize_expression(right, t)
    ends = float(low), float(high)
    kink_lags = find_lag_breakpoints(kernel, ends[1] - ends[0])
    edges = compute_kernel_edges(
        build_panel_edges(*ends, left, kernel, right, panels=8), kink_lags, find_breakpoints(right, t, *ends)
    )
    edges = integrate(lambda x: np.array([p(x), q(x)]) ** 2, edges, max_panels=120).edges
    previous = np.inf
    while True:
        nodes, weights = build_gauss_rule(edges, 12)
        value = float(weights * p(nodes) @ apply_kernel(g, q, nodes, edges, lags=kink_lags))
        coarse = nodes[:: 1 + len(nodes) // 100]
        scale = float(np.nanmean(np.abs(g(coarse[:, None], (coarse[1:] + coarse[:-1]) / 2))))
        scale *= float((weights @ np.abs(p(nodes))) * (weights @ np.abs(q(nodes))))
        error = abs(value - previous)
        if not error > 1e-13 * scale or (len(nodes) > 1_500 and np.isfinite(previous)):
            return Estimate(value, 4 * error + ROUNDING * scale), scale
        edges = bisect_panels(edges)
        previous = value
