import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.engine_selection import actual_errors
from numerics.execution.runner import Runner
from tests.oracles import DenseLimit
from theory.core.errors import InputError
from theory.model.file.loading import build_model, load_model
from theory.model.kernels import KERNELS
from theory.random_models import random_model
from verify.core.theory_selection import predict_constants
from verify.optimization.optimum import predict_limiting_error, predict_optimum

REFERENCE_DIRECTORY = Path(__file__).parents[3] / "reference"
REFERENCE = json.loads((REFERENCE_DIRECTORY / "optimum.json").read_text(encoding="utf-8"))


def load_reference_model(name):
    path = REFERENCE_DIRECTORY / "models" / f"{name}.toml"
    return load_model(path if path.exists() else name)


@pytest.mark.parametrize("key", REFERENCE)
def test_the_optimum_and_the_surface_match_the_reference(key):
    model = load_reference_model(Path(key).stem)
    expected = REFERENCE[key]
    optimum = predict_optimum(model)
    assert optimum.unsmoothed_error == pytest.approx(expected["unsmoothed_error"], abs=3e-5)
    assert optimum.error.value == pytest.approx(expected["optimum"]["error"], abs=3e-5)
    bandwidths = [math.inf if (x := expected["optimum"][name]) is None else x for name in ("h", "h1")]
    assert [optimum.h, optimum.h1] == pytest.approx(bandwidths, rel=0.01, abs=1.5e-3)  # printed to three decimals
    for point in expected["surface"]:
        assert predict_limiting_error(model, point["h"], point["h1"]).value == pytest.approx(point["error"], abs=3e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_optimum_is_no_worse_than_a_dense_search(kernel):
    model = replace(random_model(np.random.default_rng([8, len(kernel)])), kernel=KERNELS[kernel])
    optimum = predict_optimum(model)
    oracle = DenseLimit(model, 301)
    # The oracle's window is a whole number of its 301 points, which matters only where the kernel jumps.
    tolerance = 2e-3 if model.kernel.jumps else 1e-4
    assert oracle.compute_errors([optimum.h], [optimum.h1]).item() == pytest.approx(optimum.error.value, abs=tolerance)
    assert optimum.error.value < oracle.search_densely(30) + tolerance


@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("wrong_regime", ScaledCentroid()),
        ("three_cosines", QDA(2)),
        ("three_cosines", ScaledCentroid(priors=(0.3, 0.7))),
    ],
)
def test_the_limiting_error_of_a_quadratic_rule_is_the_actual_error_of_a_large_noiseless_sample(name, classifier):
    model = load_model(name)
    large = model.replace_populations(noise_sd=model.populations[0].noise_sd / 1000).resized(points=400, curves=10**7)
    [actual] = actual_errors(large, [(0.3, 0.15)], classifier=classifier, se=1e-4, runner=Runner(1))
    limit = predict_limiting_error(model, 0.3, 0.15, classifier=classifier).value
    assert limit == pytest.approx(actual.overall, abs=4 * actual.overall_se + 2e-5)  # 400 points leave O(1/m²)


@pytest.mark.parametrize("name", ["case_a", "case_b"])
def test_the_unsmoothed_limit_matches_the_constants_under_uniform_scores(name):
    model = load_model(name)
    expected = np.array(predict_constants(model).limit, dtype=float) @ model.priors
    assert predict_optimum(model).unsmoothed_error == pytest.approx(expected, abs=1e-5)


def test_a_straight_line_is_best_for_the_brownian_bridge():
    optimum = predict_optimum(load_reference_model("brownian_bridge"))
    assert (optimum.h1, optimum.error.value) == (math.inf, pytest.approx(0.28185, abs=1e-5))


def test_terms_of_first_order_break_a_tie_along_a_whole_line():
    optimum = predict_optimum(load_reference_model("brownian_drift"))
    assert optimum.is_flat == (False, True)
    assert optimum.h1 == pytest.approx(0.478, rel=0.01)  # the exact optimum at m = 1,280 and n = 1,600


def test_an_error_that_vanishes_on_a_region_has_no_rate():
    population = {"prior": 0.5, "curves": 20, "noise_sd": 1, "scores": "uniform"}
    population["components"] = [{"variance": 4, "shape": "cos(6*pi*t)"}]
    means = ["0", "1 + cos(6*pi*t)"]
    model = build_model(
        interval=[0, 1], design={"kind": "grid", "points": 50}, population=[population | {"mean": x} for x in means]
    )
    optimum = predict_optimum(model)
    assert (optimum.vanishes, optimum.error.value, optimum.h1_rate.exponent) == (True, 0, None)
    assert optimum.unsmoothed_error > 0.1


def test_the_scaled_centroid_keeps_noise_that_tells_the_classes_apart():
    model = load_model("regime_i")
    optimum = predict_optimum(model, classifier=ScaledCentroid())
    assert (optimum.h, optimum.h1, optimum.h_rate.exponent, optimum.h1_rate.exponent) == (0, 0, -1, -1)
    assert optimum.attained_error.value < optimum.error.value / 2


@pytest.mark.parametrize("growth", [0, -1, 4, math.nan, "1"])
def test_a_growth_out_of_range_is_refused(growth):
    with pytest.raises(InputError, match="growth: must be a number from"):
        predict_optimum(load_model("regime_i"), growth=growth)


def build_pair(first, second):
    population = {"prior": 0.5, "curves": 20, "noise_sd": 1}
    design = {"kind": "grid", "points": 60}
    return build_model(interval=[0, 1], design=design, population=[population | first, population | second])


def test_curves_that_are_lines_are_fitted_by_lines():
    components = [{"variance": 1, "shape": "1"}, {"variance": 0.5, "shape": "t"}]
    optimum = predict_optimum(build_pair(*({"mean": mean, "components": components} for mean in ("0", "1 + t"))))
    assert (optimum.h, optimum.h1, optimum.is_flat) == (math.inf, math.inf, (True, True))


def test_minima_are_ranked_rightly_where_the_error_is_tiny():
    first = {"mean": "0", "covariance": "exp(-4*(s-t)^2)"}
    second = {"mean": "30*(sin(3*t) + t^2)", "covariance": "2*exp(-2*(s-t)^2)"}
    optimum = predict_optimum(build_pair(first, second), classifier=QDA(2))
    assert optimum.error.value <= optimum.unsmoothed_error < 1e-60
