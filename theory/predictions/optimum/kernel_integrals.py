"""The kernel's constants in the terms beyond (3.8) that set a bandwidth's rate."""

from functools import cached_property, lru_cache

import numpy as np

from theory.core.arrays import Array
from theory.model.designs import compute_midpoints
from theory.model.kernels import Kernel

_CELL_COUNT = 1000


class KernelIntegrals:
    """Midpoint sums, accurate to about 1e-4."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._step = 2 * kernel.reach / _CELL_COUNT
        u = kernel.reach * (2 * compute_midpoints(_CELL_COUNT) - 1)
        heights = kernel(u)
        self._lags = self._step * np.arange(1 - _CELL_COUNT, _CELL_COUNT)
        self._convolution = self._step * np.convolve(heights, heights)
        # Q: how a point's weight in ∫ĝ responds to a local excess of points, through (2.4) and (2.5).
        self._response = self._convolution - self._step * np.convolve(u * heights, u * heights) / kernel.kappa2

    @property
    def random_weight_variance(self) -> float:
        """∫Q², with Q = K ∗ K − (uK) ∗ (uK)/κ2."""
        return float(self._step * self._response @ self._response)

    @property
    def jittered_weight_variance(self) -> float:
        """∫Q′²."""
        return float((np.diff(self._response, prepend=0, append=0) ** 2).sum() / self._step)

    @cached_property
    def end_weight_variance(self) -> float:
        """∫(a − 1)² beside one end, where a(x) is the weight of the point x in ∫ĝ."""
        step = self._kernel.reach / 100.5
        points = step * (np.arange(400) + 0.5)
        offsets = points - points[:, None]
        heights = self._kernel(offsets)
        s0, s1, s2 = ((heights * offsets**power).sum(axis=1, keepdims=True) for power in range(3))
        weights = (heights * (s2 - s1 * offsets) / (s2 * s0 - s1**2)).sum(axis=0)
        return float(step * ((weights[:200] - 1) ** 2).sum())

    def compute_mean_distance(self, power: float) -> float:
        """E|U − U′|^power for independent U and U′ with density K."""
        return float(self._step * self._convolution @ np.abs(self._lags) ** power)

    def compute_overlap(self, h: float, h1: float) -> float:
        """R(h, h1) = ∫(K_h ∗ K_h1)²."""
        narrow, wide = sorted((h, h1))
        heights: Array = np.interp(self._lags * narrow / wide, self._lags, self._convolution)
        return float(self._step * self._convolution @ heights / wide)


get_kernel_integrals = lru_cache(maxsize=8)(KernelIntegrals)
