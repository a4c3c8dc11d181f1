"""Atomic file writes, and conversion to JSON."""

import json
import math
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np

from theory.core.errors import InputError
from theory.core.estimates import Estimate

type Content = str | bytes | None
"""The content of a file. None deletes the file."""


def prepare_directory(directory: Path) -> None:
    """Create the directory and check that it is writable, before long work starts."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise InputError(f"{directory}: cannot write results in this directory: {error.strerror}") from None


def encode_content(content: str | bytes) -> bytes:
    """Encode text as UTF-8, escaping the surrogates that stand for the undecodable bytes of a file name."""
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write_file_atomically(path: Path, content: str | bytes) -> None:
    write_files_atomically({path: content})


def write_files_atomically(files: Mapping[Path, Content]) -> None:
    """Apply every change or none: after an error or an interrupt, the files that were already replaced are restored."""
    updates: dict[Path, _FileUpdate] = {}
    try:
        with ExitStack() as rollback:
            for path, content in files.items():
                updates[path] = _FileUpdate(path, content)
                rollback.callback(updates[path].roll_back)
                updates[path].stage()
            for path in files:
                updates[path].commit()
            rollback.pop_all()
    except OSError as error:
        raise InputError(f"{path}: cannot write this file: {error.strerror}") from None
    for update in updates.values():
        update.remove_temporary_files()


class _FileUpdate:
    """The reversible replacement or deletion of one file. Its path always holds the whole old or new content."""

    def __init__(self, path: Path, content: Content) -> None:
        self._content = None if content is None else encode_content(content)
        # A rename would destroy a device, a pipe or a symbolic link, where the user means to write through it.
        self._is_stream = path.is_char_device() or path.is_fifo()
        self._path = path if self._is_stream or content is None else path.resolve()
        prefix = f".{self._path.name[:40]}.{token_hex(4)}"
        self._staged = self._path.parent / f"{prefix}.part"
        self._backup = self._path.parent / f"{prefix}.backup"
        self._may_have_changed = False

    def stage(self) -> None:
        if self._is_stream:
            return
        if self._content is not None:
            prepare_directory(self._path.parent)
            self._staged.write_bytes(self._content)
        if self._path.exists():
            shutil.copy2(self._path, self._backup)
            if self._content is not None:
                shutil.copymode(self._path, self._staged)

    def commit(self) -> None:
        if self._is_stream:
            self._path.write_bytes(self._content or b"")
            return
        self._may_have_changed = True  # set first, as an interrupt can arrive just after the rename
        if self._content is None:
            self._path.unlink(missing_ok=True)
        else:
            self._staged.replace(self._path)

    def roll_back(self) -> None:
        if self._may_have_changed and not self._staged.exists():
            has_backup = self._backup.exists()
            try:
                if has_backup:
                    self._backup.replace(self._path)
                else:
                    self._path.unlink(missing_ok=True)
            except OSError as error:
                advice = f"its previous content is in {self._backup}" if has_backup else "delete it"
                raise InputError(f"{self._path}: cannot undo a failed write: {error.strerror}; {advice}") from None
        self.remove_temporary_files()

    def remove_temporary_files(self) -> None:
        for path in (self._staged, self._backup):
            with suppress(OSError):
                path.unlink()


def to_json_types(value: Any, part: str = "value") -> Any:
    """Convert to JSON types. Each Estimate becomes its `part`: "value" or "bound"."""
    if isinstance(value, Estimate):
        value = getattr(value, part)
    if isinstance(value, Mapping):
        return {str(key): to_json_types(item, part) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return to_json_types(value.tolist(), part)
    if isinstance(value, list | tuple):
        return [to_json_types(item, part) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    return json.dumps(to_json_types(value), indent=1, allow_nan=False)
