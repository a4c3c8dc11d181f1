"""The distribution of a weighted sum of independent scores, by Fourier inversion."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from theory.core.arrays import Array
from theory.core.estimates import Estimate
from theory.integration.quadrature import ROUNDING
from theory.model.distributions import Distribution

_TAIL_CUTOFF = 42.0
"""Standard deviations beyond which even an exponential tail has probability below 1e-18."""
_MAX_TERMS = 2**20


@dataclass(frozen=True)
class LocalDistribution:
    """S at a point x: P(S > x), its density p(x), the slope p′(x), and p(x) E(R | S = x)."""

    tail: Estimate
    density: Estimate
    slope: Estimate
    weighted: tuple[Estimate, ...]


def compute_local_distribution(
    distribution: Distribution, loadings: Array, x: float, responses: Array, *, error_bound: float = 0.0
) -> LocalDistribution:
    """For S = loadings · Z, and R = each row of responses · Z. `error_bound` covers x and the loadings together.

    Few scores give a density with jumps or kinks, whose transform decays slowly. A smooth cut-off still converges
    faster than any power at every other point; at a jump or a kink the bounds are wide.
    """
    sd = float(np.linalg.norm(loadings))
    loadings = loadings / sd
    x = x / sd
    scaled_error = 10 * error_bound / sd * (1 + abs(x))
    ends = np.outer(loadings[loadings != 0], distribution.support)
    low, high = ends.min(axis=1).sum(), ends.max(axis=1).sum()
    if not max(low, -1e300) - scaled_error <= x <= min(high, 1e300) + scaled_error:
        return LocalDistribution(
            Estimate(float(x < low)), Estimate(0.0), Estimate(0.0), (Estimate(0.0),) * len(responses)
        )
    step = 2 * np.pi / (1.25 * (abs(x) + min(_TAIL_CUTOFF, max(-low, high))))
    term_count = 128
    values, _ = _invert_transform(distribution, loadings, x, responses, step, term_count)
    while True:
        term_count = 2 * term_count
        previous = values
        values, sizes = _invert_transform(distribution, loadings, x, responses, step, term_count)
        differences = np.abs(values - previous)
        # Very near a jump two truncations agree on the wrong value, but not on its derivative.
        truncation = 2 * differences[:, 0] + 20 * differences[:, 1] / (term_count * step)
        rounding = ROUNDING * sizes[:, 0]
        if (truncation <= 8 * rounding).all() or term_count * len(loadings) > _MAX_TERMS:
            break
    bounds = truncation + rounding + scaled_error * np.abs(values).sum(axis=1)
    units = [1, sd, sd**2] + [sd] * len(responses)
    tail, density, slope, *weighted = map(
        Estimate, (values[:, 0] / units).tolist(), (bounds / units).tolist(), strict=True
    )
    return LocalDistribution(tail, density, slope, tuple(weighted))


def _invert_transform(
    distribution: Distribution, loadings: Array, x: float, responses: Array, step: float, term_count: int
) -> tuple[Array, Array]:
    """A row per quantity, with its value and its derivative in x; and the sizes that rounding scales with."""
    w = (np.arange(term_count) + 0.5) * step
    transform = np.exp(-1j * w * x - 36 * (w / w[-1]) ** 8) * step / np.pi
    weighted = np.zeros((len(responses), term_count), dtype=complex)
    for loading, response in zip(loadings, responses.T, strict=True):
        characteristic, tilted = distribution.transforms(loading * w)
        weighted = weighted * characteristic + np.outer(response, transform * tilted)
        transform = transform * characteristic
    rows = np.vstack([transform / (1j * w), transform, -1j * w * transform, weighted])
    rows = np.stack([rows, -1j * w * rows], axis=1)
    values = rows.real.sum(axis=-1)
    values[0, 0] += 0.5  # Gil-Pelaez
    return values, np.abs(rows).sum(axis=-1)


def compute_mean_quantiles(distribution: Distribution, count: int, levels: Array) -> Array:
    """Quantiles of √count times the mean of `count` scores, accurate to about 1e-5 in probability."""
    return np.interp(levels, *_tabulate_mean_cdf(distribution, min(count, 10**8)))


@lru_cache(maxsize=32)
def _tabulate_mean_cdf(distribution: Distribution, count: int) -> tuple[Array, Array]:
    cell_count = 2**17
    half_range = 24.0
    w = np.arange(cell_count // 2 + 1) * np.pi / half_range
    characteristic = distribution.transforms(w / np.sqrt(count))[0] ** count * np.exp(-18 * (w / w[-1]) ** 2)
    masses = np.fft.fftshift(np.fft.irfft(np.conj(characteristic)))
    return np.maximum.accumulate(np.cumsum(masses)), (
        np.arange(cell_count) + 0.5
    ) * 2 * half_range / cell_count - half_range
