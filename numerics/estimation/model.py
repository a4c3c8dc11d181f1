"""The estimate of both classes and their design, with bootstrap samples, and its model file."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from numerics.data.curves import Curves
from numerics.estimation.basis import Basis
from numerics.estimation.design import EstimatedDesign, estimate_design
from numerics.estimation.population import PENALTY, Moments, PopulationFit, Projections
from numerics.model_selection.cross_validation import validate_labels
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.definition import CLASSES, Model
from theory.model.file.loading import FORMAT, build_model
from theory.model.file.toml_text import format_toml
from theory.model.kernels import resolve_kernel

SIZES = (3, 4, 5, 6, 7, 8, 10, 12, 15, 19, 24, 31, 40, 50, 62)
MAX_MODEL_SIZE = 40
"""Larger sizes serve only to estimate the truncation bias."""
_SMOOTH_TEST_LEVEL = 0.01
_FINEST_LEVEL, _FINEST_FRACTION = 0.001, 0.1
"""δ is unresolved if the last step in size is significant at this level, and adds this fraction of its roughness."""
MIN_CURVES = 3
MAX_CURVES = 2_000
"""A larger class is subsampled to this size."""
BOOTSTRAP_SAMPLES = 400
"""The number in each of two bases."""


@dataclass(frozen=True, eq=False)
class EstimatedModel:
    """The result of `estimate_model`. `model()` returns it as a `Model`, and `toml()` as a model file.

    Attributes
    ----------
    basis
        The functions in which the means and covariances are expanded.
    design
        The distribution of the points.
    moments
        μ_k, G_k and σ²_εk of each class, in `basis`.
    bootstrap
        Two pairs of a basis and bootstrap samples of `moments`. The second basis is larger, because truncation to
        `basis` biases second derivatives.
    resolved
        False if μ1 − μ0 has detail that is too fine for any basis.
    ranks
        The rank of each G_k.
    curves
        The number of curves in each class.
    priors
        π_0 and π_1.
    kernel
        The name of the model's kernel.
    equal_means_p
        The bootstrap p-value of μ0 = μ1.
    residual_correlation
        The larger of the classes' lag-one correlations of residuals. It is near or below zero for independent noise.
    """

    basis: Basis
    design: EstimatedDesign
    moments: tuple[Moments, ...]
    bootstrap: tuple[tuple[Basis, tuple[Moments, ...]], ...]
    resolved: bool
    ranks: tuple[int, ...]
    curves: tuple[int, ...]
    priors: tuple[float, ...]
    kernel: str
    equal_means_p: float
    residual_correlation: float

    @property
    def origin(self) -> float:
        """The point that is t = 0 in the model file. Far from zero, as with timestamps, t would lose precision."""
        return self.basis.start if abs(self.basis.start) > 1_000 * self.basis.length else 0.0

    def _shift_to_origin(self, basis: Basis) -> Basis:
        return replace(basis, start=basis.start - self.origin, end=basis.end - self.origin)

    def keys(self) -> dict[str, Any]:
        """Return the keys of the model file."""
        basis = self._shift_to_origin(self.basis)
        design: dict[str, Any] = {"kind": self.design.kind, "points": self.design.points}
        if self.design.basis.size > 1:
            design["density"] = (
                f"exp({self._shift_to_origin(self.design.basis).format_formula(self.design.log_density)})"
            )
        if self.design.jitter is not None:
            design["jitter"] = self.design.jitter
        common_keys = {"format": FORMAT, "interval": [basis.start, basis.end], "kernel": self.kernel}
        return common_keys | {"design": design, "population": [self._describe_population(k, basis) for k in CLASSES]}

    def _describe_population(self, k: int, basis: Basis) -> dict[str, Any]:
        moments = self.moments[k]
        variances, shapes = moments.compute_components(self.ranks[k])
        return {
            "prior": self.priors[k],
            "curves": self.curves[k],
            "noise_sd": float(np.sqrt(moments.noise_variance)),
            "mean": basis.format_formula(moments.mean),
            "components": [
                {"variance": variance, "shape": basis.format_formula(shape)}
                for variance, shape in zip(variances.tolist(), shapes.T, strict=True)
            ],
        }

    def model(self) -> Model:
        return build_model(name="estimated", **self.keys())

    def toml(self, comment: str = "") -> str:
        lines = [f"# {line}" for line in comment.splitlines()]
        if self.origin:
            lines.append(f"# Here t counts from {self.origin!r}.")
        return "\n".join([*lines, "", format_toml(self.keys())])


@validate_arguments
def estimate_model(
    curves: Curves, labels: ArrayLike, *, kernel: str = "epanechnikov", prior: float | None = None, seed: int = 0
) -> EstimatedModel:
    """Estimate the model (2.1) from two classes of observed curves.

    Parameters
    ----------
    curves : Curves
        The observed curves.
    labels : array_like of shape (n,)
        0 or 1 for each curve, or two names, of which the first in sorted order is class 0.
    kernel : str
        The name of the kernel to put in the model.
    prior : float, optional
        π_0; by default, the fraction of the curves in class 0.
    seed : int
        The seed of the bootstrap, and of the subsample of a class with more than 2,000 curves.

    Returns
    -------
    EstimatedModel
        Its `model()` is the `Model`, and its `toml()` the text of the model file.

    Raises
    ------
    InputError
        If there are not exactly two classes of at least three curves, the points do not determine a covariance, or
        `prior` is not strictly between 0 and 1.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import Curves
    >>> t = np.linspace(0, 1, 20)
    >>> labels = np.arange(30) % 2
    >>> values = np.outer(labels, t) + np.random.default_rng(0).normal(size=(30, 20))
    >>> estimate = estimate_model(Curves.from_matrix(t, values), labels)
    >>> estimate.design.kind, estimate.model().curves
    ('grid', (15, 15))
    """
    if np.ndim(labels) == 1 and np.asarray(labels).dtype.kind in "OUS":
        labels = np.unique(np.asarray(labels, dtype=str), return_inverse=True)[1]
    labels = validate_labels(labels, len(curves))
    rng = np.random.default_rng(seed)
    sizes = np.bincount(labels)
    if len(sizes) != 2:
        raise InputError(f"labels: a model has two classes, not {len(sizes)}")
    if sizes.min() < MIN_CURVES:
        raise InputError(f"labels: a model needs {MIN_CURVES} curves in each class")
    prior = float(sizes[0] / sizes.sum()) if prior is None else prior
    if not 0 < prior < 1:
        raise InputError(f"prior: must lie strictly between 0 and 1, not {prior:g}")
    members = [np.sort(rng.permutation(np.flatnonzero(labels == k))[:MAX_CURVES]) for k in CLASSES]
    sample = curves.take(np.concatenate(members))
    distinct_count = len(np.unique(sample.t))
    level = sample.y.mean()
    if distinct_count <= SIZES[0] or not sample.y.std() > 1e-50:
        raise InputError(f"curves: a model needs values that vary, at more than {SIZES[0]} different points")
    design = estimate_design(sample)
    # Subtracting the common level avoids cancellation in the sums of squares.
    classes = [replace(part, y=part.y - level) for part in map(curves.take, members)]
    supported = _project_classes(classes, design.basis, distinct_count)

    def fit_classes(size: int) -> list[PopulationFit]:
        return [PopulationFit(part) for part in supported[size]]

    size, fits = min(
        (
            (size, fit_classes(size))
            for size in supported
            if size <= min(MAX_MODEL_SIZE, max(SIZES[0], 0.7 * distinct_count))
        ),
        key=lambda pair: sum(fit.criterion for fit in pair[1]),
    )
    basis = replace(design.basis, size=size)
    ranks = tuple(fit.rank for fit in fits)
    larger_size, resolved = _select_larger_size(
        *_estimate_difference(fit_classes(max(supported))), list(supported), size
    )
    delta, sampling_covariance = _estimate_difference(fits)
    shrunk = _shrink_difference(delta, sampling_covariance)
    samples, deviations = _resample_classes(fits, rng)
    finer_fits = fit_classes(larger_size)
    finer_samples, finer_deviations = _resample_classes(finer_fits, rng)
    finer_delta = _shrink_difference(*_estimate_difference(finer_fits)) + finer_deviations
    # Shrinkage flattens a small peak in δ and noise roughens δ, so the two sets are biased in opposite directions.
    bootstrap = (
        (basis, _assemble_moments(samples, ranks, level, _shrink_difference(shrunk + deviations, sampling_covariance))),
        (replace(basis, size=larger_size), _assemble_moments(finer_samples, ranks, level, finer_delta)),
    )
    return EstimatedModel(
        basis=basis,
        design=design,
        moments=_assemble_moments([fit.moments for fit in fits], ranks, level, shrunk),
        bootstrap=bootstrap,
        resolved=resolved,
        ranks=ranks,
        curves=tuple(sizes.tolist()),
        priors=(prior, 1 - prior),
        kernel=resolve_kernel(kernel).name,
        equal_means_p=float((1 + (np.vecdot(deviations, deviations) >= delta @ delta).sum()) / (1 + len(deviations))),
        residual_correlation=max(
            _compute_residual_correlation(*pair, basis) for pair in zip(classes, fits, strict=True)
        ),
    )


def _project_classes(classes: list[Curves], basis: Basis, distinct_count: int) -> dict[int, list[Projections]]:
    """Return both classes' projections, for each size of basis that the points support."""
    sizes = [size for size in SIZES if size < distinct_count]
    full = [Projections.from_curves(curves, replace(basis, size=sizes[-1])) for curves in classes]
    supported = {}
    for size in sizes:
        parts = [data.select_leading(size) for data in full]
        if not all(part.is_identifiable() for part in parts):
            break
        supported[size] = parts
    if not supported:
        raise InputError("curves: too few points, or too few pairs of them within curves, to estimate a covariance")
    return supported


