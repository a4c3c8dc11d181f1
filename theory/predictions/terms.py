"""The terms of the error's expansions, from which the names and the layout of all constants follow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from theory.model.definition import CLASSES, Model


@dataclass(frozen=True)
class ExpansionTerm:
    """One term of an expansion of err_k: a constant times its order.

    Attributes
    ----------
    name : str
        The attribute of `Constants` and of `Measurement` that holds the constant.
    shape : tuple of int
        (2,) if the constant is indexed by the class k, and (2, 2) if also by the training class j.
    order : callable
        Maps (model, h, h1) to the factor that multiplies the constant; to a list by j if `shape` is (2, 2).
    label_format : str
        The format of one constant's name, with a field for each index.
    """

    name: str
    shape: tuple[int, ...]
    order: Callable[[Model, float, float], float | list[float]]
    label_format: str

    @property
    def labels(self) -> dict[str, tuple[int, ...]]:
        """The index of each constant by its name, such as {"c_01": (0,), "c_11": (1,)}."""
        return {self.label_format.format(*index): index for index in np.ndindex(self.shape)}


def _compute_covariance_orders(model: Model, h1: float) -> list[float]:
    """Return (1 − 1/n_j)/(m_j h1) by j, where m_j = ν_j/n_j."""
    return [(model.curves[j] - 1) / model.nus[j] / h1 for j in CLASSES]


LIMIT = ExpansionTerm("limit", (2,), lambda model, h, h1: 1.0, "limit_{}")
C = ExpansionTerm("c", (2,), lambda model, h, h1: h**2, "c_{}")
C1 = ExpansionTerm("c1", (2,), lambda model, h, h1: h1**2, "c_{}1")
D = ExpansionTerm("d", (2, 2), lambda model, h, h1: [1 / (nu * h1) for nu in model.nus], "d_{}{}")
E = ExpansionTerm("e", (2,), lambda model, h, h1: 1 / (model.design.points * h), "e_{}")
F = ExpansionTerm("F", (2, 2), lambda model, h, h1: _compute_covariance_orders(model, h1), "F_{}{}")
# These two do not depend on the bandwidths. (3.8) leaves them to its remainder.
U = ExpansionTerm("u", (2,), lambda model, h, h1: 1 / model.design.points, "u_{}")
U_J = ExpansionTerm("u_j", (2, 2), lambda model, h, h1: _compute_covariance_orders(model, 1), "u_{}{}")
