"""Exact constants, for reading and as JSON."""

import re
from collections.abc import Callable
from typing import Any

import sympy as sp

from reports.document import Block, Formula, Heading, format_number
from reports.renderers.mathematics import format_latex, format_latex_powers
from theory.model.definition import CLASSES
from theory.predictions.closed_form.exact_constants import SymbolicConstants
from verify.pages.predictions.closed_forms_latex import format_constants_latex

_LEGEND = "L_k is the limiting error, and cbar, cbar_1 and dbar are the overall constants of (3.10)."


def _build_notes(constants: SymbolicConstants) -> list[str]:
    notes = [_LEGEND]
    if values := {**constants.parameters, **constants.sizes}:
        notes.append("The values are for " + ", ".join(f"{x} = {value}" for x, value in values.items()) + ".")
    if constants.conditions or constants.implicit_conditions:
        notes.append(f"The formulas hold while {format_conditions(constants)}.")
    if unevaluated := [str(symbol) for symbol, form in constants.integrals.items() if not form.is_closed]:
        notes.append(f"No closed form was found for {', '.join(unevaluated)}; the values are from quadrature.")
    if constants.numerical:
        names = ", ".join(map(str, constants.numerical))
        notes.append(f"There is no closed form for {names}, which need the density of a sum of non-Gaussian scores.")
    return notes


def format_conditions(constants: SymbolicConstants) -> str:
    relations = [f"{x.lhs} {x.rel_op} {x.rhs}" if x.is_Relational else str(x) for x in constants.conditions]
    return ", ".join([*relations, *map(str, constants.implicit_conditions)])


def _format_step_value(constants: SymbolicConstants, symbol: sp.Symbol) -> str | None:
    """Return the numerical value of the step, or None if it has free symbols or is already an integer."""
    value = constants.values[symbol]
    return (
        format_number(constants.value(symbol), 9)
        if value.is_number and not constants.steps[symbol].is_Integer
        else None
    )


def build_symbolic_blocks(constants: SymbolicConstants) -> list[Block]:
    blocks: list[Block] = [Heading("Closed forms")]
    for symbol, value in constants.numerical.items():
        blocks.append(
            Formula(
                rf"{format_latex(symbol)} \approx {format_latex_powers(format_number(value, 9))}",
                f"{symbol} ≈ {value:.9g}",
            )
        )
    for symbol, step in constants.steps.items():
        sides = [symbol, *_get_defining_integral(constants, symbol), step]
        text = " = ".join(map(str, sides))
        value_text = _format_step_value(constants, symbol)
        blocks.append(Formula(" = ".join(map(format_latex, sides)), f"{text}  ≈ {value_text}" if value_text else text))
    for name, optimum in constants.optimum.items():
        if optimum is not None:
            blocks.append(
                Formula(rf"{name.replace('1', '_1')}^* \approx {format_latex(optimum)}", f"best {name} ≈ {optimum}")
            )
    return [*blocks, *_build_notes(constants)]


def _get_defining_integral(constants: SymbolicConstants, symbol: sp.Symbol) -> list[sp.Expr]:
    return (
        [constants.integrals[symbol].integral]
        if symbol in constants.integrals and constants.integrals[symbol].is_closed
        else []
    )


def serialize_symbolic_constants(constants: SymbolicConstants) -> dict[str, Any]:
    """Return the closed forms. `symbolic` has the keys of the numerical constants, each as text that sympy can parse.

    The constants depend only on the parameters; the expansions also keep the sample sizes as symbols.
    """
    formulas: dict[str, str] = {}
    for symbol, step in constants.steps.items():
        # String substitution is much faster than printing the same long integral inside every constant.
        formulas[symbol.name] = re.sub(r"\w+", lambda x: f"({formulas[x[0]]})" if x[0] in formulas else x[0], str(step))
    size_values = {symbol.name: f"({value})" for symbol, value in constants.sizes.items()}
    dbar = constants.symbols["dbar"].name
    formulas[dbar] = re.sub(r"\w+", lambda x: size_values.get(x[0], x[0]), formulas[dbar])
    optimum = {"h": constants.optimal_h, "h1": constants.optimal_h1}
    return {
        "symbolic": _serialize_formulas(
            lambda name: formulas.get(constants.symbols[name].name, constants.symbols[name].name)
        )
        | {"optimum": {name: None if value is None else str(value) for name, value in optimum.items()}},
        "sizes": {symbol.name: float(value) for symbol, value in constants.sizes.items()},
        "steps": [
            {"name": symbol.name, "text": str(step), "latex": format_latex(step)}
            | ({"value": constants.value(symbol)} if constants.values[symbol].is_number else {})
            for symbol, step in constants.steps.items()
        ],
        "unevaluated": [
            {"name": symbol.name, "integral": str(form.integral), "value": form.value, "bound": form.value.bound}
            for symbol, form in constants.integrals.items()
            if not form.is_closed
        ],
        "numerical": {symbol.name: value for symbol, value in constants.numerical.items()},
        "conditions": [str(condition) for condition in constants.conditions],
        "implicit_conditions": [str(condition) for condition in constants.implicit_conditions],
        "latex": format_constants_latex(constants),
    }


def _serialize_formulas(get_formula: Callable[[str], str]) -> dict[str, Any]:
    names = {"b": "b_{}", "tau": "tau_{}", "alpha": "alpha_{}", "limit": "L_{}", "c": "c_{}", "c1": "c_{}1"}
    names |= {"u": "u_{}", "expansion": "err_{}"}
    return {key: [get_formula(name.format(k)) for k in CLASSES] for key, name in names.items()} | {
        "d": [[get_formula(f"d_{k}{j}") for j in CLASSES] for k in CLASSES],
        "overall": {
            "c": get_formula("cbar"),
            "c1": get_formula("cbar_1"),
            "d": get_formula("dbar"),
            "expansion": get_formula("err"),
        },
    }
