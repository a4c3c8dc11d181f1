"""err_k0, the level to which the expansion (3.8) adds its terms."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.estimates import Estimate, Pair
from theory.core.vectorization import s, t
from theory.integration.quadrature import bisect_panels, build_gauss_rule, integrate
from theory.integration.unsmoothed_error import WholeCurves
from theory.model.covariance.operators import apply_kernel, compute_covariance_factor
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.predictions.centroid.finite_sample import CentroidStatistic, RandomCurve


@validate_arguments
@lru_cache(maxsize=64)
def baseline_error(model: Model, *, printed: bool = False) -> Pair[Estimate]:
    """Compute err_k0, the error at the model's n_0 and n_1 if every curve is observed fully and without noise.

    Parameters
    ----------
    model : Model
    printed : bool
        Use (3.3) as the paper prints it, with the factor κ2.

    Returns
    -------
    (Estimate, Estimate)
        The centroid classifier's error in each class.

    Raises
    ------
    InputError
        If no expansion is known for the model's smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> [round(error.value, 2) for error in baseline_error(load_model("wrong_regime"))]
    [0.19, 0.28]
    """
    require_known_expansion(model)
    inverse_counts = tuple(1 / n for n in model.curves)
    new_scale = model.kernel.kappa2 if printed else 1.0  # the κ2 of (3.3)
    if not printed and not model.has_gaussian_scores:
        return _build_whole_statistic(model).compute_errors(model)
    coarse, fine = (
        [curves.compute_error(k, inverse_counts, new_scale) for k in CLASSES]
        for curves in _build_whole_curves(model.resized(curves=1))
    )
    first, second = (Estimate(f.value, f.bound + 2 * abs(f.value - c.value)) for c, f in zip(coarse, fine, strict=True))
    return first, second


@lru_cache(maxsize=8)
def _build_whole_curves(model: Model) -> tuple[WholeCurves, WholeCurves]:
    """The model at two resolutions, whose difference bounds the error of the finer."""
    edges = _find_resolving_edges(model)
    return _discretize(model, edges, 48), _discretize(model, bisect_panels(edges), 96)


def _find_resolving_edges(model: Model) -> Array:
    curves = [model.difference, *(c.shape for p in model.populations for c in p.components)]
    functions = [model.build_function(curve) for curve in curves]
    return integrate(lambda x: np.array([f(x) ** 2 for f in functions]), model.edges, order=8, max_panels=200).edges


def _build_whole_statistic(model: Model) -> CentroidStatistic:
    """Build the statistic with separate scores, as a non-Gaussian distribution requires."""
    nodes, weights = build_gauss_rule(_find_resolving_edges(model), 8)
    first, second = (compute_covariance_factor(model, k, nodes).columns for k in CLASSES)
    columns = np.sqrt(weights)[:, None] * np.column_stack(
        [model.build_function(model.difference)(nodes), first, second]
    )
    difference, *factors = np.split(np.linalg.qr(columns, mode="r"), [1, 1 + first.shape[1]], axis=1)
    new = [RandomCurve(k * difference[:, 0], factors[k], difference[:, :0]) for k in CLASSES]
    training = [replace(x, factor=x.factor / np.sqrt(p.curves)) for x, p in zip(new, model.populations, strict=True)]
    return CentroidStatistic(new, training)


def _discretize(model: Model, edges: Array, rank: int) -> WholeCurves:
    nodes, weights = build_gauss_rule(edges, 8)
    root_weights = np.sqrt(weights)[:, None]
    difference = root_weights[:, 0] * model.build_function(model.difference)(nodes)
    factors = [compute_covariance_factor(model, k, nodes, rank) for k in CLASSES]
    columns = [root_weights * factor.columns for factor in factors]
    if all(factor.complete for factor in factors):
        return WholeCurves.from_factors(difference, columns)
    basis = np.linalg.qr(np.column_stack([difference, *columns]))[0]
    covariances = []
    residual_traces = []
    for population in model.populations:
        kernel = model.build_function(population.covariance, s, t)
        matrix = kernel(nodes[:, None], nodes)
        # The rule misses the kink of a rough G on the diagonal. The correction makes it exact for constants.
        correction = apply_kernel(kernel, np.ones_like, nodes, edges) - matrix @ weights
        covariances.append(basis.T @ (root_weights * matrix * root_weights.T + np.diag(correction)) @ basis)
        residual_traces.append(float(weights @ np.diag(matrix) - np.trace(covariances[-1])))
    return WholeCurves(difference @ basis, covariances, tuple(residual_traces))
