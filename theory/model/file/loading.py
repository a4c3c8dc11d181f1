"""Loading and serializing models. Every error message starts with the path of the invalid key."""

import numbers
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from theory.core.arguments import check_count, validate_arguments
from theory.core.errors import InputError, prefix_error_location, suggest_name
from theory.core.file_reading import read_with_size_limit
from theory.core.vectorization import s, t, u, vectorize_expression
from theory.model.definition import MAX_CURVES, MAX_POINTS, Component, Model, Population, list_extensions
from theory.model.designs import DESIGNS, Design
from theory.model.distributions import DISTRIBUTIONS
from theory.model.file.expressions import find_used_names, parse_expression
from theory.model.file.toml_text import parse_toml
from theory.model.kernels import KERNELS, Kernel
from theory.model.validation import validate_model

FORMAT = 1
MAX_FILE_BYTES = 5_000_000
MAX_COMPONENTS = 500
MAX_PARAMETERS = 200
MAX_PARAMETER_PARTS = 100
MEAN_ESTIMATORS = ("average", "pooled")

_EXAMPLES = files("theory.model") / "examples"
_MODEL_KEYS = ("format", "interval", "kernel", "kernel_radius", "mean_estimator", "parameters", "design", "population")
_DESIGN_KEYS = ("kind", "points", "density", "jitter", "reflect")
_POPULATION_KEYS = ("prior", "curves", "mean", "noise_sd", "covariance", "components", "points", "scores", "noise")
_TOP_LEVEL_HINT = "this key belongs at the top of the file, before any [table]"
_SYNONYMS = {
    **{"n": "curves", "m": "points", "sigma": "noise_sd", "noise_var": "noise_sd", "noise_variance": "noise_sd"},
    **{"normal": "gaussian", "quartic": "biweight", "regular": "grid"},
}
"""Synonyms of keys and values, which a search for similar spellings would miss."""


def example_names() -> list[str]:
    """List the built-in models.

    Returns
    -------
    list of str
        The names that `load_model` accepts, sorted.

    Examples
    --------
    >>> "regime_i" in example_names()
    True
    """
    return sorted(entry.name.removesuffix(".toml") for entry in _EXAMPLES.iterdir() if entry.name.endswith(".toml"))


def read_example_text(name: str) -> str:
    if name not in example_names():
        raise InputError(f"{name}: no such built-in example. {suggest_name(name, example_names())}")
    return (_EXAMPLES / f"{name}.toml").read_text(encoding="utf-8")


def load_model(source: str | Path, *, parameters: Mapping[str, Any] | None = None) -> Model:
    """Read and validate a model file, or a built-in model.

    Parameters
    ----------
    source : str or pathlib.Path
        The path of a TOML file or, if no such file exists, one of `example_names()`.
    parameters : mapping, optional
        Numbers or formulas that override entries of the file's `[parameters]`, by name.

    Returns
    -------
    Model
        The model, named after the stem of `source`.

    Raises
    ------
    InputError
        If the file is unreadable or invalid, or lacks one of `parameters`. The message names the file and the key.

    Examples
    --------
    >>> load_model("case_a", parameters={"noise_version": 2}).design.points
    50
    """
    return build_model_reader(source)(parameters)


def build_model_reader(source: str | Path) -> Callable[[Mapping[str, Any] | None], Model]:
    """Return `load_model` as a function of the parameters. It stores the content, so remote workers can call it."""
    path = Path(source)
    with prefix_error_location(source):
        if path.exists() and not path.is_dir():
            content = read_with_size_limit(path, MAX_FILE_BYTES)
        elif str(source) in example_names():
            content = read_example_text(str(source)).encode()
        else:
            raise InputError(f"no such file or built-in example. {suggest_name(path.stem, example_names())}")
    return partial(_parse_model_file, str(source), content)


def _parse_model_file(source: str, content: bytes, parameters: Mapping[str, Any] | None) -> Model:
    with prefix_error_location(source):
        try:
            return read_model(parse_toml(content), name=Path(source).stem, overrides=parameters)
        except RecursionError:
            raise InputError("nested too deeply to be a model file") from None
        except ValueError as error:  # such as an integer too long for Python to read
            raise InputError(str(error)) from None


