"""Measuring the d_kj of Remark 2's pooled mean, whose random weights act on the error like more noise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy as sp

from numerics.error_rates.samplers.pooling import compute_pooling_weights
from numerics.smoothing.registry import get_smoother
from theory.core.estimates import Estimate
from theory.core.vectorization import s, t
from theory.integration.quadrature import build_gauss_rule
from theory.model.definition import CLASSES, Model
from verify.measurement.extrapolation import STANDARD_ERRORS
from verify.measurement.tolerances import SIMULATED_NOISE_TOLERANCE
lazy from verify.measurement.result import Measurement

_SAMPLE_COUNT = 24
_CURVE_COUNT = 16


def measure_pooled(model: Model, measure: Callable[[Model], Measurement], *, seed: int = 0) -> Measurement:
    """`measure` finds the effect of unit noise in an averaged mean, which is scaled by the noise that pooling has."""
    measurement = measure(replace(model.replace_populations(noise_sd=sp.S.One), mean_estimator="average"))
    totals = [
        x.interval + noise
        for x, noise in zip(compute_pooling_variances(model, seed), model.noise_variances, strict=True)
    ]
    d = [[Estimate.from_interval(measurement.d[k][j].interval * totals[j]) for j in CLASSES] for k in CLASSES]
    scale = max(abs(x.value) for row in d for x in row)
    return replace(
        measurement,
        d=((d[0][0], d[0][1]), (d[1][0], d[1][1])),
        resolution=measurement.resolution | {"d": max(x.bound for row in d for x in row) / (scale or 1e-300)},
        scale=measurement.scale | {"d": scale},
        tolerance=measurement.tolerance | {"d": SIMULATED_NOISE_TOLERANCE},
    )


def compute_pooling_variances(model: Model, seed: int = 0) -> list[Estimate]:
    """For each class, the variance of the noise that would add as much to ‖μ̂‖² as the random weights do."""
    rng = np.random.default_rng(seed)
    (coarse, _), (fine, se) = (
        _estimate_weight_noise(model, rng, points_per_bandwidth) for points_per_bandwidth in (25, 100)
    )
    return list(map(Estimate, fine.tolist(), (np.abs(fine - coarse) + STANDARD_ERRORS * se).tolist(), strict=True))


def _estimate_weight_noise(
    model: Model, rng: np.random.Generator, points_per_bandwidth: int
) -> tuple[np.ndarray, np.ndarray]:
    """Σ_j (weight_j − 1/n)² G(t, t) over the gain of unit noise, both integrated; with its standard error."""
    targets, weights = build_gauss_rule(np.linspace(*model.ends, 33), 2)
    h1 = (targets[0] - model.ends[0]) * model.bandwidth_unit / model.length  # no window reaches an end
    points = min(
        round(points_per_bandwidth * 150 / (model.point_distribution.evaluate_density(targets).min() * model.length)),
        100_000,
    )
    variances = np.array([model.build_function(p.covariance, s, t)(targets, targets) for p in model.populations])
    ratios = []
    for _ in range(_SAMPLE_COUNT):
        locations = model.point_distribution.draw(model.design, rng, _CURVE_COUNT, points)
        pooling_weights = compute_pooling_weights(locations, targets, h1, model.kernel)
        weight_variance = (pooling_weights / pooling_weights.mean(axis=0)).var(axis=0, ddof=1)
        ratios.append(
            variances
            * weight_variance
            @ weights
            / (weights @ get_smoother(model).build_operator(locations[0], targets, h1).compute_noise_gain())
        )
    return np.mean(ratios, axis=0), np.std(ratios, axis=0, ddof=1) / np.sqrt(_SAMPLE_COUNT)
