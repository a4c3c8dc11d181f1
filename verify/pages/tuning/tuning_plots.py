"""The figures of the tuning report."""

from functools import partial

import numpy as np
lazy from matplotlib.figure import Figure

from numerics.model_selection.cross_validation import CrossValidation
from numerics.model_selection.training import Training
from numerics.smoothing.presmoothing import presmooth_curves
from reports.document import Plot
from verify.tuning.curve_tuning import Tuning, format_classifier
lazy from reports.plots.curve_plots import plot_class_curves, plot_validation_maps

MAX_CLASSES = 6
MAX_PLOTTED_CURVES = 40
MAX_AVERAGED_CURVES = 500
MAX_PLOTTED_POINTS = 1_000


def build_curves_plot(result: Tuning) -> Plot:
    """The plot holds only the plotted values, as it may be pickled for another process."""
    classes = np.sort(np.argsort(-np.bincount(result.labels), kind="stable")[:MAX_CLASSES])
    rule = result.training.rule
    observed = []
    smoothed = []
    nodes = rule.nodes.t
    scale = np.sqrt(rule.nodes.weights)
    for k in classes:
        members = np.random.default_rng(0).permutation(np.flatnonzero(result.labels == k))
        curves = result.data.curves.take(members[:MAX_AVERAGED_CURVES])
        interpolated, fitted = (
            presmooth_curves(curves, rule.nodes, h, rule.smoother, jobs=1) / scale for h in ("none", result.training.h1)
        )
        spans = list(map(slice, curves.offsets[:-1], curves.offsets[1:], strict=True))[
            : MAX_PLOTTED_CURVES // len(classes)
        ]
        observed.append(
            ([_downsample(curves.t[x], curves.y[x]) for x in spans], _downsample(nodes, interpolated.mean(axis=0)))
        )
        smoothed.append(
            ([_downsample(nodes, y) for y in fitted[: len(spans)]], _downsample(nodes, fitted.mean(axis=0)))
        )
    names = {k + 1: result.classifier.classes[k] for k in classes}

    draw = partial(_draw_curves, names, observed, smoothed)
    subject = "each class" if len(classes) == len(result.classifier.classes) else f"the {len(classes)} largest classes"
    return Plot("curves", f"Some curves of {subject}, and their mean as a thick line.", draw, (7.0, 3.4))


def _draw_curves(names: dict[int, str], observed: list, smoothed: list, figure: Figure) -> None:
    plot_class_curves(figure, names, {"As observed": observed, "Smoothed with $h_1$": smoothed})


def _downsample(t: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step = -(-len(t) // MAX_PLOTTED_POINTS)
    return t[::step], y[::step]


def build_validation_plot(result: Tuning, validation: CrossValidation) -> Plot:
    name = format_classifier(result.training.classifier)
    caption = f"Cross-validation of the chosen classifier ({name}). The star marks the choice."
    draw = partial(_draw_validation, result.training, validation, result.criterion)
    return Plot("validation", caption, draw, (7.0, 3.3))


def _draw_validation(training: Training, validation: CrossValidation, criterion: str, figure: Figure) -> None:
    row = validation.classifiers.index(training.classifier)
    panels = {"Leave-one-out error": validation.error[row]}
    if criterion != "count":
        panels[f"Criterion ({criterion})"] = validation.criterion[row]
    h, h1 = (
        [x if isinstance(x, str) else f"{float(f'{x:.3g}'):g}" for x in candidates]
        for candidates in (training.candidates_h, training.candidates_h1)
    )
    selected_indices = training.candidates_h.index(training.h), training.candidates_h1.index(training.h1)
    plot_validation_maps(figure, h, h1, panels, selected_indices)
