"""The lookup of an expansion, and its refusal of a user's classifier, smoother or noise model."""

from dataclasses import replace

import numpy as np
import pytest

import theory
import verify
from numerics import QDA, Centroid, Runner, ScaledCentroid
from numerics.classifiers.base import Classifier
from verify.core.theory_selection import check_theorem_assumptions, compute_refined_errors, get_expansion

MODEL = theory.load_model("three_cosines")
PAIRS = [(0.05, 0.05)]
RUNNER = Runner(jobs=1)


class CustomClassifier(Classifier):
    name = "centroid"

    def from_moments(self, mean, factor, nodes, k):
        return Centroid().from_moments(mean, factor, nodes, k)


class CustomCentroid(Centroid):
    pass


class CustomScaledCentroid(ScaledCentroid):
    pass


class CustomQDA(QDA):
    pass


class CustomExtension:
    """A smoother or a noise model. The theory never calls either."""


CLASSIFIER_ENTRY_POINTS = {
    "predict_constants": verify.predict_constants,
    "predict_errors": lambda model, **options: verify.predict_errors(model, PAIRS, runner=RUNNER, **options),
    "predict_optimum": verify.predict_optimum,
    "predict_limiting_error": lambda model, **options: verify.predict_limiting_error(model, 0.1, 0.1, **options),
    "bandwidth_rates": lambda model, **options: verify.bandwidth_rates(model, runner=RUNNER, **options),
    "check_model": lambda model, **options: verify.check_model(model, runner=RUNNER, **options),
    "map_regimes": lambda model, **options: verify.map_regimes(model, {"r": (1, 2)}, runner=RUNNER, **options),
    "check_theorem_assumptions": check_theorem_assumptions,
}
MODEL_ENTRY_POINTS = CLASSIFIER_ENTRY_POINTS | {
    "centroid_constants": theory.centroid_constants,
    "scaled_constants": theory.scaled_constants,
    "qda_constants": lambda model: theory.qda_constants(model, 2),
    "symbolic_constants": theory.symbolic_constants,
    "check_assumptions": theory.check_assumptions,
    "baseline_error": theory.baseline_error,
    "theorem_error": lambda model: theory.theorem_error(model, theory.centroid_constants(MODEL), *PAIRS[0]),
    "refined_error": lambda model: theory.refined_error(model, *PAIRS[0]),
    "compute_refined_errors": lambda model: compute_refined_errors(model, PAIRS, runner=RUNNER),
    "measure_constants": lambda model: verify.measure_constants(model, runner=RUNNER),
}


@pytest.mark.parametrize("entry_point", CLASSIFIER_ENTRY_POINTS)
@pytest.mark.parametrize("classifier_type", [CustomClassifier, CustomCentroid, CustomScaledCentroid, CustomQDA])
def test_custom_classifier_has_no_expansion(entry_point, classifier_type):
    message = f"^no expansion is known for the classifier {classifier_type.__name__};"
    with pytest.raises(theory.InputError, match=message):
        CLASSIFIER_ENTRY_POINTS[entry_point](MODEL, classifier=classifier_type())


@pytest.mark.parametrize("entry_point", MODEL_ENTRY_POINTS)
@pytest.mark.parametrize("field", ["smoother", "noise_model"])
def test_custom_smoother_or_noise_model_has_no_expansion(entry_point, field):
    theory.theorem_error(MODEL, theory.centroid_constants(MODEL), *PAIRS[0])  # a cached result must not be returned
    message = f"^no expansion is known for the {field.replace('_', ' ')} CustomExtension;"
    with pytest.raises(theory.InputError, match=message):
        MODEL_ENTRY_POINTS[entry_point](replace(MODEL, **{field: CustomExtension()}))


@pytest.mark.parametrize(
    ("classifier", "equations"),
    [(Centroid(), "3.5 3.6 3.7"), (ScaledCentroid(), "3.5 3.6 3.12"), (QDA(2), "3.5 3.6 3.7 3.13")],
    ids=["centroid", "scaled", "qda"],
)
def test_expansion_gives_its_terms_and_the_assumptions_of_its_theorem(classifier, equations):
    expansion = get_expansion(MODEL, classifier)
    constants = expansion.compute_constants(MODEL)
    for term in expansion.terms:
        assert np.array(getattr(constants, term.name), dtype=float).shape == term.shape
        assert np.shape(term.order(MODEL, 0.1, 0.2)) == term.shape[1:]
    assert {item.id[1:].partition(")")[0] for item in expansion.check_assumptions(MODEL)} == set(equations.split())


def test_centroid_terms_sum_to_the_theorem_error():
    expansion = get_expansion(MODEL, Centroid())
    constants = expansion.compute_constants(MODEL)
    total = np.array(theory.baseline_error(MODEL), dtype=float)
    for term in expansion.terms[1:]:
        total += np.dot(np.array(getattr(constants, term.name), dtype=float), term.order(MODEL, 0.03, 0.07))
    np.testing.assert_allclose(total, np.array(theory.theorem_error(MODEL, constants, 0.03, 0.07), dtype=float))
