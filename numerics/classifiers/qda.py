"""Quadratic discriminant analysis on principal components."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from numerics.classifiers.base import (
    Classifier,
    Score,
    compute_prior_penalty,
    compute_total_variance,
    format_priors,
    validate_priors,
)
from numerics.classifiers.leave_one_out import Indices, LeaveOneOutClass
from numerics.classifiers.principal_components import NEGLIGIBLE_VARIANCE, compute_principal_components
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError

_BASE_COMPONENTS = 10
MAX_COMPONENTS = 30


@dataclass(frozen=True)
class QDA(Classifier):
    """Quadratic discriminant analysis (2.15): the score is Σ_ℓ {(g − μ_k, ψ_kℓ)²/θ_kℓ + log θ_kℓ}, over ℓ ≤ p.

    Parameters
    ----------
    components : int, default 2
        The number p of principal components.
    priors : tuple of float, optional
        The class probabilities π_k, which add −2 log π_k to the scores. Equal by default.

    Raises
    ------
    InputError
        If `components` or `priors` is invalid.

    Examples
    --------
    >>> from numerics import CurveClassifier
    >>> X = [[0, 0, 0], [1, 1, 1], [2, 2, 2], [5, 5, 5], [6, 6, 6], [7, 7, 7]]
    >>> CurveClassifier(QDA(1), h="none", h1="none").fit(X, list("aaabbb")).predict([[6, 6, 6]])
    array(['b'], dtype='<U1')
    """

    components: int = 2
    priors: tuple[float, ...] | None = None
    name: ClassVar[str] = "qda"
    option_names: ClassVar[tuple[str, ...]] = ("components", "priors")

    def __post_init__(self) -> None:
        validate_priors(self.priors)
        if not isinstance(self.components, Integral) or self.components < 1:
            raise InputError(f"components: must be a whole number of at least 1, not {self.components}")

    @classmethod
    def generate_candidates(cls, class_sizes: Indices, node_count: int, **options: Any) -> list[Self]:
        """Beyond p = 10, stop at half the smallest class: nearer its rank, leave-one-out fits are unstable.

        A class that is too small for p = 10 is ignored, as it has the covariance fallback.
        """
        if "components" in options:
            return [cls.from_options(**options)]
        min_size = int(class_sizes[class_sizes >= _BASE_COMPONENTS + 2].min(initial=class_sizes.max()))
        max_components = min(max(_BASE_COMPONENTS, min_size // 2), min_size - 2, node_count, MAX_COMPONENTS)
        return [cls.from_options(components=p, **options) for p in range(1, max(1, max_components) + 1)]

    def require_curves(self, count: int, k: int) -> None:
        if count <= self.components:
            raise InputError(
                f"components: p = {self.components} is beyond the sample. The {count} training curves of class {k}"
                f" give a covariance of rank at most {count - 1}"
            )

    def find_fallback_classes(self, class_sizes: Sequence[int]) -> list[int]:
        """Leave-one-out needs p + 2 curves. Without the fallback, one rare class would limit p for all."""
        max_size = max(class_sizes, default=0)
        return [k for k, size in enumerate(class_sizes) if size < self.components + 2 <= max_size]

    def from_moments(self, mean: Array, factor: Array, nodes: QuadratureRule, k: int) -> Score:
        p = self.components
        rounding_error = NEGLIGIBLE_VARIANCE * compute_total_variance(mean, factor, k)[..., None]
        variances, eigenvectors = compute_principal_components(factor, min(p + 1, *factor.shape[-2:]))
        if (rank := (variances > rounding_error).sum(axis=-1).min()) < p:
            raise InputError(f"components: p = {p} is beyond the rank, {rank}, of the covariance of class {k}")
        if (variances[..., p - 1 : p] - variances[..., p:] <= rounding_error).any():
            raise InputError(
                f"components: eigenvalues {p} and {p + 1} of class {k} are tied, so its first {p} principal components"
                " are not defined; choose another p"
            )
        return Score(
            mean,
            np.zeros(mean.shape[:-1]),
            eigenvectors[..., :p, :] / np.sqrt(variances[..., :p, None]),
            np.log(variances[..., :p]).sum(axis=-1) + compute_prior_penalty(self.priors, k),
        )

    def compute_loo_scores(self, sample: LeaveOneOutClass) -> Array:
        uses_fallback = sample.k in self.find_fallback_classes(sample.held_out.fallback_sizes)
        terms = sample.fallback_discriminants if uses_fallback else sample.discriminants
        return terms[..., self.components - 1] + compute_prior_penalty(self.priors, sample.k)

    def drop_priors(self) -> Self:
        return replace(self, priors=None)

    @property
    def component_count(self) -> int:
        return self.components

    @property
    def label(self) -> str:
        return f"QDA, p = {self.components}{format_priors(self.priors)}"
