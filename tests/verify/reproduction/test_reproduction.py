import csv
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from numerics.classifiers.base import classify_scores
from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.engine_selection import actual_errors
from numerics.execution.runner import Runner
from numerics.plug_in import plug_in
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import presmooth_curves
from tests.commands import run
from theory.core.errors import InputError
from theory.model.file.loading import load_model
from verify.reproduction.directions import evaluate_directions, predict_moves
from verify.reproduction.protocols import FACTORS, PROTOCOLS
from verify.reproduction.published import get_published_accuracy
from verify.reproduction.samples import ResampledSource, SimulatedSource, read_spectra
from verify.reproduction.table_results import Choices
from verify.reproduction.tables import reproduce_table
from verify.reproduction.trial import run_trial

OVARIAN = Path(__file__).parents[4] / "shared" / "data" / "ovarian_200_500.csv"
FITTED = PROTOCOLS["fitted"]


def write_spectra(path, sizes=(50, 60), points=None):
    """A wide table, and the same spectra as a directory per class beside it."""
    rng = np.random.default_rng(0)
    t = np.linspace(100, 600, 51) if points is None else points
    rows = [",".join(["label", *map(str, t)])]
    for k, size in enumerate(sizes):
        (class_directory := path.with_suffix("") / f"class {k}").mkdir(parents=True)
        for i in range(size):
            y = (40 + (5 + 20 * k) * np.sin(t / 30) + 3 * rng.standard_normal(len(t))).round(3)
            rows.append(",".join([f"class {k}", *map(str, y)]))
            lines = ["M/Z,Intensity", *(f"{a},{b}" for a, b in zip(t, y, strict=True))]
            (class_directory / f"{i:03}.csv").write_text("\n".join(lines))
    path.write_text("\n".join(rows))
    return path


def test_published_tables_are_complete():
    assert [len(get_published_accuracy(table)) for table in (1, 2, 3)] == [162, 162, 36]
    assert get_published_accuracy(1)["A", 3, 100, "cent_sc", "PI"] == 69.4
    assert get_published_accuracy(3)["ovarian", 2, 50, "qda", "PI"] == 48.54


@pytest.mark.parametrize(("table", "case"), [(1, "A"), (2, "F")])
def test_a_case_agrees_with_the_paper_within_its_standard_errors(table, case):
    result = reproduce_table(table, cases=[case], replicates=10)
    keys = [(x.case, x.noise, x.n_train, x.classifier, x.smoothing) for x in result.cells]
    assert keys == [key for key in get_published_accuracy(table) if key[0] == case]
    # Over the noise versions a column has 30 independent replicates.
    for column in product((50, 100), ("cent", "cent_sc", "qda"), ("CV", "PI", "NS")):
        cells = [x for x in result.cells if (x.n_train, x.classifier, x.smoothing) == column]
        se = np.linalg.norm([x.se for x in cells]) / 3
        assert abs(np.mean([x.percent_correct - x.paper for x in cells])) <= 3 + 3 * se, column
    assert {x for x in result.cells if abs(x.percent_correct - x.paper) > 3 + 1e-9} == set(result.misses)


@pytest.mark.slow
def test_the_fitted_reading_reproduces_the_centroids_and_most_of_qda():
    cells = [cell for table in (1, 2) for cell in reproduce_table(table).cells]
    assert len(cells) == 324
    assert [cell for cell in cells if cell.classifier != "qda" and not cell.reproduced] == []
    assert np.mean([cell.reproduced for cell in cells if cell.classifier == "qda"]) >= 0.85


