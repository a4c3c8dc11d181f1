"""Theorems 2 and 3 against the actual error rate."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.error_rates.misclassification import compute_principal_misclassification
from numerics.error_rates.node_rules import build_scattered_nodes
from numerics.error_rates.samplers.gaussian_sampler import build_smoothed_distributions, compute_smoothed_noise_factor
from tests.agreement import evaluate_agreement
from theory.core.estimates import Estimate
from theory.core.vectorization import t
from theory.model.definition import CLASSES
from theory.model.file.loading import build_model
from verify.checks.model_check import check_model
from verify.core.theory_selection import predict_constants
from verify.core.verdicts import Verdict
from verify.measurement.extrapolation import EstimateArray, extrapolate_to_zero
from verify.measurement.quadratic import measure_quadratic_constants
from verify.optimization.surface import compute_error_surface

RULES = [pytest.param(ScaledCentroid(), id="scaled"), pytest.param(QDA(2), id="qda")]


@cache
def build_uneven_model(kind="grid"):
    """A sloping f_X, shapes that are not orthonormal, and unequal ranks, sizes and priors."""

    def build_population(prior, curves, mean, noise_sd, *parts):
        components = [{"variance": variance, "shape": shape} for variance, shape in parts]
        return {"prior": prior, "curves": curves, "mean": mean, "components": components, "noise_sd": noise_sd}

    return build_model(
        interval=[2, 7],
        kernel="triweight",
        design={"kind": kind, "density": "1 + (t - 2)^2/10", "points": 80},
        population=[
            build_population(0.35, 25, "sin(t)", 0.6, (4.5, "exp(-t/4)"), (0.2, "cos(1.3*t)"), (0.002, "t")),
            build_population(0.65, 60, "sin(t) + (t - 4)^2/8", 0.9, (0.9, "1"), (0.3, "sin(2*t)")),
        ],
    )


@cache
def measure_uneven_model(classifier):
    return measure_quadratic_constants(build_uneven_model(), classifier)


@pytest.mark.parametrize("classifier", RULES)
def test_constants_for_a_sloping_density_are_measured(classifier):
    assert (
        evaluate_agreement(
            [measure_uneven_model(classifier)], predict_constants(build_uneven_model(), classifier=classifier)
        )
        == Verdict.CONFIRMED
    )


def test_theorem_2_as_printed_is_refuted():
    printed = predict_constants(build_uneven_model(), classifier=ScaledCentroid(), printed=True)
    assert evaluate_agreement([measure_uneven_model(ScaledCentroid())], printed) == Verdict.REFUTED


def scale_estimates(value, factor):
    return (
        tuple(scale_estimates(x, factor) for x in value) if isinstance(value, tuple) else Estimate(factor * value.value)
    )


@pytest.mark.parametrize(("kind", "factor"), [("c", 1.03), ("c1", 0.97), ("d", 1.03), ("e", 0.97), ("F", 1.03)])
def test_three_percent_error_is_refuted(kind, factor):
    constants = predict_constants(build_uneven_model(), classifier=ScaledCentroid())
    perturbed = replace(constants, **{kind: scale_estimates(getattr(constants, kind), factor)})
    assert evaluate_agreement([measure_uneven_model(ScaledCentroid())], perturbed) == Verdict.REFUTED


def compute_noise_slopes(model, classifier, h, perturbation_size=1e-4):
    """m times the error's slopes in the noise of the new curve, and of each class's infinite sample: (3, k)."""
    nodes = build_scattered_nodes(model, [h])
    noise = compute_smoothed_noise_factor(model, nodes, h, model.design.points)
    noiseless, noisy = (
        build_smoothed_distributions(model, nodes, h, np.sqrt(fraction) * noise) for fraction in (0, perturbation_size)
    )

    def compute_errors(new, training):
        rule = [
            classifier.from_moments(distribution.mean, distribution.factor, nodes, j)
            for j, distribution in enumerate(training)
        ]
        distributions = [distribution.to_principal_axes() for distribution in new]
        return np.array(
            [
                compute_principal_misclassification(rule, k, distributions[k].mean, distributions[k].factor)
                for k in CLASSES
            ]
        )

    changed = [
        compute_errors(noisy, noiseless),
        compute_errors(noiseless, [noisy[0], noiseless[1]]),
        compute_errors(noiseless, [noiseless[0], noisy[1]]),
    ]
    return (changed - compute_errors(noiseless, noiseless)) * model.design.points / perturbation_size


@pytest.mark.parametrize("classifier", [*RULES, pytest.param(ScaledCentroid(0.5 + 0 * t), id="projected")])
def test_terms_in_one_over_m_for_a_sloping_density(classifier):
    model, widths = build_uneven_model().resized(points=1500), 0.5 / 1.3 ** np.arange(5)
    constants = predict_constants(model, classifier=classifier)
    over_h, expected = (
        np.vstack([np.array(new, dtype=float), np.array(training, dtype=float).T])
        for new, training in ((constants.e, constants.F), (constants.u, constants.u_j))
    )
    rest = np.array([(compute_noise_slopes(model, classifier, h) - over_h / h).ravel() for h in widths])
    limit = extrapolate_to_zero(widths, EstimateArray(rest, np.full_like(rest, 1e-4), 0 * rest))
    assert limit.uncertainty.max() < 0.03 * np.abs(expected).max()
    assert (np.abs(limit.values - expected.ravel()) <= limit.uncertainty).all()


@pytest.mark.slow
def test_large_sample_on_a_random_design_is_scanned_at_a_reported_smaller_size():
    surface = compute_error_surface(
        build_uneven_model("random").resized(points=20, curves=(10**6, 30)), classifier=ScaledCentroid()
    )
    assert surface.curves == [200, 30]


@pytest.mark.slow
@pytest.mark.parametrize("classifier", RULES)
def test_random_design_passes(classifier):
    assert check_model(build_uneven_model("random"), classifier=classifier).passed


@pytest.mark.slow
@pytest.mark.parametrize(("options", "passes"), [(["scaled"], True), (["scaled", "--printed"], False), (["qda"], True)])
def test_check_command_supports_quadratic_classifiers(options, passes, tmp_path):
    command = [sys.executable, "-m", "verify", "check", "three_cosines", "--json", "--out", tmp_path, "--classifier"]
    run = subprocess.run([*command, *options], capture_output=True, text=True)
    numbers = json.loads(run.stdout)
    assert (run.returncode, numbers["passed"], numbers["classifier"]) == (int(not passes), passes, options[0])
    assert {"c", "c1", "d", "e", "F"} <= numbers["measured"].keys()
    assert {assumption["status"] for assumption in numbers["assumptions"]} - {"undecided"} == {"holds"}
    assert (tmp_path / "report.html").exists()
