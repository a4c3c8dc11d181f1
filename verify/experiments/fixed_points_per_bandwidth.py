"""Terms in powers of 1/(mh), isolated by letting m grow while mh stays fixed.

Along that path every other term in h vanishes. So err_k at mh = λ, less err_k at mh = 2λ, tends to e/(2λ) if there is
a term e/(mh), to 3w/(4λ²) if there is a term w/(mh)², and to 0 if there is neither. The errors are the actual ones,
with the model's own noise and training sample.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.engine_selection import select_engine
from numerics.error_rates.engines.simulation import MIN_BLOCKS, select_conditional_sampler
from numerics.error_rates.exact import exact_error
from numerics.error_rates.monte_carlo import MIN_REPLICATES, Replicates, run_replicates
from numerics.execution.runner import Runner
from reports.document import Table, format_estimate, format_number
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.model.file.loading import load_model
from verify.audit.claim import Finding, Lab
from verify.core.decisions import equals
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict
from verify.experiments.exponents import estimate_last_exponent
from verify.measurement.extrapolation import EstimateArray, extrapolate_to_zero
from verify.measurement.refinement_schedule import derive_level_seed

EXPERIMENT = (
    "m grows while mh stays fixed, so that every other term in h vanishes. The actual err_k at mh = λ, less that at"
    " mh = 2λ, then tends to e/(2λ) if there is a term e/(mh), and to 3w/(4λ²) if there is a term w/(mh)²."
)
GRID_SPACINGS = 4
_RESOLUTION = 0.05
"""e is confirmed to be zero if its bound is below this fraction of the largest d_kj."""
_H1 = 0.1
_MAX_BANDWIDTH = 0.04


@dataclass(frozen=True)
class DiscretizationGap:
    """`differences` is indexed by `points` and k, and `limit` by k. `points_per_bandwidth` is λ = mh."""

    points_per_bandwidth: float
    points: list[int]
    differences: EstimateArray
    limit: list[Estimate]

    def compute_coefficients(self, power: int) -> list[Estimate]:
        """For each class, the coefficient of (mh)^−power that would account for the limit."""
        factor = self.points_per_bandwidth**power / (1 - 2.0**-power)
        return [Estimate(factor * x.value, factor * x.bound) for x in self.limit]

    @property
    def exponent(self) -> Estimate:
        """p in difference ∝ m^p, which is 0 if any power of 1/(mh) has a term."""
        class_index = np.abs(self.differences.values[-1]).argmax()
        return estimate_last_exponent(np.array(self.points), self.differences[:, class_index])

    def build_table(self, label: str) -> Table:
        levels = zip(self.points, self.differences.values, strict=True)
        rows = [[f"{m:,}", *(format_number(x, 3) for x in pair)] for m, pair in levels]
        mh = self.points_per_bandwidth
        caption = f"{label}: the error at mh = {mh:g} less that at mh = {2 * mh:g}."
        return Table(
            ["m", "err_0", "err_1"], [*rows, ["limit", *map(format_estimate, self.limit)]], caption, text_columns=0
        )


def build_integration_finding(lab: Lab, classifier: Classifier) -> Finding:
    """Test that the classifier's error has no term e/(mh)."""
    model = load_model("three_cosines")
    gap = lab.once(measure_discretization_gap, model, classifier, GRID_SPACINGS)
    max_d = max(abs(x.value) for row in predict_constants(model, classifier=classifier).d for x in row)
    e = gap.compute_coefficients(1)
    return Finding(
        Verdict.combine(equals(x, 0, resolution=_RESOLUTION * max_d) for x in e),
        f"At mh = {gap.points_per_bandwidth:g}, the coefficient of 1/(mh) is {format_estimate(e[0])} in err_0 and "
        f"{format_estimate(e[1])} in err_1. For scale, the largest d_kj is {max_d:.2g}.",
        {"e_0": e[0], "e_1": e[1]},
        [gap.build_table(f"{model.name}, {classifier.label}")],
    )


def measure_discretization_gap(
    model: Model, classifier: Classifier, spacings: int, *, seed: int, runner: Runner
) -> DiscretizationGap:
    """Compare the error at h = `spacings` mean point spacings with that at 2h, as m grows."""
    points = [round(spacings / _MAX_BANDWIDTH * 2 ** (level / 2)) for level in range(8)]
    points_per_bandwidth = spacings * model.bandwidth_unit
    compute_difference = partial(_compute_difference, model, classifier, points_per_bandwidth, seed)
    estimates = EstimateArray.stack(runner.map(compute_difference, points[::-1], label="Holding mh fixed")[::-1])
    limit = extrapolate_to_zero(1 / np.array(points), estimates)
    limits = list(map(Estimate, limit.values.tolist(), limit.uncertainty.tolist(), strict=True))
    return DiscretizationGap(points_per_bandwidth, points, estimates, limits)


def _compute_difference(
    model: Model, classifier: Classifier, points_per_bandwidth: float, seed: int, m: int
) -> EstimateArray:
    model = model.resized(points=m)
    contrast = np.array([1.0, -1.0])
    pairs = [(x * points_per_bandwidth / m, _H1 * model.bandwidth_unit) for x in (1, 2)]
    if select_engine(model, classifier).is_exact:
        errors = [exact_error(model, *pair, tolerance=1e-9) for pair in pairs]
        bounds = np.array([[x.bound for x in class_errors] for class_errors in errors])
        return EstimateArray(np.array(errors, dtype=float), bounds, 0 * bounds).combine(contrast)
    sampler = select_conditional_sampler(model, pairs, classifier)
    replicate_count = 4 * MIN_REPLICATES if classifier == CENTROID else MIN_BLOCKS
    samples = run_replicates(
        sampler, seed=derive_level_seed(model, seed, (m, pairs[0][0])), runner=Runner(jobs=1), count=replicate_count
    ).values
    differences = Replicates(contrast @ samples.reshape(len(samples), 2, 2))
    return EstimateArray(differences.mean, np.zeros(2), differences.se)
