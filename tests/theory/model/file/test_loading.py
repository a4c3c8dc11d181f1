import json
import pickle
import re
import subprocess
import sys
import tomllib
from fractions import Fraction
from importlib import import_module

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from theory.core.errors import InputError
from theory.core.vectorization import s, t
from theory.model.definition import Model
from theory.model.file.loading import (
    MAX_FILE_BYTES,
    build_model,
    describe,
    example_names,
    load_model,
    read_example_text,
)
from theory.model.validation import require_signal
from theory.strategies import models


def build_keys(changes):
    """The keys of random_design.toml, changed at dotted paths; None removes a key."""
    keys = tomllib.loads(read_example_text("random_design"))
    for path, value in changes.items():
        *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
        table = keys
        for parent in parents:
            table = table[parent]
        table[last] = value
        if value is None:
            del table[last]
    return keys


def build_rank_one_changes(shape, variance=1):
    return {"population.0.covariance": None, "population.0.components": [{"variance": variance, "shape": shape}]}


INVALID_MODELS = [
    ({"population.1.noise_std": 1}, r"population\[1\].noise_std: unknown key. Did you mean 'noise_sd'"),
    ({"intervall": [0, 1]}, "intervall: unknown key. Did you mean 'interval'"),
    ({"design.kernel": "uniform"}, "design.kernel: .*top of the file"),
    ({"population.0.mean": None}, r"population\[0\].mean: this key is missing"),
    ({"parameters": {"rate": 1}, "population.0.mean": "rat*t"}, "mean: unknown symbol 'rat'. Did you mean 'rate'"),
    ({"population.0.mean": "s*t"}, "mean: unknown symbol 's'"),
    ({"population.0.mean": "the usual curve"}, "mean: .* is not mathematics"),
    ({"population.0.mean": True}, "mean: must be a number or a formula"),
    ({"population.0.mean": "log(t)"}, "mean: not a finite real number .* at t = 0"),
    ({"population.0.mean": "1/(t - 1/pi)"}, "mean: (unbounded.* near|not a finite .* at) t = 0.318"),
    ({"population.0.covariance": "exp(-s)*t"}, r"population\[0\].covariance: not symmetric"),
    ({"population.1.covariance": "1 - 3*(s - t)^2"}, r"population\[1\].covariance: not positive semi-definite"),
    ({"population.0.components": []}, "either 'covariance' or 'components'"),
    (build_rank_one_changes("t", -1), r"components\[0\].variance: must not be negative"),
    ({"design.density": "t - 1/2"}, "design.density: not positive"),
    ({"design.density": "t"}, "design.density: not positive at t = 0"),
    ({"design.density": "(t - 1/pi)^2"}, "design.density: not positive at t = 0.318"),
    ({"population.1.mean": "exp(-t)*(1 - 2*sin(pi*t)^2)"}, "population.mean: the two means are equal"),
    (build_rank_one_changes("t - 1/2"), r"population\[0\].components: τ_0 = 0"),
    ({"population.1.covariance": "cos(pi*s)*cos(pi*t)"}, r"population\[1\].covariance: τ_1 = 0"),
    ({"population.0.prior": 0.6}, "prior: the priors sum to 0.9"),
    ({"population.0.prior": 1.2, "population.1.prior": -0.2}, "prior: must lie strictly between"),
    ({"population.0.noise_sd": -1}, "noise_sd: must not be negative"),
    ({"population.0.noise_sd": float("nan")}, "noise_sd: "),
    ({"population.0.curves": 2.5}, "curves: must be an integer"),
    ({"population.0.curves": 2, "population.0.points": [9, 9, 9]}, "points: lists 3 curves"),
    ({"population.0.scores": "uniform"}, "scores: .* needs 'components'"),
    ({"population.0.noise": "gausian"}, "noise: .*Did you mean 'gaussian'"),
    ({"population.1": None}, "exactly two"),
    ({"interval": [1, 0]}, "interval: the first end must be below"),
    ({"design.points": 1}, "design.points: must be an integer from 2"),
    ({"design.jitter": 1}, "design.jitter: applies only"),
    ({"design.kind": "jittered", "design.reflect": False, "design.jitter": 50}, "design.jitter: with reflect"),
    ({"design.kind": "jittered", "design.reflect": False, "population.0.mean": "sqrt(t)"}, "mean: .* at t = -"),
    ({"kernel": "epanechnikov."}, "kernel: .*Did you mean 'epanechnikov'"),
    ({"kernel": "1 + u"}, "kernel: must be symmetric"),
    ({"kernel": "1 - 2*u^2"}, "kernel: must not be negative"),
    ({"kernel": "exp(-u^2/2)"}, "kernel: .*give the kernel_radius"),
    ({"kernel": "normal"}, "kernel: .*Did you mean 'gaussian'"),
    ({"population.0.noise_var": 1}, "noise_var: .*Did you mean 'noise_sd'"),
    ({"parameters": {"kernel_radius": 2}}, "parameters.kernel_radius: .*top of the file"),
    ({"kernel_radius": 2}, "kernel_radius: applies only"),
    ({"parameters": {"a": "b", "b": "a + 1"}}, r"parameters.a: defined in terms of itself \(a → b → a\)"),
    ({"parameters": {"a": "b", "b": "1/0"}}, "parameters.b: this divides by zero"),
    ({"parameters": {"t": 1}}, "parameters.t: not a usable name"),
    ({"format": 2, "new_key": 1}, "format: this release reads format 1"),
]


