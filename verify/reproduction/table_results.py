"""A table of the paper, computed again."""

from dataclasses import dataclass

from verify.reproduction.protocols import StudyProtocol
from verify.reproduction.samples import Spectra

TOLERANCE = 3.0
"""Percentage points within which a cell counts as reproduced: about four standard errors of a gap at B = 200."""


@dataclass(frozen=True)
class Cell:
    """One cell of a table.

    Attributes
    ----------
    table : int
        The number of the table.
    case, noise, n_train
        The case ("A" to "F", or "ovarian"), the noise version and the number of training curves.
    classifier : {"cent", "cent_sc", "qda"}
        The paper's name of the classifier.
    smoothing : {"CV", "PI", "NS"}
        Cross-validated, plug-in, or no smoothing.
    percent_correct, se : float
        The mean accuracy over the replicates, and its standard error.
    paper : float
        The published accuracy.
    gap : float
        `percent_correct` minus `paper`.
    reproduced : bool
        Whether the gap is within `TOLERANCE`.
    """

    table: int
    case: str
    noise: int
    n_train: int
    classifier: str
    smoothing: str
    percent_correct: float
    se: float
    paper: float
    gap: float
    reproduced: bool


@dataclass(frozen=True)
class Choices:
    """What cross-validation selected in one setting.

    Attributes
    ----------
    case, noise, n_train
        The case ("A" to "F", or "ovarian"), the noise version and the number of training curves.
    classifier : {"cent", "cent_sc", "qda"}
        The paper's name of the classifier.
    gamma, gamma_se, gamma1, gamma1_se : float
        The mean factors of the plug-in bandwidth for h and h1 (0 is no smoothing), and their standard errors.
    components : int or None
        The mode of QDA's p.
    plug_in : float
        The typical bandwidth that the factors multiply: the mean of the replicates' medians.
    """

    case: str
    noise: int
    n_train: int
    classifier: str
    gamma: float
    gamma_se: float
    gamma1: float
    gamma1_se: float
    components: int | None
    plug_in: float


@dataclass(frozen=True)
class Direction:
    """Whether the expansion predicts the direction in which cross-validation moves one factor from 1.

    Attributes
    ----------
    case, classifier : str
        As in `Cell`.
    factor : {"gamma", "gamma1"}
        The factor for h or for h1.
    moved, predicted : tuple
        −1 (down), 0 or +1 (up) in each setting, in the order of the table. None where there are no constants.
    verdict : str
        "explained", "partly explained", "not explained", "no clear move" or "no constants".
    reason : str
        Why there are no constants, or "".
    """

    case: str
    classifier: str
    factor: str
    moved: tuple[int, ...]
    predicted: tuple[int | None, ...]
    verdict: str
    reason: str


@dataclass(frozen=True)
class Reproduction:
    """The result of `reproduce_table`.

    Attributes
    ----------
    table, replicates, seed : int
        The arguments of the run.
    reading : StudyProtocol
        The settings that the paper does not state.
    cells : tuple of Cell
        The cells, in the paper's order.
    choices : tuple of Choices
        What cross-validation selected.
    directions : tuple of Direction
        Whether the expansion explains those selections; empty for Table 3.
    fallback : float
        The fraction of the curves for which the direct plug-in rule was undefined.
    spectra : Spectra or None
        The data of Table 3.
    """

    table: int
    reading: StudyProtocol
    replicates: int
    seed: int
    cells: tuple[Cell, ...]
    choices: tuple[Choices, ...]
    directions: tuple[Direction, ...]
    fallback: float
    spectra: Spectra | None = None

    @property
    def misses(self) -> list[Cell]:
        """The cells that do not reproduce, the worst first."""
        return sorted((cell for cell in self.cells if not cell.reproduced), key=lambda cell: -abs(cell.gap))
