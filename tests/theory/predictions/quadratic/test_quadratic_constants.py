"""The constants of Theorems 2 and 3."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from reports.files import to_json_types
from theory.core.errors import InputError
from theory.core.vectorization import t
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.loading import build_model, load_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.quadratic.quadratic_constants import (
    compute_quadratic_effect,
    compute_stationary_bandwidths,
    qda_constants,
    scaled_constants,
)
from verify.core.theory_selection import predict_constants

REFERENCE = json.loads((Path(__file__).parents[3] / "reference" / "three_cosines.json").read_text())
RULES = {
    "scaled, fixed s^2 = (1.4, 2.8)": ScaledCentroid((1.4, 2.8)),
    "scaled, trace": ScaledCentroid(),
    "scaled, projected on sqrt(2)*cos(pi*t)": ScaledCentroid(sp.sqrt(2) * sp.cos(sp.pi * t)),
    "qda, p = 2": QDA(2),
}


def get_values(constants, name):
    return np.array(getattr(constants, name), dtype=float)


@pytest.mark.parametrize("rule", REFERENCE)
def test_constants_against_the_reference(rule):
    constants = predict_constants(load_model("three_cosines"), classifier=RULES[rule])
    for name, expected in REFERENCE[rule].items():
        assert get_values(constants, name) == pytest.approx(np.array(expected), abs=1e-5 * np.abs(expected).max()), name


@pytest.mark.parametrize("name", ["wrong_regime", "three_cosines", "random_design", "regime_iv"])
def test_equal_scales_give_the_constants_of_theorem_1(name):
    model = load_model(name)
    result, theorem = scaled_constants(model, (1.0, 1.0)), centroid_constants(model)
    for kind in ("limit", "c", "c1", "d", "u"):
        allowed = np.add(*(to_json_types(getattr(x, kind), "bound") for x in (result, theorem)))
        assert (np.abs(get_values(result, kind) - get_values(theorem, kind)) <= allowed).all(), kind
        assert allowed.max() < 1e-6
    assert not any(get_values(result, kind).any() for kind in ("e", "F", "u_j"))
    assert result.regime == theorem.regime


def test_qda_with_every_component_is_optimal_so_smoothing_has_no_first_order_effect():
    def build_population(prior, mean, variances):
        components = [{"variance": x, "shape": shape} for x, shape in zip(variances, ("1", "t^2"), strict=True)]
        return {"prior": prior, "curves": 20, "mean": mean, "components": components, "noise_sd": 1}

    populations = [build_population(0.3, "0", (1, 2)), build_population(0.7, "1 - t^2", (0.5, 6))]
    model = build_model(interval=[0, 2], design={"kind": "grid", "points": 50}, population=populations)
    bayes = qda_constants(model, 2, priors=(0.3, 0.7))
    assert all(c.sign for c in bayes.c)
    assert (bayes.overall.c.sign, bayes.overall.c1.sign) == (0, 0)
    assert qda_constants(model, 2).overall.c.sign


def test_stationary_bandwidths_minimise_the_expansion():
    model = load_model("regime_i")
    constants = scaled_constants(model)
    best = np.array(compute_stationary_bandwidths(model, constants))
    errors = [
        compute_quadratic_effect(model, constants, *best * x) @ model.priors
        for x in (1, (0.99, 1), (1.01, 1), (1, 0.99), (1, 1.01))
    ]
    assert np.argmin(errors) == 0


def test_regime_of_the_trace_follows_f_and_as_printed_follows_d():
    model = load_model("regime_i")
    corrected, printed = scaled_constants(model), scaled_constants(model, printed=True)
    assert (corrected.overall.d.sign, corrected.overall.F.sign) == (-1, 1)
    assert (corrected.regime.name, printed.regime.name) == ("i", "iii")


def build_modified_model(**changes):
    model = load_model("three_cosines")
    return replace(model, populations=tuple(replace(population, **changes) for population in model.populations))


def build_tied_model():
    first, second = load_model("three_cosines").populations[0].components
    return build_modified_model(components=(first, replace(second, variance=first.variance)))


@pytest.mark.parametrize(
    ("make", "classifier", "cause"),
    [
        (build_modified_model, QDA(3), "beyond the rank, 2, of population.0.'s covariance; take p ≤ 2"),
        (lambda: build_modified_model(curves=2), QDA(2), "beyond the sample"),
        (build_tied_model, QDA(1), "eigenvalues 1 and 2 .* are tied"),
        (build_tied_model, QDA(2), "eigenvalues 1 and 2 .* are tied"),
        (lambda: build_modified_model(scores=DISTRIBUTIONS["uniform"]), ScaledCentroid(), "need Gaussian scores"),
        (lambda: replace(build_modified_model(), mean_estimator="pooled"), ScaledCentroid(), "centroid only"),
        (lambda: load_model("pure_rescaling"), QDA(1), "sees no difference"),
        (build_modified_model, ScaledCentroid((30.0, 3000.0)), "no better than guessing"),
    ],
)
def test_nonexistent_constants_are_rejected(make, classifier, cause):
    with pytest.raises(InputError, match=cause):
        predict_constants(make(), classifier=classifier)
