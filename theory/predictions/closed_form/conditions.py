"""The conditions on the free parameters under which a model is valid and has τ_k > 0."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sympy as sp

from theory.core.vectorization import s, t, vectorize_expression
from theory.model.definition import Model, Population
from theory.symbolic.definite import evaluate_numerically
from theory.symbolic.inequalities import solve_relation
from theory.symbolic.parameter_point import select_essential_conditions
from theory.symbolic.simplification import factor_expression, measure_size
from theory.symbolic.timeout import run_with_timeout

_MAX_FACTOR_SIZE = 16
"""A longer factor of τ_k² is stated as τ_k > 0, not as a relation in the parameters."""
_RANGE_TIMEOUT = 0.5
_CONTINUOUS_FUNCTIONS = (
    *(sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.asinh),
    *(sp.erf, sp.erfc, sp.sinc, sp.Abs, sp.Min, sp.Max),
)
"""Finite and continuous on the whole real line."""


@dataclass(frozen=True)
class ImplicitCondition:
    """A condition that could not be reduced to relations in the parameters.

    Attributes
    ----------
    subject : sympy.Symbol
        The function or constant that it concerns, such as G_0.
    requirement : str
        What the subject must be, such as "positive semi-definite".
    """

    subject: sp.Symbol
    requirement: str

    def __str__(self) -> str:
        return f"{self.subject} is {self.requirement}"


class ParameterDomain:
    """Collects `relations` and `implicit` conditions that together are sufficient for the model to be valid.

    Parameters
    ----------
    model : Model
        A valid model. Where a condition has several branches, the one that holds the model's values is taken.
    values : mapping
        The value of each free parameter.
    substitute_fixed : callable
        Replaces the other parameters by their definitions.
    """

    def __init__(
        self, model: Model, values: Mapping[sp.Symbol, sp.Expr], substitute_fixed: Callable[[sp.Expr], sp.Expr]
    ) -> None:
        self._values = values
        self._substitute_fixed = substitute_fixed
        self._interval = [substitute_fixed(end) for end in model.interval]
        self._nodes = np.linspace(*model.ends, 97)
        self.relations: set[sp.Basic] = set()
        self.implicit: list[ImplicitCondition] = []
        self.relations.add(self._interval[1] - self._interval[0] > 0)
        self.relations.add(sp.Eq(self._substitute_fixed(sum(population.prior for population in model.populations)), 1))
        self.relations.update(sp.Eq(self._substitute_fixed(x), model.bind(x)) for x in model.kernel_parameters)
        density = self._substitute_fixed(model.design.density)
        if not (self._require_finite(density) and self._require_constant_sign(density)):
            self._add_implicit("f_X", "finite and positive")
        for k, population in enumerate(model.populations):
            self._add_population(k, population)

    def require_positive_tau(self, tau: sp.Symbol, square: sp.Expr, is_varying: Callable[[sp.Expr], bool]) -> None:
        """Add τ_k > 0. `square` is τ_k², which may hold named integrals; `is_varying` tells if one has parameters."""
        for factor in filter(is_varying, sp.Mul.make_args(factor_expression(square))):
            if factor.free_symbols <= self._values.keys() and measure_size(factor) <= _MAX_FACTOR_SIZE:
                self._require_constant_sign(factor)
            else:
                self._add_implicit(tau.name, "positive")

    def simplify_relations(self, others: Iterable[sp.Basic]) -> tuple[sp.Basic, ...]:
        """Return these relations and `others`, solved for a parameter where possible, without redundant ones."""
        relations = self.relations.union(others)
        kept = select_essential_conditions(
            {solved for relation in relations for solved in solve_relation(relation, self._values)}
        )
        return tuple(sorted(kept, key=lambda relation: [not relation.has(x) for x in self._values]))

    def _add_implicit(self, name: str, requirement: str) -> None:
        condition = ImplicitCondition(sp.Symbol(name), requirement)
        if condition not in self.implicit:
            self.implicit.append(condition)

    def _add_population(self, k: int, population: Population) -> None:
        prior = self._substitute_fixed(population.prior)
        scales = [
            self._substitute_fixed(x) for x in (population.noise_sd, *(part.variance for part in population.components))
        ]
        self.relations.add(prior > 0)
        self.relations.update(scale >= 0 for scale in scales)
        for scalar in (prior, *scales):
            self._require_finite(scalar)
        if not self._require_finite(self._substitute_fixed(population.mean)):
            self._add_implicit(f"mu_{k}", "finite and continuous")
        shapes_are_finite = [self._require_finite(self._substitute_fixed(part.shape)) for part in population.components]
        if not all(shapes_are_finite):
            self._add_implicit(f"G_{k}", "finite and continuous")
        if population.kernel_function is not None and not self._require_covariance(
            self._substitute_fixed(population.covariance)
        ):
            self._add_implicit(f"G_{k}", "continuous and positive semi-definite")

    def _has_parameters(self, expression: sp.Expr) -> bool:
        return not expression.free_symbols.isdisjoint(self._values)

    def _require_finite(self, expression: sp.Expr) -> bool:
        """Add the relations under which a function of t is finite and continuous. Return False if some are unknown."""
        if not self._has_parameters(expression) or expression.is_Symbol:
            return True
        if isinstance(expression, sp.Piecewise):
            return not expression.has(t)
        resolved = [self._require_finite(argument) for argument in expression.args]
        if expression.is_Pow and not (expression.exp.is_Integer and expression.exp > 0):
            resolved.append(self._require_finite_power(*expression.args))
        elif isinstance(expression, sp.log):
            resolved.append(self._require_constant_sign(expression.args[0]))
        elif not (expression.is_Add or expression.is_Mul or expression.is_Pow):
            resolved.append(isinstance(expression, _CONTINUOUS_FUNCTIONS))
        return all(resolved)

    def _require_finite_power(self, base: sp.Expr, exponent: sp.Expr) -> bool:
        if exponent.is_Integer and not base.has(t):
            self.relations.add(sp.Ne(base, 0))
            return True
        has_zero = not np.all(vectorize_expression(base.xreplace(self._values), t)(self._nodes))
        if has_zero:
            self.relations.add(exponent > 0)
        if base.is_nonnegative and exponent.is_positive:
            return True
        return not (has_zero and exponent.has(t)) and self._require_constant_sign(base)

    def _require_constant_sign(self, expression: sp.Expr) -> bool:
        """Add the relations under which a function of t keeps its sign on the interval. Return False if unknown."""
        if expression.is_positive or not sp.Tuple(expression, *self._interval).has(*self._values):
            return True
        if not expression.has(t):
            sign = np.sign(evaluate_numerically(expression, self._values))
            self.relations.add(int(sign) * expression > 0 if sign else expression >= 0)
            return True
        if expression.is_Mul:
            resolved = [self._require_constant_sign(factor) for factor in expression.args]
            return all(resolved)
        if expression.is_Pow:
            return self._require_constant_sign(expression.base)
        # offset + scale · shape(t) is extreme where the shape is.
        offset, varying = expression.as_independent(t, as_Add=True)
        scale, shape = sp.factor_terms(varying).as_independent(t, as_Add=False)
        extremes = self._find_extremes(shape)
        for extreme in extremes:
            self._require_constant_sign(offset + scale * extreme)
        return bool(extremes)

    def _find_extremes(self, shape: sp.Expr) -> list[sp.Expr]:
        """Return the least and the greatest value of a function of t on the interval, in any order; [] if unknown."""
        if shape.is_polynomial(t) and sp.degree(shape, t) == 1:
            return [shape.xreplace({t: end}) for end in self._interval]
        if sp.Tuple(shape, *self._interval).has(*self._values):
            return []

        def compute_range() -> list[sp.Expr]:
            with suppress(NotImplementedError, TypeError, ValueError):
                image = sp.calculus.util.function_range(shape, t, sp.Interval(*self._interval))
                return [image.inf, image.sup]
            return []

        return run_with_timeout(_RANGE_TIMEOUT, compute_range) or []

    def _require_covariance(self, covariance: sp.Expr) -> bool:
        """Add relations under which G is a sum of covariances with non-negative weights. Return False if it is not."""
        if not sp.Tuple(covariance, *self._interval).has(*self._values):
            return True
        weight, kernel = sp.factor_terms(covariance).as_independent(s, t, as_Add=False)
        if evaluate_numerically(weight, self._values) < 0:
            weight, kernel = -weight, -kernel
        if not _is_semidefinite(kernel.xreplace(self._values), self._nodes):
            return False
        self.relations.add(weight >= 0)
        return self._require_finite(weight) and self._require_kernel(kernel)

    def _require_kernel(self, kernel: sp.Expr) -> bool:
        if not sp.Tuple(kernel, *self._interval).has(*self._values):
            return True
        left, right = kernel.as_independent(t, as_Add=False)
        if left.xreplace({s: t}) == right:
            return self._require_finite(right)
        if kernel == sp.Min(s, t):
            self.relations.add(self._interval[0] >= 0)
            return True
        if self._require_length_scale(kernel):
            return True
        if not kernel.is_Add:
            return False
        # The weights of a sum are constrained only if every term is a covariance.
        previous = set(self.relations)
        if all(self._require_covariance(term) for term in kernel.args):
            return True
        self.relations = previous
        return False

    def _require_length_scale(self, kernel: sp.Expr) -> bool:
        """Handle g(c |s − t|), where g is positive definite on the line and only c > 0 has parameters."""
        lag = sp.Dummy(positive=True)
        positive = {x: sp.Dummy(positive=True) for x in kernel.free_symbols - {s, t}}
        profile = kernel.xreplace({s: t + lag}).xreplace(positive)
        if profile.has(t) or not all(self._values[x] > 0 for x in positive):
            return False
        monomials = [x.as_coeff_exponent(lag) for x in profile.atoms(sp.Mul) if x.has(lag)]
        scales = [abs(factor) ** (1 / power) for factor, power in monomials if power != 0 and not factor.has(lag)]
        for scale in [sp.S.One, *scales]:
            standard = profile.xreplace({lag: lag / scale})
            if standard.free_symbols != {lag}:
                continue
            standard = standard.xreplace({lag: abs(s - t)})
            if all(_is_semidefinite(standard, np.linspace(0, length, 97)) for length in (0.1, 1, 10, 100)):
                self.relations.update(x > 0 for x in positive)
                return True
        return False


def _is_semidefinite(kernel: sp.Expr, nodes: np.ndarray) -> bool:
    matrix = vectorize_expression(kernel, s, t)(nodes[:, None], nodes)
    if not (np.isfinite(matrix).all() and np.allclose(matrix, matrix.T)):
        return False
    eigenvalues = np.linalg.eigvalsh(matrix)
    return bool(eigenvalues[0] >= -1e-10 * np.abs(eigenvalues).max())
