"""The figures of a check's report."""

import numpy as np
lazy from matplotlib.figure import Figure

from numerics.classifiers.qda import QDA
from verify.checks.model_check import Check
lazy from reports.plots.error_plots import plot_error_map, plot_error_slices, plot_power_laws


def draw_slices(check: Check, figure: Figure) -> None:
    fixed_bandwidth = check.slices.fixed_bandwidth
    lines = check.slices.lines
    panels = [
        (
            varied,
            f"{other} = {fixed_bandwidth:.3g}",
            {name: (bandwidths, errors[i]) for name, (bandwidths, errors) in lines.items()},
        )
        for i, (varied, other) in enumerate((("$h$", "$h_1$"), ("$h_1$", "$h$")))
    ]
    plot_error_slices(figure, panels, around=fixed_bandwidth)


def draw_surface(check: Check, figure: Figure) -> None:
    surface = check.surface
    # h = ∞ is drawn one step past the largest finite bandwidth; positions in between are interpolated in 1/h.
    *finite, _ = surface.bandwidths
    line_position = 2.5 * finite[-1]
    h, h1 = (
        x if x <= finite[-1] else line_position * 2.5 ** (-finite[-1] / x)
        for x in (surface.h.bandwidth, surface.h1.bandwidth)
    )
    plot_error_map(
        figure, [*finite, line_position], [*finite, line_position], surface.errors, (h, h1), ends_at_infinity=True
    )


def draw_remainder(check: Check, figure: Figure) -> None:
    measured = {
        name: (np.array(assessment.remainder.bandwidths), np.abs(assessment.remainder.remainders).max(axis=0))
        for name, assessment in (("corrected", check.corrected), ("as printed", check.printed))
        if assessment.remainder and (name == "corrected" or not isinstance(check.classifier, QDA))
    }
    h, magnitudes = measured["corrected"]
    lines = {f"$h^{power}$": (h, 2 * magnitudes[0] * (h / h[0]) ** power) for power in (2, 3)}
    plot_power_laws(figure, [("$h = h_1$", "size of the remainder", measured, lines)])
