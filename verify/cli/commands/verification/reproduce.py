from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from theory.core.errors import InputError
from verify.cli.options import OutputOptions, RunOptions
lazy from verify.cli.run import Run
lazy from verify.pages.reproduction_page import (
    build_reproduction_files,
    build_reproduction_summary,
    serialize_reproduction,
)
lazy from verify.reproduction.protocols import resolve_protocol
lazy from verify.reproduction.samples import read_spectra
lazy from verify.reproduction.tables import reproduce_table, validate_request


def run_command(
    *,
    table: Annotated[int, Argument(metavar="1|2|3", help="The table of the paper.")],
    replicates: Annotated[int, Option(metavar="B", help="Pairs of training and test samples for each cell.")] = 200,
    reading: Annotated[
        str, Option(metavar="NAME", help="How to settle what the paper leaves open: fitted (to its tables) or plain.")
    ] = "fitted",
    case: Annotated[list[str] | None, Option(metavar="LETTER", help="Only this case; may be repeated.")] = None,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="The spectra for Table 3: a wide CSV file, or a directory per class.")
    ] = None,
    divisor: Annotated[
        float | None, Option(metavar="X", help="Divide the spectra's intensities by this; by default by the largest.")
    ] = None,
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """Compute a table of the paper again, beside its figures.

    Writes the table as HTML, CSV and LaTeX to smoothcheck-table-N/ unless --out names another directory.
    """
    with Run(run_options, output) as run:
        protocol = resolve_protocol(reading)
        validate_request(table, data is not None, replicates, case)
        if divisor is not None and data is None:
            raise InputError("--divisor: applies only to the spectra of Table 3")
        spectra = read_spectra(data, divisor=divisor) if data else None
        name = f"smoothcheck-table-{table}" + ("" if protocol.fitted else "-plain")
        run.choose_output_directory(name, table=table, cases=case, data=data, divisor=divisor)
        with run.start_runner() as runner:
            result = reproduce_table(
                table,
                spectra=spectra,
                reading=protocol,
                replicates=replicates,
                cases=case,
                seed=run_options.seed,
                runner=runner,
            )
        files = build_reproduction_files(result)
        run.write_output(serialize_reproduction(result), build_reproduction_summary(result), files=files)
