"""The first terms beyond (3.8) in closed form: those that the two ends of the interval add."""

from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from mpmath import iv

from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.core.estimates import Estimate, Interval, Pair, enclose_pair
from theory.core.vectorization import s, t
from theory.integration.breakpoints import find_branch_conditions
from theory.integration.quadrature import ROUNDING, bisect_panels
from theory.model.covariance.operators import apply_kernel
from theory.model.definition import CLASSES, Model, require_known_expansion
from theory.predictions.centroid.formulas import compute_class_terms
from theory.predictions.centroid.integrals import compute_model_integrals
from theory.predictions.centroid.remarks import needs_remarks
from theory.predictions.equivalent_kernel import compute_boundary_constants


@dataclass(frozen=True)
class EndTerms:
    """err_k gains c[k] h³ + c1[k] h1³ + Σ_j d[k][j]/ν_j."""

    c: Pair[Estimate]
    c1: Pair[Estimate]
    d: Pair[Pair[Estimate]]


def compute_end_terms(model: Model) -> EndTerms:
    """Theorem 1's formulas with each κ2 ∫ p q″ replaced by β_K Σ p q″, and κ ∫ 1/f_X by γ_K Σ 1/f_X, over the ends."""
    require_known_expansion(model)
    if needs_remarks(model) or any(find_branch_conditions(population.covariance) for population in model.populations):
        raise InputError("model: the end terms need Gaussian scores, smooth covariances and the mean estimator (2.8)")
    ends = np.array(model.ends)
    kernel = compute_boundary_constants(model.kernel)
    delta = model.difference

    def evaluate_at_ends(expression: sp.Expr) -> Array:
        return model.build_function(expression)(ends)

    def sum_terms(terms: Array, error_bound: float = 0.0) -> Interval:
        return Estimate(float(terms.sum()), float(error_bound + ROUNDING * np.abs(terms).sum())).interval

    def sum_covariance_terms(factor: sp.Expr, covariance: sp.Expr) -> Interval:
        function = model.build_function(covariance, s, t)
        coarse, fine = (
            evaluate_at_ends(factor) * apply_kernel(function, model.build_function(delta), ends, edges)
            for edges in (model.edges, bisect_panels(model.edges))
        )
        return sum_terms(fine, 2 * np.abs(fine - coarse).sum())

    means, new, training = zip(
        *(
            (
                sum_terms(evaluate_at_ends(delta * p.mean.diff(t, 2))),
                sum_covariance_terms(delta, p.covariance.diff(s, 2)),
                sum_covariance_terms(delta.diff(t, 2), p.covariance),
            )
            for p in model.populations
        ),
        strict=True,
    )
    integrals = replace(
        compute_model_integrals(model),
        mean_curvature=means,
        new_curvature=new,
        training_curvature=training,
        inverse_density=sum_terms(1 / model.point_distribution.evaluate_density(ends)),
        kappa2=kernel.beta.interval,
        kappa=kernel.gamma.interval,
    )
    first, second = (compute_class_terms(integrals, k, iv) for k in CLASSES)
    return EndTerms(
        c=enclose_pair([first.c, second.c]),
        c1=enclose_pair([first.c1, second.c1]),
        d=(enclose_pair(first.d), enclose_pair(second.d)),
    )
