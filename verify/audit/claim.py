"""A claim: a statement, its location in the paper, and an experiment that computes a verdict on it."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from numerics.execution.runner import DEFAULT_RUNNER, Runner
from reports.document import Block
from theory.core.errors import InputError
from verify.core.verdicts import Verdict

_MEASUREMENT_LOCKS: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
"""One lock per measurement, shared by concurrent claims. It is kept outside `Lab`, which must be picklable."""


@dataclass(frozen=True)
class Finding:
    """The result of a claim's experiment.

    Attributes
    ----------
    verdict : Verdict
        Confirmed, refuted or inconclusive.
    summary : str
        What was measured, in a few sentences.
    numbers : mapping of str
        The measurements, written to the JSON. The bound of an `Estimate` is written under "uncertainty".
    evidence : sequence of str, Table or Plot
        Blocks for the report.

    Examples
    --------
    >>> from theory import Estimate
    >>> from verify import below
    >>> change = Estimate(-0.02, 0.001)
    >>> print(Finding(below(change, 0), "The error decreases.", {"change": change}).verdict)
    confirmed
    """

    verdict: Verdict
    summary: str
    numbers: Mapping[str, Any] = field(default_factory=dict)
    evidence: Sequence[Block] = ()


@dataclass(frozen=True)
class Lab:
    """The context of an experiment, with a cache of measurements that all claims of an audit share.

    Attributes
    ----------
    seed : int
        The audit's random seed.
    runner : Runner
        Distributes tasks among the audit's workers.
    """

    seed: int = 0
    runner: Runner = DEFAULT_RUNNER
    _results: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    def once[T](self, measure: Callable[..., T], *arguments: Hashable) -> T:
        """Return `measure(*arguments, seed=..., runner=...)`, computed at most once per audit."""
        key = measure, arguments
        with _MEASUREMENT_LOCKS.setdefault(key, Lock()):
            if key not in self._results:
                self._results[key] = measure(*arguments, seed=self.seed, runner=self.runner)
        return self._results[key]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and the experiment that tests it.

    Attributes
    ----------
    id : str
        Up to 100 letters, digits, hyphens and dots. It prefixes the file names of the claim's figures.
    statement : str
        What is claimed.
    run : callable
        The experiment: a function from a `Lab` to a `Finding`.
    section : str
        The section of the paper, by which the built-in claims are sorted.
    where : str
        The location in the paper, as shown in the report.
    experiment : str
        A description of the experiment, for the report.
    printed : bool
        Whether the paper makes the statement.

    Raises
    ------
    InputError
        If `id` is invalid or `run` is not callable.

    Examples
    --------
    >>> from verify import Finding, Verdict, run_audit
    >>> claim = Claim(id="example", statement="It holds.", run=lambda lab: Finding(Verdict.CONFIRMED, "Measured."))
    >>> run_audit(claim).decided
    True
    """

    id: str
    statement: str
    run: Callable[[Lab], Finding]
    section: str = ""
    where: str = ""
    experiment: str = ""
    printed: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and re.fullmatch(r"\w[\w.-]{0,99}", self.id)):
            raise InputError(f"id: a claim's id is up to 100 letters, digits, hyphens and dots, not {self.id!r}")
        if not callable(self.run):
            raise InputError(f"{self.id}: `run` must be a function from a Lab to a Finding")
