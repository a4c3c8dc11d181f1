import pytest
import sympy as sp

from theory.core.vectorization import t
from theory.predictions.centroid.formulas import CORRECTED, PRINTED, FormulaVariant, compute_class_terms
from theory.predictions.closed_form import derivation as general
from theory.predictions.closed_form.discrepancies import compare_with_derivation


def test_smoother_has_the_textbook_bias_and_variance():
    moments, h = general.derive_smoother_moments(), general.BANDWIDTH
    assert moments.bias == general.KAPPA2 * h**2 * general.CURVE(t).diff(t, 2) / 2
    assert moments.variance == general.KAPPA / (general.POINTS * h * general.DENSITY(t))


@pytest.mark.parametrize("k", [0, 1])
def test_formulas_in_use_are_the_derived_ones(k):
    derived, used = general.derive(k).terms, compute_class_terms(general.build_general_integrals(), k, sp)
    assert (derived.b, derived.tau) == (used.b, used.tau)
    assert sp.cancel(derived.alpha / used.alpha) == 1
    for ours, theirs in zip(*([x.c, x.c1, *x.d, x.u] for x in (derived, used)), strict=True):
        assert sp.expand(ours / derived.alpha - theirs / used.alpha) == 0


@pytest.mark.parametrize(
    ("variant", "expected_mismatches"),
    [
        (CORRECTED, set()),
        (FormulaVariant(tau_without_kappa2=False, variance_terms=True), {"tau_0^2", "tau_1^2"}),
        (FormulaVariant(tau_without_kappa2=True, variance_terms=False), {"c_0", "c_1", "c_01", "c_11"}),
        (PRINTED, {"tau_0^2", "tau_1^2", "c_0", "c_1", "c_01", "c_11"}),
    ],
)
def test_each_of_the_papers_two_errors_shows_in_its_own_terms(variant, expected_mismatches):
    assert {x.name for x in compare_with_derivation(variant) if not x.agrees} == expected_mismatches
