"""Every registered smoother, classifier, noise model and engine, and users' subclasses, against a direct simulation.

The model's means have a common level, and several subclasses depend on it, so no engine may subtract it for them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from numerics.classifiers.base import Classifier, Score
from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.registry import CLASSIFIERS, choose_classifier
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.data.synthetic import draw_curves
from numerics.error_rates.engine_selection import ENGINES, actual_errors, select_engine, simulate_whole_curve_error
from numerics.error_rates.engines.base import ErrorEngine
from numerics.error_rates.results import ErrorRate
from numerics.execution.runner import Runner
from numerics.noise import NoiseModel, WhiteNoise, get_noise_model
from numerics.smoothing.base import MatrixOperator, Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import SMOOTHERS, get_smoother
from theory.core.errors import InputError
from theory.core.estimates import Estimate
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.loading import build_model

STANDARD_ERRORS = 4
PAIR = 0.12, 0.3
POINT_COUNT = 12
SAMPLE_COUNT = 1500
NEW_CURVE_COUNT = 8
NODES = QuadratureRule((np.arange(60) + 0.5) / 60, np.full(60, 1 / 60))
SCORE_VARIANCES = np.array([[0.5, 0.2], [0.2, 1.0]])
RUNNER = Runner(jobs=1)
MODEL = build_model(
    interval=[0, 1],
    design={"kind": "grid", "points": POINT_COUNT},
    population=[
        {
            "prior": 0.5,
            "curves": (7, 5)[k],
            "mean": f"3 + {k}*(t + cos(pi*t))",
            "components": [{"variance": x, "shape": f"cos({j + 1}*pi*t)"} for j, x in enumerate(variances)],
            "noise_sd": (0.5, 0.7)[k],
        }
        for k, variances in enumerate(SCORE_VARIANCES.tolist())
    ],
)
RANDOM_MODEL = replace(MODEL, design=replace(MODEL.design, kind="random"))
UNIFORM_MODEL = MODEL.replace_populations(scores=DISTRIBUTIONS["uniform"])


@dataclass
class RidgeSmoother(Smoother):
    """Unhashable, and does not reproduce constants."""

    penalty: float = 0.5

    def build_operator(self, points, targets, bandwidth):
        weights = np.exp(-0.5 * (np.subtract.outer(targets, points) / bandwidth) ** 2)
        return MatrixOperator(weights / (self.penalty + weights.sum(axis=1, keepdims=True)))


class MovingAverage(LocalLinear):
    """Discontinuous in the target, and must not inherit the fast paths of its base class."""

    def build_operator(self, points, targets, bandwidth):
        weights = np.abs(np.subtract.outer(targets, points)) < 2 * bandwidth
        return MatrixOperator(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1))


class BrownianNoise(NoiseModel):
    """Correlated and heteroscedastic, and different in each class."""

    def draw_samples(self, rng, k, points):
        return (1 + k) * np.cumsum(np.sqrt(np.diff(points, prepend=0)) * rng.standard_normal(points.shape), axis=1)

    def multiply_covariance(self, k, points, vectors):
        return (1 + k) ** 2 * np.minimum.outer(points, points) @ vectors


class GaussianBrownianNoise(BrownianNoise):
    def is_gaussian(self, k):
        return True


class SkewedSlopeNoise(WhiteNoise):
    """Neither white, Gaussian nor symmetric, although its base class is."""

    def draw_samples(self, rng, k, points):
        return super().draw_samples(rng, k, points) + 3 * points * (rng.standard_exponential((len(points), 1)) - 1)

    def multiply_covariance(self, k, points, vectors):
        return super().multiply_covariance(k, points, vectors) + 9 * np.outer(points, points @ vectors)


class RegularizedQDA(QDA):
    """A weight and directions in both classes."""

    def from_moments(self, mean, factor, nodes, k):
        score = super().from_moments(mean, factor, nodes, k)
        return replace(score, weight=4 / np.vecdot(factor, factor).sum(axis=-1))


class AsymmetricClassifier(Classifier):
    """Only a weight in class 0, and only directions in class 1."""

    def from_moments(self, mean, factor, nodes, k):
        return (ScaledCentroid(), QDA(1))[k].from_moments(mean, factor, nodes, k)


class FixedDirectionClassifier(Classifier):
    """A direction outside the span of the training curves. The weight and the direction have no batch axes."""

    def from_moments(self, mean, factor, nodes, k):
        direction = 3 * nodes.to_coordinates(np.cos((2, 12)[k] * np.pi * nodes.t))
        return Score(mean, np.array(0.2), direction[None], np.array(0.0))


class ShrunkenCentroid(Classifier):
    """Depends on the level of the curves, and takes coordinate i to be node i."""

    def from_moments(self, mean, factor, nodes, k):
        return CENTROID.from_moments(mean * (1 - 0.3 * nodes.t), factor, nodes, k)


class FirstCurveClassifier(Classifier):
    """Not a function of the sample's moments."""

    def fit(self, curves, nodes, k):
        return CENTROID.fit(curves[..., :1, :], nodes, k)


