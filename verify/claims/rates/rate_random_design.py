from functools import partial

from theory.model.file.loading import load_model
from verify.audit.claim import Claim
from verify.experiments.rates import describe_experiment, evaluate_rate

CLAIM = Claim(
    id="rate-random-design",
    section="3.1.1",
    where="Beyond section 3.1.1",
    statement="On a random design the best h is {v/(2 c m²)}^(1/3), of order m^(−2/3).",
    experiment=describe_experiment("h", "random_design", growth=1),
    run=partial(evaluate_rate, build_model=partial(load_model, "random_design"), name="h", terms={"c", "v"}, growth=1),
)
