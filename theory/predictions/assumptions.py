"""Which of the paper's assumptions a model meets: (3.5)–(3.7), (3.12) and (3.13)."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, product

import numpy as np
import sympy as sp

from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError, suggest_name
from theory.core.vectorization import s, t, u
from theory.model.covariance.span import build_model_span
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.model.distributions import GAUSSIAN
from theory.model.smoothness import find_curve_discontinuities, find_first_discontinuity
from theory.model.validation import require_signal
from theory.symbolic.products import is_separable

EQUATIONS = ("3.5", "3.6", "3.7", "3.12", "3.13")
EQUALITY_TOLERANCE = 1e-10
"""Two numbers count as equal if their relative difference is below this."""

type Scale = sp.Expr | tuple[float, ...] | None
"""The s_k² of the scaled centroid: a function to project on, fixed numbers, or None for the trace."""


class AssumptionStatus(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNDECIDED = "undecided"


type Outcome = tuple[AssumptionStatus, str]
"""A status and the reason for it."""


@dataclass(frozen=True)
class Assumption:
    """The status of one part of an assumption.

    Attributes
    ----------
    id : str
        The equation and the part, such as "(3.6)(b)".
    statement : str
        What the paper assumes.
    status : AssumptionStatus
        "holds", "fails" or "undecided".
    reason : str
        The evidence and, for a failure, its consequence for the constants.
    """

    id: str
    statement: str
    status: AssumptionStatus
    reason: str


@validate_arguments
def check_assumptions(
    model: Model, equations: Collection[str] = EQUATIONS, *, components: int = 2, scale: Scale = None
) -> tuple[Assumption, ...]:
    """Check each part of the paper's assumptions on a model.

    Parameters
    ----------
    model : Model
    equations : collection of str
        Any of "3.5", "3.6", "3.7", "3.12" and "3.13"; by default all.
    components : int
        The p of (3.13).
    scale : sympy.Expr or tuple of float, optional
        The scale of the scaled centroid, for (3.12)(e). By default it is the trace.

    Returns
    -------
    tuple of Assumption
        In the paper's order.

    Raises
    ------
    InputError
        If an equation is unknown, `components` is below 1, or the model has its own smoother or noise model.

    Examples
    --------
    >>> from theory import load_model
    >>> first = check_assumptions(load_model("regime_i"), ["3.5"])[0]
    >>> print(first.id, first.status)
    (3.5)(a) holds
    """
    require_known_expansion(model)
    for name in equations:
        if name not in EQUATIONS:
            raise InputError(f"equations: unknown assumption '{name}'. {suggest_name(str(name), EQUATIONS)}")
    if components < 1:
        raise InputError(f"components: must be at least 1, not {components}")
    spectra = _Spectra.from_model(model) if {"3.12", "3.13"} & set(equations) else None
    parts = {"3.5": _check_sampling(model), "3.6": _check_curves(model), "3.7": _check_smoothing(model)}
    if spectra:
        parts |= {
            "3.12": _check_finite_rank(model, spectra, scale),
            "3.13": _check_principal_components(spectra, components),
        }
    return tuple(
        Assumption(f"({equation})({letter})", statement, *outcome)
        for equation in EQUATIONS
        if equation in equations
        for letter, (statement, outcome) in zip("abcde", parts[equation], strict=False)
    )


def _check_sampling(model: Model) -> Iterator[tuple[str, Outcome]]:
    distributions = " and ".join(sorted({population.noise.name for population in model.populations}))
    yield "The noise has mean 0 and all moments", (AssumptionStatus.HOLDS, f"Its distribution is {distributions}.")
    regular = f"The {model.design.kind} design follows the quantiles of f_X, as Remark 4 allows for a uniform f_X."
    yield (
        "All points have one density f_X",
        (AssumptionStatus.HOLDS, "Each point is drawn from f_X." if model.design.kind == "random" else regular),
    )
    yield "f_X is bounded away from 0, and f_X″ is Hölder continuous", _check_density(model)


def _check_density(model: Model) -> Outcome:
    """A density that vanishes is already rejected when the model is loaded."""
    points = np.union1d(np.linspace(*model.ends, 2049), model.edges)
    values = model.build_function(model.design.density)(points)
    if discontinuity := find_first_discontinuity("design.density", model.bind(model.design.density), t, model.ends, 2):
        return (
            AssumptionStatus.FAILS,
            f"{discontinuity}. The constants still hold, as they involve no derivative of f_X.",
        )
    return AssumptionStatus.HOLDS, f"f_X is smooth, and min f_X / max f_X = {values.min() / values.max():.3g}."


def _check_curves(model: Model) -> Iterator[tuple[str, Outcome]]:
    yield "The curves are Gaussian, with bounded G_k and τ_k > 0", _check_gaussian(model)
    discontinuities = sorted(
        find_curve_discontinuities(model), key=lambda discontinuity: (discontinuity.order, discontinuity.jumps)
    )
    outcome = AssumptionStatus.HOLDS, "The means and the covariances are smooth enough."
    if discontinuities and discontinuities[0].order == 0:
        outcome = AssumptionStatus.FAILS, f"{discontinuities[0]}. The error then has no expansion in h²."
    elif discontinuities:
        effect = "The centroid's constants are taken by parts, which allows for this where their integrals converge"
        outcome = AssumptionStatus.FAILS, f"{discontinuities[0]}. {effect}; the remainder may be larger."
    yield "The curves have Hölder-continuous second derivatives", outcome


def _check_gaussian(model: Model) -> Outcome:
    try:
        require_signal(model)
    except InputError as error:
        return AssumptionStatus.FAILS, f"{error}."
    for k, population in enumerate(model.populations):
        if population.scores != GAUSSIAN:
            effect = "The centroid's corrected constants use that distribution (Remark 3); the printed ones do not."
            return (
                AssumptionStatus.FAILS,
                f"population[{k}].scores: the distribution is {population.scores.name}. {effect}",
            )
    return AssumptionStatus.HOLDS, "The scores are Gaussian, and both classes vary along μ1 − μ0."


def _check_smoothing(model: Model) -> Iterator[tuple[str, Outcome]]:
    yield (
        "h and h1 shrink like a power of n, slower than 1/n",
        (AssumptionStatus.UNDECIDED, "This is about a sequence of bandwidths, which a model does not fix."),
    )
    yield "K is a symmetric, Hölder-continuous density of compact support", _check_kernel(model)
    sizes = [points / model.design.points for k in CLASSES for points in model.get_training_points(k)]
    ratio = model.curves[0] / model.curves[1]
    size_text = f"Here m_kj/m runs from {min(sizes):.3g} to {max(sizes):.3g}, and n_0/n_1 = {ratio:.3g}."
    yield (
        "m_kj/m and n_0/n_1 stay bounded, and m grows like a power of n",
        (AssumptionStatus.UNDECIDED, f"This is about a sequence of samples. {size_text}"),
    )


def _check_kernel(model: Model) -> Outcome:
    kernel = model.kernel
    consequence = "The constants still hold, as they need only κ and κ2."
    if not kernel.radius.is_finite:
        return AssumptionStatus.FAILS, f"kernel: {kernel.name} has no compact support. {consequence}"
    extended = sp.Piecewise((kernel.shape, abs(u) < kernel.radius), (0, True))
    if discontinuity := find_first_discontinuity("kernel", extended, u, (-1.5 * kernel.reach, 1.5 * kernel.reach), 0):
        return AssumptionStatus.FAILS, f"{discontinuity}. {consequence}"
    return AssumptionStatus.HOLDS, f"The kernel is continuous, and zero beyond |u| = {kernel.reach:g}."


@dataclass(frozen=True)
class _Spectra:
    """Each class's eigenvalues above rounding, their errors, and its eigenfunctions as √weight · ψ(node)."""

    nodes: Array
    root_weights: Array
    values: list[Array]
    error_bounds: list[Array]
    eigenfunctions: list[Array]

    @classmethod
    def from_model(cls, model: Model) -> _Spectra:
        with np.errstate(all="ignore"):  # an unbounded slope affects only the curvatures, which are not used
            coarse, fine = (build_model_span(model.resized(points=2, curves=1), fine=fine) for fine in (False, True))
        spectra = cls(fine.nodes, np.sqrt(fine.weights), [], [], [])
        for k in CLASSES:
            values, vectors = fine.compute_spectrum(k)
            rank = int((values > 1e-12 * values.max(initial=0)).sum())
            spectra.values.append(values[:rank])
            spectra.error_bounds.append(np.abs(values[:rank] - np.pad(coarse.compute_spectrum(k)[0], (0, rank))[:rank]))
            spectra.eigenfunctions.append(spectra.root_weights[:, None] * fine.basis @ vectors[:, :rank])
        return spectra

    def compute_covariance(self, k: int, first: Array, second: Array) -> float:
        """(first, G_k second)."""
        return float((first @ self.eigenfunctions[k] * self.values[k]) @ (second @ self.eigenfunctions[k]))

    def check_distinct(self, k: int, count: int) -> Outcome:
        """Whether the first `count` eigenvalues of class k differ."""
        values = np.append(self.values[k], 0.0)
        error_bounds = np.append(self.error_bounds[k], 0.0)
        for index in range(min(count, len(values)) - 1):
            error_bound = 4 * (error_bounds[index] + error_bounds[index + 1])
            rounding = EQUALITY_TOLERANCE * values[index] + 1e-13 * values[0]
            if values[index] - values[index + 1] <= rounding + error_bound:
                pair = f"Eigenvalues {index + 1} and {index + 2} of class {k}"
                if error_bound + rounding <= 1e-6 * values[index]:
                    return AssumptionStatus.FAILS, f"{pair} are tied, at {values[index]:.6g}."
                return (
                    AssumptionStatus.UNDECIDED,
                    f"{pair} differ by less than their error bounds, near {values[index]:.3g}.",
                )
        value_text = ", ".join(f"{value:.4g}" for value in values[: min(count, 4)]) + (", …" if count > 4 else "")
        return AssumptionStatus.HOLDS, f"Class {k}: {value_text or 'none'}."


