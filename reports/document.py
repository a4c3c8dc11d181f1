"""A result laid out for reading, independent of the medium. All strings are plain text, except `Formula.latex`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

lazy from matplotlib.figure import Figure

from theory.core.estimates import Estimate

type Drawing = Callable[[Figure], None]
type Status = Literal["good", "bad", "unsure", "plain"]


@dataclass(frozen=True)
class StatusText:
    """Text that carries a verdict: a banner as a block, a coloured cell in a table."""

    text: str
    status: Status

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Heading:
    """A section heading.

    Parameters
    ----------
    text : str
        The heading, as plain text.

    Examples
    --------
    >>> Heading("Results").text
    'Results'
    """

    text: str


@dataclass(frozen=True)
class Formula:
    """A displayed formula.

    Parameters
    ----------
    latex : str
        Typeset without escaping, so it must not contain a user's text.
    text : str, optional
        The plain-text form, for a terminal and as alternative text. If empty, a terminal omits the formula.

    Examples
    --------
    >>> Formula(r"c_1 h_1^2", "c1 h1²").text
    'c1 h1²'
    """

    latex: str
    text: str = ""


@dataclass(frozen=True)
class Table:
    """A table of formatted cells.

    Parameters
    ----------
    header : sequence of str
        The column titles.
    rows : sequence of sequence of str
        The cells of each row. A `StatusText` cell is coloured.
    caption : str, optional
        The text below the table.
    text_columns : int, default 1
        The number of left-aligned leading columns. The others hold numbers and are right-aligned.

    Examples
    --------
    >>> table = Table(["h", "error"], [["0.1", "0.25"], ["0.2", "0.23"]], caption="Error rates")
    >>> len(table.rows)
    2
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | StatusText]]
    caption: str = ""
    text_columns: int = 1


@dataclass(frozen=True)
class Plot:
    """A figure, drawn when the report is written.

    Parameters
    ----------
    name : str
        The stem of the figure's file names.
    caption : str
        The text below the figure.
    draw : callable
        Draws on the empty `matplotlib.figure.Figure` that it receives.
    size : tuple of float, default (7.0, 3.0)
        The width and height in inches.

    Examples
    --------
    >>> plot = Plot("line", "A line.", lambda figure: figure.subplots().plot([0, 1]))
    >>> plot.size
    (7.0, 3.0)
    """

    name: str
    caption: str
    draw: Drawing
    size: tuple[float, float] = (7.0, 3.0)


type Block = str | StatusText | Heading | Formula | Table | Plot
"""A bare string is a paragraph."""


@dataclass(frozen=True)
class Document:
    """The content of a report, for `show` or `write_report`.

    Parameters
    ----------
    title : str
        The title, as plain text.
    blocks : sequence of str, Heading, Formula, Table or Plot
        The content, in order. A string is a paragraph.

    Examples
    --------
    >>> from reports import Heading
    >>> document = Document("Study", [Heading("Results"), "The error is 0.25."])
    >>> len(document.blocks)
    2
    """

    title: str
    blocks: Sequence[Block]


def format_number(value: float | Estimate, digits: int = 6) -> str:
    """Format the value to `digits` significant digits. An estimate whose sign is undecided comes with its bound."""
    if isinstance(value, Estimate) and value.is_undecided:
        return format_estimate(value)
    return f"{float(value) + 0.0:.{digits}g}"


def format_with_uncertainty(value: float, uncertainty: float) -> str:
    """Format value ± uncertainty, with no more digits of the value than the uncertainty supports, but at least one."""
    if math.isinf(uncertainty):
        return f"{format_number(value)} ± ∞"
    if not uncertainty > 0:
        return format_number(value)
    decimals = 1 - math.floor(math.log10(uncertainty))
    if value and not round(value, decimals):
        return f"{value:.1g} ± {uncertainty:.2g}"
    if 0 <= decimals <= 5:
        return f"{round(value, decimals) + 0.0:.{decimals}f} ± {uncertainty:.{decimals}f}"
    return f"{format_number(round(value, decimals), 8)} ± {uncertainty:.1e}"


def format_estimate(value: Estimate) -> str:
    return "0" if value.is_rounded_to_zero else format_with_uncertainty(value.value, value.bound)
