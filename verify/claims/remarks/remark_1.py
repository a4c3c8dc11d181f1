import numpy as np

from reports.document import Table, format_estimate, format_number
from theory.model.file.loading import load_model
from theory.predictions.centroid.constants import centroid_constants
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import above, equals
from verify.core.verdicts import Verdict
from verify.experiments.new_curve import compute_new_curve_excess


def _run_experiment(lab: Lab) -> Finding:
    model = load_model("regime_i")
    smallest = min(lab.once(compute_new_curve_excess, model).values(), key=lambda result: result.excess.values[-1])
    u = float(np.array(centroid_constants(model).u, dtype=float) @ model.priors)
    rows = [[f"{m:,}", format_number(m * x, 4)] for m, x in zip(smallest.points, smallest.excess.values, strict=True)]
    return Finding(
        Verdict.combine([equals(smallest.exponent, -1, resolution=0.05), above(smallest.coefficient, 0)]),
        f"Under the best rule for h, the excess error goes as m^p with p = {format_estimate(smallest.exponent)}."
        f" m times it tends to {format_estimate(smallest.coefficient)}; the formula for u gives {u:.5g}.",
        {"exponent": smallest.exponent, "coefficient": smallest.coefficient, "u": u},
        [Table(["m", "m × excess error"], rows, text_columns=0)],
    )


CLAIM = Claim(
    id="remark-1",
    section="3.1.2",
    where="Remark 1",
    printed=True,
    statement="Seeing curves at only m points adds a term of order 1/m to the error, and no smaller.",
    experiment="In a model where bias costs, the exact error is compared with that for a new curve seen without noise,"
    " under the best of h = m^(−1/5), h = m^(−1/2) and no smoothing.",
    run=_run_experiment,
)
