import numpy as np
import pytest
import sympy as sp

from numerics.classifiers.registry import choose_classifier
from tests.two_classes import two_classes
from theory.core.errors import InputError
from theory.model.file.loading import describe, load_model, read_model
from verify.checks.regime_map import map_regimes
from verify.checks.spot_checks import run_spot_check
from verify.core.theory_selection import predict_constants

BOTH = {"r": (0.1, 10), "sigma": (0.2, 3)}


def assert_agrees_with_single_models(model, result, rtol=1e-6, **options):
    for index in np.ndindex(result.regimes.shape):
        point = {axis.name: float(axis.values[i]) for axis, i in zip(result.axes, index, strict=True)}
        single = predict_constants(read_model(describe(model), name="point", overrides=point), **options)
        assert result.regimes[index] == single.regime.name
        expected = [single.overall.c.value, single.overall.c1.value, single.overall.d.value]
        np.testing.assert_allclose([result.c[index], result.c1[index], result.d[index]], expected, rtol=rtol)


def test_two_parameters_has_four_regimes_between_two_lines():
    regime_map = map_regimes(load_model("two_parameters"), BOTH, check=False)
    r, sigma = np.meshgrid(*(axis.values for axis in regime_map.axes), indexing="ij")
    assert regime_map.regimes.shape == (200, 200)
    assert (
        regime_map.regimes == np.where(r < 1, np.where(sigma > 1, "i", "iii"), np.where(sigma < 1, "ii", "iv"))
    ).all()
    assert [(x.constant, str(x.equation), x.solved) for x in regime_map.boundaries] == [
        ("c1", "Eq(r, 1)", True),
        ("d", "Eq(sigma, 1)", True),
    ]


@pytest.mark.parametrize(
    ("keys", "rtol"),
    [
        ({"means": ("0", "abs(t - a/2)"), "covariances": ("b*min(s, t)", "1 + s*t")}, 1e-6),
        ({"means": ("t", "sin(5*b*t)"), "interval": (0, "a"), "density": "1 + b*t"}, 1e-6),
        ({"means": ("0", "t^2"), "covariances": ("exp(-(abs(s - t)/b)^(1 + a/2))", "2")}, 1e-3),
    ],
)
def test_sweep_against_the_constants_of_single_models(keys, rtol):
    model = two_classes(**keys, parameters={"a": 1, "b": 1})
    assert_agrees_with_single_models(
        model, map_regimes(model, {"a": (0.5, 1.5, 2), "b": (0.3, 2, 2)}, check=False), rtol
    )


def test_maps_of_the_printed_formulas_and_of_qda_against_single_models():
    model = load_model("two_parameters")
    for options in ({"printed": True}, {"classifier": choose_classifier("qda", components=2)}):
        regime_map = map_regimes(model, {"r": (0.2, 0.8, 2)}, check=False, **options)
        assert_agrees_with_single_models(model, regime_map, **options)


def test_implicit_boundary_holds_where_the_map_changes_sign():
    model = two_classes(("0", "sin(pi*t)"), ("min(s, t) - s*t", "v*min(s, t)"), parameters={"v": 2})
    regime_map = map_regimes(model, {"v": (0.1, 1)}, check=False)
    (boundary,) = (x for x in regime_map.boundaries if x.constant == "d")
    gap = regime_map.formulas.expand_definitions(boundary.equation.lhs - boundary.equation.rhs)
    roots = [float(sp.nsolve(gap, ends, solver="bisect")) for ends in ((0.1, 0.4), (0.4, 1))]
    assert not boundary.solved
    assert roots[0] == pytest.approx(1 / 3)  # where τ_0 = τ_1
    np.testing.assert_allclose(np.sort(regime_map.crossings["d"][:, 0]), roots, atol=1e-3)


def test_prior_is_solved_for_although_an_integral_has_no_closed_form():
    keys = describe(two_classes(("0", "exp(-t^2)"))) | {"parameters": {"p": 0.5}}
    keys["population"][0]["prior"], keys["population"][1]["prior"] = "p", "1 - p"
    regime_map = map_regimes(read_model(keys, name="priors"), {"p": (0.05, 0.95)}, check=False)
    (boundary,) = (x for x in regime_map.boundaries if x.constant == "d")
    assert not all(form.is_closed for form in regime_map.formulas.integrals.values())
    assert str(boundary.equation) == "Eq(p, alpha_1/(-alpha_0 + alpha_1))"
    assert regime_map.formulas.value(boundary.equation.rhs) == pytest.approx(regime_map.crossings["d"][0, 0])


def test_count_parameter_takes_integer_values():
    keys = describe(load_model("regime_i")) | {"parameters": {"n": 20}}
    keys["population"][0]["curves"] = "n"

    def family(values):
        return read_model(keys, name="sizes", overrides=values)

    regime_map = map_regimes(family({}), {"n": (2, 1000, 4)}, family=family, check=False)
    assert regime_map.axes[0].values.tolist() == [2, 16, 126, 1000]
    assert (regime_map.regimes[0], regime_map.regimes[-1]) == ("i", "iii")


def test_values_that_give_no_model_or_no_sign_are_marked():
    regime_map = map_regimes(load_model("two_parameters"), {"r": (-0.5, 1.5, 5)}, check=False)
    assert regime_map.regimes.tolist() == ["invalid", "iii", "i", "none", "iv"]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"sigm": (1, 2)}, "Did you mean 'sigma'"),
        ({"r": (2, 1)}, "low below high"),
        ({"r": (1, 2, 10**9)}, "from 2 to 1,000"),
        ({}, "one or two parameters"),
        ({"r": (-2, -1)}, "must not be negative"),
    ],
)
def test_invalid_range_is_rejected(vary, message):
    with pytest.raises(InputError, match=message):
        map_regimes(load_model("two_parameters"), vary, check=False)


def test_spot_check_refutes_a_wrong_regime():
    assert run_spot_check(load_model("two_parameters"), {}, "iii").verdict == "refuted"


@pytest.mark.slow
def test_actual_error_confirms_all_four_regimes():
    regime_map = map_regimes(load_model("two_parameters"), BOTH)
    assert {spot.predicted: spot.verdict for spot in regime_map.spot_checks} == dict.fromkeys(
        ("i", "ii", "iii", "iv"), "confirmed"
    )
