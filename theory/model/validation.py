"""Validation that a model's formulas define a probability model."""

import numpy as np
import sympy as sp

from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.core.vectorization import s, t, u, vectorize_expression
from theory.integration.breakpoints import build_panel_edges
from theory.integration.quadrature import build_gauss_rule, integrate
from theory.model.covariance.operators import apply_kernel, compute_covariance_factor
from theory.model.definition import Model, Population
from theory.model.designs import JITTER_REACH
from theory.model.distributions import GAUSSIAN

MAX_SCALE = 1e50
"""Values lie below this, and the interval's length above its reciprocal, so that their powers stay finite."""
ZERO_VARIANCE_TOLERANCE = 1e-13
"""τ_k counts as zero if (δ, G_k δ) is below this fraction of (δ, δ) tr G_k."""


def validate_model(model: Model) -> None:
    """Raise InputError, naming the key and the cause, at the first invalid value."""
    start, end = model.ends
    if not start < end:
        raise InputError(f"interval: the first end must be below the second, not [{start:g}, {end:g}]")
    if not 1 / MAX_SCALE < end - start < MAX_SCALE or end - start < 1e-7 * abs(start):
        raise InputError(f"interval: the length {end - start:g} is outside the numerical range; shift or rescale t")
    _validate_kernel(model)
    _validate_design(model)
    for k, population in enumerate(model.populations):
        _validate_population(model, population, f"population[{k}].")
    if abs(sum(model.priors) - 1) > 1e-9:
        raise InputError(
            f"population.prior: the priors sum to {sum(model.priors):.10g}, not 1."
            ' A fraction can be written in quotes, as "1/3"'
        )


def require_signal(model: Model) -> None:
    """Raise InputError unless the means differ and τ_k > 0, as the centroid classifier requires."""
    delta = model.build_function(model.difference)
    mean = model.build_function(model.populations[0].mean)
    squares = integrate(lambda x: np.array([delta(x), mean(x)]) ** 2, model.edges, max_panels=100)
    separation, squared_mean_norm = squares.value
    if not separation > 1e-26 * squared_mean_norm:
        raise InputError(
            "population.mean: the two means are equal, so the centroid classifier cannot tell the classes apart"
        )
    nodes, weights = build_gauss_rule(squares.edges, 12)
    for k, population in enumerate(model.populations):
        if population.kernel_function is None:
            columns = compute_covariance_factor(model, k, nodes).columns
            projected_variance = np.sum((weights * delta(nodes) @ columns) ** 2)
            variances = (columns**2).sum(axis=1)
        else:
            covariance = model.build_function(population.kernel_function, s, t)
            projected_variance = np.sum(weights * delta(nodes) * apply_kernel(covariance, delta, nodes, squares.edges))
            variances = covariance(nodes, nodes)
        if not projected_variance > ZERO_VARIANCE_TOLERANCE * separation * (weights @ variances):
            key = "components" if population.kernel_function is None else "covariance"
            raise InputError(
                f"population[{k}].{key}: τ_{k} = 0 (tau is zero), since these curves do not vary in the direction of"
                " μ1 − μ0. Assumption (3.6)(a) needs τ_k > 0"
            )


def _sample_bounded_function(
    key_path: str, expression: sp.Expr, variable: sp.Symbol, start: float, end: float
) -> tuple[Array, Array]:
    """Return sample points and values of `expression`; raise InputError unless it is real and bounded."""
    function = vectorize_expression(expression, variable)
    edges = build_panel_edges(start, end, expression, variable=variable)
    points = np.union1d(np.linspace(start, end, 2049), edges)
    values = function(points)
    is_invalid = ~(np.abs(values) < MAX_SCALE)
    if is_invalid.any():
        raise InputError(
            f"{key_path}: not a finite real number (below {MAX_SCALE:g}) at {variable} = {points[is_invalid][0]:g}"
        )
    # A pole between the points shows as an integral that does not converge.
    squares = integrate(lambda x: function(x) ** 2, edges, rtol=1e-8, max_panels=4000)
    if not squares.bound[0] <= 1e-4 * squares.size[0]:
        location = squares.edges[np.argmin(np.diff(squares.edges))]
        raise InputError(f"{key_path}: unbounded, or varying too fast to integrate, near {variable} = {location:g}")
    return points, values