def test_trial_matches_an_explicit_refit():
    source = SimulatedSource(load_model("case_f"), FITTED)
    n = 50
    trial = run_trial(source, FITTED, np.random.default_rng(1))
    curves, labels = source.draw(np.random.default_rng(1))
    bandwidths = plug_in(curves).bandwidths
    layers = {
        x: presmooth_curves(curves, source.nodes, x * bandwidths if x else "none", LocalLinear("gaussian"))
        for x in FACTORS
    }

    def evaluate_predictions(classifier, gamma, gamma1, training, test):
        scores = [classifier.fit(layers[gamma1][training][labels[training] == k], source.nodes, k) for k in (0, 1)]
        return classify_scores(scores, layers[gamma][test]) == labels[test]

    for j, s in product(range(3), range(3)):
        classifier = QDA(int(trial.components[0, j, s])) if j == 2 else (CENTROID, ScaledCentroid())[j]
        accuracy = evaluate_predictions(
            classifier, trial.gamma[0, j, s], trial.gamma1[0, j, s], np.arange(n), np.arange(100, 200)
        ).mean()
        assert trial.percent_correct[0, j, s] == pytest.approx(100 * accuracy)
    assert (trial.gamma[..., 1:] == [1, 0]).all()
    assert (trial.gamma1[..., 1:] == [1, 0]).all()
    assert set(trial.components[0, 2]) <= {4, 5}

    def compute_cv_score(gamma, gamma1):
        is_correct = np.concatenate(
            [evaluate_predictions(CENTROID, gamma, gamma1, np.delete(np.arange(n), i), [i]) for i in range(n)]
        )
        return is_correct[labels[:n] == 0].mean() + is_correct[labels[:n] == 1].mean()

    best = max(compute_cv_score(*pair) for pair in product(FACTORS, FACTORS))
    assert compute_cv_score(trial.gamma[0, 0, 0], trial.gamma1[0, 0, 0]) == pytest.approx(best)


@pytest.mark.parametrize(
    ("case", "reading", "points", "ends"),
    [("a", "fitted", 50, (1, 99)), ("d", "plain", 50, (1, 99)), ("d", "fitted", 40, (11, 89))],
)
def test_points_are_dropped_only_from_jittered_curves_in_the_fitted_protocol(case, reading, points, ends):
    source = SimulatedSource(load_model(f"case_{case}"), PROTOCOLS[reading])
    curves, labels = source.draw(np.random.default_rng(0))
    assert curves.t.reshape(200, points).mean(axis=0)[[0, -1]] == pytest.approx(ends, abs=4 * 0.5 / 200**0.5)
    assert tuple(source.nodes.t[[0, -1]]) == ends
    assert labels.mean() == pytest.approx(2 / 3, abs=4 * (2 / 9 / 200) ** 0.5)


@pytest.mark.parametrize("bandwidth", [0.01, 0.06])
def test_predicted_direction_decreases_the_exact_error(bandwidth):
    model = load_model("regime_i").resized(points=400)
    model = model.resized(curves=tuple(round(20 * prior) for prior in model.priors))
    less, more = (
        np.mean(rate.err) for rate in actual_errors(model, [(bandwidth, x * bandwidth) for x in (0.99, 1.01)])
    )
    moves = predict_moves((model, Choices("A", 1, 20, "cent", 1, 0, 1, 0, None, bandwidth)))
    assert moves[1] == np.sign(less - more) == (1 if bandwidth == 0.01 else -1)


def test_verdicts_on_directions():
    down = Choices("A", 1, 50, "cent", 0.5, 0.05, 0.9, 0.05, None, 7.0)

    def list_verdicts(predictions):
        return [x.verdict for x in evaluate_directions([down, replace(down, noise=2)], predictions)]

    assert list_verdicts([(-1, 1), (-1, 1)]) == ["explained", "no clear move"]
    assert list_verdicts([(-1, 1), (1, 1)])[0] == "partly explained"
    assert list_verdicts([(0, 1), (1, 1)])[0] == "not explained"
    qda = predict_moves((load_model("case_a"), replace(down, classifier="qda", components=4)))
    assert "beyond the rank" in qda
    assert list_verdicts([qda, qda]) == ["no constants"] * 2


