"""The compiler options and the index type of the smoother's loops."""

import numpy as np
from numpy.typing import NDArray

from numerics.execution.compiler import build_compiler

type Indices = NDArray[np.uintp]
"""Unsigned, so that numba omits the check for negative indices."""

compile_loop = build_compiler("contract")
