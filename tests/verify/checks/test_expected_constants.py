import json
from types import SimpleNamespace

import pytest
import sympy as sp

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from tests.commands import run
from theory.core.errors import InputError
from theory.core.estimates import Estimate
from theory.model.file.loading import load_model
from theory.predictions.centroid.constants import centroid_constants
from verify.checks.expected_constants import evaluate_formula
from verify.checks.model_check import check_model


def test_formula_uses_the_current_parameter_values():
    model = load_model("two_parameters", parameters={"r": 3})
    formula = {"c_01": "r^2/2", "c_0": sp.Symbol("r") + 1, "d_10": 0.5, "F_01": Estimate(1, 0.1)}
    expected = {"c_01": Estimate(4.5), "c_0": Estimate(4), "d_10": Estimate(0.5), "F_01": Estimate(1, 0.1)}
    assert evaluate_formula(formula, model, QDA()) == expected


def test_formula_may_be_a_function_of_the_model():
    model = load_model("wrong_regime")
    assert evaluate_formula(centroid_constants, model, CENTROID)["d_01"] == centroid_constants(model).d[0][1]
    partial_values = evaluate_formula(lambda model: SimpleNamespace(c1=(model.length, 2)), model, CENTROID)
    assert partial_values == {"c_01": Estimate(1), "c_11": Estimate(2)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": {}}, "formula: no constant"),
        ({"formula": "c_0=1"}, "formula: no constant"),
        ({"formula": {"c_0": float("nan")}}, "formula: c_0: .* finite"),
        ({"formula": {"c_0": None}}, "formula: c_0: expected a real number"),
        ({"formula": lambda model: SimpleNamespace(c=1.0)}, "one number per class"),
        ({"formula": {"c_0": 1}, "printed": True}, "omit printed"),
        ({"effort": 1.5}, "effort: must be an integer"),
    ],
)
def test_check_model_rejects_invalid_arguments(options, message):
    with pytest.raises(InputError, match=message):
        check_model(load_model("two_parameters"), **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--expect c_01", "write NAME=FORMULA"),
        ("--expect e_0=1", "no constant 'e_0'"),
        ("--expect c_01=2*t", "--expect: c_01:"),
        ("--expect c_01=1/(r-1) --set r=1", "divides by zero"),
        ("--expect c_01=sqrt(-r)", "--expect: c_01:"),
        ("--expect c_0=1 --expect c_0=2", "c_0 is given twice"),
        ("--expect c_0=1 --printed", "omit --printed"),
        ("--effort 17", "from 1 to 16"),
    ],
)
def test_command_rejects_invalid_options_before_writing(arguments, message, tmp_path):
    outcome = run(f"check two_parameters --jobs 1 {arguments} --out", tmp_path / "report")
    assert outcome.status == 2
    assert message in " ".join(outcome.err.split())
    assert not (tmp_path / "report").exists()


@pytest.mark.slow
def test_command_gives_the_verdict_on_the_expected_values(tmp_path):
    outcome = run("check pure_rescaling --jobs 1 --json --expect c_11=0 --expect c_01=0.738 --out", tmp_path)
    result = json.loads(outcome.out)
    assert (outcome.status, result["tested"], result["verdict"]) == (1, "expected", "refuted")
    assert {name: row["verdict"] for name, row in result["comparisons"].items()} == {
        "c_01": "refuted",
        "c_11": "confirmed",
    }
    assert result["corrected"]["verdict"] == "confirmed"
    assert "Your formula for c_01, c_11 does not match" in (tmp_path / "report.html").read_text(encoding="utf-8")
