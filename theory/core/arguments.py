"""Validation of the arguments of public functions."""

import inspect
from collections.abc import Callable
from functools import wraps
from numbers import Integral
from types import UnionType
from typing import Any, get_args

import numpy as np

from theory.core.errors import InputError

_CONSTRUCTOR_HINTS = {
    "Model": "load_model(path), build_model(**keys), or the .model() of an estimate",
    "Constants": "centroid_constants(model)",
    "Classifier": "Centroid(), ScaledCentroid() or QDA(p)",
    "Curves": "Curves.from_matrix(t, values) or Curves.from_pairs(pairs)",
    "Dataset": "read_curves(path), or Dataset.of(curves, labels)",
    "Layout": 'Layout(label="sex")',
    "Spectra": "read_spectra(path)",
    "Runner": "Runner(jobs) or open_runner()",
    "Generator": "numpy.random.default_rng(seed)",
    "Check": "check_model(model)",
    "Audit": "run_audit()",
    "Document": "check_page(check), or Document(title, blocks)",
}
"""The classes that `validate_arguments` enforces, and how to construct each."""


def validate_arguments[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Raise InputError for an invalid `seed`, or a wrong type where a `Model`, `Dataset`, etc. is annotated."""
    parameters = list(inspect.signature(function).parameters.values())
    validated = [
        (index, x) for index, x in enumerate(parameters) if x.name == "seed" or _get_validated_class_name(x.annotation)
    ]

    @wraps(function)
    def validate_and_call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for index, parameter in validated:
            if index < len(args) or parameter.name in kwargs:
                _validate_argument(parameter, args[index] if index < len(args) else kwargs[parameter.name])
        return function(*args, **kwargs)

    return validate_and_call


def _get_validated_class_name(annotation: Any) -> str | None:
    name = getattr(get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation, "__name__", None)
    return name if name in _CONSTRUCTOR_HINTS else None


def _validate_argument(parameter: inspect.Parameter, value: object) -> None:
    if parameter.name == "seed":
        if not (isinstance(value, Integral) and int(value) >= 0):
            raise InputError(f"seed: must be an integer, and must not be negative, not {value!r}")
    elif not isinstance(value, parameter.annotation):
        expected = str(_get_validated_class_name(parameter.annotation))
        raise InputError(
            f"{parameter.name}: expected a {expected}, not a {type(value).__name__}. Use {_CONSTRUCTOR_HINTS[expected]}"
        )


def check_count(name: str, count: Any, minimum: int, maximum: int) -> int:
    """Return `count` as an int, or raise InputError unless it is an integer from `minimum` to `maximum`."""
    is_number = isinstance(count, Integral | float)
    if not (is_number and minimum <= count <= maximum and count == int(count)):
        formatted = f"{count:,}" if isinstance(count, int) else repr(count)
        raise InputError(f"{name}: must be an integer from {minimum:,} to {maximum:,}, not {formatted}")
    return int(count)


def check_bandwidth(name: str, value: Any) -> float:
    """Return `value` as a float, or raise InputError unless it is one positive, finite number."""
    try:
        bandwidth = float(np.asarray(value).item())
    except TypeError, ValueError:
        raise InputError(f"{name}: a bandwidth must be one number, not {value!r}") from None
    if not 0 < bandwidth < np.inf:
        raise InputError(f"{name}: a bandwidth must be positive and finite, not {bandwidth:g}")
    return bandwidth
