"""A process pool, on loky, for tasks that hold the GIL too long to scale on threads."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import count
from queue import PriorityQueue
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from numerics.execution.pickling import pickle_value
from numerics.execution.threads import DaemonExecutor
from numerics.execution.worker import Job, initialize_worker, run_task
from theory.core.errors import InputError

_WORKER_SLOT = 0
_LOCAL_SLOT = 1
"""Sorts last, so that an idle worker is preferred and this process stays free to dispatch."""

_environment_lock = threading.Lock()


def can_start_processes() -> bool:
    """Return False in a daemon process, such as a worker of this pool or of Dask, which must not start subprocesses."""
    return not multiprocessing.current_process().daemon


@contextmanager
def _isolate_subprocesses() -> Iterator[None]:
    """Keep SIGINT and the modules of the working directory from the workers and resource trackers that loky starts."""
    with _environment_lock, ExitStack() as restore:
        if not os.environ.get("PYTHONSAFEPATH"):
            os.environ["PYTHONSAFEPATH"] = "1"
            restore.callback(os.environ.pop, "PYTHONSAFEPATH")
        if hasattr(signal, "pthread_sigmask"):
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


class ProcessPool:
    """This process and `worker_count` loky workers, each running one task at a time.

    The workers start when two tasks first overlap. They receive tasks only once they have imported the libraries.
    """

    def __init__(self, worker_count: int) -> None:
        self._worker_count = worker_count
        self._executor: ProcessPoolExecutor | None = None
        self._local_executor = DaemonExecutor()  # always the same thread, as each has its own malloc arena
        self._idle_slots: PriorityQueue[int] = PriorityQueue()
        self._idle_slots.put(_LOCAL_SLOT)
        self._slot_lock = threading.Lock()  # or a thread could retake the slot that it released, and starve others
        self._executor_lock = threading.Lock()
        self._last_future: Future[Any] | None = None
        self._job_ids = count()
        self._active_job_ids: set[int] = set()
        self._is_started = False
        self._is_closed = False

    @contextmanager
    def distribute_tasks(self, job: Job) -> Iterator[Job]:
        """Yield a thread-safe function that applies `job` to a task in the next idle process."""
        job_id = next(self._job_ids)
        pickle_job = cache(lambda: pickle_value(job))

        def dispatch_task(task: Any) -> Any:
            with self._slot_lock:
                if self._idle_slots.empty() and not self._is_started:
                    self._start_workers()
                slot = self._idle_slots.get()
            try:
                if slot == _WORKER_SLOT:
                    return self._run_in_worker(job_id, pickle_job, pickle_value(task))
                return self._submit(self._local_executor, partial(job, task)).result()
            finally:
                self._idle_slots.put(slot)

        self._active_job_ids.add(job_id)
        try:
            yield dispatch_task
        finally:
            self._active_job_ids.remove(job_id)

    def close(self) -> None:
        """Kill the workers, without waiting for their tasks."""
        with self._executor_lock:
            self._is_closed = True
        self._local_executor.close()
        # loky's manager thread raises KeyError if it is shut down before it has dequeued every call.
        while self._last_future and not (self._last_future.running() or self._last_future.done()):
            time.sleep(0.001)
        if self._executor:
            self._executor.shutdown(kill_workers=True)

    def _start_workers(self) -> None:
        self._is_started = True
        # If the system provides no subprocesses or semaphores, this process runs every task.
        with self._executor_lock, suppress(OSError, NotImplementedError, BrokenProcessPool), _isolate_subprocesses():
            if self._is_closed:
                raise CancelledError
            self._executor = ProcessPoolExecutor(
                self._worker_count, initializer=initialize_worker, initargs=(os.getpid(),)
            )
            for _ in range(self._worker_count):
                self._last_future = self._executor.submit(os.getpid)
                self._last_future.add_done_callback(self._add_worker_slot)

    def _add_worker_slot(self, probe: Future[Any]) -> None:
        if not probe.exception():
            self._idle_slots.put(_WORKER_SLOT)

    def _submit(self, executor: Any, call: Callable[[], Any]) -> Future[Any]:
        with self._executor_lock:
            if self._is_closed:
                raise CancelledError
            future = executor.submit(call)
            if executor is self._executor:
                self._last_future = future
        return future

    def _run_in_worker(self, job_id: int, pickle_job: Callable[[], bytes], task: bytes) -> Any:
        """Send the job only to a worker that lacks it, as it can be large and keeps its caches between tasks."""
        call = partial(run_task, self._active_job_ids.copy(), job_id, task)
        try:
            result = self._submit(self._executor, call).result()
            if result is None:
                result = self._submit(self._executor, partial(call, pickle_job())).result()
        except BrokenProcessPool:
            raise InputError("jobs: a worker process terminated, possibly out of memory; run again to resume") from None
        return pickle.loads(result)
