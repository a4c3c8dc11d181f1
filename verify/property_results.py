"""The outcome of a predicate of `verify.properties`: usable in `assert`, and explicit about a failure."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Mismatch:
    """A constant whose value breaks a property.

    Attributes
    ----------
    constant : str
        Its name, such as "c_01".
    value : float
        What the formula gives on the model.
    expected : float
        What the property requires, in the model's own units.
    source : str
        Where `expected` comes from, such as "as measured".
    allowance : float
        The largest gap that would have passed.
    """

    constant: str
    value: float
    expected: float
    source: str
    allowance: float

    @property
    def gap(self) -> float:
        """The absolute difference of the two values."""
        return abs(self.value - self.expected)

    def __str__(self) -> str:
        return (
            f"{self.constant} is {self.value:.7g} by the formula, but {self.expected:.7g} {self.source}:"
            f" a gap of {self.gap:.3g}, where {self.allowance:.2g} is allowed"
        )


@dataclass(frozen=True, repr=False)
class PropertyResult:
    """True unless the property is refuted.

    Attributes
    ----------
    mismatches : tuple of Mismatch
        The constants that refute it, the worst first.
    undecided : tuple of str
        The constants that the actual error neither confirms nor refutes.

    Examples
    --------
    >>> result = PropertyResult((Mismatch("c_0", 2.0, 1.0, "as measured", 0.01),))
    >>> bool(result), result
    (False, <refuted: c_0 is 2 by the formula, but 1 as measured: a gap of 1, where 0.01 is allowed>)
    """

    mismatches: tuple[Mismatch, ...] = ()
    undecided: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return not self.mismatches

    def __repr__(self) -> str:
        """One line, short enough for pytest to print whole."""
        if self.mismatches:
            worst, *others = self.mismatches
            also = f"; also {', '.join(x.constant for x in others)}" if others else ""
            return f"<refuted: {worst}{also}>"
        return f"<not refuted; undecided: {', '.join(self.undecided)}>" if self.undecided else "<holds>"


def report_result(mismatches: Iterable[Mismatch], undecided: Iterable[str] = ()) -> PropertyResult:
    """Return the result. Inside a Hypothesis test, also attach each mismatch to the falsifying example."""
    ordered = sorted(mismatches, key=lambda x: x.gap / (x.allowance or 1), reverse=True)
    hypothesis = sys.modules.get("hypothesis")  # optional, and loaded if such a test is running
    if hypothesis and hypothesis.currently_in_test_context():
        for mismatch in ordered:
            hypothesis.note(str(mismatch))
    return PropertyResult(tuple(ordered), tuple(undecided))
