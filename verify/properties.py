"""Properties that any correct formula for the centroid's constants has.

Each returns a `PropertyResult`, which is true or false, and names any constant that refutes the property.
A formula maps a model to an object with `limit`, `c` and `c1` (by k) and `d` (by k and j), as floats or Estimates.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from numerics.error_rates.exact import exact_error
from numerics.execution.runner import Runner
from theory.core.arrays import Array
from theory.core.vectorization import t
from theory.model.definition import MAX_CURVES, Model
from theory.model.transformations import add_to_means, rescale_kernel, rescale_t, rescale_y, swap_classes
from theory.predictions.centroid.formulas import compute_overall_terms
from theory.predictions.expansions import CentroidExpansion
from verify.checks.comparison import compare_constants
from verify.core.verdicts import Verdict
from verify.measurement.centroid import compute_max_spacing, measure_constants, to_grid_model
from verify.measurement.result import Measurement
from verify.property_results import Mismatch, PropertyResult, report_result

type Formula = Callable[[Model], Any]

_RELATIVE_TOLERANCE = 1e-8
"""The accuracy required of a formula, relative to the largest constant, in units of the interval's length."""


_NAMES = np.array([["limit_0", "limit_1"], ["c_0", "c_1"], ["c_01", "c_11"], ["d_00", "d_10"], ["d_01", "d_11"]])
_LENGTH_POWERS = np.array([[0], [2], [2], [-1], [-1]])
"""By row of `_NAMES`, the power of a bandwidth that multiplies the constant."""


def _evaluate_formula(formula: Formula, model: Model) -> Array:
    """Return the constants in the layout of `_NAMES`."""
    constants = formula(model)
    limit, c, c1, d = (np.array(getattr(constants, term.name), dtype=float) for term in CentroidExpansion.terms)
    return np.vstack([limit, c, c1, d.T])


def _compare_tables(values: Array, expected: Array, unit: float, source: str, names: Any = _NAMES) -> PropertyResult:
    """Compare to within `_RELATIVE_TOLERANCE`, for bandwidths measured in `unit`."""
    scales = unit ** _LENGTH_POWERS.astype(float)
    allowances = _RELATIVE_TOLERANCE * max(1, np.abs(values * scales).max()) / scales
    cells = np.broadcast(names, values, expected, allowances)
    return report_result(
        Mismatch(str(name), float(value), float(other), source, float(allowance))
        for name, value, other, allowance in cells
        if not abs(value - other) <= allowance
    )


def _check_invariance(formula: Formula, model: Model, other: Model, change: str) -> PropertyResult:
    unit = model.bandwidth_unit
    converted = _evaluate_formula(formula, other) * (other.bandwidth_unit / unit) ** _LENGTH_POWERS
    return _compare_tables(_evaluate_formula(formula, model), converted, unit, f"after {change}")


def ignores_units_of_t(formula: Formula, model: Model) -> PropertyResult:
    """Test that rescaling t rescales only the bandwidths.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(ignores_units_of_t(centroid_constants, load_model("regime_i")))
    True
    """
    rescaled = rescale_t(model, sp.Integer(30), sp.Integer(-7))
    return _check_invariance(formula, model, rescaled, "rescaling t and converting back")


def ignores_units_of_y(formula: Formula, model: Model) -> PropertyResult:
    """Test that rescaling y changes no constant.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(ignores_units_of_y(centroid_constants, load_model("regime_i")))
    True
    """
    return _check_invariance(formula, model, rescale_y(model, sp.Rational(1, 50)), "rescaling y")


def ignores_width_of_kernel(formula: Formula, model: Model) -> PropertyResult:
    """Test that widening the kernel rescales only the bandwidths.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(ignores_width_of_kernel(centroid_constants, load_model("regime_i")))
    True
    """
    widened = rescale_kernel(model, sp.Integer(3))
    return _check_invariance(formula, model, widened, "widening the kernel and converting back")


def ignores_common_line(formula: Formula, model: Model) -> PropertyResult:
    """Test that adding a line to both means changes no constant, as a local linear smoother has no bias for a line.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(ignores_common_line(centroid_constants, load_model("regime_i")))
    True
    """
    return _check_invariance(formula, model, add_to_means(model, 3 * t - 2), "adding a line to both means")


def swaps_with_classes(formula: Formula, model: Model) -> PropertyResult:
    """Test that swapping the classes swaps the constants.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(swaps_with_classes(centroid_constants, load_model("regime_i")))
    True
    """
    swapped = _evaluate_formula(formula, swap_classes(model))[[0, 1, 2, 4, 3], ::-1]
    return _compare_tables(_evaluate_formula(formula, model), swapped, model.length, "after swapping the classes")


