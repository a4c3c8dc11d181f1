"""Comparison of JSON documents by key path, such as `steps[].h1.edge`."""

from pathlib import Path

DATA_DIRECTORY = Path(__file__).parent / "data"
"""Small synthetic inputs, and what release 0.2.0 produced from them. Never regenerate these with a later release."""


def collect_key_paths(value, prefix=""):
    """The path of every key in `value`. All elements of a list share the path segment `[]`."""
    key_paths = set()
    if isinstance(value, dict):
        for key, child in value.items():
            key_path = f"{prefix}.{key}" if prefix else key
            key_paths |= {key_path} | collect_key_paths(child, key_path)
    elif isinstance(value, list):
        for child in value:
            key_paths |= collect_key_paths(child, f"{prefix}[]")
    return key_paths


def assert_has_key_paths(document, expected_key_paths, source):
    """Additional keys are allowed."""
    missing = sorted(set(expected_key_paths) - collect_key_paths(document))
    if missing:
        raise AssertionError(f"{source} lacks keys that release 0.2.0 wrote: {', '.join(missing)}")