class PooledQDA(Classifier):
    """The score of each class depends on the curves of both."""

    def fit_classes(self, samples, nodes):
        residuals = np.concatenate([sample - sample.mean(axis=-2, keepdims=True) for sample in samples], axis=-2)
        pooled = QDA(2).fit(residuals, nodes, 0)
        return tuple(replace(pooled, mean=sample.mean(axis=-2)) for sample in samples)


class DirectEngine(ErrorEngine):
    name = "direct"

    def get_unsupported_reason(self, model, classifier):
        return None if model.design.is_common else "the design is not a grid"

    def estimate_errors(self, model, pairs, classifier, *, se, seed, runner):
        results = [simulate_directly(model, classifier, get_smoother(model), get_noise_model(model), 1) for _ in pairs]
        return [ErrorRate.from_bounds(model, *item, self.name) for item in zip(pairs, results, strict=True)]


def draw_signals(rng, model, k, points):
    """Draw curves of class k without noise, at `points` of shape (curves, m)."""
    scores = np.sqrt(SCORE_VARIANCES[k]) * model.populations[k].scores.draw(rng, (len(points), 2))
    mean = 3 + k * (points + np.cos(np.pi * points))
    return mean + scores[:, :1] * np.cos(np.pi * points) + scores[:, 1:] * np.cos(2 * np.pi * points)


def simulate_directly(model, classifier, smoother, noise_model, seed=0):
    """Return err_0 and err_1 at `PAIR` with their standard errors. If `smoother` is None, the curves are exact."""
    rng = np.random.default_rng(seed)
    sample_count = SAMPLE_COUNT if model.design.is_common else SAMPLE_COUNT // 5

    def draw_coordinates(k, curve_count, bandwidth):
        row_count = sample_count * curve_count
        if smoother is None:
            curves = draw_signals(rng, model, k, np.tile(NODES.t, (row_count, 1)))
        else:
            grid = (np.arange(POINT_COUNT) + 0.5) / POINT_COUNT
            rows = grid[None] if model.design.is_common else np.sort(rng.random((row_count, POINT_COUNT)))
            points = np.broadcast_to(rows, (row_count, POINT_COUNT))
            values = draw_signals(rng, model, k, points) + noise_model.draw_samples(rng, k, points)
            matrices = [smoother.build_operator(row, NODES.t, bandwidth).apply(np.eye(POINT_COUNT)) for row in rows]
            curves = np.matvec(matrices, values)
        return NODES.to_coordinates(curves).reshape(sample_count, curve_count, -1)

    scores = classifier.fit_classes([draw_coordinates(k, model.curves[k], PAIR[1]) for k in (0, 1)], NODES)
    errors = []
    for k in (0, 1):
        curves = draw_coordinates(k, NEW_CURVE_COUNT, PAIR[0])
        fractions = (scores[k](curves) > scores[1 - k](curves)).mean(axis=-1)
        errors.append(Estimate(fractions.mean(), fractions.std() / np.sqrt(sample_count)))
    return errors


def assert_matches(rate, expected):
    for value, se, reference in zip(rate.err, rate.se, expected, strict=True):
        assert value == pytest.approx(reference.value, abs=STANDARD_ERRORS * np.hypot(se, reference.bound)), rate.method


CASES = {
    **{f"smoother {name}": {"smoother": build("gaussian")} for name, build in SMOOTHERS.items()},
    **{f"classifier {name}": {"classifier": choose_classifier(name)} for name in CLASSIFIERS},
    "white noise": {"noise_model": WhiteNoise((4.0, 1.0))},
    "ridge": {"smoother": RidgeSmoother()},
    "moving average": {"smoother": MovingAverage()},
    "brownian": {"noise_model": BrownianNoise()},
    "gaussian brownian": {"noise_model": GaussianBrownianNoise()},
    "gaussian brownian, random": {"noise_model": GaussianBrownianNoise(), "model": RANDOM_MODEL},
    "skewed": {"noise_model": SkewedSlopeNoise((0.2, 0.2))},
    "skewed, random": {"noise_model": SkewedSlopeNoise((0.2, 0.2)), "model": RANDOM_MODEL},
    "regularized": {"classifier": RegularizedQDA(1)},
    "regularized, uniform scores": {"classifier": RegularizedQDA(1), "model": UNIFORM_MODEL},
    "regularized, random": {"classifier": RegularizedQDA(1), "model": RANDOM_MODEL},
    "asymmetric": {"classifier": AsymmetricClassifier()},
    "fixed direction": {"classifier": FixedDirectionClassifier()},
    "shrunken": {"classifier": ShrunkenCentroid()},
    "first curve": {"classifier": FirstCurveClassifier()},
    "pooled": {"classifier": PooledQDA()},
    "all subclasses": {"smoother": RidgeSmoother(), "noise_model": BrownianNoise(), "classifier": ShrunkenCentroid()},
    "ridge, random": {"smoother": RidgeSmoother(), "model": RANDOM_MODEL},
}
EXACT_CASES = {"smoother local_linear", "classifier centroid"}


