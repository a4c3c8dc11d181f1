"""An expansion that is accurate at real sizes: in the number of points alone.

(3.8) expands the smoother in h, and then the error in the smoother's bias and variance. At bandwidths of a tenth of
the interval neither series has converged, so both are summed here: the smoother is its integral operator, the noise is
white with intensity σ²/(m f_X), and the error is the tail of the statistic that results. The Taylor series of that
holds (3.8), the terms in 1/m, h³, h1³ and 1/ν, and all of h⁴, h²h1², h²/m and beyond. What is left out is the
discretization error: a relative O((mh)⁻²) on a grid, and O((mh)⁻¹) on a random design. No cost depends on m or n.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse

from theory.core.arguments import check_bandwidth, validate_arguments
from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.integration.quadrature import build_gauss_rule, integrate
from theory.model.covariance.operators import compute_covariance_factor
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.model.validation import require_signal
from theory.predictions.centroid.finite_sample import CentroidStatistic, RandomCurve
from theory.predictions.centroid.remarks import compute_pooling_noise
from theory.predictions.equivalent_kernel import build_transfer_function, build_windows
from theory.predictions.refined.discretization import DiscretizationBound, SmoothedCurves

_INTERPOLATION_GAIN = 2 / 3
"""The variance that linear interpolation leaves of unit noise."""
_CONVERGENCE_TOLERANCE = 2e-4


@validate_arguments
def refined_error(model: Model, h: float, h1: float) -> Pair[Estimate]:
    """Compute the centroid classifier's error by the refined expansion, which is accurate at finite bandwidths.

    Parameters
    ----------
    model : Model
    h, h1 : float
        The bandwidths for the new curve and for the training curves.

    Returns
    -------
    (Estimate, Estimate)
        err_0 and err_1. The bounds cover the distance from the actual error, both numerical and from discretization.

    Raises
    ------
    InputError
        If a bandwidth is not positive, the classes are not separated, or the model has its own smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> [round(error.value, 2) for error in refined_error(load_model("wrong_regime"), 0.1, 0.2)]
    [0.19, 0.3]
    """
    h = check_bandwidth("h", h)
    h1 = check_bandwidth("h1", h1)
    fine, discretization_bounds = build_continuum(model, 1).compute_errors_and_bounds(h, h1)
    for detail in (2, 4):
        coarse = fine
        fine = build_continuum(model, detail).compute_errors(h, h1)
        if all(
            abs(f.value - c.value) < _CONVERGENCE_TOLERANCE + f.bound + c.bound
            for c, f in zip(coarse, fine, strict=True)
        ):
            break
    first, second = (
        Estimate(float(f.value), float(f.bound + 2 * abs(f.value - c.value) + bound))
        for c, f, bound in zip(coarse, fine, discretization_bounds, strict=True)
    )
    return first, second


@dataclass(frozen=True)
class _SmoothedTable:
    """The table under h and h1, at the nodes of a quadrature rule."""

    nodes: Array
    weights: Array
    new: SmoothedCurves
    training: SmoothedCurves


class Continuum:
    """The model's curves, and a basis for its noise, tabulated. `detail` sets every resolution."""

    def __init__(self, model: Model, detail: int) -> None:
        require_known_expansion(model)
        require_signal(model)
        self.model = model
        self.detail = detail
        self._cells = 8192 * detail
        grid = np.linspace(*model.ends, self._cells + 1)
        first = model.build_function(model.populations[0].mean)(grid)
        difference = model.build_function(model.difference)(grid)
        factors = [compute_covariance_factor(model, k, grid, 32 * detail).columns for k in CLASSES]
        noise_basis = self._build_noise_basis(grid, difference, factors)
        parts = [(first - first.mean())[:, None], difference[:, None], *factors, noise_basis]
        self._table = np.hstack(parts)
        self._column_offsets = np.cumsum([part.shape[1] for part in parts[:-1]])
        shapes = [model.difference, model.populations[0].mean]
        functions = [
            model.build_function(x) for x in shapes + [c.shape for p in model.populations for c in p.components]
        ]
        self._edges = integrate(
            lambda x: np.array([f(x) ** 2 for f in functions]), model.edges, order=4, rtol=1e-5, max_panels=200
        ).edges
        self._densities = model.point_distribution.evaluate_density(model.point_distribution.build_grid(8))
        self._nus = model.nus
        self._point_counts = np.array([[model.design.points], [sum(self._nus) / sum(model.curves)]])
        self._pooling = [
            float(compute_pooling_noise(model, j).mid) if model.pooling_adds_noise else 0.0 for j in CLASSES
        ]

    def _build_noise_basis(self, grid: Array, difference: Array, factors: list[Array]) -> Array:
        """Orthonormal under f_X: low-frequency cosines, the classifier's directions, and boundary layers."""
        density = self.model.point_distribution.evaluate_density(grid)
        masses = density * np.gradient(grid)
        masses[[0, -1]] /= 2
        levels = np.cumsum(masses) - masses / 2
        cosines = np.cos(np.pi * np.outer(levels, np.arange(12 * self.detail)))
        rates = np.geomspace(20, 400 * self.detail, 4 * self.detail)
        layers = [np.exp(-rate * np.abs(levels - end)) for rate in rates for end in (0, 1)]
        leading = [x[:, np.argsort(-np.linalg.norm(x, axis=0))[: 2 * self.detail]] for x in factors]
        noise_basis = np.column_stack([cosines, *layers, np.column_stack([difference, *leading]) / density[:, None]])
        noise_basis /= np.maximum(np.sqrt(masses @ noise_basis**2), 1e-300)
        sizes, rotation = np.linalg.eigh(noise_basis.T * masses @ noise_basis)
        return noise_basis @ (rotation[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6]))

    def _smooth(self, targets: Array, h: Array) -> SmoothedCurves:
        model = self.model
        window_fraction = min(1, model.kernel.reach * h.max() / model.length)
        panels = self.detail * max(2, math.ceil(window_fraction * len(self._edges) / 8))
        windows = build_windows(model.kernel, model.point_distribution.evaluate_density, model.ends, targets, h, panels)
        positions = (windows.points - model.ends[0]) * (self._cells / model.length)
        cells = np.clip(positions.astype(int), 0, self._cells - 1)
        entries = windows.weights[..., None] * np.stack([cells + 1 - positions, positions - cells], axis=-1)
        matrix = sparse.csr_array(
            (entries.ravel(), (cells[..., None] + [0, 1]).ravel(), np.arange(len(targets) + 1) * entries[0].size),
            shape=(len(targets), self._cells + 1),
        )
        return SmoothedCurves(matrix @ self._table, h, windows.gain)

    def _interpolate_curves(self, points: Array) -> Array:
        """Return the table's means and factors, without the noise basis, at the points."""
        positions = (points - self.model.ends[0]) * (self._cells / self.model.length)
        cells = np.clip(positions.astype(int), 0, self._cells - 1)
        left, right = (self._table[cells + offset, : self._column_offsets[-1]] for offset in (0, 1))
        return left + (positions - cells)[:, None] * (right - left)

    def _sum_high_frequency_gains(self, h: Array, h1: Array, min_order: int) -> float:
        """Sum the squared gains, under both bandwidths, of the frequencies above those of the noise basis."""
        transfer = build_transfer_function(self.model.kernel)
        orders = np.geomspace(min_order - 0.5, max(min_order, self.model.design.points) - 0.5, 200)
        frequencies = np.pi * np.outer(self._densities, orders)
        gains = transfer(h[:, None] * frequencies) * transfer(h1[:, None] * frequencies) / self._densities[:, None]
        return float(np.trapezoid(gains**2, orders).mean())

    def _compute_bandwidths(self, h: float, h1: float, densities: Array) -> Array:
        """Return h and h1 where f_X has these values.

        Below about one spacing the smoother interpolates; at the floor the operator has that bias and variance.
        """
        model = self.model
        floor = model.kernel.kappa / (_INTERPOLATION_GAIN * self._point_counts * densities)
        return np.minimum(np.maximum([[h], [h1]], floor), 1e6 * model.length)

    def _smooth_table(self, h: float, h1: float) -> _SmoothedTable:
        model = self.model
        end_densities = model.point_distribution.evaluate_density(np.array(model.ends))
        at_ends = self._compute_bandwidths(h, h1, end_densities) * [1, -1]
        layers = model.ends + np.multiply.outer(model.kernel.reach / 2.0 ** np.arange(4), at_ends)
        edges = np.union1d(self._edges, np.clip(layers, *model.ends))
        nodes, weights = build_gauss_rule(edges, 2 + self.detail)
        bandwidths = self._compute_bandwidths(h, h1, model.point_distribution.evaluate_density(nodes))
        new, training = (self._smooth(nodes, x) for x in bandwidths)
        return _SmoothedTable(nodes, weights, new, training)

    def compute_errors(self, h: float, h1: float) -> Pair[Estimate]:
        """The bounds cover only the tail probability at this `detail`."""
        return self._compute_errors(self._smooth_table(h, h1), h, h1)

    def compute_errors_and_bounds(self, h: float, h1: float) -> tuple[Pair[Estimate], list[float]]:
        """Return the errors, and a bound on the discretization error of each."""
        table = self._smooth_table(h, h1)
        errors = self._compute_errors(table, h, h1)
        _, start, middle, end = self._column_offsets
        new, training = (replace(x, values=x.values[:, :end]) for x in (table.new, table.training))
        factor_columns = [slice(start, middle), slice(middle, end)]
        bound = DiscretizationBound(
            self.model, table.nodes, table.weights, self._interpolate_curves, factor_columns, new, training
        )
        return errors, [bound.compute_bound(k, errors[k].value) for k in CLASSES]

    def _compute_errors(self, table: _SmoothedTable, h: float, h1: float) -> Pair[Estimate]:
        model = self.model
        sizes = model.curves
        nu = self._nus
        new, training = (np.sqrt(table.weights)[:, None] * x.values for x in (table.new, table.training))
        trace = float(table.weights @ table.training.noise_gain)
        basis = np.linalg.qr(training[:, 1:])[0]  # holds μ̂1 − μ̂0, and so all that the statistic sees
        new_parts, training_parts = (np.split(basis.T @ x, self._column_offsets, axis=1) for x in (new, training))

        def build_curve(parts: list[Array], k: int, count: int, noise_variance: float) -> RandomCurve:
            mean = (parts[0] + k * parts[1])[:, 0]
            return RandomCurve(mean, parts[2 + k] / np.sqrt(count), parts[4] * np.sqrt(noise_variance))

        new_noise = [variance / model.design.points for variance in model.noise_variances]
        first, second = mean_noise = [variance / nu[j] for j, variance in enumerate(model.noise_variances)]
        noise_basis = training_parts[4]
        typical = self._compute_bandwidths(h, h1, self._densities)
        cross_gain, training_gain = (
            self._sum_high_frequency_gains(width, typical[1], noise_basis.shape[1]) for width in typical
        )
        untabulated = (first - second) * (trace - (noise_basis**2).sum())
        min_bandwidth = table.training.bandwidths.min()
        pooling = sum((-1) ** j * self._pooling[j] * (1 - 1 / sizes[j]) / (nu[j] * min_bandwidth) for j in CLASSES)
        return CentroidStatistic(
            new=[build_curve(new_parts, k, 1, new_noise[k]) for k in CLASSES],
            training=[build_curve(training_parts, j, sizes[j], mean_noise[j]) for j in CLASSES],
            shift=untabulated + pooling,
            extra_variance=tuple(
                2 * (first**2 + second**2) * training_gain + 4 * x * (first + second) * cross_gain for x in new_noise
            ),
        ).compute_errors(model)


build_continuum = lru_cache(maxsize=4)(Continuum)
