"""The exception for invalid input, and helpers for its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

ALTERNATIVE_COMMANDS_HINT = "`smoothcheck error` still gives the actual error"
"""Ends the message about a model that has no constants."""


class InputError(ValueError):
    """Invalid input. The command line prints the message and exits with status 2.

    Parameters
    ----------
    message : str
        ``"parameter: reason"``, or only the reason if there is no parameter or `parameter` is passed.
    parameter : str, optional
        The parameter, or the location in a file, that is invalid.

    Attributes
    ----------
    parameter : str or None
        The parameter or location. The command line shows a parameter as its flag.
    reason : str
        The message without the parameter.

    Examples
    --------
    >>> error = InputError("jobs: must be at least 1, not 0")
    >>> error.parameter, error.reason
    ('jobs', 'must be at least 1, not 0')
    """

    def __init__(self, message: str = "", *, parameter: str | None = None) -> None:
        if parameter is None and ": " in message:
            parameter, message = message.split(": ", 1)
        super().__init__(message if parameter is None else f"{parameter}: {message}")
        self.parameter = parameter
        self.reason = message


@contextmanager
def prefix_error_location(location: object) -> Iterator[None]:
    """Re-raise an `InputError` or `OSError` as an `InputError` whose parameter is `location`."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), parameter=str(location)) from None
    except OSError as error:
        raise InputError(str(error.strerror), parameter=str(location)) from None


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Return the sentence that follows "unknown ...": the closest name in `known`, or else all of them."""
    by_lower_case = {name.lower(): name for name in known}
    if matches := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[matches[0]]}'?"
    return f"Choose from: {', '.join(by_lower_case.values()) or '(none is defined)'}."
