"""Replicates of any classifier's error where smoothed curves are Gaussian: on a common grid, or unsmoothed.

The training sample enters through its mean and covariance, which are drawn directly, so the cost is bounded in n.
Given them, the statistic is a quadratic form in the new curve, whose tail probability is computed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct

from numerics.classifiers.base import Score
from numerics.classifiers.registry import is_builtin
from numerics.data.sampling import build_curve_sources
from numerics.error_rates.misclassification import compute_principal_misclassification
from numerics.error_rates.samplers.pair_sampler import ClassifierSampler, fits_from_moments
from numerics.error_rates.samplers.paired_draws import (
    Moments,
    count_pairs_per_block,
    draw_all_moments,
    draw_leading_moments,
    get_leading_count,
)
from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.definition import CLASSES, Model

MAX_ENTRIES = 40_000_000
"""The limit for all factors together, which keeps memory under 1 GB."""
TRUNCATED_FRACTION = 1e-3
"""The fraction of the smoothed noise's variance that may lie beyond the cosines that are kept."""
_BATCH_ENTRIES = 1_000_000
_MIN_COSINE_LIMIT = 500
_COSINES_PER_BLOCK = 16


@dataclass(frozen=True)
class CurveDistribution:
    """The distribution of mean + Z · factor, for standard normal Z."""

    mean: Array
    factor: Array

    def to_principal_axes(self) -> CurveDistribution:
        """Return the same distribution, with orthogonal rows."""
        variances, rotation = np.linalg.eigh(self.factor @ self.factor.T)
        return CurveDistribution(self.mean, rotation.T[variances > 1e-15 * variances.max(initial=0)] @ self.factor)


@dataclass(frozen=True)
class _ReducedSpan(QuadratureRule):
    """Coordinates in the span of one distribution, often far fewer than the nodes, and that distribution in them."""

    full_rule: QuadratureRule
    basis: Array | None
    distribution: CurveDistribution

    @classmethod
    def from_distribution(cls, distribution: CurveDistribution, nodes: QuadratureRule) -> _ReducedSpan:
        basis, triangle = np.linalg.qr(np.vstack([distribution.mean, distribution.factor]).T)
        return cls(nodes.t, nodes.weights, nodes, basis, CurveDistribution(triangle[:, 0], triangle[:, 1:].T))

    @classmethod
    def from_all_nodes(cls, distribution: CurveDistribution, nodes: QuadratureRule) -> _ReducedSpan:
        """No reduction, for a classifier whose mean or directions may lie outside the span of `distribution`."""
        return cls(nodes.t, nodes.weights, nodes, None, distribution)

    def to_coordinates(self, values: Array) -> Array:
        coordinates = self.full_rule.to_coordinates(values)
        return coordinates if self.basis is None else coordinates @ self.basis

    def lift_score(self, score: Score) -> Score:
        if self.basis is None:
            return score
        mean, directions = (np.tensordot(x, self.basis.T, 1) for x in (score.mean, score.directions))
        return replace(score, mean=mean, directions=directions)


def build_smoothed_distributions(
    model: Model, nodes: QuadratureRule, bandwidth: float, noise: Array, *, is_centered: bool = True
) -> list[CurveDistribution]:
    """Smooth each class's distribution from the grid. A factor's rows are its components, then those of `noise`."""
    points = model.point_distribution.build_grid(model.design.points)
    sources = build_curve_sources(model, is_centered=is_centered)
    operator = get_smoother(model).build_operator(points, nodes.t, bandwidth)
    signals = [nodes.to_coordinates(operator.apply(source.evaluate_basis(points), jobs=1).T) for source in sources]
    return [
        CurveDistribution(signal[0], np.vstack([signal[1:], np.sqrt(source.noise_variance + source.nugget) * noise]))
        for signal, source in zip(signals, sources, strict=True)
    ]


