"""The classifiers, with their smoothing, as a scikit-learn estimator."""

from dataclasses import fields
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from numerics.classifiers.registry import ClassifierSpec
from numerics.data.containers import (
    check_positions,
    drop_column_names,
    fill_masked_values,
    get_column_points,
    is_consecutive_from,
    parse_points_from_names,
    to_irregular_curves,
)
from numerics.data.curves import Curves, to_float_array
from numerics.model_selection.config import BandwidthSpec, Priors, TrainingConfig
from numerics.model_selection.training import name_classes_in_errors, train_classifier
from numerics.smoothing.base import Smoother
from theory.core.arrays import Array
from theory.core.errors import InputError

_CHECK_ARRAY_OPTIONS = {"dtype": float, "ensure_all_finite": False}


class CurveClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier for noisy curves, with one bandwidth for new curves and one for training curves.

    X is an array with a row for each curve and NaN for missing values; a data frame, whose column names are the
    points if they are all numbers or times; a list of pairs (t, y), or of series indexed by t; or `Curves`.

    Parameters
    ----------
    classifier : str, Classifier or type, default "auto"
        "centroid", "scaled", "qda", "auto" to cross-validate all three, or a `Classifier`.
    h, h1 : str, float or sequence, default "cv"
        The bandwidths for new and for training curves: "cv", "plug-in", "none", a number, or a list of candidates.
    components, scale, smoother, kernel, interval, criterion, priors
        See `TrainingConfig`.
    t : array_like, optional
        The points of an array's columns; 0, 1, 2, … by default.
    n_jobs : int, optional
        The number of threads that smooth, as in joblib.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    classifier_, h_, h1_
        The selected classifier and bandwidths.
    n_features_in_, feature_names_in_
        The number of a table's columns, and their names if all are strings.
    training_ : Training
        The fitted classifier and the cross-validation surface.
    t_ : ndarray or None
        The points of the training table's columns, or None if the curves had their own.

    Examples
    --------
    >>> import numpy as np
    >>> t = np.linspace(0, 1, 20)
    >>> y = np.repeat(["healthy", "ill"], 10)
    >>> X = np.outer(y == "ill", 5 * t) + np.random.default_rng(0).normal(size=(20, 20))
    >>> estimator = CurveClassifier("centroid", t=t).fit(X, y)
    >>> estimator.predict([(t[::2], 5 * t[::2])]).tolist()
    ['ill']
    """

    def __init__(
        self,
        classifier: ClassifierSpec = TrainingConfig.classifier,
        *,
        h: BandwidthSpec = TrainingConfig.h,
        h1: BandwidthSpec = TrainingConfig.h1,
        components: int | None = TrainingConfig.components,
        scale: str | None = TrainingConfig.scale,
        smoother: Smoother | str = TrainingConfig.smoother,
        kernel: str = TrainingConfig.kernel,
        t: ArrayLike | None = None,
        interval: ArrayLike | None = TrainingConfig.interval,
        criterion: str = TrainingConfig.criterion,
        priors: Priors = TrainingConfig.priors,
        n_jobs: int | None = None,
    ) -> None:
        self.classifier = classifier
        self.h = h
        self.h1 = h1
        self.components = components
        self.scale = scale
        self.smoother = smoother
        self.kernel = kernel
        self.t = t
        self.interval = interval
        self.criterion = criterion
        self.priors = priors
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Select the classifier and the bandwidths, and fit. Raise `InputError` for invalid curves or options."""
        curves = self._parse_training_curves(X)
        y = column_or_1d(y, warn=True)
        if (is_missing := pd.isna(y)).any():
            raise InputError(f"y: the label of curve {is_missing.argmax()} is missing.")
        check_classification_targets(y)
        classes, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) > 1 and sizes.min() < 2:
            raise InputError(f"y: the class '{classes[sizes.argmin()]}' has one curve, and needs at least two.")
        config = TrainingConfig(**{field.name: getattr(self, field.name) for field in fields(TrainingConfig)})
        with name_classes_in_errors(classes.tolist()):
            self.training_ = train_classifier(curves, labels, config, jobs=effective_n_jobs(self.n_jobs))
        self.classes_ = classes
        self.classifier_ = self.training_.classifier
        self.h_ = self.training_.h
        self.h1_ = self.training_.h1
        return self

    def decision_function(self, X: Any) -> Array:
        """Return score 0 minus score 1 for two classes, and the negated scores for more."""
        scores = self._compute_scores(X)
        return scores[:, 0] - scores[:, 1] if scores.shape[1] == 2 else -scores

    def predict(self, X: Any) -> NDArray:
        """Return the label of each curve."""
        class_indices = self._compute_scores(X).argmin(axis=1)
        return self.classes_[class_indices]

    def _compute_scores(self, X: Any) -> Array:
        check_is_fitted(self, "training_")
        return self.training_.rule.compute_scores(self._parse_new_curves(X), effective_n_jobs(self.n_jobs))

    def _parse_training_curves(self, X: Any) -> Curves:
        if (curves := to_irregular_curves(X)) is not None:
            if self.t is not None:
                raise InputError("t: these curves carry their own points, so leave t out.")
            for attribute in ("n_features_in_", "feature_names_in_"):
                if hasattr(self, attribute):
                    delattr(self, attribute)
            self.t_ = self._column_points = None
            return curves
        self._column_points = points = get_column_points(X)
        values = validate_data(
            self, fill_masked_values(X) if points is None else drop_column_names(X), **_CHECK_ARRAY_OPTIONS
        )
        if points is not None and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        if self.t is not None:
            points = to_float_array(self.t, "t")
            if points.shape != values.shape[1:]:
                raise InputError(f"t: expected a point for each of the {values.shape[1]} columns, not {points.shape}.")
        elif points is None:
            points = parse_points_from_names(getattr(self, "feature_names_in_", []))
        self.t_ = np.arange(values.shape[1], dtype=float) if points is None else points
        return Curves.from_matrix(self.t_, values)

    def _parse_new_curves(self, X: Any) -> Curves:
        if (curves := to_irregular_curves(X)) is not None:
            if (
                self.t_ is not None
                and self.t is None
                and self._column_points is None
                and is_consecutive_from(0, self.t_)
            ):
                check_positions(curves, len(self.t_))
            return curves
        if (points := get_column_points(X)) is not None:
            if self._column_points is not None and np.array_equal(points, self._column_points):
                return Curves.from_matrix(
                    cast(Array, self.t_), check_array(drop_column_names(X), **_CHECK_ARRAY_OPTIONS)
                )
            if (
                self.t_ is None
                or (self.t is None and self._column_points is not None)
                or np.isin(points, self.t_).all()
            ):
                return Curves.from_matrix(points, check_array(drop_column_names(X), **_CHECK_ARRAY_OPTIONS))
            if self._column_points is not None:
                raise InputError("X: its columns are neither points in t nor those of the training table.")
        if self.t_ is None:
            raise InputError("X: give the points too, as pairs (t, y) or as the column names of a data frame.")
        if isinstance(X, tuple) and len(X) == 2 and np.array_equal(X[0], self.t_):
            raise InputError("X: this is one pair (t, y), not two curves; put it in a list, as [(t, y)].")
        if self._column_points is not None and not hasattr(X, "columns"):
            # Names that are points need not be repeated, so scikit-learn's warning about missing names does not apply.
            values = check_array(fill_masked_values(X), **_CHECK_ARRAY_OPTIONS)
            if values.shape[1] != len(self.t_):
                raise InputError(f"X has {values.shape[1]} features, but {len(self.t_)} features are expected.")
            return Curves.from_matrix(self.t_, values)
        return Curves.from_matrix(
            self.t_, validate_data(self, fill_masked_values(X), reset=False, **_CHECK_ARRAY_OPTIONS)
        )
