"""Plots of a user's curves, and of the cross-validation on them. Each draws on the figure that it is given."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D

from reports.plots.figures import BLACK, BLUE, GREEN, ORANGE, PINK, SKY, escape_plot_text
from theory.core.arrays import Array

_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, BLACK)
_DASHES: tuple[Any, ...] = ("-", "--", ":", "-.")

type Line = tuple[Array, Array]


def plot_class_curves(
    figure: Figure, names: Mapping[int, str], panels: Mapping[str, Sequence[tuple[list[Line], Line]]]
) -> None:
    """One panel per title. Each class has some curves, drawn thin, and a mean, drawn thick.

    `names` is keyed by the class's row in the report's table, from 1.
    """
    entries = [_format_legend_entry(name, row) for row, name in names.items()]
    styles = list(zip(names, cycle(_COLOURS), cycle(_DASHES)))
    for axes, (title, classes) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        for (curves, mean), (_, colour, dash) in zip(classes, styles, strict=True):
            for t, y in curves:
                marker = "." if len(t) < 10 else ""
                axes.plot(t, y, color=colour, alpha=0.35, linewidth=0.5, marker=marker, markersize=2.5)
            axes.plot(*mean, color=colour, linestyle=dash, linewidth=2, zorder=3)
        axes.set(xlabel="$t$", title=title)
    figure.legend(
        [Line2D([], [], color=colour, linestyle=dash, linewidth=2) for _, colour, dash in styles],
        entries,
        loc="outside lower center",
        ncols=min(len(names), 6 if max(map(len, entries)) <= 10 else 3),
    )


def _format_legend_entry(name: str, row: int) -> str:
    """The name, unless it is too long or the font cannot draw it. A control character would also break the SVG."""
    font = get_font(findfont(FontProperties()))
    is_drawable = len(name) <= 28 and name.isprintable() and all(font.get_char_index(ord(x)) for x in name)
    return escape_plot_text(name) if is_drawable else f"row {row} of the table"


def plot_validation_maps(
    figure: Figure, h: Sequence[str], h1: Sequence[str], panels: Mapping[str, Array], chosen: tuple[int, int]
) -> None:
    """One panel per title, with values[i][j] at the candidates h[i] and h1[j], and a star on the chosen pair."""
    for axes, (title, values) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        # Clip the colour scale, so that the worst candidates do not hide the differences among the best.
        low = np.nanmin(values)
        high = max(np.nanquantile(values, 0.8), low + 0.01)
        image = axes.imshow(values, origin="lower", cmap="viridis_r", aspect="auto", vmin=low, vmax=high)
        axes.plot(chosen[1], chosen[0], "*", color="white", markeredgecolor=BLACK, markersize=13)
        axes.set_xticks(range(len(h1)), h1, rotation=90)
        axes.set_yticks(range(len(h)), h)
        axes.set(xlabel="$h_1$, training curves", title=title)
        figure.colorbar(image, extend="max" if np.nanmax(values) > high else "neither")
    figure.axes[0].set_ylabel("$h$, new curve")
