"""Theorem 1 derived by sympy for general μ_k, G_k and f_X, from the smoother (2.3) and from (A.5)–(A.7).

No constant is written down here. They come out of three expansions: of the smoother in its bandwidth, of the
statistic's mean and variance in the smoother's errors, and of the normal tail in that mean and variance.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from theory.core.arguments import check_count
from theory.core.estimates import Pair
from theory.core.vectorization import s, t, u
from theory.model.definition import CLASSES
from theory.predictions.centroid.formulas import ClassTerms, Integrals

START, END = sp.symbols("a b", real=True)
KAPPA, KAPPA2, POINTS = sp.symbols("kappa kappa_2 m", positive=True)
BANDWIDTH, TRAINING_BANDWIDTH = sp.symbols("h h_1", positive=True)
NOISE_SD, NU, PRIOR = (sp.symbols(f"{name}_0 {name}_1", positive=True) for name in ("sigma", "nu", "pi"))
CURVE, DENSITY, DIFFERENCE = (sp.Function(name, real=True) for name in ("g", "f_X", "delta"))
MEAN, COVARIANCE = (sp.symbols(f"{name}_0 {name}_1", cls=sp.Function, real=True) for name in ("mu", "G"))

_ERRORS = sp.symbols("Delta_0 Delta_1 Delta", cls=sp.Function, real=True)
"""The smoothed noise in the two training means and in the new curve."""
_EPSILON = sp.Dummy("epsilon")
"""Counts orders: a bias and the variance of a smoothed noise are both of order ε²."""


@dataclass(frozen=True)
class SmootherMoments:
    """At an inner point t: the bias of the fit to g, and the variance of the fit to m points of unit noise."""

    bias: sp.Expr
    variance: sp.Expr


@dataclass(frozen=True)
class Derivation:
    """The steps from (A.5)–(A.7) to the constants of one class.

    Attributes
    ----------
    mean_shift, variance_shift : sympy.Expr
        The changes that smoothing makes in E β̂_k and in σ̂_k².
    variance_of_mean : sympy.Expr
        The variance of β̂_k.
    terms : ClassTerms
        The resulting `b`, `tau`, `alpha`, `c`, `c1`, `d` and `u`.
    """

    mean_shift: sp.Expr
    variance_shift: sp.Expr
    variance_of_mean: sp.Expr
    terms: ClassTerms[sp.Expr]


@cache
def derive_smoother_moments() -> SmootherMoments:
    """(2.3)–(2.5), with each sum over the points replaced by its integral against f_X."""
    h = BANDWIDTH
    moments = [1, 0, KAPPA2, 0, *sp.symbols("kappa_4:8")]  # ∫ uⁿ K, for a symmetric density
    square_moments = [KAPPA, 0, *sp.symbols("lambda_2:8")]  # ∫ uⁿ K²

    def integrate_window(function: sp.Expr, weight: sp.Expr, kernel_moments: list[sp.Expr]) -> sp.Expr:
        """∫ weight(u) function(t + hu) against the kernel, to order h²."""
        taylor = sum(function.diff(t, n) * (h * u) ** n / sp.factorial(n) for n in range(3))
        return sum(coefficient * kernel_moments[n] for (n,), coefficient in sp.Poly(weight * taylor, u).terms())

    u0, u1, u2 = (integrate_window(DENSITY(t), u**n, moments) for n in range(3))
    weight = u2 - u1 * u
    determinant = u2 * u0 - u1**2
    fit = integrate_window(CURVE(t) * DENSITY(t), weight, moments) / determinant
    variance = integrate_window(DENSITY(t), weight**2, square_moments) / determinant**2
    return SmootherMoments(
        sp.factor(_expand_taylor(fit, h, 2) - CURVE(t)), _expand_taylor(variance, h, 0) / (POINTS * h)
    )


def _expand_taylor(expression: sp.Expr, x: sp.Symbol, order: int) -> sp.Expr:
    return sum(sp.cancel(expression.diff(x, n).xreplace({x: 0})) * x**n / sp.factorial(n) for n in range(order + 1))


def _add_bias(function: sp.Expr, variable: sp.Symbol, bandwidth: sp.Symbol) -> sp.Expr:
    bias = derive_smoother_moments().bias.xreplace({BANDWIDTH: _EPSILON * bandwidth})
    derivatives = {CURVE(t).diff(t, n): function.diff(variable, n) for n in range(3)}
    return function + bias.xreplace(derivatives)


@cache
def derive(k: int) -> Derivation:
    """Derive the constants of Theorem 1 for general means, covariances and design density.

    The training sample is infinite in all but the noise terms.

    Parameters
    ----------
    k : int
        The class, 0 or 1.

    Returns
    -------
    Derivation

    Raises
    ------
    InputError
        If `k` is not 0 or 1.

    Examples
    --------
    >>> derive(1).terms.b
    Integral(delta(t)**2, (t, a, b))
    """
    k = check_count("k", k, 0, 1)
    means = [_add_bias(MEAN[j](t), t, TRAINING_BANDWIDTH) + _EPSILON * _ERRORS[j](t) for j in CLASSES]
    new_mean = _add_bias(MEAN[k](t), t, BANDWIDTH) + _EPSILON * _ERRORS[2](t)
    new_covariance = _add_bias(_add_bias(COVARIANCE[k](s, t), s, BANDWIDTH), t, BANDWIDTH)
    difference = means[1] - means[0]
    beta = _collect_orders(difference * (2 * new_mean - means[0] - means[1]))  # (A.6)
    variance = _collect_orders(4 * difference.xreplace({t: s}) * difference * new_covariance)  # (A.7)

    # The noise has mean 0. Inside a double integral it enters σ̂² at order 1/ν, which (3.8) leaves to its remainder.
    b = build_integral(beta[0])
    tau2 = build_integral(variance[0])
    mean_shift = build_integral(_average_over_noise(beta[2], k))
    variance_shift = build_integral(variance[2].replace(lambda x: x.func in _ERRORS, lambda _: sp.S.Zero))
    # Against a smooth function the new curve's noise integrates like white noise, so h drops out.
    variance_of_mean = NOISE_SD[k] ** 2 / POINTS * build_integral(beta[1].coeff(_ERRORS[2](t)) ** 2 / DENSITY(t))

    x = sp.Dummy(real=True)
    v = sp.Dummy(positive=True)
    normal = (1 + sp.erf(-x / sp.sqrt(2 * v))) / 2
    error = normal if k else 1 - normal  # (A.5)
    limit_point = {x: b, v: tau2}
    # E error(β̂, σ̂²) to second order, as a multiple of its slope in β̂.
    slope = error.diff(x)
    ratios = [sp.cancel(derivative / slope).xreplace(limit_point) for derivative in (error.diff(v), error.diff(x, 2))]
    change = sp.expand(mean_shift + ratios[0] * variance_shift + ratios[1] * variance_of_mean / 2)
    alpha = slope.xreplace(limit_point)

    h, h1 = BANDWIDTH, TRAINING_BANDWIDTH
    orders = [h**2, h1**2, 1 / (NU[0] * h1), 1 / (NU[1] * h1), 1 / POINTS]
    parts = sp.collect(change, orders, evaluate=False, exact=True)
    if unexpected := set(parts) - set(orders):
        raise ArithmeticError(f"the expansion has terms that (3.8) lacks: {unexpected}")
    c, c1, d0, d1, per_point = (alpha * parts[order] for order in orders)
    terms = ClassTerms(b=b, tau=sp.sqrt(tau2), alpha=alpha, c=c, c1=c1, d=(d0, d1), u=per_point)
    return Derivation(mean_shift, variance_shift, variance_of_mean, terms)


def _collect_orders(expression: sp.Expr) -> list[sp.Expr]:
    expanded = sp.expand(expression)
    return [expanded.coeff(_EPSILON, n) for n in range(3)]


def _average_over_noise(quadratic: sp.Expr, k: int) -> sp.Expr:
    """The mean over the three noises, which are independent. A training mean averages ν_j points in effect."""
    sizes = [(NU[0], TRAINING_BANDWIDTH), (NU[1], TRAINING_BANDWIDTH), (POINTS, BANDWIDTH)]
    squares = {
        noise(t) ** 2: NOISE_SD[j] ** 2 * derive_smoother_moments().variance.xreplace({POINTS: m, BANDWIDTH: h})
        for noise, j, (m, h) in zip(_ERRORS, (0, 1, k), sizes, strict=True)
    }
    return quadratic.xreplace(squares).xreplace({noise(t): 0 for noise in _ERRORS})


def build_integral(integrand: sp.Expr) -> sp.Expr:
    """Integrate over t, or over s and t, in a canonical form, so that equal integrals are equal expressions.

    It is written in δ = μ1 − μ0, except that a single integral keeps μ_0″ and μ_1″ apart, as the paper does.
    """
    double = integrand.has(s)
    substitutions = {}
    for x in (s, t):
        for n in range(3):
            total = (MEAN[0](x) + DIFFERENCE(x)).diff(x, n)
            mean = MEAN[1](x).diff(x, n)
            substitutions[mean] = total if double or n == 0 else mean
    limits = [(x, START, END) for x in ((s, t) if double else (t,))]
    terms = []
    for term in sp.Add.make_args(sp.expand(integrand.xreplace(substitutions))):
        factor, product = term.as_independent(s, t, as_Add=False)
        if double and any(t in derivative.variables for derivative in product.atoms(sp.Derivative)):
            product = _transpose(product)
        terms.append(factor * sp.Integral(product, *limits))
    return sp.Add(*terms)


def _transpose(product: sp.Expr) -> sp.Expr:
    """The same double integral with s and t exchanged; G_k is symmetric."""
    return product.xreplace({s: t, t: s}).xreplace({G(t, s): G(s, t) for G in COVARIANCE})


def build_general_integrals() -> Integrals[sp.Expr]:
    """What `compute_class_terms` takes, for general functions."""
    delta, left = DIFFERENCE(t), DIFFERENCE(s)

    def integrate_pair(integrands: list[sp.Expr]) -> Pair[sp.Expr]:
        return build_integral(integrands[0]), build_integral(integrands[1])

    return Integrals(
        separation=build_integral(delta**2),
        spread=integrate_pair([left * G(s, t) * delta for G in COVARIANCE]),
        mean_curvature=integrate_pair([delta * mean(t).diff(t, 2) for mean in MEAN]),
        new_curvature=integrate_pair([left * G(s, t).diff(s, 2) * delta for G in COVARIANCE]),
        training_curvature=integrate_pair([left.diff(s, 2) * G(s, t) * delta for G in COVARIANCE]),
        inverse_density=build_integral(1 / DENSITY(t)),
        weighted_separation=build_integral(delta**2 / DENSITY(t)),
        kappa=KAPPA,
        kappa2=KAPPA2,
        noise_variance=(NOISE_SD[0] ** 2, NOISE_SD[1] ** 2),
        prior=PRIOR,
        nu=NU,
    )
