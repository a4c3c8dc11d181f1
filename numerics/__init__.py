"""What actually happens: smoothers, classifiers, error engines, cross-validation."""

lazy from numerics.classifiers.base import Classifier, Score
lazy from numerics.classifiers.centroid import Centroid
lazy from numerics.classifiers.qda import QDA
lazy from numerics.classifiers.scaled_centroid import ScaledCentroid
lazy from numerics.data.curves import Curves
lazy from numerics.data.dataset import Dataset, Layout
lazy from numerics.data.readers.files import read_curves
lazy from numerics.data.synthetic import draw_curves
lazy from numerics.error_rates.engine_selection import actual_errors
lazy from numerics.error_rates.engines.base import ErrorEngine
lazy from numerics.error_rates.exact import exact_error
lazy from numerics.error_rates.results import ErrorRate
lazy from numerics.estimation.model import estimate_model
lazy from numerics.execution.runner import Runner, open_runner
lazy from numerics.model_selection.config import TrainingConfig
lazy from numerics.model_selection.cross_validation import cross_validate
lazy from numerics.model_selection.estimator import CurveClassifier
lazy from numerics.noise import NoiseModel, WhiteNoise, get_noise_model
lazy from numerics.smoothing.base import MatrixOperator, Smoother, SmoothingOperator
lazy from numerics.smoothing.local_linear.smoother import LocalLinear
lazy from numerics.smoothing.presmoothing import smooth
lazy from numerics.smoothing.quadrature_rule import QuadratureRule
lazy from numerics.smoothing.registry import get_smoother

__all__ = [
    "QDA",
    "Centroid",
    "Classifier",
    "CurveClassifier",
    "Curves",
    "Dataset",
    "ErrorEngine",
    "ErrorRate",
    "Layout",
    "LocalLinear",
    "MatrixOperator",
    "NoiseModel",
    "QuadratureRule",
    "Runner",
    "ScaledCentroid",
    "Score",
    "Smoother",
    "SmoothingOperator",
    "TrainingConfig",
    "WhiteNoise",
    "actual_errors",
    "cross_validate",
    "draw_curves",
    "estimate_model",
    "exact_error",
    "get_noise_model",
    "get_smoother",
    "open_runner",
    "read_curves",
    "smooth",
]
