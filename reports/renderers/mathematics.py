"""Sympy expressions as LaTeX."""

import re
import unicodedata
from collections.abc import Mapping

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter

_GREEK_LETTERS = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "varepsilon", "zeta", "eta", "theta", "vartheta"),
    *("iota", "kappa", "lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau"),
    *("upsilon", "phi", "varphi", "chi", "psi", "omega", "Gamma", "Delta", "Theta", "Lambda"),
    *("Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega", "ell"),
}
_ACCENTED = re.compile(r"(\w+)(bar|tilde)")


class _Printer(LatexPrinter):
    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        return self._settings["symbol_names"].get(expr) or _format_name(expr.name)

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        if isinstance(expr.expr, AppliedUndef) and len(expr.expr.args) == 1:
            return self._print(expr.expr).replace(r"{\left(", "'" * expr.derivative_count + r"{\left(", 1)
        return super()._print_Derivative(expr)

    def _print_Exp1(self, expr: sp.Expr, exp: str | None = None) -> str:
        """Upright, as a parameter may be called e."""
        return r"\mathrm{e}"

    def _print_ExpBase(self, expr: sp.Expr, exp: str | None = None) -> str:
        argument = expr.args[0]
        source = self._print(argument)
        source = rf"\exp\left({source}\right)" if r"\frac" in source else rf"\mathrm{{e}}^{{{source}}}"
        return self._do_exponent(source, exp)


def _format_name(name: str) -> str:
    """A parameter's name is a user's text: it is a letter with a subscript, or else upright as it was typed."""
    name = "".join(map(_transliterate_letter, name))
    parts = re.fullmatch(r"([A-Za-z]+)(?:_?(\d+)|_([A-Za-z][A-Za-z\d]*))?", name)
    if parts is None or (parts[3] and len(parts[3]) > 1 and not _is_letter(parts[1])):
        return r"\mathrm{" + name.replace("_", r"\_") + "}"
    index = parts[2] or (parts[3] and _format_word(parts[3]))
    return f"{_format_word(parts[1])}_{{{index}}}" if index else _format_word(parts[1])


def _is_letter(word: str) -> bool:
    return len(word) == 1 or word in _GREEK_LETTERS


def _format_word(word: str) -> str:
    """sympy's own `translate` takes the end of any word for a modifier, as in lo-cal, te-rm and t-hat."""
    if _is_letter(word):
        return word if len(word) == 1 else f"\\{word}"
    if (parts := _ACCENTED.fullmatch(word)) and _is_letter(parts[1].removesuffix("bar")):
        return f"\\{parts[2]}{{{_format_word(parts[1])}}}"
    return rf"\mathrm{{{word}}}"


def format_latex_verbatim(name: str) -> str:
    """Return a name in typewriter type, for mathematics mode."""
    return r"\mathtt{" + "".join(map(_transliterate_letter, name)).replace("_", r"\_") + "}"


def _transliterate_letter(letter: str) -> str:
    if letter.isascii():
        return letter
    words = unicodedata.name(letter, f"U{ord(letter):X}").replace("LAMDA", "LAMBDA").split()
    if words[0] == "GREEK":
        return words[-1].capitalize() if "CAPITAL" in words else words[-1].lower()
    return f"U{ord(letter):X}"


def format_latex(expression: sp.Basic, names: Mapping[sp.Symbol, str] | None = None, *, inline: bool = False) -> str:
    """`names` gives some symbols their own LaTeX. With `inline`, short fractions are written with a slash."""
    settings: dict[str, object] = {"symbol_names": dict(names or {}), "fold_short_frac": inline, "imaginary_unit": "ri"}
    symbols = expression.free_symbols.difference(names or ())
    if any(r"\mathrm" in _format_name(symbol.name) for symbol in symbols):  # adjacent words would read as one
        settings["mul_symbol"] = r" \, "
    return _Printer(settings).doprint(expression)


def format_latex_powers(text: str) -> str:
    """Text with each number such as 1.5e-07 written with a power of ten."""
    return re.sub(r"(\d)e\+?(-?)0*(\d+)", r"\1 \\cdot 10^{\2\3}", text)
