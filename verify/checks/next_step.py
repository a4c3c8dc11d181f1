"""What would decide an inconclusive equivalence test."""

import math
from collections.abc import Sequence

from verify.checks.comparison import Comparison
from verify.core.verdicts import Verdict
from verify.measurement.refinement_schedule import MAX_EFFORT


def get_required_uncertainty(comparison: Comparison) -> float:
    """Return the measured uncertainty below which the present gap gives a verdict; not positive if there is none."""
    return abs(comparison.tolerance - comparison.gap) - comparison.predicted.bound


def describe_next_step(comparisons: Sequence[Comparison], *, exact: bool, effort: int) -> str | None:
    """Say which constants are inconclusive, and what would decide the worst. Return None if there is none."""
    undecided = [row for row in comparisons if row.verdict == Verdict.INCONCLUSIVE]
    if not undecided:
        return None
    worst = min(undecided, key=lambda row: get_required_uncertainty(row) / (row.uncertainty or 1))
    required = get_required_uncertainty(worst)
    summary = f"{worst.name} has a gap of {worst.gap:.3g} and a tolerance of {worst.tolerance:.3g}."
    if len(undecided) > 1:
        summary = f"Inconclusive: {', '.join(row.name for row in undecided)}. Of these, {summary}"
    if required <= 0 and worst.predicted.bound >= worst.measured.bound:
        return (
            f"{summary} Its prediction's bound, ± {worst.predicted.bound:.2g}, is too wide for any measurement to"
            f" decide it. A more precise value would: give one with --expect {worst.name}=VALUE."
        )
    # While the uncertainty exceeds the tolerance, the gap itself is mostly error and will shrink with it.
    if worst.measured.bound > worst.tolerance or required <= 0:
        required = max(required, worst.tolerance / 2)
    summary += f" Deciding it takes a measured uncertainty of about {required:.2g}, not {worst.measured.bound:.2g}"
    if effort >= MAX_EFFORT:
        return f"{summary}, which the largest effort does not reach."
    return f"{summary}: try --effort {suggest_effort(effort, worst.measured.bound / required, exact=exact)}."


def describe_remainder_step(effort: int) -> str:
    """Say what would decide a check whose constants are confirmed, and whose remainder is inconclusive."""
    summary = "Every constant is confirmed; only the remainder is inconclusive. Deciding it takes smaller bandwidths"
    if effort >= MAX_EFFORT:
        return f"{summary} than the largest effort reaches."
    return f"{summary} on more points: try --effort {suggest_effort(effort, 4, exact=True)}."


def suggest_effort(effort: int, reduction: float, *, exact: bool) -> int:
    """Return the power of two that should divide an uncertainty by `reduction`, from 2 × `effort` to `MAX_EFFORT`.

    An exact measurement's uncertainty falls about as 1/effort, and a simulated one's as 1/√effort.
    """
    factor = max(2.0, reduction if exact else reduction**2)
    return int(min(MAX_EFFORT, 2 ** math.ceil(math.log2(effort * factor))))
