from typing import Annotated

import typer

from theory.core.errors import InputError
from verify.cli.options import OutputOptions, RunOptions
lazy from verify.audit.evaluation import choose_claims, run_audit
lazy from verify.cli.run import Run
lazy from verify.pages.audit_page import (
    audit_page,
    build_audit_summary,
    build_claim_list,
    serialize_audit,
    serialize_claim,
)


def run_command(
    *,
    claims: Annotated[list[str] | None, typer.Argument(metavar="[CLAIM]...", help="Ids; by default all.")] = None,
    list_only: Annotated[bool, typer.Option("--list", help="Show the claims, and run nothing.")] = False,
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """Give a computed verdict on each claim of the paper.

    The whole audit takes a few minutes, and writes a report to smoothcheck-audit/ unless --out names another directory.
    Chosen claims get a report only with --out. A refuted claim is a finding: the exit status is 1 only if a claim is
    inconclusive.
    """
    if list_only and (output.out or run_options != RunOptions()):
        raise InputError("--list: runs nothing, so it takes no option but --json")
    with Run(run_options, output) as run:
        selected_claims = choose_claims(claims or None).values()
        if list_only:
            run.write_output(
                {"claims": [serialize_claim(claim) for claim in selected_claims]}, build_claim_list(selected_claims)
            )
            return
        if not claims:
            run.choose_output_directory("smoothcheck-audit")
        with run.start_runner() as runner:
            result = run_audit(selected_claims, seed=run_options.seed, runner=runner)
        run.write_output(serialize_audit(result), build_audit_summary(result), page=audit_page(result))
    raise typer.Exit(0 if result.decided else 1)
