"""The result of an audit: a short summary, the full page, and JSON."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from reports.document import Block, Document, Heading, Plot, StatusText, Table
from theory.core.arguments import validate_arguments
from theory.core.estimates import Estimate
from verify.audit.claim import Claim
from verify.audit.evaluation import Audit
from verify.core.verdicts import Verdict
from verify.pages.predictions.constants_page import SOURCE_NOTE
from verify.pages.verdict_text import format_verdict

_TITLE = "Audit of Carroll, Delaigle and Hall (2013)"


def serialize_claim(claim: Claim) -> dict[str, Any]:
    return {
        "id": claim.id,
        "where": claim.where,
        "printed": claim.printed,
        "statement": claim.statement,
        "experiment": claim.experiment,
    }


def build_claim_list(claims: Iterable[Claim]) -> Document:
    return Document(_TITLE, [Table(["claim", "statement"], [[x.id, x.statement] for x in claims], text_columns=2)])


def serialize_audit(audit: Audit) -> dict[str, Any]:
    claims = [
        serialize_claim(audit.claims[claim_id])
        | {"verdict": finding.verdict, "summary": finding.summary, "numbers": _serialize_numbers(finding.numbers)}
        | {"uncertainty": {key: x.bound for key, x in finding.numbers.items() if isinstance(x, Estimate)}}
        for claim_id, finding in audit.findings.items()
    ]
    return {"decided": audit.decided, "claims": claims, "seed": audit.seed, "source": SOURCE_NOTE}


def _serialize_numbers(value: Any) -> Any:
    """Convert the dataclasses in `Finding.numbers` to dicts. Their keys belong to the claim, not to the format."""
    if is_dataclass(value) and not isinstance(value, Estimate):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: _serialize_numbers(item) for key, item in value.items()}
    return list(map(_serialize_numbers, value)) if isinstance(value, list | tuple) else value


def build_audit_summary(audit: Audit) -> Document:
    """Return a summary of each finding, then the table of verdicts. A single claim is shown with its evidence."""
    if len(audit.claims) == 1:
        return audit_page(audit)
    blocks = [block for claim_id in audit.claims for block in _build_finding_blocks(audit, claim_id)]
    return Document(_TITLE, [*blocks, "", *_build_verdict_blocks(audit)])


@validate_arguments
def audit_page(audit: Audit) -> Document:
    """Build the report of an audit: the table of verdicts, then each finding with its experiment and evidence.

    Parameters
    ----------
    audit : Audit
        The result of `run_audit`.

    Returns
    -------
    Document
        The input of `reports.write_report`. The name of each plot is prefixed with its claim's id.

    Examples
    --------
    >>> from verify import Claim, Finding, Verdict, run_audit
    >>> claim = Claim(id="example", statement="It holds.", run=lambda lab: Finding(Verdict.CONFIRMED, "Measured."))
    >>> audit_page(run_audit(claim)).blocks[0].caption
    '1 confirmed, 0 refuted, 0 inconclusive. Seed 0.'
    """
    blocks = _build_verdict_blocks(audit)
    for claim_id, finding in audit.findings.items():
        blocks += _build_finding_blocks(audit, claim_id)
        if experiment := audit.claims[claim_id].experiment:
            blocks.append(f"Experiment: {experiment}")
        blocks += [replace(x, name=f"{claim_id}-{x.name}") if isinstance(x, Plot) else x for x in finding.evidence]
    return Document(_TITLE, blocks)


def _build_verdict_blocks(audit: Audit) -> list[Block]:
    rows: list[list[str | StatusText]] = [
        [claim_id, audit.claims[claim_id].where, format_verdict(finding.verdict)]
        for claim_id, finding in audit.findings.items()
    ]
    counts = Counter(finding.verdict for finding in audit.findings.values())
    count_text = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
    return [
        Table(["claim", "where", "verdict"], rows, f"{count_text}. Seed {audit.seed}.", text_columns=3),
        SOURCE_NOTE,
    ]


def _build_finding_blocks(audit: Audit, claim_id: str) -> list[Block]:
    claim = audit.claims[claim_id]
    finding = audit.findings[claim_id]
    source = "The paper's claim" if claim.printed else "Claim"
    return [
        Heading(claim_id),
        f"{source}: {claim.statement}",
        format_verdict(finding.verdict, f"{finding.verdict.capitalize()}. {finding.summary}"),
    ]
