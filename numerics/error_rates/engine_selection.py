"""The actual error rate, by the first engine that supports the model and the classifier."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.engines.base import ErrorEngine
from numerics.error_rates.engines.exact import ExactEngine
from numerics.error_rates.engines.simulation import (
    DEFAULT_WORK,
    MIN_BLOCKS,
    ConditionalEngine,
    LiteralEngine,
    summarize_replicates,
)
from numerics.error_rates.monte_carlo import run_replicates
from numerics.error_rates.results import ErrorRate
from numerics.error_rates.samplers.pair_sampler import fits_from_moments
from numerics.error_rates.samplers.whole_curves import WholeCurveSampler, require_population_rule
from numerics.error_rates.settings import Bandwidths, check_bandwidths
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from numerics.noise import NoiseModel, get_noise_model
from numerics.smoothing.base import Smoother
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.registry import resolve_smoother
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError, suggest_name
from theory.model.definition import Model

ENGINES: dict[str, ErrorEngine] = {
    engine.name: engine for engine in (ExactEngine(), ConditionalEngine(), LiteralEngine())
}
"""The built-in engines, in order of preference."""


@validate_arguments
def actual_errors(
    model: Model,
    pairs: Iterable[Bandwidths],
    *,
    classifier: Classifier = CENTROID,
    smoother: Smoother | str | None = None,
    noise_model: NoiseModel | None = None,
    method: ErrorEngine | str | None = None,
    se: float | None = None,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> list[ErrorRate]:
    """Compute the actual error rates at each pair of bandwidths, without using any expansion.

    Parameters
    ----------
    model : Model
    pairs : iterable of (h, h1)
        The bandwidths of the new curve and of the training curves.
    classifier : Classifier
    smoother : Smoother or str, optional
        Replaces `model.smoother`, which is by default the local linear smoother with the model's kernel.
    noise_model : NoiseModel, optional
        Replaces the noise of both populations.
    method : {"exact", "simulate", "literal"} or ErrorEngine, optional
        By default "exact" where it applies, and otherwise "simulate".
    se : float, optional
        The standard error to reach for each err_k. By default 2e-4, or 2e-3 for "literal", within a work limit of
        some tens of seconds.
    seed : int
        The seed of a simulation. The result does not depend on the number of workers.
    runner : Runner
        Executes the tasks.

    Returns
    -------
    list of ErrorRate
        One per pair, in order.

    Raises
    ------
    InputError
        If a bandwidth or `se` is not positive, `method` is unknown or does not support the model, the classifier is
        undefined for the model, or the simulation would exceed its limits.

    Examples
    --------
    >>> from theory import load_model
    >>> model = load_model("regime_i").resized(points=20, curves=10)
    >>> [exact] = actual_errors(model, [(0.2, 0.2)])
    >>> [simulated] = actual_errors(model, [(0.2, 0.2)], method="simulate", se=0.005)
    >>> abs(simulated.overall - exact.overall) < 4 * simulated.overall_se
    True
    """
    pairs = check_bandwidths(pairs)
    if se is not None and not 0 < se < np.inf:
        raise InputError(f"se: the standard error must be positive, not {se:g}")
    model = _replace_smoother(model, model.smoother if smoother is None else smoother)
    if noise_model is not None:
        model = replace(model, noise_model=noise_model)
    get_noise_model(model)  # validates the type before any task starts
    engine = select_engine(model, classifier, method)
    if classifier != CENTROID:
        require_population_rule(model, classifier)
    return engine.estimate_errors(model, pairs, classifier, se=se, seed=seed, runner=runner)


def select_engine(
    model: Model, classifier: Classifier = CENTROID, method: ErrorEngine | str | None = None
) -> ErrorEngine:
    """Return the engine `method`, or by default the first of `ENGINES` that supports the model and the classifier."""
    if method is None:
        candidates = list(ENGINES.values())
    elif isinstance(method, ErrorEngine):
        candidates = [method]
    elif not isinstance(method, str):
        raise InputError(f"method: expected a name or an instance of a subclass of ErrorEngine, not {method!r}")
    elif method in ENGINES:
        candidates = [ENGINES[method]]
    else:
        raise InputError(f"method: unknown method '{method}'. {suggest_name(method, ENGINES)}")
    for engine in candidates:
        reason = engine.get_unsupported_reason(model, classifier)
        if reason is None:
            return engine
    if method is None:
        raise InputError(f"model: no method applies, as {reason}")
    alternatives = [name for name, other in ENGINES.items() if other.get_unsupported_reason(model, classifier) is None]
    hint = f"; use {alternatives[0]}" if alternatives else ""
    raise InputError(f"method: the {engine.name} error is not available, as {reason}{hint}")


def simulate_whole_curve_error(
    model: Model, classifier: Classifier, *, se: float = 1e-4, seed: int = 0, runner: Runner = DEFAULT_RUNNER
) -> ErrorRate:
    """Simulate err_k0: the error with n_0 and n_1 Gaussian curves that are observed continuously, without noise."""
    if not model.has_gaussian_scores:
        raise InputError("population.scores: err_k0 is simulated for Gaussian scores only")
    if not fits_from_moments(classifier):
        raise InputError(f"classifier: err_k0 needs a classifier that is fitted by from_moments, not {classifier.name}")
    require_population_rule(model, classifier)
    sampler = WholeCurveSampler(model, [(0.0, 0.0)], classifier)
    replicates = run_replicates(sampler, seed=seed, runner=runner, se=se, count=MIN_BLOCKS, max_work=DEFAULT_WORK)
    return summarize_replicates(model, sampler.pairs, replicates, ConditionalEngine.name)[0]


def _replace_smoother(model: Model, smoother: Smoother | str | None) -> Model:
    """Set the smoother. A `LocalLinear` is stored as its kernel, so that the fast engines still apply."""
    if smoother is None:
        return model
    smoother = resolve_smoother(smoother, model.kernel)
    if type(smoother) is LocalLinear:
        return replace(model, kernel=smoother.kernel, smoother=None)
    return replace(model, smoother=smoother)
