"""Theorem 1 for a model in closed form, with its parameters left free."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import sympy as sp

from theory.core.arguments import validate_arguments
from theory.core.estimates import Estimate, Pair
from theory.core.vectorization import u
from theory.model.definition import CLASSES, Model
from theory.model.distributions import GAUSSIAN
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.formulas import (
    CORRECTED,
    PRINTED,
    ClassTerms,
    Integrals,
    Overall,
    compute_class_terms,
    compute_overall_terms,
)
from theory.predictions.closed_form.conditions import ImplicitCondition, ParameterDomain
from theory.predictions.closed_form.exact_integrals import MAX_INLINE_SIZE, ExactIntegrals
from theory.symbolic.definite import ClosedForm, evaluate_numerically
from theory.symbolic.simplification import factor_expression, measure_size
lazy from theory.predictions.closed_form.optimum import express_optimum

_DIGITS = 40
_NAME_COST = 4
"""Symbols by which a formula in the parameters may be longer than one in b_1 and τ_k, and still be preferred."""


@dataclass(frozen=True)
class SymbolicConstants:
    """The constants of Theorem 1 as a sequence of definitions. The properties give them fully substituted.

    Attributes
    ----------
    steps : mapping
        Defines each symbol by the parameters, the sizes and the earlier symbols: first ν_k and the `integrals`, then
        b_k, τ_k, α_k and so on.
    integrals : mapping
        The closed form of each long or unevaluated integral, by its symbol.
    numerical : mapping
        The value of each symbol that has no closed form, as under a sum of several non-Gaussian scores.
    conditions : tuple of sympy relations
        The conditions on the parameters under which the model is valid and the formulas hold.
    implicit_conditions : tuple of ImplicitCondition
        Further conditions that could not be reduced to relations.
    parameters : mapping
        The value of each free parameter.
    formula_inputs : Integrals
        The model's integrals, in the parameters and the symbols of `integrals`.
    symbols : mapping
        The symbol of each name, such as "c_01".
    sizes : mapping
        The value of each free size that is not among the `parameters`.
    m, n, nu : sympy.Symbol
        The symbols of the sample sizes; `n` and `nu` by class.
    printed : bool
        Whether these are the formulas as the paper prints them.
    """

    steps: Mapping[sp.Symbol, sp.Expr]
    integrals: Mapping[sp.Symbol, ClosedForm]
    numerical: Mapping[sp.Symbol, float]
    conditions: tuple[sp.Basic, ...]
    parameters: Mapping[sp.Symbol, sp.Expr]
    formula_inputs: Integrals[sp.Expr]
    symbols: Mapping[str, sp.Symbol] = field(repr=False)
    sizes: Mapping[sp.Symbol, sp.Expr]
    m: sp.Symbol
    n: Pair[sp.Symbol]
    nu: Pair[sp.Symbol]
    implicit_conditions: tuple[ImplicitCondition, ...]
    printed: bool
    _express_optimum: Callable[[], list[sp.Expr | None]] = field(repr=False, compare=False)

    @cached_property
    def optimum(self) -> dict[str, sp.Expr | None]:
        """The best "h" and "h1" as m and n grow together, in the symbols of `steps`; None if `printed`."""
        return dict(zip(("h", "h1"), [None, None] if self.printed else self._express_optimum(), strict=True))

    @property
    def optimal_h(self) -> sp.Expr | None:
        """The best h in the parameters and the sizes: a formula if it shrinks, and else its limit."""
        return None if self.optimum["h"] is None else self.expand_definitions(self.optimum["h"])

    @property
    def optimal_h1(self) -> sp.Expr | None:
        """The same for h1."""
        return None if self.optimum["h1"] is None else self.expand_definitions(self.optimum["h1"])

    @cached_property
    def _expanded_steps(self) -> dict[sp.Symbol, sp.Expr]:
        expanded: dict[sp.Symbol, sp.Expr] = {}
        for symbol, step in self.steps.items():
            expanded[symbol] = step.xreplace(expanded)
        return expanded

    def expand_definitions(self, expression: sp.Expr) -> sp.Expr:
        """An expression in the symbols of `steps`, in the parameters and the sizes alone."""
        return expression.xreplace(self._expanded_steps)

    def substitute_all(self, name: str) -> sp.Expr:
        """A constant such as "c_01" in the parameters alone: the `sizes`, which only "dbar" has, take their values."""
        return self.expand_definitions(self.symbols[name]).xreplace(self.sizes)

    @property
    def classes(self) -> Pair[ClassTerms[sp.Expr]]:
        first, second = (
            ClassTerms(
                b=self.substitute_all(f"b_{k}"),
                tau=self.substitute_all(f"tau_{k}"),
                alpha=self.substitute_all(f"alpha_{k}"),
                c=self.substitute_all(f"c_{k}"),
                c1=self.substitute_all(f"c_{k}1"),
                d=(self.substitute_all(f"d_{k}0"), self.substitute_all(f"d_{k}1")),
                u=self.substitute_all(f"u_{k}"),
            )
            for k in CLASSES
        )
        return first, second

    @property
    def limit(self) -> Pair[sp.Expr]:
        return self.substitute_all("L_0"), self.substitute_all("L_1")

    @property
    def overall(self) -> Overall[sp.Expr]:
        return Overall(self.substitute_all("cbar"), self.substitute_all("cbar_1"), self.substitute_all("dbar"))

    @property
    def expansion(self) -> Pair[sp.Expr]:
        """(3.8) for each class, in the sizes, `symbols["h"]` and `symbols["h_1"]`. err_k0 stays a symbol."""
        return self.expand_definitions(self.symbols["err_0"]), self.expand_definitions(self.symbols["err_1"])

    @property
    def overall_expansion(self) -> sp.Expr:
        """(3.10)."""
        return self.expand_definitions(self.symbols["err"])

    @cached_property
    def values(self) -> dict[sp.Symbol, sp.Expr]:
        """The number that each symbol stands for at the model's own parameters and sizes."""
        values = {**self.parameters, **self.sizes}
        values |= {symbol: sp.Float(value) for symbol, value in self.numerical.items()}
        for symbol, step in self.steps.items():
            if symbol in self.integrals and not self.integrals[symbol].is_closed:
                values[symbol] = sp.Float(self.integrals[symbol].value.value, _DIGITS)
            else:
                values[symbol] = step.xreplace(values).evalf(_DIGITS)
        return values

    def value(self, expression: sp.Expr) -> float:
        """The number at the model's own parameters and sizes, with each unevaluated integral taken from quadrature."""
        named = {form.expression: self.values[symbol] for symbol, form in self.integrals.items()}
        return evaluate_numerically(expression.xreplace(named), self.values)


