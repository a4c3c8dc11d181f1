import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from tests.commands import run
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.loading import load_model
from theory.predictions.optimum.balance import Term, balance_terms
from verify.checks.regime_map import map_regimes
from verify.core.verdicts import Verdict
from verify.optimization.optimum import predict_optimum
from verify.optimization.rates import bandwidth_rates
from verify.optimization.search import Optimum
from verify.optimization.sizes import build_measured_model, choose_sizes
from verify.optimization.trends import Series, evaluate_trend

MODEL_DIRECTORY = Path(__file__).parents[2] / "reference" / "models"


def run_json(*arguments):
    result = run("", *arguments, "--json")
    assert result.status == 0
    return json.loads(result.out)


def test_rates_and_regime_report_the_same_joint_optimum():
    rates, regime = (run_json(command, MODEL_DIRECTORY / "joint_optimum.toml") for command in ("rates", "regime"))
    assert (rates["optimum"], rates["advice"]) == (regime["optimum"], regime["advice"])
    assert (rates["verdict"], regime["regime"]) == ("confirmed", "iii")
    last = rates["steps"][-1]
    assert (last["h"]["bandwidth"], last["h1"]["bandwidth"]) == pytest.approx((0.492, 0.446), rel=0.01)
    assert last["h"]["error"] == pytest.approx(0.0697, abs=5e-4)


def test_an_infinite_bandwidth_is_null():
    assert run_json("regime", "regime_ii")["optimum"]["h1"] is None


def test_the_best_h1_of_regime_i_has_the_predicted_exponent_and_constant():
    rates = bandwidth_rates(load_model("regime_i"))
    assert rates.exponent.value == pytest.approx(-1 / 3, abs=0.02)
    assert rates.measured_constant == pytest.approx(rates.predicted_constant, rel=0.03)
    assert abs(rates.ratio.value - 1) <= rates.ratio.bound
    assert rates.verdict == Verdict.CONFIRMED


@pytest.mark.slow
@pytest.mark.parametrize(("name", "edge"), [("regime_ii", "upper"), ("regime_iii", "lower"), ("regime_iv", "upper")])
def test_the_other_regimes_end_at_an_edge(name, edge):
    rates = bandwidth_rates(load_model(name))
    assert (rates.verdict, rates.steps[-1].h1.edge) == (Verdict.CONFIRMED, edge)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["brownian_bridge", "brownian_drift", "ornstein_uhlenbeck", "equal_classes"])
def test_the_rates_of_hard_models_are_confirmed(name):
    assert bandwidth_rates(load_model(MODEL_DIRECTORY / f"{name}.toml")).verdict == Verdict.CONFIRMED


@pytest.mark.slow
def test_the_printed_constants_do_not_give_the_rate():
    assert bandwidth_rates(load_model("wrong_regime"), printed=True).verdict == Verdict.INCONCLUSIVE


@pytest.mark.slow
def test_the_best_h_of_the_scaled_centroid_shrinks_as_the_cube_root_of_m():
    rates = bandwidth_rates(load_model("wrong_regime"), classifier=ScaledCentroid())
    assert (rates.h_trend.predicted_exponent, rates.verdict) == (pytest.approx(-1 / 3), Verdict.CONFIRMED)


@pytest.mark.slow
def test_the_rate_of_qda_on_a_random_design_is_measured_there():
    rates = bandwidth_rates(load_model("random_design"), classifier=QDA(2))
    assert (rates.design, rates.h1_trend.verdict) == ("random", Verdict.CONFIRMED)
    assert abs(rates.h_exponent.value + 2 / 3) <= rates.h_exponent.bound < 2 / 3


@pytest.mark.slow
def test_the_rates_of_a_centroid_with_uniform_scores_are_simulated():
    rates = bandwidth_rates(load_model("regime_i").replace_populations(scores=DISTRIBUTIONS["uniform"]))
    assert (rates.method, rates.verdict) == ("simulate", Verdict.CONFIRMED)


@pytest.mark.parametrize("growth", [0.5, 1, 2])
def test_n_grows_as_the_requested_power_of_m_in_the_models_ratio(growth):
    model = load_model("regime_i").resized(curves=(30, 20))
    sizes = choose_sizes(model, predict_optimum(model, growth=growth), is_exact=True)
    assert sizes[4].design.points == 16 * sizes[0].design.points
    assert np.divide(sizes[4].curves, sizes[0].curves) == pytest.approx([16**growth] * 2)
    assert sizes[0].curves[0] / sizes[0].curves[1] == 1.5


def test_the_measured_model_keeps_the_ratio_of_the_nus():
    model = load_model("regime_i")
    model = replace(model, populations=(replace(model.populations[0], points=(50,)), model.populations[1]))
    assert build_measured_model(model, "grid").nus == model.nus


@pytest.mark.parametrize(
    ("distort", "verdict"),
    [
        (lambda m: 1 - 1.5 * m ** (-1 / 3), Verdict.CONFIRMED),  # 0.72 to 0.91
        (lambda m: 1.3, Verdict.INCONCLUSIVE),
        (lambda m: 1.3 - 4 * m ** (-1 / 3), Verdict.INCONCLUSIVE),  # passes 1 on its way to 1.3
        (lambda m: (m / 4800) ** 0.2, Verdict.INCONCLUSIVE),
    ],
)
def test_a_ratio_is_judged_by_its_limit(distort, verdict):
    models = [load_model("regime_i").resized(points=150 * 2**i, curves=20 * 2**i) for i in range(6)]
    rate = balance_terms(models[-1], [Term("c1", 1.0, 2), Term("d", 1.0, -1, (0, 0, -1))], 1)
    rate = replace(rate, correction_order=1 / 3)
    predicted = [rate.evaluate(model.design.points) for model in models]
    best = [Optimum(x * distort(model.design.points), 0.2, None) for x, model in zip(predicted, models, strict=True)]
    assert (
        evaluate_trend(Series("h1", models, best, predicted, best, predicted), rate, "i", 1, follows_nu=True).verdict
        == verdict
    )


def test_a_map_shows_where_the_optimum_leaves_the_origin():
    mapped = map_regimes(load_model("two_parameters"), {"r": (0.1, 10, 33)}, check=False)
    index = int(mapped.leaves_origin.argmax())
    assert mapped.leaves_origin[index:].all()
    inside, outside = (
        predict_optimum(load_model("two_parameters", parameters={"r": x}))
        for x in mapped.axes[0].values[[index - 1, index]]
    )
    assert inside.h == inside.h1 == 0 < max(outside.h, outside.h1)
