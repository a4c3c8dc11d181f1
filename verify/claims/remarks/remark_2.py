from functools import partial

import numpy as np

from numerics.data.sampling import build_curve_sources
from numerics.error_rates.monte_carlo import Replicates
from numerics.error_rates.node_rules import build_scattered_nodes
from numerics.error_rates.samplers.batch_smoothing import smooth_observed
from numerics.error_rates.samplers.pooling import compute_pooled_mean, compute_pooling_weights
from reports.document import Table, format_estimate
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.predictions.centroid.constants import centroid_constants
from verify.audit.claim import Claim, Finding, Lab
from verify.core.decisions import below
from verify.experiments.model_variants import build_model_variant
from verify.measurement.extrapolation import STANDARD_ERRORS

_H1 = 0.01
_CURVE_COUNT = 20
_SAMPLE_COUNT = 60
_POINTS_PER_BANDWIDTH = (3, 6, 12, 25, 50, 100)


def _estimate_variance_ratios(model: Model, seed: int, points_per_bandwidth: int) -> list[Estimate]:
    """E‖μ̂_0 − its value for fully observed curves‖², pooled over averaged: in total, and for the noise alone."""
    rng = np.random.default_rng([seed, points_per_bandwidth])
    source = build_curve_sources(model)[0]
    nodes = build_scattered_nodes(model, [_H1])
    pooled, averaged = np.zeros((2, _SAMPLE_COUNT, 2))
    for i in range(_SAMPLE_COUNT):
        draw = source.draw(rng, _CURVE_COUNT, round(points_per_bandwidth / _H1))
        observed = np.stack([draw.mean + draw.deviation + draw.noise, draw.noise], axis=-1)
        smoothed = smooth_observed(model, draw.points, observed, nodes, _H1).transpose(2, 0, 1)
        smoothed[0] -= source.evaluate_basis(nodes.t) @ np.append(1, draw.scores.mean(axis=0))
        weights = compute_pooling_weights(draw.points, nodes.t, _H1, model.kernel)
        pooled[i], averaged[i] = (
            np.array([compute_pooled_mean(smoothed, weights), smoothed.mean(axis=1)]) ** 2 @ nodes.weights
        )
    ratios = pooled.mean(axis=0) / averaged.mean(axis=0)
    se = Replicates(pooled - ratios * averaged).se / averaged.mean(axis=0)
    return list(map(Estimate, ratios.tolist(), (STANDARD_ERRORS * se).tolist(), strict=True))


def _run_experiment(lab: Lab) -> Finding:
    design = {"kind": "random", "points": 200}
    model, pooled = (
        build_model_variant("three_cosines", "random", design=design, mean_estimator=x) for x in ("average", "pooled")
    )
    ratios = lab.runner.map(partial(_estimate_variance_ratios, model, lab.seed), _POINTS_PER_BANDWIDTH, label="Pooling")
    total, noise = (
        Estimate(last.value, last.bound + abs(last.value - previous.value))
        for previous, last in zip(*ratios[-2:], strict=True)
    )
    predicted = centroid_constants(pooled).d[0][0].value / centroid_constants(model).d[0][0].value
    rows = [
        [str(points_per_bandwidth), *map(format_estimate, pair)]
        for points_per_bandwidth, pair in zip(_POINTS_PER_BANDWIDTH, ratios, strict=True)
    ]
    caption = "The variance under the ratio of sums, over that under (2.8). A factor below 1 is a gain."
    return Finding(
        below(total, 1),
        f"On a random design, the ratio of sums multiplies d_k0 by {format_estimate(total)}; the formula for many"
        f" curves gives {predicted:.3g}. For the noise alone the factor is {format_estimate(ratios[0][1])} at"
        f" m h1 = {_POINTS_PER_BANDWIDTH[0]}, and tends to {format_estimate(noise)}.",
        {"ratio": total, "predicted ratio": predicted, "ratio for the noise alone": noise},
        [Table(["m h1", "in all", "noise alone"], rows, caption, text_columns=0)],
    )


CLAIM = Claim(
    id="remark-2",
    section="3.1.3",
    where="Remark 2",
    printed=True,
    statement="Estimating μ_k by a ratio of sums makes the terms d_kj/(ν_j h1) slightly smaller.",
    experiment="By (A.31) these terms are proportional to the integrated variance that observing and smoothing add to"
    " the mean. It is simulated for both estimators, on the same samples of three_cosines with random points.",
    run=_run_experiment,
)
