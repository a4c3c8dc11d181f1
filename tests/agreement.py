"""The verdict on a set of constants, without the rest of `check_model`."""

from verify.checks.comparison import select_decisive_comparisons
from verify.checks.model_check import Assessment


def evaluate_agreement(measurements, constants):
    return Assessment(constants, select_decisive_comparisons(measurements, constants), None).agreement
