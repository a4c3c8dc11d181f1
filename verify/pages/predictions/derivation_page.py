"""The derivation of Theorem 1 and its differences from the printed theorem, for reading, as LaTeX and as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy as sp

from reports.document import Block, Formula, Heading, StatusText
from reports.renderers.equations import Equation, EquationWriter, rewrite_as_normal
from reports.renderers.latex import escape_latex
from reports.renderers.mathematics import format_latex
from theory.model.definition import CLASSES
from theory.predictions.centroid.formulas import CORRECTED, PRINTED
from theory.predictions.closed_form.derivation import build_general_integrals, derive, derive_smoother_moments
from theory.predictions.closed_form.discrepancies import TermComparison, build_symbolic_terms, compare_with_derivation
from verify.pages.predictions.closed_forms_latex import CITATION, PREAMBLE, format_series
from verify.pages.predictions.constants_page import SOURCE_NOTE


@dataclass(frozen=True)
class _Line:
    text: str
    latex: str
    right: sp.Expr


@cache
def _build_notation() -> tuple[dict[sp.Expr, sp.Symbol], dict[sp.Symbol, str]]:
    """Return a short symbol for each integral, and the LaTeX of each symbol."""
    integrals = build_general_integrals()
    notations = {
        integrals.separation: ("(δ, δ)", r"(\delta, \delta)"),
        integrals.inverse_density: ("∫(1/f_X)", r"\int f_X^{-1}"),
        integrals.weighted_separation: ("∫(δ²/f_X)", r"\int \delta^2 f_X^{-1}"),
    }
    for k in CLASSES:
        notations[integrals.spread[k]] = f"(δ, G_{k} δ)", rf"(\delta, G_{{{k}}} \delta)"
        notations[integrals.mean_curvature[k]] = f"(δ, μ_{k}″)", rf"(\delta, \mu_{{{k}}}'')"
        notations[integrals.new_curvature[k]] = f"(δ, (G_{k} δ)″)", rf"(\delta, (G_{{{k}}} \delta)'')"
        notations[integrals.training_curvature[k]] = f"(δ″, G_{k} δ)", rf"(\delta'', G_{{{k}}} \delta)"
    # sympy prints symbols in name order; the prefix "~" sorts these last.
    symbols = {integral: sp.Symbol("~" + text) for integral, (text, _) in notations.items()}
    return symbols, {symbols[integral]: tex for integral, (_, tex) in notations.items()}


def _format_expression_text(expression: sp.Expr) -> str:
    return str(expression.xreplace(_build_notation()[0])).replace("~", "")


def _format_expression_latex(expression: sp.Expr) -> str:
    return format_latex(expression.xreplace(_build_notation()[0]), _build_notation()[1])


def _format_name(name: str) -> str:
    symbol, _, power = name.partition("^")
    return format_latex(sp.Symbol(symbol)) + (f"^{power}" if power else "")


def _build_named_line(name: str, right: sp.Expr, note: str = "") -> _Line:
    tex = _format_name(name)
    return _Line(f"{name} ({note})", rf"{tex}\ \text{{({note})}}", right) if note else _Line(name, tex, right)


def _build_sections() -> dict[str, list[_Line]]:
    moments = derive_smoother_moments()
    sections = {
        "The smoother (2.3) at an inner point": [
            _Line("bias", r"\text{bias}", moments.bias),
            _Line("variance, for unit noise", r"\text{variance}/\sigma^2", moments.variance),
        ]
    }
    for k in CLASSES:
        derivation = derive(k)
        sections[f"Class {k}: (A.6) and (A.7) expanded"] = [
            _Line(f"E beta_{k} - b_{k}", rf"E\hat\beta_{k} - b_{k}", derivation.mean_shift),
            _Line(f"var beta_{k}", rf"\mathrm{{var}}\,\hat\beta_{k}", derivation.variance_of_mean),
            _Line(f"var S - tau_{k}^2", rf"\hat\sigma_{k}^2 - \tau_{k}^2", derivation.variance_shift),
        ]
        sections[f"Class {k}: the constants, from (A.5)"] = [
            _build_named_line(*x) for x in build_symbolic_terms(derivation.terms, k).items()
        ]
    sections["Where the printed theorem differs"] = [
        line
        for x in compare_with_derivation(PRINTED)
        if not x.agrees
        for line in (
            _build_named_line(x.name, x.stated, "printed"),
            _build_named_line(x.name, x.difference, "derived - printed"),
        )
    ]
    return sections


def _matches_derivation() -> bool:
    """Return True if the corrected formulas, which the other commands use, equal the derived ones."""
    return all(x.agrees for x in compare_with_derivation(CORRECTED))


def build_derivation_blocks() -> list[Block]:
    blocks: list[Block] = ["δ = μ_1 − μ_0, (p, q) = ∫pq, and G_k acts as an operator. u_k is the coefficient of 1/m."]
    for heading, lines in _build_sections().items():
        blocks.append(Heading(heading))
        blocks += [
            Formula(
                f"{x.latex} = {_format_expression_latex(x.right)}", f"{x.text} = {_format_expression_text(x.right)}"
            )
            for x in lines
        ]
    agreeing_names = ", ".join(x.name for x in compare_with_derivation(PRINTED) if x.agrees)
    verdict = StatusText("The corrected formulas that smoothcheck uses equal the derived ones.", "good")
    if not _matches_derivation():
        verdict = StatusText("The corrected formulas that smoothcheck uses differ from the derived ones.", "bad")
    return [*blocks, f"In terms of τ_k, these agree with the printed ones: {agreeing_names}.", SOURCE_NOTE, verdict]


def format_derivation_latex() -> str:
    """Return the derivation for a general class k, as text for the body of a LaTeX document."""
    symbols, names = _build_notation()
    writer = EquationWriter(names)

    def format_classes(by_class: Sequence[Mapping[str, sp.Expr]]) -> str:
        """The mappings give the right side for each left side, in class 0 and in class 1."""
        sides = [
            [Equation(left, _rewrite_density(right, k).xreplace(symbols)) for left, right in equations.items()]
            for k, equations in enumerate(by_class)
        ]
        merged: list[Equation] = []
        for first, second in zip(*sides, strict=True):
            merged += writer.merge_classes(first, second, "k")
            if merged[-1].left == "d_{k1}":
                merged[-2:] = writer.merge_classes(merged[-2], merged[-1], "j")
        return writer.format_block(merged)

    moments = derive_smoother_moments()
    moment_equations = [Equation(r"\text{bias}", moments.bias), Equation(r"\text{variance}/\sigma^2", moments.variance)]
    shifts = [
        {
            rf"E\hat\beta_{{{k}}} - b_{{{k}}}": derive(k).mean_shift,
            rf"\operatorname{{var}} \hat\beta_{{{k}}}": derive(k).variance_of_mean,
            rf"\hat\sigma_{{{k}}}^2 - \tau_{{{k}}}^2": derive(k).variance_shift,
        }
        for k in CLASSES
    ]
    constants = [
        {_format_name(name): x for name, x in build_symbolic_terms(derive(k).terms, k).items()} for k in CLASSES
    ]
    comparisons = compare_with_derivation(PRINTED)
    by_class = comparisons[: len(comparisons) // 2], comparisons[len(comparisons) // 2 :]
    printed = [{_format_name(x.name): x.stated for x in terms if not x.agrees} for terms in by_class]
    series = [r"\mathrm{err}_{k0}", "c_{k} h^{2}", "c_{k1} h_{1}^{2}", r"\sum_{j=0}^{1} \frac{d_{kj}}{\nu_{j} h_{1}}"]
    parts = [
        PREAMBLE,
        rf"Equation numbers refer to {CITATION}. Write $\delta = \mu_1 - \mu_0$, $(p, q) = \int p q$,",
        r"$\kappa = \int K^2$ and $\kappa_2 = \int u^2 K$, and let $G_k$ act as an integral operator.",
        r"At an inner point $t$, the smoother (2.3) of $m$ observations of $g$ with noise of variance $\sigma^2$ has,",
        "to leading order,",
        writer.format_block(moment_equations),
        r"Given the training sample, a new curve of class $k \in \{0, 1\}$ is misclassified with probability",
        r"$\Phi\{(-1)^k \hat\beta_k / \hat\sigma_k\}$, by (A.5). Here $\Phi$ is the standard normal distribution",
        r"function, with density $\phi$. Expanding (A.6) and (A.7) gives, to leading order,",
        format_classes(shifts),
        r"A Taylor expansion of $\Phi$ about $(-1)^k b_k / \tau_k$ then gives",
        format_series(r"\mathrm{err}_{k}", [*series, r"\frac{u_{k}}{m}"], end=","),
        r"where $\mathrm{err}_{k0}$ is the error without noise or smoothing, and",
        format_classes(constants),
        r"This requires $\tau_k > 0$, and $f_X$ bounded away from zero. Theorem~1 as printed has instead",
        format_classes(printed),
        escape_latex(SOURCE_NOTE).replace("'As printed'", "``As printed''"),
    ]
    return "\n".join(parts)


def _rewrite_density(expression: sp.Expr, k: int) -> sp.Expr:
    return rewrite_as_normal(expression, sp.Symbol(f"b_{k}", real=True) / sp.Symbol(f"tau_{k}", positive=True))


def serialize_derivation() -> dict[str, Any]:
    def serialize_term(x: TermComparison) -> dict[str, Any]:
        sides = {"derived": x.derived, "printed": x.stated, "difference": x.difference}
        return {"name": x.name, "agrees": x.agrees} | {key: str(side) for key, side in sides.items()}

    return {
        "passed": _matches_derivation(),
        "terms": [serialize_term(x) for x in compare_with_derivation(PRINTED)],
        "latex": format_derivation_latex(),
    }
