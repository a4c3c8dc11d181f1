from dataclasses import dataclass, replace

import numpy as np
import pytest

from numerics.classifiers.base import Classifier, Score
from numerics.classifiers.centroid import Centroid
from numerics.classifiers.leave_one_out import HeldOut
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.model_selection.cross_validation import cross_validate, generate_class_scores
from numerics.smoothing.presmoothing import build_trapezoid_nodes
from theory.core.errors import InputError
from theory.core.vectorization import t


@dataclass(frozen=True)
class Doubled(Classifier):
    """A user's own rule, which has no downdate."""

    name = "doubled"

    def from_moments(self, mean, factor, nodes, k):
        return Score(mean, np.array(2.0), factor[:0], np.array(float(np.sum(factor**2))))


def draw_sample(sizes, points, rank=None, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    basis = rng.normal(size=(rank or points, points)) / np.arange(1, (rank or points) + 1)[:, None]
    curves = rng.normal(size=(len(labels), len(basis))) @ basis * (1 + labels[:, None] / 3) + labels[:, None] / 2
    layers = np.array([curves, curves + 0.3 * np.roll(curves, 1, axis=1)])
    return layers, labels, build_trapezoid_nodes(rng.uniform(size=points))


def compute_loo_scores(held_out, training, classifiers):
    return np.array(list(generate_class_scores(held_out, training, classifiers)))


def compute_refit_scores(classifier, test, training, labels, nodes):
    scores = np.empty((labels.max() + 1, *test.shape[:2]))
    for k, i in np.ndindex(len(scores), len(labels)):
        try:
            others = training[(labels == k) & (np.arange(len(labels)) != i)]
            scores[k, :, i] = classifier.fit(others, nodes, k)(test[:, i])
        except InputError:
            return None
    return scores


@pytest.mark.parametrize(
    ("sizes", "points", "rank"),
    [((9, 14), 30, None), ((25, 20), 6, None), ((12, 12), 15, 3), ((5, 7, 6), 8, None), ((2, 6), 5, None)],
    ids=["wide", "tall", "low rank", "three classes", "a class of two"],
)
@pytest.mark.parametrize("duplicates", [False, True])
def test_scores_and_errors_match_the_refit(sizes, points, rank, duplicates):
    layers, labels, nodes = draw_sample(sizes, points, rank)
    if duplicates:
        first, second = np.flatnonzero(labels == 1)[:2]
        layers[:, first] = layers[:, second]
    priors = tuple(np.array(sizes) / sum(sizes))
    classifiers = [
        Centroid(),
        Doubled(),
        *(ScaledCentroid(scale, priors) for scale in (None, 1 + t, priors)),
        *(QDA(p) for p in range(1, 9)),
        QDA(2, priors),
    ]
    result = cross_validate(layers, layers, labels, nodes, classifiers, priors=priors)
    for j, training in enumerate(layers):
        scores = compute_loo_scores(HeldOut(layers, np.arange(len(labels)), labels, nodes), training, classifiers)
        for c, classifier in enumerate(classifiers):
            expected = compute_refit_scores(classifier, layers, training, labels, nodes)
            if expected is None:
                assert np.isnan(result.error[c, :, j]).all(), classifier
            else:
                np.testing.assert_allclose(scores[:, c], expected, rtol=1e-7, atol=1e-7, err_msg=str(classifier))
                np.testing.assert_allclose(result.error[c, :, j], (expected.argmin(axis=0) != labels).mean(axis=1))


@pytest.mark.parametrize("sizes", [(3, 14), (12, 2, 9), (5, 11, 11)])
@pytest.mark.parametrize("order", ["mixed", "sorted"])
def test_covariance_fallback_matches_the_refit(sizes, order):
    layers, labels, nodes = draw_sample(sizes, 20)
    labels = np.sort(labels) if order == "sorted" else labels
    classifier = QDA(4)
    reference_class = np.argmax(sizes)
    scores = compute_loo_scores(
        HeldOut(layers, np.arange(len(labels)), labels, nodes, covariance_fallback=True), layers[1], [classifier]
    )[:, 0]
    for k, i in np.ndindex(len(sizes), len(labels)):
        own, reference_curves = (layers[1][(labels == j) & (np.arange(len(labels)) != i)] for j in (k, reference_class))
        score = replace(classifier.fit(reference_curves if sizes[k] < 6 else own, nodes, k), mean=own.mean(axis=0))
        np.testing.assert_allclose(scores[k, :, i], score(layers[:, i]), rtol=1e-7)


@pytest.mark.parametrize(("size", "points"), [(300, 600), (500, 280)], ids=["wide", "tall"])
@pytest.mark.parametrize("noise", [0, 1], ids=["falling spectrum", "flat spectrum"])
def test_merged_eigenvalues_match_the_refit(size, points, noise):
    layers, labels, nodes = draw_sample((size, size), points)
    layers += noise * np.random.default_rng(1).normal(size=layers.shape[1:])
    rows = np.flatnonzero(labels == 0)[:12]
    classifier = QDA(20)
    result = next(generate_class_scores(HeldOut(layers[:, rows], rows, labels, nodes), layers[1], [classifier]))[0]
    others = (layers[1, (labels == 0) & (np.arange(len(labels)) != i)] for i in rows)
    expected = np.transpose([classifier.fit(x, nodes, 0)(layers[:, i]) for i, x in zip(rows, others, strict=True)])
    # A score is about χ² on p degrees of freedom; the error must be lost beside that spread.
    assert 0 < np.abs(result - expected).max() < 0.02 * np.sqrt(2 * classifier.components)


@pytest.mark.parametrize("criterion", ["count", "smoothed"])
@pytest.mark.parametrize(("unit", "level"), [(1e-30, 0), (1e30, 0), (1, 1e7)])
def test_criterion_is_invariant_to_scale_and_offset_of_y(criterion, unit, level):
    layers, labels, nodes = draw_sample((15, 20), 12)
    arguments = labels, nodes, [Centroid(), ScaledCentroid(), QDA(3)]
    transformed = layers * unit + level
    np.testing.assert_allclose(
        cross_validate(transformed, transformed, *arguments, criterion=criterion).criterion,
        cross_validate(layers, layers, *arguments, criterion=criterion).criterion,
        atol=1e-6,
    )


def test_holding_out_some_curves_still_trains_on_all():
    layers, labels, nodes = draw_sample((15, 20), 12)
    rows = np.arange(0, 35, 3)
    classifiers = [Centroid(), ScaledCentroid(), QDA(3)]
    all_scores = compute_loo_scores(HeldOut(layers, np.arange(35), labels, nodes), layers[1], classifiers)
    np.testing.assert_allclose(
        compute_loo_scores(HeldOut(layers[:, rows], rows, labels, nodes), layers[1], classifiers), all_scores[..., rows]
    )


def test_tied_scores_give_error_one_half_with_equal_priors():
    layers = np.zeros((1, 10, 4))
    labels = np.array([0] * 8 + [1] * 2)
    nodes = build_trapezoid_nodes(range(4))
    for criterion in ("count", "smoothed"):
        result = cross_validate(layers, layers, labels, nodes, [Centroid()], criterion=criterion)
        assert result.error.item() == result.criterion.item() == 0.5


def test_best_returns_the_first_minimum_for_the_name():
    layers, labels, nodes = draw_sample((9, 14), 30)
    twice = np.concatenate([layers, layers])
    result = cross_validate(twice, twice, labels, nodes, [Centroid(), QDA(20), QDA(1), QDA(2)])
    best = result.best("qda")
    assert (best.classifier.name, best.error) == ("qda", result.error[2:].min())
    assert max(best.h_index, best.h1_index) < 2
    with pytest.raises(InputError, match="no scaled"):
        result.best("scaled")


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([0] * 6, "one class"), ([0] * 5 + [1], "class 1 has 1"), ([0.5] * 6, "whole"), ([0, 0, 1, 1], "shape")],
)
def test_invalid_labels_are_rejected(labels, cause):
    layers, _, nodes = draw_sample((3, 3), 4)
    with pytest.raises(InputError, match=cause):
        cross_validate(layers, layers, labels, nodes, [Centroid()])