@validate_arguments
def symbolic_constants(
    model: Model, *, printed: bool = False, free: Collection[str] | None = None
) -> SymbolicConstants:
    """Compute the constants of Theorem 1 in closed form.

    Parameters
    ----------
    model : Model
    printed : bool
        Use the theorem as the paper prints it, without the corrections.
    free : collection of str, optional
        The parameters and sizes that stay symbols; by default all. The others take their values.

    Returns
    -------
    SymbolicConstants

    Raises
    ------
    InputError
        If `centroid_constants` raises it, or a name in `free` is unknown.

    Examples
    --------
    >>> from theory import load_model
    >>> constants = symbolic_constants(load_model("two_parameters"), free=["r"])
    >>> constants.overall.c1.free_symbols
    {r}
    """
    builder = _DefinitionBuilder(model, printed, free)
    for k in CLASSES:
        builder.define_class(k)
    builder.define_expansions()
    exact = builder.exact
    sizes = exact.sizes
    domain = ParameterDomain(model, exact.values, exact.substitute_fixed)
    for k in CLASSES:
        domain.require_positive_tau(builder.symbols[f"tau_{k}"], exact.formula_inputs.spread[k], builder.has_parameters)
    return SymbolicConstants(
        steps=sizes.steps | {symbol: form.expression for symbol, form in exact.named.items()} | builder.steps,
        integrals=exact.named,
        numerical=builder.numerical,
        conditions=domain.simplify_relations(exact.conditions),
        parameters=exact.values,
        formula_inputs=exact.formula_inputs,
        symbols=builder.symbols,
        sizes=sizes.values,
        m=sizes.m,
        n=sizes.n,
        nu=sizes.nu,
        implicit_conditions=tuple(domain.implicit),
        printed=printed,
        _express_optimum=partial(express_optimum, model, exact, builder.symbols),
    )


