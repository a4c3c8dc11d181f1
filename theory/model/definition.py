"""The model of section 2.1: two populations of curves, where they are observed, and the kernel."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import sympy as sp

from theory.core.arguments import check_count
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.core.vectorization import s, t, vectorize_expression
from theory.integration.breakpoints import build_panel_edges
from theory.model.designs import Design, PointDistribution, build_point_distribution
from theory.model.distributions import GAUSSIAN, Distribution
from theory.model.kernels import Kernel

MAX_POINTS = 1_000_000
MAX_CURVES = 10**12
CLASSES = (0, 1)
_MAX_EXACT_TERMS = 20
"""A sum of more distinct 1/m_kj is rounded, because its exact denominator grows exponentially."""


@dataclass(frozen=True)
class Component:
    """One term variance · shape(s) shape(t) of a covariance.

    Attributes
    ----------
    variance : sympy.Expr
        The variance of the score.
    shape : sympy.Expr
        A function of t, which need not be normalized.
    """

    variance: sp.Expr
    shape: sp.Expr


@dataclass(frozen=True)
class Population:
    """The distribution and the training sample size of class k.

    Attributes
    ----------
    prior : sympy.Expr
        π_k.
    curves : int
        n_k, the number of training curves.
    mean : sympy.Expr
        μ_k, a function of t.
    noise_sd : sympy.Expr
        σ_εk, the standard deviation of the noise.
    components : tuple of Component
        The terms of G_k, if `kernel_function` is None.
    kernel_function : sympy.Expr or None
        G_k as a function of s and t.
    points : tuple of int
        The m_kj of the training curves, repeated cyclically. If empty, every curve has the design's m.
    scores, noise : Distribution
        The standardized distributions of the components' scores and of the noise.
    curves_formula, points_formula : sympy.Expr or None
        n_k and a common m_kj as functions of the parameters.
    """

    prior: sp.Expr
    curves: int
    mean: sp.Expr
    noise_sd: sp.Expr
    components: tuple[Component, ...] = ()
    kernel_function: sp.Expr | None = None
    points: tuple[int, ...] = ()
    scores: Distribution = GAUSSIAN
    noise: Distribution = GAUSSIAN
    curves_formula: sp.Expr | None = field(default=None, compare=False, repr=False)
    points_formula: sp.Expr | None = field(default=None, compare=False, repr=False)

    @property
    def covariance(self) -> sp.Expr:
        """G_k(s, t), from `kernel_function` or `components`."""
        if self.kernel_function is not None:
            return self.kernel_function
        return _sum_components(self.components)


@dataclass(frozen=True)
class Model:
    """Two populations of curves, their design, and the smoothing kernel.

    Construct one with `load_model` or `build_model`, which validate it. Expressions keep their parameters as symbols;
    `bind`, `evaluate_number` and `build_function` substitute the values.

    Attributes
    ----------
    interval : tuple of sympy.Expr
        The two ends of I.
    populations : tuple of Population
        Class 0 and class 1.
    design : Design
        The number and the distribution of the observation points.
    kernel : Kernel
        The smoothing kernel, with the values of its parameters already substituted.
    parameters : tuple of (sympy.Symbol, sympy.Expr)
        Each parameter and its value, which may use the parameters before it.
    mean_estimator : {"average", "pooled"}
        The estimator (2.8), or the ratio of sums of Remark 2.
    name : str
        The label in reports. Equality ignores it.
    kernel_parameters : tuple of sympy.Symbol
        The parameters on which the kernel depends.
    smoother : Smoother or None
        Replaces the local linear smoother. The theory has no expansion for it, and a model file cannot store it.
    noise_model : NoiseModel or None
        Replaces white noise, with the same limitations.

    Examples
    --------
    >>> from theory import load_model
    >>> model = load_model("random_design")
    >>> model.priors
    (0.7, 0.3)
    >>> model.resized(points=400, curves=(50, 100)).nus
    (20000.0, 40000.0)
    """

    interval: tuple[sp.Expr, sp.Expr]
    populations: tuple[Population, Population]
    design: Design
    kernel: Kernel
    parameters: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    mean_estimator: str = "average"
    name: str = field(default="model", compare=False)
    kernel_parameters: tuple[sp.Symbol, ...] = field(default=(), compare=False, repr=False)
    smoother: Any = field(default=None, compare=False, repr=False)
    noise_model: Any = field(default=None, compare=False, repr=False)
    _identity: object = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        # A user's object may be unhashable or mutable, or define a loose __eq__. A model that holds one is equal
        # only to itself, so it never shares a cache entry.
        if self.smoother is not None or self.noise_model is not None:
            object.__setattr__(self, "_identity", object())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would otherwise print every hidden field, over some fifty lines."""
        printer.text(repr(self))

    def bind(self, expression: sp.Expr) -> sp.Expr:
        """Return `expression` with the values of the parameters substituted."""
        return _bind_parameters(expression, self.parameters)

    def evaluate_number(self, expression: sp.Expr) -> float:
        return _to_float(self.bind(expression))

    def build_function(self, expression: sp.Expr, *variables: sp.Symbol) -> Callable[..., Array]:
        """Return `expression` as a NumPy function of `variables`, by default of t."""
        return vectorize_expression(self.bind(expression), *(variables or (t,)))

    @property
    def ends(self) -> tuple[float, float]:
        return self.evaluate_number(self.interval[0]), self.evaluate_number(self.interval[1])

    @property
    def length(self) -> float:
        return self.ends[1] - self.ends[0]

    @property
    def bandwidth_unit(self) -> float:
        """The interval's length, scaled so that a fraction of it smooths as much as under the Epanechnikov kernel."""
        return self.length * math.sqrt(0.2 / self.kernel.kappa2)

    @property
    def difference(self) -> sp.Expr:
        """δ = μ1 − μ0."""
        return self.populations[1].mean - self.populations[0].mean

    @property
    def priors(self) -> tuple[float, ...]:
        return tuple(self.evaluate_number(population.prior) for population in self.populations)

    @property
    def curves(self) -> tuple[int, int]:
        """n_0 and n_1."""
        return self.populations[0].curves, self.populations[1].curves

    @property
    def noise_variances(self) -> tuple[float, ...]:
        return tuple(self.evaluate_number(population.noise_sd) ** 2 for population in self.populations)

    @property
    def nus(self) -> tuple[float, ...]:
        """ν_0 and ν_1, which `nu` gives exactly."""
        return tuple(float(self.nu(k)) for k in CLASSES)

    @property
    def has_gaussian_scores(self) -> bool:
        return all(population.scores == GAUSSIAN for population in self.populations)

    @property
    def is_gaussian(self) -> bool:
        return self.has_gaussian_scores and all(population.noise == GAUSSIAN for population in self.populations)

    @property
    def pooling_adds_noise(self) -> bool:
        """Whether the mean is Remark 2's ratio of sums, on points that make its weights random."""
        return self.mean_estimator == "pooled" and self.design.kind == "random"

    @property
    def point_distribution(self) -> PointDistribution:
        return build_point_distribution(self.bind(self.design.density), *self.ends)

    @property
    def extent(self) -> tuple[float, float]:
        """The range of the observation points: the interval, extended if jittered points may leave it."""
        min_point_count = min(min((self.design.points, *population.points)) for population in self.populations)
        return self.point_distribution.compute_extent(self.design, min_point_count)

    @property
    def edges(self) -> Array:
        """Panels on each of which the means, the covariances and the density are smooth."""
        expressions = [self.design.density]
        for population in self.populations:
            expressions += [population.mean, population.covariance]
        return build_panel_edges(*self.ends, *map(self.bind, expressions))

    def get_training_points(self, k: int) -> dict[int, int]:
        """Return the number of training curves of class k for each point count m_kj."""
        population = self.populations[k]
        cycle = population.points or (self.design.points,)
        cycle_count, remainder = divmod(population.curves, len(cycle))
        counts: dict[int, int] = {}
        for index, points in enumerate(cycle[: population.curves]):
            counts[points] = counts.get(points, 0) + cycle_count + (index < remainder)
        return counts

    def nu(self, k: int) -> sp.Rational:
        """ν_k = n_k² / Σ_j 1/m_kj, (3.1)."""
        counts = self.get_training_points(k)
        if len(counts) <= _MAX_EXACT_TERMS:
            harmonic_sum = sum(sp.Rational(count, points) for points, count in counts.items())
        else:
            harmonic_sum = sp.Rational(math.fsum(count / points for points, count in counts.items()))
        return self.populations[k].curves ** 2 / harmonic_sum

    def replace_populations(self, **changes: Any) -> Model:
        """Return a copy with `changes` applied to the fields of both populations."""
        first, second = (replace(population, **changes) for population in self.populations)
        return replace(self, populations=(first, second))

    def resized(self, *, points: int | None = None, curves: int | Iterable[int] | None = None) -> Model:
        """Return a copy with other sample sizes.

        Parameters
        ----------
        points : int, optional
            m, the number of points on a curve. Any m_kj are scaled in proportion.
        curves : int or pair of int, optional
            n_k, the number of training curves in both classes or in each.

        Returns
        -------
        Model
            The copy. An omitted size is unchanged.

        Raises
        ------
        InputError
            If a size is not an integer within the limits of a model file.

        Examples
        --------
        >>> from theory import load_model
        >>> load_model("regime_i").resized(curves=10).curves
        (10, 10)
        """
        points = self.design.points if points is None else check_count("points", points, 2, MAX_POINTS)
        sizes = tuple(curves) if isinstance(curves, Iterable) and not isinstance(curves, str) else (curves, curves)
        if len(sizes) != len(CLASSES):
            raise InputError(f"curves: give one number, or one for each of the two classes, not {len(sizes)}")
        first, second = (
            replace(
                population,
                curves=population.curves if size is None else check_count("curves", size, 1, MAX_CURVES),
                points=tuple(max(2, round(m * points / self.design.points)) for m in population.points),
            )
            for population, size in zip(self.populations, sizes, strict=True)
        )
        return replace(self, design=replace(self.design, points=points), populations=(first, second))


def list_extensions(model: Model) -> list[str]:
    """Return a phrase such as "the smoother X" for each of `model.smoother` and `model.noise_model` that is set."""
    extensions = {"smoother": model.smoother, "noise model": model.noise_model}
    return [f"the {role} {type(value).__name__}" for role, value in extensions.items() if value is not None]


def require_known_expansion(model: Model) -> None:
    """Raise InputError if the model has its own smoother or noise model, which the theory does not cover."""
    if extensions := list_extensions(model):
        raise InputError(f"no expansion is known for {' and '.join(extensions)}; its actual error is still available")


@lru_cache(maxsize=64)
def _sum_components(components: tuple[Component, ...]) -> sp.Expr:
    return sp.Add(
        *(component.variance * component.shape.xreplace({t: s}) * component.shape for component in components)
    )


@lru_cache(maxsize=1024)
def _bind_parameters(expression: sp.Expr, parameters: tuple[tuple[sp.Symbol, sp.Expr], ...]) -> sp.Expr:
    for symbol, value in reversed(parameters):  # a value may use the parameters before it
        expression = expression.xreplace({symbol: value})
    return expression


_to_float = lru_cache(maxsize=1024)(float)
