"""The limit on BLAS threads, and an executor on daemon threads."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_process_limits = ExitStack()
_holder_count = 0


@cache
def _find_thread_pools() -> tuple[list[LibController], list[LibController]]:
    """Return the native thread pools whose limit is process-wide, and those whose limit is per thread."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, and only a loaded one can be limited

    pools = ThreadpoolController().lib_controllers
    per_thread = [pool for pool in pools if _has_limit_per_thread(pool)]
    return [pool for pool in pools if pool not in per_thread], per_thread


def _has_limit_per_thread(pool: LibController) -> bool:
    if isinstance(pool, OpenBLASController) and pool.threading_layer != "openmp":
        return False  # probing it would start threads
    return bool(pool.info(debugging_info=True)["thread_limit_scope"] == "current_thread")


def _set_thread_count(pool: LibController, thread_count: int) -> None:
    # threadpoolctl lets one Python thread at a time control OpenBLAS, and silently ignores all others.
    OpenBLASController.clear_controlling_thread(force=True)
    pool.set_num_threads(thread_count)
    OpenBLASController.clear_controlling_thread()


def _limit_pools(pools: list[LibController], restore: ExitStack) -> None:
    for pool in pools:
        if (thread_count := pool.num_threads) not in (1, None):
            restore.callback(_set_thread_count, pool, thread_count)
            _set_thread_count(pool, 1)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, as it rounds differently on different numbers of threads.

    Each thread that computes must enter this. A process-wide limit is lifted only when the last one leaves.
    """
    global _holder_count
    with _lock:
        process_wide, per_thread = _find_thread_pools()
        if not _holder_count:
            _limit_pools(process_wide, _process_limits)
        _holder_count += 1
    try:
        with ExitStack() as thread_limits:
            _limit_pools(per_thread, thread_limits)
            yield
    finally:
        with _lock:
            _holder_count -= 1
            if not _holder_count:
                _process_limits.close()


class DaemonExecutor:
    """A pool of daemon threads.

    `ThreadPoolExecutor` would delay the exit on Ctrl-C. joblib's thread pool would start a resource tracker, which
    imports modules from the working directory.
    """

    def __init__(self, thread_count: int = 1) -> None:
        self._thread_count = thread_count
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._is_closed = False
        for _ in range(thread_count):
            threading.Thread(target=self._run_calls, daemon=True).start()

    def _run_calls(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                if self._is_closed:
                    raise CancelledError
                with limit_blas_threads():
                    future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
            del future, call  # they may hold large arrays

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        future = Future[Any]()
        self._calls.put((future, call))
        return future

    def close(self) -> None:
        """Cancel the calls that have not started, without waiting for the others."""
        self._is_closed = True
        for _ in range(self._thread_count):
            self._calls.put(None)
