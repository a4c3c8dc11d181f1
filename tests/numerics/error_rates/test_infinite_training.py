"""The error with infinitely many training curves, against a dense computation."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.infinite_training import compute_infinite_training_errors
from numerics.error_rates.misclassification import build_statistic_form
from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from theory.core.vectorization import s, t
from theory.integration.quadratic_form import (
    QuadraticForm,
    compute_misclassification_probability,
    compute_semidefinite_factor,
)
from theory.integration.quadrature import build_gauss_rule
from theory.model.file.loading import load_model

MODELS = Path(__file__).parents[2] / "reference" / "models"
POINT_COUNT = 200
BANDWIDTH = 0.05
NOISE_FACTOR = 0.05


def compute_dense_errors(model, classifier):
    """Fit the rule to the whole matrices. BANDWIDTH is a multiple of the spacing, so the kinks lie on the grid."""
    points = model.point_distribution.build_grid(POINT_COUNT)
    nodes = QuadratureRule(*build_gauss_rule(np.union1d(points, model.ends), 4))
    operator = get_smoother(model).build_operator(points, nodes.t, BANDWIDTH)
    means, loadings = [], []
    for population, noise_variance in zip(model.populations, model.noise_variances, strict=True):
        covariance = model.build_function(population.covariance, s, t)(points[:, None], points)
        factor = compute_semidefinite_factor(covariance + NOISE_FACTOR * noise_variance * np.eye(POINT_COUNT))
        means.append(nodes.to_coordinates(operator.apply(model.build_function(population.mean)(points))))
        loadings.append(nodes.to_coordinates(operator.apply(factor).T))
    scores = [classifier.from_moments(means[k], loadings[k], nodes, k) for k in (0, 1)]
    forms = [[part[0] for part in build_statistic_form(scores, means[k][None], loadings[k][None])] for k in (0, 1)]
    return [compute_misclassification_probability(QuadraticForm.from_matrix(*forms[k]), k).value for k in (0, 1)]


@pytest.mark.parametrize(
    ("source", "classifier"),
    [
        ("three_cosines", ScaledCentroid()),
        ("three_cosines", ScaledCentroid((1.4, 2.8))),
        ("three_cosines", ScaledCentroid(sp.cos(sp.pi * t), (0.3, 0.7))),
        ("three_cosines", QDA(2)),
        (MODELS / "matern_3_2.toml", ScaledCentroid()),
        (MODELS / "ornstein_uhlenbeck.toml", ScaledCentroid()),
        (MODELS / "ornstein_uhlenbeck.toml", QDA(2)),
    ],
)
def test_bounds_are_tight_and_cover_the_dense_errors(source, classifier):
    model = load_model(source).resized(points=POINT_COUNT)
    errors = compute_infinite_training_errors(model, classifier, BANDWIDTH, noise_factor=NOISE_FACTOR, rtol=1e-6)
    for error, expected in zip(errors, compute_dense_errors(model, classifier), strict=True):
        assert abs(error.value - expected) <= error.bound < 1e-4