def compute_smoothed_noise_factor(
    model: Model,
    nodes: QuadratureRule,
    bandwidth: float,
    max_count: int,
    truncated_fraction: float = TRUNCATED_FRACTION,
) -> Array | None:
    """Factor smoothed noise of unit variance, with one row per cosine. Return None if more than `max_count` are needed.

    The last quarter of the rows also carries the variance of the cosines left out, so that the total is exact.
    """
    m = model.design.points
    min_count = 2 * _count_signal_cosines(model)
    operator = get_smoother(model).build_operator(model.point_distribution.build_grid(m), nodes.t, bandwidth)
    residual = total = nodes.weights @ operator.compute_noise_gain()
    blocks = []
    for first in range(0, min(m, max_count), _COSINES_PER_BLOCK):
        orders = np.arange(first, min(first + _COSINES_PER_BLOCK, m))
        blocks.append(nodes.to_coordinates(operator.apply(_build_cosines(m, orders).T, jobs=1).T))
        residual -= (blocks[-1] ** 2).sum()
        if orders[-1] == m - 1:
            return np.vstack(blocks)
        if residual <= truncated_fraction * total and orders[-1] >= min_count:
            factor = np.vstack(blocks)
            last = factor[-len(factor) // 4 :]
            last *= np.sqrt(1 + max(float(residual), 0) / (last**2).sum())
            return factor
    return None


def _count_signal_cosines(model: Model) -> int:
    """Count the cosines that hold 99% of δ and of each covariance. Along these the noise must keep its own variance."""
    first, second = (
        source.evaluate_basis(model.point_distribution.build_grid(model.design.points))
        for source in build_curve_sources(model)
    )
    families = second[:, :1] - first[:, :1], first[:, 1:], second[:, 1:]
    energies = [(dct(x, axis=0, norm="ortho") ** 2).sum(axis=1).cumsum() for x in families if x.size]
    return max(8, *(int(np.searchsorted(x, 0.99 * x[-1])) for x in energies))


def _build_cosines(m: int, orders: NDArray[np.integer]) -> Array:
    """Build orthonormal rows, in whose coordinates white noise stays white."""
    return np.sqrt(np.where(orders, 2, 1) / m)[:, None] * np.cos(np.outer(orders, (np.arange(m) + 0.5) * np.pi / m))


@dataclass(frozen=True)
class GaussianSampler(ClassifierSampler):
    """Replicates (batch, bandwidth pair, k) on a Gaussian grid. Each is the average of a block of paired samples."""

    truncated_fraction: ClassVar[float] = TRUNCATED_FRACTION

    @property
    def is_applicable(self) -> bool:
        """Whether the classifier is fitted from the sample's moments alone, and the factors fit in memory.

        With few curves, smoothing each is also faster than using very many cosines.
        """
        return fits_from_moments(self.classifier) and self._noise_factors is not None

    @cached_property
    def _noise_factors(self) -> dict[float, Array] | None:
        roles = self.new_bandwidths, self.training_bandwidths
        remaining_rows = MAX_ENTRIES // len(self.nodes.t)
        factors = {}
        for bandwidth in sorted(roles[0] | roles[1]):
            copy_count = 1 + sum(len(CLASSES) for role in roles if bandwidth in role)
            max_count = min(remaining_rows // copy_count, self._max_cosine_count)
            if (
                noise := compute_smoothed_noise_factor(
                    self.model, self.nodes, bandwidth, max_count, self.truncated_fraction
                )
            ) is None:
                return None
            factors[bandwidth] = noise
            remaining_rows -= copy_count * len(noise)
        return factors

    @property
    def _max_cosine_count(self) -> int:
        return max(_MIN_COSINE_LIMIT, sum(self.model.curves))

    def build_distributions(self, bandwidth: float) -> list[CurveDistribution]:
        if self._noise_factors is None:
            raise InputError(
                f"bandwidth={min(map(min, self.pairs)):g}: the noise factors exceed {MAX_ENTRIES:,} entries; increase"
                f" the bandwidth or reduce design.points={self.model.design.points}"
            )
        return build_smoothed_distributions(
            self.model, self.nodes, bandwidth, self._noise_factors[bandwidth], is_centered=is_builtin(self.classifier)
        )

    @cached_property
    def _new_distributions(self) -> dict[float, list[CurveDistribution]]:
        return {
            h: [distribution.to_principal_axes() for distribution in self.build_distributions(h)]
            for h in self.new_bandwidths
        }

    @cached_property
    def _training_spans(self) -> dict[float, list[_ReducedSpan]]:
        build_span = _ReducedSpan.from_distribution if is_builtin(self.classifier) else _ReducedSpan.from_all_nodes
        return {
            h1: [build_span(distribution, self.nodes) for distribution in self.build_distributions(h1)]
            for h1 in self.training_bandwidths
        }

    @property
    def _sizes(self) -> list[int]:
        """The normal scores of a training curve. A wider bandwidth uses only the first of them."""
        return [max(len(spans[j].distribution.factor) for spans in self._training_spans.values()) for j in CLASSES]

    @property
    def _ranks(self) -> list[int]:
        ranks = [min(x.rank, size) for x, size in zip(self.sources, self._sizes, strict=True)]
        return list(map(get_leading_count, ranks, self.model.curves, strict=True))

    def _count_rows(self, j: int) -> int:
        return min(self.model.curves[j], self._sizes[j] + 1)

    @property
    def _pair_entries(self) -> int:
        return 2 * sum(self._count_rows(j) * self._sizes[j] + 4 * len(self.nodes.t) for j in CLASSES)

    @property
    def block(self) -> int:
        return count_pairs_per_block(self._ranks, 4 * _BATCH_ENTRIES // self._pair_entries)

    @property
    def batch(self) -> int:
        return int(np.clip(_BATCH_ENTRIES // (self.block * self._pair_entries * len(self.pairs)), 1, 16))

    @property
    def work(self) -> float:
        return self.block * self._pair_entries * (len(self._training_spans) + len(self.pairs) / 10)

    def _draw_moments(self, rng: np.random.Generator, leading: Moments, j: int) -> Moments:
        return draw_all_moments(rng, leading, self.model.curves[j], self._sizes[j])

    def __call__(self, rng: np.random.Generator) -> tuple[Array, None]:
        leading = draw_leading_moments(rng, self._ranks, self.model.curves, self.batch, self.block)
        rules: dict[float, list[Score]] = {h1: [] for h1 in self._training_spans}
        for j, n in enumerate(self.model.curves):
            moments = self._draw_moments(rng, leading[j], j)
            rows = np.concatenate([moments.mean[..., None, :], moments.root], axis=-2) / np.sqrt(n)
            for h1, spans in self._training_spans.items():
                span = spans[j]
                size = len(span.distribution.factor)
                drawn = np.tensordot(rows[..., : 1 + size, :size], span.distribution.factor, 1)
                score = self.classifier.from_moments(
                    span.distribution.mean + drawn[..., 0, :], drawn[..., 1:, :], span, j
                )
                rules[h1].append(span.lift_score(score))
        probabilities = [
            [
                compute_principal_misclassification(
                    rules[h1], k, self._new_distributions[h][k].mean, self._new_distributions[h][k].factor
                )
                for k in CLASSES
            ]
            for h, h1 in self.pairs
        ]
        return compute_block_averages(np.array(probabilities), self.batch), None


@dataclass(frozen=True)
class LargeSampleSampler(GaussianSampler):
    """The same for large m and n, where the noise acts through its mean square and hardly through its variance.

    The part of the sample's scatter that is noise alone is replaced by that of a few surrogate curves, scaled to the
    same mean. That moves the error by O(1/(m² h1)), which is far below the terms in 1/(m h1) and 1/(ν h1).
    """

    truncated_fraction: ClassVar[float] = 2e-2
    surrogate_count: ClassVar[int] = 24

    @property
    def _max_cosine_count(self) -> int:
        return self.model.design.points

    def _count_signals(self, j: int) -> int:
        return min(self.sources[j].rank, 32)

    def _count_rows(self, j: int) -> int:
        return min(super()._count_rows(j), 1 + self._count_signals(j) + self.surrogate_count)

    def _draw_moments(self, rng: np.random.Generator, leading: Moments, j: int) -> Moments:
        n = self.model.curves[j]
        signals = self._count_signals(j)
        drawn_count = min(n, 1 + signals + self.surrogate_count)
        moments = draw_all_moments(rng, leading, drawn_count, self._sizes[j])
        if drawn_count < n:
            rest = np.arange(leading.mean.shape[-1], signals)
            moments.root[..., rest, rest] = np.sqrt(rng.chisquare(n - 1.0 - rest, (moments.root.shape[1], len(rest))))
            moments.root[..., signals:, :] *= np.sqrt((n - 1 - signals) / self.surrogate_count)
        return moments


def compute_block_averages(probabilities: Array, blocks: int) -> Array:
    """Average (bandwidth pair, k, sign, pairs of samples, ...) to (block, bandwidth pair, k)."""
    return np.moveaxis(probabilities.reshape(len(probabilities), len(CLASSES), 2, blocks, -1).mean(axis=(2, 4)), -1, 0)
