"""The output of a command: a summary or JSON on standard output, and a report."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from rich.console import Console

from reports.document import Document
from reports.files import Content, to_json
from reports.output_directory import Inputs
from reports.renderers.terminal import show
from verify.cli.options import OutputOptions
lazy from numerics.execution.runner import Runner
lazy from reports.renderers.html import write_report

RESULT_FORMAT = 1


def write_output(
    values: Mapping[str, Any],
    summary: Document,
    output: OutputOptions,
    *,
    page: Document | None = None,
    files: Mapping[str, Content] | None = None,
    runner: Runner | None = None,
    inputs: Inputs | None = None,
) -> None:
    """Print the summary, or `values` as JSON. With `output.out`, save `values`, `page` (or `summary`) and `files`."""
    text = to_json({"format": RESULT_FORMAT, "version": version("smoothcheck"), **values})
    report_path = None
    if output.out:
        files = {"results.json": text, **(files or {})}
        report_path = write_report(page or summary, output.out, files, runner=runner, inputs=inputs)
    if output.as_json:
        print(text)
    else:
        show(summary, Console())
        if report_path:
            print(f"\nReport: {report_path}")
