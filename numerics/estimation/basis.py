"""The functions in which means, covariances and the density are expanded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from theory.core.arrays import Array
from theory.integration.quadrature import build_gauss_rule

UNIT_NODES, UNIT_WEIGHTS = build_gauss_rule(np.linspace(0, 1, 33), 12)


@dataclass(frozen=True)
class Basis:
    """The first `size` of 1, x, x², cos πx, cos 2πx, ..., made orthonormal over x = (t − start)/length in [0, 1].

    The two powers allow nonzero slopes at the ends, without which a cosine series has a biased curvature.
    Unlike a spline, the sum is a short formula that a model file can hold.
    """

    start: float
    end: float
    size: int

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def _frequencies(self) -> Array:
        return np.pi * np.arange(1, max(self.size - 2, 1), dtype=float)

    def _evaluate_terms(self, x: Array) -> Array:
        return np.column_stack([np.ones_like(x), x, x**2, np.cos(np.outer(x, self._frequencies))])[:, : self.size]

    @cached_property
    def _term_coefficients(self) -> Array:
        weighted = np.sqrt(UNIT_WEIGHTS)[:, None] * self._evaluate_terms(UNIT_NODES)
        upper_factor = np.linalg.qr(weighted).R
        return solve_triangular(upper_factor, np.diag(np.sign(upper_factor.diagonal())))

    def __call__(self, t: Array) -> Array:
        """Return the values (len(t), size)."""
        return self._evaluate_terms((t - self.start) / self.length) @ self._term_coefficients

    @cached_property
    def curvature(self) -> Array:
        """The matrix of ∫ b_i b_j″ dt."""
        terms = self._evaluate_terms(UNIT_NODES)
        second_derivatives = terms * np.concatenate([np.zeros(3), -(self._frequencies**2)])[: self.size]
        second_derivatives[:, 2:3] = 2
        return (
            self._term_coefficients.T
            @ (terms.T * UNIT_WEIGHTS)
            @ second_derivatives
            @ self._term_coefficients
            / self.length
        )

    def format_formula(self, coefficients: Array) -> str:
        """Return Σ coefficients · b as an expression in t."""
        shifted = f"(t {'+' if self.start < 0 else '-'} {abs(self.start)!r})" if self.start else "t"
        x = f"{shifted}/{self.length:.15g}"
        terms = ["", f"*{x}", f"*({x})^2", *(f"*cos({k}*pi*{x})" for k in range(1, self.size - 2))]
        weights = self._term_coefficients @ coefficients
        return " + ".join(f"{w:.12g}{term}" for w, term in zip(weights, terms, strict=False)).replace("+ -", "- ")