@pytest.mark.parametrize(("changes", "message"), INVALID_MODELS)
def test_invalid_model_is_rejected_with_its_key_and_cause(changes, message):
    with pytest.raises(InputError, match=message):
        require_signal(build_model(**build_keys(changes)))


@pytest.mark.parametrize("name", example_names())
def test_example_round_trips_through_describe(name):
    model = load_model(name)
    rebuilt = build_model(**json.loads(json.dumps(describe(model))))
    assert rebuilt.bind(rebuilt.difference - model.difference).equals(0)
    assert describe(rebuilt) == describe(build_model(**describe(rebuilt)))
    assert (rebuilt.design, rebuilt.priors, rebuilt.noise_variances) == (
        model.design,
        model.priors,
        model.noise_variances,
    )
    assert pickle.loads(pickle.dumps(model)) == model


@settings(max_examples=settings().max_examples // 3)
@given(models(designs=("grid", "random", "jittered"), scores=("gaussian", "laplace"), noise=("uniform",)))
def test_generated_model_has_signal_and_round_trips(model):
    require_signal(model)
    assert build_model(**describe(model)) == model


def test_sympy_and_strings_build_the_same_model():
    changes = {"population.1.covariance": 1 / (1 + 9 * (s - t) ** 2), "population.0.prior": Fraction(7, 10)}
    assert build_model(**build_keys(changes | {"design.density": 1 + 2 * sp.Symbol("t")})) == load_model(
        "random_design"
    )


def test_parameters_resolve_in_any_order_and_apply_overrides(tmp_path):
    text = read_example_text("regime_i").replace("noise_sd = 3.0", 'noise_sd = "sd"')
    path = tmp_path / "model.toml"
    path.write_text(text + '[parameters]\nsd = "sqrt(v)"\nv = 4\n')
    assert load_model(path).noise_variances[0] == 4
    assert load_model(path, parameters={"v": "3^2"}).noise_variances[0] == 9
    with pytest.raises(InputError, match=r"no 'sdd' to set\. Did you mean 'sd'"):
        load_model(path, parameters={"sdd": 1})


def test_nu_matches_equation_3_1_for_unequal_point_counts():
    model = build_model(**build_keys({"population.0.curves": 5, "population.0.points": [10, 40]}))
    assert model.get_training_points(0) == {10: 3, 40: 2}
    assert (model.nu(0), model.nu(1)) == (25 / (sp.Rational(3, 10) + sp.Rational(2, 40)), 15 * 150)
    large_model = build_model(
        **build_keys({"population.0.curves": 10**5, "population.0.points": list(range(2, 10**5 + 2))})
    )
    assert float(large_model.nu(0)) == pytest.approx(1e10 / (np.log(10**5 + 1.5) + np.euler_gamma - 1), rel=1e-10)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# Müller's µ\n{text}".encode(),
        lambda text: re.sub('"(.*)"', r"“\1”", text).replace(" ", "\xa0").encode(),
        lambda text: text.replace('"biweight"', '" Ｂiweight "').replace("= 150", '= "150.0"').encode(),
    ],
)
def test_line_endings_and_typographic_characters_are_normalized(encode, tmp_path):
    (path := tmp_path / "model.toml").write_bytes(encode(read_example_text("random_design")))
    assert load_model(path) == load_model("random_design")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"PK\3\4\0\0", "not plain text"),
        (read_example_text("random_design").replace("^2", "²").encode("cp1252"), "not UTF-8 text; save"),
        (read_example_text("random_design").encode("utf-16"), "not UTF-8 text; save"),
        (b"interval = [0, 1]\nkernel = 1 - u^2\n", "line 2.*needs quotes"),
        (b"prior = .5", "Write numbers as 0.5"),
        (b"prior = 1\nprior = 2\n", "given twice"),
        (b"[population]\n[population]\n", "double brackets"),
        (b"components = [{ variance = 1, shape = 1 ]", "line 1.*is missing"),
        (b"components = [\n{ variance = 1, shape = 1,\n{ variance = 2 }]", "line 3.*is missing"),
        (b"components = [{ variance = 1\n shape = 1 }]", "line 2.*is missing"),
        (b"design = { points = 1\n\n", "points = 1.*is missing"),
        (b"components = [{ variance = 1/2,\n shape = 1 }]", "line 1.*needs quotes"),
        (read_example_text("random_design").replace('mean = "', 'mean = "\\exp(t) + ').encode(), "without backslashes"),
        (read_example_text("random_design").replace('mean = "', 'mean = "\\beta + ').encode(), "without backslashes"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * (MAX_FILE_BYTES + 1), "past the limit of 5,000,000 bytes"),
    ],
    ids=range(17),
)
def test_invalid_file_is_rejected_with_its_name_and_cause(content, message, tmp_path):
    (path := tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load_model(path)


def test_an_inline_table_may_span_lines(tmp_path):
    text = read_example_text("three_cosines")
    (path := tmp_path / "model.toml").write_text(
        multiline := text.replace(", shape", ",\n shape").replace(" }", ",\n}")
    )
    assert multiline != text
    assert load_model(path) == load_model("three_cosines")


def test_a_steep_logistic_curve_has_a_finite_curvature():
    model = build_model(**build_keys({"population.0.mean": "plogis(1000*(t - 1/2))"}))
    curvature = model.build_function(model.populations[0].mean.diff(t, 2))(np.array([0, 0.499, 1]))
    probability = 1 / (1 + np.e)
    assert curvature == pytest.approx([0, 1e6 * probability * (1 - probability) * (1 - 2 * probability), 0])


def test_strategies_import_error_names_the_missing_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    monkeypatch.delitem(sys.modules, "theory.strategies")
    with pytest.raises(ModuleNotFoundError, match="pip install hypothesis"):
        import_module("theory.strategies")


def test_misspelled_example_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'wrong_regime'"):
        load_model("wrong_regim")


TOML_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["shape", "a"]), inner),
    max_leaves=3,
)
PATHS = [
    *("format", "interval", "interval.0", "kernel", "kernel_radius", "mean_estimator", "parameters", "population"),
    *("design", "design.kind", "design.points", "design.density", "population.0"),
    *(f"population.1.{key}" for key in ("prior", "curves", "mean", "noise_sd", "covariance", "points", "noise")),
]


