"""The functions that run in a worker process of `ProcessPool`."""

import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from joblib.externals.loky import process_executor

from numerics.execution.pickling import pickle_value
from numerics.execution.startup import prepare_process
from numerics.execution.threads import limit_blas_threads

type Job = Callable[[Any], Any]

_jobs: dict[int, Job] = {}


def initialize_worker(parent_id: int) -> None:
    """Configure this process, and import the libraries that are slow to load."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C; Windows has no signal mask to inherit
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()
    multiprocessing.current_process().daemon = True  # so that a task starts no nested pool
    os.dup2(2, 1)  # the parent's standard output may be JSON or CSV
    # loky would take a job's caches for a memory leak, and restart the worker with a warning.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    prepare_process()
    import_module("numerics.error_rates.engine_selection")


def run_task(active_job_ids: set[int], job_id: int, task: bytes, job: bytes | None = None) -> bytes | None:
    """Return the pickled result of a pickled task, or None if the job is neither cached nor passed as `job`."""
    for finished_id in _jobs.keys() - active_job_ids:
        del _jobs[finished_id]
    with limit_blas_threads():
        if job_id not in _jobs:
            if job is None:
                return None
            _jobs[job_id] = pickle.loads(job)
        return pickle_value(_jobs[job_id](pickle.loads(task)))


def _exit_with_parent(parent_id: int) -> None:
    """Exit once the parent has been killed; loky's workers would wait for tasks forever."""
    while os.getppid() == parent_id:
        time.sleep(0.2)
    os._exit(1)
