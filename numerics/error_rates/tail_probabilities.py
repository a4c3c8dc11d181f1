"""Tails of many Gaussian quadratic forms to about 11 digits: compiled `QuadraticForm.compute_tail` without bounds."""

import cmath
import math

import numpy as np

from numerics.smoothing.local_linear.compiled import compile_loop
from theory.core.arrays import Array

_NEGLIGIBLE = 1e-12
_CONVERGENCE_TOLERANCE = 1e-7
"""Halving the trapezoid rule's step squares its error, so a change this small leaves a negligible one."""


def compute_tail_probabilities(eigenvalues: Array, linear: Array, constant: Array) -> Array:
    """P(Σ_j (λ_j z_j² + 2 b_j z_j) + constant > 0), with j on the last axis. The other axes broadcast."""
    shape = (*np.broadcast_shapes(linear.shape[:-1], constant.shape), linear.shape[-1])
    sd = np.sqrt(2 * np.vecdot(eigenvalues, eigenvalues) + 4 * np.vecdot(linear, linear))
    mean = np.broadcast_to(constant + eigenvalues.sum(axis=-1), shape[:-1])
    # The smaller of the two tails is computed, for a form of unit variance.
    scale = np.where(mean > 0, -1.0, 1.0) / np.where(sd > 0, sd, np.inf)
    rows = [(x * scale[..., None]).reshape(mean.size, shape[-1]) for x in (eigenvalues, linear)]
    smaller = _compute_tails(rows[0], rows[1] ** 2, (constant * scale).ravel()).reshape(shape[:-1]) * (sd > 0)
    return np.where(mean > 0, 1 - smaller, smaller)


@compile_loop
def _compute_tails(eigenvalues: Array, squares: Array, constants: Array) -> Array:
    out = np.zeros(len(constants))
    for i in range(len(constants)):
        saddle, width = _find_saddle_point(eigenvalues[i], squares[i], constants[i])
        if width > 0:
            out[i] = _integrate_contour(eigenvalues[i], squares[i], constants[i], saddle, width)
    return out


@compile_loop
def _find_saddle_point(eigenvalues: Array, squares: Array, constant: float) -> tuple[float, float]:
    """Find the minimum of M(s)/s by Newton's method, and its width: 0 if the form is never positive."""
    low = 0.0
    high = 1e14
    for value in eigenvalues:
        if 2 * value * high > 1:
            high = 0.5 / value
    s = min(1.0, high / 2)
    for _ in range(100):
        slope = constant - 1 / s
        curvature = 1 / (s * s)
        for j in range(len(eigenvalues)):
            inverse = 1 / (1 - 2 * s * eigenvalues[j])
            slope += inverse * (eigenvalues[j] + 4 * squares[j] * s * (1 - s * eigenvalues[j]) * inverse)
            curvature += inverse * inverse * (2 * eigenvalues[j] * eigenvalues[j] + 4 * squares[j] * inverse)
        if slope * slope < 0.01 * curvature:
            return s, 1 / math.sqrt(curvature)
        if slope < 0:
            low = s
        else:
            high = s
        s -= slope / curvature
        if not low < s < high:
            s = (low + high) / 2
    return s, 0.0


@compile_loop
def _evaluate_integrand(
    eigenvalues: Array, squares: Array, constant: float, saddle: float, width: float, tilt: float, y: float
) -> complex:
    """M(s) s′(y)/(i s) on a hyperbola through the saddle."""
    exponential = math.exp(y)
    sinh = (exponential - 1 / exponential) / 2
    cosh = (exponential + 1 / exponential) / 2
    s = complex(saddle + width * tilt * (cosh - 1), width * sinh)
    total = 0j
    product = 1 + 0j
    sign = 1.0
    log_size = 0.0
    for j in range(len(eigenvalues)):
        factor = complex(1 - 2 * eigenvalues[j] * s.real, -2 * eigenvalues[j] * s.imag)
        weight = squares[j] / (factor.real * factor.real + factor.imag * factor.imag)
        total += complex(weight * factor.real, -weight * factor.imag)
        next_product = product * factor
        # The square root changes branch whenever the product crosses the negative axis.
        if (next_product.imag < 0) != (product.imag < 0) and (factor.imag > 0) == (next_product.imag < 0):
            sign = -sign
        product = next_product
        if abs(product.real) + abs(product.imag) > 1e100:
            product = product * 1e-100
            log_size += math.log(1e50)
    divisor = s * cmath.sqrt(product)
    derivative = complex(cosh, -tilt * sinh) * (
        sign * width / (divisor.real * divisor.real + divisor.imag * divisor.imag)
    )
    return cmath.exp(s * (constant + 2 * s * total) - log_size) * derivative * divisor.conjugate()


@compile_loop
def _integrate_contour(eigenvalues: Array, squares: Array, constant: float, saddle: float, width: float) -> float:
    """Apply the trapezoid rule on that of three contours where the integrand decays fastest without growing first."""
    peak = _evaluate_integrand(eigenvalues, squares, constant, saddle, width, 0.0, 0.0).real
    if peak < 1e-290:
        return 0.0
    step = 0.5
    step_count = 140
    tilt = total = 0.0
    for candidate in (-0.4, 0.4, 0.0):
        partial_sum = peak / 2
        for i in range(1, step_count):
            term = _evaluate_integrand(eigenvalues, squares, constant, saddle, width, candidate, i * step)
            size = abs(term.real) + abs(term.imag)
            if not size < 10 * peak:
                break
            partial_sum += term.real
            if size < _NEGLIGIBLE * peak:
                step_count = i
                tilt = candidate
                total = partial_sum
                break
        if step_count <= 7:
            break
    for _ in range(8):
        coarse = total * step
        for i in range(step_count):
            total += _evaluate_integrand(eigenvalues, squares, constant, saddle, width, tilt, (i + 0.5) * step).real
        step /= 2
        step_count *= 2
        if abs(total * step - coarse) < _CONVERGENCE_TOLERANCE * peak:
            break
    return total * step / math.pi
