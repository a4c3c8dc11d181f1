"""The model, and what the mathematics predicts: constants, expansion, regimes."""

lazy from theory.core.errors import InputError
lazy from theory.core.estimates import Estimate
lazy from theory.model.definition import Model
lazy from theory.model.file.loading import build_model, describe, example_names, load_model
lazy from theory.predictions.assumptions import check_assumptions
lazy from theory.predictions.centroid.baseline import baseline_error
lazy from theory.predictions.centroid.constants import Constants, centroid_constants
lazy from theory.predictions.centroid.expansion import theorem_error
lazy from theory.predictions.closed_form.derivation import derive
lazy from theory.predictions.closed_form.exact_constants import symbolic_constants
lazy from theory.predictions.quadratic.quadratic_constants import qda_constants, scaled_constants
lazy from theory.predictions.refined.refined_expansion import refined_error
lazy from theory.random_models import random_model

__all__ = [
    "Constants",
    "Estimate",
    "InputError",
    "Model",
    "baseline_error",
    "build_model",
    "centroid_constants",
    "check_assumptions",
    "derive",
    "describe",
    "example_names",
    "load_model",
    "qda_constants",
    "random_model",
    "refined_error",
    "scaled_constants",
    "symbolic_constants",
    "theorem_error",
]