@settings(max_examples=4 * settings().max_examples)
@given(st.sampled_from(PATHS), TOML_VALUES)
def test_any_value_at_any_key_gives_a_model_or_an_error_that_names_a_key(path, value):
    try:
        is_valid_outcome = isinstance(build_model(**build_keys({path: value})), Model)
    except InputError as error:
        is_valid_outcome = str(error).startswith(tuple(key for key in PATHS if "." not in key))
    assert is_valid_outcome


OVERSIZED_MODELS = [
    ({"population.0.mean": "9^9^9^9"}, "power is too large"),
    ({"population.0.mean": "exp(10^9*log(2))"}, "power is too large"),
    ({"population.0.mean": "(((9*t)^999)^999)^999"}, "power is too large"),
    ({"population.0.mean": "gamma(10^9)"}, "too large"),
    ({"population.0.mean": "exp(exp(exp(9)))"}, "too large"),
    ({"population.0.mean": "+".join(f"t/(10^200 + {i})" for i in range(100))}, "too many digits"),
    ({"population.0.mean": "sin(" * 50 + "t" + ")" * 50}, "nested more than 40"),
    ({"population.0.mean": "(" * 9999 + "t" + ")" * 9999}, "mean: "),
    ({"population.0.mean": "t+" * 10**6 + "t"}, "the limit is 50,000"),
    ({"population.0.mean": "max(" + ", ".join(f"sin({i}*t)" for i in range(300)) + ")"}, "at most 12 arguments"),
    ({"population.0.mean": "sin(10^9*t)"}, "varying too fast"),
    ({"design.points": 10**12}, "design.points: .* to 1,000,000"),
    ({"population.0.points": [10**12]}, "points: .* to 1,000,000"),
    ({"population.0.curves": 10**30}, "curves: .* to 1,000,000,000,000"),
    ({"population.0.covariance": None, "population.0.components": [{}] * 501}, "at most 500"),
    ({"parameters": {"a0": 1} | {f"a{i + 1}": f"sin(a{i}) + cos(a{i})" for i in range(60)}}, "more than 100 parts"),
    ({"parameters": {f"a{i}": 1 for i in range(10**4)}}, "at most 200"),
]
RESOURCE_LIMITED_SCRIPT = """
import json, resource, sys
from theory.core.errors import InputError
from theory.model.file.loading import build_model
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for keys in json.load(sys.stdin):
    try:
        build_model(**keys)
    except InputError as error:
        print(json.dumps(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux resource limits")
def test_oversized_input_is_rejected_within_memory_and_cpu_limits(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread reserves memory
    serialized_keys = json.dumps([build_keys(changes) for changes, _ in OVERSIZED_MODELS])
    process = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT], input=serialized_keys, text=True, capture_output=True
    )
    assert (process.returncode, process.stderr) == (0, "")
    for line, (_, message) in zip(process.stdout.splitlines(), OVERSIZED_MODELS, strict=True):
        assert re.search(message, json.loads(line))
