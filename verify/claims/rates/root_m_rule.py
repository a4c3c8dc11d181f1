from functools import partial

from reports.document import Plot, format_estimate
from reports.plots.error_plots import plot_power_laws
from theory.model.file.loading import load_model
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import equals
from verify.experiments.new_curve import POWERS, compute_new_curve_excess


def _run_experiment(lab: Lab) -> Finding:
    excess_errors = lab.once(compute_new_curve_excess, load_model("regime_i"))
    root_m_excess = excess_errors[1 / 2]
    labels = ("$h = m^{-1/5}$", "$h = m^{-1/2}$", "no smoothing")
    series = {
        label: (root_m_excess.points, excess_errors[power].excess.values)
        for label, power in zip(labels, POWERS, strict=True)
    }
    slope = {
        "slope $-1$": (root_m_excess.points, [2 * root_m_excess.coefficient.value / m for m in root_m_excess.points])
    }
    draw = partial(plot_power_laws, panels=[("$m$", "excess error", series, slope)])
    return Finding(
        equals(root_m_excess.exponent, -1, resolution=0.05),
        f"With h = m^(−1/2), the excess error goes as m^p with p = {format_estimate(root_m_excess.exponent)}, and"
        f" m times it tends to {format_estimate(root_m_excess.coefficient)}.",
        {"exponent": root_m_excess.exponent, "coefficient": root_m_excess.coefficient},
        [Plot("excess", "What the new curve adds to the overall error of regime_i.", draw, (4.5, 3.2))],
    )


CLAIM = Claim(
    id="root-m-rule",
    section="3.1.1",
    where="Section 3.1, after Theorem 1",
    printed=True,
    statement="For the centroid, h of order m^(−1/2) makes the terms that depend on h of order 1/m.",
    experiment="The exact error is compared with that for a new curve seen without noise, as m grows to 25,600.",
    run=_run_experiment,
)
