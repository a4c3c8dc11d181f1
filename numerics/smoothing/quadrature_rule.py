"""The nodes at which smoothed curves are evaluated, and their integration weights."""

from dataclasses import dataclass

import numpy as np

from theory.core.arrays import Array


@dataclass(frozen=True)
class QuadratureRule:
    """A rule ∫f ≈ Σ weights · f(t).

    Attributes
    ----------
    t : ndarray of shape (Q,)
        The nodes, in increasing order.
    weights : ndarray of shape (Q,)
        The non-negative weight of each node.

    Examples
    --------
    >>> import numpy as np
    >>> rule = QuadratureRule(t=np.array([0.0, 0.5, 1.0]), weights=np.array([0.25, 0.5, 0.25]))
    >>> float(rule.weights @ rule.t)
    0.5
    """

    t: Array
    weights: Array

    def to_coordinates(self, values: Array) -> Array:
        """Scale curves (on the last axis) so that dot products are integrals."""
        return values * np.sqrt(self.weights)
