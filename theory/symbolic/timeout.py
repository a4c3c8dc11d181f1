"""A CPU timeout for sympy calls."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import mpmath

_POLL_SECONDS = 0.005
_EVENTS = (sys.monitoring.events.PY_START, sys.monitoring.events.JUMP)


@dataclass(eq=False)
class _Limit:
    """`remaining` is the CPU time to `deadline` at the last sample, or None while a sample is pending."""

    deadline: float
    exception: type[BaseException]
    remaining: float | None


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.limits: list[_Limit] = []


_thread_state = _ThreadState()
_lock = threading.Lock()
_sampler_count = 0


def run_with_timeout[T](seconds: float, job: Callable[[], T]) -> T | None:
    """The job's result, or None once this thread has spent `seconds` of CPU time on it. Limits may be nested.

    The job is interrupted as Ctrl-C would interrupt it. Unlike a signal, this works on every system and thread.
    """
    if seconds <= 0:
        return None

    class Expired(BaseException):
        """Not an Exception, which sympy would swallow."""

    limit = _Limit(time.thread_time() + seconds, Expired, seconds)
    limits = _thread_state.limits
    running = threading.Lock()
    running.acquire()
    precision = mpmath.mp.prec
    try:
        try:
            limits.append(limit)
            threading.Thread(target=_watch_limit, args=(limit, running), daemon=True).start()
            return job()
        finally:
            # Both are C calls, which fire no event, so no interruption can skip them.
            running.release()
            limits.remove(limit)
    except Expired:
        mpmath.mp.prec = precision
        return None


def _watch_limit(limit: _Limit, running: threading.Lock) -> None:
    """Request a sample whenever the limit may have passed: a thread's CPU time grows no faster than wall time."""
    while not running.acquire(timeout=min(max(limit.remaining or 0, _POLL_SECONDS), threading.TIMEOUT_MAX)):
        limit.remaining = None
        with _enable_sampling():
            while limit.remaining is None and running.locked():
                time.sleep(_POLL_SECONDS)


def _sample_cpu_time(*_: object) -> None:
    """Run in the job's own thread, as only Linux lets one thread read the CPU clock of another."""
    for limit in _thread_state.limits:
        if limit.remaining is None:
            limit.remaining = limit.deadline - time.thread_time()
            if limit.remaining <= 0:
                raise limit.exception


@contextmanager
def _enable_sampling() -> Iterator[None]:
    global _sampler_count
    with _lock:
        sys.monitoring.set_events(_register_tool(), sum(_EVENTS))
        _sampler_count += 1
    try:
        yield
    finally:
        with _lock:
            _sampler_count -= 1
            if not _sampler_count:
                sys.monitoring.set_events(_register_tool(), sys.monitoring.events.NO_EVENTS)


@cache
def _register_tool() -> int:
    """Return a `sys.monitoring` tool id. Those that are reserved for debuggers and profilers come last."""
    tool_id = next(index for index in (4, 3, 5, 2, 1, 0) if sys.monitoring.get_tool(index) is None)
    sys.monitoring.use_tool_id(tool_id, "smoothcheck")
    for event in _EVENTS:
        sys.monitoring.register_callback(tool_id, event, _sample_cpu_time)
    return tool_id
