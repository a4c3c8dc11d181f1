"""A model's integrals by quadrature, each with an error bound.

Second derivatives are moved by parts, (p, q″) = [p q′] − (p′, q′). The result is the same for smooth functions,
and stays right at a kink in a mean or along the diagonal of a Brownian covariance, where q″ holds a point mass.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sympy as sp
from mpmath import iv

from theory.core.arrays import Array
from theory.core.errors import ALTERNATIVE_COMMANDS_HINT, InputError
from theory.core.estimates import Estimate, Interval, Pair
from theory.core.vectorization import s, t, vectorize_expression
from theory.integration.breakpoints import find_breakpoints, find_lag_breakpoints
from theory.integration.quadrature import (
    COARSE_TOLERANCE,
    ROUNDING,
    Quadrature,
    bisect_panels,
    build_gauss_rule,
    integrate,
)
from theory.model.covariance.operators import apply_kernel, compute_kernel_edges
from theory.model.definition import CLASSES, Model
from theory.model.smoothness import compute_end_limits, find_curve_discontinuities
from theory.model.validation import require_signal
from theory.predictions.centroid.formulas import Integrals
from theory.symbolic.parameter_point import ParameterPoint
from theory.symbolic.pieces import select_branch

_MAX_NODES = 3_500
"""Nodes along each side of a double integral, beyond which its bound is left as it is."""
_MAX_RELATIVE_BOUND = 0.01


@lru_cache(maxsize=64)
@np.errstate(invalid="ignore")
def compute_model_integrals(model: Model) -> Integrals[Interval]:
    """The integrals as mpmath intervals. Raises InputError if one does not exist."""
    _require_continuous(model)
    delta = model.difference
    density = model.design.density
    require_signal(model)
    means = [population.mean for population in model.populations]
    spread, new, training = zip(*(_compute_covariance_integrals(model, k) for k in CLASSES), strict=True)
    mass = compute_integral(model, density)
    area, second_moment, squares = _to_intervals(model.kernel.moments)
    return Integrals(
        separation=compute_integral(model, delta**2),
        spread=spread,
        mean_curvature=_map_classes(lambda k: compute_curvature(model, delta, means[k], f"population[{k}].mean")),
        new_curvature=new,
        training_curvature=training,
        inverse_density=mass * compute_integral(model, 1 / density),
        weighted_separation=mass * compute_integral(model, delta**2 / density),
        kappa=squares / area**2,
        kappa2=second_moment / area,
        noise_variance=_map_classes(lambda k: _enclose_value(model.noise_variances[k])),
        prior=_map_classes(lambda k: _enclose_value(model.priors[k])),
        nu=_map_classes(lambda k: _enclose_value(model.nus[k])),
    )


def compute_integral(model: Model, integrand: sp.Expr) -> Interval:
    return _integrate_product(model, integrand, sp.S.One)


@np.errstate(invalid="ignore")
def compute_curvature(model: Model, p: sp.Expr, q: sp.Expr, key_path: str) -> Interval:
    """(p, q″). `key_path` is named in the error if it does not exist."""
    ends, error_bounds = compute_end_limits(model.bind(p * q.diff(t)), model.ends)
    slopes = _compute_product_quadrature(model, p.diff(t), q.diff(t))
    _require_convergence(model, key_path, slopes, ends)
    return (
        _enclose_value(ends[1])
        - _enclose_value(ends[0])
        + Estimate(0, float(error_bounds.sum())).interval
        - _to_intervals(slopes)[0]
    )


def _integrate_product(model: Model, p: sp.Expr, q: sp.Expr) -> Interval:
    return _to_intervals(_compute_product_quadrature(model, p, q))[0]


def _compute_product_quadrature(model: Model, p: sp.Expr, q: sp.Expr) -> Quadrature:
    first, second = model.build_function(p), model.build_function(q)
    return integrate(lambda x: first(x) * second(x), model.edges)


def _compute_covariance_integrals(model: Model, k: int) -> tuple[Interval, Interval, Interval]:
    """(δ, Gδ), (δ, (Gδ)″) and (δ″, Gδ)."""
    population = model.populations[k]
    delta = model.difference
    if population.kernel_function is not None:
        return _compute_kernel_integrals(model, population.kernel_function, f"population[{k}].covariance")
    spread = new = training = iv.mpf(0)
    for index, component in enumerate(population.components):
        variance = _enclose_value(model.evaluate_number(component.variance))
        score = _integrate_product(model, delta, component.shape)
        spread += variance * score**2
        new += (
            variance
            * score
            * compute_curvature(model, delta, component.shape, f"population[{k}].components[{index}].shape")
        )
        training += variance * score * compute_curvature(model, component.shape, delta, "population.mean")
    return spread, new, training


def _compute_kernel_integrals(model: Model, covariance: sp.Expr, key_path: str) -> tuple[Interval, Interval, Interval]:
    for rtol in (1e-13, COARSE_TOLERANCE):
        quadrature = _compute_double_quadrature(model, model.bind(covariance), rtol)
        if np.isfinite(quadrature.bound).all():
            break
    _require_convergence(model, key_path, quadrature, quadrature.value)
    spread, slopes, new, training = _to_intervals(quadrature)
    return spread, new - slopes, training - slopes


def _compute_double_quadrature(model: Model, covariance: sp.Expr, rtol: float) -> Quadrature:
    """(δ, Gδ), (δ′, (Gδ)′), [δ (Gδ)′] and [δ′ Gδ]."""
    curves = model.bind(model.difference), model.bind(model.difference.diff(t))
    delta, slope = (vectorize_expression(curve, t) for curve in curves)
    kernel, kernel_slope = (vectorize_expression(g, s, t) for g in (covariance, covariance.diff(s)))
    ends = np.array(model.ends)
    lag_breakpoints = find_lag_breakpoints(covariance, model.length)
    end_kernels = [
        vectorize_expression(_select_end_branch(covariance, end, other).diff(s), s, t)
        for end, other in (ends, ends[::-1])
    ]
    end_values, value_bounds = compute_end_limits(curves[0], model.ends)
    end_slopes, slope_bounds = compute_end_limits(curves[1], model.ends)

    def compute_integrals(edges: Array) -> tuple[Array, Array, Array]:
        """The integrals, the sizes that rounding scales with, and the error bounds from the limits at the ends."""
        nodes, weights = build_gauss_rule(edges, 12)
        image = apply_kernel(kernel, delta, np.append(nodes, ends), edges, lags=lag_breakpoints)
        edge_slopes = [
            apply_kernel(g, delta, ends, edges, lags=lag_breakpoints)[side] for side, g in enumerate(end_kernels)
        ]
        terms = [
            weights * delta(nodes) * image[:-2],
            weights * slope(nodes) * apply_kernel(kernel_slope, delta, nodes, edges, lags=lag_breakpoints),
            end_values * edge_slopes * [-1, 1],
            end_slopes * image[-2:] * [-1, 1],
        ]
        # Gδ may itself be a small difference of large parts.
        magnitudes = np.abs(kernel(nodes, nodes)).max() * (weights @ np.abs(delta(nodes)))
        magnitudes *= np.array([np.abs(delta(nodes)).max() * model.length] + 3 * [np.abs(slope(nodes)).max()])
        error_bounds = np.array([0, 0, value_bounds @ np.abs(edge_slopes), slope_bounds @ np.abs(image[-2:])])
        return np.array([x.sum() for x in terms]), magnitudes + [np.abs(x).sum() for x in terms], error_bounds

    edges = compute_kernel_edges(model.edges, lag_breakpoints, find_breakpoints(curves[0], t, *model.ends))
    edges = integrate(
        lambda x: np.array([delta(x) ** 2, slope(x) ** 2, kernel(x, x)]), edges, rtol=rtol, max_panels=120
    ).edges
    values = compute_integrals(edges)[0]
    while True:
        previous = values
        edges = bisect_panels(edges)
        values, sizes, error_bounds = compute_integrals(edges)
        changes = np.abs(values - previous)
        if not (changes > rtol * sizes).any() or 24 * len(edges) > _MAX_NODES:
            break
    rounding = ROUNDING * max(1, np.abs(ends).max() / model.length)
    return Quadrature(values, 4 * changes + rounding * sizes + error_bounds, sizes, edges)


def _select_end_branch(covariance: sp.Expr, end: float, other_end: float) -> sp.Expr:
    """The branch that holds for s just inside an end, where a kink such as that of |s| may sit."""
    point = {s: sp.Float(end + 1e-9 * (other_end - end))}
    return covariance.replace(
        lambda x: isinstance(x, sp.Expr) and x.free_symbols == {s},
        lambda x: select_branch(x, point, ParameterPoint({})),
    )


def _require_continuous(model: Model) -> None:
    if discontinuity := next(find_curve_discontinuities(model, order=0), None):
        raise InputError(
            f"{discontinuity}, so assumption (3.6)(b) fails and the error has no expansion in h²."
            f" {ALTERNATIVE_COMMANDS_HINT}"
        )


def _require_convergence(model: Model, key_path: str, slopes: Quadrature, end_values: Array) -> None:
    """An integral of slopes that does not converge means that the error changes faster than h²."""
    if np.isfinite([*end_values, *slopes.bound]).all() and (slopes.bound <= _MAX_RELATIVE_BOUND * slopes.size).all():
        return
    discontinuities = sorted(find_curve_discontinuities(model, order=1), key=lambda discontinuity: discontinuity.jumps)
    cause = discontinuities[0] if discontinuities else f"{key_path}: its slope cannot be integrated"
    raise InputError(
        f"{cause}, so assumption (3.6)(b) fails, and the integrals in the constants converge too slowly or not at"
        f" all. {ALTERNATIVE_COMMANDS_HINT}"
    )


def _enclose_value(value: float) -> Interval:
    return Estimate(float(value), ROUNDING * abs(float(value))).interval


def _to_intervals(quadrature: Quadrature) -> list[Interval]:
    return [Estimate(float(v), float(b)).interval for v, b in zip(quadrature.value, quadrature.bound, strict=True)]


def _map_classes(value: Callable[[int], Interval]) -> Pair[Interval]:
    return value(0), value(1)
