"""Hypothesis strategies that generate whole valid models, for testing formulas. Needs the package `hypothesis`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any
from unittest.mock import patch

import numpy as np
import sympy as sp

from theory.core.vectorization import s, t, vectorize_expression
from theory.integration.quadrature import build_gauss_rule
from theory.model.definition import Model
from theory.model.file.loading import build_model, describe
from theory.model.file.toml_text import format_toml
from theory.model.kernels import KERNELS

try:
    from hypothesis import HealthCheck, Phase, assume, note, reporting, settings
    from hypothesis import strategies as st
except ModuleNotFoundError:
    raise ModuleNotFoundError("theory.strategies needs Hypothesis: pip install hypothesis", name="hypothesis") from None

type Test = Callable[..., None]

_MAX_TERMS = 3
_max_terms = ContextVar("max_terms", default=_MAX_TERMS)
"""The maximum number of terms in a function of `models`, and of components in a class."""
_HALF = sp.S.Half
_SHAPES = (
    sp.sin(sp.pi * t),
    t**2,
    sp.cos(2 * sp.pi * t),
    sp.exp(t),
    t**3,
    sp.cos(sp.pi * t),
    t * sp.exp(-t),
    t,
    sp.S.One,
)
_DENSITIES = (sp.S.One, 1 + t, 2 - t**2, sp.exp(-t))
_COVARIANCES = (sp.exp(-2 * (s - t) ** 2), (1 + s * t) / (1 + (s - t) ** 2))
_NODES, _WEIGHTS = build_gauss_rule(np.linspace(0, 1, 3), 10)


def conjecture_settings(*, max_examples: int = 10, shrink_timeout: float = 15) -> Callable[[Test], Test]:
    """Return Hypothesis settings for a test whose examples take seconds each. Place them above `given`.

    Such a test leaves little time for shrinking, so it runs first on small models, with one term in each function and
    one component in each class, and then on all. It stops at its first failure.

    Parameters
    ----------
    max_examples : int
        The number of examples in each of the two stages. They are the same in every run.
    shrink_timeout : float
        The seconds spent on shrinking a counterexample. Hypothesis's own limit is five minutes.

    Returns
    -------
    callable
        A decorator.

    Examples
    --------
    >>> from hypothesis import given
    >>> @conjecture_settings(max_examples=2)
    ... @given(models())
    ... def test_priors_are_positive(model):
    ...     assert min(model.priors) > 0
    >>> test_priors_are_positive()
    """
    configure = settings(
        max_examples=max_examples,
        derandomize=True,
        deadline=None,
        phases=(Phase.explicit, Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    def decorate(test: Test) -> Test:
        configured = configure(test)

        @wraps(configured)
        def run_stages(*args: Any, **kwargs: Any) -> None:
            for max_terms in (1, _MAX_TERMS):
                with _limit_shrinking(shrink_timeout), _max_terms.set(max_terms):
                    configured(*args, **kwargs)

        return run_stages

    return decorate


@contextmanager
def _limit_shrinking(timeout: float) -> Iterator[None]:
    """Hypothesis has no setting for this limit, but a documented constant. Its warning would still say five minutes."""
    report = reporting.current_reporter()

    def report_unless_timeout(message: object) -> None:
        if "more than five minutes" not in str(message):
            report(message)

    with (
        patch("hypothesis.internal.conjecture.engine.MAX_SHRINKING_SECONDS", timeout),
        reporting.with_reporter(report_unless_timeout),
    ):
        yield


def _multiples_of_quarter(low: float, high: float) -> st.SearchStrategy[sp.Rational]:
    return st.integers(round(4 * low), round(4 * high)).map(lambda count: sp.Rational(count, 4))


def curves(max_terms: int = 3) -> st.SearchStrategy[sp.Expr]:
    """Return a strategy for smooth, nonzero functions of t, of magnitude about 1 on [0, 1].

    Parameters
    ----------
    max_terms : int
        The maximum number of terms, each a power, an exponential or a sinusoid.

    Returns
    -------
    hypothesis.strategies.SearchStrategy
        A strategy for sympy expressions.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(curves(max_terms=1), lambda curve: True)
    sin(pi*t)
    """
    coefficients = st.sampled_from([1, -1, 2, -2, _HALF, -_HALF, 3 * _HALF])
    terms = st.dictionaries(st.sampled_from(_SHAPES), coefficients, min_size=1, max_size=max_terms)
    return terms.map(lambda series: sp.Add(*(shape * coefficient for shape, coefficient in series.items())))


@st.composite
def models(
    draw: st.DrawFn,
    *,
    designs: Sequence[str] = ("grid",),
    kernels: Sequence[str] = tuple(KERNELS),
    scores: Sequence[str] = ("gaussian",),
    noise: Sequence[str] = ("gaussian",),
    points: tuple[int, int] = (30, 120),
    sizes: tuple[int, int] = (5, 40),
    finite_rank: bool = False,
) -> Model:
    """Return a strategy for models that meet the assumptions of Theorem 1.

    |b_k|/τ_k is from about 1/2 to 3/2, so error rates are not tiny. A falsifying example is printed as a model file.

    Parameters
    ----------
    designs, kernels : sequence of str
        The kinds of design and the kernels to choose from.
    scores, noise : sequence of str
        The distributions of the scores and of the noise to choose from.
    points, sizes : tuple of int
        The inclusive ranges of m and of n_k.
    finite_rank : bool
        Whether every covariance is given by components.

    Returns
    -------
    hypothesis.strategies.SearchStrategy
        A strategy for `Model` instances.

    Examples
    --------
    >>> from hypothesis import given, settings
    >>> @settings(max_examples=2, deadline=None, database=None)
    ... @given(models(points=(30, 40)))
    ... def test_point_count_is_in_range(model):
    ...     assert 30 <= model.design.points <= 40
    >>> test_point_count_is_in_range()
    """
    start, length = draw(st.sampled_from([(0, 1), (-1, 2), (1, 3), (0, _HALF)]))
    to_unit_interval = {variable: (variable - start) / length for variable in (s, t)}
    mean = draw(curves(_max_terms.get()))
    difference = draw(curves(_max_terms.get()))
    first_prior = draw(st.sampled_from([_HALF, _HALF / 2, sp.S(2) / 3]))
    separation = float(_WEIGHTS @ vectorize_expression(difference, t)(_NODES) ** 2)
    populations = []
    for k, prior in enumerate((first_prior, 1 - first_prior)):
        score_distribution = draw(st.sampled_from(scores))
        population = {
            "prior": prior,
            "curves": draw(st.integers(*sizes)),
            "mean": (mean + k * difference).xreplace(to_unit_interval),
        }
        population |= {"scores": score_distribution, "noise": draw(st.sampled_from(noise))}
        population["noise_sd"] = _round_to_two_digits(separation**0.5) * draw(_multiples_of_quarter(0.25, 2))
        populations.append(
            population
            | draw(_covariances(difference, to_unit_interval, finite_rank or score_distribution != "gaussian"))
        )
    design = {"kind": draw(st.sampled_from(designs)), "points": draw(st.integers(*points))}
    design["density"] = draw(st.sampled_from(_DENSITIES)).xreplace(to_unit_interval)
    kernel = draw(st.sampled_from(kernels))
    model = build_model(interval=[start, start + length], kernel=kernel, design=design, population=populations)
    note(f"# The model as a file:\n{format_toml(describe(model))}")
    return model


@st.composite
def _covariances(
    draw: st.DrawFn, difference: sp.Expr, to_unit_interval: dict[sp.Symbol, sp.Expr], finite_rank: bool
) -> dict[str, Any]:
    """The keys that give G_k, scaled to a drawn |b_k|/τ_k."""
    has_formula = not finite_rank and draw(st.integers(0, 3)) == 3
    max_terms = _max_terms.get()
    components = st.lists(curves(min(2, max_terms)), min_size=1, max_size=max_terms, unique=True)
    shapes = [] if has_formula else draw(components)
    products = [shape * shape.xreplace({t: s}) / 2**i for i, shape in enumerate(shapes)]
    covariance = draw(st.sampled_from(_COVARIANCES)) if has_formula else sp.Add(*products)
    matrix = vectorize_expression(covariance, s, t)(_NODES[:, None], _NODES)
    delta = vectorize_expression(difference, t)(_NODES)
    separation = _WEIGHTS @ delta**2
    projected_variance = (_WEIGHTS * delta) @ matrix @ (_WEIGHTS * delta)
    assume(projected_variance > 0.02 * separation * (_WEIGHTS @ np.diag(matrix)))
    scale = _round_to_two_digits(
        float((separation / float(draw(_multiples_of_quarter(0.5, 1.5)))) ** 2 / (4 * projected_variance))
    )
    if has_formula:
        return {"covariance": scale * covariance.xreplace(to_unit_interval)}
    return {
        "components": [{"variance": scale / 2**i, "shape": x.xreplace(to_unit_interval)} for i, x in enumerate(shapes)]
    }


def bandwidths(model: Model, low: float = 0.05, high: float = 0.3) -> st.SearchStrategy[float]:
    """Return a strategy for bandwidths on the scale of a model's interval and kernel.

    Parameters
    ----------
    model : Model
        The model whose curves are smoothed.
    low, high : float
        The range of the equivalent Epanechnikov bandwidth, as fractions of the interval's length.

    Returns
    -------
    hypothesis.strategies.SearchStrategy
        A strategy for floats, in the units of t.

    Examples
    --------
    >>> from hypothesis import find
    >>> from theory import load_model
    >>> find(bandwidths(load_model("regime_i")), lambda h: h > 0.1) > 0.1
    True
    """
    return st.floats(low, high).map(lambda fraction: fraction * model.bandwidth_unit)


def _round_to_two_digits(value: float) -> sp.Rational:
    return sp.Rational(f"{value:.2g}")
