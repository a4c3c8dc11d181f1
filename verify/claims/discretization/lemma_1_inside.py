from reports.document import Table, format_estimate, format_with_uncertainty
from theory.model.file.loading import load_model
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import below
from verify.experiments.bias_factor import POINT_COUNTS, compute_bias_factors
from verify.experiments.exponents import estimate_last_exponent
from verify.measurement.extrapolation import EstimateArray


def _run_experiment(lab: Lab) -> Finding:
    samples = [x.max_interior_deviation for x in lab.once(compute_bias_factors, load_model("random_design"))]
    deviations = EstimateArray.stack([EstimateArray(x.mean, 0 * x.mean, x.se) for x in samples])
    exponent = estimate_last_exponent(POINT_COUNTS, deviations)
    rows = [
        [f"{m:,}", format_with_uncertainty(*x)]
        for m, *x in zip(POINT_COUNTS, deviations.values, deviations.uncertainty, strict=True)
    ]
    return Finding(
        below(exponent, 0),
        f"The largest distance from κ2 goes as m^p with p = {format_estimate(exponent)}, and is {rows[-1][1]} at"
        f" m = {rows[-1][0]}.",
        {"exponent": exponent},
        [Table(["m", "mean of the largest distance from κ2"], rows, text_columns=0)],
    )


CLAIM = Claim(
    id="lemma-1-inside",
    section="A.1",
    where="Lemma 1, away from the ends",
    printed=True,
    statement="Beyond a bandwidth from the ends, (U2² − U1 U3)/(U2 U0 − U1²) tends to κ2 uniformly, as a power of m.",
    experiment="The ratio is computed on random designs from a sloping density, with h = m^(−1/3).",
    run=_run_experiment,
)
