from functools import partial

from theory.model.file.loading import load_model
from verify.audit.claim import Claim
from verify.experiments.rates import describe_experiment, evaluate_rate

CLAIM = Claim(
    id="rate-at-optimum",
    section="3.1.1",
    where="Beyond section 3.1.1",
    statement="Where h does not shrink, the best h1 is {d/(2 c1 ν0)}^(1/3) with c1 and d taken at the best h.",
    experiment=describe_experiment("h1", "wrong_regime, whose best h tends to 0.328", growth=1),
    run=partial(evaluate_rate, build_model=partial(load_model, "wrong_regime"), name="h1", terms={"c1", "d"}, growth=1),
)
