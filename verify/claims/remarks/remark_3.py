from dataclasses import replace

from theory.predictions.centroid.constants import centroid_constants
from verify.audit.claim import Claim, Finding, Lab
from verify.checks.comparison import compare_constants
from verify.experiments.measured_constants import build_constants_finding
from verify.experiments.model_variants import build_model_variant
from verify.measurement.centroid import measure_constants

_COMPONENTS = (
    {"variance": 0.5, "shape": "sqrt(2)*sin(pi*t) + t"},
    {"variance": 2.0, "shape": "-sqrt(2)*sin(pi*t) - sin(3*pi*t)/2"},
)


def _run_experiment(lab: Lab) -> Finding:
    model, gaussian = (
        build_model_variant(
            "regime_i", "chi-squared scores", [{"components": [x], "scores": distribution} for x in _COMPONENTS]
        )
        for distribution in ("exponential", "gaussian")
    )
    measured = lab.once(measure_constants, model)
    finding = build_constants_finding([(model.name, measured, centroid_constants(model))])
    mismatch_count = sum(not row.agrees for row in compare_constants(measured, centroid_constants(gaussian)))
    return replace(finding, summary=f"{finding.summary} The Gaussian formulas would miss {mismatch_count} of them.")


CLAIM = Claim(
    id="remark-3",
    section="3.1.3",
    where="Remark 3",
    printed=True,
    statement="The Gaussian assumption can be relaxed, for example to chi-squared processes.",
    experiment="With scores that are centred chi-squared on two degrees of freedom, the constants of (3.8) are"
    " extrapolated from the simulated error, and compared with those worked out for that law.",
    run=_run_experiment,
)
