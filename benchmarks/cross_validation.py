"""Leave-one-out cross-validation, beside scikit-fda in a `GridSearchCV`.

The peer tries 10 bandwidths with h = h1. Ours tries all 100 pairs, whose diagonal must give the same errors.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy.integrate import simpson
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline

from benchmarks.timing import Row, measure_best_time, measure_peak_memory
from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.data.curves import Curves
from numerics.model_selection.cross_validation import cross_validate
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import presmooth_curves
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array

GRID, BANDWIDTHS, LABELS, COMPONENTS = np.linspace(0, 1, 50), np.geomspace(0.02, 0.3, 10), np.arange(100) % 2, 3
NODES = QuadratureRule(GRID, simpson(np.eye(len(GRID)), x=GRID))  # scikit-fda integrates by Simpson's rule


class PeerQDA(ClassifierMixin, BaseEstimator):
    """(2.15) from scikit-fda's principal components, as its own quadratic discriminant is another rule."""

    def fit(self, curves, labels):
        from skfda.preprocessing.dim_reduction import FPCA

        self.classes_ = np.unique(labels)
        self.bases_ = [FPCA(COMPONENTS).fit(curves[labels == k]) for k in self.classes_]
        self.variances_ = [b.singular_values_**2 / n for b, n in zip(self.bases_, np.bincount(labels), strict=True)]
        return self

    def predict(self, curves):
        terms = [b.transform(curves) ** 2 / v + np.log(v) for b, v in zip(self.bases_, self.variances_, strict=True)]
        return np.sum(terms, axis=-1).argmin(axis=0)


def _run_ours(values: Array, classifier: Classifier) -> Array:
    curves = Curves.from_matrix(GRID, values)
    layers = np.array([presmooth_curves(curves, NODES, h, LocalLinear("gaussian"), jobs=1) for h in BANDWIDTHS])
    return cross_validate(layers, layers, LABELS, NODES, [classifier]).error[0].diagonal()


def _run_peer(values: Array, classifier: Classifier) -> tuple[float, Array]:
    from skfda import FDataGrid
    from skfda.misc.hat_matrix import LocalLinearRegressionHatMatrix
    from skfda.ml.classification import NearestCentroid
    from skfda.preprocessing.smoothing import KernelSmoother

    rule = NearestCentroid() if classifier is CENTROID else PeerQDA()
    pipeline, curves = make_pipeline(KernelSmoother(LocalLinearRegressionHatMatrix()), rule), FDataGrid(values, GRID)
    candidates = {"kernelsmoother__kernel_estimator__bandwidth": BANDWIDTHS}
    search = GridSearchCV(pipeline, candidates, cv=LeaveOneOut(), refit=False, error_score="raise")
    pipeline.fit(curves, LABELS).predict(curves)  # the warm-up
    seconds = measure_best_time(lambda: search.fit(curves, LABELS), 1, warm_up=False)
    return seconds, 1 - search.cv_results_["mean_test_score"]


def generate_rows() -> Iterator[Row]:
    rng, peer = np.random.default_rng(0), "scikit-fda GridSearchCV"
    values = 0.4 * LABELS[:, None] * np.sin(9 * GRID) + rng.standard_normal((len(LABELS), len(GRID)))
    values += 0.5 * rng.standard_normal((len(LABELS), 3)) @ np.cos(np.pi * np.outer(range(3), GRID))
    for classifier, goal in ((CENTROID, 1000), (QDA(COMPONENTS), 200)):
        ours = partial(_run_ours, values, classifier)
        job, seconds = (
            f"Leave-one-out CV, 10 bandwidths, 100 curves × 50 points, {classifier.label}",
            measure_best_time(ours, 30),
        )
        if not find_spec("skfda"):
            yield Row.skipped(job, peer, seconds, goal)
            continue
        peer_seconds, errors = _run_peer(values, classifier)
        np.testing.assert_allclose(ours(), errors, err_msg=job)
        yield Row(
            job, peer, peer_seconds, seconds, goal, "the same 10 errors; ours has 100 pairs", measure_peak_memory(ours)
        )