def _combine_outcomes(outcomes: Iterable[Outcome]) -> Outcome:
    outcomes = list(outcomes)
    for status in (AssumptionStatus.FAILS, AssumptionStatus.UNDECIDED):
        if reasons := [reason for x, reason in outcomes if x == status]:
            return status, reasons[0]
    return AssumptionStatus.HOLDS, " ".join(reason for _, reason in outcomes)


def _check_finite_rank(model: Model, spectra: _Spectra, scale: Scale) -> Iterator[tuple[str, Outcome]]:
    ranks = [_check_rank(model, spectra, k) for k in CLASSES]
    finite = [status == AssumptionStatus.HOLDS for status, _ in ranks]
    without_q = AssumptionStatus.UNDECIDED, "There is no q, as (3.12)(b) is not known to hold."
    yield (
        "The first q eigenvalues are distinct",
        _combine_outcomes(
            spectra.check_distinct(k, len(spectra.values[k])) if finite[k] else without_q for k in CLASSES
        ),
    )
    yield "The covariances have a finite rank q", _combine_outcomes(ranks)
    discontinuity = next(find_curve_discontinuities(model, means=False), None)
    smooth = (
        (AssumptionStatus.FAILS, f"{discontinuity}.")
        if discontinuity
        else (AssumptionStatus.HOLDS, "The covariances are smooth enough.")
    )
    yield (
        "The eigenfunctions have two Hölder-continuous derivatives",
        smooth if all(finite) or not discontinuity else without_q,
    )
    yield (
        "Each mean lies in the span of its eigenfunctions",
        _combine_outcomes(_check_mean_in_span(model, spectra, k) if finite[k] else without_q for k in CLASSES),
    )
    yield "The scales s_0² and s_1² differ", _check_scales(model, spectra, scale)


