"""Theorem 1's constants in terms of a model's integrals, written once for symbols, intervals and arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from theory.core.estimates import Estimate, Pair


@dataclass(frozen=True)
class Integrals[T]:
    """All that Theorem 1 needs from a model. δ = μ1 − μ0, (p, q) = ∫pq, and pairs run over k."""

    separation: T  # (δ, δ)
    spread: Pair[T]  # (δ, G_k δ)
    mean_curvature: Pair[T]  # (δ, μ_k″)
    new_curvature: Pair[T]  # (δ, (G_k δ)″)
    training_curvature: Pair[T]  # (δ″, G_k δ)
    inverse_density: T  # ∫ 1/f_X
    weighted_separation: T  # ∫ δ²/f_X
    kappa: T
    kappa2: T
    noise_variance: Pair[T]
    prior: Pair[T]
    nu: Pair[T]


@dataclass(frozen=True)
class ClassTerms[T]:
    """The constants of (3.8) for one class k; `d` runs over j, and `u` is the coefficient of 1/m."""

    b: T
    tau: T
    alpha: T
    c: T
    c1: T
    d: Pair[T]
    u: T


@dataclass(frozen=True)
class Overall[T]:
    """The constants of (3.10): err = err⁰ + c h² + c1 h1² + d/(ν0 h1) + ..."""

    c: T
    c1: T
    d: T


@dataclass(frozen=True)
class FormulaVariant:
    """Which of the two corrections to the printed theorem are made."""

    tau_without_kappa2: bool
    variance_terms: bool


CORRECTED = FormulaVariant(tau_without_kappa2=True, variance_terms=True)
PRINTED = FormulaVariant(tau_without_kappa2=False, variance_terms=False)


def compute_class_terms(
    integrals: Integrals[Any], k: int, math_module: Any, variant: FormulaVariant = CORRECTED
) -> ClassTerms[Any]:
    """`math_module` supplies sqrt, exp and pi: sympy, numpy or mpmath.iv."""
    sign = (-1) ** k
    b = -sign * integrals.separation
    tau2 = 4 * integrals.spread[k] * (1 if variant.tau_without_kappa2 else integrals.kappa2)  # (3.4) against (A.7)
    tau = math_module.sqrt(tau2)
    alpha = sign * math_module.exp(-(b**2) / (2 * tau2)) / (math_module.sqrt(2 * math_module.pi) * tau)
    c, c1 = integrals.mean_curvature[k], -integrals.mean_curvature[1 - k]  # (A.15)
    if variant.variance_terms:
        c = c - 2 * b / tau2 * integrals.new_curvature[k]  # (A.18)
        c1 = c1 - 2 * b / tau2 * integrals.training_curvature[k]  # (A.19)
    noise = alpha * integrals.kappa * integrals.inverse_density
    return ClassTerms(
        b=b,
        tau=tau,
        alpha=alpha,
        c=integrals.kappa2 * alpha * c,
        c1=integrals.kappa2 * alpha * c1,
        d=(noise * integrals.noise_variance[0], -noise * integrals.noise_variance[1]),
        u=-2 * alpha * b / tau2 * integrals.noise_variance[k] * integrals.weighted_separation,
    )


def compute_overall_terms(
    c: Sequence[Any], c1: Sequence[Any], d: Sequence[Sequence[Any]], prior: Sequence[Any], nu: Sequence[Any]
) -> Overall[Any]:
    """(3.9): the classes weighted by their priors."""
    return Overall(
        c=prior[0] * c[0] + prior[1] * c[1],
        c1=prior[0] * c1[0] + prior[1] * c1[1],
        d=sum(prior[k] * (d[k][0] + d[k][1] * nu[0] / nu[1]) for k in (0, 1)),
    )


def compute_overall_estimates(
    c: Pair[Estimate], c1: Pair[Estimate], d: Pair[Pair[Estimate]], prior: Sequence[float], nu: Sequence[float]
) -> Overall[Estimate]:
    """`compute_overall_terms`, with the bounds carried along."""
    c_intervals, c1_intervals, *d_intervals = ([x.interval for x in pair] for pair in (c, c1, *d))
    total = compute_overall_terms(c_intervals, c1_intervals, d_intervals, prior, nu)
    return Overall(*map(Estimate.from_interval, (total.c, total.c1, total.d)))


def compute_uncancelled_magnitudes(
    terms: Sequence[ClassTerms[Any]], integrals: Integrals[Any], length: Any
) -> Pair[list[Any]]:
    """Quantities of the size that c and c1 would have if nothing in them cancelled, and the same for d."""
    bias = []
    for k, x in enumerate(terms):
        bias += [x.c, x.c1, x.alpha * integrals.kappa2 * (abs(integrals.mean_curvature[k]) + abs(x.b) / length**2)]
    return bias, [x.d[j] * integrals.nu[0] / integrals.nu[j] for x in terms for j in (0, 1)]
