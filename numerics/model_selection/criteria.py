"""What cross-validation minimises.

A curve's margin is the best score of another class less that of its own, so it is misclassified when that is negative.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from numerics.classifiers.base import Classifier
from theory.core.arrays import Array
from theory.core.errors import InputError, suggest_name

type Criterion = Callable[[Array, Array, NDArray[np.intp], Array, Sequence[Classifier]], Array]
"""From the error (C, G); the held-out curves' margins (C, G, H), classes (H,) and weights (H,); the C classifiers."""


def get_error_count(
    error: Array, margins: Array, classes: NDArray[np.intp], weights: Array, classifiers: Sequence[Classifier]
) -> Array:
    """Return the paper's criterion, the weighted fraction of misclassified curves."""
    return error


def compute_smoothed_error(
    error: Array, margins: Array, classes: NDArray[np.intp], weights: Array, classifiers: Sequence[Classifier]
) -> Array:
    """Return the error, smoothed over the margins and then over QDA's p.

    The constants of both steps were chosen on other samples than those of benchmarks/selection_study.py.
    """
    values = compute_mass_below_zero(margins, classes, weights)
    if orders := {row: p for row, classifier in enumerate(classifiers) if (p := classifier.component_count)}:
        rows = list(orders)
        values[rows] = pool_neighbours(values[rows], np.array(list(orders.values())), 1 / float(weights @ weights))
    return values


def compute_mass_below_zero(margins: Array, classes: NDArray[np.intp], weights: Array) -> Array:
    """Return the error (...) under a kernel estimate of each class's density of margins (..., H).

    The quadratic classifiers give heavy-tailed margins, which arcsinh compresses without changing a sign. The
    estimate is then rescaled to the sample variance, as the kernel would otherwise bias the error upwards.
    """
    median_magnitude = np.median(np.abs(margins), axis=-1, keepdims=True)
    margins = np.arcsinh(margins / np.where(median_magnitude > 0, median_magnitude, 1))
    total = np.zeros(margins.shape[:-1])
    for k in range(classes.max() + 1):
        class_margins = margins[..., classes == k]
        bandwidth = 1.5 * class_margins.shape[-1] ** -0.2
        class_margins += (math.hypot(1, bandwidth) - 1) * class_margins.mean(axis=-1, keepdims=True)
        kernel_sd = np.maximum(bandwidth * class_margins.std(axis=-1, keepdims=True), 1e-100)
        total += ndtr(-class_margins / kernel_sd) @ weights[classes == k]
    return total


def pool_neighbours(errors: Array, orders: NDArray[np.intp], size: float) -> Array:
    """Average each error (P, G) with those at nearby `orders` that are within its sampling error.

    The root of a proportion has the standard error 1/(2√size). The weights decay over two standard errors and over
    two orders, so a chance minimum is shrunk, a real step is kept, and the pooling vanishes as the sample grows.
    """
    roots = np.sqrt(errors)
    steps = roots - roots[:, None]
    weights = np.exp(-(((orders - orders[:, None]) / 2) ** 2)[..., None] / 2 - size * steps**2 / 2)
    with np.errstate(invalid="ignore"):  # an impossible fit stays NaN
        return (roots + np.nansum(weights * steps, axis=1) / np.nansum(weights, axis=1)) ** 2


CRITERIA: dict[str, Criterion] = {"count": get_error_count, "smoothed": compute_smoothed_error}


def resolve_criterion(name: str) -> Criterion:
    if not isinstance(name, str) or name not in CRITERIA:
        raise InputError(f"criterion: unknown criterion '{name}'. {suggest_name(str(name), CRITERIA)}")
    return CRITERIA[name]
