"""From observed curves to the coordinates that classifiers take: nodes, bandwidths and smoothing."""

import math
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from numerics.data.curves import Curves, to_float_array
from numerics.smoothing.base import Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError, suggest_name
from theory.model.kernels import Kernel

type Bandwidth = float | Literal["none", "plug-in"]
"""A number in the units of t; linear interpolation; or each curve's own plug-in bandwidth."""

_BANDWIDTH_RULES = ("cv", "none", "plug-in")
_MAX_VALUE_COUNT = 10**7  # the smoothed curves may exceed the size of the data only up to this many values


def parse_bandwidth(value: object, name: str) -> Bandwidth:
    if isinstance(value, str):
        if value == "none":
            return "none"
        if value == "plug-in":
            return "plug-in"
        if value == "cv":
            raise InputError(f"{name}: 'cv' stands for a list of candidates, so it cannot be one of them.")
        raise InputError(f"{name}: '{value}' is neither a number nor a rule. {suggest_name(value, _BANDWIDTH_RULES)}")
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name}: a bandwidth must be positive and finite, not {value}. For no smoothing give 'none'.")
    return float(value)


def build_trapezoid_nodes(t: ArrayLike) -> QuadratureRule:
    """Return the trapezoid rule on the distinct values of t. A single point has weight one."""
    t = np.unique(to_float_array(t, "t"))
    padded = np.concatenate([t[:1], t, t[-1:]])
    return QuadratureRule(t, (padded[2:] - padded[:-2]) / 2 if len(t) > 1 else np.ones(1))


def build_data_nodes(curves: Curves, interval: ArrayLike | None = None) -> QuadratureRule:
    """Return nodes over `interval`, by default the range of all the points.

    They are the observed points if the curves mostly share them, and otherwise a uniform grid up to twice as fine.
    """
    points = np.unique(curves.t if curves.common_grid is None else curves.common_grid)
    start, end = points[[0, -1]] if interval is None else _validate_interval(interval, points)
    max_node_count = max(100, min(2 * len(curves.t), max(len(curves.t), _MAX_VALUE_COUNT)) // len(curves))
    if len(points) > max_node_count:
        return build_trapezoid_nodes(np.linspace(start, end, max_node_count))
    return build_trapezoid_nodes(np.clip([start, *points, end], start, end))


def _validate_interval(interval: ArrayLike, points: Array) -> Array:
    ends = to_float_array(interval, "interval")
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise InputError(f"interval: expected two finite numbers in increasing order, not {interval!r}.")
    if ends[1] <= points[0] or ends[0] >= points[-1]:
        raise InputError(f"interval: {ends.tolist()} lies outside the points, [{points[0]:g}, {points[-1]:g}].")
    return ends


def generate_candidate_bandwidths(curves: Curves, nodes: QuadratureRule, smoother: Smoother) -> tuple[Bandwidth, ...]:
    """Return "none", followed by the bandwidth grid of `smoother`."""
    return ("none", *map(float, smoother.generate_bandwidth_grid(curves, nodes)))


def presmooth_curves(
    curves: Curves, nodes: QuadratureRule, bandwidth: Bandwidth | Array, smoother: Smoother, *, jobs: int | None = None
) -> Array:
    """Return the coordinates (n, Q) of the smoothed curves. An array gives each curve its own bandwidth."""
    if not isinstance(bandwidth, str):
        values = smoother.smooth_curves(curves, nodes.t, _validate_bandwidths(bandwidth, len(curves)), jobs=jobs)
    elif parse_bandwidth(bandwidth, "bandwidth") == "none":
        values = LocalLinear("uniform").smooth_curves(curves, nodes.t, np.zeros(()), jobs=jobs)
    else:
        bandwidths = smoother.select_plug_in_bandwidths(curves, jobs=jobs)
        values = smoother.smooth_curves(curves, nodes.t, _validate_bandwidths(bandwidths, len(curves)), jobs=jobs)
    values *= np.sqrt(nodes.weights)  # in place, because the array may be as large as the data
    return values


@validate_arguments
def smooth(
    curves: Curves,
    targets: ArrayLike,
    bandwidth: ArrayLike,
    kernel: Kernel | str = "epanechnikov",
    *,
    jobs: int | None = None,
) -> Array:
    """Smooth each curve by local linear regression (2.3).

    Parameters
    ----------
    curves : Curves
        The n observed curves.
    targets : array_like of shape (Q,)
        Where to evaluate the smoothed curves, in any order.
    bandwidth : float or array_like of shape (n,)
        One bandwidth, or one per curve, in the units of t.
    kernel : Kernel or str
        The kernel, or its name.
    jobs : int, optional
        The maximum number of threads; by default, one per core.

    Returns
    -------
    ndarray of shape (n, Q)
        One smoothed curve per row.

    Raises
    ------
    InputError
        If a bandwidth is not positive and finite, a target is not finite, or the kernel is unknown.

    Examples
    --------
    >>> from numerics import Curves
    >>> curves = Curves.from_matrix([0, 1, 2, 3], [[1, 3, 5, 7], [0, 1, 0, 1]])
    >>> smooth(curves, [1.5], bandwidth=2)
    array([[4. ],
           [0.5]])
    """
    bandwidths = _validate_bandwidths(bandwidth, len(curves))
    smoother = LocalLinear(kernel)
    points = to_float_array(targets, "targets")
    if points.ndim != 1 or not len(points) or not np.isfinite(points).all():
        raise InputError("targets: expected a vector of finite numbers")
    if (points[1:] >= points[:-1]).all():
        return smoother.smooth_curves(curves, points, bandwidths, jobs=jobs)
    sorted_points, indices = np.unique(points, return_inverse=True)
    return smoother.smooth_curves(curves, sorted_points, bandwidths, jobs=jobs)[:, indices]


def _validate_bandwidths(bandwidth: ArrayLike, curve_count: int) -> Array:
    bandwidths = to_float_array(bandwidth, "bandwidth")
    if bandwidths.shape not in ((), (curve_count,)):
        raise InputError(f"bandwidth: expected one number or {curve_count}, one per curve, not {bandwidths.size}")
    if not (valid := np.isfinite(bandwidths) & (bandwidths > 0)).all():
        raise InputError(f"bandwidth: must be positive and finite, not {bandwidths[~valid][0]:g}")
    return bandwidths
