"""The constants of Theorems 2 and 3 under covariances with slowly decaying spectra."""

from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.misclassification import build_statistic_form
from numerics.smoothing.quadrature_rule import QuadratureRule
from reports.files import to_json_types
from theory.core.errors import InputError
from theory.core.vectorization import s, t
from theory.integration.quadratic_form import QuadraticForm, compute_misclassification_probability
from theory.model.file.loading import build_model, load_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.quadratic import quadratic_constants
from verify.core.theory_selection import predict_constants

MODELS = Path(__file__).parents[3] / "reference" / "models"
NAMES = ("limit", "c", "c1", "d", "e", "F", "u", "u_j")
MATERN = "(1 + 6*abs(s - t))*exp(-6*abs(s - t))"


def build_pair(first, second=None, mean="sin(2*pi*t)", interval=(0, 1), first_mean="t^2"):
    populations = [
        {"prior": 0.5, "curves": 50, "mean": first_mean, "covariance": first, "noise_sd": 1},
        {"prior": 0.5, "curves": 50, "mean": mean, "covariance": second or f"2*({first})", "noise_sd": 0.5},
    ]
    return build_model(interval=list(interval), design={"kind": "grid", "points": 100}, population=populations)


def flatten_constants(constants, part="value", names=NAMES):
    return np.concatenate([np.ravel(to_json_types(getattr(constants, name), part)) for name in names])


def compute_nystrom_constants(model, classifier, node_count):
    """limit, c and c1 on the midpoint rule, by central differences along g → g + ε κ2 g″/2. G must be C²."""
    points = model.ends[0] + (np.arange(node_count) + 0.5) * model.length / node_count
    nodes = QuadratureRule(points, np.full(node_count, model.length / node_count))
    curves, curvatures = [], []
    for population in model.populations:
        factor = np.linalg.cholesky(model.build_function(population.covariance, s, t)(points[:, None], points))
        # sympy's sign(0) = 0 is wrong for the square of a sign, so the diagonal is approached from one side.
        second_derivative = model.build_function(population.covariance.diff(t, 2), s, t)(
            points[:, None], points + 1e-13
        )
        curves.append(np.vstack([model.build_function(population.mean)(points), factor.T]))
        mean_curvature = model.build_function(population.mean.diff(t, 2))(points)
        curvatures.append(np.vstack([mean_curvature, np.linalg.solve(factor, second_derivative)]))

    def compute_errors(new_step, training_step):
        new, training = (
            [nodes.to_coordinates(curves[k] + step * model.kernel.kappa2 / 2 * curvatures[k]) for k in (0, 1)]
            for step in (new_step, training_step)
        )
        scores = [classifier.from_moments(x[0], x[1:], nodes, j) for j, x in enumerate(training)]
        forms = [[part[0] for part in build_statistic_form(scores, x[:1], x[None, 1:])] for x in new]
        return np.array(
            [compute_misclassification_probability(QuadraticForm.from_matrix(*forms[k]), k).value for k in (0, 1)]
        )

    step = 1e-7
    new_slope = (compute_errors(step, 0) - compute_errors(-step, 0)) / (2 * step)
    training_slope = (compute_errors(0, step) - compute_errors(0, -step)) / (2 * step)
    return np.concatenate([compute_errors(0, 0), new_slope, training_slope])


@pytest.mark.parametrize("classifier", [ScaledCentroid(), ScaledCentroid(sp.cos(t)), QDA(2)], ids=lambda x: x.label)
def test_constants_match_the_nystrom_method_under_a_nonstationary_matern_covariance(classifier):
    model = build_pair(f"(1 + s^2)*(1 + t^2)*{MATERN}/20", MATERN, interval=(1, 2), mean="t^2 + sin(3*t)")
    coarse, fine = (compute_nystrom_constants(model, classifier, count) for count in (100, 200))
    expected = (4 * fine - coarse) / 3
    actual = flatten_constants(predict_constants(model, classifier=classifier), names=NAMES[:3])
    np.testing.assert_allclose(actual, expected, rtol=2e-5)


