from functools import partial

from verify.audit.claim import Claim
from verify.experiments.model_variants import build_equal_classes
from verify.experiments.rates import describe_experiment, evaluate_rate

_build_model = partial(build_equal_classes, {"kind": "jittered", "jitter": 1})

CLAIM = Claim(
    id="rate-jittered-design",
    section="3.1.1",
    where="Beyond section 3.1.1",
    statement="On a jittered grid the best h is {3v/(2 c m⁴)}^(1/5), of order m^(−4/5).",
    experiment=describe_experiment("h", "one with equal classes and a jitter of one spacing", growth=1),
    run=partial(evaluate_rate, build_model=_build_model, name="h", terms={"c", "v"}, growth=1),
)
