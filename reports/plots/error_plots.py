"""Plots of error rates against bandwidths and sample sizes. Each draws on the figure that it is given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from reports.plots.figures import BLACK, BLUE, GREEN, ORANGE, label_log_axis

type Series = Mapping[str, tuple[ArrayLike, ArrayLike]]
"""x and y by legend entry."""

_ACTUAL: dict[str, Any] = {"color": BLACK, "marker": "o"}
_PREDICTED: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "--"},
    {"color": ORANGE, "linestyle": ":"},
    {"color": GREEN, "linestyle": "-."},
]


def plot_error_slices(
    figure: Figure, panels: Sequence[tuple[str, str, Series]], *, around: float | None = None
) -> None:
    """One panel per (x label, title, series). The first series is the actual error, and the rest predict it.

    With `around`, a second row shows each series less its value at that bandwidth, up to four times as far.
    """
    rows = figure.subplots(1 if around is None else 2, len(panels), squeeze=False)
    for column, (x_label, title, series) in zip(rows.T, panels, strict=True):
        lines = {name: np.array(line, dtype=float) for name, line in series.items()}
        _plot_slice(column[0], lines).set(xlabel=x_label, title=title)
        if around is not None:
            near = {
                name: np.array([x, y - np.interp(around, x, y)])[:, x <= max(4 * around, x[1])]
                for name, (x, y) in lines.items()
            }
            _plot_slice(column[1], near).set(xlabel=x_label)
    for axes, label in zip(rows[:, 0], ("error rate", "change in the error rate"), strict=False):
        axes.set_ylabel(label)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _plot_slice(axes: Axes, lines: Mapping[str, np.ndarray]) -> Axes:
    for (name, (x, y)), style in zip(lines.items(), [_ACTUAL, *_PREDICTED], strict=False):
        axes.semilogx(x, y, label=name, **style)
    # An expansion diverges at the ends of the range, so only its median affects the y limits.
    actual, *predicted = (y for _, y in lines.values())
    shown = np.concatenate([actual, [np.median(y) for y in predicted]])
    margin = 0.3 * np.ptp(shown) + 1e-3 * abs(shown.max()) + 1e-300
    axes.set_ylim(shown.min() - margin, shown.max() + margin)
    label_log_axis(axes.xaxis)
    return axes


def plot_error_map(
    figure: Figure,
    h: ArrayLike,
    h1: ArrayLike,
    errors: ArrayLike,
    best: tuple[float, float],
    *,
    ends_at_infinity: bool = False,
) -> None:
    """`errors[i][j]` at (h[i], h1[j]), with a star at the best (h, h1)."""
    axes = figure.subplots()
    # Levels are denser near the minimum, or a few large errors would span the whole colour scale.
    errors = np.asarray(errors, dtype=float)
    low = errors.min()
    spread = np.ptp(errors) or 1e-12
    levels = low + spread * np.append(np.linspace(0, 1, 14)[:-1] ** 3, 1 + 1e-9)
    filled = axes.contourf(h1, h, errors, levels=levels, cmap="viridis_r", norm=BoundaryNorm(levels, 256))
    axes.contour(filled, colors="white", linewidths=0.3)
    axes.plot(best[1], best[0], "*", color="white", markeredgecolor=BLACK, markersize=14, clip_on=False, zorder=5)
    axes.set(xscale="log", yscale="log", xlabel="$h_1$, training curves", ylabel="$h$, new curve")
    for axis, bandwidths in ((axes.xaxis, np.asarray(h1)), (axes.yaxis, np.asarray(h))):
        label_log_axis(axis)
        if ends_at_infinity:
            ticks = [x for x in axis.get_majorticklocs() if bandwidths[0] <= x <= bandwidths[-2]]
            axis.set_ticks([*ticks, bandwidths[-1]], [*(f"{x:g}" for x in ticks), r"$\infty$"])
            axis.set_ticks([], minor=True)
    digits = int(np.clip(2 - np.log10(levels[2] - levels[0]), 2, 8))
    figure.colorbar(filled, label="error rate", ticks=levels[::2], format=f"%.{digits}f")


def plot_power_laws(figure: Figure, panels: Sequence[tuple[str, str, Series, Series]]) -> None:
    """Log–log panels, one per (x label, y label, measured series, reference lines)."""
    for axes, (x_label, y_label, measured, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        for (name, (x, y)), marker in zip(measured.items(), "os^vD", strict=False):
            axes.loglog(x, y, marker=marker, label=name)
        for (name, (x, y)), style in zip(lines.items(), ("--", ":", "-."), strict=False):
            axes.loglog(x, y, linestyle=style, color=BLACK, linewidth=1, label=name)
        low, high = axes.get_ylim()
        if high < 4 * low:
            axes.set_ylim(low / 2, high * 2)
        axes.set(xlabel=x_label, ylabel=y_label)
        for axis in (axes.xaxis, axes.yaxis):
            if np.ptp(np.log10(axis.get_view_interval())) < 3:
                label_log_axis(axis)
        axes.legend()
