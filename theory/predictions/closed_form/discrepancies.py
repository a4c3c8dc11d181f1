"""The derived constants beside those of a variant of Theorem 1, term by term."""

from dataclasses import dataclass

import sympy as sp

from theory.model.definition import CLASSES
from theory.predictions.centroid.formulas import PRINTED, ClassTerms, FormulaVariant, compute_class_terms
from theory.predictions.closed_form.derivation import build_general_integrals, derive
from theory.symbolic.simplification import factor_expression


@dataclass(frozen=True)
class TermComparison:
    """Each side is written in its own symbols b_k, τ_k and α_k, so that a wrong τ_k shows once and not everywhere."""

    name: str
    derived: sp.Expr
    stated: sp.Expr

    @property
    def difference(self) -> sp.Expr:
        return factor_expression(sp.expand(self.derived - self.stated))

    @property
    def agrees(self) -> bool:
        return self.difference == 0


def compare_with_derivation(variant: FormulaVariant = PRINTED) -> list[TermComparison]:
    """For b_k, τ_k², α_k, c_k, c_k1 and d_kj. Under `CORRECTED`, all agree. The paper states no u_k."""
    comparisons = []
    for k in CLASSES:
        derived, stated = (
            build_symbolic_terms(x, k)
            for x in (derive(k).terms, compute_class_terms(build_general_integrals(), k, sp, variant))
        )
        comparisons += [TermComparison(name, derived[name], stated[name]) for name in derived if name != f"u_{k}"]
    return comparisons


def build_symbolic_terms(terms: ClassTerms[sp.Expr], k: int) -> dict[str, sp.Expr]:
    """The constants of class k by name, with the symbols b_k, τ_k and α_k replacing their integrals."""
    b, alpha = sp.symbols(f"b_{k} alpha_{k}", real=True)
    tau = sp.Symbol(f"tau_{k}", positive=True)
    names = {}
    for symbol, value in ((b, terms.b), (tau**2, terms.tau**2)):
        factor, integral = value.as_independent(sp.Integral, as_Add=False)
        names[integral] = symbol / factor
    constants = {
        f"c_{k}": terms.c,
        f"c_{k}1": terms.c1,
        f"d_{k}0": terms.d[0],
        f"d_{k}1": terms.d[1],
        f"u_{k}": terms.u,
    }
    return {
        f"b_{k}": terms.b,
        f"tau_{k}^2": terms.tau**2,
        f"alpha_{k}": terms.alpha.xreplace(names),
        **{
            name: alpha * sp.factor_terms(sp.expand((x / terms.alpha).xreplace(names))) for name, x in constants.items()
        },
    }
