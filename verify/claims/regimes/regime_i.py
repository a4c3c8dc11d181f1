from functools import partial

from verify.audit.claim import Claim
from verify.core.decisions import equals
from verify.experiments.profiles import CUBE_ROOT, EXPERIMENT, build_regime_finding

CLAIM = Claim(
    id="regime-i",
    section="3.1.1",
    where="Section 3.1.1, case (i)",
    printed=True,
    statement="If c1 and d are both positive, the best h1 is of size ν0^(−1/3).",
    experiment=EXPERIMENT,
    run=partial(build_regime_finding, regime="i", decide=partial(equals, claimed=CUBE_ROOT, resolution=0.05)),
)
