"""Model files as TOML: parsing, with a hint for each common syntax error, and writing."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from theory.core.errors import InputError

_EXAMPLE_HINT = "`smoothcheck examples regime_i` prints a model to start from"
_CHARACTER_REPLACEMENTS = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\xa0": " ", "\r": "\n"})
_HINTS = (
    ("^Cannot overwrite", "This key is given twice"),
    (r"^Cannot declare \('population'", "Each class starts with [[population]], in double brackets"),
    (r"\\", "Write formulas without backslashes"),
    (r"\n[^=]*(<-|:)", "Write key = value"),
    (r"^(Unclosed inline table|Invalid initial.*): ([]{[]|\w+ *=|\n)", "A comma, or the } of a { ... }, is missing"),
    (r"\n[^=]*[^\0-~][^=]*=", 'A name with letters beyond A to Z needs quotes, as in "σ" = 1'),
    (r"\n.*= *-?(\.\d+|\d+\.|\d+,\d+) *(#|$)", "Write numbers as 0.5, 1.0 or 1000"),
    (r"\n.*= *c?\(", "Write a list in square brackets, as in [0, 1]"),
    (r"\n.*=", 'A formula, a fraction or a word needs quotes, as in "sin(t)"'),
    ("", _EXAMPLE_HINT),
)
"""The first match applies. The subject is the parser's message, the text after the error, a newline, and the line."""


def parse_toml(content: bytes) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save the file as plain text in UTF-8") from None
    if "\0" in text or text.startswith("{\\rtf"):
        raise InputError("not plain text; save the file as plain text in UTF-8")
    text = text.replace("\r\n", "\n").translate(_CHARACTER_REPLACEMENTS)
    if not text.strip():
        raise InputError(f"the file is empty. {_EXAMPLE_HINT}")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = text.rstrip().split("\n")[: error.lineno][-1]
        context = f"{error.msg}: {text[error.pos : error.pos + 100].partition('\n')[0]}\n{line[:200]}"
        hint = next(hint for pattern, hint in _HINTS if re.search(pattern, context))
        raise InputError(f"not valid TOML: {error}, in {line[:100]!r}. {hint}") from None


def format_toml(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> str:
    """Return the keys of a model file as TOML. `path` is that of `table` within the file."""
    lines = []
    sections = []
    for key, value in table.items():
        name = ".".join((*path, key))
        if isinstance(value, Mapping):
            sections += [f"\n[{name}]\n{format_toml(value, (*path, key))}"] if value else []
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            sections += [f"\n[[{name}]]\n{format_toml(entry, (*path, key))}" for entry in value]
        else:
            quoted_key = key if key.isascii() else f'"{key}"'
            lines.append(f"{quoted_key} = {json.dumps(value, ensure_ascii=False)}\n")
    return "".join([*lines, *sections])