def build_model(*, name: str = "model", **keys: Any) -> Model:
    """Build and validate a model from the keys of a model file.

    Parameters
    ----------
    name : str
        The label of the model in reports.
    **keys
        The top-level keys, of which `interval`, `design` and `population` are required. Tables are mappings, and
        formulas are numbers, strings or sympy expressions.

    Returns
    -------
    Model
        The model.

    Raises
    ------
    InputError
        If a key is missing, unknown or invalid. The message starts with its path.

    Examples
    --------
    >>> common = {"prior": 0.5, "curves": 25, "covariance": "min(s, t)", "noise_sd": 1}
    >>> population = [common | {"mean": 0}, common | {"mean": "sin(pi*t)"}]
    >>> build_model(interval=[0, 1], design={"points": 100}, population=population).difference
    sin(pi*t)
    """
    return read_model(keys, name=name)


def read_model(keys: Mapping[str, Any], *, name: str, overrides: Mapping[str, Any] | None = None) -> Model:
    if keys.get("format", FORMAT) not in (FORMAT, str(FORMAT)):  # first, as another format may have other keys
        raise InputError(f"format: this release reads format {FORMAT}; upgrade smoothcheck")
    root = _Table(keys, "", _MODEL_KEYS, _Scope(keys.get("parameters", {}), overrides or {}))
    ends = root.get("interval")
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise InputError("interval: give its two ends, as in [0, 1]")
    populations = root.read_tables("population", _POPULATION_KEYS)
    if len(populations) != 2:
        raise InputError(f"population: a model has exactly two [[population]] tables, not {len(populations)}")
    model = Model(
        interval=(root.scope.parse_formula("interval", ends[0]), root.scope.parse_formula("interval", ends[1])),
        populations=(_read_population(populations[0]), _read_population(populations[1])),
        design=_read_design(_Table(root.get("design"), "design.", _DESIGN_KEYS, root.scope)),
        kernel=_read_kernel(root),
        parameters=tuple(root.scope.definitions),
        mean_estimator=root.read_choice("mean_estimator", MEAN_ESTIMATORS, "average"),
        name=name,
        kernel_parameters=_find_kernel_parameters(root),
    )
    validate_model(model)
    return model


@validate_arguments
def describe(model: Model) -> dict[str, Any]:
    """Serialize a model to the keys of a model file.

    Parameters
    ----------
    model : Model
        The model to serialize.

    Returns
    -------
    dict
        JSON-compatible keyword arguments for `build_model`, with formulas as strings.

    Raises
    ------
    InputError
        If `model` is not a Model, or has its own smoother or noise model.

    Examples
    --------
    >>> from theory import build_model, load_model
    >>> model = load_model("random_design")
    >>> describe(model)["design"]["kind"]
    'random'
    >>> build_model(**describe(model)) == model
    True
    """
    if extensions := list_extensions(model):
        raise InputError(f"model: a model file cannot represent {' or '.join(extensions)}")
    design: dict[str, Any] = {"kind": model.design.kind, "points": model.design.points}
    design["density"] = str(model.design.density)
    if model.design.kind == "jittered":
        design |= {"jitter": model.design.jitter, "reflect": model.design.reflect}
    keys: dict[str, Any] = {"format": FORMAT, "interval": [str(end) for end in model.interval]}
    keys["kernel"] = model.kernel.name
    if model.kernel.name not in KERNELS:
        keys["kernel_radius"] = str(model.kernel.radius)
    return keys | {
        "mean_estimator": model.mean_estimator,
        "parameters": {symbol.name: str(value) for symbol, value in model.parameters},
        "design": design,
        "population": [_describe_population(population) for population in model.populations],
    }


def _describe_population(population: Population) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "prior": str(population.prior),
        "mean": str(population.mean),
        "noise_sd": str(population.noise_sd),
        "curves": population.curves,
        "scores": population.scores.name,
        "noise": population.noise.name,
    }
    if population.points:
        keys["points"] = list(population.points[: population.curves])
    if population.kernel_function is not None:
        return keys | {"covariance": str(population.kernel_function)}
    return keys | {"components": [{"variance": str(c.variance), "shape": str(c.shape)} for c in population.components]}


