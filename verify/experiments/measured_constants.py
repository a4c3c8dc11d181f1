"""Constants measured from the actual error rate, and compared with those that a claim states."""

from collections.abc import Sequence

from reports.document import Table, format_estimate, format_number
from theory.predictions.centroid.constants import Constants
from verify.audit.claim import Finding
from verify.checks.comparison import Comparison, compare_constants
from verify.core.verdicts import Verdict
from verify.measurement.result import Measurement
from verify.pages.verdict_text import format_verdict


def build_constants_finding(cases: Sequence[tuple[str, Measurement, Constants]]) -> Finding:
    """Apply the equivalence test to each (label, measurement, claimed constants). All must pass to confirm."""
    tables = {label: compare_constants(measured, claimed) for label, measured, claimed in cases}
    rows = {f"{row.name} in {label}": row for label, table in tables.items() for row in table}
    refuted = [name for name, row in rows.items() if row.verdict == Verdict.REFUTED]
    confirmed_count = sum(row.verdict == Verdict.CONFIRMED for row in rows.values())
    summary = f"{confirmed_count} of {len(rows)} measured constants agree with the claim."
    if refuted:
        name = max(refuted, key=lambda name: rows[name].gap - rows[name].uncertainty)
        summary += f" {name} is {format_estimate(rows[name].measured)}, not {format_number(rows[name].predicted, 4)}."
    return Finding(
        Verdict.combine(row.verdict for row in rows.values()),
        summary,
        {"compared": len(rows), "missed": len(refuted)} | {name: row.measured for name, row in rows.items()},
        [_build_comparison_table(label, table) for label, table in tables.items()],
    )


def _build_comparison_table(label: str, rows: list[Comparison]) -> Table:
    return Table(
        [label, "measured", "claimed"],
        [[x.name, format_estimate(x.measured), format_verdict(x.verdict, format_number(x.predicted))] for x in rows],
    )
