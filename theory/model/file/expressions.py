"""Parsing formulas to sympy without evaluating code: only arithmetic and known names are accepted."""

import ast
import keyword
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import sympy as sp

from theory.core.errors import InputError, suggest_name

MAX_LENGTH = 50_000
MAX_NESTING = 40
MAX_EXPONENT = 1_000
MAX_BITS = 10_000
MAX_MAGNITUDE = 1e300
MAX_EXTREMA = 12
"""Arguments of a min or max, including those of nested ones: sympy compares every pair repeatedly."""

CONSTANTS: dict[str, Any] = {"pi": sp.pi, "e": sp.E, "E": sp.E}
_TRIGONOMETRIC = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh")
_BRANCHING = ("sign", "Abs", "Min", "Max", "Heaviside", "Piecewise")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sp, name) for name in (*_TRIGONOMETRIC, *_BRANCHING, "exp", "log", "erf", "erfc", "gamma")},
    **{"ln": sp.log, "abs": sp.Abs, "min": sp.Min, "max": sp.Max},
    **{"arcsin": sp.asin, "arccos": sp.acos, "arctan": sp.atan},
    "sqrt": lambda x: _build_power(x, sp.S.Half),
    # R's names and argument order.
    **{"pmin": sp.Min, "pmax": sp.Max, "log2": lambda x: sp.log(x, 2), "log10": lambda x: sp.log(x, 10)},
    "dnorm": lambda x, mean=0, sd=1: sp.exp(-(_standardize(x, mean, sd) ** 2) / 2) / (sd * sp.sqrt(2 * sp.pi)),
    "pnorm": lambda x, mean=0, sd=1: (1 + sp.erf(_standardize(x, mean, sd) / sp.sqrt(2))) / 2,
    "plogis": lambda x: 1 / (1 + _build_power(sp.E, -x)),
    "ifelse": lambda condition, if_true, if_false: sp.Piecewise((if_true, condition), (if_false, True)),
}
_EXTREMA = ("min", "max", "Min", "Max", "pmin", "pmax")
_MULTIPLE_ARGUMENT_FUNCTIONS = (*_EXTREMA, "log", "dnorm", "pnorm", "ifelse", "Piecewise", "Heaviside")
_COMPARISONS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_CHARACTER_REPLACEMENTS = str.maketrans(
    dict.fromkeys("−–—‐", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("\u200b\u2060\ufeff", "")
    | {"÷": "/", "π": "pi", "^": "**", "≤": "<=", "≥": ">=", "√": "sqrt "}
)
_HINTS = (
    (r"^$", "it is empty"),
    (r"[\\\b\x1b]", "write it without backslashes, as in sin(2*pi*t)"),  # TOML reads \b and \e as controls
    (r"[][{}]", "use round brackets only, as in exp(-t)"),
    ("%", "write a percentage as a fraction, as in 0.5"),
    ("(?<![<>=!])=(?!=)", "give only the right-hand side, and arguments without their names"),
    (r"\|", "write abs(x) for |x|"),
    ("&", "write a range as 0 < t < 1, or as (t > 0) & (t < 1)"),
    (r"(?:\)|[^\W\d]) ?\.", "a point belongs only in a number; write sin(t)*t^2"),
    (r"[\d)] ?[^\W\d]|\w \w", "write * for every product and brackets after every function, as in 2*sin(t)"),
)
_KEYWORD = re.compile(rf"\b({'|'.join(set(keyword.kwlist) - {'True'})})\b")
_KEYWORD_PREFIX = "_keyword_"  # allows a parameter named lambda


def parse_expression(text: str, names: Mapping[str, sp.Expr]) -> sp.Expr:
    """Parse `text`, resolving identifiers in `names`. Decimals become exact fractions."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    source = _normalize_text(text)
    excerpt = repr(text if len(text) <= 60 else text[:57] + "...")
    try:
        if "#" in source:
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_KEYWORD.sub(_KEYWORD_PREFIX + r"\1", source), mode="eval")
    except SyntaxError, ValueError:
        raise InputError(f"{excerpt} is not mathematics: {_get_syntax_hint(source)}") from None
    except RecursionError, MemoryError:
        raise InputError("the expression is too long or too deeply nested to read") from None
    namespace = CONSTANTS | {unicodedata.normalize("NFKC", name): value for name, value in names.items()}
    try:
        return _require_finite_subexpressions(_ExpressionBuilder(namespace).build_expression(tree.body, 0))
    except SyntaxError:
        raise InputError(f"{excerpt} is not mathematics: {_get_syntax_hint(source)}") from None
    except InputError as error:
        raise InputError(f"{error} (in {excerpt})") from None
    except TypeError, ValueError, ArithmeticError, NotImplementedError:
        raise InputError(f"{excerpt} is not mathematics: a function has the wrong arguments") from None


def find_used_names(text: str, names: Iterable[str]) -> list[str]:
    """Return those of `names` that `text` uses as values."""
    used = set(re.findall(r"(?<![\w.])[^\W\d]\w*+(?! ?\()", _normalize_text(text[:MAX_LENGTH])))
    return [name for name in names if unicodedata.normalize("NFKC", name) in used]


def _normalize_text(text: str) -> str:
    source = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda match: f"^({match[0]})", text)
    return " ".join(unicodedata.normalize("NFKC", source).translate(_CHARACTER_REPLACEMENTS).split())


def _get_syntax_hint(source: str) -> str:
    if source.count("(") != source.count(")"):
        return "its brackets do not match"
    default_hint = "use numbers, + - * / ^ and functions, as in 2*sin(pi*t) + t^2"
    return next((hint for pattern, hint in _HINTS if re.search(pattern, source)), default_hint)


class _ExpressionBuilder:
    def __init__(self, names: Mapping[str, sp.Expr]) -> None:
        self.names = names

    def build_expression(self, node: ast.expr, depth: int) -> sp.Expr:
        if depth > MAX_NESTING:
            raise InputError(f"the expression is nested more than {MAX_NESTING} deep")
        return _require_finite(self._build_node(node, depth + 1))

    def _build_node(self, node: ast.expr, depth: int) -> sp.Expr:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return sp.Rational(repr(value)) if abs(value) <= MAX_MAGNITUDE else sp.oo
            case ast.Name(id=name):
                return self._resolve_name(name.removeprefix(_KEYWORD_PREFIX))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self.build_expression(operand, depth) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return sp.Add(*self._collect_operands(node, ast.Add, ast.Sub, operator.neg, depth))
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return sp.Mul(*self._collect_operands(node, ast.Mult, ast.Div, _compute_reciprocal, depth))
            case ast.BinOp(op=ast.Pow(), left=left, right=right):
                return _build_power(self.build_expression(left, depth), self.build_expression(right, depth))
            case ast.Compare() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return sp.Piecewise((1, self._build_condition(node, depth)), (0, True))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if (
                name in FUNCTIONS or name not in self.names
            ):
                return self._build_call(name, arguments, depth)
            case ast.Call(func=ast.Name() | ast.Constant() | ast.BinOp() | ast.Call(), keywords=[]):
                raise InputError("this is not mathematics: write * for every product, as in t*(1 - t)")
            case ast.Tuple():
                raise InputError("a comma is not mathematics here: write decimals with a point, as in 0.5")
        raise SyntaxError

    def _resolve_name(self, name: str) -> sp.Expr:
        if name in self.names:
            return self.names[name]
        if name in FUNCTIONS:
            raise InputError(f"'{name}' is a function; write {name}(...)")
        raise InputError(f"unknown symbol '{name}'. {suggest_name(name, self.names)}")

    def _collect_operands(
        self, node: ast.expr, operation: type, inverse_operation: type, invert: Callable[[Any], Any], depth: int
    ) -> list[sp.Expr]:
        """Return the operands of a + b − c + ... iteratively, so that a long sum does not count as deep nesting."""
        operands = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, operation | inverse_operation):
            operand = self.build_expression(node.right, depth)
            operands.append(operand if isinstance(node.op, operation) else invert(operand))
            node = node.left
        operands.append(self.build_expression(node, depth))
        factors = [x for operand in operands if (x := operand.as_coeff_Mul()[0]).is_Rational]
        # A sum of fractions grows like their common denominator, and a product like all its factors together.
        sizes = [math.lcm(*(x.q for x in factors))] if operation is ast.Add else [max(abs(x.p), x.q) for x in factors]
        if sum(x.bit_length() - 1 for x in sizes) > MAX_BITS:
            raise InputError("a number has too many digits")
        return operands[::-1]

    def _build_call(self, name: str, nodes: list[ast.expr], depth: int) -> sp.Expr:
        if name not in FUNCTIONS:
            raise InputError(f"unknown function '{name}'. {suggest_name(name, FUNCTIONS)}")
        if not nodes or (len(nodes) > 1 and name not in _MULTIPLE_ARGUMENT_FUNCTIONS):
            raise InputError(f"{name} takes one argument; write decimals with a point")
        if name == "Piecewise":
            return sp.Piecewise(*(self._build_branch(node, depth + 1) for node in nodes))
        if name == "ifelse":
            return FUNCTIONS[name](
                self._build_condition(nodes[0], depth), *(self.build_expression(x, depth) for x in nodes[1:])
            )
        arguments = [self.build_expression(node, depth) for node in nodes]
        if name in _EXTREMA:
            nested = [x for argument in arguments for x in argument.atoms(sp.Min, sp.Max)]
            if len(arguments) + sum(len(x.args) for x in nested) > MAX_EXTREMA:
                raise InputError(f"min and max take at most {MAX_EXTREMA} arguments, nested ones included")
        if name == "gamma" and arguments[0].is_number and abs(arguments[0]) > 170:
            raise InputError("the argument of gamma is too large")
        if name == "exp":  # sympy turns exp(n log x) into x^n, and computes it
            for term in sp.Add.make_args(arguments[0]):
                for logarithm in term.atoms(sp.log):
                    _validate_power(logarithm.args[0], term.as_coeff_Mul()[0])
        return FUNCTIONS[name](*arguments)

    def _build_branch(self, node: ast.expr, depth: int) -> tuple[sp.Expr, Any]:
        match node:
            case ast.Tuple(elts=[value, condition]):
                return self.build_expression(value, depth), self._build_condition(condition, depth)
        raise InputError("write Piecewise((value, t < 1/2), (other value, True))")

    def _build_condition(self, node: ast.expr, depth: int) -> Any:
        match node:
            case ast.Constant(value=True):
                return sp.true
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() as connective, left=left, right=right) if depth < MAX_NESTING:
                join = sp.And if isinstance(connective, ast.BitAnd) else sp.Or
                return join(self._build_condition(left, depth + 1), self._build_condition(right, depth + 1))
            case ast.Compare(left=left, ops=relations, comparators=others) if len(others) <= 2:
                sides = [self.build_expression(side, depth) for side in (left, *others)]
                if all(type(x) in _COMPARISONS for x in relations) and not any(x.has(sp.Piecewise) for x in sides):
                    return sp.And(*(_COMPARISONS[type(x)](*sides[i : i + 2]) for i, x in enumerate(relations)))
        raise InputError("write a condition as t < 1/2 or 0 <= t < 1/2, with no other condition inside it")


def _standardize(x: sp.Expr, mean: sp.Expr, sd: sp.Expr) -> sp.Expr:
    if sp.S(sd).is_nonpositive:
        raise InputError("a standard deviation must be positive")
    return (x - mean) * _compute_reciprocal(sp.S(sd))


def _compute_reciprocal(divisor: sp.Expr) -> sp.Expr:
    if divisor.is_number and not (divisor.evalf(15).is_comparable and divisor.evalf(15)):
        raise InputError("this divides by zero")
    return _require_finite(1 / divisor)


def _count_bits(expression: sp.Expr) -> int:
    return max((max(abs(r.p), r.q).bit_length() for r in expression.atoms(sp.Rational)), default=1)


def _validate_power(base: sp.Expr, exponent: sp.Expr) -> None:
    for term in sp.Add.make_args(exponent):
        if term.is_number and (abs(term) > MAX_EXPONENT or _count_bits(base) * abs(term) > MAX_BITS):
            raise InputError(f"a power is too large; exponents go up to {MAX_EXPONENT:,}")


def _build_power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base is sp.E:
        return sp.exp(exponent, evaluate=not exponent.has(sp.log))
    _validate_power(base, exponent)
    if exponent.is_Rational and _count_bits(base) * math.log2(exponent.q) > 256:
        return base ** sp.Float(exponent, 30)  # an exact root would mean factorising large numbers
    return base**exponent


def _require_finite_subexpressions(expression: sp.Expr) -> sp.Expr:
    """Validate the numbers that sympy's automatic rewriting creates, as for a power of a Piecewise."""
    if expression.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
        raise InputError("a part of the expression is not a finite real number")
    for part in expression.atoms(sp.Rational, sp.exp):
        _require_finite(part)
    return expression


def _require_finite(expression: sp.Expr) -> sp.Expr:
    if expression.is_Rational and _count_bits(expression) > MAX_BITS:
        raise InputError("a number has too many digits")
    if expression.is_number:
        value = expression.evalf(15)
        if not (value.is_Number and value.is_finite):
            raise InputError("a part of the expression is not a finite real number")
        if abs(value) > MAX_MAGNITUDE:
            raise InputError(f"a number is too large; the limit is {MAX_MAGNITUDE:g}")
    return expression
