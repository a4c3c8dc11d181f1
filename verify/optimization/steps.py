"""The joint optimum of the actual error at one sample size."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.monte_carlo import Sampler, run_replicates
from numerics.error_rates.samplers.conditional import CentroidSampler
from numerics.error_rates.samplers.curve_sampler import PopulationRuleSampler
from numerics.error_rates.samplers.gaussian_sampler import LargeSampleSampler
from numerics.error_rates.settings import Bandwidths, Variances
from numerics.execution.runner import Runner
from theory.core.arrays import Array
from theory.core.estimates import Pair
from theory.core.minimization import minimize_locally
from theory.model.definition import Model
from theory.predictions.centroid.constants import Constants
from theory.predictions.optimum.balance import BandwidthRate, RateKind, get_spacing
from theory.predictions.optimum.prediction import LimitOptimum, compute_optimum
from verify.core.theory_selection import compute_stationary_points
from verify.measurement.centroid import is_rough
from verify.optimization.actual_error import compute_exact_error, minimize_simulated_error
from verify.optimization.optimum import list_start_pairs, to_population_rule
from verify.optimization.recommendation import compute_refined_error
from verify.optimization.search import Optimum, SearchRange, minimize_error

_MIN_FRACTION = 0.002
"""The least fraction of the interval at which the scaled centroid and QDA can be simulated on many points."""
_MIN_SPACING_COUNT = 8
_BLOCK_COUNT = 8
_CENTROID_REPLICATE_COUNT = 48
_SE_RANGE = (0.02, 0.2)
"""A bandwidth whose relative standard error lies in this range is worth more replicates."""
_TIE_TOLERANCE = 2e-4
"""Another basin counts as better only if its error is lower by this fraction."""
_STATIONARY_SPACING_COUNT = 4
_STATIONARY_RANGE = 2.5


@dataclass(frozen=True)
class RateStep:
    """The joint optimum at one size."""

    points: int
    """m."""
    curves: tuple[int, int]
    """n_0 and n_1."""
    nu: float
    """ν_0."""
    h1: Optimum
    """The best h1."""
    h: Optimum
    """The best h."""
    predicted_h1: float | None
    """By the leading terms; None where the theory gives no constant."""
    predicted_h: float | None
    """The same for h."""
    stationary_h1: Optimum | None
    """The stationary h1 that shrinks: the best h1 itself, or else that of regime (i) or (ii) beside a small h."""
    predicted_stationary_h1: float | None
    """Its prediction."""
    stationary_h: Optimum | None
    """The same for h, which has a regime where the error has a term e/(mh)."""
    predicted_stationary_h: float | None
    """Its prediction."""


@dataclass(frozen=True)
class StepSearch:
    """The search at each size. `new_curve_design` is a design on which h is measured anew, for the limit's rule."""

    classifier: Classifier
    constants: Constants
    growth: float
    is_exact: bool
    seed: int
    new_curve_design: str | None = None

    def __call__(self, model: Model) -> RateStep:
        optimum = self._predict(model)
        h, h1 = self._search_exactly(model, optimum) if self.is_exact else self._search_by_simulation(model, optimum)
        rates = list(optimum.rates)
        if self.new_curve_design:
            own = replace(model, design=replace(model.design, kind=self.new_curve_design))
            rates[0] = self._predict(own).h_rate
            h = replace(self._search_new_curve(own, rates[0], h1.bandwidth), error=h.error)
        predicted_h, predicted_h1 = (rate.evaluate(model.design.points) for rate in rates)
        stationary_h = (h, predicted_h) if rates[0].kind == RateKind.BALANCE else self._find_stationary(model, 0)
        stationary_h1 = (h1, predicted_h1) if rates[1].kind == RateKind.BALANCE else self._find_stationary(model, 1)
        return RateStep(
            model.design.points,
            model.curves,
            model.nus[0],
            h1,
            h,
            predicted_h1,
            predicted_h,
            *stationary_h1,
            *stationary_h,
        )

    def _predict(self, model: Model) -> LimitOptimum:
        return compute_optimum(model, to_population_rule(self.classifier), self.growth)

    def _list_starts(self, optimum: LimitOptimum, search_range: SearchRange) -> list[Bandwidths]:
        """The predicted pair, and larger values of each bandwidth that is predicted to shrink."""
        model = search_range.model
        default = 0.3 * model.bandwidth_unit / np.sqrt(model.design.points)
        pair = search_range.clip(
            [rate.evaluate(model.design.points) or rate.limit or default for rate in optimum.rates]
        )
        larger = [
            search_range.clip(np.multiply(pair, np.where(np.arange(2) == index, 4, 1)))
            for index, rate in enumerate(optimum.rates)
            if rate.kind not in (RateKind.CONSTANT, RateKind.BALANCE)
        ]
        return [pair, *larger]

    def _search_exactly(self, model: Model, optimum: LimitOptimum) -> Pair[Optimum]:
        search_range = SearchRange.from_model(model)
        error = cache(
            partial(compute_exact_error, model, tolerance=_get_tolerance(model, optimum.h == 0 or optimum.h1 == 0))
        )
        starts = self._list_starts(optimum, search_range)
        if optimum.h1_rate.kind == RateKind.SPACING:
            # Minor terms can outweigh a small d at these sizes. The refined expansion has them, and costs far less.
            refined = minimize_error(partial(compute_refined_error, model), search_range, starts, noise=1e-7, margin=0)
            starts[0] = min(starts[0], (refined[0].bandwidth, refined[1].bandwidth), key=lambda x: error(*x))
        best = minimize_error(error, search_range, starts, noise=1e-9, margin=0)
        pair = best[0].bandwidth, best[1].bandwidth
        rivals = [x for x in list_start_pairs(model, CENTROID, search_range) if not search_range.is_near(x, pair)]
        rivals = [x for x in rivals if error(*x) < (1 - _TIE_TOLERANCE) * best[0].error]
        return minimize_error(error, search_range, rivals, noise=1e-9, margin=0) if rivals else best

    def _find_stationary(self, model: Model, index: int) -> tuple[Optimum | None, float | None]:
        """The local extremum of h (index 0) or h1 that the regime predicts near zero, and that prediction."""
        points = compute_stationary_points(model, self.constants)
        if not (predicted := points[index]):
            return None, None
        sign = (self.constants.overall.c, self.constants.overall.c1)[index].sign
        if self.is_exact:
            return self._find_exact_stationary_h1(model, predicted, sign), predicted
        search_range = SearchRange.from_model(model, self._get_min_fraction(model))
        default = _STATIONARY_SPACING_COUNT * get_spacing(model)
        start = search_range.clip([point or default for point in points])
        if not np.isclose(start[index], predicted, atol=0):
            return None, predicted

        def simulate(pairs: list[Bandwidths]) -> Array:
            return (sign < 0) + sign * self._simulate(model, 1, pairs)  # a maximum of the error minimizes 1 − error

        point = minimize_simulated_error(simulate, search_range, start, is_fixed=(index == 1, index == 0)).optima[index]
        is_near = 1 / _STATIONARY_RANGE < point.bandwidth / predicted < _STATIONARY_RANGE
        return replace(point, error=(sign < 0) + sign * point.error) if is_near else None, predicted

    def _get_min_fraction(self, model: Model) -> float:
        """A kernel that jumps leaves noise at many more frequencies, which would not fit in memory."""
        return 0.0 if self.classifier == CENTROID else _MIN_FRACTION * (2.2 if model.kernel.jumps else 1)

    def _find_exact_stationary_h1(self, model: Model, predicted: float, sign: int) -> Optimum:
        h = _STATIONARY_SPACING_COUNT * get_spacing(model)
        error = partial(compute_exact_error, model, h, tolerance=_get_tolerance(model, True))
        bounds = np.log([max(predicted / _STATIONARY_RANGE, get_spacing(model)), max(predicted, h) * _STATIONARY_RANGE])
        minimum = minimize_locally(lambda z: sign * error(np.exp(z)), [np.log(predicted)], *bounds, step=0.08)
        edge = dict(zip(bounds.tolist(), ("lower", "upper"), strict=True)).get(minimum.point.item())
        return Optimum(float(np.exp(minimum.point.item())), sign * minimum.value, edge)

    def _search_by_simulation(self, model: Model, optimum: LimitOptimum) -> Pair[Optimum]:
        search_range = SearchRange.from_model(model)
        if self.classifier != CENTROID and not optimum.noisy_limit:
            fraction = self._get_min_fraction(model) * max(1, _MIN_SPACING_COUNT / model.design.points / _MIN_FRACTION)
            balanced = [x.evaluate(model.design.points) or 0 for x in optimum.rates if x.kind == RateKind.BALANCE]
            fraction = min([fraction, *(max(x / 2.5 / model.bandwidth_unit, _MIN_FRACTION) for x in balanced)])
            search_range = SearchRange.from_model(model, fraction)
        start, *rivals = self._list_starts(optimum, search_range)
        other_starts = list_start_pairs(model, self.classifier, search_range)[:2]
        rivals += [pair for pair in other_starts if not search_range.is_near(pair, start)]
        optima = minimize_simulated_error(partial(self._simulate, model, 1), search_range, start, rivals).optima
        is_balanced = [rate.kind == RateKind.BALANCE for rate in optimum.rates]
        if any(_SE_RANGE[0] < x.relative_se < _SE_RANGE[1] for x, y in zip(optima, is_balanced, strict=True) if y):
            start = optima[0].bandwidth, optima[1].bandwidth
            optima = minimize_simulated_error(partial(self._simulate, model, 4), search_range, start).optima
        return optima

    def _simulate(self, model: Model, effort: int, pairs: list[Bandwidths]) -> Array:
        if self.classifier == CENTROID:
            sampler = CentroidSampler(model.resized(curves=2), pairs, [Variances.from_model(model)])
            return self._draw_replicates(model, sampler, effort * _CENTROID_REPLICATE_COUNT)
        return self._draw_replicates(model, LargeSampleSampler(model, pairs, self.classifier), effort * _BLOCK_COUNT)

    def _search_new_curve(self, model: Model, rate: BandwidthRate, h1: float) -> Optimum:
        def simulate(pairs: list[Bandwidths]) -> Array:
            sampler = PopulationRuleSampler(model.resized(curves=1), pairs, self.classifier)
            return self._draw_replicates(model, sampler, 2 * _BLOCK_COUNT)

        search_range = SearchRange.from_model(model)
        start = search_range.clip([rate.evaluate(model.design.points) or 0, h1])
        return minimize_simulated_error(simulate, search_range, start, is_fixed=(False, True)).optima[0]

    def _draw_replicates(self, model: Model, sampler: Sampler, count: int) -> Array:
        values = run_replicates(sampler, seed=self.seed, runner=Runner(jobs=1), count=count).values
        return values.reshape(len(values), -1, 2) @ model.priors


def _get_tolerance(model: Model, has_small_bandwidth: bool) -> float:
    """Under a rough covariance the engine's bound is slow to tighten, and far above its error."""
    return (1e-7 if has_small_bandwidth else 1e-6) * (100 if is_rough(model) else 1)
