import mpmath
import numpy as np
import pytest
import sympy as sp

from theory.core.vectorization import t, vectorize_expression
from theory.model.file.expressions import FUNCTIONS, parse_expression

CALLS = dict.fromkeys(("min", "max", "Min", "Max", "pmin", "pmax"), "{name}({x}, 1/2)") | {
    "acosh": "acosh({x} + 2)",
    "ifelse": "ifelse(t < 1/2, {x}, t^3)",
    "Piecewise": "Piecewise(({x}, t < 1/2), (t^3, True))",
}


def assert_derivatives_match_mpmath(text, points, max_order=2):
    expression = parse_expression(text, {"t": t})
    precise = sp.lambdify(t, expression.rewrite(sp.Heaviside, sp.Piecewise), "mpmath")
    for order in range(max_order + 1):
        with mpmath.workdps(60):
            expected = [float(mpmath.diff(precise, mpmath.mpf(point), order)) for point in points]
        actual = vectorize_expression(expression.diff(t, order), t)(np.array(points))
        assert actual == pytest.approx(expected, rel=1e-9, abs=1e-12 * max(1, *np.abs(expected))), (text, order)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_of_every_allowed_function_evaluate(name):
    # sympy cannot prove that log(t + 1) is real, and the logarithm of a call may cancel the call in its derivative.
    call = CALLS.get(name, "{name}({x})").format(name=name, x="log(t + 1)")
    assert_derivatives_match_mpmath(call, [0.21, 0.83])
    if "log" not in name and name != "ln":
        assert_derivatives_match_mpmath(f"log({call})", [0.21, 0.83])


@pytest.mark.parametrize(
    "text",
    [
        "log(gamma(t))",
        "abs(asin(t) - 1/2)",
        "abs(gamma(t) - 2)",
        "abs(sqrt(t) - 1/2)",
        "abs(t^(1/3) - 3/4)",
        "t * sign(sqrt(t) - 1/2)",
        "tan(t + pi/2)",
        "t^t",
    ],
)
def test_derivatives_of_compositions_evaluate(text):
    assert_derivatives_match_mpmath(text, [0.21, 0.83], max_order=3)


@pytest.mark.parametrize(
    "text",
    [
        "plogis(1000*(t - 1/2))",
        "plogis(100000*(t - 1/2))",  # beyond the range of the 80-bit long double too
        "erf(t) * plogis(2000*(t - 1/2))",
        "log(1 + exp(2000*(t - 1/2))) / 2000",
        "1 / (1 + 10^(-900*(t - 1/2)))",
        "sinh(2000*(t - 1/2)) / cosh(2000*(t - 1/2))",
        "sqrt(cosh(2000*t)) * exp(-1000*t)",
        "sin(plogis(2000*(t - 1/2)))",
        "ifelse(t < 0.9, t + plogis(2000*(t - 1/2)), t)",
    ],
)
def test_intermediate_overflow_does_not_reach_the_result(text):
    expression = parse_expression(text, {"t": t})
    points = np.array([0.0, 0.1, 0.49999, 0.88, 1.0])
    for order in range(3):
        derivative = expression.diff(t, order)
        with mpmath.workdps(50):
            expected = [float(sp.lambdify(t, derivative, "mpmath")(mpmath.mpf(point))) for point in points]
        # The terms that cancel in this derivative are of the order of 2000^order.
        assert vectorize_expression(derivative, t)(points) == pytest.approx(expected, rel=1e-9, abs=1e-12 * 2000**order)


def test_nonfinite_results_are_preserved():
    values = vectorize_expression(sp.exp(1000 * t) * sp.log(t), t)(np.array([-1.0, 0.0, 2.0]))
    np.testing.assert_array_equal(values, [np.nan, -np.inf, np.inf])
    assert vectorize_expression(sp.exp(1000 * t) / (1 + sp.exp(1000 * t)), t)(1.0) == pytest.approx(1)
