from functools import partial

from verify.audit.claim import Claim
from verify.experiments.model_variants import build_equal_classes
from verify.experiments.rates import describe_experiment, evaluate_rate

CLAIM = Claim(
    id="rate-zero-d",
    section="3.1.1",
    where="Beyond section 3.1.1",
    statement="If d = 0 and c1 < c, on a grid with m ≫ n, the best h1 is {wκ/(2 c1 m ν0)}^(1/3).",
    experiment=describe_experiment("h1", "one with equal classes", growth=0.5),
    run=partial(evaluate_rate, build_model=build_equal_classes, name="h1", terms={"c1", "wκ"}, growth=0.5),
)
