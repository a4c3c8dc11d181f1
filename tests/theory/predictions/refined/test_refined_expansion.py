import tomllib
from dataclasses import replace

import numpy as np
import pytest

from numerics.error_rates.engine_selection import actual_errors
from numerics.error_rates.exact import exact_error
from numerics.execution.runner import Runner
from numerics.smoothing.registry import get_smoother
from theory.core.errors import InputError
from theory.integration.quadrature import build_gauss_rule
from theory.model.file.loading import build_model, load_model, read_example_text
from theory.model.kernels import KERNELS
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.end_terms import compute_end_terms
from theory.predictions.centroid.expansion import theorem_error
from theory.predictions.equivalent_kernel import compute_boundary_constants
from theory.predictions.refined.refined_expansion import refined_error
from theory.random_models import random_model
from verify.optimization.recommendation import recommend_bandwidths
from verify.optimization.search import SearchRange
from verify.refinement import compute_excess_error, measure_coverage, measure_recommendation, measure_refinement

SERIAL = Runner(jobs=1)


def get_values(estimates):
    return np.array(estimates, dtype=float)


def build_grid_design_model(first=None, **keys):
    model_keys = tomllib.loads(read_example_text("random_design")) | keys
    model_keys["design"]["kind"] = "grid"
    model_keys["population"][0] |= first or {}
    return build_model(**model_keys)


def test_gap_is_under_a_tenth_of_that_of_the_theorem():
    measurement = measure_refinement(3, runner=SERIAL)
    assert measurement.refined.median_ratio < 0.1 * measurement.further_terms.median_ratio < 0.1 * 0.5


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"kernel": "gaussian"},
        {"kernel": "triangular"},
        {"first": {"mean": "abs(t - 0.4)"}},
        {"first": {"covariance": "min(s, t)"}},
        {"first": {"noise_sd": 20, "curves": 3}},
    ],
    ids=["smooth", "gaussian", "triangular", "kink", "brownian", "noisy"],
)
def test_only_the_discretization_error_of_the_grid_is_left_out(changes):
    model = build_grid_design_model(**changes).resized(points=600)
    for h, h1 in [(0.03, 0.4), (0.2, 0.05)]:
        for refined, exact in zip(refined_error(model, h, h1), exact_error(model, h, h1), strict=True):
            # The bound is conservative, so the accuracy has a limit of its own.
            assert abs(refined.value - exact.value) < min(refined.bound, 1e-3 + 0.01 / (600 * min(h, h1)) ** 2)


@pytest.mark.parametrize("index", range(6))
def test_bound_covers_the_exact_error_on_a_sparse_grid(index):
    rng = np.random.default_rng([5, index])
    model = random_model(rng).resized(points=int(rng.integers(10, 50)))
    model = replace(model, kernel=list(KERNELS.values())[index % len(KERNELS)])
    for h, h1 in np.exp(rng.uniform(np.log(0.005), 0, (4, 2))):
        for refined, exact in zip(refined_error(model, h, h1), exact_error(model, h, h1), strict=True):
            assert abs(refined.value - exact.value) < refined.bound


@pytest.mark.slow
def test_bound_covers_the_actual_error_on_every_design():
    assert all(x.covered == x.count == 16 for x in measure_coverage(8, seed=1, runner=SERIAL).values())


@pytest.mark.parametrize("name", ["case_a", *(pytest.param(f"case_{x}", marks=pytest.mark.slow) for x in "bf")])
def test_papers_cases_against_simulation(name):
    model = load_model(name)
    [actual] = actual_errors(model, [(4, 3)], se=4e-3, runner=SERIAL)
    for refined, err, se in zip(refined_error(model, 4, 3), actual.err, actual.se, strict=True):
        assert abs(refined.value - err) < refined.bound + 4 * se


def test_taylor_series_equals_the_theorem_with_the_end_terms():
    model = load_model("wrong_regime").resized(points=10**6, curves=10**12)
    constants, ends, steps = centroid_constants(model), compute_end_terms(model), np.linspace(0.01, 0.05, 7)
    powers = steps[:, None] ** [0, 2, 3, 4, 5]
    for errors, second, third in (
        ([refined_error(model, h, 1e-4) for h in steps], constants.c, ends.c),
        ([refined_error(model, 1e-4, h1) for h1 in steps], constants.c1, ends.c1),
    ):
        series = np.linalg.lstsq(powers, get_values(errors))[0]
        assert series[0] == pytest.approx(get_values(constants.limit), abs=1e-5)
        assert series[1] == pytest.approx(get_values(second), abs=2e-3)
        assert series[2] == pytest.approx(get_values(third), abs=0.05)
    assert ends.c1[0].value == pytest.approx(-2.753, abs=5e-4)


