"""The regime over a range of one or two parameters, with its boundaries, spot-checked against the actual error."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray
lazy from scipy.ndimage import distance_transform_edt

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError, prefix_error_location, suggest_name
from theory.model.definition import Model
from theory.model.file.loading import describe, read_model
from theory.predictions.centroid.formulas import CORRECTED, PRINTED
from theory.predictions.centroid.remarks import needs_remarks
from theory.predictions.centroid.sweep import Sweep, sweep_constants
from theory.predictions.closed_form.boundaries import Boundary, Crossings, find_boundary_equations
from theory.predictions.closed_form.exact_constants import SymbolicConstants, symbolic_constants
from theory.predictions.quadratic.quadratic_constants import QuadraticOverall
from theory.predictions.regimes import get_regime_name
from verify.checks.spot_checks import SpotCheck, run_spot_check
from verify.core.theory_selection import get_expansion, predict_constants
from verify.core.verdicts import Verdict
from verify.optimization.optimum import to_population_rule
from verify.optimization.origin_map import map_departures

NO_CONSTANTS = "invalid"
"""The regime name where the values give no model or a model with no constants."""
SWEPT_COUNT = 200
MAX_COUNT = 1_000
POINTWISE_COUNTS = {1: 101, 2: 21}
"""Default values per axis, by the number of axes, where each point needs constants of its own."""
MAX_POINTWISE = 10_000

type Family = Callable[[Mapping[str, float]], Model]
"""The model at other values of its parameters. It must be picklable."""


@dataclass(frozen=True)
class Axis:
    name: str
    values: Array
    logarithmic: bool


@dataclass(frozen=True)
class RegimeMap:
    """The regime on a grid of parameter values. Arrays are indexed by the axes.

    Attributes
    ----------
    axes : list of Axis
        The `name` and `values` of each parameter, and whether they are `logarithmic`.
    regimes : array of str
        The name of the regime, or "invalid" where the model has no constants.
    c, c1, d : array
        The overall constants. `d` holds the scaled centroid's F wherever that decides the regime.
    crossings : dict
        For "c1" and "d", the interpolated points at which the constant changes sign.
    boundaries : list of Boundary
        The equations of those sign changes, for the centroid.
    formulas : SymbolicConstants or None
        The definitions of the symbols in `boundaries`.
    spot_checks : list of SpotCheck
        One measurement of the actual error per regime; empty without `check`.
    leaves_origin : array of bool or None
        True where some fixed bandwidths beat no smoothing in the limit; None for the printed constants.
    """

    axes: list[Axis]
    regimes: NDArray[np.str_]
    c: Array
    c1: Array
    d: Array
    crossings: dict[str, Array]
    boundaries: list[Boundary]
    formulas: SymbolicConstants | None
    spot_checks: list[SpotCheck]
    leaves_origin: NDArray[np.bool_] | None

    @property
    def verdict(self) -> Verdict | None:
        return Verdict.combine(spot.verdict for spot in self.spot_checks) if self.spot_checks else None


@validate_arguments
def map_regimes(
    model: Model,
    vary: Mapping[str, Sequence[float]],
    *,
    classifier: Classifier = CENTROID,
    printed: bool = False,
    check: bool = True,
    family: Family | None = None,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> RegimeMap:
    """Map the regime over a range of one or two of a model's parameters.

    Parameters
    ----------
    model : Model
    vary : mapping
        (low, high) or (low, high, count) by parameter name.
    classifier : Classifier
        `Centroid`, `ScaledCentroid` or `QDA`.
    printed : bool
        Use the theorem as the paper prints it, without the corrections.
    check : bool
        Measure the actual error at one point of each regime.
    family : callable, optional
        Builds the model from a mapping of parameter values; it must be picklable. It is needed to vary a parameter
        that sets a count or the kernel.
    seed : int
        The seed of any simulation.
    runner : Runner

    Returns
    -------
    RegimeMap

    Raises
    ------
    InputError
        If a range is invalid, the constants exist nowhere in it, or no expansion is known for the classifier, the
        smoother or the noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> map_regimes(load_model("two_parameters"), {"r": (0.5, 2, 3)}, check=False).regimes.shape
    (3,)
    """
    is_linear = get_expansion(model, classifier).is_linear
    family = family or partial(_override_parameters, model)
    symbols = _validate_ranges(model, vary)
    changes_structure = [_changes_structure(model, family, symbol, vary[symbol.name]) for symbol in symbols]
    uses_sweep = is_linear and not any(changes_structure) and (printed or not needs_remarks(model))
    axes = [
        _build_axis(name, value_range, SWEPT_COUNT if uses_sweep else POINTWISE_COUNTS[len(vary)])
        for name, value_range in vary.items()
    ]
    axes = [
        _round_integer_axis(family, axis) if is_structural else axis
        for axis, is_structural in zip(axes, changes_structure, strict=True)
    ]
    grids = [axis.values for axis in axes]
    if uses_sweep:
        sweep = sweep_constants(model, dict(zip(symbols, grids, strict=True)), PRINTED if printed else CORRECTED)
        values = sweep.values
        signs = sweep.signs
        regimes = _get_regime_names(sweep)
        _require_models(family, axes, regimes, printed)
    else:
        values, regimes = _evaluate_pointwise(family, axes, classifier, printed, runner)
        signs = np.sign(values)
    if (regimes == NO_CONSTANTS).all():
        _require_constants(family, _get_point(axes, _get_middle_index(axes)), classifier, printed)
        raise InputError("vary: the model has constants nowhere in this range")
    crossings = {name: Crossings.from_values(grids, values[row], signs[row]) for row, name in ((1, "c1"), (2, "d"))}
    solvable = is_linear and not any(changes_structure) and any(x.before.size for x in crossings.values())

    def solve(runner: Runner) -> tuple[SymbolicConstants | None, list[Boundary]]:
        task = partial(_solve_boundaries, model, printed, symbols)
        return runner.map(task, [crossings], label="Solving for the boundaries")[0] if solvable else (None, [])

    checks = _build_spot_check_stages(family, axes, regimes, classifier, seed) if check else []
    is_valid = regimes != NO_CONSTANTS

    def find_departures(runner: Runner) -> NDArray[np.bool_] | None:
        if printed:
            return None
        values_by_name = {axis.name: axis.values for axis in axes}
        has_descent = (signs[:2] < 0).any(axis=0) | ~is_valid
        return map_departures(family, values_by_name, to_population_rule(classifier), has_descent, runner) & is_valid

    stages: list[Callable[[Runner], Any]] = [solve, find_departures, *checks]
    (formulas, boundaries), departures, *spot_checks = runner.run_concurrently(stages)
    points = {name: x.estimate.T for name, x in crossings.items()}
    return RegimeMap(
        axes, regimes, values[0], values[1], values[2], points, boundaries, formulas, spot_checks, departures
    )


def _override_parameters(model: Model, values: Mapping[str, float]) -> Model:
    return read_model(describe(model), name=model.name, overrides=values)


def _validate_ranges(model: Model, vary: Mapping[str, Sequence[float]]) -> list[sp.Symbol]:
    known = {symbol.name: symbol for symbol, _ in model.parameters}
    if not isinstance(vary, Mapping):
        raise InputError('vary: expected the ranges by name, such as {"r": (0.1, 10)}')
    if len(vary) not in (1, 2):
        raise InputError(f"vary: a map runs over one or two parameters, not {len(vary)}")
    for name, value_range in vary.items():
        if name not in known:
            raise InputError(f"vary: the model has no parameter '{name}'. {suggest_name(name, known)}")
        if len(value_range) not in (2, 3) or not -math.inf < value_range[0] < value_range[1] < math.inf:
            raise InputError(f"vary: give {name} as (low, high) or (low, high, count), with low below high")
        if len(value_range) == 3 and value_range[2] not in range(2, MAX_COUNT + 1):
            raise InputError(f"vary: the count for {name} must be a whole number from 2 to {MAX_COUNT:,}")
    return [known[name] for name in vary]


def _changes_structure(model: Model, family: Family, symbol: sp.Symbol, value_range: Sequence[float]) -> bool:
    """Whether the parameter sets a count, the kernel or the jitter. Raises InputError if it is unused."""
    errors = []
    for value in (value_range[0], value_range[1], (value_range[0] + value_range[1]) / 2):
        try:
            if replace(family({symbol.name: value}), parameters=model.parameters) != model:
                return True
        except InputError as error:
            errors.append(error)
    free = replace(model, parameters=tuple(entry for entry in model.parameters if entry[0] != symbol))
    formulas = [x for p in model.populations for x in (p.prior, p.mean, p.noise_sd, p.covariance)]
    if not free.bind(sp.Tuple(*model.interval, model.design.density, *formulas)).has(symbol):
        raise errors[0] if errors else InputError(f"vary: the parameter {symbol.name} changes nothing in this model")
    return False


def _build_axis(name: str, value_range: Sequence[float], default_count: int) -> Axis:
    """Values in equal ratios if they are positive and span a factor of 20 or more, and else in equal steps."""
    low, high = value_range[:2]
    count = int(value_range[2]) if len(value_range) == 3 else default_count
    logarithmic = 0 < 20 * low <= high
    values = (np.geomspace if logarithmic else np.linspace)(float(low), float(high), count)
    magnitude = math.floor(math.log10(low if logarithmic else max(-low, high)))
    return Axis(name, np.round(values, 14 - magnitude), logarithmic)  # 0.3, not 0.30000000000000004


def _round_integer_axis(family: Family, axis: Axis) -> Axis:
    """Round `axis` to integers if only those give a model, as when the parameter is a count."""
    middle = round(axis.values[len(axis.values) // 2])
    integer_model, fractional_model = (_try_build_model(family, {axis.name: x}) for x in (middle, middle + 1 / math.pi))
    return replace(axis, values=np.unique(axis.values.round())) if integer_model and not fractional_model else axis


def _get_point(axes: list[Axis], index: Sequence[int]) -> dict[str, float]:
    return {axis.name: float(axis.values[i]) for axis, i in zip(axes, index, strict=True)}


def _get_middle_index(axes: list[Axis]) -> tuple[int, ...]:
    return tuple(len(axis.values) // 2 for axis in axes)


def _get_regime_names(sweep: Sweep) -> NDArray[np.str_]:
    signs = (-1, 0, 1, None)
    table = np.array([[get_regime_name(c1, d) for d in signs] for c1 in signs])
    _, rows, columns = np.nan_to_num(sweep.signs + 1, nan=signs.index(None)).astype(int)
    return np.where(np.isfinite(sweep.values).all(axis=0), table[rows, columns], NO_CONSTANTS)


def _require_constants(family: Family, point: Mapping[str, float], classifier: Classifier, printed: bool) -> None:
    with prefix_error_location(f"vary: at {', '.join(f'{x} = {value:g}' for x, value in point.items())}"):
        predict_constants(family(point), classifier=classifier, printed=printed)


def _require_models(family: Family, axes: list[Axis], regimes: NDArray[np.str_], printed: bool) -> None:
    """The sweep does not see a jump or an indefinite covariance, so the corners and the middle are checked in full."""
    for index in [*product(*((0, -1) for _ in axes)), _get_middle_index(axes)]:
        if regimes[index] not in (NO_CONSTANTS, "undecided"):
            _require_constants(family, _get_point(axes, index), CENTROID, printed)


def _evaluate_pointwise(
    family: Family, axes: list[Axis], classifier: Classifier, printed: bool, runner: Runner
) -> tuple[Array, NDArray[np.str_]]:
    shape = [len(axis.values) for axis in axes]
    if math.prod(shape) > MAX_POINTWISE:
        raise InputError(
            f"vary: {math.prod(shape):,} points are past the limit of {MAX_POINTWISE:,} for this model and classifier,"
            " whose constants are computed one point at a time"
        )
    points = [_get_point(axes, index) for index in np.ndindex(*shape)]
    results = runner.map(partial(_evaluate_point, family, classifier, printed), points, label="Regime map", apart=True)
    values, names = zip(*results, strict=True)
    return np.transpose(values).reshape(3, *shape), np.reshape(names, shape)


def _try_build_model(family: Family, point: Mapping[str, float]) -> Model | None:
    try:
        return family(point)
    except InputError:
        return None


def _evaluate_point(
    family: Family, classifier: Classifier, printed: bool, point: Mapping[str, float]
) -> tuple[list[float], str]:
    try:
        constants = predict_constants(family(point), classifier=classifier, printed=printed)
    except InputError:
        return [math.nan] * 3, NO_CONSTANTS
    overall = constants.overall
    noise = overall.F if isinstance(overall, QuadraticOverall) and overall.F.sign else overall.d
    return [overall.c.value, overall.c1.value, noise.value], constants.regime.name


def _solve_boundaries(
    model: Model, printed: bool, symbols: list[sp.Symbol], crossings: dict[str, Crossings]
) -> tuple[SymbolicConstants, list[Boundary]]:
    formulas = symbolic_constants(model, printed=printed, free=[symbol.name for symbol in symbols])
    return formulas, find_boundary_equations(formulas, symbols, crossings)


def _build_spot_check_stages(
    family: Family, axes: list[Axis], regimes: NDArray[np.str_], classifier: Classifier, seed: int
) -> list[Callable[[Runner], SpotCheck]]:
    def check_point(model: Model, point: Mapping[str, float], regime: str, runner: Runner) -> SpotCheck:
        return run_spot_check(model, point, regime, classifier=classifier, seed=seed, runner=runner)

    points = {regime: _get_point(axes, index) for regime, index in _find_interior_points(regimes).items()}
    return [partial(check_point, family(point), point, regime) for regime, point in points.items()]


def _find_interior_points(regimes: NDArray[np.str_]) -> dict[str, tuple[int, ...]]:
    """For each regime, the grid point farthest from any other regime and from the map's edge."""
    indices = {}
    for name in ("i", "ii", "iii", "iv", "none"):
        if (regimes == name).any():
            distance = distance_transform_edt(np.pad(regimes == name, 1), sampling=1 / np.array(regimes.shape))
            farthest = np.argwhere(distance == distance.max()) - 1
            indices[name] = tuple(farthest[len(farthest) // 2].tolist())
    return indices
