"""The result of tuning, for reading and as JSON."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.fitted import get_kernel_name
from numerics.data.dataset import Layout
from numerics.model_selection.cross_validation import CrossValidation
from numerics.model_selection.training import Training
from numerics.smoothing.presmoothing import Bandwidth, generate_candidate_bandwidths
from reports.document import Block, Document, Formula, Heading, StatusText, Table, format_number
from verify.pages.predictions.constants_page import format_regime_label
from verify.pages.predictions.optimum_page import describe_optimum, serialize_optimum
from verify.pages.tuning.tuning_plots import build_curves_plot, build_validation_plot
from verify.tuning.curve_tuning import TUNED, Tuning, format_bandwidth, format_classifier
from verify.tuning.diagnosis import Diagnosis, Uncertain
from verify.tuning.model_text import MODEL_FILE
from verify.tuning.nested import MIN_CURVES, NestedCV, estimate_proportion
from verify.tuning.saved import FILE_NAME

_PROCEDURE_TITLES = {TUNED: "Tuned", "plug-in": "Plug-in", "none": "No smoothing"}


def serialize_tuning(result: Tuning) -> dict[str, Any]:
    training = result.training
    nested = result.nested
    content: dict[str, Any] = {
        "classifier": training.classifier.name,
        "components": training.classifier.component_count,
        "h": training.h,
        "h1": training.h1,
        "kernel": get_kernel_name(training.rule.smoother),
        "classes": dict(zip(result.classifier.classes, np.bincount(result.labels), strict=True)),
        "error": nested and nested.compute_error(TUNED).value,
        "interval": nested and [nested.compute_error(TUNED).low, nested.compute_error(TUNED).high],
        "balanced_error": nested and np.nanmean(_compute_class_errors(nested)),
        "chance": nested and nested.baseline_error,
        "confusion": nested and nested.compute_confusion(TUNED),
        "alternatives": nested
        and {
            name: {"error": nested.compute_error(name).serialize(), "excess": excess.serialize()}
            for name, excess in _compute_excesses(nested).items()
        },
        "test_accuracy": result.test and result.test.accuracy,
        "validation": None,
        "theory": result.diagnosis and _serialize_theory(result, result.diagnosis),
        "notes": _list_notes(result),
        "seed": result.seed,
    }
    if validation := training.validation:
        row = validation.classifiers.index(training.classifier)
        axes = {"h": training.candidates_h, "h1": training.candidates_h1}
        content["validation"] = axes | {"error": validation.error[row], "criterion": validation.criterion[row]}
    return content


def _serialize_theory(result: Tuning, diagnosis: Diagnosis) -> dict[str, Any]:
    estimated = diagnosis.estimated
    return {
        "classes": [result.classifier.classes[k] for k in result.pair],
        "regime": diagnosis.regime.name,
        "probabilities": diagnosis.probabilities,
        "doubts": diagnosis.caveats,
        "limit": diagnosis.limit.serialize(),
        "c": diagnosis.c.serialize(),
        "c1": diagnosis.c1.serialize(),
        "d": diagnosis.d.serialize(),
        "noise_sd": [np.sqrt(moments.noise_variance) for moments in estimated.moments],
        "design": estimated.design.kind,
        "optimum": None,
    } | (serialize_optimum(diagnosis.model, diagnosis.optimum) if diagnosis.model and diagnosis.optimum else {})


def build_tuning_summary(result: Tuning, output_directory: Path, layout: Layout) -> Document:
    blocks = [*_build_verdict(result), *_build_comparison(result), *_build_theory_summary(result), *_list_notes(result)]
    for purpose, command in _list_next_steps(result, output_directory, layout):
        blocks += [f"{purpose}:", Formula("", command)]  # a formula's text is never broken across lines
    return Document(_format_title(result), blocks)


def build_tuning_page(result: Tuning, output_directory: Path, layout: Layout) -> Document:
    blocks: list[Block] = [
        *_build_verdict(result),
        Heading("The curves"),
        _build_class_table(result),
        build_curves_plot(result),
    ]
    blocks += _list_notes(result)
    if validation := result.training.validation:
        blocks += [
            Heading("The choice"),
            build_validation_plot(result, validation),
            _build_classifier_table(result.training, validation),
        ]
    if result.nested:
        blocks += [Heading("What other smoothing would have cost"), *_build_comparison(result)]
    blocks += [Heading("What the theory says"), *_build_theory_summary(result)]
    if result.diagnosis:
        blocks += _build_theory_tables(result, result.diagnosis)
    return Document(
        _format_title(result),
        [
            *blocks,
            Heading("Next"),
            Table(("Purpose", "Command"), _list_next_steps(result, output_directory, layout), "", 2),
        ],
    )


def _format_title(result: Tuning) -> str:
    counts = np.diff(result.data.curves.offsets)
    points = f"{counts.min():,}" + f" to {counts.max():,}" * bool(np.ptp(counts))
    return f"{Path(result.data.source).name}: {len(counts):,} curves of {points} points"


def format_percent(fraction: Uncertain, sign: str = "") -> str:
    return f"{fraction.value:{sign}.1%} ({fraction.low:{sign}.1%} to {fraction.high:{sign}.1%})"


def _compute_class_errors(nested: NestedCV) -> np.ndarray:
    confusion = nested.compute_confusion(TUNED)
    with np.errstate(invalid="ignore"):
        return 1 - confusion.diagonal() / confusion.sum(axis=1)


def _compute_excesses(nested: NestedCV) -> dict[str, Uncertain]:
    return {name: nested.compute_excess(name, TUNED) for name in nested.predicted if name != TUNED}


def _describe_smoothing(name: str, bandwidth: Bandwidth) -> str:
    rules: dict[Bandwidth, str] = {"none": "no smoothing", "plug-in": "each its own plug-in bandwidth"}
    return rules.get(bandwidth, f"smooth with {name} = {format_bandwidth(bandwidth)}")


def _build_verdict(result: Tuning) -> list[Block]:
    training = result.training
    kernel = get_kernel_name(training.rule.smoother)
    smoother = f"{kernel} kernel" if kernel else f"smoother {training.rule.smoother.name}"
    blocks: list[Block] = [
        StatusText(f"Classifier: {format_classifier(training.classifier)}.", "plain"),
        f"New curves: {_describe_smoothing('h', training.h)}."
        f" Training curves: {_describe_smoothing('h1', training.h1)}."
        f" Bandwidths are in the units of t, for the {smoother}.",
    ]
    if result.nested:
        error = result.nested.compute_error(TUNED)
        baseline = result.nested.baseline_error
        text = f"Error on new curves: {format_percent(error)}, by nested cross-validation, with its 95% interval."
        if error.high < baseline:
            blocks.append(StatusText(f"{text} Always naming the likeliest class gives {baseline:.1%}.", "good"))
        else:
            blocks.append(StatusText(f"{text} That is not clearly better than chance, {baseline:.1%}.", "unsure"))
    else:
        blocks.append(StatusText(f"The error is unknown: that takes {MIN_CURVES} curves in every class.", "unsure"))
    if result.test:
        correct = result.test.correct
        blocks.append(
            f"Accuracy on {len(correct):,} test curves: "
            f"{format_percent(estimate_proportion(correct.mean(), len(correct)))}."
        )
    return blocks


def _build_comparison(result: Tuning) -> list[Block]:
    if not (nested := result.nested):
        return []
    excess = _compute_excesses(nested)
    rows = [
        (title, format_percent(nested.compute_error(name)), format_percent(excess[name], "+") if name in excess else "")
        for name, title in _PROCEDURE_TITLES.items()
        if name in nested.predicted
    ]
    findings = [
        f"{_PROCEDURE_TITLES[name]} is clearly {'worse' if gap.low > 0 else 'better'} than tuning."
        for name, gap in excess.items()
        if gap.low > 0 or gap.high < 0
    ]
    caption = " ".join(findings) or "These data do not show a clear difference between them."
    caption += f" Each made its choices anew in {nested.folds_run} folds, on {len(nested.truth):,} held-out curves."
    return [Table(("Smoothing", "Error", "Against tuned"), rows, caption)]


def _build_class_table(result: Tuning) -> Table:
    sizes = np.bincount(result.labels)
    errors = _compute_class_errors(result.nested) if result.nested else np.full(len(sizes), np.nan)
    rows = zip(result.classifier.classes, sizes, errors, strict=True)
    return Table(
        ("Class", "Curves", "Error"), [(name, f"{n:,}", "" if np.isnan(e) else f"{e:.1%}") for name, n, e in rows]
    )


def _build_classifier_table(training: Training, validation: CrossValidation) -> Table:
    rows = []
    for name in dict.fromkeys(classifier.name for classifier in validation.classifiers):
        values = validation.criterion[[classifier.name == name for classifier in validation.classifiers]]
        if np.isfinite(values).any():
            best = validation.best(name)
            bandwidths = map(
                format_bandwidth, (training.candidates_h[best.h_index], training.candidates_h1[best.h1_index])
            )
            rows.append(
                (format_classifier(best.classifier), *bandwidths, f"{best.error:.1%}", f"{np.nanmin(values):.4f}")
            )
    caption = (
        "Each classifier at its best. The lowest criterion wins. These errors were selected on, so they are too low."
    )
    return Table(("Classifier", "h", "h1", "Leave-one-out error", "Criterion"), rows, caption)


def _build_theory_summary(result: Tuning) -> list[Block]:
    if not (diagnosis := result.diagnosis):
        return [f"No model could be estimated: {result.no_model}."]
    first, second = (result.classifier.classes[k] for k in result.pair)
    subject = f"Theorem 1 (centroid classifier, {first!r} against {second!r})"
    probabilities = ", ".join(f"({name}) {value:.0%}" for name, value in diagnosis.probabilities.items())
    blocks: list[Block]
    if diagnosis.caveats:
        blocks = [f"{subject}: the data cannot tell the regime. {' '.join(diagnosis.caveats)}"]
    else:
        blocks = [f"{subject}: regime {format_regime_label(diagnosis.regime.name)} near h = h1 = 0."]
    blocks.append(f"Bootstrap probabilities of the regimes: {probabilities}.")
    if diagnosis.model and diagnosis.optimum:
        headline, *advice = describe_optimum(diagnosis.model, diagnosis.optimum)
        blocks += [f"In the estimated model: {headline}", *advice]
        subject = "another classifier" if result.training.classifier != CENTROID else "this sample and its size"
        blocks.append(f"The tuned bandwidths are for {subject}, and may differ.")
    return blocks


def _format_interval(x: Uncertain) -> str:
    return f"{format_number(x.low, 3)} to {format_number(x.high, 3)}" if np.isfinite(x.high) else "unbounded"


def _build_theory_tables(result: Tuning, diagnosis: Diagnosis) -> list[Block]:
    estimated = diagnosis.estimated
    constants = {
        "Error with unlimited data": diagnosis.limit,
        "c, of h²": diagnosis.c,
        "c1, of h1²": diagnosis.c1,
        "d, of 1/(ν0 h1)": diagnosis.d,
    }
    populations = [
        (
            result.classifier.classes[k],
            format_number(prior, 3),
            format_number(float(moments.noise_variance) ** 0.5, 3),
            str(rank),
        )
        for k, prior, moments, rank in zip(
            result.pair, estimated.priors, estimated.moments, estimated.ranks, strict=True
        )
    ]
    return [
        Table(
            ("", "Estimate", "95% interval"),
            [
                (name, "unknown" if np.isnan(x.value) else format_number(x.value, 3), _format_interval(x))
                for name, x in constants.items()
            ],
            "The centroid classifier's constants in (3.10), corrected, with bootstrap intervals.",
        ),
        Table(
            ("Class", "Prior", "Noise sd", "Components"),
            populations,
            f"The estimated model: a {estimated.design.kind} design of {estimated.design.points:,} points,"
            f" and a basis of {estimated.basis.size} functions.",
        ),
    ]


def _list_notes(result: Tuning) -> list[str]:
    training = result.training
    notes = list(result.data.notes)
    if result.no_expansion:
        notes.append(result.no_expansion)
    if result.test:
        notes += [f"Test curves: {x}" for x in (*result.test.data.notes, *result.test.notes) if x not in notes]
    if result.nested and (tied := (np.bincount(result.nested.groups)[result.nested.groups] > 1).sum()):
        notes.append(f"{tied:,} curves have a copy or share an id. Each such group was held out as one.")
    if result.nested and not np.allclose(
        priors := result.nested.priors, np.bincount(result.labels) / len(result.labels)
    ):
        listed = ", ".join(
            f"{name!r} {prior:.3g}" for name, prior in zip(result.classifier.classes, priors, strict=True)
        )
        notes.append(f"The cross-validated errors weigh the classes by their priors: {listed}.")
    for name, chosen, tried in (("h", training.h, training.candidates_h), ("h1", training.h1, training.candidates_h1)):
        bandwidths = [bandwidth for bandwidth in tried if not isinstance(bandwidth, str)]
        if len(bandwidths) > 1 and chosen == max(bandwidths):
            notes.append(f"{name} is the widest bandwidth that was tried.")
    candidates = training.validation.classifiers if training.validation else ()
    names = result.classifier.classes
    sizes = np.bincount(result.labels)
    component_counts = [x.component_count for x in candidates if x.component_count]
    if len(component_counts) > 1 and training.classifier.component_count == (p := max(component_counts)):
        # Both cross-validations leave curves out of the largest class.
        can_increase = p + 3 < 0.9 * sizes.max() and p < len(training.rule.nodes.t)
        if can_increase:
            notes.append("p is the largest that was tried; --components can ask for more.")
    if small := ", ".join(repr(names[k]) for k in training.classifier.find_fallback_classes(sizes.tolist())):
        notes.append(f"The covariance of {names[sizes.argmax()]!r} stands in for {small}: too few curves for p.")
    return notes


def _list_next_steps(result: Tuning, output_directory: Path, layout: Layout) -> list[tuple[str, str]]:
    # A column's number is not passed on, as new curves may lack the column of labels before it.
    values = {key: getattr(layout, key) for key in ("id", "t", "y", "decimal")}
    values |= {"repeats": layout.repeats, "layout": layout.kind}
    values["encoding"] = None if layout.encoding == "utf-8" else layout.encoding
    options = [word for key, value in values.items() if value and not value.isdecimal() for word in (f"--{key}", value)]
    steps = [
        (
            "Classify new curves",
            shlex.join(["smoothcheck", "predict", str(output_directory / FILE_NAME), "NEW_CURVES", *options]),
        )
    ]
    if result.diagnosis:
        model = shlex.quote(str(output_directory / MODEL_FILE))
        estimated = result.diagnosis.estimated
        h, h1 = _format_centroid_bandwidths(result, estimated.basis.length)
        error = f"smoothcheck error {model} --h {h} --h1 {h1}"
        doubled_sizes = ",".join(str(2 * n) for n in estimated.curves)
        steps += [
            ("The centroid's error in the estimated model", error),
            ("With twice the curves", f"{error} --curves {doubled_sizes}"),
            ("With twice the points", f"{error} --points {2 * estimated.design.points}"),
            (
                "Check the theory on that model",
                f"smoothcheck check {model} --out {shlex.quote(str(output_directory / 'check'))}",
            ),
        ]
    return steps


def _format_centroid_bandwidths(result: Tuning, length: float) -> tuple[str, ...]:
    """Return the centroid's best h and h1 if it was a candidate, and else the chosen ones."""
    training = result.training
    bandwidths = training.h, training.h1
    if training.validation and CENTROID in training.validation.classifiers:
        best = training.validation.best(CENTROID.name)
        bandwidths = training.candidates_h[best.h_index], training.candidates_h1[best.h1_index]
    # A model's error needs numbers, and the narrowest candidate is next to no smoothing.
    min_bandwidth = generate_candidate_bandwidths(result.data.curves, training.rule.nodes, training.rule.smoother)[:2][
        -1
    ]
    min_bandwidth = length / 10 if isinstance(min_bandwidth, str) else min_bandwidth
    return tuple(
        format_bandwidth(min_bandwidth if isinstance(bandwidth, str) else bandwidth) for bandwidth in bandwidths
    )
