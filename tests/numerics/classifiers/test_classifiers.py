import numpy as np
import pytest
from scipy.stats import multivariate_normal

from numerics.classifiers.base import classify_scores
from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.registry import choose_classifier
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.errors import InputError
from theory.core.vectorization import t
from theory.integration.quadrature import build_gauss_rule


def draw_sample(n, panels=10, samples=()):
    nodes = QuadratureRule(*build_gauss_rule(np.linspace(0, 1, panels + 1) ** 2, 3))
    values = np.random.default_rng(n).standard_normal((*samples, n + 5, len(nodes.t))).cumsum(axis=-1)
    return nodes, values[..., :n, :], values[..., n:, :]


@pytest.mark.parametrize("n", [6, 20, 200])
def test_qda_matches_the_eigenfunctions_of_the_covariance_operator(n):
    nodes, training, new = draw_sample(n)
    theta, psi = np.linalg.eig(np.cov(training.T, bias=True) * nodes.weights)
    order = np.argsort(-theta.real)[:3]
    theta = theta.real[order]
    psi = psi.real[:, order]
    xi = (new - training.mean(axis=0)) * nodes.weights @ psi / np.sqrt(nodes.weights @ psi**2)
    score = QDA(3).fit(nodes.to_coordinates(training), nodes, 0)
    assert score(nodes.to_coordinates(new)) == pytest.approx((xi**2 / theta + np.log(theta)).sum(axis=1))


def test_qda_with_all_components_and_priors_is_bayes_rule():
    nodes, training, new = draw_sample(30, panels=1)
    density = multivariate_normal(training.mean(axis=0), np.cov(training.T, bias=True)).logpdf(new)
    score = QDA(3, priors=(0.5, 0.2, 0.3)).fit(training, nodes, 1)
    assert score(new) + 3 * np.log(2 * np.pi) == pytest.approx(-2 * (density + np.log(0.2)))


@pytest.mark.parametrize("scale", [None, "trace", "1.5, 10/4", "max(t, 0.5)"])
def test_scaled_centroid_matches_its_formula(scale):
    nodes, training, new = draw_sample(12)
    covariance = np.cov(training.T, bias=True)
    psi = np.maximum(nodes.t, 0.5) * nodes.weights
    s2 = {"1.5, 10/4": 2.5, "max(t, 0.5)": psi @ covariance @ psi}.get(scale, np.diag(covariance) @ nodes.weights)
    score = choose_classifier("scaled", scale=scale, priors="1/4,3/4").fit(nodes.to_coordinates(training), nodes, 1)
    expected = (new - training.mean(axis=0)) ** 2 @ nodes.weights / s2 + np.log(s2) - 2 * np.log(0.75)
    assert score(nodes.to_coordinates(new)) == pytest.approx(expected)


@pytest.mark.parametrize("classifier", [CENTROID, ScaledCentroid(), ScaledCentroid(t), QDA(2)])
def test_leading_axes_are_independent_samples(classifier):
    nodes, training, new = draw_sample(20, samples=(2, 3))
    batched_scores = classifier.fit(training, nodes, 0)(new)
    assert batched_scores[1, 2] == pytest.approx(classifier.fit(training[1, 2], nodes, 0)(new[1, 2]))


def test_three_classes_that_differ_in_spread():
    nodes, training, _ = draw_sample(40)
    scores = [ScaledCentroid().fit(100**k * training, nodes, k) for k in range(3)]
    assert classify_scores(scores, np.array([100**k * training[0] for k in range(3)])).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("classifier", "curves", "cause"),
    [
        (QDA(3), np.eye(3, 30), "beyond the sample"),
        (QDA(2), np.outer(np.arange(9.0), np.ones(30)), "beyond the rank, 1,"),
        (QDA(1), np.vstack([np.eye(2, 30), -np.eye(2, 30)]), "1 and 2 of class 0 are tied"),
        (QDA(1), np.full((7, 30), 0.1), "all the same"),
        (ScaledCentroid(), np.full((7, 30), 0.1), "all the same"),
        (ScaledCentroid(), np.ones((1, 30)), "at least 2"),
        (ScaledCentroid(0 * t), np.eye(3, 30), "do not vary"),
        (ScaledCentroid((t - 2) ** 0.5), np.eye(3, 30), "not a finite real"),
    ],
)
def test_degenerate_fit_reports_its_cause(classifier, curves, cause):
    with pytest.raises(InputError, match=cause):
        classifier.fit(curves, draw_sample(1)[0], 0)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("qad", {}, "Did you mean 'qda'"),
        ("qda", {"components": 0}, "at least 1"),
        ("qda", {"scale": "trace"}, "scale: applies only"),
        ("scaled", {"components": 2}, "components: applies only"),
        ("centroid", {"priors": "0.3,0.7"}, "priors"),
        ("qda", {"priors": "0.3,0.6"}, "sum 1"),
        ("scaled", {"scale": "1,-2"}, "positive"),
        ("scaled", {"scale": "x"}, "scale: "),
    ],
)
def test_invalid_options_are_rejected(name, options, cause):
    with pytest.raises(InputError, match=cause):
        choose_classifier(name, **options)
