"""Every name that the user docs of release 0.2.0 show still exists."""

import inspect
import json
import re
from operator import attrgetter
from pkgutil import resolve_name

import numpy as np
import pytest

import numerics
import theory
import verify
from tests.commands import run
from tests.release.key_paths import DATA_DIRECTORY

# `name` is positional or keyword, `name=` is a keyword, and `_` is a positional argument whose name is not documented.
SIGNATURES = {
    "theory": [
        "Estimate(value, bound)",
        "load_model(_, parameters=)",
        "build_model(interval=, design=, population=)",
        "describe(model)",
        "example_names()",
        "random_model(rng)",
        "centroid_constants(model, printed=)",
        "scaled_constants(model)",
        "qda_constants(model, _)",
        "symbolic_constants(model, free=)",
        "derive(k)",
        "check_assumptions(model)",
        "baseline_error(model)",
        "theorem_error(model, constants, h, h1)",
        "refined_error(model, h, h1)",
        "Model.resized(self, points=, curves=)",
    ],
    "theory.strategies": [
        "models(designs=, kernels=, scores=, noise=, points=, sizes=, finite_rank=)",
        "curves()",
        "bandwidths(model)",
    ],
    "numerics": [
        "Curves.from_matrix(t, values)",
        "Curves.from_pairs(pairs)",
        "Dataset.of(_, labels)",
        "Layout(label=, id=, t=, y=, header=, decimal=, sheet=)",
        "smooth(curves, targets, bandwidth, kernel)",
        "actual_errors(model, pairs, classifier=, se=, seed=, runner=)",
        "exact_error(model, h, h1)",
        "Centroid()",
        "ScaledCentroid(scale)",
        "QDA(components)",
        "CurveClassifier(classifier, h=, h1=, components=, scale=, kernel=)",
        "CurveClassifier(t=, interval=, criterion=, priors=, n_jobs=)",
        "cross_validate(_, _, _, _, _)",
        "read_curves(path, layout)",
        "draw_curves(model)",
        "estimate_model(curves, labels)",
        "Runner(jobs)",
        "Runner.map(self, _, _, label=, apart=)",
        "open_runner(jobs=, scheduler=, checkpoint=, progress=)",
    ],
    "numerics.plug_in": ["plug_in(_)"],
    "reports": [
        "Document(title, blocks)",
        "write_report(document, folder)",
        "show(document, console)",
    ],
    "verify": [
        "check_model(model, classifier=, runner=)",
        "check_page(check)",
        "measure_constants(model, seed=, runner=)",
        "bandwidth_rates(model, classifier=, runner=)",
        "predict_constants(model, classifier=)",
        "predict_errors(model, pairs, classifier=)",
        "recommend_bandwidths(model, runner=)",
        "map_regimes(model, vary, check=, runner=)",
        "run_audit(_, runner=)",
        "audit_page(audit)",
        "Claim(id=, statement=, run=)",
        "Finding(verdict, summary, numbers, evidence)",
        "equals(measured, claimed, resolution=)",
        "above(measured, threshold)",
        "below(measured, threshold)",
        "reproduce_table(table, cases=, replicates=, reading=, seed=, spectra=, runner=)",
        "read_spectra(path)",
        "tune_curves(data, classifier=, folds=, runner=)",
        "load_classifier(path)",
    ],
    "verify.properties": [
        "ignores_units_of_t(_, _)",
        "ignores_units_of_y(_, _)",
        "ignores_width_of_kernel(_, _)",
        "ignores_common_line(_, _)",
        "swaps_with_classes(_, _)",
        "keeps_sum_under_common_curve(_, _)",
        "predicts_slopes(_, _)",
        "matches_measurement(_, _)",
    ],
    "verify.refinement": ["measure_refinement()", "measure_recommendation()"],
}
OTHER_NAMES = {
    "theory": ["Constants", "InputError"],
    "theory.random_models": ["FAMILY"],
    "numerics": ["ErrorRate"],
    "reports": ["Heading", "Formula", "Table", "Plot"],
    "verify": ["Verdict"],
    "verify.properties": ["PROPERTIES", "SYMMETRIES"],
}
OPTIONS = json.loads((DATA_DIRECTORY / "options.json").read_bytes())
RUNNER = numerics.Runner(jobs=1)


def flatten_by_module(table):
    return [(module, entry) for module, entries in table.items() for entry in entries]


def assert_has_attributes(result, attribute_paths):
    """`attribute_paths` is a space-separated list of dotted paths."""
    for attribute_path in attribute_paths.split():
        try:
            attrgetter(attribute_path)(result)
        except AttributeError as error:
            pytest.fail(f"{type(result).__name__}.{attribute_path} is documented in release 0.2.0: {error}")


