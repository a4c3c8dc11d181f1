"""Principal components of a sample without one of its curves, from those of the whole sample.

In the whole sample's eigenbasis, leaving a curve out turns the scatter matrix Λ into Λ − zzᵀ. Its eigenvalues are
the roots x of Σ z_j² / (λ_j − x) = 1, one between each pair of neighbouring λ, with eigenvectors z_j / (λ_j − x).
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from numerics.execution.compiler import build_compiler
from theory.core.arrays import Array

_compile = build_compiler("reassoc", "contract", "arcp")

# Moving ties apart and zeros of z away from zero, both within rounding, keeps every root strictly between two poles.
_MAX_POLE_RATIO = 1 - 1e-15
_MIN_Z = 1e-17

MAX_EXACT_RANK = 256
_BAND_WIDTH = 0.2
"""Of a band of eigenvalues, as a fraction of its distance from the roots."""
_UNMERGED_COUNT = 8
_BLOCK_VALUES = 2**21


def compute_band_edges(values: Array, count: int) -> NDArray[np.intp]:
    """Return the indices that delimit the bands of minor eigenvalues. Up to `MAX_EXACT_RANK` there is no band.

    Within a band 1/(λ_j − x) hardly varies, for any of the first `count` roots x.
    """
    first = count + _UNMERGED_COUNT
    if len(values) <= max(MAX_EXACT_RANK, first):
        return np.array([len(values)])
    distances = np.maximum(values[count] - values[first:], 1e-15 * values[0])
    bands = np.floor(np.log(distances / distances[0]) / _BAND_WIDTH)
    return first + np.flatnonzero(np.diff(bands, prepend=-1, append=np.inf))


def merge_bands(
    values: Array, eigenvectors: Array, removed: Array, curves: Array, mean: Array, edges: NDArray[np.intp]
) -> tuple[Array, Array, Array]:
    """Return the eigenvalues with each band merged, and in the B bands the coordinates of `removed` (n, B) and of
    `curves` (G, n, Q) less `mean` (G, n, B).

    Of an eigenvalue's space, a downdate touches only the direction in which z lies. So the G layers are projected on
    one direction for each band, not on all the eigenvectors `eigenvectors` (Q, r).
    """
    starts = edges[:-1]
    bands = list(pairwise(edges))
    # z_j² is λ_j on average, so with these weights the errors within a band cancel to first order.
    weights = values / values[0]
    merged = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
    lengths = np.sqrt(np.add.reduceat(removed**2, starts, axis=1))
    projections = np.empty((len(removed), len(curves), len(bands)))
    step = max(16, _BLOCK_VALUES // (len(bands) * len(mean)))
    buffer = np.empty((len(bands), min(step, len(removed)), len(mean)))
    for start in range(0, len(removed), step):
        rows = slice(start, start + step)
        directions = buffer[:, : len(removed[rows])]
        for direction, (low, high) in zip(directions, bands, strict=True):
            np.matmul(removed[rows, low:high], eigenvectors[:, low:high].T, out=direction)
        projections[rows] = curves[:, rows].swapaxes(0, 1) @ directions.transpose(1, 2, 0)
    projections = projections.swapaxes(0, 1) - np.add.reduceat(removed * (mean @ eigenvectors), starts, axis=1)
    return np.concatenate([values[: edges[0]], merged]), lengths, projections / np.where(lengths > 0, lengths, 1)


@_compile
def _sum_poles(poles: Array, weights: Array, x: float) -> tuple[float, float]:
    """Return Σ weights / (poles − x), and its derivative."""
    value = slope = 0.0
    for j in range(len(poles)):
        inverse = 1 / (poles[j] - x)
        value += weights[j] * inverse
        slope += weights[j] * inverse * inverse
    return value, slope


@_compile
def _shift_poles(poles: Array, origin: float, shifted: Array) -> None:
    for j in range(len(poles)):
        shifted[j] = poles[j] - origin


@_compile
def _find_root(poles: Array, weights: Array, index: int, shifted: Array) -> float:
    """Return the root just below poles[index]. It and `shifted`, the poles, are measured from the nearer pole.

    Each step replaces the poles on either side by one, which converges quadratically; bisection guards it.
    """
    split = index + 1
    gap = poles[index] - poles[index + 1]
    _shift_poles(poles, poles[split], shifted)
    low, high = 0.0, gap
    x = gap / 2
    for step in range(200):
        above, above_slope = _sum_poles(shifted[:split], weights[:split], x)
        below, below_slope = _sum_poles(shifted[split:], weights[split:], x)
        excess = above + below - 1
        if step == 0 and excess < 0:
            _shift_poles(poles, poles[index], shifted)
            x = -x
            high = 0.0
        if excess < 0:
            low = x
        else:
            high = x
        up, down = shifted[index], shifted[split]
        level = excess - above_slope * (up - x) - below_slope * (down - x)
        upper, lower = above_slope * (up - x) ** 2, below_slope * (down - x) ** 2
        linear = level * (up + down) + upper + lower
        constant = upper * down + lower * up
        radical = math.sqrt(abs(linear * linear - 4 * level * constant))
        next_x = 2 * constant / (linear + radical) if linear > 0 else (linear - radical) / (2 * level)
        if abs(next_x - x) <= 1e-8 * abs(x):
            return next_x
        x = next_x if low < next_x < high else (low + high) / 2
    return x


@_compile
def downdate_components(values: Array, removed: Array, curves: Array, count: int) -> tuple[Array, Array]:
    """Return the first `count` eigenvalues (n, count) of diag(values) − z zᵀ for each row z of `removed` (n, r), and
    the squared projections (G, n, count) of `curves` (G, n, r) on the eigenvectors.

    `values` are positive and decreasing.
    """
    layers, n, rank = curves.shape
    eigenvalues = np.zeros((n, count))
    squares = np.zeros((layers, n, count))
    poles = np.empty(rank + 1)
    weights = np.empty(rank + 1)
    shifted = np.empty(rank + 1)
    z = np.empty(rank)
    vector = np.empty(rank)
    for j in range(rank):
        poles[j] = min(values[j] / values[0], poles[j - 1] * _MAX_POLE_RATIO) if j else 1.0
    poles[rank] = -poles[rank - 1]  # gives the last root a pole below it too
    weights[rank] = _MIN_Z**2
    for i in range(n):
        for j in range(rank):
            z[j] = math.copysign(max(abs(removed[i, j]) / math.sqrt(values[0]), _MIN_Z), removed[i, j])
            weights[j] = z[j] * z[j]
        for index in range(min(count, rank)):
            x = _find_root(poles, weights, index, shifted)
            eigenvalues[i, index] = (poles[index] - shifted[index] + x) * values[0]
            norm = 0.0
            for j in range(rank):
                vector[j] = z[j] / (shifted[j] - x)
                norm += vector[j] * vector[j]
            for layer in range(layers):
                projections = 0.0
                for j in range(rank):
                    projections += vector[j] * curves[layer, i, j]
                squares[layer, i, index] = projections * projections / norm
    return eigenvalues, squares
