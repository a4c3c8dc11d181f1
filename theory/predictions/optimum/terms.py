"""The terms of the error that depend on a bandwidth tending to 0, with their coefficients at the optimum."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from theory.core.arrays import Array
from theory.core.vectorization import s, t
from theory.model.definition import CLASSES, Model
from theory.predictions.centroid.remarks import compute_pooling_noise
from theory.predictions.optimum.balance import Term
from theory.predictions.optimum.finite_size import approximate_errors
from theory.predictions.optimum.kernel_integrals import get_kernel_integrals
from theory.predictions.optimum.limiting_error import CentroidLimit, QuadraticLimit
from theory.predictions.optimum.minimizer import LimitPoint, LimitSurface
from theory.predictions.optimum.sensitivity import CentroidSensitivity, QuadraticSensitivity, Sensitivity, differentiate
from theory.predictions.optimum.smoothed_curves import SmoothedCurves

BIAS_NAMES = ("c", "c1")
"""The coefficients of h² and h1². Those of higher powers have the power as a suffix."""
_PER_N = (0, -1, 0)
_PER_M = (-1, 0, 0)
_PER_NU = (0, 0, -1)
_PER_M_NU = (-1, 0, -1)
_PER_N_NU = (0, -1, -1)
_PER_NU_SQUARED = (0, 0, -2)
_SAMPLE_COUNT = 6
_SMALL_SIZE = 1e-3
"""1/n or 1/m in a finite difference."""

type CurveFunction = Callable[[SmoothedCurves, SmoothedCurves], float]


class TermCalculator:
    """The terms at one minimum of the limiting error. Index 0 stands for h, and 1 for h1."""

    def __init__(self, surface: LimitSurface, point: LimitPoint) -> None:
        model = self._model = surface.model
        table = surface.path.table
        self._limit = surface.limit
        self._point = point
        self._integrals = get_kernel_integrals(model.kernel)
        self._samples = model.bandwidth_unit * 0.04 / len(table.edges) * np.arange(1, 1 + _SAMPLE_COUNT)
        bandwidths = np.append(point.bandwidths, self._samples)
        self._nodes, self._weights = table.build_rule(np.minimum(model.kernel.reach * bandwidths, model.length))
        curves = table.smooth(bandwidths, (self._nodes, self._weights))
        basis = curves.find_basis()
        self._curves = replace(curves.project(basis), noise_norms=np.zeros(len(bandwidths)))
        self._pair = self._curves.select(0), self._curves.select(1)
        self._sparsity = 1 / model.point_distribution.evaluate_density(self._nodes)
        self._noise_constant = model.kernel.kappa * float(self._weights @ self._sparsity)  # V_j/σ_j²
        self._nu_ratios = model.nus[0] / np.array(model.nus)
        self._sensitivity: Sensitivity
        if isinstance(self._limit, QuadraticLimit):
            self._sensitivity = QuadraticSensitivity(self._limit, *self._pair, basis, point.noise_fractions)
        elif isinstance(self._limit, CentroidLimit):
            self._sensitivity = CentroidSensitivity(self._limit, *self._pair, basis)
        self._has_cumulants = isinstance(self._limit, CentroidLimit) and model.has_gaussian_scores

    def list_bias_terms(self, index: int) -> list[Term]:
        """The first power of the bandwidth that does not vanish, and those that compete with a power above 2."""
        name = BIAS_NAMES[index]
        evaluate: CurveFunction = self._limit.evaluate
        if isinstance(self._limit, QuadraticLimit):
            evaluate = partial(self._limit.evaluate, noise_fractions=self._point.noise_fractions)
        series = self._fit_series(evaluate, index)
        # A negative first term means a minimum too close to 0 for the search to see, which the next term locates.
        series = series[: 2 if series and series[0][1] < 0 else 1]
        terms = [Term(name if power == 2 else f"{name}_{power}", value, power) for power, value in series]
        if terms and terms[0].power == 2:
            return terms
        for suffix, size_powers in (("n", _PER_N), ("m", _PER_M)):
            series = [(2, math.nan)]
            if self._has_cumulants:
                series = self._fit_series(partial(self._compute_size_effect, suffix), index)[:1]
            terms += [Term(f"{name}_{suffix}", value, power, size_powers) for power, value in series]
        return terms

    def _fit_series(self, function: CurveFunction, index: int) -> list[tuple[int, float]]:
        """The first powers of one bandwidth, with their coefficients, that a fit tells from zero."""
        samples = [self._curves.select(2 + i) for i in range(_SAMPLE_COUNT)]
        level = function(*self._pair)
        pairs = [(self._pair[0], sample) if index else (sample, self._pair[1]) for sample in samples]
        changes = np.array([function(*pair) for pair in pairs]) - level
        design = (self._samples / self._samples[-1])[:, None] ** np.arange(2, 2 + _SAMPLE_COUNT)
        fine = np.linalg.solve(design, changes)
        coarse = np.linalg.solve(design[:-1, :-1], changes[:-1])
        resolution = 1e-8 * max(abs(level), self._point.error.value)
        threshold = 5 * np.abs(fine[:-1] - coarse) + resolution
        series = [(2 + i, fine[i]) for i in range(3) if abs(fine[i]) > threshold[i]]
        if (
            not series
            and abs(changes[-1]) > resolution
            and (ratio := changes[-1] / changes[_SAMPLE_COUNT // 2 - 1]) > 3
        ):
            series = [(round(math.log2(ratio)), changes[-1])]  # a higher power, or one that a truncation blurs
        return [(power, float(value / self._samples[-1] ** power)) for power, value in series]

    def _compute_size_effect(self, size: str, new: SmoothedCurves, training: SmoothedCurves, shift: float = 0) -> float:
        """The coefficient of 1/n_0 or of 1/m in the centroid's error, for `size` "n" or "m"."""
        count = self._model.curves[0] if size == "n" else self._model.design.points
        factors = {"inverse_n": 0.0, "inverse_m": 0.0}
        errors = [
            approximate_errors(self._model, new, training, shift=shift, **factors | {f"inverse_{size}": x * count})
            for x in (0, _SMALL_SIZE / 2, _SMALL_SIZE)
        ]
        return float(np.dot([-3, 4, -1], np.ravel(errors)) / _SMALL_SIZE)

    def list_new_noise_terms(self) -> list[Term]:
        """The terms in h alone that the noise of the new curve adds."""
        design, sensitivity = self._model.design, self._sensitivity
        if isinstance(self._limit, QuadraticLimit) and self._limit.rule.name == "scaled":
            assert isinstance(sensitivity, QuadraticSensitivity)
            # Where the two scales are equal, their sampling errors still let the norm of the noise in.
            sampling = [] if isinstance(self._limit.rule.scale, tuple) else [Term("e_n", math.nan, -1, _PER_NU)]
            if e := sensitivity.compute_norm_noise_effect(self._noise_constant):
                return [Term("e", e, -1, _PER_M)]
            if sampling:
                return sampling
        at_ends = np.zeros(len(self._nodes))
        at_ends[[0, -1]] = self._integrals.end_weight_variance * (self._sparsity / self._weights)[[0, -1]]
        end_effect = sensitivity.compute_white_noise_effect(at_ends)
        # The first node is not quite at the end, so a function that vanishes there leaves a trace.
        is_trace = abs(end_effect) * self._model.length < 1e-4 * abs(
            sensitivity.compute_white_noise_effect(self._sparsity)
        )
        terms = [] if is_trace else [Term("u_h", end_effect, 1, _PER_M)]
        if design.kind == "random":
            intensity = self._integrals.random_weight_variance * self._sparsity**2
            terms.append(Term("v", sensitivity.compute_white_noise_effect(intensity), -1, (-2, 0, 0)))
        elif design.kind == "jittered":
            intensity = design.jitter**2 * self._integrals.jittered_weight_variance * self._sparsity**4
            terms.append(Term("v", sensitivity.compute_white_noise_effect(intensity), -3, (-4, 0, 0)))
        return terms

    def list_training_noise_terms(self) -> list[Term]:
        """The terms in h1 alone that the noise and the roughness of the training curves add."""
        model, sensitivity = self._model, self._sensitivity
        norms = self._noise_constant * np.array(model.noise_variances)
        if model.pooling_adds_noise:
            norms += [float(compute_pooling_noise(model, j).mid) for j in CLASSES]
        terms = self._list_roughness_terms()
        if isinstance(self._limit, QuadraticLimit) and self._limit.rule.uses_trace:
            assert isinstance(sensitivity, QuadraticSensitivity)
            F = sensitivity.compute_trace_noise_effect(norms * model.design.points * np.divide(model.curves, model.nus))
            terms.append(Term("F", F, -1, _PER_M) if F else Term("F_2", math.nan, -2, (-2, 0, 0)))
        if d := sensitivity.compute_mean_noise_effect(norms * self._nu_ratios):
            return [*terms, Term("d", d, -1, _PER_NU)]
        if not model.design.is_common:  # uneven weights, as for the new curve
            order = 1 if model.design.kind == "random" else 3
            terms.append(Term("v1", math.nan, -order, (-order, 0, -1)))
        if isinstance(sensitivity, CentroidSensitivity):
            return terms + self._list_second_order_terms(sensitivity, norms * self._nu_ratios)
        unknown = {"d_n": (-1, _PER_N_NU), "d_m": (-1, _PER_M_NU), "q_2": (-2, _PER_NU_SQUARED)}
        return terms + [Term(name, math.nan, *powers) for name, powers in unknown.items()]

    def _list_second_order_terms(self, sensitivity: CentroidSensitivity, norms: Array) -> list[Term]:
        """Where d = 0: the variance of the noise's squared norm, and what is left of the shift by its mean."""
        effect = float(sensitivity.variance_effects.sum())
        variances = np.array(self._model.noise_variances) * self._nu_ratios
        spread = 2 * variances @ variances * (self._weights @ self._sparsity**2) * self._integrals.compute_overlap(1, 1)
        terms = [Term("q", effect * float(spread), -1, _PER_NU_SQUARED)]
        if abs(shift := float(norms[0] - norms[1])) > 1e-9 * norms.sum():
            terms.append(Term("q_2", effect * shift**2, -2, _PER_NU_SQUARED))
            for size, size_powers in (("n", _PER_N_NU), ("m", _PER_M_NU)):
                slope = math.nan
                if self._has_cumulants:
                    slope = differentiate(partial(self._compute_size_effect, size, *self._pair), 0.01 * sensitivity.sd)
                terms.append(Term(f"d_{size}", shift * slope, -1, size_powers))
        return terms

    def _list_roughness_terms(self) -> list[Term]:
        """Smoothing takes a part of order h1^α from the trace of a covariance whose variogram goes as |s − t|^α."""
        losses: dict[Fraction, Array] = {}
        for j in CLASSES:
            power, slope = _fit_variogram(self._model, j, self._nodes, self._weights)
            if power < 2:
                loss = slope * self._integrals.compute_mean_distance(float(power)) / 2
                losses.setdefault(power, np.zeros(2))[j] = loss * self._model.curves[0] / self._model.curves[j]
        effect = self._sensitivity.compute_mean_noise_effect
        return [Term("g", effect(-norms), power, _PER_N) for power, norms in losses.items()]

    def build_overlap_term(self) -> Term:
        """The new curve's noise against that of the training means: w R(h, h1)/(m ν0), with R = κ/max(h, h1)."""
        if not isinstance(self._sensitivity, CentroidSensitivity):
            return Term("wκ", math.nan, -1, _PER_M_NU)
        variances = np.array(self._model.noise_variances)
        w = 4 * (self._sensitivity.variance_effects @ variances) * (variances @ self._nu_ratios)
        return Term("wκ", float(w * self._model.kernel.kappa * self._weights @ self._sparsity**2), -1, _PER_M_NU)


def _fit_variogram(model: Model, k: int, nodes: Array, weights: Array) -> tuple[Fraction, float]:
    """α and γ such that ∫ E{g(t + x) − g(t)}² dt ≈ γ x^α in class k. Curves with a slope have α = 2."""
    if model.populations[k].kernel_function is None:
        return Fraction(2), 0.0
    covariance = model.build_function(model.populations[k].covariance, s, t)
    gaps = model.length * np.array([1e-4, 1e-5])
    inwards = np.where(nodes < sum(model.ends) / 2, 1, -1)
    others = nodes + np.outer(gaps, inwards)
    variogram = (covariance(nodes, nodes) + covariance(others, others) - 2 * covariance(nodes, others)) @ weights
    if not variogram[1] > 1e-9 * weights @ covariance(nodes, nodes):
        return Fraction(2), 0.0
    power = Fraction(round(20 * math.log10(variogram[0] / variogram[1])), 20)
    return (power, float(variogram[1] / gaps[1] ** float(power))) if power < 1.9 else (Fraction(2), 0.0)
