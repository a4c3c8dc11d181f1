"""Quadrature rules for integrating smoothed curves over the interval."""

import math
from collections.abc import Iterable

import numpy as np

from numerics.smoothing.quadrature_rule import QuadratureRule
from numerics.smoothing.registry import get_smoother
from theory.core.arrays import Array
from theory.integration.quadrature import build_gauss_rule, integrate
from theory.model.definition import CLASSES, Model

SCATTERED_ACCURACY = 1e-6
"""The relative error to which `build_scattered_nodes` integrates the model's own curves."""
_MAX_BREAKPOINTS = 600
_CUSTOM_NODE_COUNT = 3000
_SMOOTH_PANEL = 1.5
"""Bandwidths across which 8 Gauss nodes integrate a product of two Gaussian weights to 1e-11."""
_HARMONICS = np.arange(1, 7)


def build_grid_nodes(
    model: Model, points: Array, signal: Array, bandwidths: Iterable[float], rtol: float
) -> tuple[QuadratureRule, float]:
    """Build a rule for curves smoothed from a common grid, and a bound on its relative error.

    Such a curve has a kink wherever a point enters or leaves the window, so the panels end there. They are then
    halved until the squares of the smoothed `signal` and of smoothed noise are integrated to `rtol`.
    """
    smoother = get_smoother(model)
    bandwidths = sorted(set(bandwidths))
    spacing_count = bandwidths[0] / model.bandwidth_unit * len(points)
    edges = _find_breakpoints(model, points, bandwidths)

    def evaluate_squares(t: Array) -> Array:
        results = (smoother.build_operator(points, t, h).apply_with_gain(signal[None]) for h in bandwidths)
        return np.array([row for smoothed, gain in results for row in (gain, smoothed[0] ** 2)])

    order = math.ceil(min(6, max(2, math.log(rtol) / -2 / math.log(4 + 8 * spacing_count)))) if smoother.kinks else 8
    integral = integrate(evaluate_squares, edges, order=order, rtol=rtol, max_panels=2 * len(edges) + 4000)
    relative_error = (integral.bound / 4 / np.maximum(integral.size, 1e-300)).max()
    return QuadratureRule(*build_gauss_rule(integral.edges, order)), float(relative_error)


def _find_breakpoints(model: Model, points: Array, bandwidths: list[float]) -> Array:
    """Return the edges of panels, at most about a bandwidth wide, on which the smoothed curves have no kink."""
    cuts = [points + kink * h for h in bandwidths for kink in model.kernel.kinks]
    is_sparse = bandwidths[0] * min(model.kernel.reach, 2) < 2 * np.diff(
        points
    )  # interpolation has kinks at the points
    cuts += [points[:-1][is_sparse], points[1:][is_sparse]]
    max_width = bandwidths[0] if model.kernel.kinks else _SMOOTH_PANEL * bandwidths[0]
    cuts.append(np.linspace(*model.ends, 2 + min(len(points), math.ceil(model.length / max_width))))
    edges = np.unique(np.clip(np.concatenate(cuts), *model.ends))
    return edges[np.diff(edges, append=np.inf) > 1e-12 * model.length]


def build_simulation_nodes(model: Model, bandwidths: Iterable[float]) -> QuadratureRule:
    """Use `build_scattered_nodes`, except on a coarse common grid, whose kinks are the same in every replicate."""
    bandwidths = sorted(set(bandwidths))
    if model.smoother is None and model.design.is_common and model.design.points <= _MAX_BREAKPOINTS:
        edges = np.unique(
            np.concatenate(
                [
                    _find_breakpoints(model, model.point_distribution.build_grid(m), bandwidths)
                    for m in _get_grid_sizes(model)
                ]
            )
        )
        if model.design.points <= len(edges) <= _MAX_BREAKPOINTS:
            return QuadratureRule(*build_gauss_rule(np.union1d(edges, model.edges), 3))
    return build_scattered_nodes(model, bandwidths)


def build_scattered_nodes(model: Model, bandwidths: Iterable[float]) -> QuadratureRule:
    """Build a rule for curves smoothed from their own points, whose kinks are random and so average out.

    It has 8 nodes per smallest bandwidth (24 for a discontinuous kernel), and at most 6 per point. The smoothness of
    a user's smoother is unknown, so it is treated as discontinuous, and its rule also resolves up to 500 points.
    """
    points = max(model.design.points, *(max(p.points, default=0) for p in model.populations))
    if model.smoother is None:
        node_count = min((24 if model.kernel.jumps else 8) * model.bandwidth_unit / min(bandwidths), 6 * points)
    else:
        node_count = min(max(24 * model.length / min(bandwidths), _CUSTOM_NODE_COUNT), 6 * points)
        node_count = max(node_count, _MAX_BREAKPOINTS if model.design.is_common else 0)
    shapes = [model.difference, *(c.shape for p in model.populations for c in p.components)]
    functions = [model.build_function(shape) for shape in shapes]
    edges = np.linspace(*model.ends, 1 + _select_incommensurate_count(model, max(32, math.ceil(node_count / 3))))
    integral = integrate(
        lambda x: np.array([f(x) ** 2 for f in functions]),
        edges,
        order=3,
        rtol=SCATTERED_ACCURACY,
        max_panels=len(edges) + 300,
    )
    return QuadratureRule(*build_gauss_rule(integral.edges, 3))


def _select_incommensurate_count(model: Model, min_count: int) -> int:
    """Return a panel count at which the harmonics of a common grid do not alias to a constant."""
    if not model.design.is_common:
        return min_count
    counts = np.arange(min_count, min_count + 1 + min_count // 4)[:, None, None]
    cycles = np.array(list(_get_grid_sizes(model)))[:, None] * _HARMONICS / counts
    return int(counts.flat[(np.abs(cycles - cycles.round()) * _HARMONICS).min(axis=(1, 2)).argmax()])


def _get_grid_sizes(model: Model) -> set[int]:
    return {model.design.points, *(m for k in CLASSES for m in model.get_training_points(k))}
