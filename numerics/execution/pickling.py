"""Pickling of objects that other threads are using, and of local functions that refer to a lazy import."""

import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from io import BytesIO
from operator import getitem
from types import LazyImportType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LazyImportType):
            return getitem, ([value.resolve()], 0)
        if is_dataclass(kind := type(value)) and kind.__reduce__ is object.__reduce__:
            # A copy of its attributes: pickle fails if a thread fills in a cached property meanwhile.
            attributes = getattr(value, "__dict__", {})
            return tuple(x.copy() if x is attributes else x for x in value.__reduce_ex__(self.proto))
        return super().reducer_override(value)


class _CheckpointPickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and getattr(sys.modules["__main__"], value.__qualname__, None) is value:
            return NotImplemented  # by name; a copy would be a different class in the next run of the script
        return super().reducer_override(value)


def pickle_value(value: Any, *, persistent_id: Callable[[Any], str | None] | None = None) -> bytes:
    pickler = _Pickler(buffer := BytesIO())
    if persistent_id:
        pickler.persistent_id = persistent_id
    pickler.dump(value)
    return buffer.getvalue()


def pickle_for_checkpoint(value: Any) -> bytes:
    """Pickle for a later run of the same script or notebook, which defines its classes again."""
    _CheckpointPickler(buffer := BytesIO()).dump(value)
    return buffer.getvalue()