class _DefinitionBuilder:
    """Collects the definitions of the symbols, in dependency order."""

    def __init__(self, model: Model, printed: bool, free: Collection[str] | None) -> None:
        self.model = model
        self.printed = printed
        self.numeric_constants = centroid_constants(model, printed=printed)
        self.exact = ExactIntegrals(model, free)
        integrals = self.exact.formula_inputs
        variant = PRINTED if printed else CORRECTED
        terms = [compute_class_terms(integrals, k, sp, variant) for k in CLASSES]
        self.symbols = {name: self.exact.get_symbol(name, positive=True) for name in ("h", "h_1", "err_00", "err_10")}
        self.steps: dict[sp.Symbol, sp.Expr] = {}
        self.numerical: dict[sp.Symbol, float] = {}
        b = [self.define(f"b_{k}", terms[k].b) for k in CLASSES]
        tau = [self.define(f"tau_{k}", self._simplify_root(terms[k].tau ** 2)) for k in CLASSES]
        first, second = (tau[k] ** 2 * integrals.spread[k] / terms[k].tau ** 2 for k in CLASSES)
        weighted = min(
            integrals.weighted_separation,
            b[1] * factor_expression(integrals.weighted_separation / integrals.separation),
            key=measure_size,
        )
        named = replace(integrals, separation=b[1], spread=(first, second), weighted_separation=weighted)
        self.terms = [(terms[k], compute_class_terms(named, k, sp, variant)) for k in CLASSES]

    def _simplify_root(self, square: sp.Expr) -> sp.Expr:
        """Without |x| where the conditions already say that x is positive."""
        root = sp.sqrt(sp.factor_terms(factor_expression(square), clear=False))
        return root.replace(sp.Abs, lambda x: x if (x > 0) in self.exact.conditions else abs(x))

    def _divide_by_alpha(self, k: int, constant: Callable[[ClassTerms[sp.Expr]], sp.Expr]) -> sp.Expr:
        """In the parameters if that is short, and else with b_1 and τ_k by name."""
        plain, named = (constant(terms) / terms.alpha for terms in self.terms[k])
        named = factor_expression(named)
        return min(factor_expression(plain), named, key=lambda x: measure_size(x) + _NAME_COST * (x is named))

    def define(self, name: str, value: sp.Expr | Estimate) -> sp.Symbol:
        symbol = self.symbols[name] = self.exact.get_symbol(name, real=True)
        if isinstance(value, Estimate):
            self.numerical[symbol] = value.value
        else:
            self.steps[symbol] = value
        return symbol

    def define_class(self, k: int) -> None:
        population = self.model.populations[k]
        numeric_constants = self.numeric_constants
        gaussian = self.printed or population.scores == GAUSSIAN
        has_closed_form = gaussian or len(population.components) == 1
        tau = self.symbols[f"tau_{k}"]
        z = self.symbols["b_1"] / tau
        if gaussian:
            tail, density = sp.erfc(z / sp.sqrt(2)) / 2, GAUSSIAN.density.xreplace({u: z})
        elif has_closed_form:
            tail, density, slope = self._express_score_distribution(k, z)
        self.define(f"L_{k}", tail if has_closed_form else numeric_constants.limit[k])
        alpha = self.define(f"alpha_{k}", (-1) ** k * density / tau if has_closed_form else numeric_constants.alpha[k])
        self.define(
            f"c_{k}", alpha * self._divide_by_alpha(k, lambda x: x.c) if has_closed_form else numeric_constants.c[k]
        )
        self.define(
            f"c_{k}1", alpha * self._divide_by_alpha(k, lambda x: x.c1) if has_closed_form else numeric_constants.c1[k]
        )
        terms = self.terms[k][1]
        for j in CLASSES:
            pooling = self.exact.compute_pooling_noise(j) if self.model.pooling_adds_noise and not self.printed else 0
            self.define(f"d_{k}{j}", alpha * factor_expression(terms.d[j] / terms.alpha + (-1) ** j * pooling))
        if gaussian:
            self.define(f"u_{k}", alpha * self._divide_by_alpha(k, lambda x: x.u))
        else:
            noise = factor_expression(
                self.exact.formula_inputs.noise_variance[k] * self.exact.formula_inputs.weighted_separation
            )
            self.define(f"u_{k}", -2 * slope * noise / tau**2 if has_closed_form else numeric_constants.u[k])

    def _express_score_distribution(self, k: int, z: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """Return the tail, density and slope at z of class k's only score, signed so that Z > z is an error."""
        distribution = self.model.populations[k].scores
        exact = self.exact
        score = exact.get_score(k)
        values = {symbol: sp.Float(form.value.value) for symbol, form in exact.named.items()}
        side = (-1) ** k * (1 if evaluate_numerically(score, values | exact.values) > 0 else -1)
        support_end = sp.nsimplify(max(side * end for end in distribution.support))
        within_support = self.numeric_constants.alpha[k].value != 0
        if self.has_parameters(z):
            exact.conditions |= {z < support_end if within_support else z > support_end} - {sp.true}
        if self.has_parameters(score) and not distribution.symmetric:
            exact.conditions.add((-1) ** k * side * score > 0)
        if not within_support:
            return sp.S.Zero, sp.S.Zero, sp.S.Zero
        x = sp.Dummy(positive=True)
        density = distribution.density.xreplace({u: side * x})
        antiderivative = sp.integrate(density, x)
        tail = sp.limit(antiderivative, x, support_end) - antiderivative
        return tail.xreplace({x: z}), density.xreplace({x: z}), density.diff(x).xreplace({x: z})

    def has_parameters(self, expression: sp.Expr) -> bool:
        definitions = {symbol: form.expression for symbol, form in self.exact.named.items()} | self.steps
        return any(
            symbol in self.exact.values or (symbol in definitions and self.has_parameters(definitions[symbol]))
            for symbol in expression.free_symbols
        )

    def define_expansions(self) -> None:
        integrals = self.exact.formula_inputs
        symbols = self.symbols
        c, c1 = ([symbols[f"c_{k}{suffix}"] for k in CLASSES] for suffix in ("", "1"))
        d = [[symbols[f"d_{k}{j}"] for j in CLASSES] for k in CLASSES]
        weighted = compute_overall_terms(c, c1, d, integrals.prior, self.exact.sizes.get_relative_nu())
        overall = []
        for label, total in (("cbar", weighted.c), ("cbar_1", weighted.c1), ("dbar", weighted.d)):
            in_alphas = factor_expression(total.xreplace(self.steps))
            overall.append(self.define(label, in_alphas if measure_size(in_alphas) <= MAX_INLINE_SIZE else total))
        h, h1 = symbols["h"], symbols["h_1"]
        baseline = [symbols[f"err_{k}0"] for k in CLASSES]
        for k in CLASSES:
            noise = sum(d[k][j] / (integrals.nu[j] * h1) for j in CLASSES)
            self.define(f"err_{k}", baseline[k] + c[k] * h**2 + c1[k] * h1**2 + noise)
        overall_baseline = integrals.prior[0] * baseline[0] + integrals.prior[1] * baseline[1]
        self.define(
            "err", overall_baseline + overall[0] * h**2 + overall[1] * h1**2 + overall[2] / (integrals.nu[0] * h1)
        )