class _Scope:
    """The parameters, in an order in which each uses only earlier ones."""

    def __init__(self, table: Any, overrides: Mapping[str, Any]) -> None:
        if not isinstance(table, Mapping):
            raise InputError("parameters: must be a table of named values")
        if len(table) > MAX_PARAMETERS:
            raise InputError(f"parameters: a model may have at most {MAX_PARAMETERS}, not {len(table):,}")
        self._raw_values = {str(name): value for name, value in table.items()}
        for name in overrides:
            if name not in self._raw_values:
                raise InputError(f"parameters: there is no '{name}' to set. {suggest_name(name, self._raw_values)}")
        self._raw_values |= overrides
        self.definitions: list[tuple[sp.Symbol, sp.Expr]] = []
        self.symbols: dict[str, sp.Expr] = {}
        self.values: dict[str, sp.Expr] = {}
        for name in self._raw_values:
            self._define_parameter(name, ())

    def _define_parameter(self, name: str, dependents: tuple[str, ...]) -> None:
        key_path = f"parameters.{name}"
        raw_value = self._raw_values[name]
        if name in self.values:
            return
        if name in ("s", "t", "u", "pi", "π", "True") or not name.isidentifier():
            raise InputError(f"{key_path}: not a usable name; s, t, u and pi are taken")
        if name in _MODEL_KEYS:
            raise InputError(f"{key_path}: {_TOP_LEVEL_HINT}")
        if name in dependents:
            raise InputError(f"{key_path}: defined in terms of itself ({' → '.join((*dependents, name))})")
        for dependency in find_used_names(_to_formula_text(key_path, raw_value), self._raw_values):
            self._define_parameter(dependency, (*dependents, name))
        value = self.parse_value(key_path, raw_value)
        if sum(1 for _ in sp.preorder_traversal(value)) > MAX_PARAMETER_PARTS:
            raise InputError(
                f"{key_path}: written out, it has more than {MAX_PARAMETER_PARTS} parts; give it as a number"
            )
        symbol = sp.Symbol(name, real=True)
        self.definitions.append((symbol, self.parse_formula(key_path, raw_value)))
        self.values[name] = value
        self.symbols[name] = symbol

    def parse_value(self, key_path: str, raw_value: Any, *variables: sp.Symbol) -> sp.Expr:
        """Parse a formula and substitute the values of the parameters."""
        return _parse_formula(key_path, raw_value, self.values | {v.name: v for v in variables})

    def parse_formula(self, key_path: str, raw_value: Any, *variables: sp.Symbol) -> sp.Expr:
        """Parse a formula with symbolic parameters, after checking the limits with their values substituted."""
        substituted = self.parse_value(key_path, raw_value, *variables)
        return (
            _parse_formula(key_path, raw_value, self.symbols | {v.name: v for v in variables})
            if self.symbols
            else substituted
        )


def _to_formula_text(key_path: str, raw_value: Any) -> str:
    if isinstance(raw_value, int) and raw_value.bit_length() > 1000:
        raise InputError(f"{key_path}: the number is too large")
    if isinstance(raw_value, bool) or not isinstance(raw_value, str | numbers.Real | sp.Expr):
        raise InputError(f"{key_path}: must be a number or a formula in quotes, not {str(raw_value)[:60]}")
    return str(raw_value)


def _parse_formula(key_path: str, raw_value: Any, names: Mapping[str, sp.Expr]) -> sp.Expr:
    text = _to_formula_text(key_path, raw_value)
    with prefix_error_location(key_path):
        return parse_expression(text, names)


def _suggest_with_synonyms(word: str, known: Iterable[str]) -> str:
    synonym = _SYNONYMS.get(word, word)
    return suggest_name(synonym if synonym in known else word, known)


class _Table:
    """One TOML table. `prefix` is its path, which precedes each key in an error message."""

    def __init__(self, keys: Any, prefix: str, allowed: Iterable[str], scope: _Scope) -> None:
        if not isinstance(keys, Mapping):
            raise InputError(f"{prefix.rstrip('.')}: must be a table with the keys {', '.join(allowed)}")
        for key in keys:
            if key in allowed:
                continue
            if key in _MODEL_KEYS:
                raise InputError(f"{prefix}{key}: {_TOP_LEVEL_HINT}")
            if key in _POPULATION_KEYS and "components" in prefix:
                raise InputError(f"{prefix}{key}: this key belongs above the class's first [[population.components]]")
            raise InputError(f"{prefix}{key}: unknown key. {_suggest_with_synonyms(str(key), allowed)}")
        self.keys = keys
        self.prefix = prefix
        self.scope = scope

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self.keys and default is None:
            raise InputError(f"{self.prefix}{key}: this key is missing")
        return self.keys.get(key, default)

    def read_formula(self, key: str, *variables: sp.Symbol, default: Any = None) -> sp.Expr:
        return self.scope.parse_formula(self.prefix + key, self.get(key, default), *variables)

    def parse_count(self, key: str, raw_value: Any, minimum: int, maximum: int) -> int:
        value = (
            sp.Integer(raw_value)
            if type(raw_value) is int and raw_value <= maximum
            else self.scope.parse_value(self.prefix + key, raw_value)
        )
        if not value.is_Integer:
            raise InputError(f"{self.prefix}{key}: must be an integer, not {raw_value}")
        return check_count(self.prefix + key, int(value), minimum, maximum)

    def read_choice(self, key: str, options: Iterable[str], default: str | None = None) -> str:
        chosen = unicodedata.normalize("NFKC", str(self.get(key, default))).strip().lower()
        if chosen not in options:
            raise InputError(f"{self.prefix}{key}: unknown value '{chosen}'. {_suggest_with_synonyms(chosen, options)}")
        return chosen

    def read_tables(self, key: str, allowed: Iterable[str]) -> list[_Table]:
        entries = self.get(key)
        if not isinstance(entries, list | tuple):
            example = "[[population]] above each" if key == "population" else "[{ variance = 1, shape = 1 }]"
            raise InputError(f"{self.prefix}{key}: must be a list of tables; write {example}")
        if len(entries) > MAX_COMPONENTS:
            raise InputError(f"{self.prefix}{key}: may list at most {MAX_COMPONENTS} tables, not {len(entries):,}")
        return [_Table(entry, f"{self.prefix}{key}[{i}].", allowed, self.scope) for i, entry in enumerate(entries)]


