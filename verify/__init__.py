"""Theory and actual error held against each other: checks, claims and studies."""

lazy from verify.audit.claim import Claim, Finding
lazy from verify.audit.evaluation import run_audit
lazy from verify.checks.model_check import check_model
lazy from verify.checks.regime_map import map_regimes
lazy from verify.core.decisions import above, below, equals
lazy from verify.core.theory_selection import predict_constants, predict_errors
lazy from verify.core.verdicts import Verdict
lazy from verify.measurement.centroid import measure_constants
lazy from verify.optimization.optimum import predict_limiting_error, predict_optimum
lazy from verify.optimization.rates import bandwidth_rates
lazy from verify.optimization.recommendation import recommend_bandwidths
lazy from verify.pages.audit_page import audit_page
lazy from verify.pages.checks.check_page import check_page
lazy from verify.reproduction.samples import read_spectra
lazy from verify.reproduction.tables import reproduce_table
lazy from verify.tuning.curve_tuning import tune_curves
lazy from verify.tuning.saved import load_classifier

__all__ = [
    "Claim",
    "Finding",
    "Verdict",
    "above",
    "audit_page",
    "bandwidth_rates",
    "below",
    "check_model",
    "check_page",
    "equals",
    "load_classifier",
    "map_regimes",
    "measure_constants",
    "predict_constants",
    "predict_errors",
    "predict_limiting_error",
    "predict_optimum",
    "read_spectra",
    "recommend_bandwidths",
    "reproduce_table",
    "run_audit",
    "tune_curves",
]
