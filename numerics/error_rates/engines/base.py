"""The interface of the methods that compute the actual error."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from numerics.classifiers.base import Classifier
from numerics.error_rates.results import ErrorRate
from numerics.error_rates.settings import Bandwidths
from numerics.execution.runner import Runner
from theory.model.definition import Model


class ErrorEngine(ABC):
    """A method that computes the actual error. Pass an instance to `actual_errors` as `method`.

    A subclass implements `estimate_errors`, and overrides `get_unsupported_reason` unless it supports every model.
    `get_smoother(model)` and `get_noise_model(model)` return the smoother and the noise that it must use.

    Attributes
    ----------
    name : str
        The value of `ErrorRate.method`.
    is_exact : bool
        Whether the results are deterministic, with a numerical bound instead of a standard error.

    Examples
    --------
    >>> from numerics import actual_errors
    >>> from theory import load_model
    >>> class CoarseEngine(ErrorEngine):
    ...     def estimate_errors(self, model, pairs, classifier, *, se, seed, runner):
    ...         return actual_errors(model, pairs, classifier=classifier, method="literal", se=0.05, seed=seed)
    >>> model = load_model("regime_i").resized(points=20, curves=10)
    >>> [rate] = actual_errors(model, [(0.2, 0.2)], method=CoarseEngine())
    >>> rate.overall_se < 0.05
    True
    """

    name: ClassVar[str] = "custom"
    is_exact: ClassVar[bool] = False

    def get_unsupported_reason(self, model: Model, classifier: Classifier) -> str | None:
        """Return why the engine cannot compute the error of `classifier` on `model`, or None if it can."""
        return None

    @abstractmethod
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
        """Estimate the error at each pair of bandwidths.

        Parameters
        ----------
        model, pairs, classifier, se, seed, runner
            The validated arguments of `actual_errors`. Its `smoother` and `noise_model` are fields of `model`.

        Returns
        -------
        list of ErrorRate
            One per pair, in order.
        """
