import json
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.execution.runner import Runner
from reports.document import Plot
from reports.files import to_json
from reports.renderers.html import write_report
from tests.commands import run
from theory.core.errors import InputError
from theory.core.estimates import Estimate
from theory.model.file.loading import load_model
from theory.predictions.assumptions import AssumptionStatus, check_assumptions
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.formulas import CORRECTED, PRINTED, FormulaVariant
from verify.audit import evaluation
from verify.audit.claim import Claim, Finding, Lab
from verify.audit.evaluation import choose_claims, load_paper_claims, run_audit
from verify.claims.regimes import printed_regimes
from verify.core.decisions import above, apply_precondition, below, equals, evaluate_existence
from verify.core.verdicts import Verdict
from verify.experiments import theorem_one
from verify.experiments.exponents import estimate_last_exponent, estimate_limiting_exponent
from verify.experiments.measured_constants import build_constants_finding
from verify.experiments.theorems_two_and_three import SCALES, evaluate_expansion
from verify.measurement.centroid import measure_constants
from verify.measurement.extrapolation import EstimateArray
from verify.pages.audit_page import audit_page, serialize_audit

CONFIRMED, REFUTED, INCONCLUSIVE = Verdict
FINDINGS = (Path(__file__).parents[3] / "docs" / "findings.md").read_text(encoding="utf-8")
DOCUMENTED_VERDICTS = dict(
    re.findall(r"^\| `([\w-]+)` \|.*\| \W*(confirmed|refuted|inconclusive)\W* \|$", FINDINGS, re.M)
)
SERIAL = Runner(jobs=1)


@pytest.fixture(scope="module")
def lab():
    return Lab(runner=SERIAL)


def build_fixed_claim(name, verdict=CONFIRMED, **finding):
    return Claim(id=name, statement="A statement.", run=lambda lab: Finding(verdict, "A summary.", **finding))


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (equals(Estimate(1.0, 0.1), 1.05, resolution=0.2), CONFIRMED),
        (equals(Estimate(1.0, 0.1), 1.15, resolution=0.2), REFUTED),
        (equals(Estimate(1.0, 0.3), 1.0, resolution=0.2), INCONCLUSIVE),
        (equals(Estimate(math.nan, 0.1), 1.0, resolution=0.2), INCONCLUSIVE),
        (above(Estimate(np.float64(1.0), 0.1), 0.8), CONFIRMED),
        (above(Estimate(1.0, 0.1), 1.05), INCONCLUSIVE),
        (below(Estimate(1.0, 0.1), 0.8), REFUTED),
        (apply_precondition(False, REFUTED), INCONCLUSIVE),
        (evaluate_existence([REFUTED, CONFIRMED]), CONFIRMED),
        (evaluate_existence([REFUTED, INCONCLUSIVE]), INCONCLUSIVE),
        (evaluate_existence([REFUTED, REFUTED]), REFUTED),
    ],
)
def test_decision_rules_return_expected_verdict(verdict, expected):
    assert verdict == expected


def test_exponents_of_a_known_power_law():
    x = 400.0 * 2 ** np.arange(7)
    y = -(x**-0.75) * (1 + 8 / np.sqrt(x))
    limit = estimate_limiting_exponent(x, EstimateArray(y, 0 * y, 0 * y))
    assert abs(limit.value + 0.75) <= limit.bound < 0.005
    exact, noisy = (
        estimate_last_exponent(x, EstimateArray(x**-0.75, 0 * y, relative_bound * x**-0.75))
        for relative_bound in (0, 0.1)
    )
    assert (exact.value, exact.bound) == pytest.approx((-0.75, 0))
    assert noisy.bound == pytest.approx(4 * 0.1 * math.sqrt(2) / math.log(4))


def test_the_findings_page_lists_every_claim():
    assert sorted(DOCUMENTED_VERDICTS) == sorted(claim.id for claim in load_paper_claims())
    assert {"theorem-1-printed", "theorem-1-corrected", "theorem-2", "theorem-3"} <= DOCUMENTED_VERDICTS.keys()


