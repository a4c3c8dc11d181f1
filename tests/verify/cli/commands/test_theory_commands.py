import json
import shutil
import subprocess
from pathlib import Path

import pytest
import sympy as sp

from tests import commands
from tests.two_classes import two_classes
from theory.model.file.loading import load_model
from theory.predictions.closed_form.exact_constants import symbolic_constants
from verify.pages.predictions.closed_forms_latex import format_constants_latex
from verify.pages.predictions.derivation_page import format_derivation_latex

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def run(line, status=0):
    result = commands.run(line)
    assert result.status == status
    return json.loads(result.out) if "--json" in line else result.out + result.err


def test_the_printed_constants_give_another_regime():
    corrected, printed = (run(f"constants wrong_regime --json {flag}") for flag in ("", "--printed"))
    assert (corrected["regime"], printed["regime"]) == ("i", "iii")
    assert corrected["c1"][0] == pytest.approx(0.2562864, abs=1e-7)
    assert 0 < corrected["bounds"]["c1"][0] < 1e-10
    assert {"limit", "c", "d", "overall", "b", "tau"} < corrected.keys()


def test_the_symbolic_json_reads_back_to_the_numbers():
    result = run("constants two_parameters --symbolic --set r=3 --json")
    for key in ("c", "c1", "d"):
        value = sp.sympify(result["symbolic"]["overall"][key]).subs({"r": 3, "sigma": 2})
        assert float(value) == pytest.approx(result["overall"][key], rel=1e-12)


def test_the_summary_names_a_failed_assumption_and_an_unevaluated_integral():
    shown = " ".join(run("constants case_c --symbolic").split())
    assert "Assumption (3.6)(a) fails" in shown
    assert "No closed form was found for I_" in shown


@pytest.mark.parametrize(("classifier", "has_e"), [("scaled", True), ("qda --components 2", False)])
def test_the_other_classifiers_have_constants_and_a_regime(classifier, has_e):
    constants, regime = (run(f"{x} three_cosines --classifier {classifier} --json") for x in ("constants", "regime"))
    assert (constants["overall"], constants["regime"]) == (regime["overall"], regime["regime"])
    assert bool(constants["overall"]["e"]) == has_e
    assert f"Regime ({regime['regime']})" in run(f"constants three_cosines --classifier {classifier}")


def test_a_map_writes_its_page_and_its_figure(tmp_path):
    shown = run("regime two_parameters --vary r=0.1:10:30 --vary sigma=0.2:3:20 --no-check --jobs 1 --out map")
    assert "c1 = 0 where r = 1" in shown
    saved = json.loads((tmp_path / "map" / "results.json").read_text())
    assert saved["map"]["shares"].keys() == {"i", "ii", "iii", "iv"}
    assert (tmp_path / "map" / "figures" / "regime_map.pdf").read_bytes().startswith(b"%PDF")


def test_derive_lists_the_terms_that_differ():
    result = run("derive --json")
    assert result["passed"]
    assert [x["name"] for x in result["terms"] if not x["agrees"]][:3] == ["tau_0^2", "c_0", "c_01"]


def test_assumptions_take_the_number_of_components():
    result = {x["id"]: x["status"] for x in run("assumptions three_cosines --components 3 --json")["assumptions"]}
    assert (result["(3.12)(b)"], result["(3.13)(a)"]) == ("holds", "fails")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("constants regime_i --classifier qda --symbolic", "only the centroid's constants have closed forms"),
        ("regime regime_i --no-check", "applies only to a map"),
        ("regime two_parameters --vary r=1", "LOW:HIGH"),
        ("regime two_parameters --vary r=1:2 --vary r=2:3", "named twice"),
        ("derive --latex --out here", "cannot be combined"),
    ],
)
def test_invalid_options_are_rejected(line, message):
    assert message in run(line, status=2)


def test_constants_latex_states_the_expansion_for_a_general_class():
    source = run(f"constants {Path(__file__).parents[3] / 'reference/models/parametric_family.toml'} --latex")
    for expected in (
        r"\mathrm{err}_{k} = \mathrm{err}_{k0} + c_{k} h^{2} + c_{k1} h_{1}^{2} + \sum_{j=0}^{1}",
        r"$\nu_{1} = m n_{1}$",
        r"L_{k} &= \Phi{\left(- \frac{b_{1}}{\tau_{k}} \right)}",
        r"\alpha_{k} &= (-1)^{k} \frac{\phi{\left(\frac{b_{1}}{\tau_{k}} \right)}}{\tau_{k}}",
        r"d_{kj} &= (-1)^{j} \frac{3 \alpha_{k} \sigma_{j}^{2}",
        r"c_{0} &= - \frac{7 a^{2} \alpha_{0}}{125}",
        r"provided that $a \neq 0$, $b > -1$, $b \neq 0$, $\theta > 0$, $\rho > 0$,",
        "$0 < p < 1$",
    ):
        assert expected in source
    assert "5000" not in source


def test_parameters_never_look_like_constants_or_indices():
    model = two_classes(("0", "k*t + α0*t^2 + phi"), ("1", "1"), parameters={"k": 1, "α0": 2, "phi": 3})
    source = format_constants_latex(symbolic_constants(model))
    assert all(x in source for x in (r"\mathtt{alpha0}", r"\mathtt{phi}", r"class $j \in", "L_{j} &="))


def test_derive_latex_is_for_a_general_class():
    source = run("derive --latex")
    assert r"c_{k1} &= - \alpha_{k} \kappa_{2} \left(\frac{2 b_{k} (\delta'', G_{k} \delta)}" in source
    assert r"(\delta, \mu_{1-k}'')" in source
    assert r"d_{kj} &= (-1)^{j} \alpha_{k} \kappa \sigma_{j}^{2}" in source
    assert r"E\hat\beta_{k} - b_{k} &=" in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    names = {"lambda": 1, "tau_0": 2, "θ": 3, "my_long_name": 0.5, "aprime_1": 1, "local": 2}
    awkward = two_classes(
        ("0", "lambda*sin(θ*t) + aprime_1*local*t"), ([("tau_0", 1)], [("my_long_name", "sin(3*t)")]), parameters=names
    )
    sources = [
        format_constants_latex(symbolic_constants(x)) for x in (awkward, load_model("case_b"), load_model("case_c"))
    ]
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "all.tex").write_text("\n".join([preamble, *sources, format_derivation_latex(), r"\end{document}"]))
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert r"Overfull \hbox" not in run.stdout
