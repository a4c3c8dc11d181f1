"""User-defined classifiers and smoothers in `cross_validate`, `CurveClassifier` and `tune_curves`."""

import inspect
import pickle
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from numerics import QDA, Centroid, CurveClassifier, Curves, Dataset, Layout, Runner, ScaledCentroid, cross_validate
from numerics.classifiers.base import Classifier, Score
from numerics.classifiers.leave_one_out import HeldOut
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.cross_validation import generate_class_scores
from numerics.smoothing.base import MatrixOperator, Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import build_trapezoid_nodes
from theory import InputError
from verify import load_classifier, tune_curves
from verify.pages.tuning.tuning_page import build_tuning_page, serialize_tuning

T = np.linspace(0, 1, 12)
NODES = build_trapezoid_nodes(T)
LABELS = np.arange(24) % 2
VALUES = 1.5 * np.outer(LABELS, np.sin(3 * T)) + np.random.default_rng(0).normal(size=(24, 12))
DATA = Dataset.of(Curves.from_matrix(T, VALUES), LABELS)
OPTIONS = {"h": [0.1, 0.3], "h1": 0.2, "folds": 3, "runner": Runner(jobs=1)}


@dataclass(frozen=True)
class PooledLDA(Classifier):
    """Fits all classes at once, and has candidates."""

    ridge: float = 1.0

    @classmethod
    def generate_candidates(cls, class_sizes, node_count):
        return [cls(1.0), cls(0.1)]

    def fit_classes(self, samples, nodes):
        residuals = np.concatenate([curves - curves.mean(axis=-2, keepdims=True) for curves in samples], axis=-2)
        covariance = residuals.mT @ residuals / residuals.shape[-2] + self.ridge * np.eye(len(nodes.t))
        directions = np.linalg.inv(np.linalg.cholesky(covariance))
        zeros = np.zeros(residuals.shape[:-2])
        return tuple(Score(curves.mean(axis=-2), zeros, directions, zeros) for curves in samples)


class AsymmetricClassifier(Classifier):
    """Defines only `from_moments`. The classes have different numbers of directions."""

    def from_moments(self, mean, factor, nodes, k):
        return (ScaledCentroid(), QDA(1))[k].from_moments(mean, factor, nodes, k)


class QDASubclass(QDA):
    pass


class NadarayaWatson(Smoother):
    def build_operator(self, points, targets, bandwidth):
        weights = np.exp(-0.5 * (np.subtract.outer(targets, points) / bandwidth) ** 2)
        return MatrixOperator(weights / weights.sum(axis=1, keepdims=True))


def smooth_values(bandwidth):
    return NODES.to_coordinates(VALUES @ NadarayaWatson().build_operator(T, T, bandwidth).matrix.T)


def compute_refit_error(classifier, test, training):
    predicted = []
    for index in range(len(LABELS)):
        is_kept = np.arange(len(LABELS)) != index
        scores = classifier.fit_classes([training[is_kept & (k == LABELS)] for k in (0, 1)], NODES)
        predicted.append(np.argmin([score(test[[index]]) for score in scores]))
    return np.mean(predicted != LABELS)


@pytest.mark.parametrize("classifier", [PooledLDA(0.1), AsymmetricClassifier(), Centroid()], ids=lambda x: x.name)
def test_leave_one_out_errors_match_an_explicit_refit(classifier):
    layers = np.array([smooth_values(h) for h in (0.02, 0.5)])
    expected = [[compute_refit_error(classifier, test, training) for training in layers] for test in layers]
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(cross_validate(layers, layers, LABELS, NODES, [classifier]).error[0], expected)
    estimator = CurveClassifier(classifier, smoother=NadarayaWatson(), h=[0.02, 0.5], h1=[0.02, 0.5], t=T)
    np.testing.assert_allclose(estimator.fit(VALUES, LABELS).training_.validation.error[0], expected)


def test_names_and_classes_expand_to_their_candidates():
    result = cross_validate(VALUES[None], [VALUES], LABELS, NODES, ["scaled", PooledLDA, QDA(3)])
    assert result.classifiers == (ScaledCentroid(), PooledLDA(1.0), PooledLDA(0.1), QDA(3))
    assert result.best("PooledLDA").classifier in result.classifiers[1:3]


