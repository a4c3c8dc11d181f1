"""What the benchmarks share: timing on one thread, peak memory, running R, and the table of results."""

import shutil
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from theory.core.arrays import Array

R_TIMER = """
best_time <- function(job, repeats = 5) {
  job()
  min(replicate(repeats, { start <- Sys.time(); job(); as.numeric(Sys.time() - start, units = "secs") }))
}
"""


@dataclass(frozen=True)
class Row:
    """One job, timed beside its peer. `peer_seconds` is None if the peer is missing; `goal` is a speed-up."""

    job: str
    peer: str
    peer_seconds: float | None
    our_seconds: float
    goal: float | None
    agreement: str
    peak_bytes: int | None = None

    @classmethod
    def skipped(cls, job: str, peer: str, our_seconds: float, goal: float | None) -> Row:
        return cls(job, peer, None, our_seconds, goal, "the peer is not installed")

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.our_seconds

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return "no peer" if self.goal is None else "skipped"
        if self.goal is None:
            return "no goal"
        return "met" if self.ratio >= self.goal else "missed"


def measure_best_time(job: Callable[[], object], repeats: int = 5, *, warm_up: bool = True) -> float:
    """The shortest of several runs, in seconds, with BLAS on one thread. Give our own functions `jobs=1`."""
    with threadpool_limits(1):
        if warm_up:
            job()
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - start)
    return min(seconds)


def measure_peak_memory(job: Callable[[], object]) -> int:
    """The most bytes that Python, NumPy and numba held at once during the job, its result included."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_r(code: str, *, package: str, **inputs: Array) -> Array | None:
    """The numbers that R code evaluates to, flattened; None if R or the package is missing.

    Each input becomes an R array of that name and shape. The code may call `best_time(function() ...)`.
    """
    if not shutil.which("Rscript"):
        return None
    missing = 3
    lines = [f"if (!suppressMessages(require({package}))) quit(status = {missing})", R_TIMER]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for key, array in inputs.items():
            np.asarray(array, dtype=float).T.tofile(directory / key)
            shape = ", ".join(map(str, np.shape(array) or (1,)))
            lines.append(f'{key} <- array(readBin("{key}", "double", {np.size(array)}), c({shape}))')
        lines.append(f'writeBin(as.double(local({{\n{code}\n}})), "result.bin")')
        (directory / "job.R").write_text("\n".join(lines))
        run = subprocess.run(["Rscript", "job.R"], cwd=directory, capture_output=True, text=True)
        if run.returncode == missing:
            return None
        if run.returncode:
            raise RuntimeError(f"R failed:\n{run.stderr}")
        return np.fromfile(directory / "result.bin")


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    unit, size = next((u for u in (("s", 1.0), ("ms", 1e-3)) if seconds >= u[1]), ("µs", 1e-6))
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds / size:.3g} {unit}"


def _format_ratio(ratio: float | None) -> str:
    if ratio is None:
        return "–"
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


GAIN_HEADER = ["Gain", "Its range"]


def format_gain_cells(rounds: Sequence[Sequence[float]]) -> list[str]:
    """The round of median gain, among rounds that begin with the seconds on one core and on two."""
    gains = sorted((one / two, one, two) for one, two, *_ in rounds)
    gain, one, two = gains[len(gains) // 2]
    spread = f"{gains[0][0]:.2f} to {gains[-1][0]:.2f}" if len(gains) > 1 else ""
    return [format_duration(one), format_duration(two), f"{gain:.2f}×", spread]


def format_peer_table(rows: Iterable[Row]) -> str:
    header = ["Job", "Peer", "Peer's time", "Our time", "Ratio", "Goal", "Verdict", "Our memory", "Agreement"]
    lines = [header]
    for row in rows:
        times = [
            format_duration(row.peer_seconds),
            format_duration(row.our_seconds),
            _format_ratio(row.ratio),
            _format_ratio(row.goal),
        ]
        memory = "–" if row.peak_bytes is None else f"{row.peak_bytes / 1e6:.3g} MB"
        lines.append([row.job, row.peer, *times, row.verdict, memory, row.agreement])
    return format_markdown(lines)


def format_markdown(lines: list[list[str]]) -> str:
    """A table whose first line is its header."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [lines[0], ["---"] * len(lines[0]), *lines[1:]])
