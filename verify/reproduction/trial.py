"""One replicate of section 4: smooth, cross-validate, train, and classify the test curves."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from numerics.classifiers.base import Classifier, classify_scores
from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.data.curves import Curves
from numerics.model_selection.cross_validation import CrossValidation, cross_validate
from numerics.plug_in import plug_in
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import presmooth_curves
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.definition import CLASSES
from verify.reproduction.protocols import FACTORS, TRAINING_SIZES, StudyProtocol
from verify.reproduction.samples import Source

COLUMNS = {"cent": CENTROID.name, "cent_sc": ScaledCentroid.name, "qda": QDA.name}
"""The classifiers, by the names of the paper's columns."""
SMOOTHINGS = {"CV": range(len(FACTORS)), "PI": [FACTORS.index(1)], "NS": [FACTORS.index(0)]}
"""The factors that each smoothing method may choose among."""


@dataclass(frozen=True)
class Trial:
    """The arrays run over `TRAINING_SIZES`, `COLUMNS` and `SMOOTHINGS`. `components` is 0 for the centroids."""

    percent_correct: Array
    gamma: Array
    gamma1: Array
    components: Array
    plug_in: float  # the median bandwidth of the curves
    fallback: float  # the fraction of them for which the direct plug-in rule was undefined


def run_trial(source: Source, protocol: StudyProtocol, rng: np.random.Generator) -> Trial:
    curves, labels = source.draw(rng)
    nodes = source.nodes
    plug_in_result = plug_in(curves, jobs=1)
    parts = np.split(np.arange(len(curves)), [max(TRAINING_SIZES)])
    training_part, test_part = ((curves.take(rows), plug_in_result.bandwidths[rows]) for rows in parts)

    def smooth_part(part: Curves, bandwidths: Array, factor: float) -> Array:
        return presmooth_curves(part, nodes, factor * bandwidths if factor else "none", LocalLinear("gaussian"), jobs=1)

    layers = np.array([smooth_part(*training_part, factor) for factor in FACTORS])

    @cache
    def smooth_all_curves(g: int) -> Array:
        """Curves that are in no training sample are smoothed only by the factors that get chosen."""
        return np.concatenate([layers[g], smooth_part(*test_part, FACTORS[g])])

    results = np.empty((4, len(TRAINING_SIZES), len(COLUMNS), len(SMOOTHINGS)))
    for i, n in enumerate(TRAINING_SIZES):
        training = np.ascontiguousarray(layers[:, :n])
        test = source.get_test_rows(n)
        classifiers = [CENTROID, ScaledCentroid(), *map(QDA, protocol.get_component_candidates(n))]
        validation = cross_validate(training, training, labels[:n], nodes, classifiers, criterion="count")
        for j, name in enumerate(COLUMNS.values()):
            for s, allowed in enumerate(SMOOTHINGS.values()):
                classifier, g, g1 = _select_minimum(validation, name, list(allowed), rng)
                scores = classifier.fit_classes([training[g1, labels[:n] == k] for k in CLASSES], nodes)
                is_correct = classify_scores(scores, smooth_all_curves(g)[test]) == labels[test]
                results[:, i, j, s] = 100 * is_correct.mean(), FACTORS[g], FACTORS[g1], classifier.component_count or 0
    percent_correct, gamma, gamma1, components = results
    median_bandwidth = float(np.median(plug_in_result.bandwidths))
    return Trial(percent_correct, gamma, gamma1, components, median_bandwidth, float(plug_in_result.fallback.mean()))


def _select_minimum(
    validation: CrossValidation, name: str, allowed: list[int], rng: np.random.Generator
) -> tuple[Classifier, int, int]:
    """Return the classifier of that name and the indices of the two factors with the minimum CV error.

    Ties are common, as the error is a count. Taking the first would bias γ down, so one is drawn at random.
    """
    indices = [c for c, classifier in enumerate(validation.classifiers) if classifier.name == name]
    errors = validation.error[np.ix_(indices, allowed, allowed)]
    if np.isnan(errors).all():
        raise InputError(
            f"curves: those of one class vary in too few ways to train the {validation.classifiers[indices[0]].label}"
        )
    ties = np.argwhere(errors <= np.nanmin(errors) + 1e-12)
    c, g, g1 = ties[rng.choice(len(ties))]
    return validation.classifiers[indices[c]], allowed[g], allowed[g1]
