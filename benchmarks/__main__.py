"""Run the benchmarks, and put their tables into docs/performance.md.

python -m benchmarks              all of them
python -m benchmarks smoothing    only print these
"""

import os
import platform
import re
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.timing import format_peer_table
from reports.files import write_file_atomically

PEERS = ["exact_error", "simulation", "quadratic", "constants", "cross_validation", "plug_in", "smoothing"]
OWN = ["commands", "cores", "functions"]
"""Commands come first, as a child's peak memory starts from its parent's."""
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "sympy"))
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {libraries}."


def build_peer_table(topics: list[str]) -> str:
    rows = []
    for topic in topics:
        print(f"Timing {topic}", file=sys.stderr)
        rows += import_module(f"benchmarks.{topic}").generate_rows()
    return format_peer_table(rows)


def update_section(section: str, text: str) -> None:
    print(text)
    marked = re.compile(rf"(<!-- {section} -->\n).*?(<!-- end -->)", re.S)
    write_file_atomically(
        PAGE, marked.sub(lambda match: f"{match[1]}{text}\n{match[2]}", PAGE.read_text(encoding="utf-8"))
    )


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*PEERS, *OWN}:
        sys.exit(f"No benchmark is called {min(unknown)}. Choose from {', '.join([*PEERS, *OWN])}.")
    if sys.argv[1:]:
        for name in sys.argv[1:]:
            print(import_module(f"benchmarks.{name}").build_table() if name in OWN else build_peer_table([name]))
    else:
        update_section("machine", describe_machine())
        for name in OWN:
            update_section(name, import_module(f"benchmarks.{name}").build_table())
        update_section("peers", build_peer_table(PEERS))
