import numpy as np
import pytest
import sympy as sp

from tests.two_classes import two_classes
from theory.core.errors import InputError
from theory.model.file.loading import describe, load_model, read_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.closed_form.exact_constants import symbolic_constants
from theory.symbolic.definite import evaluate_numerically

FAMILIES = {
    "polynomials": (
        {"means": ("a*t^2", "b*t^3 + t"), "covariances": ([("b", 1), (1, "t^2")], "(1 + s*t)^2")},
        {"a": (1, -2), "b": (2, 0.5)},
    ),
    "damped wave": (
        {"means": ("t", "exp(-a*t)*sin(b*t)"), "covariances": ([(1, "exp(t)")], "1 + cos(s - t)")},
        {"a": (2, -0.5), "b": (3, 8)},
    ),
    "bell": (
        {"means": ("0", "exp(-(t - a)^2/(2*b^2))"), "covariances": ([(1, "t")], [(2, 1)]), "kernel": "gaussian"},
        {"a": (0.4, 0.9), "b": (0.1, 0.3)},
    ),
    "kink and rough": (
        {"means": ("0", "abs(t - a)"), "covariances": ("b*min(s, t)", "1 + s*t"), "kernel": "triangular"},
        {"a": (0.3, 0.4), "b": (1, 3)},
    ),
    "interval and density": (
        {"means": ("0", "t^2"), "covariances": ("exp(-abs(s - t)/b)", "2"), "interval": (0, "a"), "density": "a + t"},
        {"a": (2, 0.7), "b": (0.5, 3)},
    ),
}


def flatten_constants(constants):
    overall = constants.overall
    return [*constants.limit, overall.c, overall.c1, overall.d]


@pytest.mark.parametrize("printed", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_formulas_hold_at_other_parameters_against_quadrature(name, printed):
    keys, values = FAMILIES[name]
    model, other = (two_classes(**keys, parameters={x: pair[i] for x, pair in values.items()}) for i in (0, 1))
    result, elsewhere = symbolic_constants(model, printed=printed), dict(other.parameters)
    assert all(form.is_closed for form in result.integrals.values())
    assert all(condition.xreplace(elsewhere) for condition in result.conditions)
    exact = [evaluate_numerically(x, elsewhere) for x in flatten_constants(result)]
    np.testing.assert_allclose(
        exact, np.array(flatten_constants(centroid_constants(other, printed=printed)), float), rtol=1e-9
    )


def test_two_parameter_family_has_compact_closed_forms():
    closed_forms = symbolic_constants(load_model("two_parameters"))
    steps = {symbol.name: str(step) for symbol, step in closed_forms.steps.items()}
    assert steps["tau_1"] == "sqrt(2)*sqrt(r + 1)"
    assert steps["c_01"] == "-2*pi**2*alpha_0*(r - 1)/(5*(r + 1))"
    assert steps["d_00"] == "3*alpha_0*sigma**2/5"


def test_only_the_named_parameters_stay_free():
    model = load_model("two_parameters")
    assert {x.name for x in symbolic_constants(model, free=["sigma"]).overall.d.free_symbols} == {"sigma"}
    with pytest.raises(InputError, match="Did you mean 'sigma'"):
        symbolic_constants(model, free=["sigme"])


def test_gaussian_shapes_give_erf_and_a_true_zero_is_exact():
    closed_forms = symbolic_constants(load_model("pure_rescaling"))
    assert closed_forms.classes[0].tau.has(sp.erf)
    assert closed_forms.classes[0].c1 == closed_forms.overall.d == 0


@pytest.mark.parametrize("name", ["case_a", "case_b", "case_c"])
def test_papers_cases_against_quadrature(name):
    model = load_model(name)
    result, numbers = symbolic_constants(model), centroid_constants(model)
    for exact, number in zip(flatten_constants(result), flatten_constants(numbers), strict=True):
        assert result.value(exact) == pytest.approx(number.value, rel=1e-9, abs=number.bound)
    assert ("Integral(" in str(result.overall.c1)) == (name != "case_a")


def test_parameter_never_shares_a_name_with_a_constant():
    keys = describe(two_classes(("0", "t^2"), ("1", "1 + s*t"))) | {"parameters": {"c_0": 1, "tau0": 2, "h": 3}}
    keys["population"][1]["mean"] = "c_0*t^2 + tau0*t + h"
    model = read_model(keys, name="clash")
    closed_forms = symbolic_constants(model)
    assert not {x.name for x in closed_forms.symbols.values()} & {"c_0", "tau_0", "h"}
    assert closed_forms.value(closed_forms.overall.c1) == pytest.approx(
        centroid_constants(model).overall.c1.value, rel=1e-10
    )