@pytest.mark.parametrize("name", CASES)
def test_every_engine_matches_a_direct_simulation_or_declines(name):
    options = {"model": MODEL, "classifier": CENTROID} | CASES[name]
    smoother = options.get("smoother", LocalLinear("epanechnikov"))
    noise_model = options.get("noise_model", WhiteNoise((0.25, 0.49)))
    expected = simulate_directly(options["model"], options["classifier"], smoother, noise_model)
    for method in ENGINES:
        if method == "exact" and name not in EXACT_CASES:
            with pytest.raises(InputError, match=r"exact error is not available, as .*; use simulate"):
                actual_errors(pairs=[PAIR], method=method, **options)
        else:
            [rate] = actual_errors(pairs=[PAIR], method=method, se=0.015, runner=RUNNER, **options)
            assert rate.method == method
            assert_matches(rate, expected)


@pytest.mark.parametrize(
    ("changes", "classifier", "expected"),
    [
        ({}, CENTROID, "exact"),
        ({"smoother": RidgeSmoother()}, CENTROID, "simulate"),
        ({"noise_model": BrownianNoise()}, CENTROID, "simulate"),
        ({}, PooledQDA(), "simulate"),
    ],
)
def test_the_default_engine_is_the_first_that_applies(changes, classifier, expected):
    assert select_engine(replace(MODEL, **changes), classifier) is ENGINES[expected]


def test_an_engine_subclass_receives_the_smoother_the_noise_model_and_the_classifier():
    options = {"classifier": QDA(1), "smoother": RidgeSmoother(), "noise_model": BrownianNoise()}
    [rate] = actual_errors(MODEL, [PAIR], method=DirectEngine(), **options)
    assert rate.method == "direct"
    assert_matches(rate, simulate_directly(MODEL, *options.values()))


@pytest.mark.parametrize(
    "classifier",
    [RegularizedQDA(1), FixedDirectionClassifier(), ShrunkenCentroid()],
    ids=lambda classifier: type(classifier).__name__,
)
def test_whole_curve_error_matches_a_direct_simulation(classifier):
    rate = simulate_whole_curve_error(MODEL, classifier, se=5e-3, runner=RUNNER)
    assert_matches(rate, simulate_directly(MODEL, classifier, None, None))


def test_draw_curves_uses_the_noise_model():
    count = 4000
    model = replace(MODEL.resized(curves=count), noise_model=BrownianNoise())
    curves = draw_curves(model).curves
    points = curves.common_grid
    for k, values in enumerate(curves.y.reshape(2, count, -1)):
        shapes = np.cos(np.pi * np.outer(points, [1, 2]))
        expected = shapes * SCORE_VARIANCES[k] @ shapes.T + (1 + k) ** 2 * np.minimum.outer(points, points)
        se = np.sqrt((np.outer(*[np.diag(expected)] * 2) + expected**2) / count)
        assert (np.abs(np.cov(values.T) - expected) <= STANDARD_ERRORS * se).all()


class MisshapenNoise(GaussianBrownianNoise):
    def draw_samples(self, rng, k, points):
        return np.zeros(points.shape[1])


class NonFiniteCovariance(GaussianBrownianNoise):
    def multiply_covariance(self, k, points, vectors):
        return np.nan * vectors


class AbsoluteScore(Score):
    def __call__(self, curves):
        return np.abs(curves - self.mean[..., None, :]).sum(axis=-1)


class AbsoluteCentroid(Classifier):
    def from_moments(self, mean, factor, nodes, k):
        return AbsoluteScore(**vars(CENTROID.from_moments(mean, factor, nodes, k)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise_model": BrownianNoise}, "noise_model: expected an instance"),
        ({"noise_model": MisshapenNoise()}, "MisshapenNoise.draw_samples must return"),
        ({"noise_model": NonFiniteCovariance()}, "NonFiniteCovariance.multiply_covariance must return"),
        ({"smoother": RidgeSmoother}, "smoother: expected a name or an instance"),
        ({"method": DirectEngine}, "method: expected a name or an instance"),
        ({"method": DirectEngine(), "model": RANDOM_MODEL}, "direct error is not available, as the design is not"),
        ({"smoother": RidgeSmoother(), "model": replace(MODEL, mean_estimator="pooled")}, "local linear smoother only"),
        ({"classifier": AbsoluteCentroid()}, "overrides Score; use literal"),
    ],
)
def test_invalid_extensions_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        actual_errors(pairs=[PAIR], runner=RUNNER, **{"model": MODEL} | options)
