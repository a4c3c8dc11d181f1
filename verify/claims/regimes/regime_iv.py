from functools import partial

from verify.audit.claim import Claim
from verify.core.decisions import above
from verify.experiments.profiles import CUBE_ROOT, EXPERIMENT, build_regime_finding

CLAIM = Claim(
    id="regime-iv",
    section="3.1.1",
    where="Section 3.1.1, case (iv)",
    printed=True,
    statement="If c1 < 0 and d ≥ 0, the best h1 is of strictly larger order than ν0^(−1/3).",
    experiment=EXPERIMENT,
    run=partial(build_regime_finding, regime="iv", decide=partial(above, threshold=CUBE_ROOT)),
)