def keeps_sum_under_common_curve(formula: Formula, model: Model, curve: sp.Expr | None = None) -> PropertyResult:
    """Test that adding a curve to both means leaves c_k + c_k1 unchanged: with h = h1, its bias cancels.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.
    curve : sympy.Expr, optional
        The curve to add, as a formula in t. The default is an exponential.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(keeps_sum_under_common_curve(centroid_constants, load_model("regime_i")))
    True
    """
    curve = sp.exp(2 * (t - model.interval[0]) / (model.interval[1] - model.interval[0])) if curve is None else curve
    values, shifted = (_evaluate_formula(formula, variant) for variant in (model, add_to_means(model, curve)))
    for table in (values, shifted):
        table[1] += table[2]
        table[2] = 0
    names = _NAMES.tolist()
    names[1] = ["c_0 + c_01", "c_1 + c_11"]
    return _compare_tables(values, shifted, model.length, "after adding a curve to both means", names)


def predicts_slopes(formula: Formula, model: Model) -> PropertyResult:
    """Test the signs of c1 and d, which define the regime, against the slopes of the exact error in h1.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(predicts_slopes(centroid_constants, load_model("regime_i")))
    True
    """
    grid_model = to_grid_model(model)
    _, c, c1, *d = _evaluate_formula(formula, grid_model).tolist()
    overall = compute_overall_terms(c, c1, np.transpose(d).tolist(), grid_model.priors, grid_model.nus)
    rows = list(zip(("c1", "d"), (overall.c1, overall.d), _measure_slope_signs(grid_model), strict=True))
    mismatches = [
        Mismatch(f"the sign of {name} = {value:.4g}", float(np.sign(value)), sign, "in the exact error", 0)
        for name, value, sign in rows
        if sign is not None and sign != np.sign(value)
    ]
    return report_result(mismatches, [name for name, _, sign in rows if sign is None])


@lru_cache(maxsize=64)
def _measure_slope_signs(model: Model) -> tuple[int | None, int | None]:
    """Return the signs of the effects of the training curves' bias and noise on the error of a Gaussian grid model.

    Each effect is that of doubling h1, scaled to have a limit. A sign is None if two resolutions differ by 30% or more.
    """
    first, second = model.curves
    slopes = []
    for relative_bandwidth, points_per_bandwidth in ((0.008, 6), (0.004, 9)):
        h = relative_bandwidth * model.bandwidth_unit
        points = round(points_per_bandwidth * compute_max_spacing(model) / model.length / relative_bandwidth)
        differences = []
        for growth in (10**8, 200):
            sized = model.resized(
                points=points, curves=(min(growth * first, MAX_CURVES), min(growth * second, MAX_CURVES))
            )
            low, high = (np.array(exact_error(sized, h, h1, tolerance=1e-9), dtype=float) for h1 in (h, 2 * h))
            differences.append((high - low) @ model.priors)
        is_resolved = np.abs([differences[0], differences[0] - differences[1]]) > 1e-8
        slopes.append(
            is_resolved
            * np.array(
                [differences[0] / relative_bandwidth**2, (differences[0] - differences[1]) * points_per_bandwidth]
            )
        )
    bias, noise = (
        int(np.sign(fine)) if abs(fine - coarse) < 0.3 * abs(fine) else None for coarse, fine in np.transpose(slopes)
    )
    return bias, noise


def matches_measurement(formula: Formula, model: Model) -> PropertyResult:
    """Test that the equivalence test of `check` refutes no constant, against the actual error on a grid.

    Parameters
    ----------
    formula : callable
        Maps a model to its constants `limit`, `c`, `c1` and `d`.
    model : Model
        The model on which to evaluate `formula`.

    Returns
    -------
    PropertyResult
        True unless a constant refutes the property.

    Examples
    --------
    >>> from theory import centroid_constants, load_model
    >>> bool(matches_measurement(centroid_constants, load_model("regime_i")))
    True
    """
    grid_model = to_grid_model(model)
    # The measurement sets its own sizes, so models that differ only in them share it.
    rows = compare_constants(_measure_constants(grid_model.resized(points=100, curves=1)), formula(grid_model))
    mismatches = [
        Mismatch(row.name, row.predicted.value, row.measured.value, "as measured", row.tolerance + row.uncertainty)
        for row in rows
        if row.verdict == Verdict.REFUTED or not np.isfinite(row.predicted.value)
    ]
    return report_result(mismatches, [row.name for row in rows if row.verdict == Verdict.INCONCLUSIVE])


@lru_cache(maxsize=256)
def _measure_constants(model: Model) -> Measurement:
    return measure_constants(model, runner=Runner(jobs=1))


SYMMETRIES = (
    ignores_units_of_t,
    ignores_units_of_y,
    ignores_width_of_kernel,
    ignores_common_line,
    swaps_with_classes,
    keeps_sum_under_common_curve,
)
"""The properties that need no actual error, and take milliseconds."""
PROPERTIES = (*SYMMETRIES, predicts_slopes, matches_measurement)
