"""The assumptions that a model meets, for reading and as JSON."""

from collections.abc import Sequence
from typing import Any

from reports.document import Block, Status, StatusText, Table
from theory.predictions.assumptions import Assumption, AssumptionStatus

_STATUSES: dict[AssumptionStatus, Status] = {
    AssumptionStatus.HOLDS: "good",
    AssumptionStatus.FAILS: "bad",
    AssumptionStatus.UNDECIDED: "unsure",
}


def serialize_assumptions(assumptions: Sequence[Assumption]) -> dict[str, Any]:
    records = [{"id": x.id, "statement": x.statement, "status": x.status, "reason": x.reason} for x in assumptions]
    return {"assumptions": records}


def build_assumption_table(assumptions: Sequence[Assumption]) -> Table:
    rows = [(x.id, StatusText(x.status, _STATUSES[x.status]), x.statement, x.reason) for x in assumptions]
    return Table(("", "", "Assumption", "Evidence"), rows, text_columns=4)


def describe_failed_assumptions(assumptions: Sequence[Assumption]) -> list[Block]:
    """Return one line for each failed assumption."""
    return [
        StatusText(f"Assumption {x.id} fails. {x.reason}", "unsure")
        for x in assumptions
        if x.status == AssumptionStatus.FAILS
    ]