def test_theorem_1_is_confirmed_only_with_both_corrections(lab, monkeypatch):
    monkeypatch.setattr(theorem_one, "MODELS", theorem_one.MODELS[:1])
    variants = [CORRECTED, PRINTED, FormulaVariant(True, False), FormulaVariant(False, True)]
    findings = [theorem_one.evaluate_formula_variant(lab, variant) for variant in variants]
    assert [x.verdict for x in findings] == [CONFIRMED, REFUTED, REFUTED, REFUTED]
    assert [round(x.numbers["remainder order"].value) for x in findings] == [3, 0, 2, 0]


def test_inconclusive_constant_is_not_counted_as_agreeing(lab):
    model = load_model("wrong_regime")
    constants = centroid_constants(model)
    imprecise = replace(constants, c=(Estimate(constants.c[0].value, 1.0), constants.c[1]))
    finding = build_constants_finding([(model.name, lab.once(measure_constants, model), imprecise)])
    assert finding.verdict == INCONCLUSIVE
    assert finding.summary.startswith("9 of 10 ")


def test_theorem_2_needs_its_further_terms_only_if_the_scales_differ(lab):
    unequal = [ScaledCentroid((1.0, 2.0))]
    equal = [ScaledCentroid((1.0, 1.0))]
    assert evaluate_expansion(lab, unequal, printed=True).verdict == REFUTED
    assert evaluate_expansion(lab, unequal, printed=False).verdict == CONFIRMED
    assert evaluate_expansion(lab, equal, printed=True).verdict != REFUTED


@pytest.mark.parametrize("classifier", [*SCALES, QDA(1), QDA(2)], ids=lambda x: x.label)
def test_model_of_theorems_2_and_3_satisfies_their_assumptions(classifier):
    assumption_id, options = (
        ("3.13", {"components": classifier.components}) if classifier.name == "qda" else ("3.12", {})
    )
    assumptions = check_assumptions(
        load_model("three_cosines"), [assumption_id], scale=getattr(classifier, "scale", None), **options
    )
    assert {x.status for x in assumptions} == {AssumptionStatus.HOLDS}


def test_remark_1_measures_the_coefficient_of_the_formula(lab):
    finding = choose_claims("remark-1")["remark-1"].run(lab)
    assert finding.verdict == CONFIRMED
    assert abs(finding.numbers["coefficient"].value - finding.numbers["u"]) <= finding.numbers["coefficient"].bound
    model = load_model("regime_i")
    rule = choose_claims("root-m-rule")["root-m-rule"].run(lab).numbers["coefficient"]
    assert abs(rule.value - finding.numbers["u"] - centroid_constants(model).overall.c.value) <= rule.bound


def test_lemma_1_at_an_end_against_the_half_moments_of_the_biweight(lab):
    s0, s1, s2, s3 = 1 / 2, 5 / 32, 1 / 14, 5 / 128
    finding = choose_claims("lemma-1-ends")["lemma-1-ends"].run(lab)
    limit = finding.numbers["limit at the end"]
    assert abs(limit.value - (s2**2 - s1 * s3) / (s2 * s0 - s1**2)) <= limit.bound < 0.01
    assert finding.verdict == REFUTED


def test_regimes_would_be_confirmed_if_the_printed_constants_were_right(lab, monkeypatch):
    monkeypatch.setattr(printed_regimes, "MODEL_COUNT", 3)
    monkeypatch.setattr(printed_regimes, "centroid_constants", lambda model, printed=False: centroid_constants(model))
    finding = printed_regimes.CLAIM.run(lab)
    assert (finding.verdict, finding.numbers["wrong"]) == (CONFIRMED, 0)


def test_finding_depends_on_seed_but_not_on_workers_or_other_claims():
    alone = run_audit("lemma-1-inside", seed=5, runner=SERIAL).findings["lemma-1-inside"]
    with_other_claim = run_audit(["lemma-1-ends", "lemma-1-inside"], seed=5, runner=Runner(jobs=2)).findings[
        "lemma-1-inside"
    ]
    other = run_audit("lemma-1-inside", seed=6, runner=SERIAL).findings["lemma-1-inside"]
    assert alone == with_other_claim != other
    assert alone.verdict == other.verdict == CONFIRMED


