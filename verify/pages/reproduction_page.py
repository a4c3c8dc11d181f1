"""A reproduced table, for reading, as JSON, and as CSV and LaTeX."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

lazy from matplotlib.figure import Figure

from reports.document import Block, Document, Heading, Plot, Status, StatusText, Table
from reports.renderers.latex import format_latex_table
from reports.renderers.spreadsheet import format_csv
from verify.reproduction.directions import MOVE_THRESHOLD
from verify.reproduction.protocols import FACTORS
from verify.reproduction.samples import MASS_RANGE
from verify.reproduction.table_results import TOLERANCE, Cell, Choices, Direction, Reproduction
from verify.reproduction.tables import PAPER_REPLICATES
lazy from reports.plots.gap_plot import plot_gap_panels

_TITLES = {"cent": "Centroid", "cent_sc": "Scaled centroid", "qda": "QDA"}
_SETTING_HEADER = ("case", "noise", "n")
_DIRECTION_LABELS = {-1: "down", 1: "up"}
_STATUSES: dict[str, Status] = {"explained": "good", "partly explained": "unsure", "not explained": "bad"}


def serialize_reproduction(reproduction: Reproduction) -> dict[str, Any]:
    numbers = {
        "table": reproduction.table,
        "reading": reproduction.reading.name,
        "fitted": reproduction.reading.fitted,
        "assumptions": list(_describe_assumptions(reproduction)),
        "replicates": reproduction.replicates,
        "seed": reproduction.seed,
        "tolerance": TOLERANCE,
        "cells": list(map(_serialize_cell, reproduction.cells)),
        "not_reproduced": list(map(_serialize_cell, reproduction.misses)),
        "choices": list(map(_serialize_choices, reproduction.choices)),
        "directions": list(map(_serialize_direction, reproduction.directions)),
        "plug_in_fallback": reproduction.fallback,
    }
    return numbers | ({"divisor": reproduction.spectra.divisor} if reproduction.spectra else {})


def _serialize_cell(cell: Cell) -> dict[str, Any]:
    return {
        "table": cell.table,
        "case": cell.case,
        "noise": cell.noise,
        "n_train": cell.n_train,
        "classifier": cell.classifier,
        "smoothing": cell.smoothing,
        "percent_correct": cell.percent_correct,
        "se": cell.se,
        "paper": cell.paper,
        "gap": cell.gap,
        "reproduced": cell.reproduced,
    }


def _serialize_choices(choices: Choices) -> dict[str, Any]:
    return {
        "case": choices.case,
        "noise": choices.noise,
        "n_train": choices.n_train,
        "classifier": choices.classifier,
        "gamma": choices.gamma,
        "gamma_se": choices.gamma_se,
        "gamma1": choices.gamma1,
        "gamma1_se": choices.gamma1_se,
        "components": choices.components,
        "plug_in": choices.plug_in,
    }


def _serialize_direction(direction: Direction) -> dict[str, Any]:
    return {
        "case": direction.case,
        "classifier": direction.classifier,
        "factor": direction.factor,
        "moved": direction.moved,
        "predicted": direction.predicted,
        "verdict": direction.verdict,
        "reason": direction.reason,
    }


def build_reproduction_files(reproduction: Reproduction) -> dict[str, str]:
    """Return the content of each output file, by file name."""

    def format_records(records: list[dict[str, Any]]) -> str:
        rows = [(*record.values(), reproduction.reading.name, reproduction.replicates) for record in records]
        return format_csv([*records[0], "reading", "replicates"], rows)

    tables = [
        *(_build_cell_table(reproduction, classifier) for classifier in _TITLES),
        _build_choice_table(reproduction),
    ]
    return {
        "cells.csv": format_records(list(map(_serialize_cell, reproduction.cells))),
        "choices.csv": format_records(list(map(_serialize_choices, reproduction.choices))),
        "table.tex": "\n".join(map(format_latex_table, tables)),
    }


def build_reproduction_summary(reproduction: Reproduction) -> Document:
    caption = f"The gap in each cell, with two of our standard errors. The band is ± {TOLERANCE:g} points."
    height = 1.3 + 0.27 * len(_group_by_setting(reproduction.cells))
    blocks: list[Block] = [
        _build_verdict(reproduction),
        *_describe_assumptions(reproduction),
        Plot("gaps", caption, partial(_draw_gaps, reproduction), (7.0, height)),
    ]
    for classifier, title in _TITLES.items():
        blocks += [Heading(title), _build_cell_table(reproduction, classifier)]
    if reproduction.misses:
        rows = [
            (
                *_format_setting(x),
                _TITLES[x.classifier],
                x.smoothing,
                _format_with_se(x.percent_correct, x.se),
                _format_published(x),
                _format_gap(x),
            )
            for x in reproduction.misses
        ]
        header = (*_SETTING_HEADER, "classifier", "smoothing", "ours", "paper", "gap")
        blocks += [Heading("What does not reproduce"), Table(header, rows, text_columns=5)]
    blocks += [Heading("What cross-validation chose"), _build_choice_table(reproduction)]
    if reproduction.directions:
        blocks += [Heading("Do the constants explain the way that CV moves?"), *_build_direction_blocks(reproduction)]
    return Document(
        f"Table {reproduction.table}, {reproduction.reading.name} reading, B = {reproduction.replicates:,}", blocks
    )


def _build_verdict(reproduction: Reproduction) -> StatusText:
    def format_count(classifiers: Sequence[str]) -> str:
        matches = [cell.reproduced for cell in reproduction.cells if cell.classifier in classifiers]
        return f"{sum(matches)} of {len(matches)}"

    text = (
        f"Within {TOLERANCE:g} points of the paper: {format_count(['cent', 'cent_sc'])} cells of the two"
        f" centroid classifiers, and {format_count(['qda'])} of QDA."
    )
    if reproduction.replicates < PAPER_REPLICATES:
        text += f" With fewer replicates than the paper's {PAPER_REPLICATES}, more cells miss by chance."
    return StatusText(text, "unsure" if reproduction.misses else "good")


def _describe_assumptions(reproduction: Reproduction) -> Iterator[str]:
    protocol = reproduction.reading
    if protocol.fitted:
        yield (
            "This is the fitted reading. Its settings were fitted to the paper's tables, so agreement does not show"
            " what the authors did. --reading plain gives the reading that was not fitted."
        )
    else:
        yield "This is the plain reading. --reading fitted gives one whose settings were fitted to the paper's tables."
    dropped_point_count = reproduction.table == 2 and protocol.dropped_points
    yield (
        f"γ and γ1 run from {FACTORS[1]:g} to {FACTORS[-1]:g} in steps of {FACTORS[1]:g}, with no smoothing as 0;"
        f" p runs from {protocol.min_components} to {protocol.max_components or 'n/10'}."
        + (
            f" Each curve loses {dropped_point_count} points at each end before it is smoothed."
            if dropped_point_count
            else ""
        )
    )
    if spectra := reproduction.spectra:
        yield (
            f"Assumed scaling: the intensities of the {len(spectra.curves)} spectra, for m/z from {MASS_RANGE[0]} to"
            f" {MASS_RANGE[1]}, are divided by {spectra.divisor:g} before noise is added. The paper states no scaling;"
            " the default, the largest intensity, was chosen with its table in view, under either reading. Noise"
            " version 0 is the original data."
        )
        yield from spectra.notes
    if reproduction.fallback:
        percent = 100 * reproduction.fallback
        yield f"The direct plug-in rule was undefined for {percent:.2g}% of curves, which got a fallback."


def _format_setting(row: Cell | Choices) -> tuple[str, str, str]:
    return row.case, str(row.noise), str(row.n_train)


def _group_by_setting(rows: Sequence[Cell] | Sequence[Choices]) -> dict[tuple[str, str, str], list[Any]]:
    grouped: dict[tuple[str, str, str], list[Any]] = {}
    for row in rows:
        grouped.setdefault(_format_setting(row), []).append(row)
    return grouped


def _format_with_se(value: float, se: float) -> str:
    return f"{value:.1f}" if math.isnan(se) else f"{value:.1f} ± {se:.1f}"


def _format_published(cell: Cell) -> str:
    return f"{cell.paper:.{2 if cell.table == 3 else 1}f}"


def _format_gap(cell: Cell) -> str:
    return f"{cell.gap:+.2f}".replace("-", "−")


def _describe_provenance(reproduction: Reproduction) -> str:
    reading = "the reading fitted to the paper's tables" if reproduction.reading.fitted else "the plain reading"
    scaling = f", intensities divided by {reproduction.spectra.divisor:g}" if reproduction.spectra else ""
    return f"B = {reproduction.replicates:,}, {reading}{scaling}"


def _build_cell_table(reproduction: Reproduction, classifier: str) -> Table:
    def format_cell_pair(cell: Cell) -> tuple[str | StatusText, str]:
        computed_text = _format_with_se(cell.percent_correct, cell.se)
        return computed_text if cell.reproduced else StatusText(f"*{computed_text}", "bad"), _format_published(cell)

    cells = [cell for cell in reproduction.cells if cell.classifier == classifier]
    header = [title for smoothing in dict.fromkeys(cell.smoothing for cell in cells) for title in (smoothing, "paper")]
    rows = [
        (*setting, *(text for cell in group for text in format_cell_pair(cell)))
        for setting, group in _group_by_setting(cells).items()
    ]
    caption = (
        f"{_TITLES[classifier]}: percent correct ± standard error ({_describe_provenance(reproduction)}), beside"
        f" Table {reproduction.table} of Carroll, Delaigle and Hall (2013). A star marks a gap of over"
        f" {TOLERANCE:g} points."
    )
    return Table((*_SETTING_HEADER, *header), rows, caption, text_columns=3)


def _build_choice_table(reproduction: Reproduction) -> Table:
    rows = [
        (
            *setting,
            f"{group[0].plug_in:.2f}",
            *(f"{x.gamma:.2f}, {x.gamma1:.2f}" for x in group),
            *(str(x.components) for x in group if x.components),
        )
        for setting, group in _group_by_setting(reproduction.choices).items()
    ]
    max_se = max(max(x.gamma_se, x.gamma1_se) for x in reproduction.choices)
    caption = (
        "The typical plug-in bandwidth; the mean γ, γ1 for each classifier, with no smoothing as 0; and the"
        f" commonest p ({_describe_provenance(reproduction)})."
    )
    if not math.isnan(max_se):
        caption += f" Standard errors are at most {max_se:.2f}."
    return Table((*_SETTING_HEADER, "plug-in", *_TITLES.values(), "p"), rows, caption, text_columns=3)


def _build_direction_blocks(reproduction: Reproduction) -> Iterator[Block]:
    def format_counts(directions: Sequence[int | None]) -> str:
        return (
            ", ".join(
                f"{count} {_DIRECTION_LABELS[direction]}"
                for direction, count in Counter(directions).most_common()
                if direction
            )
            or "–"
        )

    rows = [
        (
            x.case,
            _TITLES[x.classifier],
            x.factor.replace("gamma", "γ"),
            format_counts(x.moved),
            format_counts(x.predicted),
            StatusText(x.verdict, _STATUSES.get(x.verdict, "plain")),
        )
        for x in reproduction.directions
    ]
    caption = (
        f"Counts over the six settings of a case. CV moves if the mean factor is over {MOVE_THRESHOLD} standard errors"
        " from 1. The constants point the way in which the expansion falls at the plug-in bandwidth; those of the"
        " scaled centroid and QDA take the scores as Gaussian."
    )
    yield Table(("case", "classifier", "factor", "CV moves", "constants", "verdict"), rows, caption, text_columns=6)
    reasons: dict[tuple[str, str], dict[str, None]] = {}
    for x in reproduction.directions:
        if x.reason:
            reasons.setdefault((x.classifier, x.reason), {})[x.case] = None
    for (classifier, reason), cases in reasons.items():
        yield f"{_TITLES[classifier]} in {', '.join(cases)} has no constants at what CV chose ({reason})."


def _draw_gaps(reproduction: Reproduction, figure: Figure) -> None:
    panels: dict[str, dict[str, tuple[list[float], list[float]]]] = {title: {} for title in _TITLES.values()}
    for cell in reproduction.cells:
        gaps, se = panels[_TITLES[cell.classifier]].setdefault(cell.smoothing, ([], []))
        gaps.append(cell.gap)
        se.append(cell.se)
    rows = [f"{case}, noise {noise}, $n$ = {n}" for case, noise, n in _group_by_setting(reproduction.cells)]
    plot_gap_panels(figure, rows, panels, TOLERANCE)