@pytest.mark.parametrize(("module", "call"), flatten_by_module(SIGNATURES))
def test_documented_call_binds(module, call):
    name, _, argument_text = call.partition("(")
    arguments = re.findall(r"\w+=?", argument_text)
    positional = [argument for argument in arguments if not argument.endswith("=")]
    keywords = dict.fromkeys(argument.removesuffix("=") for argument in arguments if argument.endswith("="))
    signature = inspect.signature(resolve_name(f"{module}:{name}"))

    signature.bind(*positional, **keywords)
    for argument, parameter in zip(positional, signature.parameters.values(), strict=False):
        if argument != "_":
            assert (parameter.name, parameter.kind) == (argument, parameter.POSITIONAL_OR_KEYWORD)


@pytest.mark.parametrize(("module", "name"), flatten_by_module(OTHER_NAMES))
def test_documented_name_exists(module, name):
    assert hasattr(resolve_name(module), name), f"{module}.{name} is documented in release 0.2.0"


@pytest.mark.parametrize("command", OPTIONS)
def test_command_keeps_released_options(command):
    result = run(command, "--help")
    assert result.status == 0, result.err
    declarations = " ".join(re.findall(r"^  (-\S+(?: / \S+)?)", result.out, re.MULTILINE))
    missing = set(OPTIONS[command]) - set(re.findall(r"--[\w-]+", declarations))
    assert not missing, f"`smoothcheck {command}` lacks options of release 0.2.0: {sorted(missing)}"


def test_claim_ids_are_kept():
    claim_ids = {claim["id"] for claim in json.loads(run("audit --list --json").out)["claims"]}
    missing = set((DATA_DIRECTORY / "claim_ids.txt").read_text(encoding="utf-8").split()) - claim_ids
    assert not missing, f"`smoothcheck audit` lacks claims of release 0.2.0: {sorted(missing)}"


def test_constants_attributes():
    model = theory.load_model("two_parameters")
    constants = theory.centroid_constants(model)
    assert_has_attributes(constants, "limit c c1 d regime.name overall.c1.value overall.c1.bound")
    assert_has_attributes(constants.c1[0], "value bound")
    scaled = verify.predict_constants(theory.load_model("three_cosines"), classifier=numerics.ScaledCentroid())
    assert_has_attributes(scaled, "overall.e.value regime.h_advice")
    assert_has_attributes(theory.symbolic_constants(model, free=["r"]), "parameters overall.c1.diff value")


def test_error_rate_attributes():
    model = theory.load_model("regime_i").resized(points=20)
    [error_rate] = numerics.actual_errors(model, [(0.2, 0.2)], runner=RUNNER)
    assert_has_attributes(error_rate, "h h1 overall overall_se method")


def test_recommendation_attributes():
    model = theory.load_model("regime_i").resized(points=20)
    assert_has_attributes(verify.recommend_bandwidths(model, runner=RUNNER), "h h1 error h_edge method")


def test_regime_map_attributes():
    regime_map = verify.map_regimes(theory.load_model("two_parameters"), {"r": (0.5, 2, 3)}, check=False, runner=RUNNER)
    assert_has_attributes(regime_map, "regimes.shape")
    assert_has_attributes(regime_map.boundaries[0], "equation")


def test_audit_attributes():
    def run_experiment(lab):
        assert_has_attributes(lab, "seed runner once")
        return verify.Finding(verify.below(theory.Estimate(-1.0, 0.1), 0), "The value is negative.")

    audit = verify.run_audit([verify.Claim(id="custom", statement="Negative.", run=run_experiment)], runner=RUNNER)
    assert_has_attributes(audit.findings["custom"], "verdict summary numbers evidence")
    assert {"confirmed", "refuted", "inconclusive"} <= set(verify.Verdict)


def test_tuning_attributes():
    data = numerics.read_curves(DATA_DIRECTORY / "grid_train.csv")
    result = verify.tune_curves(data, classifier="centroid", h=0.3, h1=0.3, folds=2, runner=RUNNER)
    assert_has_attributes(result, "classifier.description classifier.save error diagnosis.probabilities")
    assert_has_attributes(result.classifier.predict(data), "labels")
    assert_has_attributes(numerics.estimate_model(data.curves, data.labels), "model toml")


def test_estimator_attributes():
    t = np.linspace(0, 1, 20)
    labels = np.arange(16) % 2
    values = np.outer(labels, t) + np.random.default_rng(0).normal(size=(16, 20))
    estimator = numerics.CurveClassifier(t=t, h=[0.2, 0.4], h1=0.3).fit(values, labels)
    assert_has_attributes(estimator, "predict decision_function classes_ classifier_.label h_ h1_")
    assert_has_attributes(estimator.training_, "candidates_h validation.error validation.criterion")
    assert_has_attributes(estimator.training_.validation.best("qda"), "classifier.label")
    plug_in = resolve_name("numerics.plug_in:plug_in")
    assert_has_attributes(plug_in(numerics.Curves.from_matrix(t, values)), "bandwidths fallback")


@pytest.mark.slow
def test_reproduction_attributes():
    result = verify.reproduce_table(1, cases=["A"], replicates=2, reading="plain", seed=1, runner=RUNNER)
    assert_has_attributes(result, "cells misses choices directions")
    assert_has_attributes(result.cells[0], "noise n_train classifier smoothing gap se")
