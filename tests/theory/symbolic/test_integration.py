import time

import mpmath
import pytest
import sympy as sp
from sympy import Abs, Rational, cos, exp, pi, sin, sqrt

from theory.core.vectorization import s, t
from theory.symbolic import definite
from theory.symbolic.definite import Integrator, evaluate_numerically
from theory.symbolic.parameter_point import select_essential_conditions
from theory.symbolic.products import is_separable, separate_variables
from theory.symbolic.simplification import factor_expression, simplify_expression
from theory.symbolic.timeout import run_with_timeout

a, w = sp.symbols("a w", real=True)
VALUES = {a: Rational(1, 3), w: sp.Integer(2)}


def integrate_symbolically(integrand, limits, values=None):
    return Integrator(values or {}).integrate_single(integrand, limits)


@pytest.mark.parametrize(
    ("integrand", "low", "high", "expected"),
    [
        (Abs(sin(t) * cos(t)), 0, 2 * pi, 2),  # sympy 1.14 gives 1
        (Abs(cos(t)), -pi / 2, 0, 1),  # and −1 here
        (Abs(sin(t) - Rational(1, 2)), 0, 2 * pi, pi / 3 + 2 * sqrt(3)),
        (1 / (2 + cos(t)), 0, 2 * pi, 2 * pi / sqrt(3)),
        (exp(-(t**2)), 0, 1, sqrt(pi) * sp.erf(1) / 2),
        (t * sp.log(t), 0, 1, -Rational(1, 4)),
        (Abs(t - a), 0, 1, a**2 - a + Rational(1, 2)),
        (exp(-a * t) * cos(pi * t), 0, 1, a * (1 + exp(-a)) / (a**2 + pi**2)),
    ],
)
def test_closed_forms_against_tables(integrand, low, high, expected):
    assert integrate_symbolically(integrand, (t, low, high), VALUES).expression == expected


@pytest.mark.parametrize(
    "integrand",
    [
        t**3 * exp(-a * t) * sin(w * t) ** 2,
        t**2 * cos(w * t + a),
        t**2 * exp(-((t - a) ** 2) / w**2) * cos(3 * t),
        t * exp(a * t**2),
        sqrt(3 * t + a) * cos(w * t),
        sin(w * t) / (t + a) ** 2,
        sp.Max(t, a) ** 2 * sp.cosh(w * t),
        t**a,
    ],
)
def test_a_closed_form_holds_at_other_parameters_against_mpmath(integrand):
    result = integrate_symbolically(integrand, (t, 0, 1), VALUES)
    other_values = {a: Rational(1, 2), w: sp.Integer(7)}
    assert result.is_closed
    assert all(condition.xreplace(other_values) for condition in result.conditions)
    expected = mpmath.quad(sp.lambdify(t, integrand.xreplace(other_values), "mpmath"), [0, 0.5, 1])
    assert evaluate_numerically(result.expression, other_values) == pytest.approx(float(expected), rel=1e-11)


@pytest.mark.parametrize(
    ("integrand", "high", "violating_values"),
    [
        (Abs(t - a), 1, {a: 2}),
        (Abs(cos(t)), w, {w: 3 * pi}),
        (Abs(sin(w * t)), 2, {w: 5}),
        (Abs((t - 1) ** 2 + a), 2, {a: -Rational(1, 4)}),
    ],
)
def test_conditions_fail_when_another_root_enters_the_interval(integrand, high, violating_values):
    conditions = integrate_symbolically(integrand, (t, 0, high), VALUES).conditions
    assert all(condition.xreplace(VALUES) for condition in conditions)
    assert not all(condition.xreplace(violating_values) for condition in conditions)


def test_equal_frequencies_get_a_separate_branch():
    result = integrate_symbolically(sin(w * t) * sin(pi * t), (t, 0, 1), {w: pi}).expression
    assert result.subs(w, pi) == Rational(1, 2)
    assert sp.simplify(result.subs(w, 1) - pi * sin(1) / (pi**2 - 1)) == 0


