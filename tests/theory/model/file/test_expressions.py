import math

import pytest
import sympy as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import logistic, norm

from theory.core.errors import InputError
from theory.core.vectorization import t
from theory.model.file.expressions import FUNCTIONS, find_used_names, parse_expression
from theory.model.file.loading import build_model


def parse_formula(text):
    return parse_expression(text, {"t": t, "lambda": sp.Integer(3)})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*t^2 - 1/3", 2 * t**2 - sp.Rational(1, 3)),
        ("-t^2", -(t**2)),
        ("2^3^2", 512),
        ("1/2*t", t / 2),
        ("8/4/2 - 3 - 1", -3),
        ("0.1 + 1e-3", sp.Rational(101, 1000)),
        ("2·π·t² − t⁻¹", 2 * sp.pi * t**2 - 1 / t),
        ("lambda*e^t", 3 * sp.exp(t)),
        ("ln(t) +\n sqrt(t)", sp.log(t) + sp.sqrt(t)),
        ("min(t, 1 - t)", sp.Min(t, 1 - t)),
        ("Piecewise((t, t < 1/2), (1, True))", sp.Piecewise((t, t < sp.S.Half), (1, True))),
        ("ifelse(t ≤ 1/2, t, 1)", sp.Piecewise((t, t <= sp.S.Half), (1, True))),
        ("t*(0 < t < 1)", t * sp.Piecewise((1, (t > 0) & (t < 1)), (0, True))),
        ("(t < 0) | (t > 1)", sp.Piecewise((1, (t < 0) | (t > 1)), (0, True))),
        ("pmax(t, 0) + log10(100) ‐ √(4)", sp.Max(t, 0)),
    ],
)
def test_formula_parses_to_the_expected_expression(text, expected):
    assert parse_formula(text) == expected == parse_formula(str(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("2t", r"write \* for every product"),
        ("t(1 - t)", r"write \* for every product"),
        ("sin(t", "brackets"),
        ("|t|", "abs"),
        ("0,5", "with a point"),
        ("50%", "fraction"),
        ("y = t", "right-hand side"),
        ("sine(t)", "Did you mean 'sin'"),
        ("lamda", "Did you mean 'lambda'"),
        ("sin", "is a function"),
        ("t # + 1", "not mathematics"),
        ("e^{-t}", "round brackets"),
        (r"\sin(t)", "without backslashes"),
        ("dnorm(t, sd=2)", "without their names"),
        ("dnorm(t, 0, -1)", "must be positive"),
        ("t > 0 & t < 1", "0 <= t < 1/2"),
        ("t.real", "not mathematics"),
        ("1j", "not mathematics"),
        ("1/0", "divides by zero"),
        ("t/(sin(1)^2 + cos(1)^2 - 1)", "divides by zero"),
        ("sqrt(-1)", "not a finite real number"),
    ],
)
def test_invalid_formula_is_rejected_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text)


@pytest.mark.parametrize("code", ["open({!r}, 'w')", "__import__('os').mkdir({!r})", "sin(exec('open({!r}, \"w\")'))"])
def test_parsing_executes_no_code(code, tmp_path):
    with pytest.raises(InputError):
        parse_formula(code.format(str(tmp_path / "created")))
    assert not list(tmp_path.iterdir())


def test_r_distribution_functions_match_scipy():
    actual = [float(parse_formula(text)) for text in ("dnorm(1, 2, 3)", "pnorm(1, 2, 3)", "pnorm(1)", "plogis(1)")]
    assert actual == pytest.approx([norm.pdf(1, 2, 3), norm.cdf(1, 2, 3), norm.cdf(1), logistic.cdf(1)], rel=1e-14)


def test_used_names_exclude_exponents_and_function_names():
    assert find_used_names("1e-3*r² + gamma(rate)", ["e", "r", "gamma", "rate", "a"]) == ["r", "rate"]


LEAVES = st.sampled_from(["t", "t", "pi", "e", "0", "1", "2", "-1", "0.5", "1/3", "999", "1e-9", "1e200", "x"])
FORMULAS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max", "log", "Heaviside", "dnorm"]), inner, inner)
        | st.builds("({} < {} <= {})".format, inner, inner, inner)
        | st.builds("Piecewise(({}, {} < {}), ({}, True))".format, inner, inner, inner, inner)
    ),
    max_leaves=8,
)
FRAGMENTS = st.lists(LEAVES | st.sampled_from([*"+-*/^(),.<[]'\\ ²", "sin(", "lambda", "True"])).map("".join)


@settings(max_examples=6 * settings().max_examples)
@example("dnorm(pi, 1e200)")
@example("1/(0 < t < 1)")
@example("plogis(-999)")
@given(FORMULAS | FRAGMENTS | st.text())
def test_any_text_gives_a_model_or_an_error_that_names_the_key(text):
    population = {"prior": 0.5, "curves": 9, "mean": 0, "noise_sd": 1, "components": [{"variance": 1, "shape": 1}]}
    try:
        model = build_model(interval=[0, 1], design={"points": 9}, population=[population | {"mean": text}, population])
    except InputError as error:
        is_valid_outcome = str(error).startswith("population[0].mean: ")
    else:
        is_valid_outcome = all(map(math.isfinite, model.build_function(model.populations[0].mean)(model.edges)))
    assert is_valid_outcome
