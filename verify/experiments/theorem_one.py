"""The test of Theorem 1, which is the same for each variant of its formulas."""

from functools import partial

import numpy as np

from numerics.execution.runner import Runner
from reports.document import Plot, format_estimate
from reports.plots.claim_plots import plot_level_and_change
from theory.model.file.loading import load_model
from theory.predictions.centroid.constants import centroid_constants, compute_variant_constants
from theory.predictions.centroid.expansion import theorem_error
from theory.predictions.centroid.formulas import FormulaVariant
from verify.audit.claim import Finding, Lab
from verify.checks.remainder import PathPoint, compute_error_path, evaluate_centroid_remainder
from verify.core.verdicts import Verdict
from verify.experiments.measured_constants import build_constants_finding
from verify.experiments.profiles import compute_error_profile
from verify.measurement.centroid import measure_constants

MODELS = ("wrong_regime", "pure_rescaling", "regime_i", "random_design")
EXPERIMENT = (
    "The limiting error, c_k, c_k1 and d_kj are extrapolated from the actual error rate, on three models with a grid"
    " (exactly) and one with a random design (by simulation). On the first, the remainder of (3.8), less its term"
    " in 1/m, is followed as h = h1 shrinks and m and n grow; over h² it must tend to 0."
)


def evaluate_formula_variant(lab: Lab, variant: FormulaVariant) -> Finding:
    models = [load_model(name) for name in MODELS]
    finding = build_constants_finding(
        [(x.name, lab.once(measure_constants, x), compute_variant_constants(x, variant)) for x in models]
    )
    remainder = evaluate_centroid_remainder(
        lab.once(_compute_error_path),
        compute_variant_constants(models[0], variant),
        printed=not variant.tau_without_kappa2,
    )
    return Finding(
        Verdict.combine([finding.verdict, remainder.verdict]),
        f"{finding.summary} The remainder of (3.8) goes as h^p with p = {format_estimate(remainder.order)},"
        " and needs p > 2.",
        {**finding.numbers, "remainder order": remainder.order},
        finding.evidence,
    )


def _compute_error_path(*, seed: int, runner: Runner) -> list[PathPoint]:
    model = load_model(MODELS[0])
    return compute_error_path(model, centroid_constants(model), 0.003, runner=runner)


def plot_formula_variants(lab: Lab) -> Plot:
    """Plot the actual error against h1, with the expansion as printed and as corrected."""
    model = load_model(MODELS[0]).resized(points=2000, curves=50)
    h = 0.002
    h1 = np.geomspace(0.0008, 0.03, 14)
    series = {"actual (exact)": compute_error_profile(model, h, h1, lab.runner)}
    for name, printed in (("Theorem 1, corrected", False), ("Theorem 1, as printed", True)):
        constants = centroid_constants(model, printed=printed)
        errors = [theorem_error(model, constants, h, x, printed=printed) for x in h1]
        series[name] = np.array(errors, dtype=float) @ model.priors

    caption = f"The overall error of {model.name} at m = 2,000, n_k = 50 and h = {h}."
    return Plot("error", caption, partial(plot_level_and_change, h1=h1, series=series), (7.0, 2.9))
