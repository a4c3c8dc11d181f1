"""Discovery of the command modules, and their adaptation to typer."""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from importlib import import_module
from inspect import Parameter, Signature, signature
from pkgutil import walk_packages
from typing import Annotated, Any, get_args, get_origin

import typer

from theory.core.errors import InputError
from verify.cli import commands

type Command = Callable[..., None]

_HELP_ORDER = (
    *("check", "constants", "regime", "error", "rates", "assumptions", "derive"),
    *("audit", "reproduce", "tune", "predict", "draw", "examples"),
)
"""Any other command follows these."""
_FLAGS = {"cases": "--case", "formula": "--expect", "kind": "--layout"}
"""The library's parameters whose flag is not their name."""


def find_commands() -> dict[str, Command]:
    """Return the `run_command` of each module under `verify.cli.commands`, by the module's name."""
    modules = walk_packages(commands.__path__, f"{commands.__name__}.")
    functions = {x.name.rpartition(".")[2]: import_module(x.name).run_command for x in modules if not x.ispkg}
    return {name: functions[name] for name in _HELP_ORDER} | functions


def adapt_command(command: Command) -> Command:
    """Return the command with each option group expanded into its options, and with flags in its error messages."""
    parameters = signature(command).parameters
    groups = {name: group for name, parameter in parameters.items() if (group := _get_group(parameter))}

    @wraps(command, assigned=("__name__", "__doc__"))
    def invoke_command(context: typer.Context, **arguments: Any) -> None:
        for name, (group_class, options) in groups.items():
            arguments[name] = group_class(**{option.name: arguments.pop(option.name) for option in options})
        try:
            command(**arguments)
        except InputError as error:
            raise InputError(error.reason, parameter=_get_flag(error.parameter, context)) from None

    def iter_parameters() -> Iterator[Parameter]:
        yield Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)
        for name, parameter in parameters.items():
            yield from groups[name][1] if name in groups else [parameter]

    expanded = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in iter_parameters()]
    vars(invoke_command)["__signature__"] = Signature(expanded)
    invoke_command.__annotations__ = {parameter.name: parameter.annotation for parameter in expanded}
    return invoke_command


def _get_group(parameter: Parameter) -> tuple[Any, list[Parameter]] | None:
    """Return the dataclass of an option group and its selected options, or None for any other parameter."""
    annotation = parameter.annotation
    group_class, *selections = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    if not (isinstance(group_class, type) and is_dataclass(group_class)):
        return None
    options = signature(group_class).parameters
    return group_class, [options[name] for name in (selections[0].names if selections else options)]


def _get_flag(parameter: str | None, context: typer.Context) -> str | None:
    """Return the command's flag for a parameter of the library. Anything else, such as a file name, is unchanged."""
    if parameter is None or parameter in map(str, context.params.values()):
        return parameter
    flag = _FLAGS.get(parameter, f"--{parameter}")
    return flag if any(flag in option.opts for option in context.command.params) else parameter