def test_end_term_in_1_over_nu_against_the_noise_that_the_smoother_leaves():
    model, steps = build_grid_design_model(), np.array([0.01, 0.02, 0.03])
    points, (nodes, weights) = model.point_distribution.build_grid(10_000), build_gauss_rule(np.linspace(0, 1, 401), 4)
    left = [
        len(points) * weights @ get_smoother(model).build_operator(points, nodes, h1).compute_noise_gain()
        for h1 in steps
    ]
    inside, at_ends, _ = np.linalg.solve(steps[:, None] ** [-1, 0, 1], left)
    # The next term of the series is of relative order h1².
    assert get_values(compute_end_terms(model).d) / get_values(centroid_constants(model).d) == pytest.approx(
        at_ends / inside, rel=0.01
    )


def test_boundary_constants_of_the_epanechnikov_and_uniform_kernels():
    constants = compute_boundary_constants(KERNELS["epanechnikov"])
    assert (constants.beta.value, constants.gamma.value) == pytest.approx((-0.1124946, 0.7529405), abs=1e-7)
    # A least-squares line on [−c, 1] has bias (1 − 4c + c²)/(−6) and variance 4 (1 − c + c²)/(1 + c)³ at 0.
    constants = compute_boundary_constants(KERNELS["uniform"])
    assert (constants.beta.value, constants.gamma.value) == pytest.approx((1 / 9 - 1 / 3, 4 * np.log(2) - 2), abs=1e-10)


def test_end_terms_reject_unsupported_models():
    for model in (load_model("case_a"), build_grid_design_model({"covariance": "min(s, t)"})):
        with pytest.raises(InputError, match="end terms need"):
            compute_end_terms(model)


def test_refined_error_is_a_probability_at_any_bandwidth_and_size():
    model = load_model("regime_ii")
    assert get_values(refined_error(model, 1e-9, 1e-9)) == pytest.approx(
        get_values(exact_error(model, 1e-9, 1e-9)), abs=1e-3
    )
    sloped = load_model("three_cosines")
    assert get_values(refined_error(sloped, 1e300, 1e9)) == pytest.approx(
        get_values(exact_error(sloped, 1e3, 1e3)), abs=1e-4
    )
    dense = model.resized(points=10**6)
    theorem = theorem_error(dense, centroid_constants(dense), 2e-4, 2e-4)
    assert get_values(refined_error(dense, 2e-4, 2e-4)) == pytest.approx(get_values(theorem), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["regime_i", "regime_ii", "regime_iii", "regime_iv"])
def test_recommendation_has_relative_regret_below_one_percent(name):
    excess, stake = compute_excess_error(load_model(name))
    assert excess < 0.01 * stake


@pytest.mark.slow
def test_median_relative_regret_on_random_models_is_below_one_percent():
    assert all(x.median < 0.01 * x.median_range for x in measure_recommendation(8, seed=1, runner=SERIAL).values())


@pytest.mark.parametrize("kernel", ["epanechnikov", "gaussian"])
def test_where_the_grid_is_sparse_a_small_bandwidth_interpolates(kernel):
    design = {"kind": "grid", "points": 150, "density": "exp(-3*t)"}
    model = build_grid_design_model({"noise_sd": 10}, kernel=kernel, design=design)
    h, wide = SearchRange.from_model(model).low, 0.03
    exact, refined = (get_values(error(model, h, h)) for error in (exact_error, refined_error))
    assert (np.abs(refined - exact) < 0.1 * np.abs(get_values(exact_error(model, h, wide)) - exact)).all()


def test_recommendation_names_an_edge_and_predicts_its_own_error():
    model = load_model("regime_i")
    recommendation = recommend_bandwidths(model)
    assert (recommendation.h_edge, recommendation.h1_edge, recommendation.method) == ("lower", None, "refined")
    assert recommendation.error == pytest.approx(
        get_values(exact_error(model, recommendation.h, recommendation.h1)) @ model.priors, abs=2e-4
    )


def test_on_random_points_the_recommendation_beats_the_expansions_own_minimum():
    model = random_model(np.random.default_rng([78, 5]), design="random").resized(points=30, curves=5)
    on_grid = replace(model, design=replace(model.design, kind="grid"))
    pairs = [(x.h, x.h1) for x in (recommend_bandwidths(each, runner=SERIAL) for each in (model, on_grid))]
    advised, naive = actual_errors(model, pairs, se=2e-3, seed=1, runner=SERIAL)
    assert advised.overall < naive.overall - 4 * (advised.overall_se + naive.overall_se)
