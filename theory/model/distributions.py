"""Distributions of the scores and the noise. To add one, add an entry to `DISTRIBUTIONS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, sqrt

import numpy as np
import sympy as sp
from numpy.typing import NDArray
lazy from scipy.special import ndtr, spherical_jn

from theory.core.arrays import Array, Function
from theory.core.vectorization import u

type Transforms = tuple[NDArray[np.inexact], NDArray[np.inexact]]
"""E exp(iωZ) and E Z exp(iωZ)."""


@dataclass(frozen=True)
class Distribution:
    """A distribution with mean 0 and variance 1.

    Attributes
    ----------
    name : str
        Its name in a model file.
    density : sympy.Expr
        The density on `support`, as a function of u.
    draw : callable
        `draw(rng, shape)` returns an array of independent samples.
    cdf : callable
        The vectorized distribution function.
    transforms : callable
        Maps ω to E exp(iωZ) and E Z exp(iωZ).
    support : tuple of float
        The ends of the support.
    symmetric : bool
        Whether Z and −Z have the same distribution.
    """

    name: str
    density: sp.Expr = field(compare=False, repr=False)
    draw: Callable[[np.random.Generator, tuple[int, ...]], Array] = field(compare=False, repr=False)
    cdf: Function = field(compare=False, repr=False)
    transforms: Callable[[Array], Transforms] = field(compare=False, repr=False)
    support: tuple[float, float] = (-inf, inf)
    symmetric: bool = True

    def __reduce__(self) -> tuple[Callable[[str], Distribution], tuple[str]]:
        return _get_distribution, (self.name,)


def _get_distribution(name: str) -> Distribution:
    return DISTRIBUTIONS[name]


def _compute_normal_cdf(x: Array) -> Array:
    return ndtr(x)


def _compute_uniform_transforms(w: Array) -> Transforms:
    return np.sinc(sqrt(3) * w / np.pi), 1j * sqrt(3) * np.sign(w) * spherical_jn(1, sqrt(3) * np.abs(w))


def _compute_exponential_transforms(w: Array) -> Transforms:
    characteristic = np.exp(-1j * w) / (1 - 1j * w)
    return characteristic, characteristic * 1j * w / (1 - 1j * w)


DISTRIBUTIONS = {
    distribution.name: distribution
    for distribution in (
        Distribution(
            "gaussian",
            sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi),
            lambda rng, shape: rng.standard_normal(shape),
            _compute_normal_cdf,
            lambda w: (np.exp(-(w**2) / 2), 1j * w * np.exp(-(w**2) / 2)),
        ),
        Distribution(
            "uniform",
            1 / sp.sqrt(12),
            lambda rng, shape: rng.uniform(-sqrt(3), sqrt(3), shape),
            lambda x: np.clip(0.5 + x / sqrt(12), 0, 1),
            _compute_uniform_transforms,
            support=(-sqrt(3), sqrt(3)),
        ),
        Distribution(
            "laplace",
            sp.exp(-sp.sqrt(2) * abs(u)) / sp.sqrt(2),
            lambda rng, shape: rng.laplace(0, 1 / sqrt(2), shape),
            lambda x: 0.5 - np.sign(x) * np.expm1(-sqrt(2) * np.abs(x)) / 2,
            lambda w: (1 / (1 + w**2 / 2), 1j * w / (1 + w**2 / 2) ** 2),
        ),
        Distribution(
            "exponential",
            sp.exp(-u - 1),
            lambda rng, shape: rng.standard_exponential(shape) - 1,
            lambda x: -np.expm1(-np.maximum(x + 1, 0)),
            _compute_exponential_transforms,
            support=(-1, inf),
            symmetric=False,
        ),
    )
}
GAUSSIAN = DISTRIBUTIONS["gaussian"]
