"""The resources of a long command: its process pool, checkpoint and output directory."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from rich.console import Console
from rich.text import Text

from numerics.execution.checkpoints import Checkpoint, get_default_directory
from numerics.execution.runner import Runner, open_runner
from reports.document import Document
from reports.files import prepare_directory, to_json_types
from reports.output_directory import Inputs, reserve_directory
from reports.renderers.terminal import open_progress_bars
from verify.cli.options import OutputOptions, RunOptions
from verify.cli.output import write_output


class Run:
    """A context manager. The default checkpoint is discarded only if the block, with its output, succeeds."""

    def __init__(self, options: RunOptions, output: OutputOptions) -> None:
        self._options = options
        self._output = output
        self._inputs: Inputs | None = None
        self._console = Console(stderr=True)
        if options.checkpoint:
            self._checkpoint = Checkpoint(options.checkpoint)
        else:
            self._checkpoint = Checkpoint(get_default_directory(), on_error=self._warn_not_resumable)
        self._stack = ExitStack()
        self._local_runner = self._stack.enter_context(Runner(options.jobs).with_processes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        if not error_type and not self._options.checkpoint:
            self._checkpoint.discard()

    def choose_output_directory(self, default_name: str, **inputs: object) -> Path:
        """Select and return the directory of --out, or else a default one that holds no results of other `inputs`.

        `inputs` are the arguments that select the data or the model. A file is identified by its path, not by its
        content, so that a run after an edit updates its results.
        """
        self._inputs = {name: _identify_input(value) for name, value in inputs.items() if value is not None}
        if self._output.out:
            return self._output.out
        directory = self._stack.enter_context(reserve_directory(default_name, self._inputs))
        if directory != Path(default_name):
            self._print_note(f"{default_name} holds other results, so these go to {directory}.")
        self._output = replace(self._output, out=directory)
        return directory

    @contextmanager
    def start_runner(self) -> Iterator[Runner]:
        """Check that the directories are writable, and yield a runner with progress bars on standard error."""
        options = self._options
        checkpoint = self._checkpoint
        with (
            open_progress_bars(self._console) as progress,
            open_runner(
                jobs=options.jobs, scheduler=options.scheduler, checkpoint=checkpoint, progress=progress
            ) as runner,
        ):
            for directory in filter(None, (self._output.out, options.checkpoint)):
                prepare_directory(directory)
            try:
                yield replace(runner, pool=self._local_runner.pool)
            except KeyboardInterrupt:
                self._print_note("Interrupted. Run the same command again to resume.")
                raise
        if checkpoint.resumed_count:
            self._print_note(f"Resumed: {checkpoint.resumed_count:,} finished tasks were taken from {checkpoint.path}.")

    def write_output(self, values: Mapping[str, Any], summary: Document, **options: Any) -> None:
        """Call `output.write_output` with this run's directory and processes."""
        write_output(values, summary, self._output, runner=self._local_runner, inputs=self._inputs, **options)

    def _print_note(self, text: str) -> None:
        self._console.print(Text(text), soft_wrap=True)

    def _warn_not_resumable(self, message: str) -> None:
        self._print_note(f"{message}. The run continues, but cannot be resumed.")


def _identify_input(value: object) -> object:
    """Return a JSON value. Paths inside the working directory are relative, so that a project can be moved."""
    if not isinstance(value, Path):
        return to_json_types(value)
    path = value.resolve()
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()
