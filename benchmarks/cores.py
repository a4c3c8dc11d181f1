"""Commands on one core and on two, beside what the machine gives to two runs that share nothing.

The three are timed in turn, as a shared machine's speed drifts.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median

from benchmarks.commands import SWEEP, create_input_directory, run
from benchmarks.timing import GAIN_HEADER, format_gain_cells, format_markdown

ROUNDS = {
    "check grid.toml": 5,
    "check random.toml": 3,
    "check rough.toml": 3,
    "check grid.toml --classifier scaled": 3,
    "check grid.toml --points 20000": 1,
    "rates grid.toml": 3,
    "error grid.toml --h 0.1:2:30 --h1 0.1:2:30": 3,
    f"error random.toml {SWEEP}": 3,
    f"error grid.toml {SWEEP} --classifier qda": 3,
    "regime grid.toml --vary r=0.2:5": 3,
    "tune usual.csv": 3,
    "tune curves.csv": 3,
    "tune large.csv": 3,
    "audit": 1,
    "reproduce 1": 1,
}


def _time_round(line: str, directories: tuple[Path, Path]) -> tuple[float, float, float]:
    """Seconds on one core, on two, and on one while a copy runs on another."""

    def seconds(directory: Path, jobs: int = 1) -> float:
        return run(f"{line} --jobs {jobs}", directory)[0]

    with ThreadPoolExecutor(2) as pool:
        return seconds(directories[0]), seconds(directories[0], 2), fmean(pool.map(seconds, directories))


def build_table() -> str:
    lines = [["Command", "Rounds", "`--jobs 1`", "`--jobs 2`", *GAIN_HEADER, "Gain of two copies"]]
    with create_input_directory() as first, create_input_directory() as second:
        for line, count in ROUNDS.items():
            rounds = [_time_round(line, (first, second)) for _ in range(count)]
            copies = median(2 * alone / beside for alone, _, beside in rounds)
            lines.append([f"`{line}`", str(count), *format_gain_cells(rounds), f"{copies:.2f}×"])
    return format_markdown(lines)
