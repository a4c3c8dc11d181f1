import sys
from inspect import signature

import pytest
import typer
from typer.testing import CliRunner

from numerics.model_selection.config import TrainingConfig
from tests.commands import run
from theory.core.errors import InputError
from verify.cli import commands
from verify.cli.registry import adapt_command, find_commands

COMMAND_SOURCE = """
from typing import Annotated
from verify.cli.options import ModelOptions, Only, RunOptions

def run_command(*, model_options: ModelOptions, run_options: Annotated[RunOptions, Only("seed")]) -> None:
    print(model_options.points, run_options.seed, run_options.jobs)
"""


def test_new_module_becomes_a_command_with_its_option_groups(tmp_path, monkeypatch):
    (tmp_path / "echo.py").write_text(COMMAND_SOURCE)
    monkeypatch.setattr(commands, "__path__", [*commands.__path__, str(tmp_path)])
    functions = find_commands()
    del sys.modules["verify.cli.commands.echo"]
    assert list(functions)[-1] == "echo"
    app = typer.Typer()
    app.command()(adapt_command(functions["echo"]))
    assert CliRunner().invoke(app, ["--points", "7", "--seed", "3"]).stdout == "7 3 None\n"
    assert CliRunner().invoke(app, ["--jobs", "1"]).exit_code == 2


@pytest.mark.usefixtures("temporary_working_directory")
@pytest.mark.parametrize(
    ("line", "prefix"),
    [
        ("constants regime_i --classifier qad", "--classifier: "),
        ("error regime_i --h 0.1 --h1 0.1 --se -1", "--se: "),
        ("tune test", "test: "),  # a missing file with the name of an option
    ],
)
def test_error_names_the_flag_of_its_parameter(line, prefix):
    status, _, errors = run(line)
    assert status == 2
    assert errors.startswith(f"Error: {prefix}")


def test_input_error_separates_parameter_and_reason():
    for error in (InputError("se: bad: value"), InputError("bad: value", parameter="se")):
        assert (error.parameter, error.reason, str(error)) == ("se", "bad: value", "se: bad: value")
    assert InputError("no parameter").parameter is None


@pytest.mark.parametrize("name", ["classifier", "h", "h1", "kernel", "priors"])
def test_default_of_tune_equals_that_of_the_library(name):
    assert signature(find_commands()["tune"]).parameters[name].default == getattr(TrainingConfig, name)
