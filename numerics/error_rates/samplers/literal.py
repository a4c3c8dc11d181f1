"""Replicates of the error as the paper describes it: draw curves, smooth, classify and count."""

from dataclasses import dataclass

import numpy as np

from numerics.classifiers.base import classify_scores
from numerics.error_rates.samplers.batch_smoothing import BATCH_POINTS, count_sample_points, smooth_observed
from numerics.error_rates.samplers.pair_sampler import ClassifierSampler
from numerics.error_rates.samplers.pooling import compute_pooling_weights
from theory.core.arrays import Array
from theory.model.definition import CLASSES

NEW_CURVE_COUNT = 50
"""Curves of each class that are classified per training sample."""


@dataclass(frozen=True)
class LiteralSampler(ClassifierSampler):
    """Misclassified fractions (batch, bandwidth pair, k), all from the same curves."""

    @property
    def _sample_points(self) -> int:
        return count_sample_points(self.model, self.nodes, 2 * NEW_CURVE_COUNT)

    @property
    def work(self) -> float:
        return self._sample_points * len(self.pairs)

    @property
    def batch(self) -> int:
        return max(1, 2 * BATCH_POINTS // self._sample_points)

    def _smooth_groups(self, groups: list[tuple[Array, Array]], bandwidth: float) -> Array:
        parts = [smooth_observed(self.model, x, y[..., None], self.nodes, bandwidth)[..., 0] for x, y in groups]
        shape = (self.batch, -1, len(self.nodes.t))
        return self.nodes.to_coordinates(np.concatenate([part.reshape(shape) for part in parts], axis=1))

    def _smooth_training(self, groups: list[tuple[Array, Array]], h1: float) -> Array:
        curves = self._smooth_groups(groups, h1)
        if self.model.mean_estimator == "pooled":  # Remark 2, for the centroid: the weighted mean replaces the sample
            node_count = len(self.nodes.t)
            group_weights = [
                np.broadcast_to(compute_pooling_weights(x, self.nodes.t, h1, self.model.kernel), (len(y), node_count))
                for x, y in groups
            ]
            weights = np.concatenate([part.reshape(self.batch, -1, node_count) for part in group_weights], axis=1)
            curves = np.average(curves, axis=1, weights=weights, keepdims=True)
        return curves

    def __call__(self, rng: np.random.Generator) -> tuple[Array, None]:
        sources = self.sources
        training = [
            [sources[k].observe(rng, self.batch * n, m) for m, n in self.model.get_training_points(k).items()]
            for k in CLASSES
        ]
        new = [[source.observe(rng, self.batch * NEW_CURVE_COUNT, self.model.design.points)] for source in sources]
        rules = {
            h1: self.classifier.fit_classes([self._smooth_training(groups, h1) for groups in training], self.nodes)
            for h1 in self.training_bandwidths
        }
        curves = {h: [self._smooth_groups(new[k], h) for k in CLASSES] for h in self.new_bandwidths}
        fractions = [
            [(classify_scores(rules[h1], curves[h][k]) != k).mean(axis=-1) for k in CLASSES] for h, h1 in self.pairs
        ]
        return np.moveaxis(np.array(fractions), -1, 0), None
