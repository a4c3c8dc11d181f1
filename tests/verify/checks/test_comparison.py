"""The equivalence test, its table, and what it says would decide an inconclusive result."""

from dataclasses import replace

import pytest

from tests.agreement import evaluate_agreement
from theory.core.estimates import Estimate
from theory.predictions.expansions import CentroidExpansion
from verify.checks.comparison import Comparison, compare_constants
from verify.checks.next_step import describe_next_step
from verify.core.verdicts import Verdict
from verify.measurement.result import Measurement
from verify.measurement.tolerances import EXACT_TOLERANCE, SIMULATED_NOISE_TOLERANCE
from verify.pages.checks.comparison_table import build_comparison_table, format_prediction

TERM_NAMES = [term.name for term in CentroidExpansion.terms]


def build_measurement(c_0, tolerance=EXACT_TOLERANCE):
    pair = (Estimate(1, 1e-5), Estimate(1, 1e-5))
    return Measurement(
        limit=pair,
        c=(c_0, pair[1]),
        c1=pair,
        d=(pair, pair),
        resolution=dict.fromkeys(TERM_NAMES, 1e-5),
        resolved=True,
        design="grid",
        method="exact",
        smallest_bandwidth=0.003,
        max_point_count=6000,
        scale=dict.fromkeys(TERM_NAMES, 1.0),
        tolerance=dict.fromkeys(TERM_NAMES, tolerance),
    )


@pytest.mark.parametrize(
    ("measured", "predicted", "expected"),
    [
        (Estimate(1, 1e-6), Estimate(1.001), Verdict.CONFIRMED),
        (Estimate(1, 0.003), Estimate(1.003, 0.003), Verdict.CONFIRMED),
        (Estimate(1, 0.003), Estimate(1.005, 0.003), Verdict.INCONCLUSIVE),
        (Estimate(1, 0.003), Estimate(1.015, 0.003), Verdict.INCONCLUSIVE),
        (Estimate(1, 0.003), Estimate(0.983, 0.003), Verdict.REFUTED),
        (Estimate(1, 1e-6), Estimate(1, 0.1), Verdict.INCONCLUSIVE),
        (Estimate(1e-5, 1e-4), Estimate(0), Verdict.CONFIRMED),
        (Estimate(0.1, 1e-5), Estimate(0.103), Verdict.REFUTED),
    ],
)
def test_verdict_counts_both_uncertainties_against_the_tolerance(measured, predicted, expected):
    [comparison] = compare_constants(build_measurement(measured), {"c_0": predicted})
    assert comparison.verdict == expected


def test_imprecise_measurement_can_refute_but_not_confirm():
    simulated = build_measurement(Estimate(1, 0.05), SIMULATED_NOISE_TOLERANCE)
    assert evaluate_agreement([simulated], {"c_0": 1.02}) == Verdict.CONFIRMED
    assert evaluate_agreement([simulated, build_measurement(Estimate(1, 0.02))], {"c_0": 1.02}) == Verdict.INCONCLUSIVE
    assert evaluate_agreement([simulated, build_measurement(Estimate(1, 1e-4))], {"c_0": 1}) == Verdict.CONFIRMED
    assert evaluate_agreement([simulated, build_measurement(Estimate(1.2, 1e-4))], {"c_0": 1.2}) == Verdict.REFUTED


def test_next_step_names_the_constant_and_the_effort():
    confirmed = Comparison("c_0", Estimate(1, 1e-4), Estimate(1), 0.01)
    imprecise = Comparison("d_01", Estimate(1, 0.025), Estimate(1), 0.01)
    assert describe_next_step([confirmed], exact=True, effort=1) is None
    message = describe_next_step([confirmed, imprecise], exact=True, effort=1)
    assert message.startswith("d_01 has a gap of 0 and a tolerance of 0.01.")
    assert message.endswith("about 0.01, not 0.025: try --effort 4.")
    assert describe_next_step([imprecise], exact=False, effort=1).endswith("--effort 8.")
    assert "--effort" not in describe_next_step([imprecise], exact=True, effort=16)


def test_next_step_does_not_suggest_effort_for_a_wide_prediction_bound():
    message = describe_next_step([Comparison("c_0", Estimate(1, 1e-4), Estimate(1, 0.1), 0.01)], exact=True, effort=1)
    assert "--expect c_0=" in message
    assert "--effort" not in message


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        (Estimate(-2.9738, 0.8), "-2.97 ± 0.80"),
        (Estimate(0.18828312, 9e-14), "0.1882831 ± 9e-14"),
        (Estimate(0, 0.8), "undecided (±0.8)"),
        (Estimate(0, 3e-11, is_rounded_to_zero=True), "0 ± 3e-11"),
        (Estimate(0.25), "0.25"),
    ],
)
def test_prediction_is_formatted_with_its_bound(predicted, expected):
    assert format_prediction(predicted) == expected


def test_table_marks_each_verdict_and_states_the_tolerance():
    measurement = build_measurement(Estimate(1, 1e-5))
    measurement = replace(measurement, tolerance=measurement.tolerance | {"d": SIMULATED_NOISE_TOLERANCE})
    table = build_comparison_table([measurement], 0, {"expected": {"c_0": 1, "c_1": 2, "c_01": Estimate(1, 0.5)}})
    cells = {name: str(cell) for name, _, cell in table.rows}
    assert (cells["c_0"], cells["c_1"], cells["c_01"], cells["d_00"]) == ("1 ✓", "2 ✗", "1.00 ± 0.50 ?", "")
    assert "Tolerance: 1% of a constant" in table.caption
    assert "25% of the largest of its kind (d)" in table.caption
