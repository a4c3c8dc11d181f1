import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
import sympy as sp

from numerics.error_rates import exact
from numerics.error_rates.exact import exact_error
from numerics.error_rates.settings import Variances
from tests.oracles import compute_dense_error
from theory.core.errors import InputError
from theory.core.vectorization import s, t
from theory.model.file.loading import load_model
from theory.model.kernels import KERNELS
from theory.predictions.centroid.baseline import baseline_error

REFERENCE = json.loads((Path(__file__).parents[2] / "reference" / "centroid.json").read_text())
CASES = [(name.removesuffix(".toml"), case) for name, entry in REFERENCE.items() for case in entry.get("exact", [])]


@pytest.mark.parametrize(("name", "case"), CASES)
def test_exact_error_matches_the_reference(name, case):
    for result, expected in zip(exact_error(load_model(name), case["h"], case["h1"]), case["err"], strict=True):
        assert result.value == pytest.approx(expected, abs=1e-7)
        assert abs(result.value - expected) <= result.bound + 1e-8  # the reference's own accuracy


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rough", [False, True], ids=["smooth", "brownian"])
def test_exact_error_matches_the_dense_form_on_an_uneven_grid(kernel, rough):
    model = load_model("random_design").resized(points=70, curves=(3, 8))
    first, second = model.populations
    model = replace(
        model,
        design=replace(model.design, kind="grid"),
        kernel=KERNELS[kernel],
        populations=(replace(first, kernel_function=sp.Min(s, t)) if rough else first, second),
    )
    for result, expected in zip(exact_error(model, 0.15, 0.09), compute_dense_error(model, 0.15, 0.09), strict=True):
        assert result.value == pytest.approx(expected, abs=1e-7)


def test_the_wider_tolerance_applies_only_above_the_cosine_threshold(monkeypatch):
    monkeypatch.setattr(exact, "_CHEAP_COSINES", 48)
    model = load_model("regime_i").resized(points=300, curves=5).replace_populations(noise_sd=sp.Integer(20))
    tight = exact_error(model, 0.004, 0.004, tolerance=1e-9)
    [loose] = exact.compute_exact_errors(
        model, 0.004, 0.004, [Variances.from_model(model)], tolerance=1e-9, fallback_tolerance=1e-3
    )
    for result, expected in zip(loose, tight, strict=True):
        assert 100 * expected.bound < result.bound < 1e-3 * max(x.value for x in loose)
        assert abs(result.value - expected.value) <= result.bound
    [smooth] = exact.compute_exact_errors(
        model, 0.3, 0.3, [Variances.from_model(model)], tolerance=1e-4, fallback_tolerance=1e-3
    )
    assert smooth == exact_error(model, 0.3, 0.3, tolerance=1e-4)


def test_20000_points_use_under_1_gb_and_approach_the_unsmoothed_error():
    model = load_model("wrong_regime").resized(points=20_000, curves=10**9)
    tracemalloc.start()
    errors = exact_error(model, 0.005, 0.005)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e9
    constants = REFERENCE["wrong_regime.toml"]["corrected"]
    for k, baseline in enumerate(baseline_error(model)):
        effect = (constants["c"][k] + constants["c1"][k]) * 0.005**2 + constants["u"][k] / 20_000
        assert errors[k].value - baseline.value == pytest.approx(effect, abs=10 * 0.005**3)  # h³ has a factor near 3


@pytest.mark.parametrize(
    ("name", "h", "message"),
    [("random_design", 0.1, "the design is random"), ("case_a", 5, "not Gaussian"), ("regime_i", 0, "positive")],
)
def test_input_errors_name_the_cause(name, h, message):
    with pytest.raises(InputError, match=message):
        exact_error(load_model(name), h, h)
