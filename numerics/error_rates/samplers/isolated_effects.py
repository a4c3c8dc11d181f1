"""The effects of smoothing on the error of the scaled centroid or QDA, isolated one at a time.

The training sample is balanced: its n = r + 1 curves have exactly the population's mean and covariance, which takes
away the sampling error of the scores and leaves that of the smoothing. It is smoothed and fitted like any other, and
the new curve's Gaussian scores are integrated out. Each effect is linear in the smoother, so the curves of one
replicate can share their points.

Smoothed noise has a squared norm of order 1/(mw), of which only O(1/m) lies along any fixed function. Its leading
effect is therefore that squared norm, times the error's slope under a small perturbation orthogonal to the curves.
Nothing in that product is random on a common grid.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import helmert

from numerics.classifiers.base import Classifier, Score
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.data.sampling import build_curve_sources
from numerics.error_rates.misclassification import compute_misclassification_probabilities
from numerics.error_rates.node_rules import build_scattered_nodes
from numerics.error_rates.samplers.batch_smoothing import smooth_observed
from numerics.error_rates.samplers.paired_draws import build_antithetic_pairs
from numerics.error_rates.samplers.whole_curves import build_population_scores, build_whole_curves
from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from numerics.smoothing.smoothed_variance import integrate_noise_gain, integrate_smoothed_variance
from theory.core.arrays import Array
from theory.integration.quadrature import build_gauss_rule
from theory.model.covariance.span import compute_polynomial_factor
from theory.model.definition import CLASSES, Model

_BATCH_ENTRIES = 600_000
_EXTRA_POLYNOMIALS = 32
"""The last eigenfunctions of a projection on polynomials are inaccurate near the ends, so this many are dropped."""


@dataclass(frozen=True)
class IsolatedEffects:
    """A sampler of the effects of bias and noise at one bandwidth w.

    Attributes
    ----------
    model, bandwidth, classifier
        The model with its m points, w, and the rule.
    component_count : int
        The number of principal components kept of a covariance that has no low-rank factor.
    perturbation_size : float
        The perturbation's squared norm, as a fraction of the smallest variance that the rule depends on.
    refinement : float
        The factor on the default number of quadrature nodes.
    """

    model: Model
    bandwidth: float
    classifier: Classifier
    component_count: int = 32
    perturbation_size: float = 1e-5
    refinement: float = 1.0

    @cached_property
    def nodes(self) -> QuadratureRule:
        model = self.model
        w = self.bandwidth
        if not (model.design.is_common and model.kernel.jumps):
            return build_scattered_nodes(model, [w / self.refinement])
        # The smoothed curves jump wherever a point enters or leaves a window, so the panels end there.
        jumps = np.add.outer(self._grid[0], model.kernel.reach * w * np.array([-2, -1, 1, 2]))
        edges = np.union1d(np.clip(jumps, *model.ends), model.edges)
        edges = edges[np.diff(edges, append=np.inf) > 1e-12 * model.length]
        return QuadratureRule(*build_gauss_rule(edges, 1 + round(self.refinement)))

    @property
    def work(self) -> float:
        ranks = [self.component_count if source.nugget else source.rank for source in build_curve_sources(self.model)]
        return (2 + sum(ranks)) * max(self.model.design.points, len(self.nodes.t))

    @property
    def batch(self) -> int:
        return 1 if self.model.design.is_common else int(np.clip(_BATCH_ENTRIES // self.work, 1, 16))

    @cached_property
    def perturbation_energy(self) -> float:
        """The squared norm of a perturbation."""
        scores = build_population_scores(self.model, self.classifier)
        _, distributions = build_whole_curves(self.model, self.classifier)
        variances = [1 / float(score.weight) for score in scores if score.weight]
        for score, distribution in zip(scores, distributions, strict=True):
            theta = np.append(np.linalg.svd(distribution.factor, compute_uv=False) ** 2, 0)
            variances += [theta.sum(), *-np.diff(theta)[: len(score.directions)]]
        return self.perturbation_size * min(variance for variance in variances if variance > 0)

    def __call__(self, rng: np.random.Generator) -> tuple[Array, None]:
        """Draw replicates (batch, 4, k).

        Along the second axis come the error at h = h1 = w without noise, its changes when h alone and h1 alone is
        doubled, and the expected squared norm of smoothed noise of unit variance.
        """
        model = self.model
        points = model.point_distribution.draw(model.design, rng, self.batch, model.design.points)
        bases = self._evaluate_bases(points)
        narrow, wide = (self._smooth_bases(points, bases, factor) for factor in (1, 2))
        nodes = _pad_nodes(self.nodes, 1)
        rule, wide_rule = (
            [self.classifier.fit(curves.samples[j], nodes, j) for j in CLASSES] for curves in (narrow, wide)
        )
        base = narrow.compute_errors(rule)
        gains = [integrate_noise_gain(row, self.nodes, self.bandwidth, get_smoother(model)) for row in points]
        effects = [base, wide.compute_errors(rule) - base, narrow.compute_errors(wide_rule) - base]
        return np.stack([*effects, np.outer(gains, [1, 1])], axis=1), None

    def compute_noise_slopes(self) -> Array:
        """Return the error's slopes (5, k) in the squared norm of noise, on the grid of the model's density.

        The noise is in the new curve; in the covariance of class 0 and of class 1, as in an infinite sample; and in
        n curves of class 0 and of class 1, where the slope is n times what the infinite sample does not explain.
        """
        smoothed = self._smooth_bases(self._grid, self._grid_bases, 1)
        extra_count = max(sample.shape[-2] for sample in smoothed.samples)
        nodes = _pad_nodes(self.nodes, 1 + extra_count)
        curves = _SmoothedCurves(*([_pad_coordinates(x, extra_count) for x in part] for part in smoothed.parts))
        perturbations = np.sqrt(self.perturbation_energy) * np.eye(extra_count, len(nodes.t), len(self.nodes.t) + 1)
        rule = [self.classifier.fit(curves.samples[j], nodes, j) for j in CLASSES]
        base = curves.compute_errors(rule)

        def compute_change(j: int, sample: Array) -> Array:
            refitted = self.classifier.fit(sample, nodes, j)
            return curves.compute_errors([refitted if i == j else rule[i] for i in CLASSES]) - base

        shifted = replace(curves, centres=[centre + perturbations[0] for centre in curves.centres])
        infinite, finite = [], []
        for j, sample in enumerate(curves.samples):
            count = sample.shape[-2]
            signed = sample + build_antithetic_pairs(perturbations[None, :count])
            # Both signs in one sample leave the noise no mean and no covariance with the scores.
            infinite.append(compute_change(j, np.hstack([*signed])))
            # The sign of an orthogonal perturbation changes no inner product, so one sign suffices.
            finite.append(count * compute_change(j, signed[0]) - (count - 1) * infinite[j])
        return np.vstack([shifted.compute_errors(rule) - base, *infinite, *finite]) / self.perturbation_energy

    @cached_property
    def _grid(self) -> Array:
        return self.model.point_distribution.build_grid(self.model.design.points)[None]

    @cached_property
    def _grid_bases(self) -> list[Array]:
        return self._evaluate_bases(self._grid)

    def _evaluate_bases(self, points: Array) -> list[Array]:
        """Return μ_k and the factor of G_k for each class, as arrays (batch, m, 1 + r)."""
        model = self.model
        means = [model.build_function(population.mean) for population in model.populations]
        level = means[0](model.edges).mean()  # a common level only causes cancellation
        bases = []
        for k, source in enumerate(build_curve_sources(model)):
            if source.nugget:
                polynomial_count = self.component_count + _EXTRA_POLYNOMIALS
                factor = compute_polynomial_factor(model.resized(points=2), k, points, polynomial_count)
                factor = factor[..., _EXTRA_POLYNOMIALS:]
            else:
                factor = source.evaluate_basis(points)[..., 1:]
            bases.append(np.concatenate([means[k](points)[..., None] - level, factor], axis=-1))
        return bases

    def _smooth_basis(self, points: Array, basis: Array, bandwidth: float) -> Array:
        return self.nodes.to_coordinates(smooth_observed(self.model, points, basis, self.nodes, bandwidth).mT)

    @cached_property
    def _residual_variances(self) -> dict[int, list[float]]:
        """By bandwidth factor and class, the integrated variance of smoothed curves that the kept components omit.

        Its change with the bandwidth converges only as 1/`component_count` under a Matérn 3/2 covariance. QDA does
        not depend on it.
        """
        variances = {1: [0.0, 0.0], 2: [0.0, 0.0]}
        for k, source in enumerate(build_curve_sources(self.model)):
            if source.nugget and isinstance(self.classifier, ScaledCentroid):
                for factor, row in variances.items():
                    bandwidth = factor * self.bandwidth
                    total = integrate_smoothed_variance(self.model, k, self._grid[0], self.nodes, bandwidth)
                    projected = self._smooth_basis(self._grid, self._grid_bases[k][..., 1:], bandwidth)
                    row[k] = max(total - float((projected**2).sum()), 0.0)
        return variances

    def _smooth_bases(self, points: Array, bases: list[Array], factor: int) -> _SmoothedCurves:
        """Smooth with `factor` times the bandwidth. One additional coordinate holds the residual variance."""
        centres, loadings, samples = [], [], []
        for basis, residual_variance in zip(bases, self._residual_variances[factor], strict=True):
            rows = _pad_coordinates(self._smooth_basis(points, basis, factor * self.bandwidth), 1)
            residual = np.zeros_like(rows[:, :1])
            residual[..., -1] = np.sqrt(residual_variance)
            # The residual is a sum of many small squares, so its squared norm is constant in a new curve.
            centres.append(rows[:, :1] + residual)
            loadings.append(rows[:, None, 1:])
            samples.append(_build_balanced_sample(np.hstack([rows, residual]) if residual_variance else rows))
        return _SmoothedCurves(centres, loadings, samples)


@dataclass(frozen=True)
class _SmoothedCurves:
    """For each class, a new curve's centre (batch, 1, Q) and loadings (batch, 1, r, Q), and a training sample."""

    centres: list[Array]
    loadings: list[Array]
    samples: list[Array]

    @property
    def parts(self) -> tuple[list[Array], ...]:
        return self.centres, self.loadings, self.samples

    def compute_errors(self, rule: list[Score]) -> Array:
        """Return the error rates (batch, k) of `rule` on the new curves."""
        return np.hstack(
            [compute_misclassification_probabilities(rule, k, self.centres[k], self.loadings[k]) for k in CLASSES]
        )


def _pad_coordinates(coordinates: Array, count: int) -> Array:
    return np.concatenate([coordinates, np.zeros((*coordinates.shape[:-1], count))], axis=-1)


def _pad_nodes(nodes: QuadratureRule, count: int) -> QuadratureRule:
    """Append `count` nodes of weight 0, whose coordinates are orthogonal to every function of t."""
    return QuadratureRule(np.pad(nodes.t, (0, count), mode="edge"), np.pad(nodes.weights, (0, count)))


def _build_balanced_sample(basis: Array) -> Array:
    """From μ and r components (..., 1 + r, Q) to r + 1 curves with that mean and covariance."""
    n = basis.shape[-2]
    return basis[..., :1, :] + np.sqrt(n) * helmert(n).T @ basis[..., 1:, :]
