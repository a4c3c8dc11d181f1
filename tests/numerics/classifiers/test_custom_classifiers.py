"""Quadratic forms and leave-one-out scores must include every term of a `Score`."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from numerics.classifiers.base import Score
from numerics.classifiers.leave_one_out import HeldOut
from numerics.classifiers.qda import QDA
from numerics.error_rates.misclassification import (
    build_statistic_form,
    compute_misclassification_probabilities,
    compute_principal_misclassification,
)
from numerics.model_selection.cross_validation import generate_class_scores
from numerics.smoothing.presmoothing import build_trapezoid_nodes

STANDARD_ERRORS = 4
DIMENSION = 5


@dataclass(frozen=True)
class RegularizedQDA(QDA):
    """A weight and directions in both classes."""

    def from_moments(self, mean, factor, nodes, k):
        score = super().from_moments(mean, factor, nodes, k)
        return replace(score, weight=4 / np.vecdot(factor, factor).sum(axis=-1))


def draw_score(rng, weight, direction_count):
    """A score for a batch of three training samples."""
    return Score(
        mean=rng.normal(size=(3, DIMENSION)) / 2,
        weight=weight * rng.uniform(0.5, 1, 3),
        directions=rng.normal(size=(3, direction_count, DIMENSION)) / 2,
        offset=rng.normal(size=3),
    )


SCORE_TERMS = {"weight": (1, 0), "directions": (0, 2), "both": (1, 1), "neither": (0, 0)}


@pytest.mark.parametrize("first", SCORE_TERMS)
@pytest.mark.parametrize("second", SCORE_TERMS)
def test_quadratic_form_and_probabilities_match_direct_evaluation(first, second):
    rng = np.random.default_rng(0)
    scores = [draw_score(rng, *SCORE_TERMS[terms]) for terms in (first, second)]
    centre = rng.normal(size=DIMENSION) / 2
    loadings = np.linalg.qr(rng.normal(size=(DIMENSION, 4))).Q.T * rng.uniform(0.5, 1, (4, 1))
    normals = rng.normal(size=(20_000, 4))
    curves = centre + normals @ loadings
    statistic = scores[0](curves) - scores[1](curves)

    matrix, linear, constant = build_statistic_form(scores, centre[None], loadings[None])
    expanded = np.vecdot(normals @ matrix[:, 0] + 2 * linear, normals) + constant
    np.testing.assert_allclose(expanded, statistic, atol=1e-10)

    for k, frequency in enumerate([(statistic > 0).mean(axis=-1), (statistic < 0).mean(axis=-1)]):
        probability = compute_misclassification_probabilities(scores, k, centre[None], loadings[None])[:, 0]
        np.testing.assert_allclose(
            compute_principal_misclassification(scores, k, centre, loadings), probability, atol=1e-9
        )
        max_standard_error = 0.5 / np.sqrt(len(normals))
        np.testing.assert_allclose(probability, frequency, atol=STANDARD_ERRORS * max_standard_error)


def test_leave_one_out_scores_of_a_qda_subclass_match_a_refit():
    classifier = RegularizedQDA(1)
    nodes = build_trapezoid_nodes(np.arange(DIMENSION))
    curves = np.random.default_rng(0).normal(size=(12, DIMENSION))
    indices = np.arange(len(curves))
    labels = indices % 2
    scores = list(generate_class_scores(HeldOut(curves[None], indices, labels, nodes), curves, [classifier]))
    for k in (0, 1):
        expected = [classifier.fit(curves[(labels == k) & (indices != i)], nodes, k)(curves[[i]])[0] for i in indices]
        np.testing.assert_allclose(scores[k][0, 0], expected)
