"""What the uncertainty of each method of `smoothcheck error` covers."""

import json

import pytest

from tests import commands

pytestmark = pytest.mark.usefixtures("temporary_working_directory")

SEPARATED = """
interval = [0, 1]
design = { points = 30 }
[[population]]
prior = 0.5
curves = 10
mean = 0
covariance = 1
noise_sd = 0.5
[[population]]
prior = 0.5
curves = 10
mean = 9.5
covariance = 1
noise_sd = 0.5
"""


def run_json(line):
    outcome = commands.run(f"error {line} --jobs 1 --json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def run_text(line):
    return " ".join(commands.run(f"error {line} --jobs 1").out.split())


def test_refined_bound_covers_the_simulated_error_on_random_points():
    line = "random_design --h 0.05 --h1 0.05 --points 20"
    refined, actual = run_json(f"{line} --method refined"), run_json(f"{line} --se 0.005")
    assert 3 * actual["overall_se"] < abs(refined["overall"] - actual["overall"]) < refined["overall_se"]
    assert run_json("random_design --h 0.05 --h1 0.05 --points 20000 --method refined")["overall_se"] < 1e-4


@pytest.mark.parametrize("method", ["literal", "simulate"])
def test_an_unresolved_error_gets_an_upper_confidence_bound(tmp_path, method):
    (tmp_path / "model.toml").write_text(SEPARATED if method == "literal" else SEPARATED.replace("9.5", "25"))
    line = "model.toml --h 0.2 --h1 0.2"
    exact, simulated = run_json(line), run_json(f"{line} --method {method} --se 0.002")
    assert 0 < exact["overall"] < 1e-5
    assert simulated["overall_upper_bound"] == pytest.approx(1 - 0.05 ** (1 / simulated["replicates"]), rel=0.02)
    assert all(bound > error for bound, error in zip(simulated["upper_bound"], exact["err"], strict=True))
    assert 0 < simulated["overall_se"] <= 0.002
    assert "95% upper confidence bound" in run_text(f"{line} --method {method} --se 0.005")


def test_a_resolved_error_has_no_upper_bound():
    simulated = run_json("regime_i --h 0.1 --h1 0.1 --points 30 --method simulate --se 0.002")
    assert (simulated["upper_bound"], simulated["overall_upper_bound"]) == ([None, None], None)


def test_theorem_is_rejected_where_it_gives_no_probability():
    outcome = commands.run("error regime_i --h 0.4 --h1 0.0001 --method theorem")
    assert outcome.status == 2
    assert "does not apply at h = 0.4, h1 = 0.0001" in " ".join(outcome.err.split())


def test_theorem_omits_the_pairs_of_a_range_where_it_gives_no_probability():
    line = "regime_i --h 0.05 --h1 0.0001:0.1:4 --method theorem"
    numbers = run_json(line)
    assert numbers["results"][0]["err"] == [None, None]
    assert numbers["overall"] == min(row["overall"] for row in numbers["results"][1:])
    assert "n/a: the expansion does not apply there" in run_text(line)


def test_theorem_writes_a_figure_for_ranges_with_omitted_pairs(tmp_path):
    outcome = commands.run("error regime_i --h 0.02:0.4:3 --h1 0.0001:0.1:4 --method theorem --jobs 1 --out page")
    assert outcome.status == 0
    assert (tmp_path / "page" / "figures" / "error.pdf").read_bytes().startswith(b"%PDF")
