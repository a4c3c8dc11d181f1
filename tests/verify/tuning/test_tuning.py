"""The statistical validity of `tune_curves`: the error, its interval, and the regime."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from numerics import read_curves
from numerics.data.curves import Curves
from numerics.data.dataset import Dataset
from numerics.data.synthetic import draw_curves
from numerics.estimation.model import estimate_model
from numerics.execution.runner import Runner
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.training import train_classifier
from theory.core.errors import InputError
from theory.model.file.loading import load_model
from verify.core.theory_selection import predict_constants
from verify.tuning.curve_tuning import tune_curves
from verify.tuning.diagnosis import diagnose_curves
from verify.tuning.nested import run_nested_cv

T = np.linspace(0, 1, 12)
RUNNER = Runner(jobs=1)
BANDWIDTHS = {"h": ["none", 0.2, 0.6], "h1": ["none", 0.2, 0.6]}
CONFIG = TrainingConfig(**BANDWIDTHS, priors="equal")


def draw_sample(rng, sizes, signal):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    values = signal * labels[:, None] * np.sin(3 * T) + rng.normal(size=(len(labels), len(T)))
    return Curves.from_matrix(T, values), labels


def run_nested(curves, labels, *, ids=None, folds=5, **options):
    ids = list(map(str, range(len(labels)))) if ids is None else ids
    priors = np.bincount(labels) / len(labels)
    return run_nested_cv(
        curves, labels, {"x": replace(CONFIG, **options)}, priors=priors, ids=ids, folds=folds, runner=RUNNER
    )


def exceeds_nominal_rate(misses, trials):
    """Return whether a probability of 5% is rejected at the level 0.001."""
    return binom.sf(misses - 1, trials, 0.05) < 0.001


def compute_standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))


def test_nested_error_is_unbiased_on_noise_unlike_the_selected_minimum():
    rng = np.random.default_rng(0)
    errors = []
    minima = []
    for _ in range(25):
        curves, labels = draw_sample(rng, (15, 15), signal=0)
        errors.append(run_nested(curves, labels).compute_error("x"))
        minima.append(train_classifier(curves, labels, CONFIG, jobs=1).validation.best().error)
    values = [error.value for error in errors]
    assert abs(np.mean(values) - 0.5) < 3 * compute_standard_error(values)
    assert 0.5 - np.mean(minima) > 3 * compute_standard_error(values)
    assert not exceeds_nominal_rate(sum(not error.low <= 0.5 <= error.high for error in errors), len(errors))


def test_the_interval_covers_the_error_on_new_curves():
    rng = np.random.default_rng(1)
    misses = 0
    trials = 30
    new, truth = draw_sample(rng, (2000, 3000), signal=0.7)
    for _ in range(trials):
        curves, labels = draw_sample(rng, (20, 30), signal=0.7)
        actual = (train_classifier(curves, labels, CONFIG, jobs=1).rule.predict(new, jobs=1) != truth).mean()
        error = run_nested(curves, labels).compute_error("x")
        misses += not error.low <= actual <= error.high
        assert error.high - error.low < 0.4
    assert not exceeds_nominal_rate(misses, trials)


@pytest.mark.parametrize("perturbation_size", [0, 0.01], ids=["copies", "one id"])
def test_repeated_curves_do_not_leak_between_folds(perturbation_size):
    rng = np.random.default_rng(2)
    curves, labels = draw_sample(rng, (8, 8), signal=0)
    source = np.tile(np.arange(16), 6)
    repeated = curves.take(source)
    repeated = replace(repeated, y=repeated.y + perturbation_size * rng.normal(size=len(repeated.y)))
    result = run_nested(
        repeated, labels[source], ids=source.astype(str) if perturbation_size else None, classifier="centroid"
    )
    assert result.effective_size == pytest.approx(run_nested(curves, labels).effective_size)
    assert result.compute_error("x").high > 0.5
    if perturbation_size:  # without the ids, the repeats leak into the test folds
        assert run_nested(repeated, labels[source], classifier="centroid").compute_error("x").high < 0.5


def test_result_is_invariant_to_curve_order_and_test_curves():
    rng = np.random.default_rng(3)
    curves, labels = draw_sample(rng, (12, 15), signal=1)
    order = rng.permutation(27)
    test = Dataset.of(*draw_sample(rng, (5, 5), signal=-3))
    first = tune_curves(Dataset.of(curves, labels), **BANDWIDTHS, folds=3, runner=RUNNER)
    second = tune_curves(
        Dataset.of(curves.take(order), labels[order]), test, **BANDWIDTHS, folds=3, runner=Runner(jobs=2)
    )
    assert first.classifier.description == second.classifier.description
    assert first.error.value == pytest.approx(second.error.value)
    assert second.test.accuracy == (first.classifier.predict(test).labels == test.labels).mean()


@pytest.mark.parametrize("sizes", [(14, 15), (12, 12, 13)])
def test_worker_process_gives_the_same_result(pooled_runner, sizes):
    data = Dataset.of(*draw_sample(np.random.default_rng(7), sizes, signal=1))
    baseline, parallel = (tune_curves(data, **BANDWIDTHS, folds=3, runner=runner) for runner in (RUNNER, pooled_runner))
    assert baseline.classifier.to_json() == parallel.classifier.to_json()
    assert (baseline.pair, baseline.diagnosis.c1) == (parallel.pair, parallel.diagnosis.c1)
    np.testing.assert_equal(baseline.nested.predicted, parallel.nested.predicted)


def test_whole_sample_error_is_raised_before_a_fold_error(monkeypatch):
    data = Dataset.of(*draw_sample(np.random.default_rng(8), (6, 6), signal=1))
    with pytest.raises(InputError, match=r"^with \d+ curve\(s\) held out"):
        tune_curves(data, classifier="qda", components=5, h="none", h1="none", folds=3)
    monkeypatch.setattr(
        "verify.tuning.curve_tuning.train_classifier",
        lambda *arguments, **options: time.sleep(0.2) or train_classifier(*arguments, **options),
    )
    with pytest.raises(InputError, match=r"^classifier: unknown"):
        tune_curves(data, classifier="lda")


@pytest.mark.parametrize(("priors", "weights"), [("frequencies", [0.2, 0.8]), ("equal", [0.5, 0.5]), ([0.9, 0.1],) * 2])
def test_the_error_weighs_the_classes_by_their_priors(priors, weights):
    data = Dataset.of(*draw_sample(np.random.default_rng(4), (10, 40), signal=0.5))
    result = tune_curves(data, **BANDWIDTHS, priors=priors, folds=3, runner=RUNNER)
    confusion = result.nested.compute_confusion("tuned")
    assert result.error.value == pytest.approx((1 - confusion.diagonal() / [10, 40]) @ weights)
    assert result.diagnosis.estimated.priors == pytest.approx(weights)


def test_diagnosis_uses_the_two_most_confused_classes():
    curves, labels = draw_sample(np.random.default_rng(5), (12, 12, 20), signal=0)
    curves = replace(curves, y=curves.y + 10 * np.repeat(labels == 2, len(T)))
    assert tune_curves(Dataset.of(curves, labels), **BANDWIDTHS, folds=3, runner=RUNNER).pair == (0, 1)


def test_classes_of_two_curves_give_a_classifier_and_no_error():
    result = tune_curves(Dataset.of(*draw_sample(np.random.default_rng(6), (2, 2), signal=9)), runner=RUNNER)
    assert (result.error, result.diagnosis) == (None, None)
    assert result.classifier.predict(result.data).accuracy == 1


@pytest.mark.parametrize(
    ("labels", "message"), [([0, 0, 1], "one for each of the 4"), ([0, 0, 1, np.nan], "curve 3: the label is missing")]
)
def test_invalid_labels_of_in_memory_curves_are_rejected(labels, message):
    with pytest.raises(InputError, match=message):
        tune_curves(Dataset.of(Curves.from_matrix(T, np.ones((4, len(T)))), labels))


def diagnose_model(model, seed=0, transform=lambda curves: curves):
    data = draw_curves(model, seed=seed)
    return diagnose_curves(estimate_model(transform(data.curves), data.labels == "1", kernel=model.kernel.name))


@pytest.mark.parametrize("regime", ["i", "ii", "iii", "iv"])
def test_large_sample_recovers_the_regime_and_its_constants(regime):
    model = load_model(f"regime_{regime}").resized(curves=600, points=100)
    result = diagnose_model(model)
    truth = predict_constants(model).overall
    assert (result.regime.name, result.caveats) == (regime, ())
    for name in ("c", "c1", "d"):
        estimate = getattr(result, name)
        assert abs(estimate.value - getattr(truth, name).value) < estimate.high - estimate.low  # 4 standard errors


def test_the_intervals_allow_for_a_peak_that_the_basis_flattens():
    model = load_model("case_b").resized(curves=100)
    trials = 30
    truth = predict_constants(model).overall.c.value
    intervals = [diagnose_model(model, seed).c for seed in range(trials)]
    assert np.isfinite([x.high for x in intervals]).mean() > 0.5
    assert not exceeds_nominal_rate(sum(not x.low <= truth <= x.high for x in intervals), trials)


def test_a_peak_too_narrow_for_any_basis_leaves_the_curvature_unbounded():
    def add_spike(curves):
        second = np.arange(len(curves.y)) >= len(curves.y) / 2
        return replace(curves, y=curves.y + 5 * second * np.exp(-(((curves.t - 0.4) / 0.005) ** 2)))

    result = diagnose_model(load_model("regime_i").resized(curves=100, points=200), transform=add_spike)
    assert (result.c.high, result.c1.low, result.regime.name) == (np.inf, -np.inf, "undecided")
    assert "finer detail" in " ".join(result.caveats)


def test_the_constants_are_those_of_the_saved_model():
    result = diagnose_model(load_model("random_design").resized(curves=(30, 20), points=30))
    saved = predict_constants(result.estimated.model()).overall
    assert [x.value for x in (result.c, result.c1, result.d)] == pytest.approx(
        [x.value for x in (saved.c, saved.c1, saved.d)], rel=1e-6
    )


def test_regime_is_undecided_when_the_constants_are_zero():
    model = load_model("pure_rescaling").resized(curves=50, points=40)  # c1 = d = 0
    trials = 20
    assert not exceeds_nominal_rate(
        sum(diagnose_model(model, seed).regime.name != "undecided" for seed in range(trials)), trials
    )


def test_regime_is_undecided_for_pure_noise():
    rng = np.random.default_rng(7)
    trials = 20
    result = [diagnose_curves(estimate_model(*draw_sample(rng, (30, 30), signal=0))) for _ in range(trials)]
    assert not exceeds_nominal_rate(sum(x.regime.name != "undecided" for x in result), trials)
    assert not exceeds_nominal_rate(sum(x.estimated.equal_means_p <= 0.05 for x in result), trials)
    assert not exceeds_nominal_rate(sum(np.isfinite([x.c.low, x.c1.low, x.d.low]).any() for x in result), trials)


@pytest.mark.parametrize(
    ("size", "transform", "caveat"),
    [
        ({"curves": 6}, lambda x: x, "fewer than 10 curves"),
        ({"points": 8}, lambda x: x, "densely observed"),
        ({}, lambda x: replace(x, t=x.t + 3 * (x.t > 0.5)), "has no point"),
        ({}, lambda x: replace(x, y=np.convolve(x.y, np.ones(3), "same")), "residuals are correlated"),
    ],
)
def test_violated_assumptions_are_reported_as_caveats(size, transform, caveat):
    result = diagnose_model(
        load_model("regime_i").resized(**{"curves": 100, "points": 200} | size), transform=transform
    )
    assert result.regime.name == "undecided"
    assert caveat in " ".join(result.caveats)


@pytest.mark.parametrize("max_held_out", [10, 4000])
@pytest.mark.parametrize("h1", ["plug-in", 0.4])
def test_fixed_h1_gives_the_same_criterion_as_among_candidates(monkeypatch, max_held_out, h1):
    monkeypatch.setattr("numerics.model_selection.training.MAX_HELD_OUT", max_held_out)
    rng = np.random.default_rng(9)
    curves, labels = draw_sample(rng, (14, 13), signal=1)
    order = rng.permutation(27)
    baseline, with_other_candidates = (
        train_classifier(curves.take(order), labels[order], replace(CONFIG, h=["plug-in", 0.2], h1=x))
        for x in (h1, [h1, 0.7])
    )
    np.testing.assert_allclose(
        baseline.validation.criterion[..., 0], with_other_candidates.validation.criterion[..., 0], rtol=1e-9
    )


def test_pure_noise_is_not_reported_as_separated_classes():
    data = read_curves(Path(__file__).parents[2] / "reference" / "files" / "replicated_noise.csv")
    diagnosis = tune_curves(data, folds=2, classifier="centroid").diagnosis
    assert not any("far apart" in caveat for caveat in diagnosis.caveats)
    assert (diagnosis.limit.high, diagnosis.optimum) == (0.5, None)
