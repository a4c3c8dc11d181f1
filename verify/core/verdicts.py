"""The three answers that a check can give."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """The result of a check: "confirmed", "refuted" or "inconclusive".

    Examples
    --------
    >>> print(Verdict.combine([Verdict.CONFIRMED, Verdict.INCONCLUSIVE]))
    inconclusive
    """

    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"

    @classmethod
    def from_bool(cls, *, contradicted: bool, resolved: bool) -> Verdict:
        """Agreement confirms only if the experiment was precise enough to detect a difference."""
        if contradicted:
            return cls.REFUTED
        return cls.CONFIRMED if resolved else cls.INCONCLUSIVE

    @classmethod
    def combine(cls, verdicts: Iterable[Verdict]) -> Verdict:
        """Return refuted if any is refuted, confirmed if all are confirmed, and else inconclusive."""
        distinct = set(verdicts)
        return cls.from_bool(contradicted=cls.REFUTED in distinct, resolved=distinct == {cls.CONFIRMED})