def _check_rank(model: Model, spectra: _Spectra, k: int) -> Outcome:
    values = spectra.values[k]
    covariance = model.populations[k].kernel_function
    # A finite rank shows as a spectral gap: large eigenvalues, and then none above rounding.
    has_spectral_gap = 1 < len(values) < 100 and values[-1] > 1e-4 * values[0]
    if covariance is None or has_spectral_gap or is_separable(model.bind(covariance)):
        return AssumptionStatus.HOLDS, f"Class {k} has rank {len(values)}."
    if len(values) < 3:
        return (
            AssumptionStatus.UNDECIDED,
            f"The eigenvalues of class {k} fall below rounding error too early to determine the rank.",
        )
    return (
        AssumptionStatus.FAILS,
        f"The eigenvalues of class {k} decay but do not vanish; {len(values)} or more lie above rounding.",
    )


def _check_mean_in_span(model: Model, spectra: _Spectra, k: int) -> Outcome:
    mean = spectra.root_weights * model.build_function(model.populations[k].mean)(spectra.nodes)
    residual_norm = np.linalg.norm(mean - spectra.eigenfunctions[k] @ (mean @ spectra.eigenfunctions[k]))
    if residual_norm <= 100 * EQUALITY_TOLERANCE * np.linalg.norm(mean):
        return AssumptionStatus.HOLDS, f"μ_{k} does."
    return (
        AssumptionStatus.FAILS,
        f"The part of μ_{k} outside the span has {residual_norm / np.linalg.norm(mean):.3g} of its norm.",
    )


