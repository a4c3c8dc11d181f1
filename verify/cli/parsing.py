"""Parsers for the text of option values."""

from theory.core.errors import InputError, prefix_error_location
lazy from theory.model.file.expressions import parse_expression

MAX_RANGE_COUNT = 1_000
DEFAULT_BANDWIDTH_COUNT = 8


def parse_assignments(flag: str, arguments: list[str] | None, value_name: str = "VALUE") -> dict[str, str]:
    """Parse NAME=VALUE arguments."""
    assignments = {}
    for argument in arguments or []:
        name, separator, value = argument.partition("=")
        if not separator:
            raise InputError(f"{flag}: write NAME={value_name}, not '{name}'")
        assignments[name.strip()] = value
    return assignments


def parse_class_sizes(text: str | None) -> tuple[int, int] | None:
    """Parse N or N0,N1."""
    if text is None:
        return None
    first, _, second = text.partition(",")
    try:
        if second.strip().startswith("0"):  # a thousands separator, as in 1,000
            raise ValueError
        return int(first), int(second or first)
    except ValueError:
        raise InputError(f"--curves: write one whole number, or two as in 30,15; not '{text}'") from None


def parse_number(flag: str, text: str) -> float:
    """Parse a number or a constant expression, such as 1/10."""
    with prefix_error_location(flag):
        return float(parse_expression(text, {}))


def parse_range(flag: str, text: str) -> tuple[float, ...]:
    """Parse LOW:HIGH or LOW:HIGH:COUNT."""
    parts = [parse_number(flag, part) for part in text.split(":")]
    if len(parts) not in (2, 3) or not parts[0] < parts[1]:
        raise InputError(f"{flag}: write a range as LOW:HIGH or LOW:HIGH:COUNT, with LOW below HIGH; not '{text}'")
    if len(parts) == 2:
        return tuple(parts)
    low, high, count = parts
    if not (count.is_integer() and 2 <= count <= MAX_RANGE_COUNT):
        raise InputError(f"{flag}: the count must be a whole number from 2 to {MAX_RANGE_COUNT:,}, not {count:g}")
    return low, high, int(count)


def parse_bandwidths(flag: str, text: str) -> list[float]:
    """Parse one bandwidth, or a range as a geometric sequence."""
    parts = parse_range(flag, text) if ":" in text else (parse_number(flag, text),)
    if parts[0] <= 0:
        raise InputError(f"{flag}: a bandwidth must be positive, not {parts[0]:g}")
    if len(parts) == 1:
        return list(parts)
    low, high = parts[:2]
    step_count = int(parts[2] if len(parts) == 3 else DEFAULT_BANDWIDTH_COUNT) - 1
    return [low * (high / low) ** (step / step_count) for step in range(step_count)] + [high]
