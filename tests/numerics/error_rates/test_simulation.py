from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, chi2

from numerics.error_rates.engine_selection import actual_errors
from numerics.error_rates.engines import simulation
from numerics.error_rates.node_rules import build_simulation_nodes
from numerics.execution.runner import Runner
from theory.core.errors import InputError
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.loading import load_model
from theory.model.kernels import KERNELS

STANDARD_ERRORS = 4
PAIRS = [(0.1, 0.15), (0.02, 0.3), (0.3, 0.02)]


def build_small_model(name, **design):
    model = load_model(name).resized(points=30, curves=(8, 5))
    return replace(model, design=replace(model.design, **design))


def assert_agree(first, second):
    for one, other in zip(first, second, strict=True):
        assert (np.abs(np.subtract(one.err, other.err)) <= STANDARD_ERRORS * np.hypot(one.se, other.se)).all()


def test_exact_simulated_and_literal_errors_agree_on_a_grid():
    model = build_small_model("wrong_regime")
    exact = actual_errors(model, PAIRS)
    assert exact[0].method == "exact"
    assert_agree(exact, actual_errors(model, PAIRS, method="simulate", se=3e-4))
    assert_agree(exact, actual_errors(model, PAIRS, method="literal", se=3e-3))


def test_the_integration_nodes_do_not_bias_a_precise_simulation():
    model = replace(load_model("regime_i").resized(points=48, curves=200), kernel=KERNELS["uniform"])
    assert_agree(*(actual_errors(model, [(0.023, 0.023)], method=method, se=3e-5) for method in ("exact", "simulate")))


@pytest.mark.parametrize("kind", ["random", "jittered"])
@pytest.mark.slow
def test_simulated_and_literal_errors_agree_on_own_points(kind):
    model = build_small_model("random_design", kind=kind)
    simulated = actual_errors(model, PAIRS, se=1e-3)
    assert simulated[0].method == "simulate"
    assert max(max(rate.se) for rate in simulated) <= 1e-3
    assert_agree(simulated, actual_errors(model, PAIRS, method="literal", se=4e-3, seed=1))


@pytest.mark.parametrize("method", ["simulate", "literal"])
def test_intervals_cover_95_percent_of_the_time(method):
    model = load_model("regime_i").resized(points=12, curves=10)
    run_count = 200 if method == "simulate" else 40
    expected = actual_errors(model, [(0.3, 0.3)])[0].overall
    rates = [
        actual_errors(model, [(0.3, 0.3)], method=method, se=0.1, seed=seed, runner=Runner(jobs=1))[0]
        for seed in range(run_count)
    ]
    z = np.array([(rate.overall - expected) / rate.overall_se for rate in rates])
    low, high = binom.interval(0.999, run_count, 0.95)
    assert low <= (np.abs(z) < 1.96).sum() <= high
    low, high = chi2.interval(0.999, run_count)
    assert low <= z @ z <= high


def test_a_seed_gives_the_same_numbers_on_any_number_of_workers():
    model = build_small_model("random_design")
    one, two, other = (
        actual_errors(model, PAIRS, se=2e-3, seed=seed, runner=Runner(jobs=jobs))
        for seed, jobs in ((7, 1), (7, 2), (8, 1))
    )
    assert one == two != other


def test_bandwidths_share_their_random_numbers():
    near, far = actual_errors(build_small_model("random_design"), [(0.2, 0.2), (0.2, 0.2001)], se=0.01)
    assert abs(near.overall - far.overall) < near.overall_se / 20


def test_an_unreachable_standard_error_raises_input_error():
    with pytest.raises(InputError, match="past its limit"):
        actual_errors(build_small_model("random_design"), PAIRS, se=1e-9)


@pytest.mark.parametrize(
    ("kind", "scores", "noise"),
    [("grid", "uniform", "gaussian"), ("grid", "gaussian", "exponential"), ("random", "laplace", "uniform")],
)
def test_simulated_and_literal_errors_agree_under_other_distributions(kind, scores, noise):
    model = build_small_model("three_cosines", kind=kind)
    model = replace(
        model,
        populations=tuple(
            replace(p, scores=DISTRIBUTIONS[scores], noise=DISTRIBUTIONS[noise]) for p in model.populations
        ),
    )
    pairs = [(0.1, 0.15), (0.1, 0.03)]
    assert_agree(actual_errors(model, pairs, se=1e-3), actual_errors(model, pairs, method="literal", se=4e-3))


def test_on_a_grid_a_billion_gaussian_curves_cost_no_more_than_a_few():
    model = build_small_model("wrong_regime").resized(curves=10**9)
    assert_agree(*(actual_errors(model, [(0.1, 0.15)], method=method, se=1e-6) for method in ("exact", "simulate")))


@pytest.mark.parametrize("points", [754, 900, 1508])
def test_the_nodes_do_not_alias_a_fine_grid(points):
    nodes = build_simulation_nodes(load_model("regime_i").resized(points=points), [8 / points])
    ripples = np.exp(2j * np.pi * points * np.outer([1, 2, 3], nodes.t))
    assert np.abs(ripples @ nodes.weights).max() < 1e-9


def test_the_work_limit_applies_only_without_se(monkeypatch):
    monkeypatch.setattr(simulation, "DEFAULT_WORK", 1.0)
    model = build_small_model("three_cosines")
    pairs = [(0.2, 0.2)]
    [default] = actual_errors(model, pairs, method="simulate")
    assert max(default.se) > 2 * simulation.ConditionalEngine.default_se
    [requested] = actual_errors(model, pairs, method="simulate", se=max(default.se) / 2)
    assert max(requested.se) <= max(default.se) / 2
