"""Maps of named regions over one or two parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import LineStyleType
from numpy.typing import NDArray

from reports.plots.figures import BLACK, escape_plot_text, label_log_axis
from theory.core.arrays import Array

# Tints of Okabe and Ito's palette, so that black lines and labels show on them.
_FILLS = ("#A6CEE8", "#F3C19C", "#A3DCC9", "#EBC9DC", "#F5EFA8", "#D5D5D5", "#FFFFFF")
_LINES: tuple[LineStyleType, ...] = ("-", "--", ":")
_HATCH_COLOR = "#777777"
_MARKERS = ("o", "*", "X", "s")


@dataclass(frozen=True)
class Regions:
    """`names` and each of the `levels` are indexed by the axes. A boundary is where a level is zero.

    `labels` lists every possible name with its legend entry, and so fixes the colours.
    """

    axes: Sequence[tuple[str, Array, bool]]  # name, values, and whether the scale is logarithmic
    names: NDArray[np.str_]
    labels: Mapping[str, str]
    levels: Mapping[str, Array]
    marks: Mapping[str, Sequence[Sequence[float]]]
    hatched: Mapping[str, NDArray[np.bool_]]
    """Regions that are hatched over the others, by legend entry."""


def draw_regions(figure: Figure, regions: Regions) -> None:
    codes = np.select([regions.names == name for name in regions.labels], range(len(regions.labels)))
    handles: list[Patch | Line2D] = [
        Patch(facecolor=fill, edgecolor="#888888", linewidth=0.5, label=label)
        for (name, label), fill in zip(regions.labels.items(), _FILLS, strict=False)
        if (regions.names == name).any()
    ]
    handles += (_draw_two_parameters if len(regions.axes) == 2 else _draw_one_parameter)(figure, regions, codes)
    for label, mask in regions.hatched.items():
        if mask.any():
            handles.append(_draw_hatching(figure, regions, mask, label))
    for (label, points), marker in zip(regions.marks.items(), _MARKERS, strict=False):
        if len(points):
            size = 11 if marker == "*" else 6
            x, y = np.transpose([(*point, 0.0)[:2] for point in points])
            for axes in figure.axes:
                drawn = axes.plot(x, y, marker, color="white", markeredgecolor=BLACK, markersize=size, label=label)
            handles += drawn
    figure.legend(handles=handles, loc="outside right center")


def _draw_hatching(figure: Figure, regions: Regions, mask: NDArray[np.bool_], label: str) -> Patch:
    x = regions.axes[0][1]
    for axes in figure.axes:
        y = regions.axes[1][1] if mask.ndim == 2 else np.array(axes.get_ylim())
        heights = np.broadcast_to(mask.T, (len(y), len(x))).astype(float)
        axes.contourf(x, y, heights, [0.5, 1.5], colors="none", hatches=["//"]).set_hatchcolor(_HATCH_COLOR)
    return Patch(facecolor="none", edgecolor=_HATCH_COLOR, linewidth=0.5, hatch="//", label=label)


def _fill_cells(axes: Axes, x: Array, y: Array, codes: NDArray[np.int_], **options: object) -> None:
    colours = ListedColormap(_FILLS)
    axes.pcolormesh(x, y, codes, cmap=colours, vmin=-0.5, vmax=len(_FILLS) - 0.5, rasterized=True, **options)  # type: ignore[arg-type]


def _compute_cell_edges(values: Array) -> Array:
    return np.concatenate([values[:1], (values[:-1] + values[1:]) / 2, values[-1:]])


def _set_axis(axes: Axes, axis_name: str, name: str, values: Array, logarithmic: bool) -> None:
    axes.set(**{f"{axis_name}scale": "log" if logarithmic else "linear", f"{axis_name}lim": (values[0], values[-1])})
    axes.set(**{f"{axis_name}label": escape_plot_text(name)})
    if logarithmic:
        label_log_axis(getattr(axes, f"{axis_name}axis"))


def _draw_two_parameters(figure: Figure, regions: Regions, codes: NDArray[np.int_]) -> list[Line2D]:
    axes = figure.subplots()
    x, y = (axis[1] for axis in regions.axes)
    _fill_cells(axes, _compute_cell_edges(x), _compute_cell_edges(y), codes.T)
    handles = []
    for (label, level), style in zip(regions.levels.items(), _LINES, strict=False):
        if (level > 0).any() and (level < 0).any():
            axes.contour(x, y, level.T, [0], colors=BLACK, linestyles=[style], linewidths=1.2)
            handles.append(Line2D([], [], color=BLACK, linestyle=style, linewidth=1.2, label=f"{label} = 0"))
    for axis_name, axis in zip("xy", regions.axes, strict=True):
        _set_axis(axes, axis_name, *axis)
    return handles


def _draw_one_parameter(figure: Figure, regions: Regions, codes: NDArray[np.int_]) -> list[Line2D]:
    x = regions.axes[0][1]
    for axes, (label, level) in zip(figure.subplots(len(regions.levels)), regions.levels.items(), strict=True):
        axes.axhline(0, color="#666666", linewidth=0.6)
        axes.plot(x, level, color=BLACK)
        limits = axes.get_ylim()
        _fill_cells(axes, _compute_cell_edges(x), np.array(limits), codes[None], zorder=0)
        axes.set(ylabel=label, ylim=limits)
        _set_axis(axes, "x", *regions.axes[0])
        axes.label_outer()
    return []
