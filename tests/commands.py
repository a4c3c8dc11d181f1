"""The command line, run inside the test's own process."""

import io
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from verify.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(line, *arguments):
    """The words of `line`, and then each of the further arguments whole."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with pytest.raises(SystemExit) as stop, redirect_stdout(out), redirect_stderr(err):
        main([*shlex.split(line), *map(str, arguments)])
    out.seek(0)
    return Outcome(stop.value.code, out.read(), err.getvalue())
