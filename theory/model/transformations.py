"""Transformations of a model that give an equivalent classification problem."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from theory.core.vectorization import s, t, u
from theory.model.definition import Component, Model, Population
from theory.model.kernels import Kernel


def rescale_t(model: Model, factor: sp.Expr, shift: sp.Expr = sp.S.Zero) -> Model:
    """t becomes factor · t + shift, so bandwidths grow by the positive `factor`."""
    inverse = {variable: (variable - shift) / factor for variable in (s, t)}
    start, end = (factor * x + shift for x in model.interval)
    return replace(
        _map_populations(
            model, lambda p: _map_functions(p, lambda x: x.xreplace(inverse), lambda g: g.xreplace(inverse))
        ),
        interval=(start, end),
        design=replace(model.design, density=model.design.density.xreplace(inverse)),
    )


def rescale_y(model: Model, factor: sp.Expr) -> Model:
    """The observations are multiplied by the positive `factor`."""
    return _map_populations(
        model,
        lambda p: replace(
            _map_functions(p, lambda x: factor * x, lambda g: factor**2 * g), noise_sd=factor * p.noise_sd
        ),
    )


def rescale_kernel(model: Model, factor: sp.Expr) -> Model:
    """The kernel becomes `factor` times as wide, so bandwidths shrink by it."""
    shape = model.kernel.shape.xreplace({u: u / factor})
    return replace(model, kernel=Kernel(str(shape), shape, factor * sp.Rational(model.kernel.reach)))


def swap_classes(model: Model) -> Model:
    return replace(model, populations=model.populations[::-1])


def add_to_means(model: Model, curve: sp.Expr) -> Model:
    return _map_populations(model, lambda p: replace(p, mean=p.mean + curve))


def _map_populations(model: Model, transform: Callable[[Population], Population]) -> Model:
    first, second = map(transform, model.populations)
    return replace(model, populations=(first, second))


def _map_functions(
    population: Population,
    transform_curve: Callable[[sp.Expr], sp.Expr],
    transform_covariance: Callable[[sp.Expr], sp.Expr],
) -> Population:
    covariance = population.kernel_function
    return replace(
        population,
        mean=transform_curve(population.mean),
        components=tuple(
            Component(component.variance, transform_curve(component.shape)) for component in population.components
        ),
        kernel_function=None if covariance is None else transform_covariance(covariance),
    )
