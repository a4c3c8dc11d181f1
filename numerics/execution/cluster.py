"""Running tasks on an existing Dask cluster."""

import logging
import math
import pickle
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from numerics.execution.fingerprints import compute_code_fingerprint
from numerics.execution.pickling import pickle_value
from numerics.execution.threads import limit_blas_threads
from theory.core.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_TIMEOUT = 10
MAX_CHUNKS = 2_000
"""Dask spends about a millisecond on each, so more tasks than this are sent in chunks."""

_RUN_CHUNK = "__import__('importlib').import_module('numerics.execution.cluster').run_chunk(code, job, chunk)"
"""Sent as source text. The scheduler unpickles each task, and has no smoothcheck to resolve a function's name; the
bytecode of a local function would crash a worker that joins later with another version of Python."""

_unpickle_job = lru_cache(maxsize=2)(pickle.loads)
"""A job keeps what it has cached from one task to the next."""


@dataclass(frozen=True)
class Cluster:
    address: str
    client: Client

    @property
    def has_workers(self) -> bool:
        with self._translate_errors():
            return bool(self.client.nthreads())

    def run_tasks(self, function: Callable[[Any], Any], tasks: Mapping[int, Any]) -> Generator[tuple[int, Any]]:
        """Yield each task's index and result on completion. Dask reassigns the tasks of a lost worker."""
        from distributed import as_completed

        items = list(tasks.items())
        size = math.ceil(len(tasks) / MAX_CHUNKS)
        chunks = [pickle_value(items[first : first + size]) for first in range(0, len(items), size)]
        code = compute_code_fingerprint()
        with self._translate_errors():
            # Sent once. Unlike scattered data, it can be made again when its worker is lost.
            job = self.client.submit(bytes, pickle_value(function), pure=False)
            arguments = [{"code": code, "job": job, "chunk": chunk} for chunk in chunks]
            futures = [self.client.submit(eval, _RUN_CHUNK, {}, names, key=f"chunk-{uuid4()}") for names in arguments]
            try:
                for future in as_completed(futures, loop=self.client.loop):
                    yield from pickle.loads(future.result())
            finally:
                for future in [*futures, job]:
                    future.release()

    def validate_python_versions(self) -> None:
        """Raise `InputError` if the scheduler or a worker runs another minor version of Python than this process."""
        versions: Any = self.client.get_versions()
        hosts = {"the scheduler": versions["scheduler"]}
        hosts |= {f"the worker {address}": report for address, report in versions["workers"].items()}
        expected = f"{sys.version_info.major}.{sys.version_info.minor}"
        for name, report in hosts.items():
            actual = ".".join(report["host"]["python"].split(".")[:2])
            if actual != expected:
                raise InputError(
                    f"scheduler: {name} runs Python {actual}, but this machine runs Python {expected};"
                    f" restart it with Python {expected}"
                ) from None

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except (ImportError, SyntaxError) as error:
            self.validate_python_versions()  # of workers that joined during the run
            if isinstance(error, SyntaxError):
                raise
            raise InputError(f"scheduler: a worker of {self.address} needs smoothcheck installed: {error}") from None
        except KilledWorker:
            self.validate_python_versions()
            raise InputError(
                f"scheduler: one task terminated several workers of {self.address}; they may need more memory"
            ) from None
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"scheduler: lost the connection to {self.address}; run again to resume") from None


@contextmanager
def connect_cluster(address: str) -> Iterator[Cluster]:
    """Yield the cluster whose scheduler listens at `address`, such as tcp://127.0.0.1:8786. It is left running."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("scheduler: a cluster needs Dask; install it with: pip install 'dask[distributed]'") from None
    if not address.strip():
        raise InputError("scheduler: the address is empty; write it as tcp://HOST:PORT")
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False, name="smoothcheck")
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"scheduler: no Dask scheduler answers at '{address}' ({error}); write the address as tcp://HOST:PORT"
        ) from None
    try:
        cluster = Cluster(address, client)
        with cluster._translate_errors():
            cluster.validate_python_versions()
        yield cluster
    finally:
        # Dask logs a traceback when it closes the connection to an unreachable scheduler.
        log = logging.getLogger("distributed.client")
        log.addFilter(_has_no_traceback)
        with suppress(OSError):
            client.close(timeout=CONNECT_TIMEOUT)
        log.removeFilter(_has_no_traceback)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def run_chunk(code: bytes, job: bytes, chunk: bytes) -> bytes:
    """Run tasks on a worker. The code fingerprint is compared on each call, as workers may join at any time."""
    if code != compute_code_fingerprint():
        raise InputError(
            "scheduler: a worker has another version of smoothcheck, Python, NumPy, SciPy, numba or sympy than this"
            " machine, and would give other numbers; install the same ones and restart the workers"
        )
    function = _unpickle_job(job)
    with limit_blas_threads():
        return pickle_value([(index, function(task)) for index, task in pickle.loads(chunk)])