def test_integral_without_closed_form_keeps_its_numerical_value(monkeypatch):
    monkeypatch.setattr(definite, "SYMPY_TIMEOUT", 0.4)
    integrand = (sin(t) ** 2 + 2 * cos(t)) * sqrt(3 * sin(t) ** 2 + 1)  # sympy.integrate does not return
    result = integrate_symbolically(integrand, (t, 0, 2 * pi))
    expected = float(mpmath.quad(sp.lambdify(t, integrand, "mpmath"), mpmath.linspace(0, 2 * mpmath.pi, 9)))
    assert not result.is_closed
    assert abs(result.value.value - expected) <= result.value.bound < 1e-11


def test_an_unevaluated_integral_is_evaluated_on_request_only():
    inert = definite.InertIntegral(exp(a * t), (t, 0, 1))
    assert not inert.subs(a, 1).is_number
    assert float(2 * inert.subs(a, 1)) == pytest.approx(2 * float(sp.E - 1))


def test_incorrect_closed_form_is_discarded(monkeypatch):
    monkeypatch.setattr(definite, "integrate_smooth", lambda *_: Rational(1, 3) + Rational(1, 10**9))
    assert not integrate_symbolically(t**2, (t, 0, 1)).is_closed


def test_double_integrals_against_tables():
    integrator = Integrator({})
    one = sp.S.One
    assert integrator.integrate_double(t, sp.Min(s, t), t, sp.S.Zero, one).expression == Rational(2, 15)
    assert integrator.integrate_double(one, exp(-Abs(s - t)), one, sp.S.Zero, one).expression == 2 * exp(-1)
    gaussian = integrator.integrate_double(one, exp(-((s - t) ** 2)), one, sp.S.Zero, one).expression
    assert gaussian == sqrt(pi) * sp.erf(1) + exp(-1) - 1


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (a / (a + 1) + 1 / (a + 1), 1),
        ((a**2 - w**2) / (a - w), a + w),
        (pi ** Rational(3, 2) / (a * sqrt(pi) + sqrt(pi)) - pi / (a + 1), 0),
        (sp.expand((a - 1) ** 2 * (w + 2) * exp(a)), (a - 1) ** 2 * (w + 2) * exp(a)),
        ((a + w + 1) ** 30 + 1, (a + w + 1) ** 30 + 1),
        (a * exp(Rational(901, 8)) + exp(Rational(901, 8)), (a + 1) * exp(Rational(901, 8))),
    ],
)
def test_factor_expression_returns_the_shortest_form(expression, expected):
    assert factor_expression(expression) == expected


def test_exponents_are_collected_and_factored():
    assert simplify_expression(exp(a**2) * exp(1 - 2 * a) + exp((a - 1) ** 2)) == 2 * exp((a - 1) ** 2)


def test_conditions_that_follow_from_others_are_dropped():
    conditions = [a > 0, a < 1, a < 2, sp.Ne(a, 0), sp.Ne(a**2 + w**2, 0), sp.Ne(w, 1)]
    assert set(select_essential_conditions(conditions)) == {a > 0, a < 1, sp.Ne(w, 1)}


@pytest.mark.parametrize(
    "covariance", [cos(150 * (s - t)), (1 + s * t) ** 3, (1 + s) * (1 + t) * exp(a * (s + t)) * cos(s - t) ** 2]
)
def test_a_separable_covariance_is_written_as_products(covariance):
    result = separate_variables(covariance)
    point = {s: 0.3, t: 0.8, a: 0.7}
    assert is_separable(covariance)
    assert not any(term.as_independent(t, as_Add=False)[1].has(s) for term in sp.Add.make_args(result))
    assert float(result.xreplace(point)) == pytest.approx(float(covariance.xreplace(point)), rel=1e-12)


def test_nested_timeouts_expire_at_the_shorter_limit():
    def loop_forever():
        while True:
            time.process_time()

    assert run_with_timeout(0.05, lambda: run_with_timeout(1e6, loop_forever) or "the inner limit") is None
    assert run_with_timeout(1e6, lambda: run_with_timeout(0.05, loop_forever) or "the inner limit") == "the inner limit"
