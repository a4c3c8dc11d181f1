"""Classifiers and a model that release 0.2.0 saved still load, and give the same results."""

import json
import tomllib

import numpy as np
import pytest

from numerics import Runner, read_curves
from tests.commands import run
from tests.release.key_paths import DATA_DIRECTORY, assert_has_key_paths, collect_key_paths
from theory import centroid_constants, load_model
from verify import load_classifier, tune_curves
from verify.tuning.model_text import is_unmodified

PREDICTIONS = json.loads((DATA_DIRECTORY / "predictions.json").read_bytes())
"""By classifier name, DESIGN_CLASSIFIER_SMOOTHING, and then by the design of the test curves."""
BANDWIDTHS = {"fixed": 0.3, "plug-in": "plug-in", "none": "none"}
MODEL_PATH = DATA_DIRECTORY / "model.toml"


def get_classifier_path(name):
    return DATA_DIRECTORY / "classifiers" / f"{name}.json"


def assert_stored_predictions(classifier_path, name):
    classifier = load_classifier(classifier_path)
    for design, expected in PREDICTIONS[name].items():
        data = read_curves(DATA_DIRECTORY / f"{design}_test.csv")
        assert classifier.predict(data).labels.tolist() == expected["labels"]
        scores = classifier.rule.compute_scores(data.curves)
        np.testing.assert_allclose(scores[:, 0] - scores[:, 1], expected["score_differences"], rtol=1e-6)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_released_classifier_gives_stored_predictions(name):
    assert_stored_predictions(get_classifier_path(name), name)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predict_command_gives_stored_labels(name):
    for design, expected in PREDICTIONS[name].items():
        result = run("predict --json --jobs 1", get_classifier_path(name), DATA_DIRECTORY / f"{design}_test.csv")
        assert result.status == 0, result.err
        assert json.loads(result.out)["predictions"] == expected["labels"]


@pytest.mark.parametrize("name", PREDICTIONS)
def test_released_classifier_survives_saving_again(name, tmp_path):
    load_classifier(get_classifier_path(name)).save(tmp_path / "classifier.json")
    assert_stored_predictions(tmp_path / "classifier.json", name)


@pytest.mark.parametrize("smoothing", BANDWIDTHS)
@pytest.mark.parametrize("classifier", ["centroid", "scaled", "qda"])
@pytest.mark.parametrize("design", ["grid", "irregular"])
def test_newly_saved_classifier_keeps_released_keys(design, classifier, smoothing, tmp_path):
    result = tune_curves(
        read_curves(DATA_DIRECTORY / f"{design}_train.csv"),
        classifier=classifier,
        components=2 if classifier == "qda" else None,
        h=BANDWIDTHS[smoothing],
        h1=BANDWIDTHS[smoothing],
        folds=2,
        runner=Runner(jobs=1),
    )
    result.classifier.save(tmp_path / "classifier.json")
    saved = json.loads((tmp_path / "classifier.json").read_bytes())
    released = json.loads(get_classifier_path(f"{design}_{classifier}_{smoothing}").read_bytes())
    assert_has_key_paths(saved, collect_key_paths(released), "classifier.json")
    assert saved["kind"] == released["kind"]


def test_released_model_gives_stored_constants():
    constants = centroid_constants(load_model(MODEL_PATH))
    for name, expected in json.loads((DATA_DIRECTORY / "model_constants.json").read_bytes()).items():
        estimates = getattr(constants, name)
        rows = estimates if name == "d" else [estimates]
        values = np.squeeze([[estimate.value for estimate in row] for row in rows])
        np.testing.assert_allclose(values, expected, rtol=1e-6, err_msg=name)


def test_released_model_keeps_its_sizes():
    model = load_model(MODEL_PATH)
    content = tomllib.loads(MODEL_PATH.read_text(encoding="utf-8"))
    assert model.design.points == content["design"]["points"]
    assert list(model.curves) == [population["curves"] for population in content["population"]]


def test_released_model_checksum_is_recognized():
    """Otherwise `tune` would treat the file as edited, and refuse to write to an output directory of 0.2.0."""
    assert is_unmodified(MODEL_PATH.read_bytes())
