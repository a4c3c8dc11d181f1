from dataclasses import replace
from functools import partial

import numpy as np

from reports.document import Plot, Table
from reports.plots.claim_plots import plot_profiles
from theory.model.file.loading import load_model
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import below
from verify.experiments.profiles import CUBE_ROOT, EXPERIMENT, build_regime_finding, compute_error_profile

_SIZES = ((200, 20), (800, 80), (3200, 320))


def _run_experiment(lab: Lab) -> Finding:
    rows = []
    lines = {}
    for m, n in _SIZES:
        model = load_model("regime_ii").resized(points=m, curves=n)
        h1 = np.geomspace(1 / m, 0.5, 15)
        errors = compute_error_profile(model, 4 / m, np.append(h1, 0.5 * n**CUBE_ROOT), lab.runner)
        min_small_h1_error = errors[:-1][h1 < model.nus[0] ** CUBE_ROOT].min()
        rows.append([f"{m:,}", str(n), f"{min_small_h1_error:.4f}", f"{errors[-1]:.4f}", f"{errors.min():.4f}"])
        lines[f"$m$ = {m:,}, $n_k$ = {n}"] = h1, errors[:-1]
    table = Table(
        ["m", "n_k", "best h1 below ν0^(−1/3)", "h1 = n_k^(−1/3)/2", "best h1 of all"],
        rows,
        "The overall error. The middle rule shrinks, as assumption (3.7)(a) requires.",
        text_columns=0,
    )
    plot = Plot("profiles", "The exact overall error, with h = 4/m.", partial(plot_profiles, series=lines), (7.0, 2.4))
    finding = build_regime_finding(lab, "ii", partial(below, threshold=CUBE_ROOT))
    return replace(finding, evidence=[plot, table, *finding.evidence])


CLAIM = Claim(
    id="regime-ii",
    section="3.1.1",
    where="Section 3.1.1, case (ii)",
    printed=True,
    statement="If c1 and d are both negative, the best h1 is of strictly smaller order than ν0^(−1/3).",
    experiment=EXPERIMENT,
    run=_run_experiment,
)
