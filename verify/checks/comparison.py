"""The equivalence test of predicted constants against measured ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from theory.core.estimates import Estimate
from theory.predictions.expansions import QuadraticExpansion
from verify.core.verdicts import Verdict
from verify.measurement.result import Measurement

CONSTANT_PATHS: dict[str, tuple[str, tuple[int, ...]]] = {
    label: (term.name, index) for term in QuadraticExpansion.terms for label, index in term.labels.items()
}
"""For each constant's name, the name of its term and its indices."""


@dataclass(frozen=True)
class Comparison:
    """The equivalence test of one constant.

    Attributes
    ----------
    name : str
        A key of `CONSTANT_PATHS`, such as "c_01".
    measured, predicted : Estimate
        The two values, each with its uncertainty.
    tolerance : float
        The largest absolute difference that counts as equivalent.
    """

    name: str
    measured: Estimate
    predicted: Estimate
    tolerance: float

    @property
    def gap(self) -> float:
        """The absolute difference of the two values."""
        return abs(self.measured.value - self.predicted.value)

    @property
    def uncertainty(self) -> float:
        """The uncertainty of `gap`: the sum of both bounds."""
        return self.measured.bound + self.predicted.bound

    @property
    def agrees(self) -> bool:
        """Whether the two intervals overlap. The tolerance plays no part; `verdict` is the test."""
        return self.gap <= self.uncertainty

    @property
    def verdict(self) -> Verdict:
        """Confirmed if gap + uncertainty ≤ tolerance, refuted if gap − uncertainty > tolerance, else inconclusive."""
        return Verdict.from_bool(
            contradicted=self.gap - self.uncertainty > self.tolerance,
            resolved=self.gap + self.uncertainty <= self.tolerance,
        )


def get_named_constants(source: Any) -> dict[str, Estimate]:
    """Return the constants of `source` by name.

    `source` is a mapping from names, or has attributes `limit`, `c`, `c1`, `e` (by k) and `d`, `F` (by k and j).
    Missing constants are omitted, and a plain number gets the bound 0.
    """
    if isinstance(source, Mapping):
        values = dict(source)
    else:
        values = {}
        for name, (term_name, indices) in CONSTANT_PATHS.items():
            if (value := getattr(source, term_name, None)) is not None:
                for index in indices:
                    value = value[index]
                values[name] = value
    return {name: value if isinstance(value, Estimate) else Estimate(float(value)) for name, value in values.items()}


def compare_constants(measurement: Measurement, constants: Any) -> list[Comparison]:
    """Test each measured constant that `constants` predicts. It is any source of `get_named_constants`."""
    predicted = get_named_constants(constants)
    comparisons = []
    for name, measured in get_named_constants(measurement).items():
        if name in predicted:
            term_name, _ = CONSTANT_PATHS[name]
            tolerance = measurement.tolerance[term_name].get_absolute(measured.value, measurement.scale[term_name])
            comparisons.append(Comparison(name, measured, predicted[name], tolerance))
    return comparisons


def compare_measurements(measurements: Sequence[Measurement], constants: Any) -> list[list[Comparison]]:
    """Test each measurement at the tolerances of the last and most precise, so an imprecise one confirms nothing."""
    tolerances = {row.name: row.tolerance for row in compare_constants(measurements[-1], constants)}
    return [
        [replace(row, tolerance=tolerances[row.name]) for row in compare_constants(measurement, constants)]
        for measurement in measurements
    ]


def select_decisive_comparisons(measurements: Sequence[Measurement], constants: Any) -> list[Comparison]:
    """Return one comparison per constant: one that refutes it, else one that confirms it, else the most precise."""
    priority = [Verdict.REFUTED, Verdict.CONFIRMED, Verdict.INCONCLUSIVE]
    return [
        min(candidates, key=lambda row: (priority.index(row.verdict), row.uncertainty))
        for candidates in zip(*compare_measurements(measurements, constants), strict=True)
    ]
