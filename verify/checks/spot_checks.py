"""A predicted regime, tested against the signs that the actual error rate shows."""

from collections.abc import Mapping
from dataclasses import dataclass

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.estimates import Estimate
from theory.model.definition import CLASSES, Model
from theory.predictions.centroid.formulas import compute_overall_estimates
from theory.predictions.regimes import get_regime_name
from verify.core.theory_selection import get_expansion
from verify.core.verdicts import Verdict
lazy from verify.measurement.centroid import measure_on_grid, to_grid_model
lazy from verify.measurement.quadratic import QuadraticMeasurement, measure_quadratic_constants
lazy from verify.measurement.result import Measurement


@dataclass(frozen=True)
class SpotCheck:
    """`c1` and `d` are measured. `possible` lists the regimes that their uncertainties allow."""

    point: Mapping[str, float]
    predicted: str
    c1: Estimate
    d: Estimate
    possible: tuple[str, ...]
    verdict: Verdict


def run_spot_check(
    model: Model,
    point: Mapping[str, float],
    predicted: str,
    *,
    classifier: Classifier = CENTROID,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> SpotCheck:
    """Measure c1 and d on `to_grid_model(model)`. `point` only labels the result."""
    measured: Measurement
    if get_expansion(model, classifier).is_linear:
        measured = measure_on_grid(model, seed=seed, runner=runner)
    else:
        measured = measure_quadratic_constants(to_grid_model(model), classifier, seed=seed, runner=runner)
    overall = compute_overall_estimates(measured.c, measured.c1, measured.d, model.priors, model.nus)
    if isinstance(measured, QuadraticMeasurement):
        # F/(m h1) outweighs d/(ν h1), so F decides the regime wherever it has a sign.
        points = [model.nus[j] / model.populations[j].curves for j in CLASSES]
        scale_overall = compute_overall_estimates(measured.c, measured.c1, measured.F, model.priors, points)
        overall = scale_overall if scale_overall.d.sign else overall
    c1_signs, d_signs = ([x.sign] if x.sign else [-1, 0, 1] for x in (overall.c1, overall.d))
    possible = tuple(dict.fromkeys(get_regime_name(c1, d) for c1 in c1_signs for d in d_signs))
    # A zero is never measured exactly: it is confirmed when a resolved measurement finds no sign.
    confirms_zero = measured.resolved and get_regime_name(overall.c1.sign, overall.d.sign) == predicted
    verdict = Verdict.from_bool(contradicted=predicted not in possible, resolved=len(possible) == 1 or confirms_zero)
    return SpotCheck(point, predicted, overall.c1, overall.d, possible, verdict)
