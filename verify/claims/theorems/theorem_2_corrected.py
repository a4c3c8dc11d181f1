from functools import partial

from verify.audit.claim import Claim
from verify.experiments.theorems_two_and_three import EXPERIMENT, SCALES, evaluate_expansion

CLAIM = Claim(
    id="theorem-2-corrected",
    section="3.2",
    where="Theorem 2, with two more terms",
    statement="The scaled centroid's error has the expansion (3.8), plus e_k/(mh) and Σ_j F_kj/(m_j h1).",
    experiment=EXPERIMENT,
    run=partial(evaluate_expansion, classifiers=SCALES, printed=False),
)