def _select_larger_size(
    delta: Array, sampling_covariance: Array, sizes: list[int], selected_size: int
) -> tuple[int, bool]:
    """Return a size two steps above what δ in the largest basis needs, and whether its roughness converges.

    The likelihood weighs means and covariances together, so it can select a size that truncates a peak of δ. A broad
    peak shows in single terms above `selected_size`, a narrow one only in their sum, as in Neyman's smooth test.
    """
    first = sizes.index(selected_size)
    variances = np.maximum(sampling_covariance.diagonal(), 1e-200)
    added = np.array(sizes[first:]) - selected_size
    chi_square = np.cumsum([0, *(delta**2 / variances)[selected_size:]])[added]
    p_values = np.append(_SMOOTH_TEST_LEVEL, chdtrc(added[1:], chi_square[1:]))
    required_index = first + int(max(np.argmax(chi_square - PENALTY * added), p_values.argmin()))
    larger_size = sizes[min(required_index + 2, len(sizes) - 1)]
    if len(sizes) == 1:
        return larger_size, False
    finest = slice(sizes[-2], None)
    roughness = np.arange(len(delta)) ** 2 * (delta**2 - variances)
    is_significant = chdtrc(sizes[-1] - sizes[-2], (delta**2 / variances)[finest].sum()) < _FINEST_LEVEL
    return larger_size, not (is_significant and roughness[finest].sum() > _FINEST_FRACTION * roughness.sum())


