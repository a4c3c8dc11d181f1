import pytest
import sympy as sp

from reports.renderers.equations import Equation, EquationWriter
from reports.renderers.mathematics import format_latex

x_0, x_1, y_0, y_1, z = sp.symbols("x_0 x_1 y_0 y_1 z")


@pytest.mark.parametrize(
    "name", ["local", "term", "norm", "that", "radar", "tabs", "Beta", "omicron", "beth", "subprime", "toolbar", "uvec"]
)
def test_a_word_is_typeset_as_typed(name):
    assert format_latex(sp.Symbol(name)) == rf"\mathrm{{{name}}}"
    assert format_latex(sp.Symbol(f"{name}_1")) == rf"\mathrm{{{name}}}_{{1}}"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("sigma0", r"\sigma_{0}"), ("θ", r"\theta"), ("cbar_1", r"\bar{c}_{1}"), ("mu_max", r"\mu_{\mathrm{max}}")],
)
def test_a_letter_is_typeset_as_mathematics(name, expected):
    assert format_latex(sp.Symbol(name)) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (x_0 * z, x_1 * z, ["w_{k} &= x_{k} z."]),
        (-x_0 * y_1, x_1 * y_0, ["w_{k} &= (-1)^{k+1} x_{k} y_{1-k}."]),
        (x_0 * y_1, x_1 * y_1, ["w_{k} &= x_{k} y_{1}."]),
        (x_0 + z, -x_1 - z, [r"w_{k} &= (-1)^{k} \biggl(x_{k} + z\biggr)."]),
        (x_0 / x_1, x_1 / x_0, [r"w_{k} &= \frac{x_{k}}{x_{1-k}}."]),
        (x_0, 2 * x_1, [r"w_{0} &= x_{0}, \\", "w_{1} &= 2 x_{1}."]),
    ],
)
def test_classes_merge_only_where_one_formula_gives_both(first, second, expected):
    writer = EquationWriter({})
    merged = writer.merge_classes(Equation("w_{0}", first), Equation("w_{1}", second), "k")
    assert writer.format_block(merged).splitlines()[1:-1] == expected
