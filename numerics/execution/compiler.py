"""Just-in-time compilation of loops, without the GIL and with a disk cache."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, Protocol, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import is_jitted


class Compiler(Protocol):
    def __call__[Loop: Callable[..., object]](self, loop: Loop) -> Loop: ...


def build_compiler(*fastmath_flags: str) -> Compiler:
    """Return a decorator that compiles a loop with the given LLVM fast-math flags."""
    jit = partial(njit, nogil=True, error_model="numpy", fastmath=set(fastmath_flags), no_cfunc_wrapper=True)

    def compile_loop[Loop: Callable[..., object]](loop: Loop) -> Loop:
        dispatcher = jit()(loop)
        if is_jitted(dispatcher):  # not under NUMBA_DISABLE_JIT
            with suppress(RuntimeError):  # neither the install nor the user's cache directory is writable
                cast(Any, dispatcher)._cache = _DependencyAwareCache(loop, dispatcher.targetoptions)
        return cast(Loop, dispatcher)

    return compile_loop


class _DependencyAwareCache(FunctionCache):
    """numba compiles callees and global constants into a function, but keys its cache on the function's file alone."""

    def __init__(self, loop: Callable[..., object], options: dict[str, Any]) -> None:
        super().__init__(loop)
        self._options = options

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(sig, codegen), _compute_dependency_digest(self._py_func, self._options)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk only costs another compilation
            super().save_overload(sig, data)


def _compute_dependency_digest(loop: Callable[..., object], options: dict[str, Any]) -> str:
    # numba's implementations of NumPy's functions depend on NumPy's version.
    parts = _iter_dependencies((loop, options, np.__version__), (), set())
    return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()


def _iter_dependencies(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[bytes]:
    """Yield the source files and the constants that `value` reaches. `names` are the attributes that may be read."""
    children: Any = ()
    if isinstance(value, LazyImportType):
        children = [value.resolve()]
    elif is_jitted(value):
        children = value.py_func, value.targetoptions
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        names = tuple(_iter_names(value.__code__))
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        children = [value.__code__, value.__defaults__, *cells, *map(value.__globals__.get, names)]
    elif isinstance(value, CodeType):
        source = Path(value.co_filename)
        yield source.read_bytes() if source.is_file() else value.co_code
    elif isinstance(value, ModuleType) and value is not np and (value, names) not in seen:
        seen.add((value, names))
        children = map(vars(value).get, names)
    elif isinstance(value, tuple):
        children = value
    elif isinstance(value, dict):
        children = value.items()
    elif isinstance(value, set):
        children = sorted(map(repr, value))
    elif isinstance(value, np.ndarray | np.generic):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(
        value, int | float | complex | str | bytes | type | np.dtype | np.ufunc | BuiltinFunctionType | None
    ):
        yield repr((value, getattr(value, "_fields", None))).encode()
    for child in children:
        yield from _iter_dependencies(child, names, seen)


def _iter_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)
