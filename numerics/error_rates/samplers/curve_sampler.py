"""Replicates of any classifier's error for any design, distributions, smoother and noise model.

Training curves are drawn and smoothed, in antithetic pairs. So is a new curve, except for its most influential scores:
the statistic is a quadratic form in those, whose tail probability is computed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from numerics.classifiers.base import Score
from numerics.classifiers.centroid import CENTROID
from numerics.data.sampling import CurveSource
from numerics.error_rates.misclassification import build_statistic_form, compute_misclassification_probabilities
from numerics.error_rates.samplers.batch_smoothing import BATCH_POINTS, count_sample_points, smooth_observed
from numerics.error_rates.samplers.gaussian_sampler import compute_block_averages
from numerics.error_rates.samplers.pair_sampler import ClassifierSampler, fits_from_moments
from numerics.error_rates.samplers.paired_draws import (
    Moments,
    build_antithetic_pairs,
    count_pairs_per_block,
    draw_leading_moments,
    draw_scores_with_moments,
    get_leading_count,
)
from numerics.smoothing.registry import get_smoother
from theory.core.arrays import Array
from theory.model.distributions import GAUSSIAN, Distribution

_MAX_INTEGRATED = 6


@dataclass(frozen=True)
class CurveSampler(ClassifierSampler):
    """Replicates (batch, bandwidth pair, k). Each is the average of a block of paired training samples."""

    @property
    def _ranks(self) -> list[int]:
        gaussian = [source.rank * (source.population.scores == GAUSSIAN) for source in self.sources]
        return list(map(get_leading_count, gaussian, self.model.curves, strict=True))

    @property
    def _new_curve_count(self) -> int:
        """Per class and pair of training samples. Scores that are drawn need more than scores that are integrated."""
        return 4 if self.model.has_gaussian_scores else 16

    @property
    def _pair_points(self) -> int:
        return 2 * count_sample_points(self.model, self.nodes, 2 * self._new_curve_count)

    @property
    def block(self) -> int:
        return count_pairs_per_block(self._ranks, 20 * BATCH_POINTS // self._pair_points)

    @property
    def batch(self) -> int:
        return int(np.clip(4 * BATCH_POINTS // (self.block * self._pair_points), 1, 64))

    @property
    def work(self) -> float:
        return self.block * self._pair_points * (len(self.training_bandwidths) + len(self.pairs) / 10)

    @cached_property
    def _integrated_indices(self) -> list[NDArray[np.intp]]:
        """For each class, the scores that contribute most to the statistic's variance. Any choice is unbiased."""
        sources = self.sources
        bases = [self.nodes.to_coordinates(source.evaluate_basis(self.nodes.t).T) for source in sources]
        classifier = self.classifier if fits_from_moments(self.classifier) else CENTROID
        rule = [classifier.from_moments(x[0], x[1:], self.nodes, j) for j, x in enumerate(bases)]
        indices = []
        for source, curves in zip(sources, bases, strict=True):
            matrix, linear, _ = build_statistic_form(rule, curves[:1], curves[None, 1:])
            order = np.argsort(-np.vecdot(matrix[0], matrix[0]) - 2 * linear[0] ** 2)
            indices.append(order[: _MAX_INTEGRATED if source.population.scores == GAUSSIAN else 1])
        return indices

    def __call__(self, rng: np.random.Generator) -> tuple[Array, None]:
        sources = self.sources
        leading = draw_leading_moments(rng, self._ranks, self.model.curves, self.batch, self.block)
        rules = self._fit_rules(rng, leading)
        probabilities = np.empty((len(self.pairs), 2, 2, 2, self.batch * self.block, self._new_curve_count))
        for k, source in enumerate(sources):
            points, values = self._draw_new_curves(rng, source, self._integrated_indices[k])
            for h in self.new_bandwidths:
                smoothed = self._smooth_values(points, values, h).reshape(
                    *probabilities.shape[-2:], -1, len(self.nodes.t)
                )
                centres = np.moveaxis(smoothed[..., :2, :], -2, 0)[:, None]
                loadings = smoothed[..., 2:, :]
                for i in (i for i, pair in enumerate(self.pairs) if pair[0] == h):
                    rule = rules[self.pairs[i][1]]
                    probabilities[i, k] = compute_misclassification_probabilities(
                        rule, k, centres, loadings, source.population.scores
                    )
        return compute_block_averages(probabilities.mean(axis=2), self.batch), None

    def _smooth_values(self, points: Array, values: Array, bandwidth: float) -> Array:
        """Smooth values (curves, C, m) to coordinates (curves, C, Q)."""
        return self.nodes.to_coordinates(smooth_observed(self.model, points, values.mT, self.nodes, bandwidth).mT)

    def _draw_observations(
        self, rng: np.random.Generator, source: CurveSource, scores: Array, m: int
    ) -> tuple[Array, Array, Array]:
        """Draw points, the basis there, and values (curves, 2, m) for paired scores (2, curves, r) and paired noise."""
        design = self.model.design
        curves = scores.shape[1]
        points = self.model.point_distribution.draw(design, rng, 1 if design.is_common else curves, m)
        basis = source.evaluate_basis(points).mT
        if source.noise_model.is_symmetric(source.k):
            noise = build_antithetic_pairs(source.draw_noise(rng, points, curves))
        else:
            noise = source.draw_noise(rng, points, 2 * curves).reshape(2, curves, m)
        noise = np.sqrt(source.noise_variance) * noise
        if source.nugget:
            noise += np.sqrt(source.nugget) * _draw_pairs(rng, GAUSSIAN, (curves, m))
        return points, basis, basis[:, :1] + scores.swapaxes(0, 1) @ basis[:, 1:] + noise.swapaxes(0, 1)

    def _fit_rules(self, rng: np.random.Generator, leading: list[Moments]) -> dict[float, Sequence[Score]]:
        """Draw training samples, and fit the scores of both classes at each h1."""
        training = [self._draw_training(rng, source, leading[source.k]) for source in self.sources]
        return {
            h1: self.classifier.fit_classes([self._smooth_training(groups, h1) for groups in training], self.nodes)
            for h1 in self.training_bandwidths
        }

    def _draw_training(
        self, rng: np.random.Generator, source: CurveSource, leading: Moments
    ) -> list[tuple[Array, Array, Array]]:
        """Draw the observations of one class, in groups of curves with equal numbers of points."""
        n = source.population.curves
        sample_count = self.batch * self.block
        if source.population.scores == GAUSSIAN:
            scores = draw_scores_with_moments(rng, leading, n, source.rank)
        else:
            scores = _draw_pairs(rng, source.population.scores, (sample_count, n, source.rank))
        counts = self.model.get_training_points(source.k)
        groups = np.split(scores, np.cumsum(list(counts.values()))[:-1], axis=2)
        return [
            self._draw_observations(rng, source, group.reshape(2, sample_count * count, source.rank), m)
            for group, (m, count) in zip(groups, counts.items(), strict=True)
        ]

    def _smooth_training(self, groups: list[tuple[Array, Array, Array]], h1: float) -> Array:
        """Return the coordinates (2, samples, n, Q) of one class's training curves."""
        shape = self.batch * self.block, -1, 2, len(self.nodes.t)
        parts = [self._smooth_values(points, values, h1).reshape(shape) for points, _, values in groups]
        return np.concatenate([part.transpose(2, 0, 1, 3) for part in parts], axis=2)

    def _draw_new_curves(
        self, rng: np.random.Generator, source: CurveSource, integrated: NDArray[np.intp]
    ) -> tuple[Array, Array]:
        """Draw points, and values (curves, 2 + r, m): a pair without the integrated scores, then their shapes."""
        curves = self.batch * self.block * self._new_curve_count
        scores = _draw_pairs(rng, source.population.scores, (curves, source.rank))
        scores[..., integrated] = 0
        points, basis, values = self._draw_observations(rng, source, scores, self.model.design.points)
        shapes = np.broadcast_to(basis[:, 1 + integrated], (curves, len(integrated), values.shape[-1]))
        return points, np.concatenate([values, shapes], axis=1)


def _draw_pairs(rng: np.random.Generator, distribution: Distribution, shape: tuple[int, ...]) -> Array:
    return (
        build_antithetic_pairs(distribution.draw(rng, shape))
        if distribution.symmetric
        else distribution.draw(rng, (2, *shape))
    )


@dataclass(frozen=True)
class PopulationRuleSampler(CurveSampler):
    """The same for infinitely many training curves without noise, so that only the new curve is drawn."""

    @property
    def _ranks(self) -> list[int]:
        return [0, 0]

    @property
    def block(self) -> int:
        return 16

    def _fit_rules(self, rng: np.random.Generator, leading: list[Moments]) -> dict[float, Sequence[Score]]:
        return {h1: [self._fit_population(source, h1) for source in self.sources] for h1 in self.training_bandwidths}

    def _fit_population(self, source: CurveSource, h1: float) -> Score:
        points = self.model.point_distribution.build_grid(self.model.design.points)
        operator = get_smoother(self.model).build_operator(points, self.nodes.t, h1)
        curves = self.nodes.to_coordinates(operator.apply(source.evaluate_basis(points), jobs=1).T)[None, None]
        return self.classifier.from_moments(curves[..., 0, :], curves[..., 1:, :], self.nodes, source.k)
