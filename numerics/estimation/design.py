"""The interval, the kind of design and f_X, from the points at which curves were observed."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from numerics.data.curves import Curves
from numerics.estimation.basis import UNIT_NODES, UNIT_WEIGHTS, Basis
from theory.core.arrays import Array

MAX_DENSITY_TERMS = 8
_MAX_QUANTILE_COUNT = 2_000


@dataclass(frozen=True, eq=False)
class EstimatedDesign:
    """The estimated distribution of the points.

    Attributes
    ----------
    kind
        "grid", "jittered" or "random".
    points
        The harmonic mean of the numbers of points per curve.
    jitter
        The standard deviation of a jittered grid's points, in grid spacings; None for other kinds.
    basis, log_density
        A basis, and the coefficients in it of log f_X, up to a constant.
    widest_gap
        The longest subinterval without a point, as a fraction of the interval.
    """

    kind: str
    points: int
    jitter: float | None
    basis: Basis
    log_density: Array
    widest_gap: float

    def evaluate_density(self, t: Array) -> Array:
        nodes = self.basis(self.basis.start + self.basis.length * UNIT_NODES)
        mass = self.basis.length * UNIT_WEIGHTS @ np.exp(nodes @ self.log_density)
        return np.exp(self.basis(t) @ self.log_density) / mass


def estimate_design(curves: Curves) -> EstimatedDesign:
    """Return a grid if the curves share most points, a jittered grid if their i-th points are close, else random."""
    counts = np.diff(curves.offsets)
    points = max(2, round(len(counts) / (1 / counts).sum()))  # the harmonic mean keeps ν of (3.1)
    pooled = np.sort(curves.t)
    distinct = np.unique(curves.t)
    kind = "random"
    jitter = None
    grid = None
    if counts.mean() >= 0.7 * len(distinct):
        kind = "grid"
        grid = distinct
    elif counts.min() == counts.max() >= 10:
        rows = curves.t.reshape(len(counts), -1)
        centres = rows.mean(axis=0)
        # Order statistics of random points deviate by about √m/2 spacings.
        spread = float(np.median(rows.std(axis=0, ddof=1) / np.maximum(np.gradient(centres), 1e-300)))
        if spread < min(1, np.sqrt(points) / 5):
            kind = "jittered"
            jitter = round(spread, 3)
            grid = centres
    start, end = distinct[0], distinct[-1]
    if grid is not None:  # the points of a grid are the midpoints of its cells
        start, end = 1.5 * grid[0] - 0.5 * grid[1], 1.5 * grid[-1] - 0.5 * grid[-2]
    digits = 5 - int(np.log10(end - start))
    start, end = round(float(start), digits), round(float(end), digits)
    sample = pooled if grid is None else grid
    # Random points get Kolmogorov's 5% bound. A grid has no sampling error, so its tolerance is a third of a spacing.
    tolerance = max(1.36 / np.sqrt(len(sample)) if grid is None else 1 / (3 * len(sample)), 0.002)
    quantile_count = min(len(sample), _MAX_QUANTILE_COUNT)
    levels = (np.arange(quantile_count) + 0.5) / quantile_count
    sample = np.quantile(sample, levels, method="hazen")
    for size in range(1, MAX_DENSITY_TERMS + 1):
        basis = Basis(start, end, size)
        coefficients, distribution = _fit_density(basis, sample)
        if np.abs(distribution - levels).max() <= tolerance:
            break
    return EstimatedDesign(kind, points, jitter, basis, coefficients, float(np.diff(distinct).max() / (end - start)))


def _fit_density(basis: Basis, sample: Array) -> tuple[Array, Array]:
    """Return the maximum likelihood log f_X, and F_X at `sample`. A ridge keeps f_X positive, as (3.5)(c) requires."""
    nodes = basis.start + basis.length * UNIT_NODES
    values = basis(nodes)
    observed = basis(sample).mean(axis=0)
    ridge = 1e-3

    def compute_masses(coefficients: Array) -> Array:
        return softmax(values @ coefficients + np.log(UNIT_WEIGHTS))

    def compute_loss(coefficients: Array) -> tuple[float, Array]:
        total = logsumexp(values @ coefficients, b=UNIT_WEIGHTS) - (observed - ridge * coefficients / 2) @ coefficients
        return total, compute_masses(coefficients) @ values - observed + ridge * coefficients

    optimum = minimize(compute_loss, np.zeros(basis.size), jac=True).x
    mass = compute_masses(optimum)
    return optimum, np.interp(sample, nodes, mass.cumsum() - mass / 2)
