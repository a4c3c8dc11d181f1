"""Documents and progress on a terminal. These functions write only to the console that they are given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table as RichTable
from rich.text import Text

from reports.document import Document, Formula, Heading, StatusText, Table
from theory.core.arguments import validate_arguments

_STYLES = {"good": "green", "bad": "red", "unsure": "yellow", "plain": ""}


@validate_arguments
def show(document: Document, console: Console) -> None:
    """Print a document, without its plots.

    Parameters
    ----------
    document : Document
        The content to print.
    console : rich.console.Console
        The destination.

    Raises
    ------
    InputError
        If an argument has the wrong type.

    Examples
    --------
    >>> from rich.console import Console
    >>> from reports import Document
    >>> show(Document("Study", ["The error is 0.25."]), Console(color_system=None))
    Study
    The error is 0.25.
    """
    console.print(Text(document.title, "bold"))
    for block in document.blocks:
        match block:
            case str():
                console.print(Text(block))
            case StatusText(text, status):
                console.print(Text(text, f"bold {_STYLES[status]}"))
            case Heading(text):
                console.print(Text("\n" + text, "bold"))
            case Formula(_, text) if text:
                console.print(Text("  " + text), soft_wrap=True)
            case Table():
                console.print(_render_table(block))
                if block.caption:
                    console.print(Text(block.caption, "dim"))


def _render_table(table: Table) -> RichTable:
    rendered = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(table.header):
        rendered.add_column(Text(title), justify="left" if index < table.text_columns else "right", overflow="fold")
    for row in table.rows:
        rendered.add_row(
            *(Text(str(cell), _STYLES[cell.status] if isinstance(cell, StatusText) else "") for cell in row)
        )
    return rendered


@contextmanager
def open_progress_bars(console: Console) -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback that draws a bar for each running job, or prints its label once if there is no terminal."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bars:
        bars.add_task("Working", total=None)
        tasks: dict[str, TaskID] = {}
        printed_labels: set[str] = set()

        def report_progress(label: str, finished_count: int, total_count: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=finished_count, total=total_count, visible=finished_count < total_count)
            if not console.is_terminal and label not in printed_labels and total_count > 1:
                printed_labels.add(label)
                console.print(Text(f"{label}..."))

        yield report_progress