def _estimate_difference(fits: list[PopulationFit]) -> tuple[Array, Array]:
    """Return δ and its sampling covariance."""
    return fits[1].moments.mean - fits[0].moments.mean, fits[0].mean_covariance + fits[1].mean_covariance


def _resample_classes(fits: list[PopulationFit], rng: np.random.Generator) -> tuple[list[Moments], Array]:
    """Return bootstrap samples of both classes, and the deviation of δ in each."""
    samples = [fit.resample(rng, BOOTSTRAP_SAMPLES) for fit in fits]
    return samples, samples[1].mean - samples[0].mean - _estimate_difference(fits)[0]


def _shrink_difference(delta: Array, sampling_covariance: Array) -> Array:
    """Subtract the sampling variance from each squared principal coordinate.

    That variance would otherwise count as a rough difference between the classes, which biases (δ, δ″) and
    lowers the error rate. At least 5% of each coordinate is kept, so that the two means differ.
    """
    variances, axes = np.linalg.eigh(sampling_covariance)
    coordinates = delta @ axes
    signal_fraction = 1 - np.maximum(variances, 0) / np.maximum(coordinates**2, 1e-200)
    return coordinates * np.sqrt(np.maximum(signal_fraction, 0.05**2)) @ axes.T


def _assemble_moments(
    moments: list[Moments], ranks: tuple[int, ...], level: float, delta: Array
) -> tuple[Moments, ...]:
    centre = (moments[0].mean + moments[1].mean) / 2
    centre[..., 0] += level
    return tuple(replace(moments[k].truncate(ranks[k]), mean=centre + (k - 0.5) * delta) for k in CLASSES)


def _compute_residual_correlation(curves: Curves, fit: PopulationFit, basis: Basis) -> float:
    lagged = squares = 0.0
    grid_values = None if curves.common_grid is None else basis(curves.common_grid)
    for coefficients, (start, end) in zip(fit.compute_curve_coefficients(), pairwise(curves.offsets), strict=True):
        residuals = (
            curves.y[start:end] - (basis(curves.t[start:end]) if grid_values is None else grid_values) @ coefficients
        )
        lagged += residuals[1:] @ residuals[:-1]
        squares += residuals @ residuals
    return float(lagged / squares) if squares else 0.0
