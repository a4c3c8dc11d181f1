"""Direct reference implementations of what the package computes by fast algorithms."""

import numpy as np
from scipy.integrate import quad
from scipy.linalg import block_diag
from scipy.ndimage import minimum_filter
from scipy.special import ndtr

from theory.core.arrays import Array
from theory.core.vectorization import s, t
from theory.integration.quadrature import build_gauss_rule
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.definition import Model
from theory.model.kernels import Kernel, resolve_kernel


def build_interpolation_weights(points: Array, targets: Array) -> Array:
    """The (Q, m) matrix of linear interpolation, with ties averaged and the guarded extrapolation."""
    distinct, group, ties = np.unique(points, return_inverse=True, return_counts=True)
    weights = np.zeros((len(targets), len(distinct)))
    for row, target in zip(weights, targets, strict=True):
        if distinct[0] <= target <= distinct[-1] or len(distinct) == 1:
            right = min(np.searchsorted(distinct, target), len(distinct) - 1)
            if distinct[right] == target or len(distinct) == 1:
                row[right] = 1
                continue
            near = right - 1
            far = right
            fraction = (target - distinct[near]) / (distinct[far] - distinct[near])
        else:
            near = 0 if target < distinct[0] else len(distinct) - 1
            distances = np.abs(distinct - distinct[near])
            overshoot = min(abs(target - distinct[near]), distances.max())
            far = np.where(distances >= overshoot, distances, np.inf).argmin()
            fraction = -overshoot / distances[far]
        row[near], row[far] = 1 - fraction, fraction
    return weights[:, group] / ties[group]


def build_reference_weights(points: Array, targets: Array, bandwidth: float, kernel: Kernel | str) -> Array:
    """The (Q, m) matrix of (2.3), blended with interpolation where a window is thin."""
    weights = build_interpolation_weights(points, targets)
    heights = resolve_kernel(kernel)((points - targets[:, None]) / bandwidth)
    for row, target, height in zip(weights, targets, heights, strict=True):
        is_inside = height > 0
        if len(np.unique(points[is_inside])) < 2:
            continue
        fraction = height[is_inside] / height[is_inside].sum()
        # Centering at the point of largest weight avoids cancellation under uneven weights.
        origin = points[is_inside][fraction.argmax()]
        x = points[is_inside] - origin
        mean = fraction @ x
        variance = fraction @ (x - mean) ** 2
        gap = target - origin - mean
        bounded = max(variance, gap**2 / 16)
        row *= 1 - variance / bounded
        row[is_inside] += fraction * (variance + gap * (x - mean)) / bounded
    return weights


def compute_dense_error(model: Model, h: float, h1: float) -> list[float]:
    """err_0 and err_1 on a grid: the statistic as a form in 3m normal variables, diagonalised, and Imhof's integral."""
    x = model.point_distribution.build_grid(model.design.points)
    kernel = model.kernel
    cuts = [x + kink * width for kink in kernel.kinks for width in (h, h1)]
    edges = np.unique(np.clip(np.concatenate([*cuts, np.linspace(*model.ends, 65)]), *model.ends))
    nodes, weights = build_gauss_rule(edges, 2 if len(x) >= 400 else 6)
    new, training = (np.sqrt(weights)[:, None] * build_reference_weights(x, nodes, width, kernel) for width in (h, h1))
    cross = new.T @ training
    square = training.T @ training
    form = np.block([[0 * cross, -cross, cross], [-cross.T, square, 0 * cross], [cross.T, 0 * cross, -square]])
    means = [model.build_function(p.mean)(x) for p in model.populations]
    roots = [
        np.linalg.cholesky(model.build_function(p.covariance, s, t)(x[:, None], x) + noise * np.eye(len(x)))
        for p, noise in zip(model.populations, model.noise_variances, strict=True)
    ]
    errors = []
    for k in (0, 1):
        root = block_diag(roots[k], *(r / np.sqrt(p.curves) for r, p in zip(roots, model.populations, strict=True)))
        mean = np.concatenate([means[k], *means])
        values, vectors = np.linalg.eigh(root.T @ form @ root)
        above = _compute_imhof_tail(values, 2 * (mean @ form @ root) @ vectors, mean @ form @ mean)
        errors.append(1 - above if k else above)
    return errors


def _compute_imhof_tail(squares: Array, slopes: Array, constant: float) -> float:
    """P(Σ squares Z² + slopes Z + constant > 0)."""
    scale = np.sqrt(2 * squares @ squares + slopes @ slopes)

    def integrand(w: float) -> float:
        damping = 1 - 2j * squares * w / scale
        return (
            np.exp(1j * w * constant / scale - np.sum(np.log(damping) + (slopes * w / scale) ** 2 / damping) / 2).imag
            / w
        )

    return 0.5 + quad(integrand, 0, np.inf, epsabs=1e-11, epsrel=1e-11, limit=500)[0] / np.pi


class DenseLimit:
    """The centroid's limiting error under a uniform density, from dense smoothing matrices on a fine grid."""

    def __init__(self, model, point_count=500):
        self.model = model
        self.points = model.point_distribution.build_grid(point_count)
        self.means = [model.build_function(population.mean)(self.points) for population in model.populations]
        factors = [compute_covariance_factor(model, k, self.points).columns for k in (0, 1)]
        self.split = factors[0].shape[1]
        self.columns = np.column_stack([*self.means, *factors])

    def smooth(self, bandwidth):
        if bandwidth < 1.5 * (self.points[1] - self.points[0]):
            return self.columns
        offsets = self.points - self.points[:, None]
        heights = self.model.kernel(offsets / min(bandwidth, 1e9))
        s0, s1, s2 = (x.sum(axis=1, keepdims=True) for x in (heights, heights * offsets, heights * offsets**2))
        return heights * (s2 - s1 * offsets) / (s2 * s0 - s1**2) @ self.columns

    def compute_errors(self, h, h1):
        new = np.array([self.smooth(x) for x in h])
        training = new if h1 is h else np.array([self.smooth(x) for x in h1])
        difference = training[..., 1] - training[..., 0]
        products = difference @ new
        level = np.vecdot(difference, training[..., 0] + training[..., 1])
        sds = [2 * np.linalg.norm(x, axis=-1) for x in np.split(products[..., 2:], [self.split], axis=-1)]
        tails = [ndtr((-1) ** k * (2 * products[..., k] - level) / sds[k]) for k in (0, 1)]
        return np.tensordot(self.model.priors, tails, 1)

    def search_densely(self, count=120):
        """The lowest error on a grid of bandwidths, and on finer grids around its three lowest local minima."""
        grid = self.model.length * np.array([0, *np.geomspace(0.01, 8, count), 1e6])
        errors = self.compute_errors(grid, grid)
        cells = np.argwhere(errors == minimum_filter(errors, 3, mode="nearest"))
        min_error = errors.min()
        for cell in sorted(cells, key=lambda cell: errors[tuple(cell)])[:3]:
            finer = [np.linspace(grid[max(i - 1, 0)], grid[min(i + 1, count)], 12) for i in cell]
            min_error = min(min_error, self.compute_errors(*finer).min())
        return min_error
