import inspect
from importlib import import_module

import numpy as np
import pytest

from numerics import Dataset, actual_errors, draw_curves, estimate_model, exact_error, read_curves, smooth
from theory import InputError, Model, centroid_constants, load_model, random_model, refined_error, theorem_error
from verify import map_regimes, predict_constants, predict_errors, run_audit, tune_curves

MODEL = load_model("wrong_regime")
PUBLIC = [
    getattr(package, name)
    for package in map(import_module, ("theory", "numerics", "verify"))
    for name in package.__all__
]


def has_model_parameter(function):
    parameters = inspect.signature(function).parameters if inspect.isfunction(function) else {}
    return "model" in parameters and parameters["model"].annotation is Model


@pytest.mark.parametrize("function", [*filter(has_model_parameter, PUBLIC)], ids=lambda function: function.__name__)
def test_string_passed_as_model_is_rejected(function):
    with pytest.raises(InputError, match=r"model: expected a Model, not a str\. Use load_model"):
        function("wrong_regime")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: actual_errors(MODEL, (0.1, 0.1)), "list of pairs"),
        (lambda: predict_errors(MODEL, [0.1, 0.2, 0.3]), "list of pairs"),
        (lambda: predict_constants(MODEL, classifier="qda"), r"classifier: .* QDA\(p\)"),
        (lambda: exact_error(MODEL, 0.1, np.array([0.1, 0.2])), "h1: .* one number"),
        (lambda: refined_error(MODEL, "wide", 0.1), "h: .* one number"),
        (lambda: refined_error(MODEL, 0.1, -1), "h1: .* positive"),
        (lambda: theorem_error(MODEL, centroid_constants(MODEL), 0.1, 0), "h1: .* positive"),
        (lambda: MODEL.resized(points=50.5), "points: must be an integer"),
        (lambda: MODEL.resized(curves="10"), "curves: must be an integer"),
        (lambda: MODEL.resized(curves=[1, 2, 3]), "two classes"),
        (lambda: random_model(0), "default_rng"),
        (lambda: draw_curves(MODEL, seed=-1), "seed: "),
        (lambda: run_audit(seed=0.5), "seed: "),
        (lambda: map_regimes(MODEL, ["r=1:2"]), "ranges by name"),
        (lambda: smooth(np.ones((2, 5)), [0.5], 0.1), "Curves.from_matrix"),
        (lambda: Dataset.of(np.ones((2, 5)), [0, 1]), "Curves.from_matrix"),
        (lambda: read_curves(np.ones((2, 5))), "name of a file"),
        (lambda: tune_curves("curves.csv"), "read_curves"),
        (lambda: tune_curves(draw_curves(MODEL), "test.csv"), "test: expected a Dataset"),
    ],
)
def test_invalid_argument_is_rejected_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("curves", [[10, 20], np.array([10, 20]), (10.0, np.int32(20))])
def test_resized_accepts_any_sequence_of_sizes(curves):
    assert MODEL.resized(curves=curves) == MODEL.resized(curves=(10, 20))


def test_estimate_model_accepts_string_labels():
    data = draw_curves(MODEL.resized(points=20, curves=(12, 15)))
    named, numbered = (estimate_model(data.curves, x) for x in (data.labels, data.labels.astype(int)))
    assert named.keys() == numbered.keys()
