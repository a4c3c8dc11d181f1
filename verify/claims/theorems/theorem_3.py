from functools import partial

from numerics.classifiers.qda import QDA
from verify.audit.claim import Claim
from verify.experiments.theorems_two_and_three import EXPERIMENT, evaluate_expansion

CLAIM = Claim(
    id="theorem-3",
    section="3.3",
    where="Theorem 3",
    printed=True,
    statement="The quadratic discriminant's error has the expansion (3.8), with other constants.",
    experiment=EXPERIMENT,
    run=partial(evaluate_expansion, classifiers=(QDA(2), QDA(1)), printed=True),
)
