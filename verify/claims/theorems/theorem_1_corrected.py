from functools import partial

from theory.predictions.centroid.formulas import CORRECTED
from verify.audit.claim import Claim
from verify.experiments.theorem_one import EXPERIMENT, evaluate_formula_variant

CLAIM = Claim(
    id="theorem-1-corrected",
    section="3.1",
    where="Theorem 1, both corrections",
    statement="(3.8) holds once κ2 is taken out of (3.3) and (3.4), and c_k and c_k1 gain the terms of (A.18)"
    " and (A.19).",
    experiment=EXPERIMENT,
    run=partial(evaluate_formula_variant, variant=CORRECTED),
)