def test_refit_applies_the_covariance_fallback_as_the_downdate_does():
    labels = (np.arange(24) < 3).astype(int)
    held_out = HeldOut(VALUES[None], np.arange(24), labels, NODES, covariance_fallback=True)
    for refit, downdate in generate_class_scores(held_out, VALUES, [QDASubclass(4), QDA(4)]):
        assert np.isfinite(refit).all()
        np.testing.assert_allclose(refit, downdate, rtol=1e-7)


def test_estimator_with_extensions_can_be_cloned_and_pickled():
    estimator = CurveClassifier(PooledLDA, smoother=NadarayaWatson(), h1=0.2, t=T)
    assert cross_val_score(estimator, VALUES, LABELS, cv=2, error_score="raise").mean() > 0.75
    expected = estimator.fit(VALUES, LABELS).decision_function(VALUES)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).decision_function(VALUES), expected)


def test_estimator_declares_the_options_and_defaults_of_training_config():
    parameters = inspect.signature(CurveClassifier).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items() if name not in ("t", "n_jobs")}
    assert defaults == {field.name: field.default for field in fields(TrainingConfig)}


@pytest.mark.parametrize("classifier", [PooledLDA(), AsymmetricClassifier(), QDASubclass(1)], ids=lambda x: x.name)
def test_tuned_user_classifier_has_no_expansion_and_can_be_saved(classifier, tmp_path):
    result = tune_curves(DATA, classifier=classifier, **OPTIONS)
    assert result.no_expansion == f"No expansion is known for the classifier {type(classifier).__name__}."
    assert result.no_expansion in build_tuning_page(result, Path(), Layout()).blocks
    result.classifier.save(tmp_path / "classifier.json")
    expected = result.classifier.rule.compute_scores(DATA.curves)
    np.testing.assert_allclose(load_classifier(tmp_path).rule.compute_scores(DATA.curves), expected)


def test_tuned_user_smoother_has_no_expansion_and_cannot_be_saved(tmp_path):
    result = tune_curves(DATA, classifier="centroid", smoother=NadarayaWatson(), **OPTIONS)
    assert result.error.high < 0.5
    assert result.diagnosis is None
    assert result.no_expansion == "No expansion is known for the smoother NadarayaWatson."
    assert result.no_expansion in build_tuning_page(result, Path(), Layout()).blocks
    assert list(serialize_tuning(result)["alternatives"]) == ["none"]
    with pytest.raises(InputError, match="NadarayaWatson cannot be saved"):
        result.classifier.save(tmp_path / "classifier.json")
    assert not list(tmp_path.iterdir())


def test_builtin_instances_are_equivalent_to_their_names():
    by_name = tune_curves(DATA, classifier="centroid", kernel="gaussian", **OPTIONS)
    by_instance = tune_curves(DATA, classifier=Centroid(), smoother=LocalLinear("gaussian"), **OPTIONS)
    assert by_instance.no_expansion is None
    assert by_instance.classifier.to_json() == by_name.classifier.to_json()
    assert by_instance.diagnosis.c1 == by_name.diagnosis.c1


def test_score_subclass_cannot_be_saved():
    class ScoreSubclass(Score):
        pass

    rule = CurveClassifier("centroid", h=2, h1=2).fit(VALUES, LABELS).training_.rule
    with pytest.raises(InputError, match="subclass of Score"):
        replace(rule, classes=tuple(ScoreSubclass(**vars(score)) for score in rule.classes)).serialize()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifier": QDA(2), "components": 3}, "components: does not apply to a Classifier instance"),
        ({"classifier": PooledLDA, "scale": "t"}, "scale: applies only"),
        ({"classifier": object()}, "classifier: unknown"),
        ({"smoother": NadarayaWatson(), "kernel": "gaussian"}, "kernel: does not apply to a Smoother instance"),
        ({"smoother": NadarayaWatson(), "h": "plug-in"}, "no 'plug-in' rule"),
        ({"smoother": NadarayaWatson}, "smoother: expected"),
        ({"interval": (0, 0.5)}, "interval: applies only"),
    ],
)
def test_conflicting_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        tune_curves(DATA, **OPTIONS | options)
