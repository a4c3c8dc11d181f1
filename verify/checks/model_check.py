"""The check of a model's constants against its actual error rate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.engine_selection import simulate_whole_curve_error
from numerics.error_rates.results import ErrorRate
from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError, prefix_error_location
from theory.model.definition import Model
from theory.predictions.assumptions import Assumption
from theory.predictions.centroid.constants import Constants
from verify.checks.comparison import Comparison, select_decisive_comparisons
from verify.checks.expected_constants import UserFormula, evaluate_formula
from verify.checks.next_step import describe_next_step, describe_remainder_step
from verify.checks.quadratic_remainder import compute_quadratic_path, evaluate_quadratic_remainder
from verify.checks.remainder import Remainder, compute_error_path, evaluate_centroid_remainder
from verify.checks.slices import Slices, slice_surface
from verify.core.theory_selection import (
    get_expansion,
    predict_constants,
)
from verify.core.verdicts import Verdict
from verify.measurement.centroid import has_exact_grid_model, measure_constants, measure_on_grid, to_grid_model
from verify.measurement.quadratic import measure_quadratic_constants
from verify.measurement.refinement_schedule import validate_effort
from verify.measurement.result import Measurement
from verify.optimization.rates import Rates, bandwidth_rates
from verify.optimization.recommendation import Recommendation, recommend_bandwidths
from verify.optimization.surface import Surface, refine_optimum, scan_error


@dataclass(frozen=True)
class Assessment:
    """One set of predictions, and what the actual error says of it.

    Attributes
    ----------
    constants : Constants
        The theorem's constants. For the user's formula they are the corrected ones, which give the regime.
    comparisons : list of Comparison
        The equivalence test of each predicted constant, from the measurement that decides it.
    remainder : Remainder or None
        The test of the remainder, where there is one.
    """

    constants: Constants
    comparisons: list[Comparison]
    remainder: Remainder | None

    @property
    def agreement(self) -> Verdict:
        return Verdict.combine(comparison.verdict for comparison in self.comparisons)

    @property
    def verdict(self) -> Verdict:
        return Verdict.combine([self.agreement, *([self.remainder.verdict] if self.remainder else [])])


@dataclass(frozen=True)
class Check:
    """The result of `check_model`.

    Attributes
    ----------
    model, classifier, seed, effort
        The arguments of `check_model`.
    tests_printed : bool
        Whether the verdict is on the theorem as printed.
    assumptions : tuple of Assumption
        Those of the classifier's theorem.
    measurements : list of Measurement
        One on the model's own design and, if that is simulated, a more precise one on a Gaussian grid.
    corrected, printed : Assessment
        The tests of the corrected constants and of the printed ones.
    expected : Assessment or None
        The test of the user's formula, if one was given.
    surface : Surface
        The actual error over both bandwidths, with its optimum.
    slices : Slices
        The actual error and its expansions along each bandwidth.
    recommendation : Recommendation
        The best bandwidths at the model's own size.
    baseline : ErrorRate or None
        The simulated err_k0 of the scaled centroid or QDA; None for the centroid.
    rates : Rates
        The measured rates of the best bandwidths as the sample grows.
    """

    model: Model
    classifier: Classifier
    seed: int
    tests_printed: bool
    assumptions: tuple[Assumption, ...]
    measurements: list[Measurement]
    corrected: Assessment
    printed: Assessment
    surface: Surface
    slices: Slices
    recommendation: Recommendation
    baseline: ErrorRate | None
    rates: Rates
    expected: Assessment | None = None
    effort: int = 1

    @property
    def tested(self) -> Assessment:
        return self.expected or (self.printed if self.tests_printed else self.corrected)

    @property
    def passed(self) -> bool:
        return self.tested.verdict == Verdict.CONFIRMED

    @property
    def next_step(self) -> str | None:
        """What would decide an inconclusive verdict; None for any other."""
        if self.tested.verdict != Verdict.INCONCLUSIVE:
            return None
        exact = self.measurements[-1].method == "exact"
        step = describe_next_step(self.tested.comparisons, exact=exact, effort=self.effort)
        return step or describe_remainder_step(self.effort)


@validate_arguments
def check_model(
    model: Model,
    *,
    classifier: Classifier = CENTROID,
    printed: bool = False,
    formula: UserFormula | None = None,
    effort: int = 1,
    seed: int = 0,
    runner: Runner = DEFAULT_RUNNER,
) -> Check:
    """Compute the constants, measure them, test the remainder and find the best bandwidths.

    Parameters
    ----------
    model : Model
    classifier : Classifier
        `Centroid`, `ScaledCentroid` or `QDA`.
    printed : bool
        Give the verdict on the theorem as printed. Both versions are always assessed.
    formula : mapping or callable, optional
        Give the verdict on these constants instead: a mapping from names ("c_01", "d_00", ...) to numbers or to
        formulas in the model's parameters, or a function of the model that returns such a mapping or an object with
        `limit`, `c`, `c1` and `d`.
    effort : int
        From 1 to 16: the factor on the points and the replicates of the measurement.
    seed : int
    runner : Runner

    Returns
    -------
    Check

    Raises
    ------
    InputError
        If `predict_constants` raises it, or `formula` or `effort` is invalid.

    Examples
    --------
    >>> from theory import load_model
    >>> check_model(load_model("pure_rescaling"), formula={"c_01": 0}).passed
    True
    """
    expansion = get_expansion(model, classifier)
    effort = validate_effort(effort)
    expected_values = None
    if formula is not None:
        if printed:
            raise InputError("formula: the verdict is on either formula or the printed theorem; omit printed")
        with prefix_error_location("formula"):
            expected_values = evaluate_formula(formula, model, classifier)
    variants = _predict_variants(model, classifier)
    with runner.with_processes() as runner:
        # Scan first, so that the serial search for the optimum runs concurrently with the other stages.
        scanned = scan_error(model, classifier, seed, runner)
        stages: list[Callable[[Runner], Any]] = [
            partial(_find_optimum, model, classifier, scanned, seed),
            lambda runner: bandwidth_rates(model, classifier=classifier, printed=printed, seed=seed, runner=runner),
            partial(_collect_evidence, model, classifier, variants, scanned, seed, effort),
        ]
        (surface, recommendation), rates, (measurements, remainders, slices, baseline) = runner.run_concurrently(stages)
    corrected, as_printed = (
        Assessment(constants, select_decisive_comparisons(measurements, constants), remainders.get(is_printed))
        for is_printed, constants in variants.items()
    )
    expected = None
    if expected_values:
        expected = Assessment(corrected.constants, select_decisive_comparisons(measurements, expected_values), None)
    return Check(
        model=model,
        classifier=classifier,
        seed=seed,
        tests_printed=printed,
        assumptions=expansion.check_assumptions(model),
        measurements=measurements,
        corrected=corrected,
        printed=as_printed,
        surface=surface,
        slices=slices,
        recommendation=recommendation,
        baseline=baseline,
        rates=rates,
        expected=expected,
        effort=effort,
    )


def _predict_variants(model: Model, classifier: Classifier) -> dict[bool, Constants]:
    """Return the constants by the value of `printed`."""
    return {printed: predict_constants(model, classifier=classifier, printed=printed) for printed in (False, True)}


def _find_optimum(
    model: Model, classifier: Classifier, scanned: Surface, seed: int, runner: Runner
) -> tuple[Surface, Recommendation]:
    surface = refine_optimum(model, classifier, scanned, seed, runner)
    return surface, recommend_bandwidths(model, classifier=classifier, surface=surface, runner=runner)


def _simulate_baseline(
    model: Model, classifier: Classifier, surface: Surface, seed: int, runner: Runner
) -> ErrorRate | None:
    if get_expansion(model, classifier).is_linear:
        return None
    return simulate_whole_curve_error(
        model.resized(curves=surface.curves), classifier, se=5e-4, seed=seed, runner=runner
    )


def _collect_evidence(
    model: Model,
    classifier: Classifier,
    variants: dict[bool, Constants],
    surface: Surface,
    seed: int,
    effort: int,
    runner: Runner,
) -> tuple[list[Measurement], dict[bool, Remainder], Slices, ErrorRate | None]:
    """The slices come last, so that their short tasks use the workers that the remainder test leaves idle."""
    measurement_stages: list[Callable[[Runner], Any]] = [
        lambda runner: measure_designs(model, classifier, seed=seed, effort=effort, runner=runner),
        partial(_simulate_baseline, model, classifier, surface, seed),
    ]
    measurements, baseline = runner.run_concurrently(measurement_stages)
    dependent_stages: list[Callable[[Runner], Any]] = [
        partial(evaluate_remainders, model, classifier, measurements[-1], effort),
        partial(slice_surface, model, classifier, surface, variants, baseline),
    ]
    remainders, slices = runner.run_concurrently(dependent_stages)
    return measurements, remainders, slices, baseline


def measure_designs(
    model: Model, classifier: Classifier, *, seed: int = 0, effort: int = 1, runner: Runner = DEFAULT_RUNNER
) -> list[Measurement]:
    """Measure the constants on the model's own design and, if that is simulated and its grid is exact, on the grid."""
    options: dict[str, Any] = {"seed": seed, "effort": effort, "runner": runner}
    if not get_expansion(model, classifier).is_linear:
        designs = [model] if model.design.is_common else [model, to_grid_model(model)]
        return [measure_quadratic_constants(each, classifier, **options) for each in designs]
    measurement = measure_constants(model, **options)
    if measurement.method != "exact" and has_exact_grid_model(model):
        return [measurement, measure_on_grid(model, **options)]
    return [measurement]


def evaluate_remainders(
    model: Model, classifier: Classifier, most_precise: Measurement, effort: int, runner: Runner
) -> dict[bool, Remainder]:
    """Return the test of the remainder by the value of `printed`; empty if the error is not exact on a grid."""
    if not has_exact_grid_model(model):
        return {}
    grid_model = to_grid_model(model)
    variants = _predict_variants(grid_model, classifier)
    if not get_expansion(model, classifier).is_linear:
        path = compute_quadratic_path(grid_model, classifier, variants[False], effort=effort, runner=runner)
        return {printed: evaluate_quadratic_remainder(path, constants) for printed, constants in variants.items()}
    finest = min(0.01 * model.bandwidth_unit, 3 * most_precise.smallest_bandwidth)
    path = compute_error_path(grid_model, variants[False], finest, effort=effort, runner=runner)
    return {
        printed: evaluate_centroid_remainder(path, constants, printed=printed)
        for printed, constants in variants.items()
    }