def _read_kernel(root: _Table) -> Kernel:
    raw_value = root.get("kernel", "epanechnikov")
    name = _to_formula_text("kernel", raw_value).strip()
    is_word = name[:1].isalpha() and "(" not in name and not find_used_names(name, ["u", *root.scope.values])
    if is_word or not name:
        kernel = KERNELS[root.read_choice("kernel", KERNELS, "epanechnikov")]
        if "kernel_radius" in root.keys:
            raise InputError("kernel_radius: applies only to a kernel given as a formula in u")
        return kernel
    shape = root.scope.parse_value("kernel", raw_value, u)
    peak, near_tail, far_tail = vectorize_expression(shape, u)(np.array([0, 1.01, 100]))
    if "kernel_radius" not in root.keys and abs(far_tail) < 1e-3 * peak < near_tail:
        raise InputError(
            "kernel: this formula decays only beyond u = 1, so give the kernel_radius at which to cut it off."
            ' The normal density is kernel = "gaussian"'
        )
    return Kernel(str(shape), shape, root.scope.parse_value("kernel_radius", root.get("kernel_radius", 1)))


def _find_kernel_parameters(root: _Table) -> tuple[sp.Symbol, ...]:
    text = " + ".join(str(root.get(key, "")) for key in ("kernel", "kernel_radius"))
    return tuple(root.scope.symbols[name] for name in find_used_names(text, root.scope.symbols))


def _read_design(table: _Table) -> Design:
    kind = table.read_choice("kind", DESIGNS, "grid")
    for key in ("jitter", "reflect"):
        if key in table.keys and kind != "jittered":
            raise InputError(f'design.{key}: applies only to kind = "jittered"')
    return Design(
        kind=kind,
        points=table.parse_count("points", table.get("points"), 2, MAX_POINTS),
        density=table.read_formula("density", t, default=1),
        jitter=float(table.scope.parse_value("design.jitter", table.get("jitter", Design.jitter))),
        reflect=table.read_choice("reflect", ("true", "false"), "true") == "true",
        points_formula=table.read_formula("points"),
    )


def _read_population(table: _Table) -> Population:
    has_formula = "covariance" in table.keys
    if has_formula == ("components" in table.keys):
        raise InputError(f"{table.prefix}covariance: give either 'covariance' or 'components', and not both")
    components = [] if has_formula else table.read_tables("components", ("variance", "shape"))
    points = table.get("points", [])
    points = points if isinstance(points, list | tuple) else [points]
    curves = table.parse_count("curves", table.get("curves"), 1, MAX_CURVES)
    if len(points) > curves:
        raise InputError(f"{table.prefix}points: lists {len(points):,} curves, but the class has only {curves:,}")
    return Population(
        prior=table.read_formula("prior"),
        curves=curves,
        mean=table.read_formula("mean", t),
        noise_sd=table.read_formula("noise_sd"),
        components=tuple(
            Component(component.read_formula("variance"), component.read_formula("shape", t))
            for component in components
        ),
        kernel_function=table.read_formula("covariance", s, t) if has_formula else None,
        points=tuple(table.parse_count("points", m, 2, MAX_POINTS) for m in points),
        scores=DISTRIBUTIONS[table.read_choice("scores", DISTRIBUTIONS, "gaussian")],
        noise=DISTRIBUTIONS[table.read_choice("noise", DISTRIBUTIONS, "gaussian")],
        curves_formula=table.read_formula("curves"),
        points_formula=table.scope.parse_formula(f"{table.prefix}points", points[0]) if len(points) == 1 else None,
    )
