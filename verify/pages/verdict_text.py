"""Verdicts as text with a status colour."""

from reports.document import Status, StatusText
from verify.core.verdicts import Verdict

_STATUSES: dict[Verdict, Status] = {Verdict.CONFIRMED: "good", Verdict.REFUTED: "bad", Verdict.INCONCLUSIVE: "unsure"}


def format_verdict(verdict: Verdict, text: str | None = None) -> StatusText:
    """Return `text`, by default the verdict's name, with the status that corresponds to `verdict`."""
    return StatusText(text or verdict, _STATUSES[verdict])
