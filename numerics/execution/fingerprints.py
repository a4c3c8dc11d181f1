"""Digests that identify a job or a task in any process."""

import dataclasses
import dis
import sys
from collections.abc import Iterator
from functools import cache, partial
from hashlib import sha256
from importlib.metadata import version
from os.path import getmtime
from pathlib import Path
from types import CellType, CodeType, FunctionType, LazyImportType, MethodType
from typing import Any, TypeVar

import numpy as np
lazy import sympy as sp

from numerics.execution.pickling import pickle_value

_PACKAGES = ("theory", "numerics", "reports", "verify")
_LIBRARIES = ("numpy", "scipy", "numba", "sympy")
_IMMUTABLE_TYPE_FLAG = 1 << 8
_CODE_ATTRIBUTES = (
    *("co_name", "co_code", "co_consts", "co_names", "co_exceptiontable", "co_flags"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_varnames", "co_freevars", "co_cellvars"),
)
_IGNORED_CLASS_ATTRIBUTES = (
    *("__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "__classdictcell__"),
    *("__slotnames__", "_abc_impl", "__annotations__", "__annotate_func__", "__annotations_cache__"),
)
"""Locations, caches and annotations, which change with no change in behaviour."""


@cache
def compute_code_fingerprint() -> bytes:
    """Return a digest of smoothcheck's source and of the versions of Python and the numerical libraries."""
    root = Path(__file__).parents[2]
    sources = sorted(path for package in _PACKAGES for path in (root / package).rglob("*.py"))
    return compute_fingerprint(
        [sys.version_info[:2], [version(name) for name in _LIBRARIES], [path.read_bytes() for path in sources]]
    )


def compute_fingerprint(value: Any) -> bytes:
    """Return a digest that differs for different values.

    A pickle is unsuitable: it also records cached properties, the order of sets, which parts are shared, a
    random id for each class of a script, and the temporary file name of each cell of a notebook.
    """
    return _Hasher().compute_digest(value)


@dataclasses.dataclass
class _Hasher:
    indices: dict[int, tuple[int, Any]] = dataclasses.field(default_factory=dict)
    """By id: the objects being hashed, and the definitions already hashed. Holding them keeps the ids unique."""
    visit_count: int = 0

    def compute_digest(self, value: Any) -> bytes:
        if id(value) in self.indices:  # a cycle, or a definition that is used again
            return sha256(f"reference {self.indices[id(value)][0]}".encode()).digest()
        self.indices[id(value)] = self.visit_count, value
        self.visit_count += 1
        digest = sha256()
        for part in self._iter_parts(value):
            digest.update(sha256(part).digest())
        if not _is_local_definition(value):
            del self.indices[id(value)]
        return digest.digest()

    def _iter_parts(self, value: Any) -> Iterator[bytes]:
        value_type = type(value)
        yield f"{value_type.__module__}.{value_type.__qualname__}".encode()
        if value is None or value_type in (bool, int, float, str, range, TypeVar):
            yield repr(value).encode()
        elif value_type is bytes:
            yield value
        elif value_type in (list, tuple):
            yield from map(self.compute_digest, value)
        elif value_type is dict:
            yield from map(self.compute_digest, value.items())
        elif value_type in (set, frozenset):
            yield from sorted(_Hasher(self.indices.copy(), self.visit_count).compute_digest(item) for item in value)
        elif value_type is np.ndarray and not value.dtype.hasobject:
            yield from (repr((value.dtype, value.shape)).encode(), value.tobytes())
        elif value_type is partial:
            yield self.compute_digest((value.func, value.args, value.keywords))
        elif value_type is MethodType:
            yield self.compute_digest((value.__func__, value.__self__))
        elif value_type is LazyImportType:
            yield self.compute_digest(value.resolve())
        elif isinstance(value, sp.Basic):
            yield sp.srepr(value).encode()
        elif source := _get_source_file(value):
            yield from (
                value.__module__.encode(),
                value.__qualname__.encode(),
                _compute_file_digest(source, getmtime(source)),
            )
        elif _is_local_definition(value):
            yield self.compute_digest(_describe_definition(value))
        elif _is_frozen_dataclass(value_type):
            yield self.compute_digest((value_type, [getattr(value, field.name) for field in dataclasses.fields(value)]))
        else:
            yield pickle_value(
                value, persistent_id=lambda part: None if part is value else self._replace_unstable(part)
            )

    def _replace_unstable(self, part: Any) -> str | None:
        """Return a digest to pickle in place of a part whose own pickle varies between processes."""
        if type(part) in (set, frozenset, TypeVar) or _is_local_definition(part) or _is_frozen_dataclass(type(part)):
            return self.compute_digest(part).hex()
        return None


def _is_local_definition(value: Any) -> bool:
    """Return whether this is code, a function or a class that no importable file defines, as in a script."""
    value_type = type(value)
    if value_type is CodeType:
        return True
    is_python_class = isinstance(value, type) and not value.__flags__ & _IMMUTABLE_TYPE_FLAG
    is_wrapper = value_type.__name__ in ("_lru_cache_wrapper", "CPUDispatcher")  # functools.cache and numba.njit
    return (value_type is FunctionType or is_python_class or is_wrapper) and not _get_source_file(value)


def _describe_definition(value: Any) -> tuple[Any, ...]:
    """Return what determines the behaviour of a local definition, without its file name and line numbers."""
    if isinstance(value, CodeType):
        return tuple(getattr(value, name) for name in _CODE_ATTRIBUTES)
    if isinstance(value, type):
        members = sorted(item for item in vars(value).items() if item[0] not in _IGNORED_CLASS_ATTRIBUTES)
        return type(value), value.__qualname__, value.__bases__, members
    if isinstance(value, FunctionType):
        names = sorted(set(_iter_global_names(value.__code__)) & value.__globals__.keys())
        used_globals = {name: value.__globals__[name] for name in names}
        closure = [_get_cell_contents(cell) for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), used_globals, closure
    return value.__wrapped__, getattr(value, "targetoptions", None)


def _iter_global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if "GLOBAL" in step.opname or "NAME" in step.opname)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_global_names(constant)


def _get_cell_contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:  # the variable is not assigned yet
        return []


def _is_frozen_dataclass(value_type: Any) -> bool:
    """Return whether the type is a frozen dataclass with default pickling."""
    options = getattr(value_type, "__dataclass_params__", None)
    return options is not None and options.frozen and value_type.__reduce__ is object.__reduce__


def _get_source_file(value: Any) -> str | None:
    """Return the file that defines a function or class, or None if it cannot be imported by name."""
    module = sys.modules.get(getattr(value, "__module__", ""))
    name = getattr(value, "__qualname__", None)
    if module is None or name is None or module.__name__ == "__main__":
        return None
    target: object = module
    for part in name.split("."):
        target = getattr(target, part, None)
    return getattr(module, "__file__", None) if target is value else None


@cache
def _compute_file_digest(path: str, modified: float) -> bytes:
    """`modified` is part of the cache key, so that a file is read again once it has changed."""
    return sha256(Path(path).read_bytes()).digest()
