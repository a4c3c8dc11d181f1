"""Running replicates until a standard error is reached."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import betaincinv, ndtr, stdtrit

from numerics.execution.runner import Runner
from theory.core.arrays import Array
from theory.core.errors import InputError

MIN_REPLICATES = 200
"""Enough for the standard error itself to be known to about 5%."""
MAX_WORK = 2e11
"""Smoothed points in one simulation: some hours of one core."""
MAX_STORED_VALUES = 5e7
CONFIDENCE = 0.95
"""Of the upper bound on a probability that a simulation does not resolve."""
_MIN_EFFECTIVE_COUNT = 10
_RESOLVED_Z = 3
"""Standard errors by which a resolved probability differs from 0 and from 1."""
_FAR_TAIL = 1e-9
_FAR_TAIL_Z = 100
"""The same below `_FAR_TAIL`, where replicates are so skewed that the sample variance is usually too small."""


class Sampler(Protocol):
    """Draws independent replicates, `batch` at a time. It is picklable, and keeps no state between calls."""

    @property
    def batch(self) -> int: ...

    @property
    def work(self) -> float:
        """Smoothed points per replicate."""
        ...

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Array | None]:
        """Values (batch, ...) and, if there are any, controls of mean zero that broadcast against them."""
        ...


@dataclass(frozen=True)
class Replicates:
    """Independent unbiased estimates along the first axis. Any contrast of them has a valid standard error."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> Array:
        return self.values.mean(axis=0)

    @property
    def se(self) -> Array:
        return self.values.std(axis=0, ddof=1) / math.sqrt(len(self))


class ProbabilityReplicates(Replicates):
    """Replicates of probabilities, whose `se` allows for events too rare to have been drawn.

    If few replicates contribute to the mean, the sample variance underestimates the variance of the estimator.
    """

    @property
    def mean(self) -> Array:
        return np.clip(super().mean, 0, 1)

    @property
    def upper_bound(self) -> Array:
        """An upper confidence bound where the mean is not resolved from 0, and NaN elsewhere."""
        return np.where(_is_unresolved(self.mean, self._sample_se), self._compute_upper_bound(self.mean), np.nan)

    @property
    def se(self) -> Array:
        """Where the mean is not resolved from 0 or 1, at least a third of its distance to the confidence bound."""
        se = self._sample_se
        distance = np.minimum(self.mean, 1 - self.mean)
        floor = (self._compute_upper_bound(distance) - distance) / _RESOLVED_Z
        return np.where(_is_unresolved(distance, se), np.maximum(se, floor), se)

    @property
    def _sample_se(self) -> Array:
        """The sample's standard error, widened as by Student's t where a few replicates carry most of the variance."""
        se = super().se
        with np.errstate(invalid="ignore"):
            deviations = self.values - self.values.mean(axis=0)
            squares = (deviations / np.abs(deviations).max(axis=0)) ** 2
        effective_count = squares.sum(axis=0) ** 2 / (squares**2).sum(axis=0)
        factor = stdtrit(2 * effective_count, ndtr(_RESOLVED_Z)) / _RESOLVED_Z
        return np.where(effective_count < _MIN_EFFECTIVE_COUNT, factor * se, se)

    def _compute_upper_bound(self, mean: Array) -> Array:
        """Clopper and Pearson's bound for the worst case, in which each replicate is 0 or 1."""
        total = np.minimum(len(self) * mean, len(self) - 1)
        return betaincinv(total + 1, len(self) - total, CONFIDENCE)


def _is_unresolved(probability: Array, se: Array) -> NDArray[np.bool_]:
    return probability <= np.where(probability < _FAR_TAIL, _FAR_TAIL_Z, _RESOLVED_Z) * se


def run_replicates(
    sampler: Sampler,
    *,
    seed: int,
    runner: Runner,
    se: float | None = None,
    count: int = MIN_REPLICATES,
    max_work: float = math.inf,
    statistic: Callable[[Array], Array] = lambda values: values,
    summary: type[Replicates] = Replicates,
    label: str = "Simulating",
) -> Replicates:
    """Draw at least `count` replicates, and more until all of `statistic(values)` have a standard error within `se`.

    `summary` computes that standard error. No more are added once they would exceed `max_work`.
    Batch i always has the same random numbers, and the size of a round depends on earlier rounds alone, so the
    result for a seed is the same on any number of workers.
    """
    _validate_size(count, sampler.work, 1)
    batches: list[tuple[Array, Array | None]] = []
    with runner.with_processes() as runner:
        while True:
            indices = range(len(batches), math.ceil(count / sampler.batch))
            batches += runner.map(partial(_draw_batch, sampler, seed), indices, label=label)
            result = Replicates(_apply_control_variates(batches))
            growth = 0.0 if se is None else _estimate_growth(summary(statistic(result.values)), se)
            max_count = max_work / sampler.work
            if growth <= 1 or len(result) >= max_count:
                return result
            _validate_size(min(len(result) * growth, max_count), sampler.work, result.values[0].size)
            count = math.ceil(min(len(result) * min(1.05 * growth, 30), max_count))


def _estimate_growth(replicates: Replicates, target_se: float) -> float:
    """Return the factor by which the count must grow. The sample SE falls as its square root, a floor as the count."""
    sample_se = Replicates(replicates.values).se
    return max(float(sample_se.max() / target_se) ** 2, float(replicates.se.max() / target_se))


def _draw_batch(sampler: Sampler, seed: int, index: int) -> tuple[Array, Array | None]:
    return sampler(np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,))))


def _apply_control_variates(batches: list[tuple[Array, Array | None]]) -> Array:
    """Subtract from the values their regression on the controls.

    Odd replicates use the slope of the even ones, and the reverse, so that the fit neither biases the mean nor
    understates the standard error.
    """
    values = np.concatenate([values for values, _ in batches])
    if batches[0][1] is None:
        return values
    controls = np.concatenate([np.asarray(controls) for _, controls in batches])
    adjusted = values.copy()
    for half in (0, 1):
        x, y = (part[1 - half :: 2] - part[1 - half :: 2].mean(axis=0) for part in (controls, values))
        slope = (x * y).sum(axis=0) / ((x * x).sum(axis=0) + 1e-24)
        adjusted[half::2] -= np.clip(slope, 0, 2) * controls[half::2]
    return adjusted


def _validate_size(replicates: float, work: float, output_count: int) -> None:
    if replicates * work > MAX_WORK or replicates * output_count > MAX_STORED_VALUES:
        raise InputError(
            f"the simulation would need {replicates:.2g} replicates of {work:.2g} points each, which is past its limit;"
            " increase se, or reduce the number of curves, points or bandwidths"
        )
