"""The engine of `method="exact"`."""

from collections.abc import Sequence
from functools import partial

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.engines.base import ErrorEngine
from numerics.error_rates.exact import DEFAULT_TOLERANCE, exact_error, get_unsupported_reason
from numerics.error_rates.results import ErrorRate
from numerics.error_rates.settings import Bandwidths
from numerics.execution.runner import Runner
from theory.model.definition import Model


class ExactEngine(ErrorEngine):
    """The tail of the centroid's quadratic form, for the local linear smoother on a Gaussian grid."""

    name = "exact"
    is_exact = True

    def get_unsupported_reason(self, model: Model, classifier: Classifier) -> str | None:
        if classifier != CENTROID:
            return f"it is for the built-in centroid only, not for {type(classifier).__name__}"
        return get_unsupported_reason(model)

    def estimate_errors(
        self,
        model: Model,
        pairs: Sequence[Bandwidths],
        classifier: Classifier,
        *,
        se: float | None,
        seed: int,
        runner: Runner,
    ) -> list[ErrorRate]:
        tolerance = min(se or 1, DEFAULT_TOLERANCE)
        return runner.map(partial(_compute_error_rate, model, tolerance), pairs, label="Exact error", apart=True)


def _compute_error_rate(model: Model, tolerance: float, pair: Bandwidths) -> ErrorRate:
    return ErrorRate.from_bounds(model, pair, exact_error(model, *pair, tolerance=tolerance), ExactEngine.name)
