"""The formatting of numbers that carry a bound."""

import pytest

from reports.document import format_estimate, format_number
from theory.core.estimates import Estimate
from theory.model.file.loading import load_model
from theory.predictions.centroid.constants import centroid_constants


@pytest.mark.parametrize(
    ("value", "bound", "expected"),
    [(-0.21, 0.5, "-0.21 ± 0.50"), (3e-5, 0.012, "3e-05 ± 0.012"), (0.0, 0.5, "0.00 ± 0.50")],
)
def test_undecided_value_is_formatted_with_its_bound(value, bound, expected):
    undecided = Estimate(value, bound).round_to_zero(scale=1.0)
    assert format_number(undecided) == format_estimate(undecided) == expected


def test_value_within_rounding_of_zero_is_formatted_as_zero():
    zero = Estimate(2e-17, 1e-14).round_to_zero(scale=1.0)
    assert format_number(zero) == format_estimate(zero) == "0"
    assert format_number(centroid_constants(load_model("pure_rescaling")).overall.c1) == "0"


def test_small_value_with_a_settled_sign_is_not_rounded_to_zero():
    assert format_number(Estimate(2e-13, 1e-14).round_to_zero(scale=1.0)) == "2e-13"
