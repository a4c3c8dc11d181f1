"""The best bandwidths as expressions in the sample sizes and the parameters."""

import math

import sympy as sp

from theory.core.vectorization import t
from theory.model.definition import CLASSES, Model
from theory.predictions.closed_form.exact_integrals import ExactIntegrals
from theory.predictions.optimum.balance import BandwidthRate, RateKind, Term, get_spacing
from theory.predictions.optimum.kernel_integrals import get_kernel_integrals
from theory.predictions.optimum.limiting_error import PopulationRule
from theory.predictions.optimum.prediction import compute_optimum


def express_optimum(model: Model, exact: ExactIntegrals, symbols: dict[str, sp.Symbol]) -> list[sp.Expr | None]:
    """The best h and h1 in the `symbols` of the constants; None for a bandwidth whose constant is unknown.

    Only an optimum at the origin has coefficients in closed form. Any other number is for the model's own parameters.
    """
    optimum = compute_optimum(model, PopulationRule())
    coefficients = {} if optimum.h or optimum.h1 else _express_coefficients(model, exact, symbols)
    return [_express_rate(model, exact, rate, coefficients) for rate in optimum.rates]


def _express_coefficients(model: Model, exact: ExactIntegrals, symbols: dict[str, sp.Symbol]) -> dict[str, sp.Expr]:
    integrals = exact.formula_inputs
    start, end = map(exact.substitute_fixed, model.interval)
    shape = exact.substitute_fixed(model.design.density)

    def integrate_over_density(integrand: sp.Expr) -> sp.Expr:
        """∫ integrand/f_X²."""
        return sp.Integral(shape, (t, start, end)) ** 2 * sp.Integral(integrand / shape**2, (t, start, end))

    # u_k = A_k ∫δ²/f_X, where A_k is the effect of white noise in the new curve.
    effect = sum(integrals.prior[k] * symbols[f"u_{k}"] for k in CLASSES) / integrals.weighted_separation
    nu = exact.sizes.get_relative_nu()
    training_noise = sum(integrals.noise_variance[j] * nu[0] / nu[j] for j in CLASSES)
    is_uniform = not shape.has(t)
    sparsity = (end - start) ** 3 if is_uniform else integrate_over_density(sp.S.One)
    coefficients = {"c": symbols["cbar"], "c1": symbols["cbar_1"], "d": symbols["dbar"]}
    coefficients["wκ"] = integrals.kappa * effect * training_noise * sparsity
    if model.design.kind == "random":
        squares = exact.substitute_fixed(model.difference) ** 2
        separation = integrals.separation * (end - start) ** 2 if is_uniform else integrate_over_density(squares)
        coefficients["v"] = sp.Float(get_kernel_integrals(model.kernel).random_weight_variance, 5) * effect * separation
    return coefficients


def _express_rate(
    model: Model, exact: ExactIntegrals, rate: BandwidthRate, coefficients: dict[str, sp.Expr]
) -> sp.Expr | None:
    if rate.constant is None or rate.exponent is None:
        return None
    if rate.kind == RateKind.CONSTANT:
        return sp.oo if math.isinf(rate.limit) else sp.Float(rate.limit, 4)
    sizes = exact.sizes

    def sum_factors(terms: list[Term]) -> sp.Expr:
        """Σ power · coefficient · sizes, the factor in the derivative with respect to log h."""
        total = sp.S.Zero
        for term in terms:
            size = sp.Mul(*map(sp.Pow, (sizes.m, sizes.n[0], sizes.nu[0]), term.size_powers, strict=True))
            total += sp.Rational(term.power) * coefficients.get(term.name, sp.Float(term.coefficient, 5)) * size
        return total

    is_spacing = rate.kind == RateKind.SPACING
    spacing = sp.nsimplify(round(get_spacing(model) * model.design.points, 5), rational=True) / sizes.m
    terms = [term for term in rate.terms if not (is_spacing and term.name == "u_h")]  # it matters only at one spacing
    powers = sorted({term.power for term in terms})
    if len(powers) != 2 or rate.is_shared:
        return spacing if is_spacing else sp.Float(rate.constant, 5) * sizes.m ** sp.nsimplify(rate.exponent)
    low, high = (sum_factors([term for term in terms if term.power == power]) for power in powers)
    balance = (-low / high) ** (1 / sp.Rational(powers[1] - powers[0]))
    return spacing if is_spacing and rate.constant <= 1.01 * float(spacing * sizes.m) else balance
