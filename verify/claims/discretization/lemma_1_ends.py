from functools import partial

from reports.document import Plot, format_estimate
from reports.plots.claim_plots import plot_boundary_ratio
from theory.model.file.loading import load_model
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import equals
from verify.experiments.bias_factor import BANDWIDTHS, LOCATIONS, POINT_COUNTS, compute_bias_factors
from verify.experiments.exponents import extrapolate_scalar_limit
from verify.measurement.extrapolation import EstimateArray


def _run_experiment(lab: Lab) -> Finding:
    model = load_model("random_design")
    ratios = [x.near_end for x in lab.once(compute_bias_factors, model)]
    kappa2 = model.kernel.kappa2
    at_end = extrapolate_scalar_limit(
        BANDWIDTHS, EstimateArray.stack([EstimateArray(x.mean, 0 * x.mean, x.se)[0] for x in ratios])
    )
    series = {f"$m$ = {POINT_COUNTS[i]:,}": ratios[i].mean for i in (0, -1)}
    draw = partial(plot_boundary_ratio, distances=LOCATIONS, series=series, claimed=kappa2)
    return Finding(
        equals(at_end, kappa2, resolution=0.1 * kappa2),
        f"At the end of the interval the ratio tends to {format_estimate(at_end)}, and κ2 is {kappa2:.4f}.",
        {"limit at the end": at_end, "kappa2": kappa2},
        [Plot("ratio", "The mean of the ratio over random designs, with the biweight kernel.", draw, (4.5, 3.0))],
    )


CLAIM = Claim(
    id="lemma-1-ends",
    section="A.1",
    where="Lemma 1, at the ends",
    printed=True,
    statement="(U2² − U1 U3)/(U2 U0 − U1²) tends to κ2 uniformly on the whole interval, its ends included.",
    experiment="The ratio is computed on random designs from a sloping density, with h = m^(−1/3), and extrapolated.",
    run=_run_experiment,
)
