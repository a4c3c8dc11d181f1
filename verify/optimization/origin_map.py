"""Where, over a map of parameter values, the optimum leaves the origin."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray
lazy from scipy.ndimage import map_coordinates

from numerics.execution.runner import Runner
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.definition import Model
from theory.predictions.optimum.limiting_error import PopulationRule
from theory.predictions.optimum.minimizer import LimitSurface
from theory.predictions.optimum.prediction import find_limit_minima

_CELL_COUNTS = {1: (8, 16, 32, 64), 2: (4, 8, 16)}
"""Cells per axis in each round, by the number of axes."""


def map_departures(
    family: Callable[[Mapping[str, float]], Model],
    axes: Mapping[str, Array],
    rule: PopulationRule,
    has_descent: NDArray[np.bool_],
    runner: Runner,
) -> NDArray[np.bool_]:
    """At each point of the map, whether some fixed bandwidths have a lower limiting error than no smoothing.

    They have wherever c or c1 is negative, which `has_descent` marks. Elsewhere the optimum is found on a coarse
    lattice, whose cells are halved only where their corners disagree. A cell counts if all its corners do.
    """
    shape = np.array(has_descent.shape)
    departures: dict[tuple[int, ...], float] = {}
    lattice = np.full(has_descent.ndim * [1], 0.5)
    for cell_count in _CELL_COUNTS[len(axes)]:
        lattice = _resample(lattice, np.minimum(cell_count + 1, shape))
        cells = np.argwhere((lattice > 1e-9) & (lattice < 1 - 1e-9))
        indices = [tuple(x) for x in np.round(cells * (shape - 1) / (np.array(lattice.shape) - 1)).astype(int).tolist()]
        departures |= {index: 1.0 for index in indices if has_descent[index]}
        missing = [index for index in indices if index not in departures]
        points = [{name: float(axes[name][i]) for name, i in zip(axes, index, strict=True)} for index in missing]
        results = runner.map(partial(_test_departure, family, rule), points, label="Mapping the optimum", apart=True)
        departures |= dict(zip(missing, results, strict=True))
        lattice[tuple(cells.T)] = [departures[index] for index in indices]
    return has_descent | (_resample(lattice, shape) > 1 - 1e-9)


def _resample(lattice: Array, shape: NDArray[np.int_]) -> Array:
    positions = [np.linspace(0, old - 1, new) for old, new in zip(lattice.shape, shape, strict=True)]
    return map_coordinates(lattice, np.meshgrid(*positions, indexing="ij"), order=1, mode="nearest")


def _test_departure(
    family: Callable[[Mapping[str, float]], Model], rule: PopulationRule, point: Mapping[str, float]
) -> float:
    """1 if the optimum leaves the origin, 0 if not, and 0.5 where the values give no model."""
    try:
        surface = LimitSurface(family(point), rule)
    except InputError:
        return 0.5
    return float(surface.has_gain(find_limit_minima(surface)[0]))
