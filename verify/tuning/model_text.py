"""The estimated model as a file, with a checksum by which a later run detects edits."""

import zlib
from pathlib import Path

from verify.tuning.curve_tuning import Tuning

MODEL_FILE = "model.toml"


def format_model_text(result: Tuning) -> str | None:
    if not (diagnosis := result.diagnosis):
        return None
    lines = [f"Estimated from {Path(result.data.source).name!a}."]
    lines += [f"Population {i} is the class {result.classifier.classes[k]!a}." for i, k in enumerate(result.pair)]
    text = diagnosis.estimated.toml("\n".join([*lines, *diagnosis.caveats]))
    return f"{_format_checksum_line(text.encode())}\n{text}"


def is_unmodified(model: bytes) -> bool:
    """Return whether this is an unedited result of `format_model_text`, which is safe to overwrite."""
    first, _, rest = model.partition(b"\n")
    return first == _format_checksum_line(rest).encode()


def _format_checksum_line(model: bytes) -> str:
    return f"# Written by smoothcheck tune (checksum {zlib.crc32(model):08x})."