def _check_scales(model: Model, spectra: _Spectra, scale: Scale) -> Outcome:
    if scale is None:
        diagonals = (model.build_function(p.covariance, s, t)(spectra.nodes, spectra.nodes) for p in model.populations)
        first, second = (float(spectra.root_weights**2 @ diagonal) for diagonal in diagonals)
    elif isinstance(scale, tuple):
        first, second = scale[:2]
    else:
        direction = spectra.root_weights * model.build_function(scale)(spectra.nodes)
        first, second = (spectra.compute_covariance(k, direction, direction) for k in CLASSES)
    if abs(first - second) <= EQUALITY_TOLERANCE * max(first, second):
        return AssumptionStatus.FAILS, f"Both are {first:.6g}, so in the limit this is the plain centroid classifier."
    return AssumptionStatus.HOLDS, f"They are {first:.6g} and {second:.6g}."


def _check_principal_components(spectra: _Spectra, p: int) -> Iterator[tuple[str, Outcome]]:
    distinct = _combine_outcomes(
        spectra.check_distinct(k, p + 1)
        if len(spectra.values[k]) >= p
        else (
            AssumptionStatus.FAILS,
            f"Class {k} has only {len(spectra.values[k])} eigenvalues above rounding, fewer than p.",
        )
        for k in CLASSES
    )
    yield f"The first p + 1 eigenvalues are distinct (p = {p})", distinct
    undefined = AssumptionStatus.UNDECIDED, "The scores are not defined, as (3.13)(a) is not known to hold."
    yield (
        "No two scores are perfectly correlated",
        _check_correlations(spectra, p) if distinct[0] == AssumptionStatus.HOLDS else undefined,
    )


def _check_correlations(spectra: _Spectra, p: int) -> Outcome:
    largest = 0.0
    for k, ((r1, l1), (r2, l2)) in product(CLASSES, combinations(product(CLASSES, range(p)), 2)):
        first, second = spectra.eigenfunctions[r1][:, l1], spectra.eigenfunctions[r2][:, l2]
        variances = spectra.compute_covariance(k, first, first), spectra.compute_covariance(k, second, second)
        pair = f"In class {k}, the scores on ψ_{r1}{l1 + 1} and ψ_{r2}{l2 + 1}"
        if min(variances) <= 1e-13 * spectra.values[k][0]:
            return AssumptionStatus.UNDECIDED, f"{pair} have no correlation, as one of them does not vary."
        correlation = abs(spectra.compute_covariance(k, first, second)) / np.sqrt(variances[0] * variances[1])
        if correlation >= 1 - EQUALITY_TOLERANCE:
            return AssumptionStatus.FAILS, f"{pair} have correlation ±1."
        largest = max(largest, correlation)
    return AssumptionStatus.HOLDS, f"The largest |ρ| is 1 − {1 - largest:.3g}."
