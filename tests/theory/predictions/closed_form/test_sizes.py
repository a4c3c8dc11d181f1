from pathlib import Path

import pytest
import sympy as sp

from theory.model.file.loading import build_model, describe, load_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.expansion import compute_smoothing_effect
from theory.predictions.closed_form.exact_constants import symbolic_constants

FAMILY = Path(__file__).parents[3] / "reference" / "models" / "parametric_family.toml"


def get_names(expression):
    return {symbol.name for symbol in expression.free_symbols}


def assert_expansion_matches(exact, model, sizes):
    """The expansions at `sizes` equal the numerical ones of `model`."""
    point = sizes | {exact.symbols[name]: x for name, x in {"h": 0.1, "h_1": 0.01, "err_00": 0, "err_10": 0}.items()}
    expected = [x.value for x in compute_smoothing_effect(model, centroid_constants(model), 0.1, 0.01)]
    expected.append(model.priors[0] * expected[0] + model.priors[1] * expected[1])
    actual = [exact.value(x.subs(point)) for x in (*exact.expansion, exact.overall_expansion)]
    assert actual == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("source", "names"),
    [("two_parameters", ["m", "n_0", "n_1"]), (FAMILY, ["m", "n0", "n1"])],
    ids=["numbers", "named"],
)
def test_expansion_holds_at_other_sizes(source, names):
    model = load_model(source)
    exact = symbolic_constants(model)
    sizes = [exact.m, *exact.n]
    assert [symbol.name for symbol in sizes] == names
    assert set(exact.nu) <= exact.steps[exact.symbols["err_0"]].free_symbols
    assert [exact.value(nu) for nu in exact.nu] == list(model.nus)
    assert_expansion_matches(exact, model, {})
    assert_expansion_matches(
        exact, model.resized(points=37, curves=(5, 90)), dict(zip(sizes, (37, 5, 90), strict=True))
    )


def test_size_formulas_and_unequal_point_counts_are_kept():
    keys = describe(load_model("two_parameters"))
    keys["parameters"] |= {"n": 10, "q": 30}
    keys["design"]["points"] = "n^2"
    keys["population"][0] |= {"curves": "2*n", "points": "q"}
    keys["population"][1] |= {"curves": "n", "points": [20, 60]}
    model = build_model(**keys)
    exact = symbolic_constants(model)
    assert [str(exact.expand_definitions(x)) for x in (exact.m, *exact.nu)] == ["n**2", "2*n*q", "m_1*n"]
    assert {str(symbol): value for symbol, value in exact.sizes.items()} == {"m_1": 30}
    assert_expansion_matches(exact, model, {})


def test_overridden_size_parameters_take_the_new_values():
    model = load_model(FAMILY).resized(points=40, curves=(7, 50))
    exact = symbolic_constants(model)
    assert {x.name: exact.value(x) for x in (exact.m, *exact.n)} == {"m": 40, "ntilde_0": 7, "n1": 50}
    assert_expansion_matches(exact, model, {})


def test_free_selects_among_parameters_and_sizes():
    exact = symbolic_constants(load_model("two_parameters"), free=["r", "m"])
    assert get_names(exact.overall_expansion) == {"r", "m", "h", "h_1", "err_00", "err_10"}


def test_constants_depend_on_the_parameters_alone():
    assert get_names(symbolic_constants(load_model("two_parameters")).overall.d) == {"r", "sigma"}
    exact = symbolic_constants(load_model(FAMILY))
    assert sp.simplify(exact.overall.d.diff(exact.n[0])) != 0
