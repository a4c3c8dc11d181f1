"""The classifiers on continuously observed curves without noise: (2.16), its counterpart for (2.14), and err_k0."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from numerics.classifiers.base import Classifier, Score
from numerics.classifiers.qda import QDA
from numerics.classifiers.registry import is_builtin
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.data.sampling import build_curve_sources
from numerics.error_rates.misclassification import build_statistic_form
from numerics.error_rates.node_rules import build_scattered_nodes
from numerics.error_rates.samplers.gaussian_sampler import CurveDistribution, GaussianSampler
from numerics.error_rates.samplers.pair_sampler import fits_from_moments
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.covariance.span import Span, build_model_span, require_components
from theory.model.definition import CLASSES, Model


@dataclass(frozen=True)
class _SpanNodes(QuadratureRule):
    span: Span

    def to_coordinates(self, values: Array) -> Array:
        return self.span.to_coordinates(values)


def build_whole_curves(model: Model, classifier: Classifier) -> tuple[QuadratureRule, list[CurveDistribution]]:
    """Build coordinates that span all that the classifier depends on, and each class's distribution in them.

    For a built-in classifier they span the curves, and μ_0 is subtracted. A user's may depend on any function of t
    and on the level, so its coordinates are those of a quadrature rule.
    """
    if not is_builtin(classifier):
        nodes = build_scattered_nodes(model, [model.length / 64])
        sources = build_curve_sources(model, is_centered=False)
        bases = [nodes.to_coordinates(source.evaluate_basis(nodes.t).T) for source in sources]
        return nodes, [CurveDistribution(basis[0], basis[1:]) for basis in bases]
    scale = classifier.scale if isinstance(classifier, ScaledCentroid) else None
    span = build_model_span(model.resized(points=2, curves=1), scale if isinstance(scale, sp.Expr) else sp.S.Zero)
    return _SpanNodes(span.nodes, span.weights, span), [CurveDistribution(x[:, 0], x[:, 1:].T) for x in span.curves]


def build_population_scores(model: Model, classifier: Classifier) -> list[Score]:
    """Fit the rule to the true means and covariances, in the coordinates of `build_whole_curves`."""
    nodes, distributions = build_whole_curves(model, classifier)
    return [
        classifier.from_moments(distribution.mean, distribution.factor, nodes, k)
        for k, distribution in enumerate(distributions)
    ]


def require_population_rule(model: Model, classifier: Classifier) -> None:
    """Raise InputError if the classifier is undefined for the model, or its statistic is constant."""
    if model.mean_estimator != "average":
        raise InputError(
            f"mean_estimator: '{model.mean_estimator}' applies to the centroid only. The covariance (2.9), which the"
            " other classifiers need, is centred on the average (2.8)"
        )
    for option in ("scale", "priors"):
        if isinstance(values := getattr(classifier, option, None), tuple) and len(values) != len(CLASSES):
            raise InputError(f"{option}: a model has two classes, but {len(values)} numbers are given")
    if isinstance(classifier, ScaledCentroid) and isinstance(classifier.scale, sp.Expr):
        classifier.compute_direction(QuadratureRule(np.linspace(*model.ends, 1001), np.ones(1001)))
    if isinstance(classifier, QDA):
        require_components(model, classifier.components)
    for k, population in enumerate(model.populations):
        classifier.require_curves(population.curves, k)
    if not fits_from_moments(classifier):
        return
    scores = build_population_scores(model, classifier)
    _, distributions = build_whole_curves(model, classifier)
    # The statistic is constant if it is the same along every component and at both means.
    loadings = np.vstack([distribution.factor for distribution in distributions])
    centres = np.array([distribution.mean for distribution in distributions])
    matrix, linear, constant = build_statistic_form(scores, centres, loadings[None])
    size = max(np.abs(score(np.vstack([loadings, centres])) - score.offset).max() for score in scores)
    if max(np.abs(matrix).max(initial=0), np.abs(linear).max(initial=0), np.ptp(constant)) <= 1e-10 * size:
        raise InputError(f"population: the classifier ({classifier.label}) sees no difference between the two classes")


@dataclass(frozen=True)
class WholeCurveSampler(GaussianSampler):
    """Replicates of err_k0, for Gaussian scores. The bandwidths are ignored."""

    @cached_property
    def nodes(self) -> QuadratureRule:
        return build_whole_curves(self.model, self.classifier)[0]

    def build_distributions(self, bandwidth: float) -> list[CurveDistribution]:
        return build_whole_curves(self.model, self.classifier)[1]
