"""Remarks 2 to 4 and unequal m_kj: the theory against the actual error."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

from numerics.error_rates.engine_selection import actual_errors
from numerics.error_rates.exact import exact_error
from numerics.error_rates.monte_carlo import Replicates, run_replicates
from numerics.error_rates.samplers.conditional import CentroidSampler
from numerics.error_rates.samplers.pooling import compute_pooled_mean, compute_pooling_weights
from numerics.error_rates.settings import Variances
from numerics.execution.runner import Runner
from theory.integration.quadrature import build_gauss_rule
from theory.model.definition import CLASSES
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.loading import build_model, load_model
from theory.model.kernels import KERNELS
from theory.predictions.centroid.baseline import baseline_error
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.refined.refined_expansion import refined_error
from verify.checks.comparison import compare_constants
from verify.measurement.centroid import measure_constants
from verify.measurement.pooled_mean import compute_pooling_variances

SERIAL = Runner(jobs=1)


def replace_scores(model, *distributions):
    populations = (
        replace(p, scores=DISTRIBUTIONS[distribution])
        for p, distribution in zip(model.populations, distributions, strict=True)
    )
    return replace(model, populations=tuple(populations))


@pytest.mark.slow
@pytest.mark.parametrize("case", ["a", "b", "c"])
def test_cases_have_the_constants_of_the_actual_error_and_not_the_gaussian_ones(case):
    model = load_model(f"case_{case}")
    measured = measure_constants(replace(model, kernel=KERNELS["epanechnikov"]), runner=SERIAL)
    predicted_values, gaussian = (
        compare_constants(measured, centroid_constants(replace(each, kernel=KERNELS["epanechnikov"])))
        for each in (model, replace_scores(model, "gaussian", "gaussian"))
    )
    assert measured.resolved
    assert [row for row in predicted_values if not row.agrees] == []
    assert not all(row.agrees for row in gaussian)


@pytest.mark.parametrize(("grid", "jittered"), ["ad", "be", "cf"])
def test_jitter_changes_no_constant_and_each_case_is_in_regime_iii(grid, jittered):
    first, second = (centroid_constants(load_model(f"case_{case}")) for case in (grid, jittered))
    assert first == second
    assert first.regime.name == "iii"


def test_bounded_scores_can_make_a_class_free_of_error():
    constants = centroid_constants(load_model("case_a"))
    assert {(x.value, x.bound) for x in (constants.limit[1], constants.alpha[1])} == {(0, 0)}


@pytest.mark.parametrize("distributions", [("exponential", "laplace"), ("laplace", "exponential")])
def test_two_scores_against_the_slopes_of_a_direct_integral(distributions):
    """Smoothing scales cos(jπt) by 1 − κ2 (jπh)²/2, and these curves are sums of such waves."""
    model = replace_scores(load_model("three_cosines"), *distributions)
    nodes, weights = build_gauss_rule(model.edges, 8)
    waves = np.sqrt(2) * np.cos(np.pi * np.outer([1, 2, 3], nodes)) * weights
    means = [waves @ model.build_function(p.mean)(nodes) for p in model.populations]
    z, dz = build_gauss_rule(np.linspace(-20, 20, 20_001), 2)

    def compute_error(k, h2, h12, shift=0.0):
        population, (new, training) = (
            model.populations[k],
            1 - 0.1 * np.outer([h2, h12], np.pi**2 * np.array([1, 4, 9])),
        )
        direction = (-1) ** k * training * (means[1] - means[0])
        centre = shift + direction @ (2 * new * means[k] - training * (means[0] + means[1]))
        a, b = (
            2 * float(c.variance) ** 0.5 * direction @ (new * (waves @ model.build_function(c.shape)(nodes)))
            for c in population.components
        )
        below = population.scores.cdf(-(centre + b * z) / a)
        masses = population.scores.cdf(z + dz / 2) - population.scores.cdf(z - dz / 2)
        return masses @ (1 - below if a > 0 else below) / masses.sum()

    constants, step = centroid_constants(model), 2e-4
    for k in CLASSES:
        assert constants.limit[k].value == pytest.approx(compute_error(k, 0, 0), rel=1e-3)
        assert constants.c[k].value == pytest.approx(
            (compute_error(k, step, 0) - compute_error(k, -step, 0)) / (2 * step), rel=2e-3
        )
        assert constants.c1[k].value == pytest.approx(
            (compute_error(k, 0, step) - compute_error(k, 0, -step)) / (2 * step), rel=2e-3
        )
        # The new curve's noise moves the statistic by ±sd, where sd² = 4 σ² ‖δ‖²/m.
        m = 4000
        sd = 2 * np.sqrt(model.noise_variances[k] / m) * np.linalg.norm(means[1] - means[0])
        noisy = (compute_error(k, 0, 0, sd) + compute_error(k, 0, 0, -sd)) / 2
        assert constants.u[k].value == pytest.approx(m * (noisy - compute_error(k, 0, 0)), rel=1e-2)


@pytest.mark.parametrize("case", "abc")
def test_baseline_error_matches_direct_simulation(case):
    model, rng, count = load_model(f"case_{case}").resized(curves=(3, 6)), np.random.default_rng(0), 100_000
    nodes, weights = build_gauss_rule(model.edges, 8)
    parts = [model.difference, *(sp.sqrt(c.variance) * c.shape for p in model.populations for c in p.components)]
    delta, *shapes = np.linalg.qr(
        np.transpose([model.build_function(x)(nodes) * weights**0.5 for x in parts]), mode="r"
    ).T

    def draw_mean_curve(k, curves):
        return k * delta + rng.uniform(-(3**0.5), 3**0.5, (count, curves)).mean(axis=1, keepdims=True) * shapes[k]

    for k, predicted in enumerate(baseline_error(model)):
        new = draw_mean_curve(k, 1)
        distances = [((new - draw_mean_curve(j, p.curves)) ** 2).sum(axis=1) for j, p in enumerate(model.populations)]
        frequency = np.mean(np.argmin(distances, axis=0) != k)
        assert abs(frequency - predicted.value) < 4 * np.sqrt(frequency * (1 - frequency) / count) + predicted.bound


@pytest.mark.parametrize("kernel", ["epanechnikov", "gaussian"])
def test_pooled_mean_is_remark_2s_ratio_of_sums(kernel):
    rng, targets, h = np.random.default_rng(0), np.linspace(0, 1, 7), 0.3
    numerators, denominators, weights = [], [], []
    for m in (30, 45, 80):
        x, y = np.sort(rng.random(m)), rng.standard_normal(m)
        offsets = (targets[:, None] - x) / h
        u0, u1, u2, v0, v1 = (
            (KERNELS[kernel](offsets) / h * offsets**power * values).mean(axis=1)
            for power, values in [(0, 1), (1, 1), (2, 1), (0, y), (1, y)]
        )
        numerators.append(u2 * v0 - u1 * v1)
        denominators.append(u2 * u0 - u1**2)
        weights.append(compute_pooling_weights(x[None], targets, h, KERNELS[kernel])[0])
    result = compute_pooled_mean(np.divide(numerators, denominators), np.array(weights))
    assert result == pytest.approx(np.sum(numerators, axis=0) / np.sum(denominators, axis=0), abs=1e-6)


def test_empty_windows_pool_to_the_plain_mean():
    weights = compute_pooling_weights(np.array([[0, 0.1], [0.9, 1]]), np.array([0.5]), 0.1, KERNELS["biweight"])
    assert compute_pooled_mean(np.array([[1.0], [4.0]]), weights) == pytest.approx([2.5])


def build_random_design_model(**keys):
    """Class 0 varies much in a direction that δ does not see, which the pooled mean turns into noise."""
    first = {"mean": 0, "components": [{"variance": 0.5, "shape": 1}, {"variance": 3, "shape": "cos(2*pi*t)"}]}
    second = {"mean": 1, "components": [{"variance": 0.1, "shape": 1}]}
    common = {"prior": 0.5, "curves": 20, "noise_sd": 0.5}
    design = {"kind": keys.pop("kind", "random"), "points": 300}
    return build_model(interval=[0, 1], design=design, population=[common | first, common | second], **keys)


def test_pooling_changes_only_d_and_only_on_a_random_design():
    average, pooled = (
        centroid_constants(build_random_design_model()),
        centroid_constants(build_random_design_model(mean_estimator="pooled")),
    )
    assert (pooled.limit, pooled.c, pooled.c1, pooled.u) == (average.limit, average.c, average.c1, average.u)
    assert centroid_constants(build_random_design_model(mean_estimator="pooled", kind="grid")) == average
    for j, measured in enumerate(compute_pooling_variances(build_random_design_model())):
        assert abs(0.25 * (pooled.d[0][j].value / average.d[0][j].value - 1) - measured.value) < measured.bound
        assert measured.bound < 0.1 * measured.value


def test_pooling_moves_the_actual_error_as_predicted():
    average, pooled, h1 = build_random_design_model(), build_random_design_model(mean_estimator="pooled"), 0.04
    first, second = (
        run_replicates(
            CentroidSampler(each, [(h1, h1)], [Variances.from_model(each)]), seed=0, runner=SERIAL, count=400
        ).values
        for each in (average, pooled)
    )
    moved = Replicates((second - first).reshape(len(first), 2))
    extra = np.subtract(*(np.array(centroid_constants(each).d, dtype=float) for each in (pooled, average)))
    predicted = extra.sum(axis=1) / (float(average.nu(0)) * h1)
    # Terms of relative order 1/n and 1/(m h1) remain.
    assert (np.abs(moved.mean - predicted) < 4 * moved.se + 3 * (1 / 20 + 1 / 12) / 2 * np.abs(predicted)).all()
    assert (np.abs(moved.mean) > 8 * moved.se).all()


def test_unequal_points_act_through_nu_and_not_through_their_total():
    even = load_model("regime_i").resized(points=120, curves=4)
    uneven = replace(even, populations=(replace(even.populations[0], points=(40, 400)), even.populations[1]))
    [actual] = actual_errors(uneven, [(0.1, 0.1)], se=6e-4, runner=SERIAL)
    same_total = replace(even, populations=(replace(even.populations[0], points=(220,)), even.populations[1]))
    predicted_values, mispredicted_values = (
        np.array(refined_error(each, 0.1, 0.1), dtype=float) for each in (uneven, same_total)
    )
    assert (np.abs(predicted_values - actual.err) < 4 * np.array(actual.se)).all()
    assert (np.abs(mispredicted_values - actual.err) > 8 * np.array(actual.se)).all()


def test_remark_4_a_regular_design_has_the_squared_length_in_d():
    model = load_model("case_c")
    constants = centroid_constants(model)
    expected = constants.alpha[0].value * model.noise_variances[0] * model.kernel.kappa * 100**2
    assert constants.d[0][0].value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("noise", ["uniform", "exponential"])
def test_noise_distribution_has_negligible_effect_on_the_actual_error(noise):
    model = load_model("regime_i")
    other = replace(model, populations=tuple(replace(p, noise=DISTRIBUTIONS[noise]) for p in model.populations))
    [actual] = actual_errors(other, [(0.1, 0.1)], se=2e-3, runner=SERIAL)
    assert centroid_constants(other) == centroid_constants(model)
    assert (np.abs(np.array(exact_error(model, 0.1, 0.1), dtype=float) - actual.err) < 4 * np.array(actual.se)).all()
