"""`draw`, `tune` and `predict`, as a user runs them."""

import csv
import json
import pickle
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from numerics.data.curves import Curves
from numerics.data.dataset import Dataset
from numerics.data.readers.files import read_curves
from tests.commands import run
from theory.core.errors import InputError
from verify.tuning.curve_tuning import tune_curves
from verify.tuning.saved import load_classifier

DATA = Path(__file__).parents[5] / "shared" / "data"
FORMAT_1 = Path(__file__).parents[3] / "reference" / "classifier_format_1.json"
MARKUP, FORMULA = "<script>alert(1)</script>", r"=1+$\bad{$ _x"
GOOD = "label,1,2,3\na,1,2,3\na,2,2,4\nb,5,4,3\nb,6,7,1\n"
QUICK = "--folds 3 --jobs 1"


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tune")
    for name, seed in (("<b>train.csv", 0), ("test.csv", 1)):
        text = run(f"draw wrong_regime --curves 20,25 --points 30 --seed {seed}")[1]
        (directory / name).write_text(text.replace(",0,", f",{MARKUP},").replace(",1,", f",{FORMULA},"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        status, out, _ = run(f"tune '<b>train.csv' --test test.csv --out out --json {QUICK}")
    assert status == 0
    return directory, json.loads(out)


@pytest.fixture
def numbers(first_run, tmp_path, monkeypatch):
    """The first run's numbers, in a copy of its directory."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return first_run[1]


def test_predict_repeats_the_test_of_tune(numbers):
    assert numbers["classes"] == {MARKUP: 20, FORMULA: 25}
    assert numbers["interval"][0] < numbers["error"] < numbers["interval"][1]
    assert numbers.keys() >= {"classifier", "h", "h1", "validation", "theory"}
    assert numbers["alternatives"].keys() == {"plug-in", "none"}
    assert json.loads(Path("out/results.json").read_text()) == numbers
    result = json.loads(run("predict out test.csv --json")[1])
    correct = np.array(result["predictions"]) == [MARKUP] * 20 + [FORMULA] * 25
    assert result["test_accuracy"] == numbers["test_accuracy"] == correct.mean()


def test_labels_and_file_names_stay_text(numbers):
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert not any(markup in page for markup in ("<script", "<b>train"))
    assert all(text in page for text in ("&lt;script&gt;alert(1)", "&lt;b&gt;train.csv", FORMULA))
    assert "<script" not in Path("out/figures/curves.svg").read_text(encoding="utf-8")
    assert run("predict out/classifier.json test.csv --out labels.csv")[0] == 0
    rows = list(csv.DictReader(Path("labels.csv").read_text().splitlines()))
    assert {row["predicted"] for row in rows} == {row["label"] for row in rows} == {MARKUP, f"'{FORMULA}"}


@pytest.mark.filterwarnings("error:Glyph")
def test_undrawable_label_yields_a_valid_figure(numbers):
    Path("odd.csv").write_text(GOOD.replace("\na", "\n\x1b[31m").replace("\nb", "\n癌症"), encoding="utf-8")
    assert run("tune odd.csv --h none --h1 none --classifier centroid")[0] == 0
    figure = Path("smoothcheck-odd/figures/curves.svg").read_text(encoding="utf-8")
    assert ElementTree.fromstring(figure).tag.endswith("svg")
    assert "row 2 of the table" in figure


def test_the_commands_that_tune_suggests_work(numbers):
    out = run(f"tune test.csv --classifier centroid --out 'my results' {QUICK}")[1]
    lines = [
        line.strip() for line in out.splitlines() if line.startswith(("  smoothcheck predict", "  smoothcheck error"))
    ]
    assert [run(line.removeprefix("smoothcheck").replace("NEW_CURVES", "test.csv"))[0] for line in lines] == [0] * 4


def test_error_takes_the_saved_model_and_more_curves_help(numbers):
    errors = [json.loads(run(f"error out/model.toml --h 0.1 --h1 0.1 --curves {n} --json")[1]) for n in (5, 500)]
    assert errors[0]["overall"] > errors[1]["overall"]


@pytest.mark.slow
def test_check_takes_the_saved_model(numbers):
    status, out, _ = run("check out/model.toml --json --jobs 1")
    assert (status, json.loads(out)["passed"]) == (0, True)


def test_a_second_run_replaces_all_of_the_first(numbers):
    Path("few.csv").write_text("label,1,2\na,1,2\na,2,2\nb,5,4\nb,6,7\n")
    status, out, _ = run("tune few.csv --out out --classifier centroid --h none --h1 none")
    assert (status, "The error is unknown" in out) == (0, True)
    left = {"classifier.json", "results.json", "report.html", "figures/curves.svg", "figures/curves.pdf"}
    assert read_files(Path("out")).keys() == left | {".smoothcheck.json"}
    assert load_classifier("out").classes == ("a", "b")


def test_default_directory_keeps_the_results_of_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for source in "xy":
        Path(source).mkdir()
        Path(source, "train.csv").write_text(GOOD.replace("\na", f"\n{source}"))
        assert run(f"tune {source}/train.csv --classifier centroid --h none --h1 none {QUICK}").status == 0
    assert load_classifier("smoothcheck-train").classes == ("b", "x")
    assert load_classifier("smoothcheck-train-2").classes == ("b", "y")


def test_failed_write_preserves_the_previous_results(numbers, monkeypatch):
    before, write = read_files(Path("out")), Path.write_bytes

    def full_disk(path, content):
        if "report.html" in path.name:
            raise OSError(28, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    status, _, err = run(f"tune test.csv --out out --h 0.1 --h1 0.1 {QUICK}")
    assert (status, "No space left" in err) == (2, True)
    assert read_files(Path("out")) == before


def test_a_model_that_was_edited_is_not_replaced(numbers):
    model = Path("out/model.toml")
    model.write_text(edited := model.read_text().replace("points = 30", "points = 60"))
    status, _, err = run("tune test.csv --out out")
    assert (status, "your own work" in err, model.read_text()) == (2, True, edited)


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("tune bad.csv", GOOD.replace("\nb", "\na"), "bad.csv: only one class"),
        ("tune bad.csv", GOOD + "c,1,2,3\n", "bad.csv, row 6: the class 'c' has only one curve"),
        ("tune bad.csv", GOOD.replace("7", "seven"), "bad.csv, row 5, column '2': 'seven' is text"),
        ("tune bad.csv", GOOD.replace("7", "inf"), "bad.csv, row 5, column '2': the value is infinite"),
        ("tune bad.csv", GOOD + "b,,,\n", "bad.csv, row 6: the curve is empty"),
        ("tune absent.csv", "", "absent.csv: No such file"),
        ("tune bad.csv --h -1", GOOD, "--h: a bandwidth must be positive"),
        ("tune bad.csv --h1 0.1:1:999", GOOD, "past the limit of 50"),
        ("tune bad.csv --priors 0.5,0.7 --classifier centroid", GOOD, "with sum 1"),
        ("tune bad.csv --classifier centroid --components 2", GOOD, "applies only to the classifier qda"),
        ("tune test.csv --test bad.csv", GOOD, "bad.csv, row 2: the label 'a' is none of the training classes"),
        ("predict out bad.csv", GOOD.replace("1,2,3", "70,80,90", 1), "in the same units?"),
        ("predict out bad.csv --out bad.csv", GOOD, "is an input"),
        ("predict bad.csv test.csv", GOOD, "bad.csv: damaged, or not a classifier"),
        ("predict out/results.json test.csv", "", "not a classifier"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(numbers, line, text, message):
    Path("bad.csv").write_text(text.replace("label,1,2,3", "label,0.5,2,3"))
    before = read_files(Path())
    status, out, err = run(line)
    assert (status, out, message in err) == (2, "", True), err
    assert read_files(Path()) == before


def test_a_classifier_of_format_1_still_opens_and_gives_the_same_scores():
    """Never write this file again: it stands for those that users have kept."""
    t = np.array([0.5, 1.5, 3, 4.5, 6, 7.5, 9.5])
    curves, saved = Curves.from_matrix(t, [0 * t, t / 3]), load_classifier(FORMAT_1)
    assert saved.predict(Dataset.of(curves)).labels.tolist() == ["flat", "rising"]
    scores = [[1.307124, 61.949824, 22.761513], [27.406176, 1.617469, 72.596763]]
    assert saved.rule.compute_scores(curves) == pytest.approx(np.array(scores), abs=1e-6)


@pytest.mark.parametrize(("classifier", "h"), [("centroid", "none"), ("scaled", "plug-in"), ("qda", 0.2)])
def test_a_saved_classifier_gives_the_very_same_scores(numbers, classifier, h):
    data = read_curves("test.csv")
    tuned = tune_curves(data, classifier=classifier, h=h, h1=0.1, folds=2).classifier
    tuned.save("saved.json")
    assert np.array_equal(
        load_classifier("saved.json").rule.compute_scores(data.curves), tuned.rule.compute_scores(data.curves)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "upgrade smoothcheck"),
        ({"classes": ["a"]}, "expected 3 names"),
        ({"classes": ["a", "a", "b"]}, "expected 3 names"),
        ({"positions": "many"}, "positions: missing or damaged"),
        ({"mean": [[1, 2]]}, "mean: the shape"),
        ({"offset": [1, None, 2]}, "not finite"),
        ({"t": {"a": 1}}, "t: expected an array"),
        ({"h": -1}, "must be positive"),
        ({"kernel": "open('ran', 'w')"}, "kernel"),
    ],
)
def test_corrupt_classifier_is_rejected(tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    content = json.loads(FORMAT_1.read_text())
    (content if change.keys() <= content.keys() else content["rule"]).update(change)
    Path("damaged.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=f"damaged.json: .*{message}"):
        load_classifier("damaged.json")
    assert not Path("ran").exists()


def test_loading_a_classifier_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (path := tmp_path / "classifier.json").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="not a classifier"):
        load_classifier(path)
    assert not (tmp_path / "ran").exists()


needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not distributed with the project")


@needs_data
@pytest.mark.slow
def test_ecg200_against_scikit_fda(tmp_path):
    line = f"tune '{DATA}/ECG200_TRAIN.txt' --test '{DATA}/ECG200_TEST.txt' --out '{tmp_path}' --json {QUICK}"
    peer = 0.87  # its tuned QDA
    assert json.loads(run(line)[1])["test_accuracy"] > peer - 2 * np.sqrt(peer * (1 - peer) / 100)


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ["growth", "tecator", "dti_rcst", "bone_long", "ovarian_200_500"])
def test_public_data_sets_are_tuned_and_classified(tmp_path, name):
    numbers = json.loads(run(f"tune '{DATA / name}.csv' --out '{tmp_path}' --json {QUICK}")[1])
    assert numbers["interval"][0] < numbers["chance"]
    result = json.loads(run(f"predict '{tmp_path}' '{DATA / name}.csv' --json")[1])
    assert len(result["predictions"]) == sum(numbers["classes"].values())
    assert run(f"constants '{tmp_path}/model.toml'")[0] == 0
