from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.engine_selection import actual_errors
from reports.document import format_estimate, format_number
from theory.core.estimates import Estimate
from theory.model.file.loading import load_model
from theory.predictions.optimum.balance import get_spacing
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import below
from verify.measurement.extrapolation import STANDARD_ERRORS
from verify.optimization.optimum import predict_optimum


def _run_experiment(lab: Lab) -> Finding:
    model = load_model("regime_i").resized(points=200, curves=1000)
    optimum = predict_optimum(model, classifier=ScaledCentroid())
    pair = get_spacing(model), get_spacing(model)
    [rate] = actual_errors(model, [pair], classifier=ScaledCentroid(), se=2e-3, seed=lab.seed, runner=lab.runner)
    error = Estimate(rate.overall, STANDARD_ERRORS * rate.overall_se)
    return Finding(
        below(error, optimum.error.value),
        f"Without smoothing, the error is {format_estimate(error)} at m = 200. The lowest limiting error of any fixed"
        f" bandwidths is {format_number(optimum.error.value, 3)}, and with noise kept it is"
        f" {format_number(optimum.attained_error.value, 3)}.",
        {"unsmoothed error": error, "lowest limiting error": optimum.error},
    )


CLAIM = Claim(
    id="scaled-keeps-noise",
    section="3.2",
    where="Beyond Theorem 2",
    statement="Where the classes differ in their noise, the scaled centroid can do better with bandwidths of order 1/m"
    " than with any that remove the noise.",
    experiment="The error of regime_i is simulated without smoothing, and compared with the minimum of L(h, h1).",
    run=_run_experiment,
)
