"""Commands under the settings and limits of a user's machine."""

import errno
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib as mpl
import pytest

from reports.document import Plot
from reports.plots.figures import render_plot
from tests.commands import run
from verify.cli.app import main


def run_python(arguments, stdout=subprocess.PIPE, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])} | variables
    return subprocess.run([sys.executable, *arguments], stdout=stdout, stderr=subprocess.PIPE, env=environment)


def test_redirected_output_is_utf8_whatever_the_locale():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    with pytest.raises(SystemExit, match="0"), redirect_stdout(stream):
        main(["constants", "regime_i"])
    assert "τ" in stream.buffer.getvalue().decode()


def test_closed_standard_output_is_no_error():
    with pytest.raises(SystemExit, match="0"), redirect_stdout(None):
        main(["draw", "regime_i", "--curves", "2"])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_full_device_gives_one_message_and_status_2(unbuffered):
    with open("/dev/full", "wb") as device:
        result = run_python(["-m", "verify", "examples", "--json"], device, PYTHONUNBUFFERED=unbuffered)
    assert result.returncode == 2
    assert result.stderr.decode() == f"Error: cannot write to standard output: {os.strerror(errno.ENOSPC)}\n"


@pytest.mark.skipif(os.name != "posix", reason="needs EPIPE")
def test_closed_pipe_ends_the_command_silently():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        result = run_python(["-m", "verify", "--version"], pipe, PYTHONUNBUFFERED="")
    assert (result.returncode, result.stderr) == (1, b"")


def test_missing_matplotlib_backend_is_ignored():
    code = (
        "import atexit; from verify.cli.app import main; atexit.register(__import__, 'reports.plots.figures'); main()"
    )
    result = run_python(["-c", code, "--version"], MPLBACKEND="module://matplotlib_inline.backend_inline")
    assert (result.returncode, result.stderr) == (0, b"")


def test_figures_ignore_and_preserve_the_users_matplotlib_settings():
    plot = Plot("line", "", lambda figure: figure.subplots().set_title("a_b & 50%"))
    expected = render_plot(plot, ("svg", "pdf"))
    settings = {"text.usetex": True, "text.parse_math": False, "savefig.bbox": "tight", "axes.facecolor": "black"}
    with mpl.rc_context(settings):
        assert render_plot(plot, ("svg", "pdf")) == expected
        assert mpl.rcParams["text.usetex"]


@pytest.fixture
def no_memory_to_draw(monkeypatch):
    def fail(*_, **__):
        raise MemoryError("Unable to allocate 74.5 GiB")

    monkeypatch.setattr("verify.cli.commands.data.draw.draw_curves", fail)


def test_memory_error_gives_a_message_and_status_2(no_memory_to_draw):
    status, out, err = run("draw regime_i --json")
    assert status == 2
    assert "not enough memory (Unable to allocate 74.5 GiB)" in json.loads(out)["error"] in err


def test_draw_checks_its_limit_before_drawing(no_memory_to_draw):
    status, _, err = run("draw regime_i --curves 200 --points 100000")
    assert status == 2
    assert "limit of 50,000,000 cells" in err
