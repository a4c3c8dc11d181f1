from functools import partial

from numerics.classifiers.qda import QDA
from verify.audit.claim import Claim
from verify.experiments.fixed_points_per_bandwidth import EXPERIMENT, build_integration_finding

CLAIM = Claim(
    id="integration-effect-qda",
    section="3.3",
    where="Section 3.3",
    printed=True,
    statement="The error of the quadratic discriminant has no term in 1/(mh).",
    experiment=EXPERIMENT,
    run=partial(build_integration_finding, classifier=QDA(2)),
)
