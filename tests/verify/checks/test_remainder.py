"""The verdict on a remainder, where it could wrongly refute a correct expansion."""

from pathlib import Path

import numpy as np
import pytest

from numerics.execution.runner import Runner
from theory.core.estimates import Estimate
from theory.model.file.loading import build_model, load_model
from theory.predictions.centroid.constants import centroid_constants
from verify.checks.remainder import (
    STEPS,
    PathPoint,
    compute_error_path,
    evaluate_centroid_remainder,
    evaluate_remainder,
    limit_bandwidth,
)
from verify.core.verdicts import Verdict
from verify.measurement.centroid import to_grid_model

MODELS = Path(__file__).parents[2] / "reference" / "models"
BANDWIDTHS = 0.064 / np.array(STEPS)


def build_with_mean(mean):
    population = {"prior": 0.5, "curves": 20, "components": [{"variance": 1, "shape": "1"}], "noise_sd": 1}
    populations = [population | {"mean": "0"}, population | {"mean": mean}]
    return build_model(interval=[0, 1], design={"kind": "grid", "points": 100_000}, population=populations)


def evaluate_ratios(mean, ratios):
    """The verdict on remainders `ratios` · h², beside kept terms of size h²."""
    model = build_with_mean(mean)
    path = [PathPoint(model, h, 1.0, (Estimate(0.2), Estimate(0.2))) for h in BANDWIDTHS]
    remainders = np.column_stack(2 * [ratios * BANDWIDTHS**2])
    return evaluate_remainder(path, remainders, 0 * remainders, len(path) * [1.0]).verdict


@pytest.mark.parametrize(
    ("limit", "expected"), [(0.0, Verdict.CONFIRMED), (0.001, Verdict.CONFIRMED), (0.02, Verdict.REFUTED)]
)
def test_limit_is_refuted_only_beyond_the_margin(limit, expected):
    assert evaluate_ratios("1 + t^2", limit + 0.01 * BANDWIDTHS) == expected


@pytest.mark.parametrize("power", [0.02, 0.05, 0.1, 0.3])
def test_fractional_power_is_not_refuted(power):
    assert evaluate_ratios(f"1 + t^{1 + power}", BANDWIDTHS**power) == Verdict.INCONCLUSIVE


def test_bandwidth_is_limited_by_oscillation_but_not_by_a_kink():
    assert limit_bandwidth(build_with_mean("t + sin(400*t)/5"), 0.005, 60_000) == pytest.approx(0.001, rel=0.05)
    assert limit_bandwidth(build_with_mean("abs(t - 0.4)"), 0.005, 60_000) == 0.005


@pytest.mark.slow
@pytest.mark.parametrize("name", ["brownian_bridge", "fourier_40", "matern_3_2", "normal_design", "ornstein_uhlenbeck"])
def test_remainder_of_the_centroid_is_confirmed_on_the_reference_models(name):
    model = to_grid_model(load_model(MODELS / f"{name}.toml"))
    constants = centroid_constants(model)
    path = compute_error_path(model, constants, 0.01, runner=Runner(jobs=1))
    assert evaluate_centroid_remainder(path, constants).verdict == Verdict.CONFIRMED