def _validate_kernel(model: Model) -> None:
    kernel = model.kernel
    if not 1e-6 <= kernel.reach <= 1e6:
        raise InputError(f"kernel_radius: must be positive, from 1e-6 to 1e6, not {kernel.reach:g}")
    points, values = _sample_bounded_function("kernel", kernel.shape, u, -kernel.reach, kernel.reach)
    if values.min() < -1e-12 * values.max() or values.max() <= 0:
        raise InputError(f"kernel: must not be negative or all zero; see u = {points[values.argmin()]:g}")
    inner_nodes, _ = build_gauss_rule(points[::8], 2)
    if not np.allclose(kernel(inner_nodes), kernel(-inner_nodes), rtol=0, atol=1e-10 * kernel(inner_nodes).max()):
        raise InputError("kernel: must be symmetric, K(−u) = K(u)")


def _validate_design(model: Model) -> None:
    if not 0 <= model.design.jitter <= 100:
        raise InputError(f"design.jitter: must be from 0 to 100 grid spacings, not {model.design.jitter:g}")
    if not model.design.reflect and JITTER_REACH * model.design.jitter > model.design.points:
        raise InputError("design.jitter: with reflect = false it may be at most design.points / 8")
    density = model.bind(model.design.density)
    points, values = _sample_bounded_function("design.density", density, t, *model.ends)
    lowest_point = points[values.argmin()]
    if values.min() > 1e-14 * values.max():
        inverse = integrate(lambda x: 1 / vectorize_expression(density, t)(x), model.edges, rtol=1e-8, max_panels=4000)
        if inverse.bound[0] <= 1e-4 * inverse.value[0]:
            return
        lowest_point = inverse.edges[np.argmin(np.diff(inverse.edges))]
    raise InputError(
        f"design.density: not positive at t = {lowest_point:g}. Assumption (3.5)(c) needs f_X bounded away from zero"
        " on the whole interval, ends included"
    )


def _validate_population(model: Model, population: Population, prefix: str) -> None:
    prior = model.evaluate_number(population.prior)
    if not 0 < prior < 1:
        raise InputError(f"{prefix}prior: must lie strictly between 0 and 1, not {prior:g}")
    _validate_scale(prefix + "noise_sd", model.evaluate_number(population.noise_sd))
    _sample_bounded_function(prefix + "mean", model.bind(population.mean), t, *model.extent)
    for index, component in enumerate(population.components):
        _validate_scale(f"{prefix}components[{index}].variance", model.evaluate_number(component.variance))
        _sample_bounded_function(f"{prefix}components[{index}].shape", model.bind(component.shape), t, *model.extent)
    if population.kernel_function is not None:
        _validate_covariance(model, population.kernel_function, prefix + "covariance")
        if population.scores != GAUSSIAN:
            raise InputError(
                f"{prefix}scores: a non-Gaussian score distribution needs 'components' instead of 'covariance'"
            )


def _validate_scale(key_path: str, value: float) -> None:
    if not 0 <= value < MAX_SCALE:
        raise InputError(f"{key_path}: must not be negative, and must be below {MAX_SCALE:g}; it is {value:g}")


def _validate_covariance(model: Model, covariance: sp.Expr, key_path: str) -> None:
    nodes, _ = build_gauss_rule(model.edges, 8)
    points = np.union1d(nodes[:: 1 + len(nodes) // 1000], [*model.ends, *model.extent])
    matrix = model.build_function(covariance, s, t)(points[:, None], points)

    def format_location(errors: Array) -> str:
        row, column = np.unravel_index(errors.argmax(), errors.shape)
        return f"(s, t) = ({points[row]:g}, {points[column]:g})"

    if (is_invalid := ~(np.abs(matrix) < MAX_SCALE)).any():
        raise InputError(f"{key_path}: not a finite real number at {format_location(is_invalid.astype(float))}")
    scale = np.abs(matrix).max()
    if (asymmetry := np.abs(matrix - matrix.T)).max() > 1e-9 * scale:
        raise InputError(f"{key_path}: not symmetric: G(s, t) and G(t, s) differ at {format_location(asymmetry)}")
    eigenvalues = np.linalg.eigvalsh(matrix)
    if eigenvalues[0] < -1e-10 * np.abs(eigenvalues).max():
        raise InputError(
            f"{key_path}: not positive semi-definite: it has an eigenvalue near"
            f" {eigenvalues[0] * model.length / len(points):.3g}, so it is not a covariance"
        )
