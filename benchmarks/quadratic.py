"""The difference that a bandwidth makes to the scaled centroid and QDA, beside a NumPy simulation that counts errors.

Both sides use the same curves at both bandwidths. Each side's cost is its time per replicate times the variance of a
replicate; ours also pays for its set-up.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.timing import Row, measure_best_time, measure_peak_memory
from numerics.classifiers.base import Classifier
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.engines.simulation import MIN_BLOCKS, select_conditional_sampler
from numerics.error_rates.monte_carlo import Replicates, run_replicates
from numerics.execution.runner import Runner
from theory.core.arrays import Array
from theory.model.definition import CLASSES, Model
from theory.model.file.loading import load_model

PAIRS = [(0.1, 0.05), (0.05, 0.1)]
NEW_CURVES = 200


def count_error_differences(model: Model, classifier: Classifier, replicates: int) -> Array:
    """Differences in the error rate (replicate, k): draw, smooth on 101 points with dense weights, and count."""
    rng, m = np.random.default_rng(1), model.design.points
    targets = np.linspace(*model.ends, 101)
    root = np.sqrt(np.convolve(np.diff(targets), [0.5, 0.5]))

    def smooth(x: Array, y: Array, h: float) -> Array:
        u = (x[..., None, :] - targets[:, None]) / h
        kernel = np.maximum(1 - u * u, 0)
        tilted = kernel * u
        s0, s1, s2 = kernel.sum(axis=-1), tilted.sum(axis=-1), np.vecdot(tilted, u)
        return root * (s2 * np.vecdot(kernel, y) - s1 * np.vecdot(tilted, y)) / (s2 * s0 - s1**2 + 1e-9)

    grid = model.point_distribution.build_grid(m)
    matrices = {h: smooth(grid, np.eye(m)[:, None], h) for pair in PAIRS for h in pair}

    def curves(k: int, count: int) -> Callable[[float], Array]:
        population, x = model.populations[k], grid
        if not model.design.is_common:
            x = model.point_distribution.draw(model.design, rng, count, m)
        y = model.build_function(population.mean)(x) + rng.normal(0, model.noise_variances[k] ** 0.5, (count, m))
        for part in population.components:
            y += rng.normal(0, model.evaluate_number(part.variance) ** 0.5, (count, 1)) * model.build_function(
                part.shape
            )(x)
        if model.design.is_common:
            return lambda h: y @ matrices[h]
        return lambda h: np.vstack(
            [smooth(x[i : i + 4], y[i : i + 4, None], h) for i in range(0, count, 4)]
        )  # in cache

    def score(training: Array, new: Array) -> Array:
        mean = training.mean(axis=0)
        centred = (training - mean) / np.sqrt(len(training))
        if isinstance(classifier, ScaledCentroid):
            trace = np.sum(centred**2)
            return np.sum((new - mean) ** 2, axis=-1) / trace + np.log(trace)
        theta, vectors = (x[..., -2:] for x in np.linalg.eigh(centred @ centred.T))
        return np.sum(((new - mean) @ (centred.T @ vectors / theta)) ** 2 + np.log(theta), axis=-1)

    fractions = np.empty((replicates, len(PAIRS), 2))
    for i in range(replicates):
        training, new = (
            [curves(k, model.populations[k].curves) for k in CLASSES],
            [curves(k, NEW_CURVES) for k in CLASSES],
        )
        for j, (h, h1) in enumerate(PAIRS):
            smoothed = np.array([each(h) for each in new])
            first, second = (score(each(h1), smoothed) for each in training)
            fractions[i, j] = np.mean((first > second) != [[False], [True]], axis=1)
    return fractions[:, 0] - fractions[:, 1]


def compare(model: Model, classifier: Classifier, samples: int, se: float) -> Row:
    def difference(values: Array) -> Array:
        return values[:, 0] - values[:, 1]

    def ours() -> Replicates:
        sampler = select_conditional_sampler(model, PAIRS, classifier)
        drawn = run_replicates(sampler, seed=0, runner=Runner(jobs=1), se=se, count=MIN_BLOCKS, statistic=difference)
        return Replicates(difference(drawn.values))

    counted, estimate = Replicates(count_error_differences(model, classifier, samples)), ours()
    gap = (np.abs(counted.mean - estimate.mean) / np.hypot(counted.se, estimate.se)).max()
    if gap > 4:
        raise AssertionError(f"the two simulations differ by {gap:.1f} standard errors")
    timed = samples // 20
    per_sample = measure_best_time(lambda: count_error_differences(model, classifier, timed), 3) / timed
    sampler = select_conditional_sampler(model, PAIRS, classifier)
    return Row(
        f"Difference between bandwidths to a standard error of {se:g}: {classifier.name}, {model.design.kind} design",
        f"NumPy, counting mistakes (scaled up from {samples:,} samples)",
        per_sample * samples * (counted.se.max() / estimate.se.max()) ** 2,
        measure_best_time(ours, 1, warm_up=False),
        100,
        f"within {gap:.1f} standard errors",
        measure_peak_memory(lambda: sampler(np.random.default_rng(0))),
    )


def generate_rows() -> Iterator[Row]:
    grid = load_model("three_cosines")
    scattered = replace(grid, design=replace(grid.design, kind="random"))
    for classifier in (ScaledCentroid(), QDA(2)):
        yield compare(grid, classifier, 600, 3e-5)
        yield compare(scattered, classifier, 40, 2e-4)
