"""The measured constants of models whose error converges slowly."""

from pathlib import Path

import numpy as np
import pytest

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.node_rules import build_scattered_nodes
from numerics.execution.runner import Runner
from numerics.smoothing.registry import get_smoother
from numerics.smoothing.smoothed_variance import integrate_smoothed_variance
from tests.agreement import evaluate_agreement
from theory.core.vectorization import s, t
from theory.model.file.loading import build_model, load_model
from verify.checks.comparison import compare_constants
from verify.checks.model_check import evaluate_remainders, measure_designs
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict
from verify.measurement.quadratic import measure_quadratic_constants

MODELS = Path(__file__).parents[2] / "reference" / "models"
SERIAL = Runner(jobs=1)


def assert_confirmed_and_covered(model, classifier):
    measurements = measure_designs(model, classifier, runner=SERIAL)
    constants = predict_constants(model, classifier=classifier)
    assert evaluate_agreement(measurements, constants) == Verdict.CONFIRMED
    assert [row for each in measurements for row in compare_constants(each, constants) if not row.agrees] == []
    remainder = evaluate_remainders(model, classifier, measurements[-1], 1, SERIAL)[False]
    assert remainder.verdict == Verdict.CONFIRMED
    return measurements[-1]


def test_forty_fourier_components_match_an_independent_inversion():
    measurement = assert_confirmed_and_covered(load_model(MODELS / "fourier_40.toml"), ScaledCentroid())
    for measured, expected in zip(measurement.c, (-6.7623571, 33.525906), strict=True):
        assert abs(measured.value - expected) <= measured.bound <= 0.004 * abs(expected)


def test_qda_is_confirmed_under_an_exponential_covariance():
    assert_confirmed_and_covered(load_model(MODELS / "ornstein_uhlenbeck.toml"), QDA())


def test_scaled_centroid_is_confirmed_under_a_matern_covariance():
    measurement = assert_confirmed_and_covered(load_model(MODELS / "matern_3_2.toml"), ScaledCentroid())
    assert max(measurement.resolution.values()) <= 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("classifier", [CENTROID, ScaledCentroid()], ids=["centroid", "scaled"])
def test_peaked_design_is_confirmed(classifier):
    assert_confirmed_and_covered(load_model(MODELS / "normal_design.toml"), classifier)


def test_one_rough_and_one_smooth_covariance_share_the_level_of_their_means():
    populations = [
        {"prior": 0.5, "curves": 20, "mean": mean, "covariance": covariance, "noise_sd": 1}
        for mean, covariance in (("3 + t", "exp(-2*abs(s - t))"), ("3 + t + sin(3*t)", "2*exp(-4*(s - t)^2)"))
    ]
    assert_confirmed_and_covered(build_model(interval=[0, 1], design={"points": 100}, population=populations), QDA(1))


@pytest.mark.parametrize(
    ("mean", "covariance", "classifier"),
    [
        ("1 + t^1.5", "exp(-8*(s - t)^2)", ScaledCentroid()),
        pytest.param("1 + t^2", "(s^1.5 + t^1.5 - abs(s - t)^1.5)/2", CENTROID, marks=pytest.mark.slow),
    ],
    ids=["fractional mean", "fractional Brownian motion"],
)
def test_uncertainty_covers_a_fractional_power_of_the_bandwidth(mean, covariance, classifier):
    populations = [
        {"prior": 0.5, "curves": 50, "mean": 0, "covariance": covariance, "noise_sd": 1},
        {"prior": 0.5, "curves": 50, "mean": mean, "covariance": f"2*{covariance}", "noise_sd": 0.5},
    ]
    model = build_model(interval=[0, 1], design={"points": 100}, population=populations)
    [measurement] = measure_designs(model, classifier, runner=SERIAL)
    assert [
        row for row in compare_constants(measurement, predict_constants(model, classifier=classifier)) if not row.agrees
    ] == []


def test_effort_multiplies_the_points_and_reduces_the_uncertainty():
    model = load_model("three_cosines")
    default, refined = (measure_quadratic_constants(model, QDA(), effort=effort, runner=SERIAL) for effort in (1, 4))
    assert refined.max_point_count == pytest.approx(4 * default.max_point_count, rel=1e-3)
    assert max(refined.resolution.values()) < max(default.resolution.values()) / 2


def test_smoothed_variance_equals_the_dense_trace():
    model = load_model(MODELS / "matern_3_2.toml").resized(points=400)
    points = model.point_distribution.build_grid(400)
    nodes = build_scattered_nodes(model, [0.02])
    weights = get_smoother(model).build_operator(points, nodes.t, 0.02).apply(np.eye(400))
    covariance = model.build_function(model.populations[1].covariance, s, t)(points[:, None], points)
    expected = nodes.weights @ np.diag(weights @ covariance @ weights.T)
    assert integrate_smoothed_variance(model, 1, points, nodes, 0.02) == pytest.approx(expected, rel=1e-11)


def test_uniform_kernel_on_an_uneven_grid_resolves_small_constants():
    populations = [
        {"prior": 0.5, "curves": 50, "mean": mean, "covariance": covariance, "noise_sd": 1}
        for mean, covariance in (("0", "exp(-4*(s - t)^2)"), ("sin(pi*t)", "2*exp(-2*(s - t)^2)"))
    ]
    design = {"points": 100, "density": "2 + sin(2*pi*t)"}
    model = build_model(interval=[0, 1], kernel="uniform", design=design, population=populations)
    measurement = measure_quadratic_constants(model, QDA(1), runner=SERIAL)
    assert evaluate_agreement([measurement], predict_constants(model, classifier=QDA(1))) == Verdict.CONFIRMED
    assert measurement.resolution["c1"] <= 1e-3
