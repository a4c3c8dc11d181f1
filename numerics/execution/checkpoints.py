"""Results of finished tasks, saved so that an interrupted run can resume."""

import os
import pickle
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from numerics.execution.fingerprints import compute_code_fingerprint, compute_fingerprint
from numerics.execution.pickling import pickle_for_checkpoint
from theory.core.errors import InputError

FILE_NAME = "checkpoint-1.sqlite"
"""The number is the version of the format."""
SAVE_INTERVAL = 1.0
"""Seconds. Short tasks are saved together, and a run that is shorter than this writes nothing."""
RETENTION_PERIOD = 14 * 86_400.0


def get_default_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "smoothcheck"


def compute_task_keys(function: Callable[..., Any], tasks: Sequence[Any]) -> list[bytes]:
    """Return digests of all that each result depends on, so that results of other settings or code never match."""
    job = compute_fingerprint((compute_code_fingerprint(), function))
    return [compute_fingerprint((job, task)) for task in tasks]


class Checkpoint:
    """Results by key, in one SQLite file that stays consistent after a kill. Threads and runs may share it.

    If the file cannot be used, raise `InputError`; with `on_error`, call that and stop saving.
    """

    def __init__(self, directory: Path | str, *, on_error: Callable[[str], None] | None = None) -> None:
        self.path = Path(directory) / FILE_NAME
        self.resumed_count = 0
        """The number of results of earlier runs that were loaded."""
        self._on_error = on_error
        self._is_disabled = False
        self._unsaved: dict[bytes, bytes] = {}
        self._requested_keys: set[bytes] = set()
        self._saved_at = time.monotonic()
        self._lock = threading.RLock()

    def load(self, keys: Sequence[bytes]) -> dict[int, Any]:
        """Return the saved results, by the index of their key."""
        results = {}
        with self._lock, self._translate_errors():
            if not self._is_disabled and self.path.exists():
                with self._open_transaction() as database:
                    for index, key in enumerate(keys):
                        for (compressed,) in database.execute("SELECT value FROM results WHERE key = ?", (key,)):
                            # A result that fails its checksum, or whose class is not defined, is computed again.
                            with suppress(zlib.error, AttributeError):
                                results[index] = pickle.loads(zlib.decompress(compressed))
            self.resumed_count += len({keys[index] for index in results} - self._requested_keys)
            self._requested_keys.update(keys)
        return results

    def add(self, key: bytes, result: Any) -> None:
        compressed = zlib.compress(pickle_for_checkpoint(result), level=0)
        with self._lock:
            self._unsaved[key] = compressed
            if time.monotonic() - self._saved_at >= SAVE_INTERVAL:
                self.save()

    def save(self) -> None:
        with self._lock, self._translate_errors():
            rows = [(key, time.time(), compressed) for key, compressed in self._unsaved.items()]
            self._unsaved = {}
            self._saved_at = time.monotonic()
            if rows and not self._is_disabled:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with self._open_transaction() as database:
                    database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)

    def discard(self) -> None:
        """Delete the results of this run, and all that are older than `RETENTION_PERIOD`."""
        with self._lock, self._translate_errors():
            self._unsaved = {}
            if self._requested_keys and not self._is_disabled and self.path.exists():
                with self._open_transaction() as database:
                    database.executemany("DELETE FROM results WHERE key = ?", [(key,) for key in self._requested_keys])
                    database.execute("DELETE FROM results WHERE saved < ?", (time.time() - RETENTION_PERIOD,))

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=60)) as database:
            if not database.execute("PRAGMA table_info(results)").fetchall():
                database.execute("PRAGMA auto_vacuum = FULL")
                database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, saved REAL, value BLOB)")
            with database:
                yield database

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._is_disabled = True
            message = f"{self.path}: cannot use this checkpoint file: {getattr(error, 'strerror', None) or error}"
            if self._on_error is None:
                raise InputError(f"{message}. Delete it, or name another directory") from None
            self._on_error(message)
