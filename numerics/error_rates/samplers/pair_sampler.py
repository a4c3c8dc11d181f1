"""The base classes of the samplers of the error at several pairs of bandwidths."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from numerics.classifiers.base import Classifier
from numerics.classifiers.registry import is_builtin
from numerics.data.sampling import CurveSource, build_curve_sources
from numerics.error_rates.node_rules import build_simulation_nodes
from numerics.error_rates.settings import Bandwidths
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.model.definition import Model


@dataclass(frozen=True)
class PairSampler:
    model: Model
    pairs: Sequence[Bandwidths]

    @cached_property
    def nodes(self) -> QuadratureRule:
        return build_simulation_nodes(self.model, [bandwidth for pair in self.pairs for bandwidth in pair])

    @property
    def new_bandwidths(self) -> set[float]:
        return {h for h, _ in self.pairs}

    @property
    def training_bandwidths(self) -> set[float]:
        return {h1 for _, h1 in self.pairs}


@dataclass(frozen=True)
class ClassifierSampler(PairSampler):
    classifier: Classifier

    @property
    def sources(self) -> tuple[CurveSource, ...]:
        """Centered only for a built-in classifier, since a user's may depend on the level of the curves."""
        return build_curve_sources(self.model, is_centered=is_builtin(self.classifier))


def fits_from_moments(classifier: Classifier) -> bool:
    """Return whether `from_moments` on the sample's mean and covariance is equivalent to `fit_classes`."""
    return is_builtin(classifier) or (classifier.fits_classes_separately and type(classifier).fit is Classifier.fit)
