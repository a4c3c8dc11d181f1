import json
import subprocess
import sys

import pytest

from numerics.error_rates.exact import exact_error
from tests.commands import run
from theory.model.file.loading import load_model, read_example_text

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def test_check_fails_the_printed_constants_and_writes_its_report(tmp_path):
    status, out, _ = run("check wrong_regime --printed --json --out here --seed 3")
    numbers = json.loads(out)
    assert (status, numbers["passed"], numbers["seed"]) == (1, False, 3)
    assert numbers["measured"]["c"][0] == pytest.approx(0.1882831, rel=1e-3)
    assert numbers["measured"]["c1"][0] == pytest.approx(0.2562864, rel=1e-3)
    assert numbers["measured"]["d"][0][0] == pytest.approx(0.1479, rel=1e-2)
    assert {"regime", "version", "model", "format"} <= numbers.keys()
    assert json.loads((tmp_path / "here" / "results.json").read_text()) == numbers
    assert (tmp_path / "here" / "report.html").exists()
    assert len(list((tmp_path / "here" / "figures").glob("*.pdf"))) >= 4


@pytest.mark.parametrize(
    ("options", "method"),
    [("", "exact"), ("--method simulate --se 1e-3", "simulate"), ("--method literal --se 5e-3", "literal")],
)
def test_each_engine_gives_the_actual_error(options, method):
    status, out, _ = run(f"error regime_i --h 0.05 --h1 1/10 --json {options}")
    numbers, exact = json.loads(out), exact_error(load_model("regime_i"), 0.05, 0.1)
    assert (status, numbers["method"]) == (0, method)
    for actual, se, expected in zip(numbers["err"], numbers["se"], exact, strict=True):
        assert abs(actual - expected.value) <= 4 * se
    assert numbers["overall"] == pytest.approx(sum(numbers["err"]) / 2)


def test_the_refined_expansion_is_ten_times_nearer_than_the_theorem():
    exact, theorem, refined = (
        json.loads(run(f"error regime_i --h 0.05 --h1 0.1 --json --method {method}")[1])["overall"]
        for method in ("exact", "theorem", "refined")
    )
    assert 0 < abs(refined - exact) < abs(theorem - exact) / 10


def test_ranges_give_every_pair_and_the_best():
    numbers = json.loads(run("error regime_i --h 0.02:0.08:3 --h1 0.05:0.2:2 --json")[1])
    pairs = [(row["h"], row["h1"]) for row in numbers["results"]]
    assert pairs == [(pytest.approx(h), h1) for h in (0.02, 0.04, 0.08) for h1 in (0.05, 0.2)]
    assert numbers["overall"] == min(row["overall"] for row in numbers["results"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("error regime_i --h 0 --h1 0.1", "--h: a bandwidth must be positive"),
        ("error regime_i --h 0.1 --h1 -1", "--h1: a bandwidth must be positive"),
        ("error regime_i --h wide --h1 0.1", "--h: "),
        ("error regime_i --h 0.2:0.1 --h1 0.1", "LOW below HIGH"),
        ("error regime_i --h 0.1 --h1 0.1 --method exakt", "exact"),
        ("error regime_i --h 0.1 --h1 0.1 --printed", "only to --method theorem"),
        ("error regime_i --h 0.1 --h1 0.1 --curves 1,000", "--curves"),
        ("error regime_i --h 0.1 --h1 0.1 --points 1000000000000", "to 1,000,000,"),
        ("error random_design --h 0.1 --h1 0.1 --method exact", "not a common grid"),
        ("check regime_1", "regime_i"),
        ("check missing.toml", "missing.toml"),
        ("check regime_i --set r", "NAME=VALUE"),
        ("check bad.toml", "prior"),
    ],
)
def test_bad_input_gets_status_2_and_a_cause(tmp_path, line, message):
    (tmp_path / "bad.toml").write_text(read_example_text("regime_i").replace("prior", "prio", 1), encoding="utf-8")
    status, out, err = run(line + " --json")
    assert status == 2
    assert message in err
    assert message in json.loads(out)["error"]
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


def test_help_imports_no_large_library():
    code = "import sys, verify.cli.app; print(*{'numpy', 'sympy', 'numba', 'pandas', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
