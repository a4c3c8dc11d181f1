from functools import partial

from verify.audit.claim import Claim
from verify.experiments.model_variants import build_model_variant
from verify.experiments.rates import describe_experiment, evaluate_rate

_build_model = partial(build_model_variant, "regime_iii", "negative d", [{"noise_sd": 3}, {"noise_sd": 3.3}])

CLAIM = Claim(
    id="rate-negative-d",
    section="3.1.1",
    where="Beyond section 3.1.1",
    statement="If d < 0, on a grid with m ≫ n, the best h is {wκ/(2 c m ν0)}^(1/3).",
    experiment=describe_experiment("h", "regime_iii with noise of 3 and 3.3", growth=0.5),
    run=partial(evaluate_rate, build_model=_build_model, name="h", terms={"c", "wκ"}, growth=0.5),
)
