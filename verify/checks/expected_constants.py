"""The user's own values of constants, evaluated on a model."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp

from numerics.classifiers.base import Classifier
from theory.core.errors import InputError, prefix_error_location
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.model.file.expressions import parse_expression
from verify.checks.comparison import get_named_constants
from verify.core.theory_selection import get_expansion

type UserFormula = Mapping[str, Any] | Callable[[Model], Any]
"""Values by name, or a function of the model that returns them, or returns an object like `Constants`."""


def evaluate_formula(formula: UserFormula, model: Model, classifier: Classifier) -> dict[str, Estimate]:
    """Return the constants that `formula` gives for `model`. A value may be text in the model's parameters.

    Raises InputError if there is no constant, a name is not one of the classifier's, or a value is not finite.
    """
    source = formula(model) if callable(formula) else formula
    if not isinstance(source, Mapping):
        try:
            source = get_named_constants(source)
        except TypeError, ValueError, LookupError:
            raise InputError("limit, c, c1 and e must hold one number per class, and d and F two") from None
    if not source:
        raise InputError("no constant is given; use a mapping such as {'c_01': 'a^2/5'}, or a function of the model")
    names = [label for term in get_expansion(model, classifier).terms for label in term.labels]
    values = {}
    for name, value in source.items():
        if name not in names:
            # All names are listed: the nearest one, such as c_1 for c1, is often a different constant.
            raise InputError(
                f"the {classifier.name} classifier has no constant '{name}'. Choose from: {', '.join(names)}"
            )
        with prefix_error_location(name):
            values[name] = _evaluate_value(value, model)
    return values


def _evaluate_value(value: Any, model: Model) -> Estimate:
    if isinstance(value, str | sp.Expr):
        value = parse_expression(str(value), {symbol.name: model.bind(symbol) for symbol, _ in model.parameters})
    try:
        result = value if isinstance(value, Estimate) else Estimate(float(value))
    except TypeError, ValueError:
        raise InputError(f"expected a real number or a formula in the model's parameters, not {value!r}") from None
    if not (math.isfinite(result.value) and 0 <= result.bound < math.inf):
        raise InputError(f"the value and its bound must be finite, not {result.value} ± {result.bound}")
    return result
