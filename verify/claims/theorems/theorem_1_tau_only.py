from functools import partial

from theory.predictions.centroid.formulas import FormulaVariant
from verify.audit.claim import Claim
from verify.experiments.theorem_one import EXPERIMENT, evaluate_formula_variant

CLAIM = Claim(
    id="theorem-1-tau-only",
    section="3.1",
    where="Theorem 1, first correction alone",
    statement="(3.8) holds once κ2 is taken out of (3.3) and (3.4), with no other change.",
    experiment=EXPERIMENT,
    run=partial(evaluate_formula_variant, variant=FormulaVariant(tau_without_kappa2=True, variance_terms=False)),
)
