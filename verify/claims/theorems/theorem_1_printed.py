from dataclasses import replace

from theory.predictions.centroid.formulas import PRINTED
from verify.audit.claim import Claim, Finding, Lab
from verify.experiments.theorem_one import EXPERIMENT, evaluate_formula_variant, plot_formula_variants


def _run_experiment(lab: Lab) -> Finding:
    finding = evaluate_formula_variant(lab, PRINTED)
    return replace(finding, evidence=[plot_formula_variants(lab), *finding.evidence])


CLAIM = Claim(
    id="theorem-1-printed",
    section="3.1",
    where="Theorem 1",
    printed=True,
    statement="The centroid's error has the expansion (3.8), with the constants stated below it and τ_k as in (3.4).",
    experiment=EXPERIMENT,
    run=_run_experiment,
)
