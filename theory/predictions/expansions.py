"""The `Expansion` interface, and its implementation for each of Theorems 1 to 3."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from theory.model.definition import Model
from theory.predictions.assumptions import Assumption, Scale, check_assumptions
from theory.predictions.centroid.constants import Constants, centroid_constants
from theory.predictions.quadratic.quadratic_constants import QuadraticConstants, qda_constants, scaled_constants
from theory.predictions.terms import C1, LIMIT, C, D, E, ExpansionTerm, F


class Expansion(ABC):
    """The expansion of one classifier's error in the bandwidths, for the local linear smoother and white noise.

    Attributes
    ----------
    terms : tuple of ExpansionTerm
        The terms whose constants are predicted, measured and compared.
    is_linear : bool
        Whether the statistic is linear in the new curve. Only then are there an exact error, closed forms and a
        refined expansion.
    variant_labels : mapping
        The label of each distinct version of the constants, by the value of `printed`.

    Examples
    --------
    >>> from theory import load_model
    >>> from theory.predictions.expansions import CentroidExpansion
    >>> expansion = CentroidExpansion()
    >>> [term.name for term in expansion.terms]
    ['limit', 'c', 'c1', 'd']
    >>> expansion.compute_constants(load_model("regime_i")).regime.name
    'i'
    """

    terms: ClassVar[tuple[ExpansionTerm, ...]]
    is_linear: ClassVar[bool] = False
    variant_labels: ClassVar[Mapping[bool, str]] = {False: "corrected", True: "as printed"}

    @abstractmethod
    def compute_constants(self, model: Model, *, printed: bool = False) -> Constants:
        """Return the constants of `terms`: corrected, or with `printed` as the paper has them."""

    @abstractmethod
    def check_assumptions(self, model: Model) -> tuple[Assumption, ...]:
        """Return the status of each assumption of the theorem."""


@dataclass(frozen=True)
class CentroidExpansion(Expansion):
    """Theorem 1."""

    terms = (LIMIT, C, C1, D)
    is_linear = True

    def compute_constants(self, model: Model, *, printed: bool = False) -> Constants:
        return centroid_constants(model, printed=printed)

    def check_assumptions(self, model: Model) -> tuple[Assumption, ...]:
        return check_assumptions(model, ("3.5", "3.6", "3.7"))


class QuadraticExpansion(Expansion):
    """The form that Theorems 2 and 3 share. The paper gives them no constants, so `printed` only sets e and F to 0."""

    terms = (LIMIT, C, C1, D, E, F)

    @abstractmethod
    def compute_constants(self, model: Model, *, printed: bool = False) -> QuadraticConstants: ...


@dataclass(frozen=True)
class ScaledCentroidExpansion(QuadraticExpansion):
    """Theorem 2. `scale` and `priors` are the classifier's."""

    scale: Scale = None
    priors: tuple[float, ...] | None = None

    def compute_constants(self, model: Model, *, printed: bool = False) -> QuadraticConstants:
        return scaled_constants(model, self.scale, priors=self.priors, printed=printed)

    def check_assumptions(self, model: Model) -> tuple[Assumption, ...]:
        return check_assumptions(model, ("3.5", "3.6", "3.12"), scale=self.scale)


@dataclass(frozen=True)
class QDAExpansion(QuadraticExpansion):
    """Theorem 3, in which e = F = 0. `components` and `priors` are the classifier's."""

    components: int
    priors: tuple[float, ...] | None = None
    variant_labels: ClassVar[Mapping[bool, str]] = {False: "Theorem 3"}

    def compute_constants(self, model: Model, *, printed: bool = False) -> QuadraticConstants:
        return qda_constants(model, self.components, priors=self.priors)

    def check_assumptions(self, model: Model) -> tuple[Assumption, ...]:
        return check_assumptions(model, ("3.5", "3.6", "3.7", "3.13"), components=self.components)