def test_table_and_directory_give_the_same_spectra_and_cells(tmp_path):
    path = write_spectra(tmp_path / "spectra.csv")
    wide = read_spectra(path)
    from_directories = read_spectra(tmp_path / "spectra")
    assert (wide.curves.t.min(), wide.curves.t.max(), wide.curves.y.max()) == (200, 500, 1)
    assert read_spectra(path, divisor=10).curves.y == pytest.approx(wide.curves.y * wide.divisor / 10)
    first = reproduce_table(3, spectra=wide, replicates=2, runner=Runner(jobs=1)).cells
    assert first == reproduce_table(3, spectra=from_directories, replicates=2, runner=Runner(jobs=2)).cells
    assert first != reproduce_table(3, spectra=wide, replicates=2, seed=1).cells
    assert len(first) == 36
    assert {x.percent_correct for x in first if x.noise == 0 and x.classifier == "cent"} == {100}
    noisy, _ = ResampledSource(wide, 0.5).draw(np.random.default_rng(0))
    clean, _ = ResampledSource(wide, 0).draw(np.random.default_rng(0))
    assert np.var(noisy.y - clean.y) == pytest.approx(0.25, rel=4 * (2 / len(clean.y)) ** 0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sizes": (30, 30)}, "only 60"),
        ({"sizes": (100, 4)}, "'class 1' has 4 of the 104"),
        ({"sizes": (3, 3, 3)}, "two classes"),
        ({"points": np.arange(10.0)}, "row 2: this spectrum has 0 points"),
    ],
)
def test_insufficient_spectra_are_rejected(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read_spectra(write_spectra(tmp_path / "spectra.csv", **options))


@pytest.mark.skipif(not OVARIAN.exists(), reason="the ovarian spectra are not distributed")
def test_plug_in_smoothing_harms_the_centroid_on_the_ovarian_spectra():
    spectra = read_spectra(OVARIAN)
    assert (len(spectra.curves), spectra.divisor) == (253, 100)
    trials = [run_trial(ResampledSource(spectra, 0), FITTED, np.random.default_rng(i)) for i in range(5)]
    gains = np.array([trial.percent_correct[1, 0, 0] - trial.percent_correct[1, 0, 1] for trial in trials])
    assert gains.mean() > 3 * gains.std(ddof=1) / 5**0.5


def test_the_command_writes_every_format_and_resumes(tmp_path):
    arguments = (1, "--case", "b", "--replicates", 1, "--out", tmp_path, "--checkpoint", tmp_path / "saved")
    status, out, _ = run("reproduce", *arguments, "--json")
    content = json.loads(out)
    assert (status, content["reading"], content["fitted"], len(content["cells"])) == (0, "fitted", True, 54)
    with (tmp_path / "cells.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:7] == ["table", "case", "noise", "n_train", "classifier", "smoothing", "percent_correct"]
    assert [float(row["percent_correct"]) for row in rows] == [cell["percent_correct"] for cell in content["cells"]]
    latex = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert latex.isascii()
    assert latex.count("{*}") == len(content["not_reproduced"])
    assert "fitted to the paper" in latex
    assert "were fitted to the paper" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "figures" / "gaps.pdf").stat().st_size

    status, out, progress = run("reproduce", *arguments, "--jobs", 1)
    assert "Resumed: 21 finished tasks" in progress
    assert "Table 1, fitted reading" in out
    assert json.loads((tmp_path / "results.json").read_text()) == content
    _, out, _ = run("reproduce", *arguments, "--reading", "plain", "--json")
    assert json.loads(out)["cells"] != content["cells"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([4], "not 4"),
        ([3], "needs the ovarian spectra"),
        ([3, "--data", "absent.csv"], "absent.csv"),
        ([3, "--data", "absent.csv", "--case", "A"], "case: applies only"),
        ([3, "--data", "absent.csv", "--divisor", 0], "divisor: must be positive"),
        ([1, "--data", "absent.csv"], "only to Table 3"),
        ([1, "--divisor", 2], "--divisor"),
        ([1, "--case", "D"], "A, B, C, not 'D'"),
        ([1, "--replicates", 0], "replicates"),
        ([1, "--replicates", 10**9], "replicates"),
        ([1, "--reading", "plane"], "Did you mean 'plain'"),
    ],
)
def test_invalid_requests_are_rejected_and_write_no_files(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, _, message = run("reproduce", *arguments)
    assert (status, cause in message, list(tmp_path.iterdir())) == (2, True, [])
