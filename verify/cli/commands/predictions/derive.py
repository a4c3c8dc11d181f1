from typing import Annotated

import typer

from theory.core.errors import InputError
from verify.cli.options import OutputOptions
lazy from reports.document import Document
lazy from verify.cli.output import write_output
lazy from verify.pages.predictions.derivation_page import build_derivation_blocks, serialize_derivation


def run_command(
    *,
    latex: Annotated[bool, typer.Option("--latex", help="Write the derivation as LaTeX, and nothing else.")] = False,
    output: OutputOptions,
) -> None:
    """Derive Theorem 1 for general functions, and show where the printed one differs."""
    if latex and output.out:
        raise InputError("--out: cannot be combined with --latex, which writes to standard output")
    values = serialize_derivation()
    if latex and not output.as_json:
        print(values["latex"])
    else:
        write_output(values, Document("Theorem 1, derived", build_derivation_blocks()), output)
    raise typer.Exit(0 if values["passed"] else 1)
