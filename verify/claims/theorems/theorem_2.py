from functools import partial

from verify.audit.claim import Claim
from verify.experiments.theorems_two_and_three import EXPERIMENT, SCALES, evaluate_expansion

CLAIM = Claim(
    id="theorem-2",
    section="3.2",
    where="Theorem 2",
    printed=True,
    statement="The scaled centroid's error has the expansion (3.8), with other constants.",
    experiment=EXPERIMENT,
    run=partial(evaluate_expansion, classifiers=SCALES, printed=True),
)
