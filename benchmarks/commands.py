"""Each command as a fresh process, at a usual size and at ten times that, on a model that is not built in."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from benchmarks.inputs import ROUGH_MODEL, build_model_text
from benchmarks.timing import format_duration, format_markdown

SWEEP = "--h 0.2 --h1 0.1:2"
JOBS = [
    ("--help", None),
    ("constants grid.toml", "constants rank.toml"),
    ("constants grid.toml --symbolic", None),
    ("constants grid.toml --classifier qda", "constants rank.toml --classifier qda"),
    ("assumptions grid.toml", "assumptions rank.toml"),
    ("derive", None),
    ("regime grid.toml", None),
    ("regime grid.toml --vary r=0.2:5 --no-check", None),
    (f"error grid.toml {SWEEP}", "--points 1200 --curves 300"),
    (f"error grid.toml {SWEEP}", f"error grid.toml {SWEEP}:80"),
    (f"error grid.toml {SWEEP}", f"error rank.toml {SWEEP}"),
    (f"error grid.toml {SWEEP} --method refined", "--points 1200 --curves 300"),
    (f"error grid.toml {SWEEP} --classifier scaled", "--points 1200 --curves 300"),
    (f"error random.toml {SWEEP}", "--points 1200"),
    (f"error random.toml {SWEEP}", "--curves 300"),
    ("rates grid.toml", None),
    ("check grid.toml", "--points 1200 --curves 300"),
    ("check random.toml", None),
    ("check grid.toml --classifier scaled", None),
    ("check grid.toml --classifier qda", None),
    ("tune usual.csv --out tuned", "tune curves.csv"),
    ("tune usual.csv --out tuned", "tune points.csv"),
    ("tune usual.csv --out tuned", "tune large.csv"),
    ("predict tuned usual.csv", "predict tuned curves.csv"),
]
"""A command, and its larger form: another command, or further options."""
STUDIES = ["audit", "reproduce 1", "reproduce 2"]


def run(line: str, directory: Path, output: str = "output.txt") -> tuple[float, float]:
    """Seconds, and the peak resident size in MB."""
    start = time.perf_counter()
    with (directory / output).open("w") as out:
        # With its own cache, a run cannot resume the work of one in another directory.
        env = os.environ | {"XDG_CACHE_HOME": str(directory / "cache")}
        process = subprocess.Popen([sys.executable, "-m", "verify", *line.split()], cwd=directory, stdout=out, env=env)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"'{line}' ended with status {os.waitstatus_to_exitcode(status)}")
    seconds = time.perf_counter() - start
    print(f"{line}: {seconds:.1f} s", file=sys.stderr)
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


@contextmanager
def create_input_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for stem, design, rank in (("grid", "grid", 3), ("rank", "grid", 30), ("random", "random", 3)):
            (directory / f"{stem}.toml").write_text(build_model_text(design, rank))
        (directory / "rough.toml").write_text(ROUGH_MODEL)
        for stem, curves, points in (
            ("usual", 50, 120),
            ("curves", 500, 120),
            ("points", 50, 1200),
            ("large", 500, 1200),
        ):
            run(f"draw grid.toml --curves {curves} --points {points}", directory, f"{stem}.csv")
        run("tune usual.csv --folds 2", directory)  # compiles whatever is not cached yet
        yield directory


def build_table() -> str:
    with create_input_directory() as directory:

        @cache
        def cost(line: str) -> str:
            seconds, memory = run(line, directory)
            return f"{format_duration(seconds)}, {memory:.0f} MB"

        sizes = [["Command", "Usual size", "Ten times", "Its cost"]]
        for line, more in [*JOBS, *((line, None) for line in STUDIES)]:
            larger = f"{line} {more}" if more and more.startswith("--") else more
            sizes.append([f"`{line}`", cost(line), *([f"`{more}`", cost(larger)] if larger else ["", ""])])
    return format_markdown(sizes)
