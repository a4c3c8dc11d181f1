"""Replicates of the centroid classifier's error that average probabilities instead of counting errors.

Given the training sample and the new curve's points, the statistic is linear in the new curve, so its distribution is
known: (A.5)–(A.7). A smoothed class mean is the sum of three independent parts, from μ, the scores and the noise.
Changing their signs gives antithetic samples at no cost, and the same scores without noise or smoothing give a
control whose mean is exactly err_k0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from numerics.data.sampling import CurveSource, build_curve_sources
from numerics.error_rates.samplers.batch_smoothing import BATCH_POINTS, smooth_observed
from numerics.error_rates.samplers.pair_sampler import PairSampler
from numerics.error_rates.samplers.pooling import compute_pooling_weights
from numerics.error_rates.settings import Variances
from numerics.noise import get_noise_model
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.integration.unsmoothed_error import WholeCurves
from theory.model.definition import CLASSES
from theory.model.distributions import GAUSSIAN

_NEW_CURVE_COUNT = 16
"""New curves that are drawn per training sample, where their distribution is not Gaussian."""


@dataclass(frozen=True)
class CentroidSampler(PairSampler):
    """Replicates (batch, bandwidth pair, case, k), all from the same random numbers.

    The model's curves are drawn, and their mean's parts are rescaled to the variances of each case. Under
    `Variances.from_model(model)` that changes nothing.
    """

    cases: Sequence[Variances]

    @property
    def work(self) -> float:
        drawn = sum(self._count_values(k, m, n) for k in CLASSES for m, n in self.model.get_training_points(k).items())
        return drawn * len(self.training_bandwidths) + self.model.design.points * len(self.pairs)

    @property
    def batch(self) -> int:
        m = self.model.design.points
        points = max(m, len(self.nodes.t)) + sum(
            self._count_values(k, m, self.model.populations[k].curves) for k in CLASSES
        )
        return int(np.clip(BATCH_POINTS // points, 1, 100))

    def _count_values(self, k: int, points: int, curves: int) -> int:
        """Count the values drawn for training curves. On a common grid only their sum is smoothed, or even drawn."""
        smoothed = max(points, len(self.nodes.t))
        if not self.model.design.is_common:
            return curves * smoothed
        source = build_curve_sources(self.model)[k]
        noise_count = 0 if source.noise_model.is_gaussian(k) else points
        score_count = 0 if source.population.scores == GAUSSIAN else source.rank
        return smoothed + curves * (noise_count + score_count) // 4

    @cached_property
    def _mixtures(self) -> Array:
        """How μ̂_j combines the six parts (three per class), by case, antithetic copy and j."""
        populations = self.model.populations
        has_symmetric_scores = all(population.scores.symmetric for population in populations)
        has_symmetric_noise = all(map(get_noise_model(self.model).is_symmetric, CLASSES))
        signs = [(1, -1) if is_symmetric else (1,) for is_symmetric in (has_symmetric_scores, has_symmetric_noise)]
        mixtures = np.zeros((len(self.cases), len(signs[0]) * len(signs[1]), 2, 6))
        for (i, case), (copy, (a, b)), j in product(enumerate(self.cases), enumerate(product(*signs)), CLASSES):
            n = populations[j].curves
            mixtures[i, copy, j, 3 * j : 3 * j + 3] = (
                1,
                a * np.sqrt(n * case.scatter[j]),
                b * np.sqrt(n * case.mean_noise[j]),
            )
        return mixtures

    @cached_property
    def _unsmoothed_bases(self) -> list[Array]:
        return [
            self.nodes.to_coordinates(source.evaluate_basis(self.nodes.t).T).T
            for source in build_curve_sources(self.model)
        ]

    @cached_property
    def _control_means(self) -> Array | None:
        if not self.model.has_gaussian_scores or not any(any(c.scatter) for c in self.cases):
            return None
        first, second = self._unsmoothed_bases
        curves = WholeCurves.from_factors(second[:, 0] - first[:, 0], [first[:, 1:], second[:, 1:]])
        return np.array([[curves.compute_error(k, case.scatter).value for k in CLASSES] for case in self.cases])

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Array | None]:
        model = self.model
        sources = build_curve_sources(model)
        has_scatter = any(any(case.scatter) for case in self.cases)
        trained = [
            self._draw_training_means(rng, x if has_scatter else x.without_scatter, j) for j, x in enumerate(sources)
        ]
        points = model.point_distribution.draw(
            model.design, rng, 1 if model.design.is_common else self.batch, model.design.points
        )
        bases = [source.evaluate_basis(points) for source in sources]
        new_variables = [self._draw_new_variables(rng, source, points) for source in sources]
        new_noise = np.array([case.new_noise for case in self.cases])
        if model.noise_model is None:  # the nugget is white too, so it only adds to the variance
            new_noise = new_noise + [source.nugget for source in sources]
        parts = {h1: np.concatenate([smoothed[h1] for smoothed, _ in trained], axis=-1) for _, h1 in self.pairs}
        weighted = {h1: x * self.nodes.weights[:, None] for h1, x in parts.items()}
        grams = {h1: x.mT @ weighted[h1] for h1, x in parts.items()}
        values = np.empty((self.batch, len(self.pairs), len(self.cases), 2))
        for h in self.new_bandwidths:  # all pairs with one h share its smoother
            indices, bandwidths = zip(*((i, pair[1]) for i, pair in enumerate(self.pairs) if pair[0] == h), strict=True)
            stacked = np.concatenate([weighted[h1] for h1 in bandwidths], axis=-1)
            functionals = smooth_observed(model, points, stacked, self.nodes, h, adjoint=True).mT
            terms = functionals.reshape(-1, 6, functionals.shape[-1])
            gram = np.stack([grams[h1] for h1 in bandwidths], axis=1).reshape(-1, 6, 6)
            noise_gram = terms @ terms.mT
            for k, source in enumerate(sources):
                scores, noise = new_variables[k]
                is_gaussian = source.noise_model.is_gaussian(k)  # then one normal variable represents a curve's noise
                if noise is not None and is_gaussian:
                    noise = noise.repeat(len(bandwidths), 0)
                elif noise is not None:
                    noise = (functionals @ noise).reshape(len(terms), 6, -1)
                if is_gaussian and model.noise_model is not None:
                    noise_gram = terms @ _multiply_noise_covariance(source, points, functionals).reshape(terms.shape).mT
                probabilities = self._compute_probabilities(
                    k,
                    gram,
                    (functionals @ bases[k]).reshape(len(terms), 6, -1),
                    noise_gram,
                    new_noise[:, k],
                    None if scores is None else scores.repeat(len(bandwidths), 0),
                    noise,
                )
                values[..., k][:, list(indices)] = probabilities.reshape(self.batch, len(bandwidths), -1)
        return values, self._compute_controls([scores for _, scores in trained])

    def _draw_training_means(
        self, rng: np.random.Generator, source: CurveSource, j: int
    ) -> tuple[dict[float, Array], Array]:
        """Draw the three parts (batch, Q, 3) of the smoothed class mean at each h1, and the mean of the scores."""
        n = source.population.curves
        batch = self.batch
        smoothed = {h1: np.zeros((batch, len(self.nodes.t), 3)) for _, h1 in self.pairs}
        weight_sums = {h1: np.zeros((batch, len(self.nodes.t), 1)) for h1 in smoothed}
        scores = np.zeros((batch, source.rank))
        for points, count in self.model.get_training_points(j).items():
            max_values = max(BATCH_POINTS, self._count_values(j, points, 1))
            chunk_count = min(count, math.ceil(batch * self._count_values(j, points, count) / max_values))
            for size in np.diff([count * i // chunk_count for i in range(chunk_count + 1)]).tolist():
                rows, summand_count = (1, size) if self.model.design.is_common else (size, 1)
                draw = source.draw(rng, batch * rows, points, summand_count)
                values = np.stack(np.broadcast_arrays(draw.mean, draw.deviation, draw.noise), axis=1).mT
                scores += draw.scores.reshape(batch, rows, source.rank).sum(axis=1) / n
                for h1, total in smoothed.items():
                    terms = smooth_observed(self.model, draw.points, values, self.nodes, h1)
                    if self.model.mean_estimator == "pooled":
                        weights = compute_pooling_weights(draw.points, self.nodes.t, h1, self.model.kernel)[..., None]
                        terms = weights * terms
                        all_weights = np.broadcast_to(summand_count * weights, (batch * rows, *weights.shape[1:]))
                        weight_sums[h1] += all_weights.reshape(batch, rows, -1, 1).sum(axis=1)
                    else:
                        weight_sums[h1] += size
                    total += terms.reshape(batch, -1, *total.shape[1:]).sum(axis=1)
        return {h1: total / weight_sums[h1] for h1, total in smoothed.items()}, scores

    def _draw_new_variables(
        self, rng: np.random.Generator, source: CurveSource, points: Array
    ) -> tuple[Array | None, Array | None]:
        """Draw the scores (batch, r, curve) and noise (batch, m or 1, curve) of new curves that are not Gaussian."""
        scores = None
        if source.population.scores != GAUSSIAN:
            scores = source.population.scores.draw(rng, (self.batch, source.rank, _NEW_CURVE_COUNT))
        if source.noise_model.is_gaussian(source.k):
            return scores, None if scores is None else rng.standard_normal((self.batch, 1, _NEW_CURVE_COUNT))
        if self.model.noise_model is None:
            return scores, source.population.noise.draw(rng, (self.batch, points.shape[1], _NEW_CURVE_COUNT))
        noise = source.draw_noise(rng, points, _NEW_CURVE_COUNT * self.batch)
        noise = noise + np.sqrt(source.nugget) * rng.standard_normal(noise.shape)
        return scores, noise.reshape(_NEW_CURVE_COUNT, self.batch, -1).transpose(1, 2, 0)

    def _compute_probabilities(
        self,
        k: int,
        gram: Array,
        loadings: Array,
        noise_gram: Array,
        noise_variance: Array,
        scores: Array | None = None,
        noise: Array | None = None,
    ) -> Array:
        """Compute the probability of misclassification by replicate and case.

        The arguments are inner products of the parts: with each other (`gram`), with the new curve's basis
        (`loadings`), as weights on its noise (`noise_gram`), and with any `noise` that was drawn.
        Arrays run over replicates, cases, antithetic copies, and then scores or new curves.
        """
        first, second = np.moveaxis(self._mixtures, 2, 0)
        difference = second - first
        total = second + first
        population = self.model.populations[k]
        slopes = 2 * (-1) ** k * difference @ loadings[:, None]
        centre = slopes[..., :1] - (-1) ** k * np.vecdot(difference @ gram[:, None], total)[..., None]
        slopes = slopes[..., 1:]
        noise_sd = 2 * (-1) ** k * np.sqrt(noise_variance)[:, None, None]
        variance = noise_sd**2 * np.vecdot(difference @ noise_gram[:, None], difference)[..., None]
        if noise is not None:
            noise_model = get_noise_model(self.model)
            if noise_model.is_gaussian(k):
                shift = np.sqrt(np.maximum(variance, 0)) * noise[:, None]
            else:
                shift = noise_sd * (difference @ noise[:, None])
            signs = (1, -1) if noise_model.is_symmetric(k) else (1,)
            centre = np.stack([centre + sign * shift for sign in signs])
            variance = 0 * variance
        with np.errstate(divide="ignore", invalid="ignore"):
            if scores is None or not slopes.size:
                probability = GAUSSIAN.cdf(centre / np.sqrt(np.vecdot(slopes, slopes)[..., None] + variance))
            else:  # integrate over the most influential score, given the others
                basis = self._unsmoothed_bases
                main_index = np.abs((basis[1][:, 0] - basis[0][:, 0]) @ basis[k][:, 1:]).argmax()
                slope = slopes[..., main_index, None]
                others = slopes @ scores[:, None] - slope * scores[:, None, None, main_index]
                lower_tail = population.scores.cdf(-(centre + others) / slope)
                probability = np.where(slope < 0, lower_tail, 1 - lower_tail)
        probability = np.where(np.isnan(probability), 0.5, probability).mean(axis=(-2, -1))
        return probability if noise is None else probability.mean(axis=0)

    def _compute_controls(self, scores: list[Array]) -> Array | None:
        if self._control_means is None:
            return None
        parts = np.zeros((self.batch, len(self.nodes.t), 6))
        for j, basis in enumerate(self._unsmoothed_bases):
            parts[..., 3 * j] = basis[:, 0]
            parts[..., 3 * j + 1] = scores[j] @ basis[:, 1:].T
        gram = parts.mT @ parts
        zero_variance = np.zeros(len(self.cases))
        probabilities = [
            self._compute_probabilities(k, gram, parts.mT @ self._unsmoothed_bases[k], gram, zero_variance)
            for k in CLASSES
        ]
        return (np.stack(probabilities, axis=-1) - self._control_means)[:, None]


def _multiply_noise_covariance(source: CurveSource, points: Array, functionals: Array) -> Array:
    """Multiply `functionals` (batch, C, m) by the covariance of the noise and the nugget at each row of `points`."""
    groups = functionals.reshape(len(points), -1, points.shape[1])
    products = np.empty(groups.shape)
    for index, (row, group) in enumerate(zip(points, groups, strict=True)):
        result = np.asarray(source.noise_model.multiply_covariance(source.k, row, group.T.copy()))
        if result.shape != group.T.shape or not np.isfinite(result).all():
            raise InputError(
                f"noise_model: {type(source.noise_model).__name__}.multiply_covariance must return finite values of"
                f" shape {group.T.shape}; it returned shape {result.shape}"
            )
        products[index] = result.T + source.nugget * group
    return products
