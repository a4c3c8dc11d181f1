"""Settings for a process that smoothcheck owns: a command or a worker. They are never applied to a user's process."""

import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def prepare_process() -> None:
    # The collector would scan sympy's objects repeatedly while they are imported.
    gc.set_threshold(200_000, 50, 100)
    # Parallelism is by task. Idle OpenBLAS threads would spin on the cores that other workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Figures only go to files. matplotlib fails on import if this names a missing backend, as Jupyter's value can.
    os.environ["MPLBACKEND"] = "agg"
    if platform.libc_ver()[0] == "glibc":
        # malloc would return each large temporary array to the system, and page faults would take a tenth of a check.
        for option, megabytes in ((_M_TRIM_THRESHOLD, 256), (_M_TOP_PAD, 64), (_M_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
