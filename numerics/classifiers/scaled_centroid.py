"""The scaled centroid classifier."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import sympy as sp

from numerics.classifiers.base import (
    LIST_SEPARATOR,
    Classifier,
    Score,
    compute_prior_penalty,
    compute_total_variance,
    format_numbers,
    format_priors,
    get_class_value,
    parse_numbers,
    validate_priors,
)
from numerics.classifiers.leave_one_out import Indices, LeaveOneOutClass
from numerics.classifiers.principal_components import NEGLIGIBLE_VARIANCE
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
from theory.core.errors import InputError, prefix_error_location
from theory.core.vectorization import t, vectorize_expression
lazy from theory.model.file.expressions import parse_expression


@dataclass(frozen=True)
class ScaledCentroid(Classifier):
    """The scaled centroid classifier (2.14): the score is ‖g − μ_k‖²/s_k² + log s_k².

    Parameters
    ----------
    scale : sympy.Expr or tuple of float, optional
        s_k² is the trace of G_k by default, (ψ, G_k ψ) for an expression ψ in t, and scale[k] for a tuple.
    priors : tuple of float, optional
        The class probabilities π_k, which add −2 log π_k to the scores. Equal by default.

    Raises
    ------
    InputError
        If `scale` or `priors` is invalid.

    Examples
    --------
    >>> from numerics import CurveClassifier
    >>> X = [[0, 1, 0], [1, 0, 0], [0, 0, 2], [5, 6, 5], [7, 5, 5], [5, 5, 8]]
    >>> CurveClassifier(ScaledCentroid(), h="none", h1="none").fit(X, list("aaabbb")).predict([[6, 6, 6]])
    array(['b'], dtype='<U1')
    """

    scale: sp.Expr | tuple[float, ...] | None = None
    priors: tuple[float, ...] | None = None
    name: ClassVar[str] = "scaled"
    option_names: ClassVar[tuple[str, ...]] = ("scale", "priors")

    def __post_init__(self) -> None:
        validate_priors(self.priors)
        if isinstance(self.scale, tuple):
            if len(self.scale) < 2 or not all(0 < value < math.inf for value in self.scale):
                raise InputError(f"scale: give one positive s² for each class, not {format_numbers(self.scale)}")
        elif self.scale is not None and not (isinstance(self.scale, sp.Expr) and self.scale.free_symbols <= {t}):
            raise InputError("scale: must be None for the trace, a tuple of numbers, or a sympy expression in t")

    @classmethod
    def from_options(cls, scale: str | None = None, **options: Any) -> Self:
        if not isinstance(scale, str | None):
            raise InputError(f"scale: expected text, such as 'trace', 'sin(t)' or '1, 2', not {scale!r}.")
        if scale is None or scale.strip() == "trace":
            return cls(**options)
        if LIST_SEPARATOR.search(scale):
            return cls(parse_numbers("scale", scale), **options)
        with prefix_error_location("scale"):
            direction = parse_expression(scale, {"t": t})
        return cls(direction, **options)

    @classmethod
    def generate_candidates(cls, class_sizes: Indices, node_count: int, **options: Any) -> list[Self]:
        candidate = cls.from_options(**options)
        if isinstance(candidate.scale, tuple) and len(candidate.scale) != len(class_sizes):
            raise InputError(f"scale: {len(candidate.scale)} numbers are given for {len(class_sizes)} classes.")
        return [candidate]

    def require_curves(self, count: int, k: int) -> None:
        if count < 2 and not isinstance(self.scale, tuple):
            raise InputError(f"curves: estimating the scale of class {k} takes at least 2 training curves, not {count}")

    def compute_direction(self, nodes: QuadratureRule) -> Array:
        """Return the coordinates of ψ, for a `scale` that is an expression."""
        direction = nodes.to_coordinates(vectorize_expression(self.scale, t)(nodes.t))
        if not np.isfinite(direction).all():
            raise InputError(f"scale: {self.scale} is not a finite real number throughout the interval")
        return direction

    def from_moments(self, mean: Array, factor: Array, nodes: QuadratureRule, k: int) -> Score:
        if isinstance(self.scale, tuple):
            variance = np.full(mean.shape[:-1], get_class_value("scale", self.scale, k))
        else:
            variance = compute_total_variance(mean, factor, k)
        if isinstance(self.scale, sp.Expr):
            direction = self.compute_direction(nodes)
            max_variance = variance * (direction @ direction)
            loadings = factor @ direction
            variance = np.vecdot(loadings, loadings)
            if not (variance > NEGLIGIBLE_VARIANCE * max_variance).all():
                raise InputError(f"scale: the curves of class {k} do not vary along {self.scale}, so s² = 0")
        return Score(mean, 1 / variance, factor[..., :0, :], np.log(variance) + compute_prior_penalty(self.priors, k))

    def compute_loo_scores(self, sample: LeaveOneOutClass) -> Array:
        variances: Array | float = sample.traces
        if isinstance(self.scale, tuple):
            variances = get_class_value("scale", self.scale, sample.k)
        elif self.scale is not None:
            direction = self.compute_direction(sample.held_out.nodes)
            min_variances = NEGLIGIBLE_VARIANCE * sample.traces * (direction @ direction)
            variances = sample.compute_variances((sample.centred @ direction) ** 2)
            variances = np.where(variances > min_variances, variances, np.nan)
        return sample.distances / variances + np.log(variances) + compute_prior_penalty(self.priors, sample.k)

    def drop_priors(self) -> Self:
        return replace(self, priors=None)

    @property
    def label(self) -> str:
        if isinstance(self.scale, tuple):
            return f"scaled centroid, s² = {format_numbers(self.scale)}{format_priors(self.priors)}"
        scale_text = "the trace" if self.scale is None else f"projected on {self.scale}"
        return f"scaled centroid, s² {scale_text}{format_priors(self.priors)}"
