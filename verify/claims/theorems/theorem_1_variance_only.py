from functools import partial

from theory.predictions.centroid.formulas import FormulaVariant
from verify.audit.claim import Claim
from verify.experiments.theorem_one import EXPERIMENT, evaluate_formula_variant

CLAIM = Claim(
    id="theorem-1-variance-only",
    section="3.1",
    where="Theorem 1, second correction alone",
    statement="(3.8) holds once c_k and c_k1 gain the terms of (A.18) and (A.19), with no other change.",
    experiment=EXPERIMENT,
    run=partial(evaluate_formula_variant, variant=FormulaVariant(tau_without_kappa2=False, variance_terms=True)),
)
