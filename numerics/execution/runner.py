"""Execution of long jobs: on this machine or on a cluster, with or without a checkpoint."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, as_completed
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from joblib import cpu_count

from numerics.execution.checkpoints import Checkpoint, compute_task_keys
from numerics.execution.cluster import Cluster, connect_cluster
from numerics.execution.processes import ProcessPool, can_start_processes
from numerics.execution.threads import DaemonExecutor, limit_blas_threads
from theory.core.errors import InputError

type Progress = Callable[[str, int, int], None]
"""Called with a job's label, the number of its tasks that are done, and their total."""

DEFAULT_MAX_PROCESSES = 8
"""Each takes about 300 MB, and a check has too few tasks for more. `jobs` overrides this."""

_progress_lock = threading.RLock()


@dataclass(frozen=True)
class Runner:
    """Runs the tasks of a long job. Results never depend on the number of workers.

    `open_runner` returns one with a cluster or a checkpoint.

    Parameters
    ----------
    jobs : int, optional
        The number of workers, at most one per core. By default one per core.
    progress : callable, optional
        Called with a job's label, its number of finished tasks and its total number of tasks.
    cluster : Cluster, optional
        The Dask cluster that runs the tasks. Set by `open_runner`.
    checkpoint : Checkpoint, optional
        The store of finished tasks. Set by `open_runner`.
    pool : ProcessPool, optional
        The worker processes that the runner's jobs share. Set by `with_processes`.

    Raises
    ------
    InputError
        If `jobs` is less than 1.

    Examples
    --------
    >>> Runner(jobs=2).map(abs, [-1, 2, -3], label="Absolute values")
    [1, 2, 3]
    """

    jobs: int | None = None
    progress: Progress | None = None
    cluster: Cluster | None = None
    checkpoint: Checkpoint | None = None
    pool: ProcessPool | None = None
    _cancel_events: tuple[threading.Event, ...] = field(default=(), repr=False)
    """One for each enclosing call of `run_concurrently`."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs: must be at least 1, not {self.jobs}")

    def __reduce__(self) -> tuple[type[Runner], tuple[int]]:
        # A task has one core to use, and its checkpoint key must not depend on how it is run.
        return Runner, (1,)

    @property
    def cores(self) -> int:
        """The number of cores to use on this machine."""
        if self.jobs is None:
            return int(cpu_count())
        return 1 if self.jobs == 1 else min(self.jobs, cpu_count())

    def map[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task], *, label: str, apart: bool = False
    ) -> list[Result]:
        """Apply a function to each task.

        Parameters
        ----------
        function : callable
            Its result must depend on the task alone. The function, the tasks and the results must be picklable.
        tasks : sequence
            The argument of each call.
        label : str
            The job's name, passed to `progress`.
        apart : bool, default False
            Use processes, each running one task at a time. Otherwise threads are used, unless the runner has a pool.

        Returns
        -------
        list
            The results, in the order of `tasks`.

        Raises
        ------
        InputError
            If a worker process terminates, or the cluster or the checkpoint cannot be used.
        """
        keys = compute_task_keys(function, tasks) if self.checkpoint else []
        results = self.checkpoint.load(keys) if self.checkpoint else {}
        self._report_progress(label, len(results), len(tasks))
        if pending := {index: task for index, task in enumerate(tasks) if index not in results}:
            if self.cluster and not self.cluster.has_workers:
                self._report_progress(f"Waiting for a worker to join {self.cluster.address}", 0, 2)
            run_tasks = self.cluster.run_tasks if self.cluster else partial(self._run_locally, apart=apart)
            with closing(run_tasks(function, pending)) as finished:
                for index, result in finished:
                    results[index] = result
                    if self.checkpoint:
                        self.checkpoint.add(keys[index], result)
                    self._report_progress(label, len(results), len(tasks))
        return [results[index] for index in range(len(tasks))]

    @contextmanager
    def with_processes(self, max_count: int | None = None) -> Iterator[Runner]:
        """Yield the runner with a pool of at most `max_count` processes, which all jobs in the block share."""
        worker_count = min(self.cores, max_count or self.jobs or DEFAULT_MAX_PROCESSES) - 1
        if self.pool or self.cluster or not worker_count or not can_start_processes():
            yield self
        else:
            with closing(ProcessPool(worker_count)) as pool:
                yield replace(self, pool=pool)

    def run_concurrently[Result](self, stages: Sequence[Callable[[Runner], Result]]) -> list[Result]:
        """Return each stage's result, in order.

        The stages share one pool, so that no process idles while a stage waits for its last task. If several fail,
        the exception of the earliest is raised, as on one core.
        """
        with limit_blas_threads(), self.with_processes() as runner, ExitStack() as stack:
            if len(stages) < 2 or not (runner.pool or runner.cluster):
                return [stage(runner) for stage in stages]
            cancel_event = threading.Event()
            stack.callback(cancel_event.set)
            runner = replace(runner, _cancel_events=(*runner._cancel_events, cancel_event))
            executor = stack.enter_context(closing(DaemonExecutor(len(stages))))
            futures = [executor.submit(partial(stage, runner)) for stage in stages]
            return [future.result() for future in futures]

    def _run_locally(
        self, function: Callable[[Any], Any], tasks: Mapping[int, Any], apart: bool
    ) -> Generator[tuple[int, Any]]:
        thread_count = 1 if len(tasks) == 1 else min(self.cores, len(tasks))
        with ExitStack() as stack:
            stack.enter_context(limit_blas_threads())
            runner = self
            if apart:
                runner = stack.enter_context(self.with_processes(min(thread_count, self.jobs or DEFAULT_MAX_PROCESSES)))
            if runner.pool:
                function = stack.enter_context(runner.pool.distribute_tasks(function))
            elif apart:
                thread_count = 1

            def run_task(index: int) -> tuple[int, Any]:
                if any(event.is_set() for event in self._cancel_events):
                    raise CancelledError
                return index, function(tasks[index])

            if thread_count == 1:
                yield from map(run_task, tasks)
            else:
                executor = stack.enter_context(closing(DaemonExecutor(thread_count)))
                futures = [executor.submit(partial(run_task, index)) for index in tasks]
                yield from (future.result() for future in as_completed(futures))

    def _report_progress(self, label: str, finished_count: int, total_count: int) -> None:
        if self.progress:
            with _progress_lock:
                self.progress(label, finished_count, total_count)


DEFAULT_RUNNER = Runner()


@contextmanager
def open_runner(
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: Checkpoint | Path | str | None = None,
    progress: Progress | None = None,
) -> Iterator[Runner]:
    """Open a runner on this machine or on a Dask cluster, as a context manager.

    Parameters
    ----------
    jobs : int, optional
        The number of workers on this machine. By default one per core.
    scheduler : str, optional
        The address of a Dask scheduler, such as ``tcp://127.0.0.1:8786``. The cluster is left running.
    checkpoint : path, optional
        A directory where finished tasks are saved. Tasks that it already holds are not run again.
    progress : callable, optional
        Called with a job's label, its number of finished tasks and its total number of tasks.

    Yields
    ------
    Runner
        The `runner` argument of any long function.

    Raises
    ------
    InputError
        If both `jobs` and `scheduler` are set, the scheduler does not respond, or the checkpoint cannot be used.

    Examples
    --------
    >>> with open_runner(jobs=1, checkpoint="saved") as runner:
    ...     runner.map(abs, [-1, -2], label="Absolute values")
    [1, 2]
    """
    if jobs is not None and scheduler is not None:
        raise InputError("jobs: applies only to this machine; with a scheduler, the cluster's workers set the number")
    store = Checkpoint(checkpoint) if isinstance(checkpoint, Path | str) else checkpoint
    with ExitStack() as stack:
        cluster = None if scheduler is None else stack.enter_context(connect_cluster(scheduler))
        if store:
            stack.callback(store.save)
        yield Runner(jobs, progress, cluster, store)
