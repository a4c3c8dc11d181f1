"""Standard output, whatever its encoding and wherever it is redirected."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from io import TextIOWrapper

from theory.core.errors import InputError

_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


@contextmanager
def guard_standard_output() -> Iterator[None]:
    """Make any text printable, flush on exit, and raise `InputError` if standard output cannot be written."""
    with ExitStack() as stack:
        if sys.stdout is None:  # the descriptor is closed
            stack.enter_context(redirect_stdout(stack.enter_context(open(os.devnull, "w", encoding="utf-8"))))
        if isinstance(sys.stdout, TextIOWrapper):
            # Redirected output is a CSV, TOML or LaTeX file, which the readers expect in UTF-8.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
        try:
            try:
                yield
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            _discard_buffered_output()
            sys.exit(1)
        except OSError as error:
            if error.errno not in _WRITE_ERRORS or error.filename is not None:
                raise
            _discard_buffered_output()
            raise InputError(f"cannot write to standard output: {error.strerror}") from None


def _discard_buffered_output() -> None:
    """Point the descriptor at the null device, or the interpreter's flush at exit would fail again."""
    with suppress(OSError), open(os.devnull, "wb") as null_device:
        os.dup2(null_device.fileno(), sys.stdout.fileno())
