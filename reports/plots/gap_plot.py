"""The plot of how far each cell of a table is from the published one."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from reports.plots.figures import BLACK

type Gaps = Mapping[str, tuple[ArrayLike, ArrayLike]]
"""The gap in each row and its standard error, by legend entry."""


def plot_gap_panels(figure: Figure, rows: Sequence[str], panels: Mapping[str, Gaps], tolerance: float) -> None:
    """One panel per title, with the rows down the side as in the table, and a band at ± `tolerance`."""
    all_axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, series) in zip(all_axes, panels.items(), strict=True):
        axes.axvspan(-tolerance, tolerance, color="0.92", linewidth=0)
        axes.axvline(0, color=BLACK, linewidth=0.6)
        for i, ((name, (gaps, se)), marker) in enumerate(zip(series.items(), "os^vD", strict=False)):
            positions = np.arange(len(rows)) + 0.25 * (i - (len(series) - 1) / 2)
            axes.errorbar(gaps, positions, xerr=2 * np.nan_to_num(se), fmt=marker, markersize=3.2, lw=0.8, label=name)
        axes.set_title(title)
    all_axes[0].set_yticks(range(len(rows)), rows)
    all_axes[0].set_ylim(len(rows) - 0.5, -0.5)
    all_axes[len(all_axes) // 2].set_xlabel("ours less the paper's, in percentage points")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
