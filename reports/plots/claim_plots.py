"""Plots of the evidence on the paper's claims. Each draws on the figure that it is given."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from reports.plots.figures import BLACK, BLUE, ORANGE, label_log_axis

_H1_LABEL = "$h_1$, bandwidth of the training curves"


def plot_level_and_change(figure: Figure, h1: ArrayLike, series: Mapping[str, ArrayLike]) -> None:
    """The actual error and two predictions of it; beside them, each less its value where the actual one is least."""
    level, change = figure.subplots(1, 2)
    lines = np.array(list(series.values()))
    best = lines[0].argmin()
    for name, y, style, colour in zip(series, lines, ("o", "-", "--"), (BLACK, BLUE, ORANGE), strict=True):
        level.semilogx(h1, y, style, color=colour, label=name)
        change.semilogx(h1, y - y[best], style, color=colour)
    level.set(ylabel="error rate", ylim=(0, 1.15 * lines.max()))
    level.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    change.set(ylabel="change in the error rate")
    change.ticklabel_format(axis="y", scilimits=(-2, 2), useMathText=True)
    for axes in (level, change):
        axes.set_xlabel(_H1_LABEL)
        label_log_axis(axes.xaxis)
    figure.legend(loc="outside upper center", ncols=3)


def plot_profiles(figure: Figure, series: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> None:
    """Error rates against h1, one panel for each title, with a star at the lowest."""
    panels = figure.subplots(1, len(series), sharey=True, squeeze=False)[0]
    for axes, (title, line) in zip(panels, series.items(), strict=True):
        h1, error = np.array(line)
        axes.semilogx(h1, error, "o-", color=BLACK, markersize=2.5)
        axes.plot(h1[error.argmin()], error.min(), "*", color=ORANGE, markersize=11)
        axes.set(title=title, xlabel="$h_1$")
    panels[0].set_ylabel("error rate")


def plot_boundary_ratio(figure: Figure, distances: ArrayLike, series: Mapping[str, ArrayLike], claimed: float) -> None:
    """The ratio of Lemma 1 against the distance from an end."""
    axes = figure.subplots()
    for (name, y), style in zip(series.items(), ("s", "o-"), strict=True):
        axes.plot(distances, y, style, label=name)
    axes.axhline(claimed, color=BLACK, linestyle="--", linewidth=1, label=r"$\kappa_2$")
    axes.set(xlabel="distance from the end, in bandwidths", ylabel="$(U_2^2 - U_1 U_3)/(U_2 U_0 - U_1^2)$")
    axes.legend()
