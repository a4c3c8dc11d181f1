"""The engines of `method="simulate"` and `method="literal"`."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.engines.base import ErrorEngine
from numerics.error_rates.exact import get_unsupported_reason
from numerics.error_rates.monte_carlo import MIN_REPLICATES, ProbabilityReplicates, Replicates, Sampler, run_replicates
from numerics.error_rates.node_rules import SCATTERED_ACCURACY
from numerics.error_rates.results import ErrorRate
from numerics.error_rates.samplers.conditional import CentroidSampler
from numerics.error_rates.samplers.curve_sampler import CurveSampler
from numerics.error_rates.samplers.gaussian_sampler import GaussianSampler
from numerics.error_rates.samplers.literal import LiteralSampler
from numerics.error_rates.settings import Bandwidths, Variances
from numerics.execution.runner import Runner
from theory.core.errors import InputError
from theory.model.definition import Model

DEFAULT_WORK = 3e8
"""Without `se`, a simulation stops after this many smoothed points: some tens of seconds of one core."""
MIN_BLOCKS = 64
"""A replicate of the scaled centroid or QDA already averages a block of samples, so fewer of them are nearly normal."""


class MonteCarloEngine(ErrorEngine):
    """Draws replicates until each err_k has standard error `se`; without `se`, until `default_se` or `DEFAULT_WORK`."""

    default_se: ClassVar[float]

    @abstractmethod
    def build_sampler(self, model: Model, pairs: Sequence[Bandwidths], classifier: Classifier) -> Sampler:
        """Build a sampler whose replicates are indexed by pair and k. All pairs use common random numbers."""

    def get_min_replicates(self, classifier: Classifier) -> int:
        return MIN_REPLICATES

    def get_unsupported_reason(self, model: Model, classifier: Classifier) -> str | None:
        if model.mean_estimator == "pooled" and model.smoother is not None:
            return "mean_estimator='pooled' is defined for the local linear smoother only"
        return None

    def estimate_errors(
        self,
        model: Model,
        pairs: Sequence[Bandwidths],
        classifier: Classifier,
        *,
        se: float | None,
        seed: int,
        runner: Runner,
    ) -> list[ErrorRate]:
        if se is not None and se < SCATTERED_ACCURACY:
            raise InputError(f"se: {se:g} is past its limit, the quadrature error of {SCATTERED_ACCURACY:g}")
        replicates = run_replicates(
            self.build_sampler(model, pairs, classifier),
            seed=seed,
            runner=runner,
            se=se or self.default_se,
            count=self.get_min_replicates(classifier),
            max_work=np.inf if se else DEFAULT_WORK,
            summary=ProbabilityReplicates,
        )
        return summarize_replicates(model, pairs, replicates, self.name)


class ConditionalEngine(MonteCarloEngine):
    """Averages the probability of misclassification given the training sample."""

    name = "simulate"
    default_se = 2e-4

    def build_sampler(self, model: Model, pairs: Sequence[Bandwidths], classifier: Classifier) -> Sampler:
        return select_conditional_sampler(model, pairs, classifier)

    def get_min_replicates(self, classifier: Classifier) -> int:
        return MIN_REPLICATES if classifier == CENTROID else MIN_BLOCKS


class LiteralEngine(MonteCarloEngine):
    """Draws, smooths and classifies curves, and counts the misclassifications."""

    name = "literal"
    default_se = 2e-3

    def build_sampler(self, model: Model, pairs: Sequence[Bandwidths], classifier: Classifier) -> Sampler:
        return LiteralSampler(model, pairs, classifier)


def select_conditional_sampler(model: Model, pairs: Sequence[Bandwidths], classifier: Classifier) -> Sampler:
    """Return the fastest sampler of conditional probabilities that supports the model and the classifier."""
    if classifier == CENTROID:
        return CentroidSampler(model, pairs, [Variances.from_model(model)])
    if get_unsupported_reason(model) is None:
        sampler = GaussianSampler(model, pairs, classifier)
        if sampler.is_applicable:
            return sampler
    return CurveSampler(model, pairs, classifier)


def summarize_replicates(
    model: Model, pairs: Sequence[Bandwidths], replicates: Replicates, method: str
) -> list[ErrorRate]:
    """Convert replicates of probabilities, indexed by pair and k, to one `ErrorRate` per pair."""
    by_class = replicates.values.reshape(len(replicates), len(pairs), 2)
    columns = ProbabilityReplicates(np.dstack([by_class, by_class @ model.priors]))
    means = columns.mean
    # With very many curves the replicates hardly differ, and the quadrature error dominates.
    errors = np.maximum(columns.se, SCATTERED_ACCURACY * means)
    # A rare event that was not drawn in one class is also absent from the overall error.
    floors = np.where(errors > Replicates(columns.values).se, errors, 0)[:, :2] * model.priors
    errors[:, 2] = np.maximum(errors[:, 2], floors.max(axis=1))
    upper_bounds = [[None if np.isnan(x) else x for x in row] for row in columns.upper_bound.tolist()]
    rows = zip(pairs, means.tolist(), errors.tolist(), upper_bounds, strict=True)
    return [
        ErrorRate(
            *pair, tuple(mean[:2]), tuple(se[:2]), mean[2], se[2], method, len(columns), (upper[0], upper[1]), upper[2]
        )
        for pair, mean, se, upper in rows
    ]
