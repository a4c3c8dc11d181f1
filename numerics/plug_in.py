"""The direct plug-in bandwidth of Ruppert, Sheather and Wand (1995), with the defaults of R's `dpill`.

Inside the compiled functions x runs from 0 to 1, and y is centred and scaled.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from numerics.data.curves import Curves
from numerics.execution.compiler import build_compiler
from numerics.execution.runner import Runner
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.model.kernels import Kernel, resolve_kernel

STEPS = 400
"""The points are binned to the nodes 0, …, STEPS."""
MARGIN = 20
"""The number of nodes at each end that the estimate of curvature excludes."""
CURVES_PER_TASK = 500

_ROUGHNESS = 1 / (2 * math.sqrt(math.pi))  # ∫K² of the Gaussian kernel
_VARIANCE_PILOT = 4 * (1 / 2 + 2 * math.sqrt(2) - 4 / 3 * math.sqrt(3)) / math.sqrt(2 * math.pi)
_SINGULAR = 1e-12  # a pivot this small relative to its diagonal entry is rounding error

# Sums may be reordered, which lets them vectorise; NaN keeps its meaning, as it signals an undefined step.
_compile_loop = build_compiler("reassoc", "contract")


@dataclass(frozen=True)
class PlugIn:
    """The result of `plug_in`.

    Attributes
    ----------
    bandwidths : ndarray of shape (n,)
        One bandwidth per curve, in the units of t.
    fallback : ndarray of bool, of shape (n,)
        True where the direct rule is undefined, and the rule of thumb was used.
    """

    bandwidths: Array
    fallback: NDArray[np.bool_]


@validate_arguments
def plug_in(curves: Curves, kernel: Kernel | str = "gaussian", *, jobs: int | None = None) -> PlugIn:
    """Estimate the bandwidth that minimises each curve's mean squared error under local linear regression.

    Where the direct rule is undefined (a pilot window with too few points, no noise, no curvature), the same
    formula takes the noise and the curvature from the blockwise quartics, and the result is clipped to between half
    the mean spacing of the points and their range.

    Parameters
    ----------
    curves : Curves
        The observed curves.
    kernel : Kernel or str
        The kernel that the bandwidths are for, or its name.
    jobs : int, optional
        The maximum number of workers; by default, one per core.

    Returns
    -------
    PlugIn
        The bandwidths, and which of them come from the rule of thumb.

    Raises
    ------
    InputError
        If `curves` is not a `Curves`, or the kernel is unknown.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import Curves
    >>> t = np.linspace(0, 1, 100)
    >>> values = np.sin(6 * t) + 0.2 * np.random.default_rng(0).normal(size=(2, 100))
    >>> result = plug_in(Curves.from_matrix(t, values))
    >>> result.bandwidths.shape, result.fallback.tolist()
    ((2,), [False, False])
    """
    kernel = resolve_kernel(kernel)
    runner = Runner(jobs)
    bandwidths = np.empty(len(curves))
    fallback = np.empty(len(curves), dtype=np.bool_)

    def fill_batch(start: int) -> None:
        end = start + CURVES_PER_TASK
        _fill_bandwidths(
            curves.t, curves.y, curves.offsets[start : end + 1], bandwidths[start:end], fallback[start:end]
        )

    starts = range(0, len(curves), CURVES_PER_TASK)
    if len(starts) > 1 and jobs != 1:
        runner.map(fill_batch, starts, label="plug-in bandwidths")
    else:
        for start in starts:
            fill_batch(start)
    if kernel.name != "gaussian":
        bandwidths *= (kernel.kappa / kernel.kappa2**2 / _ROUGHNESS) ** 0.2
    return PlugIn(bandwidths, fallback)


@_compile_loop
def _fit_polynomial(x: Array, y: Array, degree: int, work: Array) -> tuple[float, float, float]:
    """Return the sums of squared residuals, of m″m⁗ and of m″², for the least-squares polynomial m of degree ≤ 4.

    It is built from polynomials orthogonal on the points, so clustered or tied points lose no precision.
    """
    n = len(x)
    centre = (x[0] + x[-1]) / 2
    half_width = (x[-1] - x[0]) / 2 if x[-1] > x[0] else 1.0
    u, residual, current, previous = work[0], work[1], work[2], work[3]
    fit, powers, previous_powers = work[4], work[5], work[6]  # coefficients of 1, u, …, u⁴
    for i in range(n):
        u[i], residual[i], current[i], previous[i] = (x[i] - centre) / half_width, y[i], 1.0, 0.0
    for r in range(5):
        fit[r], powers[r], previous_powers[r] = 0.0, 1.0 if r == 0 else 0.0, 0.0
    previous_norm = 1.0
    for _ in range(degree + 1):
        norm = moment = projection = 0.0
        for i in range(n):
            norm += current[i] * current[i]
            moment += u[i] * current[i] * current[i]
            projection += residual[i] * current[i]
        if norm < 1e-20 * previous_norm:  # no more distinct points
            break
        slope = projection / norm
        shift = moment / norm
        norm_ratio = norm / previous_norm
        for i in range(n):
            residual[i] -= slope * current[i]
            current[i], previous[i] = (u[i] - shift) * current[i] - norm_ratio * previous[i], current[i]
        for r in range(4, -1, -1):
            fit[r] += slope * powers[r]
            lower_power = powers[r - 1] if r else 0.0
            powers[r], previous_powers[r] = lower_power - shift * powers[r] - norm_ratio * previous_powers[r], powers[r]
        previous_norm = norm
    squares = second_sum = second_squares = 0.0
    for i in range(n):
        second = 2 * fit[2] + u[i] * (6 * fit[3] + 12 * fit[4] * u[i])
        squares += residual[i] * residual[i]
        second_sum += second
        second_squares += second * second
    return squares, second_sum * 24 * fit[4] / half_width**6, second_squares / half_width**4


@_compile_loop
def _fit_blockwise_quartics(x: Array, y: Array, work: Array) -> tuple[float, float, float]:
    """Return σ², θ24 and θ22 for the block count that minimises Cp. With under six points the degree is lower."""
    n = len(x)
    max_block_count = max(1, min(n // 20, 5))
    term_count = min(5, n - 1)
    best = (0.0, 0.0, 0.0)
    min_mallows = np.inf
    finest_squares = 0.0
    for block_count in range(max_block_count, 0, -1):
        size = n // block_count
        squares = 0.0
        theta24 = 0.0
        theta22 = 0.0
        for block in range(block_count):
            start, end = block * size, n if block == block_count - 1 else (block + 1) * size
            sums = _fit_polynomial(x[start:end], y[start:end], term_count - 1, work)
            squares, theta24, theta22 = squares + sums[0], theta24 + sums[1], theta22 + sums[2]
        if block_count == max_block_count:
            finest_squares = max(squares, 1e-100)
        mallows = (n - 5 * max_block_count) * squares / finest_squares + 10 * block_count
        if mallows <= min_mallows:
            best = (squares / (n - term_count * block_count), theta24 / n, theta22 / n)
            min_mallows = mallows
    return best


@_compile_loop
def _bin_linearly(x: Array, y: Array, node: NDArray[np.int64], count: Array, total: Array) -> int:
    """Bin the data, keep the nodes with positive weight, and return their number."""
    for k in range(STEPS + 1):
        count[k] = total[k] = 0.0
    for i in range(len(x)):
        left = min(int(x[i] * STEPS), STEPS - 1)
        fraction = x[i] * STEPS - left
        count[left] += 1 - fraction
        count[left + 1] += fraction
        total[left] += (1 - fraction) * y[i]
        total[left + 1] += fraction * y[i]
    node_count = 0
    for k in range(STEPS + 1):
        if count[k] > 0:
            node[node_count], count[node_count], total[node_count] = k, count[k], total[k]
            node_count += 1
    return node_count


@_compile_loop
def _tabulate_kernel(width: float, heights: Array) -> int:
    """Store the kernel at d steps in heights[STEPS + d], and return the reach of its window in steps."""
    reach = int(min(4 * width * STEPS, STEPS))
    height = 1.0
    ratio = math.exp(-0.5 / (width * STEPS) ** 2)
    decay = ratio * ratio
    for d in range(reach + 1):
        heights[STEPS + d] = heights[STEPS - d] = height
        height = height * ratio
        ratio = ratio * decay
    return reach


@_compile_loop
def _estimate_curvature(node: NDArray[np.int64], count: Array, total: Array, width: float, heights: Array) -> float:
    """Return n θ22 from local cubics, or NaN if one of them is singular."""
    reach = _tabulate_kernel(width, heights)
    first = 0
    last = 0
    result = 0.0
    for j in range(len(node)):
        target = node[j]
        if target < MARGIN or target > STEPS - MARGIN:
            continue
        while node[first] < target - reach:
            first += 1
        while last < len(node) and node[last] <= target + reach:
            last += 1
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = v0 = v1 = v2 = v3 = 0.0
        for k in range(np.uint64(first), np.uint64(last)):  # unsigned indices need no wraparound check
            height = heights[np.uint64(STEPS + node[k] - target)]
            u = float(node[k] - target)
            c, d, u2, u3 = count[k] * height, total[k] * height, u * u, u * u * u
            cubed = c * u3
            s0, s1, s2, s3 = s0 + c, s1 + c * u, s2 + c * u2, s3 + cubed
            s4, s5, s6 = s4 + cubed * u, s5 + cubed * u2, s6 + cubed * u3
            v0, v1, v2, v3 = v0 + d, v1 + d * u, v2 + d * u2, v3 + d * u3
        # Gaussian elimination of the constant, the slope and the cubic term leaves the quadratic one.
        l1, l2, l3 = s1 / s0, s2 / s0, s3 / s0
        a11, a12, a13, b1 = s2 - l1 * s1, s3 - l1 * s2, s4 - l1 * s3, v1 - l1 * v0
        l2_, l3_ = a12 / a11, a13 / a11
        a22, a23, a33 = s4 - l2 * s2 - l2_ * a12, s5 - l2 * s3 - l2_ * a13, s6 - l3 * s3 - l3_ * a13
        b2, b3 = v2 - l2 * v0 - l2_ * b1, v3 - l3 * v0 - l3_ * b1
        determinant = a22 * a33 - a23 * a23
        if not (a11 > _SINGULAR * s2 and a22 > _SINGULAR * s4 and determinant > _SINGULAR * s6 * a22):
            return np.nan
        result += count[j] * (2 * STEPS**2 * (b2 * a33 - b3 * a23) / determinant) ** 2
    return result


@_compile_loop
def _estimate_noise_variance(
    node: NDArray[np.int64], count: Array, total: Array, width: float, heights: Array, n: int
) -> float:
    """Return σ² from the residuals of local lines, given that Σy² = n, or NaN if one of them is singular."""
    reach = _tabulate_kernel(width, heights)
    first = 0
    last = 0
    squares = float(n)
    degrees_of_freedom = float(n)
    for j in range(len(node)):
        target = node[j]
        while node[first] < target - reach:
            first += 1
        while last < len(node) and node[last] <= target + reach:
            last += 1
        s0 = s1 = s2 = q0 = q1 = q2 = v0 = v1 = 0.0
        for k in range(np.uint64(first), np.uint64(last)):
            height = heights[np.uint64(STEPS + node[k] - target)]
            u = float(node[k] - target)
            c, d, slope = count[k] * height, total[k] * height, u * height
            s0, s1, s2, v0, v1 = s0 + c, s1 + c * u, s2 + c * u * u, v0 + d, v1 + d * u
            q0, q1, q2 = q0 + c * height, q1 + c * slope, q2 + c * u * slope
        determinant = s0 * s2 - s1 * s1
        if not determinant > _SINGULAR * s0 * s2:
            return np.nan
        a, b = s2 / determinant, -s1 / determinant  # the first row of the inverse
        fitted = a * v0 + b * v1
        squares += fitted * (fitted * count[j] - 2 * total[j])
        degrees_of_freedom += count[j] * (a * a * q0 + 2 * a * b * q1 + b * b * q2 - 2 * a)
    return squares / degrees_of_freedom


@_compile_loop
def _standardize_curve(t: Array, values: Array, x: Array, y: Array) -> float:
    """Fill x and y, and return the variance of y that rounding alone explains (infinite for a constant)."""
    n = len(t)
    mean = 0.0
    largest = 0.0
    variance = 0.0
    for i in range(n):
        largest = max(largest, abs(values[i]))
    for i in range(n):
        x[i] = (t[i] - t[0]) / (t[-1] - t[0])
        y[i] = values[i] / largest
        mean += y[i] / n
    for i in range(n):
        y[i] -= mean
        variance += y[i] * y[i] / n
    if not variance > 1e-28:
        return np.inf
    for i in range(n):
        y[i] /= math.sqrt(variance)
    return 1e-20 + 1e-28 / variance


@_compile_loop
def _fill_bandwidths(
    t: Array, values: Array, offsets: NDArray[np.int64], out: Array, fallback: NDArray[np.bool_]
) -> None:
    max_length = STEPS + 1
    for i in range(len(out)):
        max_length = max(max_length, offsets[i + 1] - offsets[i])
    work = np.empty((11, max_length))
    heights = np.empty(2 * STEPS + 1)
    node = np.empty(STEPS + 1, dtype=np.int64)
    count, total = work[9], work[10]
    for i in range(len(out)):
        trim = (offsets[i + 1] - offsets[i]) // 100
        start, end = offsets[i] + trim, offsets[i + 1] - trim
        n = end - start
        length = t[end - 1] - t[start]
        # Every bandwidth gives the same fit to a curve that has one distinct point or is linear.
        out[i] = length if length > 0 else 1.0
        fallback[i] = True
        if length == 0:
            continue
        x, y = work[7, :n], work[8, :n]
        rounding_variance = _standardize_curve(t[start:end], values[start:end], x, y)
        if rounding_variance == np.inf or _fit_polynomial(x, y, min(1, n), work)[0] <= n * rounding_variance:
            continue
        variance, theta24, theta22 = _fit_blockwise_quartics(x, y, work)
        if n > 5 and variance > rounding_variance and theta24 != 0:
            node_count = _bin_linearly(x, y, node, count, total)
            pilot = ((3 / 4 if theta24 < 0 else 15 / 8) * _ROUGHNESS * variance / (abs(theta24) * n)) ** (1 / 7)
            curvature = _estimate_curvature(node[:node_count], count, total, pilot, heights)
            if curvature > 0:
                pilot = (_VARIANCE_PILOT * (variance / curvature) ** 2) ** (1 / 9)
                noise = _estimate_noise_variance(node[:node_count], count, total, pilot, heights, n)
                if 0 < noise < np.inf:
                    out[i] = length * (_ROUGHNESS * noise / curvature) ** 0.2
                    fallback[i] = False
                    continue
        if theta22 > 0:
            out[i] = length * min(1.0, max((_ROUGHNESS * variance / (theta22 * n)) ** 0.2, 0.5 / (n - 1)))
