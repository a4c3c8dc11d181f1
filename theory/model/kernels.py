"""Smoothing kernels. To add a named kernel, add an entry to `KERNELS`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from theory.core.arrays import Array
from theory.core.errors import InputError, suggest_name
from theory.core.vectorization import u, vectorize_expression
from theory.integration.breakpoints import build_panel_edges, find_breakpoints
from theory.integration.quadrature import Quadrature, integrate

GAUSSIAN_REACH = 8.0
"""Beyond this many standard deviations the Gaussian kernel is below 2e-14 of its peak."""


@dataclass(frozen=True)
class Kernel:
    """A kernel K(u) that integrates to 1.

    Attributes
    ----------
    name : str
        A key of `KERNELS`, or the formula.
    shape : sympy.Expr
        An even function of u, proportional to K on its support.
    radius : sympy.Expr
        K is zero outside [−radius, radius].
    """

    name: str
    shape: sp.Expr
    radius: sp.Expr = sp.S.One

    @property
    def reach(self) -> float:
        """The half-width of the window that is summed over, in bandwidths."""
        return float(self.radius) if self.radius.is_finite else GAUSSIAN_REACH

    @property
    def kinks(self) -> tuple[float, ...]:
        """The u at which K is not smooth, the ends of a compact support included."""
        inside = find_breakpoints(self.shape, u, -self.reach, self.reach)
        return (-self.reach, *inside, self.reach) if self.radius.is_finite else inside

    @property
    def jumps(self) -> bool:
        """Whether K is discontinuous at the ends of its window."""
        return bool(self(np.array(self.reach)) > 1e-6)

    @cached_property
    def moments(self) -> Quadrature:
        """The integrals of shape, u² shape and shape²."""
        shape = vectorize_expression(self.shape, u)
        edges = build_panel_edges(-self.reach, self.reach, self.shape, variable=u)
        return integrate(lambda x: shape(x) * np.array([np.ones_like(x), x**2, shape(x)]), edges)

    @property
    def kappa2(self) -> float:
        """κ2 = ∫ u² K."""
        return float(self.moments.value[1] / self.moments.value[0])

    @property
    def kappa(self) -> float:
        """κ = ∫ K²."""
        return float(self.moments.value[2] / self.moments.value[0] ** 2)

    def __call__(self, points: Array) -> Array:
        inside = np.abs(points) <= self.reach
        return np.where(inside, vectorize_expression(self.shape, u)(points), 0.0) / self.moments.value[0]


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("epanechnikov", 1 - u**2),
        Kernel("biweight", (1 - u**2) ** 2),
        Kernel("triweight", (1 - u**2) ** 3),
        Kernel("triangular", 1 - abs(u)),
        Kernel("uniform", sp.S.One),
        Kernel("gaussian", sp.exp(-(u**2) / 2), sp.oo),
    )
}


def resolve_kernel(kernel: Kernel | str) -> Kernel:
    """Return `kernel`, looking it up in `KERNELS` if it is a name."""
    if isinstance(kernel, Kernel):
        return kernel
    if kernel not in KERNELS:
        raise InputError(f"kernel: unknown kernel '{kernel}'. {suggest_name(str(kernel), KERNELS)}")
    return KERNELS[kernel]
