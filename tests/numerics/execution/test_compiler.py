import errno
import sys
from importlib import import_module

import pytest
from numba.core.caching import CacheImpl, IndexDataCacheFile

from numerics.execution.compiler import build_compiler


def test_loops_run_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    double = build_compiler()(lambda x: 2 * x)
    assert double(3) == 6
    assert double.signatures


SOURCES = {
    "constants.py": "import numpy as np\nSCALE = 2\nTABLE = np.array([10.0])\nOFFSET = 100\n",
    "callee.py": """
from constants import SCALE
from numerics.execution.compiler import build_compiler

@build_compiler()
def scale(x):
    return SCALE * x + 0
""",
    "caller.py": """
import constants
from callee import scale
from constants import TABLE
from numerics.execution.compiler import build_compiler

@build_compiler()
def compute(x):
    return scale(x) + TABLE[0] + constants.OFFSET
""",
}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("callee.py", "+ 0", "+ 5", 117),
        ("constants.py", "SCALE = 2", "SCALE = 3", 113),
        ("constants.py", "10.0", "20.0", 122),
        ("constants.py", "100", "200", 212),
    ],
)
def test_cache_is_reused_until_a_dependency_in_another_file_changes(tmp_path, monkeypatch, name, old, new, expected):
    def import_and_call():
        try:
            compute = import_module("caller").compute
            return compute(1), compute.stats.cache_hits.total()
        finally:
            for file_name in SOURCES:
                del sys.modules[file_name.removesuffix(".py")]

    for file_name, source in SOURCES.items():
        (tmp_path / file_name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert [import_and_call(), import_and_call()] == [(112, 0), (112, 1)]
    (tmp_path / name).write_text(SOURCES[name].replace(old, new))
    assert import_and_call() == (expected, 0)


def test_loops_run_when_the_disk_is_full(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", fail)
    assert build_compiler()(lambda x: 3 * x)(2) == 6