def test_shared_measurement_is_computed_once():
    calls = []

    def measure(size, *, seed, runner):
        calls.append((size, seed))
        return size

    def run(lab):
        return Finding(CONFIRMED, str(lab.once(measure, 7)))

    result = run_audit([Claim(id=name, statement="", run=run) for name in "ab"], seed=3)
    assert ([x.summary for x in result.findings.values()], calls) == (["7", "7"], [(7, 3)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run_audit("theorem-4"), "theorem-4: no such claim"),
        (lambda: run_audit([]), "the list is empty"),
        (lambda: run_audit([3]), "expected a Claim"),
        (lambda: run_audit(3), "expected a Claim"),
        (lambda: run_audit([build_fixed_claim("theorem-2"), "theorem-2"]), "two different claims"),
        (lambda: run_audit(build_fixed_claim("a"), seed=-1), "seed"),
        (lambda: run_audit(replace(build_fixed_claim("a"), run=lambda lab: True)), "must return a Finding"),
        (lambda: run_audit(build_fixed_claim("a", verdict="yes")), "must return a Finding"),
        (lambda: build_fixed_claim("my claims/a"), "letters, digits"),
        (lambda: replace(build_fixed_claim("a"), run=None), "must be a function"),
    ],
)
def test_invalid_input_raises_descriptive_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_page_escapes_text_and_prefixes_plot_names(tmp_path):
    plot = Plot("line", "A line.", lambda figure: figure.subplots().plot([0, 1]))
    claims = [replace(build_fixed_claim(name, evidence=[plot]), statement="a <b> c") for name in "xy"]
    page = write_report(audit_page(run_audit(claims)), tmp_path).read_text(encoding="utf-8")
    assert "a &lt;b&gt; c" in page
    assert sorted(x.name for x in tmp_path.glob("figures/*.svg")) == ["x-line.svg", "y-line.svg"]


def test_numbers_of_a_custom_finding_may_hold_dataclasses():
    @dataclass
    class Fit:
        slope: Estimate
        residuals: np.ndarray

    numbers = {"fits": [Fit(Estimate(2.0, 0.1), np.zeros(1))], "gain": Estimate(0.5, 0.01)}
    [claim] = json.loads(to_json(serialize_audit(run_audit(build_fixed_claim("custom", numbers=numbers)))))["claims"]
    assert claim["numbers"] == {"fits": [{"slope": 2.0, "residuals": [0.0]}], "gain": 0.5}
    assert claim["uncertainty"] == {"gain": 0.01}


def test_refuted_claim_exits_with_zero_and_writes_report(tmp_path):
    result = run("audit", "lemma-1-ends", "--json", "--out", tmp_path, "--jobs", 1)
    [claim] = json.loads(result.out)["claims"]
    assert (result.status, claim["id"], claim["verdict"]) == (0, "lemma-1-ends", "refuted")
    assert list(claim["uncertainty"]) == ["limit at the end"]
    assert (tmp_path / "figures" / "lemma-1-ends-ratio.svg").exists()


def test_only_full_audit_writes_report_by_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        evaluation, "load_paper_claims", lambda: [build_fixed_claim("sure"), build_fixed_claim("unsure", INCONCLUSIVE)]
    )
    assert run("audit", "sure")[0] == 0
    assert not list(tmp_path.iterdir())
    result = run("audit")
    assert result.status == 1
    assert "1 confirmed, 0 refuted, 1 inconclusive" in result.out
    assert json.loads((tmp_path / "smoothcheck-audit" / "results.json").read_text())["decided"] is False


def test_list_option_and_invalid_arguments():
    assert [x["id"] for x in json.loads(run("audit", "--list", "--json").out)["claims"]] == list(choose_claims())
    assert run("audit", "--list", "--out", "output")[0] == 2
    result = run("audit", "theorem2")
    assert result.status == 2
    assert "theorem-2" in result.err


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_the_whole_audit_gives_the_published_verdicts(seed):
    assert {name: finding.verdict for name, finding in run_audit(seed=seed).findings.items()} == DOCUMENTED_VERDICTS
