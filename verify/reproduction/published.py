"""The accuracies that the paper reports."""

import csv
from functools import cache
from importlib.resources import files

type CellKey = tuple[str, int, int, str, str]
"""Case, noise version, training curves, classifier and smoothing."""


@cache
def get_published_accuracy(table: int) -> dict[CellKey, float]:
    """Return the percentage of correctly classified curves in each cell of the table, in the paper's order."""
    lines = (files("verify.reproduction") / "published.csv").read_text(encoding="utf-8").splitlines()
    _, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return {
        (case, int(noise), int(n_train), classifier, smoothing): float(percent)
        for number, case, noise, n_train, classifier, smoothing, percent in rows
        if int(number) == table
    }
