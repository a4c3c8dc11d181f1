"""Output directories. Each has a manifest of the inputs of its results and of the files that smoothcheck wrote."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from itertools import count
from pathlib import Path
from typing import Any

from reports.files import Content, encode_content, write_files_atomically
from theory.core.errors import InputError

MANIFEST_NAME = ".smoothcheck.json"
MANIFEST_FORMAT = 1

type Inputs = Mapping[str, Any]
"""The JSON values that identify what a run was about, such as the path of its training file."""


@dataclass(frozen=True)
class _Manifest:
    inputs: Inputs | None = None
    digests: Mapping[str, str] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps({"format": MANIFEST_FORMAT, "inputs": self.inputs, "sha256": self.digests}, indent=1)


def _read_manifest(directory: Path) -> _Manifest:
    """Return an empty manifest if it is missing or invalid, so that no file counts as smoothcheck's."""
    with suppress(OSError, ValueError):
        match json.loads((directory / MANIFEST_NAME).read_bytes()):
            case {"inputs": dict() | None as inputs, "sha256": dict(digests)}:
                return _Manifest(inputs, digests)
    return _Manifest()


def write_directory(directory: Path, files: Mapping[str, Content], inputs: Inputs | None = None) -> None:
    """Write all of `files`, by their relative paths, and the manifest, or else change nothing.

    A content of None deletes the file only if an earlier run wrote it and it is unmodified.
    """
    digests = dict(_read_manifest(directory).digests)
    changes: dict[Path, Content] = {}
    for name, content in files.items():
        if content is not None:
            digests[name] = sha256(encode_content(content)).hexdigest()
            changes[directory / name] = content
        elif name in digests and digests.pop(name) == _compute_digest(directory / name):
            changes[directory / name] = None
    changes[directory / MANIFEST_NAME] = _Manifest(inputs, digests).to_json()
    write_files_atomically(changes)


def _compute_digest(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
    return None


@contextmanager
def reserve_directory(name: str, inputs: Inputs) -> Iterator[Path]:
    """Yield the first of NAME, NAME-2, ... that is missing, is empty, or holds the results of the same `inputs`.

    Concurrent runs on different inputs get different directories. One that receives no file is removed on exit.
    """
    candidates = (Path(name if index == 1 else f"{name}-{index}") for index in count(1))
    directory = next(path for path in candidates if _try_reserve(path, inputs))
    try:
        yield directory
    finally:
        with suppress(OSError):
            if [path.name for path in directory.iterdir()] == [MANIFEST_NAME]:
                (directory / MANIFEST_NAME).unlink()
                directory.rmdir()


def _try_reserve(directory: Path, inputs: Inputs) -> bool:
    if _read_manifest(directory).inputs == inputs:
        return True
    try:
        directory.mkdir(exist_ok=True)
        if any(directory.iterdir()):
            return False
        with (directory / MANIFEST_NAME).open("x", encoding="utf-8") as file:  # exclusive, so one run wins a race
            file.write(_Manifest(inputs).to_json())
    except FileExistsError:
        return False
    except OSError as error:
        raise InputError(f"{directory}: cannot write results in this directory: {error.strerror}") from None
    return True
