"""The engines for the scaled centroid and QDA, against the exact error and against the literal simulation."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.engine_selection import actual_errors, simulate_whole_curve_error
from numerics.error_rates.engines.simulation import select_conditional_sampler
from numerics.error_rates.monte_carlo import Replicates, run_replicates
from numerics.error_rates.samplers.curve_sampler import CurveSampler
from numerics.error_rates.samplers.gaussian_sampler import GaussianSampler, LargeSampleSampler
from numerics.error_rates.tail_probabilities import compute_tail_probabilities
from numerics.execution.runner import Runner
from theory.core.errors import InputError
from theory.core.vectorization import t
from theory.integration.quadratic_form import QuadraticForm
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.loading import build_model, load_model
from theory.model.kernels import KERNELS

STANDARD_ERRORS = 4
PAIRS = [(0.08, 0.3), (0.3, 0.08)]
RUNNER = Runner(jobs=1)


def build_small_model(kind="grid", **changes):
    model = load_model("three_cosines").resized(points=20, curves=(9, 6))
    populations = tuple(replace(population, **changes) for population in model.populations)
    return replace(model, design=replace(model.design, kind=kind, density=1 + t), populations=populations)


def draw_replicates(sampler, count):
    return run_replicates(sampler, seed=0, runner=RUNNER, count=count)


DESIGNS = {
    "grid": lambda: build_small_model(),
    "random": lambda: build_small_model("random"),
    "jittered": lambda: build_small_model("jittered"),
    "unequal points": lambda: build_small_model(points=(12, 30)),
    "uniform scores": lambda: build_small_model(scores=DISTRIBUTIONS["uniform"]),
    "skewed": lambda: build_small_model(
        "random", scores=DISTRIBUTIONS["exponential"], noise=DISTRIBUTIONS["exponential"]
    ),
    "general covariance": lambda: build_small_model(
        components=(), kernel_function=load_model("random_design").populations[0].covariance
    ),
}
CASES = [(design, rule) for design in DESIGNS for rule in (ScaledCentroid(), QDA(2))] + [
    ("grid", ScaledCentroid(sp.cos(sp.pi * t), priors=(0.3, 0.7))),
    ("random", ScaledCentroid((1.0, 3.0))),
    ("grid", QDA(1, priors=(0.3, 0.7))),
]


QUICK = {("grid", "scaled"), ("grid", "qda"), ("random", "qda"), ("jittered", "scaled"), ("uniform scores", "scaled")}


@pytest.mark.parametrize(
    ("design", "classifier"),
    [
        pytest.param(
            design, rule, id=f"{design}-{rule.label}", marks=[pytest.mark.slow] * ((design, rule.name) not in QUICK)
        )
        for design, rule in CASES
    ],
)
def test_simulate_matches_literal(design, classifier):
    model = DESIGNS[design]()
    simulated, literal = (
        actual_errors(model, PAIRS, classifier=classifier, method=method, se=se, runner=RUNNER)
        for method, se in (("simulate", 4e-3), ("literal", 6e-3))
    )
    for one, other in zip(simulated, literal, strict=True):
        assert (np.abs(np.subtract(one.err, other.err)) <= STANDARD_ERRORS * np.hypot(one.se, other.se)).all()


@pytest.mark.parametrize(("kernel", "points"), [("epanechnikov", 300), ("uniform", 24)])
def test_the_gaussian_sampler_matches_the_exact_error_of_the_centroid(kernel, points):
    model = replace(load_model("three_cosines").resized(points=points, curves=400), kernel=KERNELS[kernel])
    pairs = [(0.045, 0.2), (0.2, 0.045)]
    result = draw_replicates(GaussianSampler(model, pairs, CENTROID), 64)
    assert result.se.max() < 1e-4
    assert (np.abs(result.mean - [x.err for x in actual_errors(model, pairs)]) <= STANDARD_ERRORS * result.se).all()


def test_the_two_samplers_agree_if_the_classes_differ_only_in_noise():
    populations = [
        {"prior": 0.5, "curves": 30, "mean": "t", "components": [{"variance": 0.01, "shape": "1"}], "noise_sd": sd}
        for sd in (1, 1.3)
    ]
    model = build_model(interval=[0, 1], design={"kind": "grid", "points": 120}, population=populations)
    rule = ScaledCentroid((0.1, 0.16))
    pairs = [(0.06, 0.2)]
    assert isinstance(select_conditional_sampler(model, pairs, rule), GaussianSampler)
    one, other = (
        draw_replicates(GaussianSampler(model, pairs, rule), 100),
        draw_replicates(CurveSampler(model, pairs, rule), 100),
    )
    assert (np.abs(one.mean - other.mean) <= STANDARD_ERRORS * np.hypot(one.se, other.se)).all()


@pytest.mark.parametrize("classifier", [ScaledCentroid(), QDA(2)], ids=["scaled", "qda"])
def test_surrogate_curves_preserve_the_effect_of_h1(classifier):
    model = load_model("three_cosines").resized(points=700, curves=80)
    pairs = [(0.05, 0.02), (0.05, 0.04)]
    one, other = (
        Replicates(np.diff(draw_replicates(kind(model, pairs, classifier), 24).values, axis=1))
        for kind in (GaussianSampler, LargeSampleSampler)
    )
    assert (np.hypot(one.se, other.se) < 0.02 * np.abs(one.mean)).all()
    assert (np.abs(one.mean - other.mean) <= STANDARD_ERRORS * np.hypot(one.se, other.se)).all()


def test_the_error_without_smoothing_tends_to_the_reference_limit():
    result = simulate_whole_curve_error(load_model("three_cosines").resized(curves=10**8), QDA(2), runner=RUNNER)
    assert result.err == pytest.approx([0.236379, 0.486871], abs=1e-6)


def test_compiled_tails_match_the_bounded_ones():
    rng = np.random.default_rng(0)
    eigenvalues, linear, constants = rng.normal(size=(20, 4)), rng.normal(size=(20, 4)), 6 * rng.normal(size=20)
    expected = [QuadraticForm(*row).compute_tail().value for row in zip(eigenvalues, linear, constants, strict=True)]
    assert compute_tail_probabilities(eigenvalues, linear, constants) == pytest.approx(expected, abs=1e-9)


def build_model_with_variances(*variances):
    components = [{"variance": x, "shape": f"cos({i + 1}*pi*t)"} for i, x in enumerate(variances)]
    populations = [
        {"prior": 0.5, "curves": 10, "mean": mean, "components": components, "noise_sd": 1} for mean in ("0", "t")
    ]
    return build_model(interval=[0, 1], design={"kind": "grid", "points": 30}, population=populations)


@pytest.mark.parametrize("method", ["simulate", "literal"])
@pytest.mark.parametrize(
    ("build_case", "classifier", "cause"),
    [
        (lambda: build_model_with_variances(2, 1), QDA(3), "beyond the rank, 2,"),
        (lambda: build_model_with_variances(3, 2, 1).resized(curves=3), QDA(3), "beyond the sample"),
        (lambda: build_model_with_variances(2, 1, 1), QDA(2), "eigenvalues 2 and 3 .* are tied"),
        (lambda: build_model_with_variances(2, 1).resized(curves=1), ScaledCentroid(), "at least 2 training curves"),
        (lambda: build_model_with_variances(2, 1), ScaledCentroid(sp.cos(3 * sp.pi * t)), "do not vary along"),
        (lambda: replace(build_model_with_variances(2, 1), mean_estimator="pooled"), QDA(1), "centroid only"),
    ],
)
def test_an_undefined_classifier_raises_input_error(build_case, classifier, cause, method):
    with pytest.raises(InputError, match=cause):
        actual_errors(build_case(), PAIRS, classifier=classifier, method=method)
