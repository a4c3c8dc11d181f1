"""The error to a given standard error on a random design, beside a NumPy simulation that counts misclassifications.

Each side's cost is its time per replicate times the variance of a replicate, which is its time at unit variance.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, measure_best_time, measure_peak_memory
from numerics.error_rates.engine_selection import actual_errors
from numerics.execution.runner import Runner
from theory.core.arrays import Array
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.definition import CLASSES, Model
from theory.model.file.loading import load_model

SE = 1e-4
H, H1 = 0.12, 0.1


def count_errors(model: Model, replicates: int, new_curves: int = 100) -> Array:
    """Shares of mistakes (replicate, k): draw, smooth on 101 points with dense weights, classify and count."""
    rng, m = np.random.default_rng(1), model.design.points
    targets, fine = np.linspace(*model.ends, 101), np.linspace(*model.ends, 2001)
    weights = np.convolve(np.diff(targets), [0.5, 0.5])
    factors = [compute_covariance_factor(model, k, fine).columns for k in CLASSES]

    def smoothed(k: int, count: int, h: float) -> Array:
        x = model.point_distribution.draw(model.design, rng, count, m)
        deviations = rng.standard_normal((count, factors[k].shape[1])) @ factors[k].T
        y = np.take_along_axis(deviations, np.rint((x - fine[0]) / (fine[1] - fine[0])).astype(int), axis=1)
        y += model.build_function(model.populations[k].mean)(x) + rng.normal(
            0, model.noise_variances[k] ** 0.5, x.shape
        )
        u = (x[:, None] - targets[:, None]) / h
        kernel = np.maximum(1 - u * u, 0) ** 2
        tilted = kernel * u
        s0, s1, s2 = kernel.sum(axis=-1), tilted.sum(axis=-1), np.vecdot(tilted, u)
        t0, t1 = np.vecdot(kernel, y[:, None]), np.vecdot(tilted, y[:, None])
        return (s2 * t0 - s1 * t1) / (s2 * s0 - s1**2 + 1e-6)

    fractions = np.empty((replicates, 2))
    for i in range(replicates):
        means = np.array([smoothed(k, model.populations[k].curves, H1).mean(axis=0) for k in CLASSES])
        for k in CLASSES:
            distances = (smoothed(k, new_curves, H)[:, None] - means) ** 2 @ weights
            fractions[i, k] = np.mean(distances.argmin(axis=1) != k)
    return fractions


def generate_rows() -> Iterator[Row]:
    model = load_model("random_design")

    def ours(se: float):
        return actual_errors(model, [(H, H1)], method="simulate", se=se, runner=Runner(jobs=1))[0]

    counted = count_errors(model, 300)
    per_replicate = measure_best_time(lambda: count_errors(model, 10), 3) / 10
    variance = counted.var(axis=0, ddof=1)
    estimate = ours(SE)
    gaps = np.abs(counted.mean(axis=0) - estimate.err) / np.sqrt(variance / len(counted) + np.square(estimate.se))
    if gaps.max() > 4:
        raise AssertionError(f"the two simulations differ by {gaps.max():.1f} standard errors")
    yield Row(
        f"Error to a standard error of {SE:g}, random design",
        "NumPy, counting mistakes (scaled up from 300 samples)",
        per_replicate * variance.max() / SE**2,
        measure_best_time(lambda: ours(SE), 2, warm_up=False),
        1000,
        f"within {gaps.max():.1f} standard errors",
        measure_peak_memory(lambda: ours(10 * SE)),
    )
