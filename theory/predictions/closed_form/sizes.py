"""The sample sizes m, n_k and ν_k as symbols."""

from collections.abc import Callable, Collection
from dataclasses import replace

import sympy as sp

from theory.model.definition import CLASSES, Model

SIZE_NAMES = ("m", "n_0", "n_1", "m_0", "m_1")


class SymbolicSizes:
    """The symbols `m`, `n[k]` and `nu[k]` of a model.

    A size that the model file gives by a free parameter is that parameter. One that it gives by a formula is defined
    in `steps`, as ν_k always is. Any other is a new free symbol, whose value is in `values`.

    Parameters
    ----------
    model : Model
        The model whose sizes are named.
    free : collection of str or None
        The names that stay symbols; None for all.
    substitute_fixed : callable
        Replaces the parameters that are not in `free` by their definitions.
    create_symbol : callable
        Returns a symbol whose name differs from that of every parameter.
    """

    def __init__(
        self,
        model: Model,
        free: Collection[str] | None,
        substitute_fixed: Callable[[sp.Expr], sp.Expr],
        create_symbol: Callable[..., sp.Symbol],
    ) -> None:
        self._model = model
        self._free = free
        self._substitute_fixed = substitute_fixed
        self._create_symbol = create_symbol
        self.values: dict[sp.Symbol, sp.Expr] = {}
        self.steps: dict[sp.Symbol, sp.Expr] = {}
        self.m = self._define_size("m", model.design.points_formula, model.design.points)
        n_0, n_1 = (self._define_size(f"n_{k}", p.curves_formula, p.curves) for k, p in enumerate(model.populations))
        self.n = n_0, n_1
        nu_0, nu_1 = (self._define_nu(k) for k in CLASSES)
        self.nu = nu_0, nu_1

    def get_relative_nu(self) -> tuple[sp.Expr, sp.Expr]:
        """Return a pair in the ratio ν_0 : ν_1, as numbers if that ratio is constant."""
        ratio = sp.cancel((self.nu[0] / self.nu[1]).xreplace(self.steps).xreplace(self.steps))
        return (ratio, sp.S.One) if ratio.is_number else self.nu

    def _define_nu(self, k: int) -> sp.Symbol:
        """(3.1) is ν_k = n_k m_k, where m_k is the harmonic mean of the m_kj."""
        population = self._model.populations[k]
        point_count = self.m
        if population.points:
            harmonic_mean = self._model.nu(k) / population.curves
            point_count = self._define_size(f"m_{k}", population.points_formula, harmonic_mean)
        symbol = self._create_symbol(f"nu_{k}", positive=True)
        self.steps[symbol] = self.n[k] * point_count
        return symbol

    def _define_size(self, name: str, formula: sp.Expr | None, value: int | sp.Rational) -> sp.Symbol:
        definition = sp.S(value)
        if formula is not None and _is_current(self._model, formula, value):
            definition = self._substitute_fixed(formula)
        if definition.is_Symbol:
            return definition
        symbol = self._create_symbol(name, positive=True)
        if definition.is_number and (self._free is None or name in self._free):
            self.values[symbol] = definition
        else:
            self.steps[symbol] = definition
        return symbol


def drop_overridden_parameters(model: Model) -> Model:
    """Remove the parameters that only set a size which `Model.resized` has since overridden."""
    sizes = [(model.design.points_formula, model.design.points)]
    used = sp.Tuple(*model.interval, model.design.density).free_symbols
    for k, population in enumerate(model.populations):
        sizes.append((population.curves_formula, population.curves))
        sizes.append((population.points_formula, model.nu(k) / population.curves))
        used |= sp.Tuple(population.prior, population.mean, population.noise_sd, population.covariance).free_symbols
    overridden: set[sp.Symbol] = set()
    for formula, value in sizes:
        if formula is not None:
            (used if _is_current(model, formula, value) else overridden).update(formula.free_symbols)
    for _, definition in model.parameters:
        used |= definition.free_symbols
    return replace(model, parameters=tuple(entry for entry in model.parameters if entry[0] not in overridden - used))


def _is_current(model: Model, formula: sp.Expr, value: int | sp.Rational) -> bool:
    return model.bind(formula) == value
