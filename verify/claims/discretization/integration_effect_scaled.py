from functools import partial

from numerics.classifiers.scaled_centroid import ScaledCentroid
from verify.audit.claim import Claim
from verify.experiments.fixed_points_per_bandwidth import EXPERIMENT, build_integration_finding

CLAIM = Claim(
    id="integration-effect-scaled",
    section="3.2",
    where="Section 3.2",
    printed=True,
    statement="The error of the scaled centroid classifier has no term in 1/(mh).",
    experiment=EXPERIMENT,
    run=partial(build_integration_finding, classifier=ScaledCentroid()),
)
