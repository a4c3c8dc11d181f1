from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from tests.two_classes import two_classes
from theory.core.errors import InputError
from theory.model.file.loading import build_model, describe, load_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.closed_form.exact_constants import symbolic_constants
from theory.symbolic.definite import evaluate_numerically

FAMILY = Path(__file__).parents[3] / "reference" / "models" / "parametric_family.toml"
CONSTANT = ("1", "1")
MATERN = "(1 + sqrt(3)*abs(s - t)/a)*exp(-sqrt(3)*abs(s - t)/a)"


def get_condition_texts(model):
    exact = symbolic_constants(model)
    return set(map(str, (*exact.conditions, *exact.implicit_conditions)))


def test_parametric_family_has_exactly_its_conditions():
    expected = {
        "b > -1",
        "theta > 0",
        "rho > 0",
        "Ne(a, 0)",
        "Ne(b, 0)",
        "p > 0",
        "p < 1",
        "sigma0 >= 0",
        "sigma1 >= 0",
    }
    assert get_condition_texts(load_model(FAMILY)) == expected


def test_conditions_hold_if_and_only_if_the_model_has_constants():
    exact = symbolic_constants(load_model(FAMILY))
    rng = np.random.default_rng(0)
    ranges = {"a": (-2, 2), "b": (-2, 2), "theta": (-1, 4), "rho": (-1, 4), "sigma0": (-0.2, 1), "p": (-0.2, 1.2)}
    valid_count = 0
    for _ in range(30):
        parameters = {name: round(rng.uniform(*ends), 3) for name, ends in ranges.items()} | {"n1": 20}
        values = {x: sp.S(parameters.get(x.name, value)) for x, value in exact.parameters.items()}
        if not all(condition.xreplace(values) for condition in exact.conditions):
            with pytest.raises(InputError):
                load_model(FAMILY, parameters=parameters)
            continue
        valid_count += 1
        expected = centroid_constants(load_model(FAMILY, parameters=parameters)).overall
        assert evaluate_numerically(exact.overall.d, values) == pytest.approx(expected.d.value, rel=1e-8)
    assert 3 <= valid_count <= 27


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"density": "1 + a*cos(pi*t)"}, {"a > -1", "a < 1"}),
        ({"density": "1 + a*t + a^2*t^2"}, {"f_X is finite and positive"}),
        ({"means": ("0", "1/(t + a)")}, {"a > 0"}),
        ({"means": ("log(1 - a*t)", "log(1 - a*t) + 1")}, {"a < 1"}),
        ({"means": ("0", "Piecewise((t, t < a), (1/2, True))")}, {"mu_1 is finite and continuous"}),
        ({"covariances": ("exp(-abs(s - t)/a)", "1")}, {"a > 0"}),
        ({"covariances": (MATERN, "1")}, {"a > 0"}),
        ({"covariances": ("1 + a*s*t", "1")}, {"a >= 0"}),
        ({"covariances": ("min(s, t) - a*s*t", "1")}, {"G_0 is continuous and positive semi-definite"}),
        ({"covariances": ([(1, 1), ("1 - a^2", "t")], "1")}, {"a >= -1", "a <= 1"}),
        ({"covariances": ([(1, "t - 2*a")], "1")}, {"Ne(a, 1/3)"}),
        ({"covariances": ("min(s, t)", "1"), "interval": ("a", 1)}, {"a < 1"}),
        ({"means": ("0", "a*t"), "kernel": "1 - a*u^2"}, {"Eq(a, 1/2)"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_each_part_of_a_model_adds_its_condition(keys, expected):
    model = two_classes(**{"means": ("0", "t"), "covariances": CONSTANT} | keys, parameters={"a": 0.5})
    assert expected <= get_condition_texts(model)


def test_priors_with_separate_parameters_must_sum_to_one():
    keys = describe(two_classes(("0", "t"), CONSTANT)) | {"parameters": {"p": 0.25, "q": 0.75}}
    keys["population"][0]["prior"] = "p"
    keys["population"][1]["prior"] = "q"
    assert get_condition_texts(build_model(**keys)) == {"p > 0", "q > 0", "Eq(p + q, 1)"}
