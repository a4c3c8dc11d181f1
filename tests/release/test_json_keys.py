"""Every JSON key and output file of release 0.2.0 is still written. `data/json_keys` lists the keys of each case."""

import json
import shutil

import pytest

from tests.commands import run
from tests.release.key_paths import DATA_DIRECTORY, assert_has_key_paths, collect_key_paths

COMMAND_LINES = {
    "assumptions": "assumptions regime_i",
    "audit": "audit lemma-1-ends --jobs 1",
    "audit_list": "audit --list",
    "bad_input": "constants missing.toml",
    "check": "check regime_i --points 30 --curves 10 --jobs 1",
    "check_scaled": "check regime_i --classifier scaled --points 30 --curves 10 --jobs 1",
    "constants": "constants regime_i",
    "constants_qda": "constants three_cosines --classifier qda",
    "constants_scaled": "constants three_cosines --classifier scaled",
    "constants_symbolic": "constants two_parameters --symbolic",
    "derive": "derive",
    "draw": "draw regime_i --curves 2 --points 3",
    "error_exact": "error regime_i --h 0.2 --h1 0.1:0.2:2 --points 20 --jobs 1",
    "error_literal": "error regime_i --h 0.2 --h1 0.2 --points 20 --curves 5 --method literal --se 0.05 --jobs 1",
    "error_refined": "error regime_i --h 0.1 --h1 0.1 --method refined --jobs 1",
    "error_simulate": "error regime_i --h 0.2 --h1 0.2 --points 20 --method simulate --se 0.05 --jobs 1",
    "error_theorem": "error regime_i --h 0.05 --h1 0.05 --method theorem --jobs 1",
    "examples": "examples",
    "predict": "predict classifiers/grid_qda_fixed.json grid_test.csv --jobs 1",
    "rates": "rates regime_i --jobs 1",
    "regime": "regime regime_i",
    "regime_map": "regime two_parameters --vary r=0.5:2:3 --jobs 1",
    "regime_scaled": "regime three_cosines --classifier scaled",
    "reproduce": "reproduce 1 --case B --replicates 2 --jobs 1",
    "reproduce_spectra": "reproduce 3 --data spectra.csv --replicates 2 --jobs 1",
    "tune": "tune grid_train.csv --test grid_test.csv --h 0.2:0.4:2 --h1 0.2:0.4:2 --folds 2 --jobs 1",
}
SLOW_CASES = {"audit", "check", "check_scaled", "rates", "regime_map", "reproduce", "reproduce_spectra"}
OUTPUT_FILES = {
    "check": ("smoothcheck-regime_i", ["figures"]),
    "regime_map": ("smoothcheck-two_parameters-regimes", ["figures"]),
    "reproduce": ("smoothcheck-table-1", ["figures", "cells.csv", "choices.csv", "table.tex"]),
    "tune": ("smoothcheck-grid_train", ["figures", "classifier.json", "model.toml"]),
}
"""The default output directory, and what it holds besides report.html and results.json."""


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] if case in SLOW_CASES else []) for case in COMMAND_LINES]
)
def test_command_keeps_released_keys_and_files(case, tmp_path, monkeypatch):
    shutil.copytree(DATA_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    expected_key_paths = (DATA_DIRECTORY / "json_keys" / f"{case}.txt").read_text(encoding="utf-8").splitlines()

    result = run(COMMAND_LINES[case], "--json")

    # Exit status 1 reports a verdict, and comes with the full JSON.
    assert result.status in ((2,) if case == "bad_input" else (0, 1)), result.err
    assert_has_key_paths(json.loads(result.out), expected_key_paths, f"`smoothcheck {COMMAND_LINES[case]} --json`")
    if case in OUTPUT_FILES:
        output_directory, file_names = OUTPUT_FILES[case]
        for file_name in ["report.html", "results.json", *file_names]:
            assert (tmp_path / output_directory / file_name).exists(), f"{output_directory}/{file_name} is missing"
        results = json.loads((tmp_path / output_directory / "results.json").read_bytes())
        assert_has_key_paths(results, expected_key_paths, f"{output_directory}/results.json")


def test_renamed_nested_key_is_reported_by_path():
    expected_key_paths = collect_key_paths({"steps": [{"h1": {"edge": None}}]})
    assert_has_key_paths({"steps": [{"h1": {"edge": 1, "added": 2}}]}, expected_key_paths, "output")
    with pytest.raises(AssertionError, match=r"wrote: steps\[\]\.h1\.edge$"):
        assert_has_key_paths({"steps": [{"h1": {"boundary": None}}]}, expected_key_paths, "output")
