"""The ratio (U2² − U1 U3)/(U2 U0 − U1²) of Lemma 1, on random designs with h = m^(−1/3).

By (A.1) it is the bias of the smoothed parabola t², over h².
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from numerics.error_rates.monte_carlo import Replicates
from numerics.execution.runner import Runner
from numerics.smoothing.registry import get_smoother
from theory.core.arrays import Array
from theory.model.definition import Model

POINT_COUNTS = 1000 * 3 ** np.arange(6)
BANDWIDTHS = POINT_COUNTS ** (-1 / 3)
LOCATIONS = np.linspace(0, 2, 21)
"""Distances from the left end, in bandwidths."""
_DESIGN_COUNT = 60


@dataclass(frozen=True)
class BiasFactor:
    """Over designs: the ratio at `LOCATIONS`, and its largest distance from κ2 a bandwidth or more from the ends."""

    near_end: Replicates
    max_interior_deviation: Replicates


def compute_bias_factors(model: Model, *, seed: int, runner: Runner) -> list[BiasFactor]:
    """Return one result for each m of `POINT_COUNTS`."""
    return runner.map(partial(_compute_bias_factor, model, seed), range(len(POINT_COUNTS)), label="Drawing designs")


def _compute_bias_factor(model: Model, seed: int, level: int) -> BiasFactor:
    rng = np.random.default_rng([seed, level])
    start, end = model.ends
    h = BANDWIDTHS[level] * model.length
    near = start + h * LOCATIONS
    inside = np.linspace(start + h, end - h, round(20 / BANDWIDTHS[level]))

    def compute_ratio(points: Array, targets: Array) -> Array:
        return (get_smoother(model).build_operator(points, targets, h).apply(points**2, jobs=1) - targets**2) / h**2

    designs = (
        model.point_distribution.draw(model.design, rng, 1, POINT_COUNTS[level])[0] for _ in range(_DESIGN_COUNT)
    )
    samples = np.array(
        [[*compute_ratio(x, near), np.abs(compute_ratio(x, inside) - model.kernel.kappa2).max()] for x in designs]
    )
    return BiasFactor(Replicates(samples[:, :-1]), Replicates(samples[:, -1]))
