"""A model's integrals as exact expressions in its parameters."""

import re
from collections.abc import Collection

import sympy as sp

from theory.core.errors import InputError, suggest_name
from theory.core.vectorization import s, t, u
from theory.integration.breakpoints import build_sections, find_branch_conditions, find_breakpoints
from theory.model.definition import CLASSES, Model
from theory.predictions.centroid.formulas import Integrals
from theory.predictions.closed_form.sizes import SIZE_NAMES, SymbolicSizes, drop_overridden_parameters
from theory.symbolic.definite import ClosedForm, Integrator, compute_end_value
from theory.symbolic.parameter_point import NoClosedFormError, ParameterPoint
from theory.symbolic.pieces import get_interior_point, select_branch, split_into_pieces
from theory.symbolic.products import is_separable, separate_variables
from theory.symbolic.simplification import factor_expression, measure_size, simplify_expression

MAX_INLINE_SIZE = 24
"""A closed form of more symbols than this gets a name, as does one of a third as many that holds a function."""


class ExactIntegrals:
    """`formula_inputs` holds the integrals, in which a long or unevaluated one is a symbol that `named` defines.

    The parameters and sizes in `free` (by default all) stay symbols, and the others take their definitions.
    """

    def __init__(self, model: Model, free: Collection[str] | None = None) -> None:
        model = drop_overridden_parameters(model)
        names = [*(symbol.name for symbol, _ in model.parameters), *SIZE_NAMES]
        for name in free or ():
            if name not in names:
                raise InputError(f"{name}: no such parameter. {suggest_name(name, names)}")
        self._model = model
        self._fixed = [(x, value) for x, value in model.parameters if free is not None and x.name not in free]
        self.values = {x: model.bind(x) for x, _ in model.parameters if free is None or x.name in free}
        self.named: dict[sp.Symbol, ClosedForm] = {}
        self.conditions: set[sp.Basic] = set()
        self._integrator = Integrator(self.values)
        self._cache: dict[tuple[sp.Expr, ...], sp.Expr] = {}
        self._ends = tuple(map(self.substitute_fixed, model.interval))
        self.sizes = SymbolicSizes(model, free, self.substitute_fixed, self.get_symbol)
        self.formula_inputs = self._compute_integrals()

    def substitute_fixed(self, expression: sp.Expr) -> sp.Expr:
        """The expression in the free parameters alone."""
        for symbol, value in reversed(self._fixed):
            expression = expression.xreplace({symbol: value})
        return expression

    def get_symbol(self, name: str, **assumptions: bool) -> sp.Symbol:
        """A new symbol, with a tilde if a parameter has its name or that of its counterpart in the other class."""
        stem, separator, index = name.partition("_")
        pattern = rf"{stem}\d{{{len(index)}}}"
        is_taken = any(re.fullmatch(pattern, x.name.replace("_", "")) for x, _ in self._model.parameters)
        return (
            self.get_symbol(f"{stem}tilde{separator}{index}", **assumptions)
            if is_taken
            else sp.Symbol(name, **assumptions)
        )

    def get_score(self, k: int) -> sp.Expr:
        """(δ, ψ) for the first component of class k."""
        return self._integrate_single(
            self.substitute_fixed(self._model.difference * self._model.populations[k].components[0].shape)
        )

    def compute_pooling_noise(self, j: int) -> sp.Expr:
        """The exact value of `remarks.compute_pooling_noise`."""
        shape = self._model.kernel.shape
        density = self.substitute_fixed(self._model.design.density)
        squares = [
            self._integrate_over_kernel(u**n * shape**2) / self._integrate_over_kernel(shape) ** 2 for n in (0, 2, 4)
        ]
        weight_variance = (
            squares[0] + 2 * squares[1] / self.formula_inputs.kappa2 + squares[2] / self.formula_inputs.kappa2**2
        )
        variance = self.substitute_fixed(self._model.populations[j].covariance).xreplace({s: t})
        return weight_variance * self._integrate_single(density) * self._integrate_single(variance / density)

    def _compute_integrals(self) -> Integrals[sp.Expr]:
        model = self._model
        kernel = model.kernel
        delta = self.substitute_fixed(model.difference)
        density = self.substitute_fixed(model.design.density)
        separation = self._integrate_single(delta**2)
        spread, new, training = zip(*(self._compute_covariance_integrals(k, delta) for k in CLASSES), strict=True)
        # μ1 = μ0 + δ, which spares the integrals of a long common part.
        first = self._compute_curvature(delta, self.substitute_fixed(model.populations[0].mean))
        second = simplify_expression(first + self._compute_curvature(delta, delta))
        area, second_moment, squares = (self._integrate_over_kernel(kernel.shape * x) for x in (1, u**2, kernel.shape))
        mass = self._integrate_single(density)
        noise, prior = (
            [self.substitute_fixed(getattr(p, key)) for p in model.populations] for key in ("noise_sd", "prior")
        )
        return Integrals(
            separation=separation,
            spread=spread,
            mean_curvature=(first, second),
            new_curvature=new,
            training_curvature=training,
            inverse_density=factor_expression(mass * self._integrate_single(1 / density)),
            weighted_separation=factor_expression(mass * self._integrate_single(delta**2 / density)),
            kappa=squares / area**2,
            kappa2=second_moment / area,
            noise_variance=(noise[0] ** 2, noise[1] ** 2),
            prior=(prior[0], prior[1]),
            nu=self.sizes.nu,
        )

    def _compute_covariance_integrals(self, k: int, delta: sp.Expr) -> tuple[sp.Expr, ...]:
        """(δ, Gδ), (δ, (Gδ)″) and (δ″, Gδ)."""
        population = self._model.populations[k]
        products = [
            (self.substitute_fixed(c.variance), self.substitute_fixed(c.shape), self.substitute_fixed(c.shape))
            for c in population.components
        ]
        terms = []
        parts = sp.Add.make_args(self.substitute_fixed(population.kernel_function or sp.S.Zero))
        for term in sp.Add.make_args(sp.Add(*(separate_variables(x) if is_separable(x) else x for x in parts))):
            weight, kernel = term.as_independent(s, t, as_Add=False)
            left, right = kernel.as_independent(t, as_Add=False)
            if right.has(s):
                terms.append([weight * x for x in self._compute_kernel_integrals(kernel, delta)])
            elif weight != 0:
                products.append((weight, left.xreplace({s: t}), right))
        for weight, left, right in products:
            if (score := weight * self._integrate_single(delta * right)) != 0:
                forms = (
                    self._integrate_single(delta * left),
                    self._compute_curvature(delta, left),
                    self._compute_curvature(left, delta),
                )
                terms.append([score * x for x in forms])
        return tuple(factor_expression(sp.Add(*column)) for column in zip(*terms, strict=True))

    def _compute_kernel_integrals(self, kernel: sp.Expr, delta: sp.Expr) -> tuple[sp.Expr, ...]:
        spread = self._integrate_double(delta, kernel, delta)
        if not self._has_kink(kernel * delta):
            return (
                spread,
                self._integrate_double(delta, kernel.diff(s, 2), delta),
                self._integrate_double(_differentiate_twice(delta), kernel, delta),
            )
        slopes = self._integrate_double(delta.diff(t), kernel.diff(s), delta)
        new = training = -slopes
        for side, end in enumerate(self._ends):
            image, image_slope = (
                self._integrate_single(g.xreplace({s: end}) * delta) for g in (kernel, kernel.diff(s))
            )
            new -= (-1) ** side * self._compute_end_limit(delta, side) * image_slope
            training -= (-1) ** side * self._compute_end_limit(delta.diff(t), side) * image
        return spread, simplify_expression(new), simplify_expression(training)

    def _compute_curvature(self, p: sp.Expr, q: sp.Expr) -> sp.Expr:
        """(p, q″); by parts where q has a kink, at which q″ holds a point mass."""
        if not self._has_kink(q):
            return self._integrate_single(p * _differentiate_twice(q))
        first, last = (self._compute_end_limit(p * q.diff(t), side) for side in (0, 1))
        return simplify_expression(last - first - self._integrate_single(p.diff(t) * q.diff(t)))

    def _has_kink(self, expression: sp.Expr) -> bool:
        """Whether it has branches, or a point where it is not smooth, as √(1 − cos t) has."""
        sections = build_sections(self._model.bind(expression), *self._model.ends).values()
        return any(x.has(s, t) for x in find_branch_conditions(expression)) or any(
            find_breakpoints(x, t, *self._model.ends) for x in sections
        )

    def _compute_end_limit(self, expression: sp.Expr, side: int) -> sp.Expr:
        """The limit from inside the interval."""
        parameter_point = ParameterPoint(self.values, self.conditions)
        end = self._ends[side]
        try:
            point = get_interior_point(
                *split_into_pieces(expression, t, self._ends[0], self._ends[1], parameter_point)[-side]
            )
        except NoClosedFormError:
            point = end + (self._ends[1 - side] - end) / 10**9
        return compute_end_value(select_branch(expression, {t: point}, parameter_point), t, end, "+-"[side])

    def _integrate_over_kernel(self, integrand: sp.Expr) -> sp.Expr:
        kernel = self._model.kernel
        if kernel.radius.is_finite:
            return self._assign_symbol(self._integrator.integrate_single(integrand, (u, -kernel.radius, kernel.radius)))
        # Beyond its reach the Gaussian kernel is below the accuracy of the check, so the limit may be taken after it.
        radius = sp.Dummy(positive=True)
        form = Integrator({radius: sp.Rational(kernel.reach)}).integrate_single(integrand, (u, -radius, radius))
        return sp.Add(*(sp.limit(term, radius, sp.oo) for term in sp.Add.make_args(form.expression)))

    def _integrate_single(self, integrand: sp.Expr) -> sp.Expr:
        factor, rest = integrand.as_independent(t, as_Add=False)
        if (key := (rest,)) not in self._cache:
            self._cache[key] = self._assign_symbol(self._integrator.integrate_single(rest, (t, *self._ends)))
        return factor * self._cache[key]

    def _integrate_double(self, *parts: sp.Expr) -> sp.Expr:
        factors, key = zip(*(x.as_independent(s, t, as_Add=False) for x in parts), strict=True)
        if 0 in factors:
            return sp.S.Zero
        if key not in self._cache:
            self._cache[key] = self._assign_symbol(self._integrator.integrate_double(*key, *self._ends))
        return sp.Mul(*factors) * self._cache[key]

    def _assign_symbol(self, form: ClosedForm) -> sp.Expr:
        self.conditions |= form.conditions
        max_size = MAX_INLINE_SIZE // 3 if form.expression.has(sp.Function) else MAX_INLINE_SIZE
        if form.is_closed and measure_size(form.expression) <= max_size and not form.expression.has(sp.Piecewise, sp.I):
            return form.expression
        for symbol, other in self.named.items():
            if form.expression == other.expression:
                return symbol
        symbol = self.get_symbol(f"I_{len(self.named) + 1}", real=True)
        self.named[symbol] = form
        return symbol


def _differentiate_twice(curve: sp.Expr) -> sp.Expr:
    """Term by term, as sympy would put a sum over one large denominator."""
    factor, rest = curve.as_independent(t, as_Add=False)
    return sp.Add(*(factor * _differentiate_twice(term) for term in rest.args)) if rest.is_Add else curve.diff(t, 2)
