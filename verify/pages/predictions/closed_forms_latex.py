"""The expansion and its exact constants as LaTeX, in sentences that can be pasted into a paper."""

from collections.abc import Iterable
from dataclasses import replace

import sympy as sp

from reports.renderers.equations import NORMAL_CDF, NORMAL_DENSITY, Equation, EquationWriter, rewrite_as_normal
from reports.renderers.latex import escape_latex
from reports.renderers.mathematics import format_latex, format_latex_verbatim
from theory.model.definition import CLASSES
from theory.predictions.closed_form.exact_constants import SymbolicConstants

PREAMBLE = "% Needs \\usepackage{amsmath}.\n\\allowdisplaybreaks"
CITATION = "Carroll, Delaigle and Hall (2013)"

_CLASS_CONSTANTS = ("b_{}", "tau_{}", "L_{}", "alpha_{}", "c_{}", "c_{}1", "d_{}0", "d_{}1", "u_{}")
_OVERALL_CONSTANTS = ("cbar", "cbar_1", "dbar")
_DIGITS = 6


def format_constants_latex(constants: SymbolicConstants) -> str:
    """Return the expansion, the constants and their conditions, as text for the body of a LaTeX document."""
    return _ConstantsText(constants).format()


def _join_with_and(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


class _ConstantsText:
    def __init__(self, constants: SymbolicConstants) -> None:
        self.constants = constants
        self.writer = EquationWriter(self._name_ambiguous_parameters())
        used = {self.writer.format_expression(x) for x in constants.parameters}
        subscripts = {name.partition("_")[2] for name in used}
        free_letters = [x for x in "kjilqrvwxyz" if x not in used and f"{{{x}}}" not in subscripts]
        self.k, self.j, *_ = *free_letters, "k'", "j'"

    def _name_ambiguous_parameters(self) -> dict[sp.Symbol, str]:
        """A parameter that would look like another symbol, as α0 looks like α_0, is typeset verbatim."""
        constants = self.constants
        reserved = (*constants.steps, *constants.symbols.values(), *constants.sizes, *sp.symbols("Phi phi"))
        used = set(map(format_latex, reserved))
        names = {}
        for parameter in constants.parameters:
            if format_latex(parameter) in used:
                names[parameter] = format_latex_verbatim(parameter.name)
            used.add(format_latex(parameter))
        return names

    def _format_symbol(self, name: str, index: str | None = None) -> str:
        """With `index`, that replaces the subscript."""
        source = self.writer.format_expression(self.constants.symbols[name])
        return source if index is None else f"{source.partition('_')[0]}_{{{index}}}"

    def _format_inline(self, expression: sp.Basic) -> str:
        return f"${format_latex(expression, self.writer.names, inline=True)}$"

    def format(self) -> str:
        constants = self.constants
        version = "as printed there" if constants.printed else "with its constants corrected"
        integrals = [equation for symbol in constants.integrals for equation in self._build_integral(symbol)]
        class_equations = self._build_class_constants()
        parts = [
            PREAMBLE,
            f"By Theorem~1 of {CITATION}, {version},",
            f"the centroid classifier misclassifies a new curve of class ${self.k} \\in \\{{0, 1\\}}$ with probability",
            self._format_class_expansion(),
            f"Here ${self._format_symbol('h')}$ smooths the new curve, ${self._format_symbol('h_1')}$ smooths the"
            " training curves,",
            self._describe_sizes(),
            f"The error without noise or smoothing, ${self._format_symbol('err_00', self.k + '0')}$, tends to"
            f" ${self._format_symbol('L_0', self.k)}$ as the training samples grow.",
            self._introduce_constants(class_equations),
            self.writer.format_block(class_equations, end="," if integrals else "."),
        ]
        if integrals:
            parts += ["where", self.writer.format_block(integrals)]
        parts += ["The overall error rate is", self._format_overall_expansion(), "where"]
        parts.append(self.writer.format_block([self._build_equation(constants.symbols[x]) for x in _OVERALL_CONSTANTS]))
        if others := [symbol for symbol in constants.steps if symbol not in self._get_described_symbols()]:
            parts += ["In addition,", self.writer.format_block([self._build_equation(x) for x in others])]
        return "\n".join([*parts, *self._describe_conditions()])

    def _get_described_symbols(self) -> set[sp.Symbol]:
        constants = self.constants
        names = [name.format(k) for name in (*_CLASS_CONSTANTS, "err_{}") for k in CLASSES]
        sizes = sp.Tuple(constants.m, *constants.nu, *(constants.steps[nu] for nu in constants.nu)).free_symbols
        return {constants.symbols[name] for name in (*names, *_OVERALL_CONSTANTS, "err")} | {
            *constants.integrals,
            *sizes,
        }

    def _build_equation(self, symbol: sp.Symbol) -> Equation:
        constants = self.constants
        left = self.writer.format_expression(symbol)
        if symbol in constants.numerical:
            return Equation(left, sp.Float(constants.numerical[symbol], _DIGITS), relation=r"\approx")
        right = constants.steps[symbol]
        for k in CLASSES:
            right = rewrite_as_normal(right, constants.symbols["b_1"] / constants.symbols[f"tau_{k}"])
        return Equation(left, right)

    def _build_integral(self, symbol: sp.Symbol) -> list[Equation]:
        form = self.constants.integrals[symbol]
        definition = Equation(self.writer.format_expression(symbol), form.integral)
        if form.is_closed:
            return [definition, Equation("", form.expression)]
        if form.integral.free_symbols:
            return [definition]
        return [replace(definition, suffix=rf"\approx {format_latex(sp.Float(form.value.value, _DIGITS))}")]

    def _build_class_constants(self) -> list[Equation]:
        merged = {}
        for name in _CLASS_CONSTANTS:
            first, second = (self._build_equation(self.constants.symbols[name.format(k)]) for k in CLASSES)
            merged[name] = self.writer.merge_classes(first, second, self.k)
        if len(merged["d_{}0"]) == len(merged["d_{}1"]):
            pairs = zip(merged["d_{}0"], merged.pop("d_{}1"), strict=True)
            merged["d_{}0"] = [equation for pair in pairs for equation in self.writer.merge_classes(*pair, self.j)]
        if self.constants.printed:  # the paper states no u_k
            del merged["u_{}"]
        return [equation for equations in merged.values() for equation in equations]

    def _introduce_constants(self, equations: list[Equation]) -> str:
        if not any(equation.right.has(NORMAL_CDF, NORMAL_DENSITY) for equation in equations):
            return "The constants are"
        return r"With $\Phi$ and $\phi$ the standard normal distribution function and density, the constants are"

    def _format_class_expansion(self) -> str:
        k = self.k
        j = self.j
        name = self._format_symbol
        m, nu = (self.writer.format_expression(x) for x in (self.constants.m, self.constants.nu[0]))
        terms = [
            name("err_00", f"{k}0"),
            f"{name('c_0', k)} {name('h')}^{{2}}",
            f"{name('c_01', f'{k}1')} {name('h_1')}^{{2}}",
            rf"\sum_{{{j}=0}}^{{1}} \frac{{{name('d_00', k + j)}}}{{{nu.partition('_')[0]}_{{{j}}} {name('h_1')}}}",
        ]
        if not self.constants.printed:
            terms.append(rf"\frac{{{name('u_0', k)}}}{{{m}}}")
        return format_series(name("err_0", k), terms, end=".")

    def _format_overall_expansion(self) -> str:
        name = self._format_symbol
        prior = self.constants.formula_inputs.prior
        baselines = [self.constants.symbols[f"err_{k}0"] for k in CLASSES]
        nu = self.writer.format_expression(self.constants.nu[0])
        terms = [
            *(self._format_weighted(prior[k], baselines[k]) for k in CLASSES),
            f"{name('cbar')} {name('h')}^{{2}}",
            f"{name('cbar_1')} {name('h_1')}^{{2}}",
            rf"\frac{{{name('dbar')}}}{{{nu} {name('h_1')}}}",
        ]
        return format_series(name("err"), terms, end=",")

    def _format_weighted(self, weight: sp.Expr, symbol: sp.Symbol) -> str:
        factor = self.writer.format_expression(weight)
        factor = rf"\left({factor}\right)" if weight.is_Add else factor
        return rf"{factor} \, {self.writer.format_expression(symbol)}"

    def _describe_sizes(self) -> str:
        constants = self.constants

        def format_size(symbol: sp.Symbol) -> str:
            definition = constants.steps.get(symbol)
            return self._format_inline(symbol if definition is None else sp.Eq(symbol, definition, evaluate=False))

        sentence = (
            f"a new curve has {format_size(constants.m)} points, the classes have"
            f" {_join_with_and(map(format_size, constants.n))} training curves,\n"
            f"and {_join_with_and(map(format_size, constants.nu))}."
        )
        for k in CLASSES:
            point_count = constants.steps[constants.nu[k]] / constants.n[k]
            if point_count != constants.m:
                sentence += (
                    f"\nThe numbers of points on the training curves of class {k} have the harmonic mean"
                    f" {format_size(point_count)}."
                )
        return sentence

    def _describe_conditions(self) -> list[str]:
        constants = self.constants
        sentences = []
        phrases = self._format_relations()
        phrases += [
            f"{self._format_inline(x.subject)} is {escape_latex(x.requirement)}" for x in constants.implicit_conditions
        ]
        if phrases:
            sentences.append(f"These formulas hold provided that {_join_with_and(phrases)}.")
        if constants.numerical and constants.parameters:
            values = (sp.Eq(*entry, evaluate=False) for entry in constants.parameters.items())
            sentences.append(f"The numerical values are for {_join_with_and(map(self._format_inline, values))} only.")
        return sentences

    def _format_relations(self) -> list[str]:
        """A lower and an upper bound on one parameter are joined, as in 0 < p < 1."""
        conditions = self.constants.conditions
        bounds = [x for x in conditions if x.is_Relational and x.lhs.is_Symbol and x.rhs.is_number]
        lower = {x.lhs: x for x in bounds if isinstance(x, sp.Gt | sp.Ge)}
        upper = {x.lhs: x for x in bounds if isinstance(x, sp.Lt | sp.Le) and x.lhs in lower}
        phrases = []
        for condition in conditions:
            if condition in upper.values():
                continue
            phrase = self._format_inline(condition)
            if condition in lower.values() and condition.lhs in upper:
                tail = self._format_inline(upper[condition.lhs]).removeprefix(self._format_inline(condition.lhs)[:-1])
                phrase = self._format_inline(condition.reversed)[:-1] + tail
            phrases.append(phrase)
        return phrases


def format_series(left: str, terms: Iterable[str], end: str) -> str:
    """Return the displayed equation left = terms + ⋯, followed by the punctuation `end`."""
    return f"\\begin{{equation*}}\n{left} = {' + '.join(terms)} + \\cdots{end}\n\\end{{equation*}}"