@pytest.mark.parametrize(
    ("name", "classifier", "regime"),
    [
        ("matern_3_2", ScaledCentroid(), "iv"),
        ("matern_3_2", QDA(2), "iii"),
        ("ornstein_uhlenbeck", QDA(2), "none"),
        ("brownian_bridge", QDA(2), "none"),
        ("brownian_drift", ScaledCentroid(), "none"),
    ],
)
def test_reference_models_reach_the_tolerance_and_have_a_decided_regime(name, classifier, regime):
    constants = predict_constants(load_model(MODELS / f"{name}.toml"), classifier=classifier)
    values, bounds = flatten_constants(constants), flatten_constants(constants, "bound")
    assert (bounds <= np.where(values, 1e-3 * np.abs(values), 1e-7)).all()
    assert constants.regime.name == regime


def test_constants_of_forty_components_match_an_independent_inversion():
    constants = quadratic_constants.scaled_constants(load_model(MODELS / "fourier_40.toml"))
    assert np.array(constants.c, dtype=float) == pytest.approx([-6.7623571, 33.525906], rel=1e-7)


@pytest.mark.parametrize(
    ("covariance", "classifier"),
    [
        (MATERN, ScaledCentroid()),
        ("max(0, 1 - abs(s - t)/0.4)^4*(1 + 10*abs(s - t))", ScaledCentroid()),
        ("max(0, 1 - abs(s - t)/0.37)", QDA(2)),
        ("exp(-abs(s - t)^0.5)", QDA(2)),
        ("s^1.4 + t^1.4 - abs(s - t)^1.4", QDA(2)),
    ],
)
def test_bounds_cover_the_constants_of_a_larger_projection(covariance, classifier, monkeypatch):
    model = build_pair(covariance)
    constants = predict_constants(model, classifier=classifier)
    build_span = quadratic_constants.build_model_span
    monkeypatch.setattr(
        quadratic_constants, "build_model_span", lambda *args, fine=True, **_: build_span(*args, terms=80 + 60 * fine)
    )
    expected = flatten_constants(predict_constants(model, classifier=classifier))
    assert (np.abs(flatten_constants(constants) - expected) <= flatten_constants(constants, "bound")).all()


@pytest.mark.parametrize("scale", [None, (2.0, 2.0), sp.cos(t)])
def test_scaled_centroid_has_the_bias_constants_of_the_centroid_under_one_rough_covariance(scale):
    model = build_pair("exp(-3*abs(s - t))", "exp(-3*abs(s - t))")
    actual = flatten_constants(quadratic_constants.scaled_constants(model, scale), names=NAMES[:3])
    np.testing.assert_allclose(actual, flatten_constants(centroid_constants(model), names=NAMES[:3]), rtol=1e-7)


def test_zero_constant_is_decided_under_a_smooth_covariance_formula():
    covariance = "exp(-(s - t)^2/0.01)"
    constants = quadratic_constants.scaled_constants(build_pair(covariance, covariance, mean="t", first_mean="0"))
    assert constants.overall.c1.is_rounded_to_zero
    assert constants.regime.name == "none"


@pytest.mark.parametrize(
    ("first", "second", "classifier", "message"),
    [
        ("min(s, t)", None, ScaledCentroid(), "the constant c does not exist"),
        ("exp(-abs(s - t)^1.95)", None, ScaledCentroid((1.0, 2.0)), "the constant c does not exist"),
        ("exp(-abs(s - t))", "exp(-3*abs(s - t))", ScaledCentroid(), "the constant c1 does not exist"),
        ("min(s, t)", "min(s, t)", ScaledCentroid(priors=(0.3, 0.7)), "the constant c1 does not exist"),
        ("s^0.4 + t^0.4 - abs(s - t)^0.4", None, QDA(2), "slope is unbounded at t = 0"),
    ],
)
def test_divergent_constants_are_rejected(first, second, classifier, message):
    with pytest.raises(InputError, match=message):
        predict_constants(build_pair(first, second), classifier=classifier)
