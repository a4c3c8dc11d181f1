"""The style of all figures, and their rendering to bytes."""

from io import BytesIO

from cycler import cycler
from matplotlib import style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from reports.document import Plot

# Okabe and Ito's palette stays distinct in colour blindness; line styles keep the series apart in grey print.
BLACK, BLUE, ORANGE, GREEN, PINK, SKY = "#111111", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9"

_STYLE = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PINK, SKY, BLACK]),
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.hashsalt": "smoothcheck",
}
_NO_DATE = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


def render_plot(plot: Plot, formats: tuple[str, ...]) -> dict[str, bytes]:
    """Render the plot in each format, such as "svg", "pdf" or "png"."""
    rendered = {}
    with style.context(_STYLE, after_reset=True):  # the reset discards the user's matplotlibrc, such as text.usetex
        figure = Figure(figsize=plot.size, layout="constrained")
        plot.draw(figure)
        for extension in formats:
            figure.savefig(buffer := BytesIO(), format=extension, dpi=200, metadata=_NO_DATE.get(extension))
            figure.set_layout_engine("none")  # reuse the layout for the other formats
            rendered[extension] = buffer.getvalue()
    return rendered


def label_log_axis(axis: Axis) -> None:
    """Plain numbers at 1, 2 and 5, since a range of bandwidths may span under a decade."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def escape_plot_text(label: str) -> str:
    """Escape a user's text, so that it is not parsed as mathtext."""
    return label.replace("$", r"\$")
