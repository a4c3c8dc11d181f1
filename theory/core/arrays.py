"""The types of arrays and of vectorized functions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Function = Callable[[Array], Array]
