"""The actual error along each bandwidth at the model's own size, beside the expansions of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.error_rates.results import ErrorRate
from numerics.error_rates.settings import Bandwidths
from numerics.execution.runner import Runner
from theory.core.estimates import Pair
from theory.model.definition import Model
from theory.predictions.centroid.constants import Constants
from verify.core.theory_selection import compute_expansion_rate, compute_refined_errors, get_expansion
from verify.optimization.search import find_nearest_index
from verify.optimization.surface import Surface

_FIXED_BANDWIDTH = 0.04
"""The other bandwidth is fixed near this fraction of the interval."""


@dataclass(frozen=True)
class Slices:
    """`lines[name]` holds bandwidths, and the errors along h and along h1 with the other at `fixed_bandwidth`."""

    fixed_bandwidth: float
    lines: dict[str, tuple[list[float], Pair[list[float]]]]


def slice_surface(
    model: Model,
    classifier: Classifier,
    surface: Surface,
    variants: Mapping[bool, Constants],
    baseline: ErrorRate | None,
    runner: Runner,
) -> Slices:
    """`variants` has the constants by the value of `printed`, and `baseline` any simulated err_k0."""
    grid = surface.bandwidths[:-1]  # the last bandwidth is infinite, and cannot be plotted
    scanned_model = model.resized(curves=surface.curves)
    index = find_nearest_index(grid, _FIXED_BANDWIDTH * model.bandwidth_unit)
    fine_grid = np.union1d(np.geomspace(grid[0], grid[-1], 60), grid).tolist()

    def build_pairs(bandwidths: list[float]) -> list[Bandwidths]:
        return [(h, grid[index]) for h in bandwidths] + [(grid[index], h1) for h1 in bandwidths]

    def split_errors(rates: list[ErrorRate]) -> Pair[list[float]]:
        errors = [rate.overall for rate in rates]
        return errors[: len(errors) // 2], errors[len(errors) // 2 :]

    lines = {"actual": (grid, ([row[index] for row in surface.errors[:-1]], surface.errors[index][:-1]))}
    expansion = get_expansion(model, classifier)
    for printed, name in expansion.variant_labels.items():
        rates = [
            compute_expansion_rate(scanned_model, variants[printed], pair, baseline, printed=printed)
            for pair in build_pairs(fine_grid)
        ]
        lines[name] = fine_grid, split_errors(rates)
    if expansion.is_linear:
        lines["refined"] = grid, split_errors(compute_refined_errors(model, build_pairs(grid), runner=runner))
    return Slices(grid[index], lines)
