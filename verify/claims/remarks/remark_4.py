import sympy as sp

from reports.document import Table, format_estimate
from theory.core.estimates import Estimate
from theory.model.definition import CLASSES
from theory.model.file.loading import load_model
from theory.model.transformations import rescale_t
from theory.predictions.centroid.constants import centroid_constants
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import equals
from verify.core.verdicts import Verdict
from verify.measurement.centroid import measure_constants

_LENGTH = 3


def _run_experiment(lab: Lab) -> Finding:
    model = rescale_t(load_model("regime_i"), sp.Integer(_LENGTH))
    measured = lab.once(measure_constants, model)
    alpha = centroid_constants(model).alpha
    factors = {
        f"d_{k}{j}": Estimate.from_interval(
            measured.d[k][j].interval / ((-1) ** j * model.noise_variances[j] * model.kernel.kappa) / alpha[k].interval
        )
        for k in CLASSES
        for j in CLASSES
    }
    return Finding(
        Verdict.combine(equals(x, _LENGTH**2, resolution=0.01 * _LENGTH**2) for x in factors.values()),
        f"On an interval of length {_LENGTH}, the factor in the place of ∫1/f_X is {format_estimate(factors['d_00'])}.",
        {f"factor in {name}": x for name, x in factors.items()},
        [Table(["from", "factor"], [[name, format_estimate(x)] for name, x in factors.items()])],
    )


CLAIM = Claim(
    id="remark-4",
    section="3.1.3",
    where="Remark 4",
    printed=True,
    statement="On a regular grid, the expansion holds with the squared length of the interval in the place of ∫1/f_X.",
    experiment="Each d_kj is extrapolated from the exact error, and divided by its other factors, with α_k corrected.",
    run=_run_experiment,
)
