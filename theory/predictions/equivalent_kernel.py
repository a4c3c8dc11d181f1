"""The local linear smoother as m → ∞ at a fixed bandwidth: an integral operator, with its boundary kernels."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from theory.core.arrays import Array, Function
from theory.core.estimates import Estimate
from theory.core.vectorization import u
from theory.integration.breakpoints import build_panel_edges
from theory.integration.quadrature import build_gauss_rule, integrate
from theory.model.kernels import Kernel


@dataclass(frozen=True)
class Windows:
    """The smooth of g at each target is Σ weights · g(points), and `gain` is m/σ² times the variance of its noise."""

    points: Array
    weights: Array
    gain: Array


def build_windows(
    kernel: Kernel, density: Function, ends: tuple[float, float], targets: Array, h: float | Array, panels: int
) -> Windows:
    """(2.3) with the sums (2.4) and (2.5) replaced by their means; each side of a window has `panels` panels.

    `h` is one bandwidth, or one for each target.
    """
    h = np.reshape(h, (-1, 1))
    unit_nodes, unit_weights = build_gauss_rule(np.linspace(0, 1, panels + 1), 8)
    sides = np.clip(np.subtract(ends, targets[:, None]), -kernel.reach * h, kernel.reach * h)[..., None]
    offsets = (sides * unit_nodes).reshape(len(targets), -1)
    points = targets[:, None] + offsets
    masses = (np.abs(sides) * unit_weights).reshape(offsets.shape) * density(points)
    kernel_values = kernel(offsets / h)
    s0, s1, s2 = ((kernel_values * masses * offsets**power).sum(axis=1, keepdims=True) for power in range(3))
    equivalent = kernel_values * (s2 - s1 * offsets) / (s2 * s0 - s1**2)
    return Windows(points, equivalent * masses, (equivalent**2 * masses).sum(axis=1))


@dataclass(frozen=True)
class BoundaryConstants:
    """What one end adds, per bandwidth, to the integral of the kernel's second moment (β_K) and of κ (γ_K)."""

    beta: Estimate
    gamma: Estimate


@lru_cache(maxsize=16)
def compute_boundary_constants(kernel: Kernel) -> BoundaryConstants:
    def integrate_excess(panels: int) -> Array:
        targets, weights = build_gauss_rule(np.linspace(0, kernel.reach, panels + 1), 8)
        windows = build_windows(kernel, np.ones_like, (0, np.inf), targets, 1, panels)
        second_moment = (windows.weights * (windows.points - targets[:, None]) ** 2).sum(axis=1)
        return np.array([second_moment - kernel.kappa2, windows.gain - kernel.kappa]) @ weights

    fine = integrate_excess(32)
    return BoundaryConstants(
        *map(Estimate, fine.tolist(), (2 * np.abs(fine - integrate_excess(16)) + 1e-12).tolist(), strict=True)
    )


@lru_cache(maxsize=16)
def build_transfer_function(kernel: Kernel) -> Function:
    """ω ↦ ∫ K(u) cos ωu du: the factor by which smoothing with bandwidth 1 scales a wave."""
    frequencies = np.linspace(0, 20 / np.sqrt(kernel.kappa2), 801)
    edges = build_panel_edges(-kernel.reach, kernel.reach, kernel.shape, variable=u)
    nodes, weights = build_gauss_rule(integrate(kernel, edges, rtol=1e-6).edges, 8)
    factors = np.cos(np.outer(frequencies, nodes)) @ (weights * kernel(nodes))
    return lambda w: np.interp(w, frequencies, factors, right=0.0)
