from functools import partial

from verify.audit.claim import Claim
from verify.experiments.model_variants import build_model_variant
from verify.experiments.rates import describe_experiment, evaluate_rate

_POPULATIONS: list[dict[str, str | int]] = [
    {"mean": "-cos(pi*t)/2", "covariance": "exp(-(s-t)^2)", "noise_sd": 2},
    {"mean": "cos(pi*t)/2", "covariance": "3*exp(-(s-t)^2)"},
]
_build_model = partial(build_model_variant, "pure_rescaling", "zero c1", _POPULATIONS)

CLAIM = Claim(
    id="rate-zero-c1",
    section="3.1.1",
    where="Beyond section 3.1.1",
    statement="If c1 = 0 and d > 0, the term in h1³ from the two ends sets the best h1, of order ν0^(−1/4).",
    experiment=describe_experiment("h1", "one whose means are ±cos(πt)/2", growth=1),
    run=partial(evaluate_rate, build_model=_build_model, name="h1", terms={"c1_3", "d"}, growth=1),
)
