from dataclasses import replace

import numpy as np
import pytest

from numerics.data.curves import Curves
from numerics.data.synthetic import draw_curves
from numerics.estimation.model import estimate_model
from theory.core.errors import InputError
from theory.core.vectorization import s, t
from theory.model.file.loading import build_model, load_model

POINTS = np.linspace(-1.5, 5.5, 15)
DESIGNS = {
    "grid": {"kind": "grid", "points": 40, "density": "t + 4"},
    "random": {"kind": "random", "points": 30, "density": "t + 4"},
    "jittered": {"kind": "jittered", "points": 40, "jitter": 0.3},
    "sparse": {"kind": "random", "points": 4},
}


def build_true_model(design="grid", curves=(300, 200)):
    populations = [
        {"mean": "50 + t^2/8", "components": [{"variance": 1, "shape": "1 + t/6"}], "noise_sd": 0.5, "prior": 0.6},
        {"mean": "50 + sin(t/2)", "covariance": "2*exp(-(s - t)^2/80)", "noise_sd": 0.8, "prior": 0.4},
    ]
    for population, count in zip(populations, curves, strict=True):
        population["curves"] = count
    return build_model(interval=[-2, 6], design=DESIGNS[design], population=populations)


def estimate_from_sample(model, seed=0):
    data = draw_curves(model, seed=seed)
    return estimate_model(data.curves, data.labels == "1")


@pytest.mark.parametrize("design", DESIGNS)
def test_a_known_model_is_recovered(design):
    truth = build_true_model(design)
    estimated = estimate_from_sample(truth)
    model = estimated.model()
    m = truth.design.points
    assert (model.design.kind, model.design.points, model.priors) == (truth.design.kind, m, (0.6, 0.4))
    assert model.ends == pytest.approx(truth.ends, abs=8 / m)
    for k, (actual, fitted) in enumerate(zip(truth.populations, model.populations, strict=True)):
        covariance = truth.build_function(actual.covariance, s, t)(POINTS[:, None], POINTS)
        # A standard error is that of whole curves, plus the noise of the points that one basis function covers.
        variance = covariance.diagonal() + truth.noise_variances[k] * estimated.basis.size / m
        n = actual.curves * min(1, m / estimated.basis.size)
        mean_error = model.build_function(fitted.mean)(POINTS) - truth.build_function(actual.mean)(POINTS)
        assert (np.abs(mean_error) < 4 * np.sqrt(variance / n)).all()
        covariance_error = model.build_function(fitted.covariance, s, t)(POINTS[:, None], POINTS) - covariance
        assert (np.abs(covariance_error) < 4 * np.sqrt(2 * np.outer(variance, variance) / n)).all()
        degrees_of_freedom = actual.curves * max(m - estimated.basis.size, 0.5)
        assert model.noise_variances[k] == pytest.approx(
            truth.noise_variances[k], rel=4 * np.sqrt(2 / degrees_of_freedom)
        )


@pytest.mark.parametrize(("design", "distance"), [("grid", 1 / 40), ("random", 1.95 / np.sqrt(500 * 30))])
def test_the_density_of_the_points_is_recovered(design, distance):
    estimated = estimate_from_sample(build_true_model(design)).design
    x = np.linspace(estimated.basis.start, estimated.basis.end, 2001)
    distribution = np.cumsum(estimated.evaluate_density((x[1:] + x[:-1]) / 2) * np.diff(x))
    assert np.abs(distribution - ((x[1:] + 4) ** 2 - 4) / 96).max() < distance


def test_noise_on_a_common_grid_matches_least_squares():
    data = draw_curves(build_true_model(curves=(20, 30)))
    estimated = estimate_model(data.curves, data.labels == "1")
    class_values = data.curves.y.reshape(50, -1)[:20]
    squares = np.linalg.lstsq(estimated.basis(data.curves.common_grid), class_values.T)[1].sum()
    assert estimated.moments[0].noise_variance == pytest.approx(squares / (19 * (40 - estimated.basis.size)), rel=1e-8)


def test_model_file_round_trips(tmp_path):
    estimated = estimate_from_sample(build_true_model("jittered", (10, 10)))
    (path := tmp_path / "model.toml").write_text(estimated.toml("two lines\ninterval = [0, 1]"))
    assert load_model(path) == estimated.model()


def test_time_stamps_give_a_model_that_counts_from_their_start():
    data = draw_curves(build_true_model(curves=(20, 20)))
    original, shifted = (
        estimate_model(replace(data.curves, t=data.curves.t + x), data.labels == "1") for x in (0, 2e9)
    )
    assert f"counts from {shifted.basis.start}" in shifted.toml()
    first = original.model()
    second = shifted.model()
    assert second.build_function(second.difference)(POINTS - first.ends[0]) == pytest.approx(
        first.build_function(first.difference)(POINTS), abs=1e-4
    )


@pytest.mark.parametrize(
    ("points", "labels", "message"),
    [
        (np.arange(9.0), [0, 0] + [1] * 7, "3 curves in each class"),
        (np.arange(9.0), [0, 1, 2] * 3, "two classes"),
        (np.arange(2.0), [0] * 4 + [1] * 5, "more than 3 different points"),
        (np.arange(9.0)[:, None], [0] * 4 + [1] * 5, "too few pairs"),
    ],
)
def test_unidentifiable_curves_are_rejected(points, labels, message):
    curves = Curves.from_matrix(points, np.random.default_rng(0).normal(size=(9, points.shape[-1])))
    with pytest.raises(InputError, match=message):
        estimate_model(curves, labels)


def test_sample_above_the_size_limits_is_rejected():
    with pytest.raises(InputError, match="past the limit"):
        draw_curves(build_true_model(curves=(10**12, 5)))
