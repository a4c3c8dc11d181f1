"""Sums under the Gaussian kernel in linear time, by the fast Gauss transform.

The line is divided into boxes one bandwidth wide. With φ(u) = exp(−u²/2), a point at z in one box and a target at v in
another, d boxes further, φ(d + v − z) = Σ φ^(r+s)(d) (−z)^r v^s / (r! s!). So the boxes' moments give, by one matrix
product, a polynomial in each box. Its derivatives supply the other sums: φ′ = uφ and φ″ = u²φ − φ, for u = z − v − d.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from numerics.smoothing.local_linear.compiled import Indices, compile_loop
from theory.core.arrays import Array
from theory.model.kernels import GAUSSIAN_REACH

_TERM_COUNT = 20
"""The truncation error, also of the second derivative, is below 1e-12 of the kernel's peak."""
_REACH = int(GAUSSIAN_REACH)


def _build_translation_matrix() -> Array:
    distances = np.arange(-_REACH, _REACH + 1.0)
    orders = np.arange(_TERM_COUNT)
    hermite = hermevander(distances, 2 * _TERM_COUNT) * np.exp(-(distances[:, None] ** 2) / 2)
    factorials = np.cumprod(np.maximum(orders, 1.0))
    by_distance = hermite[:, orders[:, None] + orders] * (-1.0) ** orders / np.outer(factorials, factorials)
    return by_distance.transpose(1, 0, 2).reshape(_TERM_COUNT, -1).copy()


_TRANSLATION = _build_translation_matrix()


class BoxedPositions(NamedTuple):
    """Sorted positions: those in box b are z[bounds[b]:bounds[b + 1]], measured in bandwidths from its centre."""

    bounds: Indices
    z: Array


@compile_loop
def is_faster_than_direct_sums(x: Array, t: Array, h: float) -> bool:
    """Return whether the transform is faster than direct sums. A box costs about 30 kernel evaluations."""
    box_count = (max(x[-1], t[-1]) - min(x[0], t[0])) / h + 1
    return box_count < 2 * len(x) and 30 * box_count < len(t) * len(x) * min(1.0, 2 * _REACH / box_count)


@compile_loop
def assign_boxes(x: Array, others: Array, h: float) -> BoxedPositions:
    origin = min(x[0], others[0])
    box_count = int((max(x[-1], others[-1]) - origin) * (1 / h)) + 1
    bounds = np.zeros(box_count + 1, np.uintp)
    z = np.empty(len(x))
    for i in range(len(x)):
        position = (x[i] - origin) * (1 / h)
        box = int(position)
        bounds[box + 1] = i + 1
        z[i] = position - box - 0.5
    for box in range(box_count):
        bounds[box + 1] = max(bounds[box], bounds[box + 1])
    return BoxedPositions(bounds, z)


@compile_loop
def _compute_box_moments(boxed: BoxedPositions, values: Array) -> Array:
    moments = np.empty((len(boxed.bounds) - 1, _TERM_COUNT))
    terms = values.copy()
    for r in range(0, _TERM_COUNT, 4):
        for box in range(len(moments)):
            a = b = c = d = 0.0
            for i in range(boxed.bounds[box], boxed.bounds[box + 1]):
                z = boxed.z[i]
                term = terms[i]
                square = z * z
                higher_term = term * square
                a, b, c, d = a + term, b + term * z, c + higher_term, d + higher_term * z
                terms[i] = higher_term * square
            moments[box, r], moments[box, r + 1], moments[box, r + 2], moments[box, r + 3] = a, b, c, d
    return moments


@compile_loop
def _evaluate_field(moments: Array, boxed: BoxedPositions) -> Array:
    """Return the kernel sum, its derivative and half its second derivative, at the positions `boxed`."""
    local = np.zeros((len(moments) + 2 * _REACH) * _TERM_COUNT)
    for first in range(0, len(moments), 64):
        contributions = np.dot(moments[first : first + 64], _TRANSLATION)
        for box in range(len(contributions)):
            destination = local[(first + box) * _TERM_COUNT :]
            for j in range(contributions.shape[1]):
                destination[j] += contributions[box, j]
    field = np.empty((3, len(boxed.z)))
    for box in range(len(moments)):
        polynomial = local[(box + _REACH) * _TERM_COUNT :]
        for i in range(boxed.bounds[box], boxed.bounds[box + 1]):
            z = boxed.z[i]
            value = 0.0
            slope = 0.0
            curvature = 0.0
            for s in range(_TERM_COUNT):
                value, slope, curvature = (
                    value * z + polynomial[_TERM_COUNT - 1 - s],
                    slope * z + value,
                    curvature * z + slope,
                )
            field[0, i] = value
            field[1, i] = slope
            field[2, i] = curvature
    return field


@compile_loop
def add_moments(points: BoxedPositions, targets: BoxedPositions, moments: Array) -> None:
    """Add Σ K, Σ uK and Σ u²K at each target, and in a fourth row the number of points near enough to add error."""
    field = _evaluate_field(_compute_box_moments(points, np.ones(len(points.z))), targets)
    box_count = len(points.bounds) - 1
    for box in range(box_count):
        nearby_count = points.bounds[min(box + _REACH + 1, box_count)] - points.bounds[max(box - _REACH, 0)]
        for q in range(targets.bounds[box], targets.bounds[box + 1]):
            moments[0, q] += field[0, q]
            moments[1, q] += field[1, q]
            moments[2, q] += field[0, q] + 2 * field[2, q]
            moments[3, q] += nearby_count


@compile_loop
def add_product(
    points: BoxedPositions, targets: BoxedPositions, lines: Array, values: Array, out: Array, adjoint: bool
) -> None:
    """Add the weights (lines[0] + lines[1] u) K(u), or their transpose, times each row of `values`."""
    scaled = np.empty(lines.shape)
    for row in range(len(values)):
        if not adjoint:
            field = _evaluate_field(_compute_box_moments(points, values[row]), targets)
            for q in range(out.shape[1]):
                out[row, q] += lines[0, q] * field[0, q] + lines[1, q] * field[1, q]
            continue
        for q in range(values.shape[1]):
            scaled[0, q], scaled[1, q] = lines[0, q] * values[row, q], lines[1, q] * values[row, q]
        moments = _compute_box_moments(targets, scaled[0])
        slopes = _compute_box_moments(targets, scaled[1])
        for box in range(len(moments)):
            for s in range(1, _TERM_COUNT):
                moments[box, s] += s * slopes[box, s - 1]
        field = _evaluate_field(moments, points)
        for i in range(out.shape[1]):
            out[row, i] += field[0, i]
