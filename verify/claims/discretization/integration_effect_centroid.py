from functools import partial

from numerics.classifiers.centroid import CENTROID
from verify.audit.claim import Claim
from verify.experiments.fixed_points_per_bandwidth import EXPERIMENT, build_integration_finding

CLAIM = Claim(
    id="integration-effect-centroid",
    section="3.1.2",
    where="Section 3.1.2",
    printed=True,
    statement="The error of the centroid classifier has no term in 1/(mh).",
    experiment=EXPERIMENT,
    run=partial(build_integration_finding, classifier=CENTROID),
)
