"""Systems of equations as LaTeX: one equation for both classes where they allow it, broken to the width of a page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import sympy as sp

from reports.renderers.mathematics import format_latex

NORMAL_CDF = sp.Function("Phi")
NORMAL_DENSITY = sp.Function("phi")

_LINE_WIDTH = 50
"""Characters of mathematics that fit right of the equals sign, at the 345 pt of LaTeX's article class."""
_MAX_EXCHANGED_PAIRS = 3
_MAX_EXPANDED_OPERATIONS = 60


@dataclass(frozen=True)
class Equation:
    """left = sign · right, followed by `suffix`.

    Attributes
    ----------
    left : str
        The LaTeX of the left side; empty to continue the equation above.
    right : sympy.Expr
        The right side.
    sign : str
        The LaTeX of a factor such as (−1)^k.
    suffix : str
        LaTeX that follows the right side, such as its numerical value.
    relation : str
        The LaTeX of the sign between the sides.
    """

    left: str
    right: sp.Expr
    sign: str = ""
    suffix: str = ""
    relation: str = "="


def rewrite_as_normal(expression: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Return the expression with Φ(−z) and φ(z) in the place of their forms in erfc and exp."""
    density = sp.sqrt(2 * sp.pi) * NORMAL_DENSITY(z)
    return expression.xreplace({sp.erfc(z / sp.sqrt(2)): 2 * NORMAL_CDF(-z), sp.exp(-(z**2) / 2): density})


class EquationWriter:
    """Typesets equations. `names` gives some symbols their own LaTeX.

    Examples
    --------
    >>> writer = EquationWriter({})
    >>> x_0, x_1 = sp.symbols("x_0 x_1")
    >>> print(writer.format_block(writer.merge_classes(Equation("y_{0}", x_0), Equation("y_{1}", -x_1), "k")))
    \\begin{align*}
    y_{k} &= (-1)^{k} x_{k}.
    \\end{align*}
    """

    def __init__(self, names: Mapping[sp.Symbol, str]) -> None:
        self.names = dict(names)

    def format_expression(self, expression: sp.Basic) -> str:
        return format_latex(expression, self.names)

    def merge_classes(self, first: Equation, second: Equation, index: str) -> list[Equation]:
        """Return one equation in `index` that is `first` at 0 and `second` at 1, or both if there is none."""
        left = _merge_names(first.left, second.left, index)
        if left is None or replace(first, left=second.left, right=second.right) != second:
            return [first, second]
        for general, other in self._generate_candidates(first.right, second.right, index):
            if _are_equal(general, other):
                return [replace(first, left=left, right=general)]
            if _are_equal(general, -other):
                is_negative = general.could_extract_minus_sign()
                sign = f"(-1)^{{{index}+1}}" if is_negative else f"(-1)^{{{index}}}"
                return [replace(first, left=left, right=-general if is_negative else general, sign=first.sign + sign)]
        return [first, second]

    def _generate_candidates(self, first: sp.Expr, second: sp.Expr, index: str) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """Yield both sides with some pairs of symbols x_0, x_1 renamed to x_k and x_(1−k)."""
        names = {x: self.format_expression(x) for x in sorted(first.free_symbols | second.free_symbols, key=str)}
        pairs = [(x, y) for x in names for y in names if _merge_names(names[x], names[y], index, whole=True)]
        shared = first.free_symbols & second.free_symbols
        optional, required = sp.sift(pairs, lambda pair: not shared.isdisjoint(pair), binary=True)
        for count in range(min(len(optional), _MAX_EXCHANGED_PAIRS) + 1):
            for chosen in combinations(optional, count):
                in_first, in_second = {}, {}
                for x, y in (*required, *chosen):
                    in_first[x] = in_second[y] = self._create_indexed_symbol(x, y, index)
                    in_first[y] = in_second[x] = self._create_indexed_symbol(x, y, f"1-{index}")
                yield first.xreplace(in_first), second.xreplace(in_second)

    def _create_indexed_symbol(self, first: sp.Symbol, second: sp.Symbol, index: str) -> sp.Symbol:
        symbol = sp.Symbol(f"{first.name} {index}", **first.assumptions0)
        self.names[symbol] = str(_merge_names(self.format_expression(first), self.format_expression(second), index))
        return symbol

    def format_block(self, equations: Sequence[Equation], end: str = ".") -> str:
        """Return an align* environment of amsmath, punctuated as part of a sentence that goes on with `end`."""
        lines: list[str] = []
        for equation in equations:
            if lines and equation.left:
                lines[-1] += ","
            rows = [""]
            for piece in self._split_equation(equation):
                if rows[-1] and _estimate_width(rows[-1] + piece) > _LINE_WIDTH:
                    rows.append("")
                rows[-1] += " " + piece
            lines.append(f"{equation.left} &{equation.relation}{rows[0]}")
            lines += [rf"  &\quad {{}}{row}" for row in rows[1:]]
        body = " \\\\\n".join(lines)
        return f"\\begin{{align*}}\n{body}{end}\n\\end{{align*}}"

    def _split_equation(self, equation: Equation) -> list[str]:
        right = equation.right
        pieces = self._split_bracketed(right) if equation.sign and right.is_Add else self._split_expression(right)
        if equation.sign:
            pieces[0] = equation.sign if right == 1 else f"{equation.sign} {pieces[0]}"
        return [*pieces, equation.suffix] if equation.suffix else pieces

    def _is_short(self, expression: sp.Expr) -> bool:
        return _estimate_width(self.format_expression(expression)) <= _LINE_WIDTH - 6

    def _split_expression(self, expression: sp.Expr) -> list[str]:
        """Return its LaTeX in pieces, between which a line may break."""
        if self._is_short(expression):
            return [self.format_expression(expression)]
        if isinstance(expression, sp.Integral):
            return self._split_integral(expression)
        if expression.is_Add:
            pieces, *others = map(self._split_expression, expression.as_ordered_terms())
            for head, *tail in others:
                pieces += [head if head.startswith("-") else f"+ {head}", *tail]
            return pieces
        if expression.is_Mul:
            return self._split_product(expression)
        if expression.is_Pow:
            pieces = self._split_bracketed(expression.base)
            exponent = str(expression.exp) if expression.exp.is_Rational else self.format_expression(expression.exp)
            return [*pieces[:-1], f"{pieces[-1]}^{{{exponent}}}"]
        if isinstance(expression, sp.Function) and len(expression.args) == 1:
            head, *tail = self._split_bracketed(expression.args[0])
            return [rf"\operatorname{{{type(expression).__name__}}}{head}", *tail]
        return [self.format_expression(expression)]

    def _split_integral(self, integral: sp.Integral) -> list[str]:
        limits = [map(self.format_expression, ends) for _, *ends in reversed(integral.limits)]
        signs = "".join(rf"\int_{{{low}}}^{{{high}}}" for low, high in limits)
        head, *tail = self._split_factor(integral.function)
        return [f"{signs} {head}", *tail, *(rf"\, d{x}" for x in integral.variables)]

    def _split_product(self, product: sp.Expr) -> list[str]:
        """As many factors as fit stay together, and each of the others follows a multiplication sign."""
        leading = sp.S.One
        others = []
        for factor in sorted(product.args, key=lambda x: len(self.format_expression(x))):
            if self._is_short(leading * factor) and not (factor.is_Add and leading.is_Number):
                leading *= factor
            else:
                others.append(factor)
        pieces = [] if abs(leading) == 1 else self._split_factor(leading)
        for factor in others:
            head, *tail = self._split_factor(factor)
            pieces += [rf"\times {head}" if pieces else head, *tail]
        return [f"- {pieces[0]}", *pieces[1:]] if leading == -1 else pieces

    def _split_factor(self, factor: sp.Expr) -> list[str]:
        return self._split_bracketed(factor) if factor.is_Add else self._split_expression(factor)

    def _split_bracketed(self, expression: sp.Expr) -> list[str]:
        pieces = self._split_expression(expression)
        pieces[0] = r"\biggl(" + pieces[0]
        pieces[-1] += r"\biggr)"
        return pieces


def _merge_names(first: str, second: str, index: str, *, whole: bool = False) -> str | None:
    """Return x_{k} for x_{0} and x_{1}, else None. With `whole`, the digit must be the whole subscript."""
    if len(first) != len(second) or {pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]} != {
        ("0", "1")
    }:
        return None
    merged = "".join(x if x == y else "\0" for x, y in zip(first, second, strict=True))
    if whole and re.search(r"(?<!_\{)\0|\0\d", merged):
        return None
    return merged.replace("\0", index)


def _are_equal(first: sp.Expr, second: sp.Expr) -> bool:
    if first == second:
        return True
    is_small = sp.count_ops(first) + sp.count_ops(second) <= _MAX_EXPANDED_OPERATIONS
    return first.free_symbols == second.free_symbols and is_small and sp.expand(first - second) == 0


def _estimate_width(source: str) -> float:
    """Estimate the typeset width of LaTeX mathematics, in widths of a digit."""
    source = re.sub(r"\\(left|right|limits|mathrm|operatorname|text|bar|tilde|hat|bigg[lr])(?![a-z])|\s", "", source)
    source = re.sub(r"\\(sin|cos|tan|log|exp|int)", "xxx", source)
    source = re.sub(r"\\(?!frac)[A-Za-z]+|[-+]", "xx", source)
    replacements = (
        (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", lambda match: "x" + max(match[1], match[2], key=len)),
        (r"[_^]\{([^{}]*)\}", lambda match: "x" * round(0.75 * len(match[1]))),
        (r"(?<!frac)(?<![_^}])\{([^{}]*)\}", lambda match: match[1]),
    )
    previous = None
    while source != previous:
        previous = source
        for pattern, replacement in replacements:
            source = re.sub(pattern, replacement, source)
    return len(re.sub(r"\\frac|[{}^_\\]", "", source))
