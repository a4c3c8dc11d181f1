"""The options of training and their defaults, shared by `CurveClassifier` and `tune_curves`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from numerics.classifiers.leave_one_out import Indices
from numerics.classifiers.registry import ClassifierSpec
from numerics.data.curves import to_float_array
from numerics.smoothing.base import Smoother
from numerics.smoothing.presmoothing import Bandwidth
from numerics.smoothing.registry import resolve_smoother
from theory.core.errors import InputError
from theory.model.kernels import resolve_kernel

type BandwidthSpec = Bandwidth | str | Sequence[Bandwidth]
type Priors = str | Sequence[float] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingConfig:
    """The options of training. `CurveClassifier` and `tune_curves` take them as keywords.

    Parameters
    ----------
    classifier : str, Classifier or type, default "auto"
        "centroid", "scaled" or "qda"; "auto" cross-validates all three. A `Classifier` instance is used as it is, with
        its own priors. For a `Classifier` subclass, cross-validation chooses among its `generate_candidates`.
    h, h1 : str, float or sequence, default "cv"
        The bandwidths for new and for training curves: "cv", "plug-in", "none", a number in the units of t, or a list
        of the last three kinds to cross-validate.
    components : int, optional
        QDA's p; cross-validated by default.
    scale : str, optional
        The scaled centroid's s²: the trace by default, an expression in t, or numbers such as "1, 2".
    smoother : str or Smoother, default "local_linear"
        The smoother of new and of training curves.
    kernel : str, default "epanechnikov"
        The kernel of a smoother that is given by name.
    interval : pair of float, optional
        The range of integration; that of the training points by default.
    criterion : {"smoothed", "count"}, default "smoothed"
        What cross-validation minimises. The paper uses the "count" of misclassified curves.
    priors : str or sequence of float, default "frequencies"
        The class probabilities: "frequencies", "equal" as in the paper, or numbers in the order of the sorted labels.
        They weight the errors in cross-validation, and enter the scores of the scaled centroid and QDA.

    Examples
    --------
    >>> TrainingConfig(classifier="qda").h
    'cv'
    """

    classifier: ClassifierSpec = "auto"
    h: BandwidthSpec = "cv"
    h1: BandwidthSpec = "cv"
    components: int | None = None
    scale: str | None = None
    smoother: Smoother | str = "local_linear"
    kernel: str = "epanechnikov"
    interval: ArrayLike | None = None
    criterion: str = "smoothed"
    priors: Priors = "frequencies"

    def resolve_smoother(self) -> Smoother:
        """Return the smoother that `smoother` and `kernel` specify."""
        if not isinstance(self.kernel, str):
            raise InputError(f"kernel: expected a kernel's name, not a {type(self.kernel).__name__}.")
        if isinstance(self.smoother, Smoother) and self.kernel != TrainingConfig.kernel:
            raise InputError("kernel: does not apply to a Smoother instance; pass it to the constructor.")
        return resolve_smoother(self.smoother, resolve_kernel(self.kernel))

    def resolve_priors(self, class_sizes: Indices) -> tuple[float, ...] | None:
        """Return the priors as numbers, or None for "equal"."""
        priors = self.priors
        if priors is None or (isinstance(priors, str) and priors == "equal"):
            return None
        if isinstance(priors, str):
            if priors != "frequencies":
                raise InputError(
                    f"priors: expected 'frequencies', 'equal' or one number for each class, not '{priors}'."
                )
            return tuple((class_sizes / class_sizes.sum()).tolist())
        values = to_float_array(priors, "priors")
        if values.shape != class_sizes.shape:
            raise InputError(f"priors: expected one number for each of the {len(class_sizes)} classes, not {priors}.")
        if not (np.all(values > 0) and abs(values.sum() - 1) < 1e-6):
            raise InputError(f"priors: expected positive numbers with sum 1, not {priors}.")
        return tuple(values.tolist())
