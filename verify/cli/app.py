"""The command line."""

import atexit
import gc
import json
import sys
from contextlib import suppress
from typing import Annotated, NoReturn
lazy from importlib.metadata import version

import typer

from numerics.execution.startup import prepare_process
from theory.core.errors import InputError
from verify.cli.registry import adapt_command, find_commands
from verify.cli.standard_output import guard_standard_output

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in find_commands().items():
    app.command(name)(adapt_command(command))


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print("smoothcheck", version("smoothcheck"))
        raise typer.Exit


@app.callback()
def _handle_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """How much to smooth noisy curves before classifying them: Carroll, Delaigle and Hall (2013), checked.

    Exit status: 0 done, 1 a check failed or could not decide, 2 bad input, or not enough memory or disk space.
    """


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        prepare_process()
        atexit.register(gc.freeze)  # or the collector would scan sympy's objects once more
    try:
        with guard_standard_output():
            app(arguments, prog_name="smoothcheck")
    except InputError as error:
        _exit_with_error(str(error), as_json="--json" in arguments)
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        message = f"not enough memory{detail}; use fewer curves or points, or fewer workers with --jobs"
        _exit_with_error(message, as_json="--json" in arguments)


def _exit_with_error(message: str, *, as_json: bool) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    if as_json:
        with suppress(InputError), guard_standard_output():
            print(json.dumps({"error": message}))
    sys.exit(2)
