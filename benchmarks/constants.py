"""The constants of cases (A)–(C) in closed form, beside sympy.integrate on the same integrals."""

import time
from collections.abc import Iterator
from functools import partial

import sympy as sp
from sympy.core.cache import clear_cache

from benchmarks.timing import Row, measure_best_time
from theory.core.vectorization import t, vectorize_expression
from theory.integration.breakpoints import find_breakpoints
from theory.model.definition import Model
from theory.model.file.loading import load_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.integrals import compute_integral, compute_model_integrals
from theory.predictions.closed_form.exact_constants import symbolic_constants
from theory.symbolic import integrand_terms, ratios, simplification
from theory.symbolic.definite import evaluate_numerically
from theory.symbolic.timeout import run_with_timeout
from verify.checks.regime_map import map_regimes

PEER_LIMIT = 4.0
"""Seconds that sympy.integrate gets for each integral."""
GOAL_SECONDS = 1.0


def _run_uncached(job, model: Model):
    clear_cache()
    for cached in (
        compute_model_integrals,
        vectorize_expression,
        find_breakpoints,
        integrand_terms.split_terms,
        simplification.factor_expression,
        ratios._split,
    ):
        cached.cache_clear()
    return job(model)


def _run_peer(model: Model) -> tuple[float, str]:
    """Five of the integrals that the constants need: (δ, δ), and (δ, ψ_k) and (δ, μ_k″) for each class."""
    delta = model.difference
    factors = [delta, *(x for p in model.populations for x in (p.components[0].shape, p.mean.diff(t, 2)))]
    seconds, unfinished = 0.0, 0
    for integrand in (model.bind(delta * factor) for factor in factors):
        start = time.perf_counter()
        result = run_with_timeout(PEER_LIMIT, partial(sp.integrate, integrand, (t, *model.interval)))
        seconds += time.perf_counter() - start
        if result is None or result.has(sp.Integral):
            unfinished += 1
        elif abs(evaluate_numerically(result, {}) / float(compute_integral(model, integrand).mid) - 1) > 1e-8:
            raise AssertionError(f"sympy and quadrature differ on the integral of {integrand}")
    return seconds, f"sympy leaves {unfinished} of 5 integrals unfinished at {PEER_LIMIT:g} s each, and the rest agree"


def generate_rows() -> Iterator[Row]:
    for case in "ABC":
        model = load_model(f"case_{case.lower()}")
        peer_seconds, agreement = _run_peer(model)
        for job, form in ((centroid_constants, "as numbers"), (symbolic_constants, "in closed form")):
            seconds = measure_best_time(partial(_run_uncached, job, model), 2)
            # The goal is a time, which as a speed-up is the peer's time over it.
            label = f"Constants of case ({case}), {form}, in {GOAL_SECONDS:g} s"
            yield Row(label, "sympy.integrate", peer_seconds, seconds, peer_seconds / GOAL_SECONDS, agreement)
    draw = partial(map_regimes, vary={"r": (0.1, 10), "sigma": (0.2, 3)}, check=False)
    seconds = measure_best_time(partial(_run_uncached, draw, load_model("two_parameters")), 2)
    yield Row("Regime map, 200 × 200, with its boundaries", "none", None, seconds, None, "–")
