"""Properties of the theory and the engines over generated models, and the mutations that they detect."""

import math
import tomllib
from functools import partial
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from numerics.data.curves import Curves
from numerics.error_rates.engine_selection import actual_errors
from numerics.execution.runner import Runner
from numerics.smoothing.presmoothing import smooth
from theory.core.vectorization import t
from theory.model.definition import CLASSES
from theory.model.file.loading import build_model, load_model
from theory.model.transformations import add_to_means, rescale_kernel, rescale_t, rescale_y, swap_classes
from theory.predictions.centroid.constants import centroid_constants, compute_variant_constants
from theory.predictions.centroid.formulas import PRINTED, FormulaVariant
from theory.predictions.centroid.integrals import compute_model_integrals
from theory.predictions.closed_form.exact_constants import symbolic_constants
from theory.strategies import bandwidths, conjecture_settings, curves, models
from verify import properties as p

SERIAL = Runner(jobs=1)
EVERY_DESIGN = ("grid", "random", "jittered")
few_examples = settings(max_examples=settings().max_examples // 5)


@few_examples
@given(models(designs=EVERY_DESIGN, scores=("gaussian", "gaussian", "laplace", "exponential")), curves())
def test_the_constants_have_every_symmetry(model, curve):
    assert [
        check_property.__name__ for check_property in p.SYMMETRIES if not check_property(centroid_constants, model)
    ] == []
    unit = (t - model.interval[0]) / (model.interval[1] - model.interval[0])
    assert p.keeps_sum_under_common_curve(centroid_constants, model, curve.xreplace({t: unit}))


@few_examples
@given(models(), st.data())
def test_the_exact_error_has_every_symmetry(model, data):
    h, h1 = data.draw(st.tuples(bandwidths(model), bandwidths(model)))

    def compute_error(other, factor=1.0):
        return actual_errors(other, [(factor * h, factor * h1)], runner=SERIAL)[0].err

    expected = pytest.approx(compute_error(model), abs=3e-7)
    assert compute_error(rescale_t(model, 30, -7), 30) == expected
    assert compute_error(rescale_y(model, 1000)) == expected
    assert compute_error(rescale_kernel(model, 2), 1 / 2) == expected
    assert compute_error(swap_classes(model))[::-1] == expected
    assert compute_error(add_to_means(model, 3 * t - 2)) == expected


@given(models(designs=EVERY_DESIGN, finite_rank=True), st.floats(-3, 3), st.data())
def test_the_smoother_reproduces_lines(model, slope, data):
    x = model.point_distribution.draw(model.design, np.random.default_rng(0), 1, model.design.points)[0]
    targets = np.linspace(*model.ends, 41)
    h = data.draw(bandwidths(model, 0.001, 2))
    line = Curves(x, 1 + slope * x, np.array([0, len(x)]))
    assert smooth(line, targets, h, model.kernel, jobs=1)[0] == pytest.approx(1 + slope * targets, abs=1e-8)


@few_examples
@given(models(finite_rank=True))
def test_symbolic_equals_numeric(model):
    symbolic = symbolic_constants(model)
    numeric = centroid_constants(model)
    for k, terms in enumerate(symbolic.classes):
        pairs = zip((terms.c, terms.c1, *terms.d), (numeric.c[k], numeric.c1[k], *numeric.d[k]), strict=True)
        for formula, estimate in pairs:
            assert symbolic.value(formula) == pytest.approx(estimate.value, rel=1e-10, abs=estimate.bound + 1e-14)


@few_examples
@given(models(), st.data())
def test_exact_equals_simulated(model, data):
    pairs = [data.draw(st.tuples(bandwidths(model), bandwidths(model)))]
    [exact], [simulated] = (
        actual_errors(model, pairs, method=x, se=1e-3, runner=SERIAL) for x in ("exact", "simulate")
    )
    # 1e-5 allows for the simulation's coarser quadrature.
    assert (np.abs(np.subtract(exact.err, simulated.err)) < 4.5 * np.array(simulated.se) + 1e-5).all()


@settings(max_examples=settings().max_examples // 8)
@given(models(finite_rank=True))
def test_the_regime_predicts_the_actual_slopes(model):
    assert p.predicts_slopes(centroid_constants, model)


@pytest.fixture(scope="module")
def model():
    """A generated model in which no term of any constant vanishes or equals another."""

    def is_generic(model):
        integrals = compute_model_integrals(model)
        parts = (
            integrals.mean_curvature,
            integrals.new_curvature,
            integrals.training_curvature,
            integrals.noise_variance,
            integrals.spread,
        )
        sizes = [[abs(float(x.mid)) for x in pair] for pair in parts]
        pairs = [*sizes, *zip(sizes[1], sizes[2], strict=True)]
        return all(1.2 * min(pair) < max(pair) < 20 * min(pair) for pair in pairs)

    strategy = models(kernels=["epanechnikov"], finite_rank=True).filter(lambda x: x.design.density != 1)
    search = settings(phases=[Phase.generate], max_examples=2000, derandomize=False, database=None)
    return find(strategy, is_generic, settings=search, random=Random(0))


def compute_mutated_constants(model, mutation=None):
    """An independent implementation of Theorem 1, with the named `mutation` injected."""

    def mutate(name, mutated, correct=1):
        return mutated if name == mutation else correct

    integrals = SimpleNamespace(
        **{
            name: np.vectorize(lambda x: float(x.mid))(np.array(x, dtype=object))
            for name, x in vars(compute_model_integrals(model)).items()
        }
    )
    limit = []
    c = []
    c1 = []
    d = []
    for k in CLASSES:
        b = mutate("sign of b", -1) * (-1) ** (k + 1) * integrals.separation
        tau2 = mutate("2 for 4 in τ²", 2, 4) * integrals.spread[mutate("G_0 in both τ", 0, k)]
        density = math.exp(-(b**2) / (2 * tau2)) / math.sqrt(2 * math.pi * mutate("τ² for τ in α", tau2**2, tau2))
        alpha = mutate("no sign in α", 1, (-1) ** k) * mutate("sign of α", -1) * density
        bias = mutate("κ for κ2", integrals.kappa, integrals.kappa2) * mutate("half the bias", 0.5) * alpha
        new = integrals.new_curvature[k]
        training = integrals.training_curvature[k]
        new, training = mutate("variance terms exchanged", (training, new), (new, training))
        variance = mutate("1 for 2 in the variance terms", 1, 2) * b / tau2
        limit.append(math.erfc(abs(b) / math.sqrt(2 * tau2)) / 2)
        c.append(bias * (integrals.mean_curvature[k] - mutate("sign of the variance term of c", -1) * variance * new))
        other = mutate("sign of the mean term of c1", -1) * integrals.mean_curvature[mutate("μ_k in c1", k, 1 - k)]
        c1.append(bias * (-other - mutate("sign of the variance term of c1", -1) * variance * training))
        noise = alpha * mutate("κ2 for κ", integrals.kappa2, integrals.kappa) * mutate("twice d", 2)
        noise *= mutate(
            "|I|² for ∫1/f", model.length**2, mutate("|I| for ∫1/f", model.length, integrals.inverse_density)
        )
        variances = [integrals.noise_variance[mutate("σ_k for σ_j", k, j)] ** mutate("σ for σ²", 0.5) for j in CLASSES]
        d.append([mutate("no sign in d", 1, (-1) ** j) * noise * variances[j] for j in CLASSES])
    return SimpleNamespace(limit=limit, c=c, c1=c1, d=d)


MUTATIONS = {
    "τ² for τ in α": p.ignores_units_of_y,
    "σ for σ²": p.ignores_units_of_y,
    "|I| for ∫1/f": p.ignores_units_of_t,
    "κ for κ2": p.ignores_width_of_kernel,
    "κ2 for κ": p.ignores_width_of_kernel,
    "G_0 in both τ": p.swaps_with_classes,
    "no sign in α": p.swaps_with_classes,
    "no sign in d": p.swaps_with_classes,
    "sign of the mean term of c1": p.keeps_sum_under_common_curve,
    **dict.fromkeys(
        [
            *("sign of α", "sign of b", "2 for 4 in τ²", "half the bias", "twice d", "σ_k for σ_j", "|I|² for ∫1/f"),
            *("μ_k in c1", "variance terms exchanged", "1 for 2 in the variance terms"),
            *("sign of the variance term of c", "sign of the variance term of c1"),
        ],
        p.matches_measurement,
    ),
}


@pytest.mark.parametrize("formula", [compute_mutated_constants, centroid_constants])
def test_correct_formula_has_every_property(model, formula):
    assert [check_property.__name__ for check_property in p.PROPERTIES if not check_property(formula, model)] == []


@pytest.mark.parametrize(("mutation", "check_property"), MUTATIONS.items(), ids=MUTATIONS)
def test_mutation_is_detected(model, mutation, check_property):
    assert not check_property(partial(compute_mutated_constants, mutation=mutation), model)


def test_printed_kappa2_in_tau_is_detected_by_a_symmetry(model):
    formula = partial(compute_variant_constants, variant=FormulaVariant(tau_without_kappa2=False, variance_terms=True))
    assert not p.ignores_width_of_kernel(formula, model)


def test_missing_variance_terms_are_detected_by_measurement(model):
    formula = partial(compute_variant_constants, variant=FormulaVariant(tau_without_kappa2=True, variance_terms=False))
    assert not p.matches_measurement(formula, model)


def test_the_slopes_refute_a_wrong_regime():
    wrong = load_model("wrong_regime")
    assert p.predicts_slopes(centroid_constants, wrong)
    assert not p.predicts_slopes(partial(compute_variant_constants, variant=PRINTED), wrong)
    assert not p.predicts_slopes(partial(compute_mutated_constants, mutation="sign of α"), wrong)


@pytest.mark.parametrize(
    ("mutation", "check_property", "names", "ratio"),
    [
        ("twice d", p.matches_measurement, {"d_00", "d_01", "d_10", "d_11"}, 2),
        ("σ for σ²", p.ignores_units_of_y, {"d_00", "d_01", "d_10", "d_11"}, 1 / 50),
        ("|I| for ∫1/f", p.ignores_units_of_t, {"d_00", "d_01", "d_10", "d_11"}, 30),
    ],
)
def test_a_failure_names_the_constant_both_values_and_the_gap(model, mutation, check_property, names, ratio):
    formula = partial(compute_mutated_constants, mutation=mutation)
    result = check_property(formula, model)
    assert {mismatch.constant for mismatch in result.mismatches} == names
    worst = result.mismatches[0]
    assert worst.value == pytest.approx(formula(model).d[int(worst.constant[2])][int(worst.constant[3])])
    assert worst.value / worst.expected == pytest.approx(ratio, rel=0.01)
    with pytest.raises(AssertionError) as failure:
        assert check_property(formula, model)
    expected_parts = (worst.constant, f"{worst.value:.7g}", f"{worst.expected:.7g}", f"gap of {worst.gap:.3g}")
    assert all(part in str(failure.value) for part in expected_parts)


@pytest.mark.parametrize("check_property", p.PROPERTIES)
def test_a_formula_that_gives_nan_has_no_property(model, check_property):
    undefined = SimpleNamespace(limit=[math.nan] * 2, c=[math.nan] * 2, c1=[math.nan] * 2, d=[[math.nan] * 2] * 2)
    assert not check_property(lambda _: undefined, model)


@conjecture_settings(max_examples=2)
@given(models(finite_rank=True))
def test_a_true_conjecture_passes_as_a_pytest_test(model):
    assert p.ignores_units_of_y(centroid_constants, model)


@pytest.mark.parametrize("shrink_timeout", [0, pytest.param(60, marks=pytest.mark.slow)])
def test_a_false_conjecture_ends_with_a_model_file_that_refutes_it(shrink_timeout, capsys):
    formula = partial(compute_mutated_constants, mutation="G_0 in both τ")

    @conjecture_settings(shrink_timeout=shrink_timeout)
    @given(models())
    def conjecture(model):
        assert p.swaps_with_classes(formula, model)

    with pytest.raises(AssertionError) as failure:
        conjecture()
    [text] = [note for note in failure.value.__notes__ if note.startswith("# The model as a file")]
    counterexample = build_model(**tomllib.loads(text))
    assert all(len(population.components) <= 1 for population in counterexample.populations)
    result = p.swaps_with_classes(formula, counterexample)
    assert str(result.mismatches[0]) in failure.value.__notes__
    assert "five minutes" not in capsys.readouterr().out
