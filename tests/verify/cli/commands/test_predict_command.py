"""`predict` reports what it read, keeps labels as text, and rejects or flags curves unlike the training curves."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from numerics.data.curves import Curves
from numerics.data.dataset import Dataset
from numerics.data.readers.files import read_curves
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.training import train_classifier
from tests.commands import run
from tests.curve_files import FILES
from theory.core.errors import InputError
from verify.tuning.novelty import build_profile
from verify.tuning.saved import TunedClassifier, load_classifier


def fit_classifier(data, h="none"):
    """Return what `tune_curves` saves for the centroid classifier, without estimating its error."""
    classes, labels = np.unique(data.get_training_labels(), return_inverse=True)
    rule = train_classifier(data.curves, labels, TrainingConfig(classifier="centroid", h=h, h1=h), jobs=1).rule
    profile = build_profile(rule, data.curves, labels, jobs=1)
    return TunedClassifier(rule, tuple(classes.tolist()), data.positions, "", profile)


@pytest.fixture
def run_predict(tmp_path):
    def fit_and_predict(training_name, new_name, *options):
        fit_classifier(read_curves(FILES / training_name)).save(tmp_path / "classifier.json")
        return run("predict --jobs 1", tmp_path, FILES / new_name, *options)

    return fit_and_predict


def get_column(outcome, name):
    return [row[name] for row in csv.DictReader(outcome.out.splitlines())]


def test_tune_reports_what_it_read_and_saves_a_profile(tmp_path):
    options = "--classifier centroid --h none --h1 none --folds 2 --jobs 1"
    outcome = run(f"tune {options} --out", tmp_path, FILES / "row_index.csv")
    description = (
        "as a curve per row: 40 curve(s) of 12 points, t from 1 to 12. Columns: id = 1; label = 14; y = 2 to 13."
    )
    assert description in " ".join(outcome.out.split())
    assert description in (tmp_path / "report.html").read_text(encoding="utf-8")
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["input"]["points"] == [12, 12]
    assert results["interval"][0] < 0.5 < results["interval"][1]
    assert load_classifier(tmp_path).profile.max_distances.shape == (2,)


def test_curves_in_columns_get_one_prediction_each_and_no_accuracy(run_predict):
    outcome = run_predict("clean.csv", "new_by_column.csv")
    assert get_column(outcome, "id") == [f"s{number}" for number in range(1, 9)]
    assert get_column(outcome, "predicted") == ["control"] * 4 + ["case"] * 4
    assert "as a curve per column: 8 curve(s) of 12 points, t from 1 to 12. Columns: t = 'month'" in outcome.err
    assert "Accuracy" not in outcome.err


@pytest.mark.parametrize(
    ("name", "options", "labels"),
    [("boolean_labels.csv", ["--label", "sick"], {"TRUE", "FALSE"}), ("sign_labels.csv", [], {"+", "-"})],
)
def test_labels_are_text_from_file_to_output(run_predict, name, options, labels):
    outcome = run_predict(name, name, *options)
    assert set(get_column(outcome, "predicted")) == labels
    assert get_column(outcome, "predicted") == get_column(outcome, "label")
    assert set(get_column(outcome, "flag")) == {""}
    assert "100.0%" in outcome.err


def test_padded_curves_are_not_shifted(run_predict):
    assert get_column(run_predict("padded_train.tsv", "padded_new.tsv"), "predicted") == list("111222")


@pytest.mark.parametrize("name", ["toy.ts", "toy.arff", "r_write_table.txt"])
def test_archive_and_r_files_are_classified(run_predict, name):
    outcome = run_predict(name, name)
    assert get_column(outcome, "label") == read_curves(FILES / name).labels.tolist()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("new_shifted.csv", "mostly outside the training interval. Their points span [9, 20]"),
        ("new_half.csv", "cover too little of the training interval, a median of 45%"),
        ("new_one_point.csv", "cover too little of the training interval, a median of 0%"),
    ],
)
def test_curves_on_another_interval_are_rejected(run_predict, name, message):
    outcome = run_predict("clean.csv", name)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_far_curves_are_flagged_in_the_csv_the_summary_and_the_json(run_predict):
    outcome = run_predict("clean.csv", "new_y_units.csv")
    assert get_column(outcome, "flag") == ["far_from_classes"] * 40
    assert "40 of 40 curves are far from every class" in outcome.err
    assert json.loads(run_predict("clean.csv", "new_y_units.csv", "--json").out)["flags"] == ["far_from_classes"] * 40


def test_each_unusual_curve_gets_its_own_flag():
    data = read_curves(FILES / "clean.csv")
    t = data.curves.common_grid
    y = data.curves.y[:12]
    pairs = [(t, y), (t + 9, y), (t[:3], y[:3]), (t, 20 * y), (t[::2], y[::2]), (t + 0.5, y)]
    flags = fit_classifier(data).predict(Dataset.of(Curves.from_pairs(pairs))).flags
    assert flags.tolist() == ["", "outside_interval", "low_coverage", "far_from_classes", "", ""]


def test_curves_from_the_training_distribution_are_rarely_flagged():
    """With one Gaussian component, twice the 95% quantile is 3.9 standard deviations: a rate of 1e-4."""
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 20)

    def draw_dataset(count):
        labels = np.arange(count) % 2
        values = rng.normal(size=(count, 1)) + np.outer(labels, t) + 0.1 * rng.normal(size=(count, 20))
        return Dataset.of(Curves.from_matrix(t, values), labels)

    assert (fit_classifier(draw_dataset(100), h=0.2).predict(draw_dataset(2000)).flags != "").mean() < 0.01


def test_sparse_training_curves_permit_short_curves_but_not_other_units():
    rng = np.random.default_rng(1)
    pairs = [(rng.uniform(0, 900, size), rng.normal(size=size)) for size in rng.integers(1, 6, 100)]
    data = Dataset.of(Curves.from_pairs(pairs), np.arange(100) % 2)
    classifier = fit_classifier(data)
    assert "low_coverage" not in classifier.predict(data).flags
    assert classifier.predict(Dataset.of(Curves.from_pairs([([400], [0.1])]))).flags.tolist() == [""]
    with pytest.raises(InputError, match="cover too little"):
        classifier.predict(Dataset.of(Curves.from_pairs([(400 + t / 365, y) for t, y in pairs])))


def test_classifier_without_a_profile_predicts_and_matches_its_spelling_of_labels():
    data = read_curves(FILES / "boolean_labels.csv")
    classifier = replace(fit_classifier(data), classes=("False", "True"), profile=None)
    predictions = classifier.predict(data)
    assert predictions.accuracy == 1
    assert "'TRUE' is read as the training class 'True'" in " ".join(predictions.notes)
    assert "no training profile" in predictions.notes[-1]
    assert set(classifier.predict(read_curves(FILES / "new_half.csv")).flags) == {"low_coverage"}


@pytest.mark.parametrize(
    "profile", [[], {"coverage_quantiles": [1] * 21, "max_distances": [1]}, {"max_distances": "x"}]
)
def test_damaged_profile_is_rejected(tmp_path, profile):
    content = json.loads(fit_classifier(read_curves(FILES / "clean.csv")).to_json())
    (path := tmp_path / "classifier.json").write_text(json.dumps(content | {"training_profile": profile}))
    with pytest.raises(InputError, match="training_profile"):
        load_classifier(path)


def test_output_does_not_replace_a_curve_of_the_input_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new").mkdir()
    Path("new/1.csv").write_text("1,2\n12,3\n")
    outcome = run("predict classifier.json new --out new/1.csv")
    assert outcome.status == 2
    assert "is an input" in outcome.err
