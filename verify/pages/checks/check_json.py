"""The JSON of a check."""

from typing import Any

from reports.files import to_json_types
from theory.model.definition import Model
from verify.checks.comparison import Comparison
from verify.checks.model_check import Assessment, Check
from verify.checks.remainder import Remainder
from verify.measurement.quadratic import QuadraticMeasurement
from verify.measurement.result import Measurement
from verify.optimization.recommendation import Recommendation
from verify.optimization.surface import Surface
from verify.pages.predictions.assumptions_page import serialize_assumptions
from verify.pages.predictions.constants_page import serialize_classifier, serialize_constants, serialize_model
from verify.pages.predictions.optimum_page import serialize_optimum
from verify.pages.rates_page import serialize_bandwidth, serialize_rates


def serialize_check(check: Check) -> dict[str, Any]:
    on_own_design, *on_grid = map(_serialize_measurement, check.measurements)
    return {
        "passed": check.passed,
        "verdict": check.tested.verdict,
        "tested": "expected" if check.expected else "printed" if check.tests_printed else "corrected",
        "comparisons": {row.name: _serialize_comparison(row) for row in check.tested.comparisons},
        "next_step": check.next_step,
        "effort": check.effort,
        "regime": check.tested.constants.regime.name,
        "measured": on_own_design,
        "measured_on_grid": on_grid[0] if on_grid else None,
        "corrected": _serialize_assessment(check.model, check.corrected, printed=False),
        "printed": _serialize_assessment(check.model, check.printed, printed=True),
        "surface": _serialize_surface(check.surface),
        "recommendation": _serialize_recommendation(check.recommendation),
        "rates": serialize_rates(check.rates),
        **serialize_optimum(check.model, check.rates.optimum),
        "seed": check.seed,
        **serialize_assumptions(check.assumptions),
        **serialize_classifier(check.classifier),
        **serialize_model(check.model),
    }


def _serialize_comparison(comparison: Comparison) -> dict[str, Any]:
    return {
        "measured": comparison.measured.value,
        "measured_uncertainty": comparison.measured.bound,
        "predicted": comparison.predicted.value,
        "predicted_bound": comparison.predicted.bound,
        "gap": comparison.gap,
        "tolerance": comparison.tolerance,
        "verdict": comparison.verdict,
    }


def _serialize_measurement(measurement: Measurement) -> dict[str, Any]:
    constants = {"limit": measurement.limit, "c": measurement.c, "c1": measurement.c1, "d": measurement.d}
    if isinstance(measurement, QuadraticMeasurement):
        constants |= {"e": measurement.e, "F": measurement.F}
    return constants | {
        "resolution": measurement.resolution,
        "resolved": measurement.resolved,
        "design": measurement.design,
        "method": measurement.method,
        "smallest_bandwidth": measurement.smallest_bandwidth,
        "most_points": measurement.max_point_count,
        "scale": measurement.scale,
        "tolerance": {kind: {"relative": x.relative, "floor": x.floor} for kind, x in measurement.tolerance.items()},
        "uncertainty": to_json_types(constants, "bound"),
    }


def _serialize_assessment(model: Model, assessment: Assessment, *, printed: bool) -> dict[str, Any]:
    return serialize_constants(model, assessment.constants, printed) | {
        "verdict": assessment.verdict,
        "agreement": assessment.agreement,
        "remainder": assessment.remainder and _serialize_remainder(assessment.remainder),
    }


def _serialize_remainder(remainder: Remainder) -> dict[str, Any]:
    return {
        "bandwidths": remainder.bandwidths,
        "points": remainder.points,
        "remainders": remainder.remainders,
        "limit": remainder.limit,
        "order": remainder.order,
        "verdict": remainder.verdict,
        "order_se": remainder.order.bound,
    }


def _serialize_surface(surface: Surface) -> dict[str, Any]:
    return {
        "bandwidths": surface.bandwidths,
        "errors": surface.errors,
        "se": surface.se,
        "method": surface.method,
        "h": serialize_bandwidth(surface.h),
        "h1": serialize_bandwidth(surface.h1),
        "curves": surface.curves,
    }


def _serialize_recommendation(recommendation: Recommendation) -> dict[str, Any]:
    return {
        "h": recommendation.h,
        "h1": recommendation.h1,
        "error": recommendation.error,
        "h_edge": recommendation.h_edge,
        "h1_edge": recommendation.h1_edge,
        "method": recommendation.method,
        "unsmoothed_error": recommendation.unsmoothed_error,
    }
