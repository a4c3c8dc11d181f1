"""Reading a file with a size limit."""

from pathlib import Path

from theory.core.errors import InputError


def read_with_size_limit(path: Path, limit: int) -> bytes:
    """Return the content of a file or a pipe, or raise InputError if it exceeds `limit` bytes."""
    with path.open("rb") as file:
        size = path.stat().st_size if path.is_file() else limit
        if size > limit or len(content := file.read(size + 1)) > limit:
            raise InputError(f"the file is past the limit of {limit:,} bytes")
    return content
