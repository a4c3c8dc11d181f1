"""Each public function on one core, at a usual size and with one dimension at a time made ten times as large."""

import sys
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import numerics
import reports
import theory
import verify
from benchmarks.inputs import build_model_text
from benchmarks.timing import format_duration, format_markdown, measure_best_time, measure_peak_memory
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import build_data_nodes, presmooth_curves

ONE_CORE = numerics.Runner(jobs=1)
_shifts = count(1)


@dataclass(frozen=True)
class Inputs:
    """Each call makes new ones, so that no job finds its answer in a cache."""

    directory: Path
    m: int = 120
    n: int = 30
    rank: int = 3
    pairs: int = 8

    def text(self, design: str = "grid") -> str:
        return build_model_text(design, self.rank, self.m, self.n, next(_shifts) / 1000)

    def model(self, design: str = "grid") -> theory.Model:
        return theory.build_model(**tomllib.loads(self.text(design)))

    def data(self, design: str = "grid") -> numerics.Dataset:
        return numerics.draw_curves(self.model(design))

    def sample(self, design: str = "grid") -> tuple[numerics.Curves, np.ndarray]:
        data = self.data(design)
        return data.curves, data.complete_labels().astype(int)

    @property
    def widths(self) -> list[tuple[float, float]]:
        return [(0.2, h1) for h1 in np.geomspace(0.1, 2, self.pairs)]

    def file(self, name: str, text: str) -> Path:
        (path := self.directory / name).write_text(text)
        return path

    def table(self) -> Path:
        curves, labels = self.sample()
        frame = pd.DataFrame(curves.y.reshape(len(curves), -1), pd.Index(labels, name="label"), curves.common_grid)
        return self.file("curves.csv", frame.to_csv())


Job = Callable[[], Any]


def _theorem_error(x: Inputs) -> Job:
    return partial(theory.theorem_error, model := x.model(), theory.centroid_constants(model), 0.2, 0.4)


def _cross_validate(x: Inputs) -> Job:
    curves, labels = x.sample()
    nodes = build_data_nodes(curves)
    layers = np.array([presmooth_curves(curves, nodes, h1, LocalLinear("biweight")) for _, h1 in x.widths])
    return partial(
        numerics.cross_validate,
        layers,
        layers,
        labels,
        nodes,
        [numerics.Centroid(), numerics.ScaledCentroid(), numerics.QDA(3)],
    )


def _predict(x: Inputs) -> Job:
    curves, labels = x.sample()
    return partial(numerics.CurveClassifier("qda", h=0.3, h1=0.3, components=3).fit(curves, labels).predict, curves)


def _load_classifier(x: Inputs) -> Job:
    verify.tune_curves(x.data(), h=0.3, h1=0.3, classifier="qda", folds=2).classifier.save(x.directory / "saved.json")
    return partial(verify.load_classifier, x.directory / "saved.json")


def _write_report(x: Inputs) -> Job:
    page = verify.check_page(verify.check_model(x.model()))
    return partial(reports.write_report, page, x.directory / "report")


def _simulate(x: Inputs, design: str, classifier: Any) -> Job:
    return partial(numerics.actual_errors, x.model(design), x.widths, classifier=classifier, se=2e-3, runner=ONE_CORE)


JOBS: list[tuple[str, str, Callable[[Inputs], Job]]] = [
    ("`load_model`", "rank", lambda x: partial(theory.load_model, x.file("model.toml", x.text()))),
    ("`describe`", "rank", lambda x: partial(theory.describe, x.model())),
    ("`random_model`", "", lambda x: partial(theory.random_model, np.random.default_rng(next(_shifts)))),
    ("`centroid_constants`", "rank", lambda x: partial(theory.centroid_constants, x.model())),
    ("`scaled_constants`", "rank", lambda x: partial(theory.scaled_constants, x.model())),
    ("`qda_constants`", "rank", lambda x: partial(theory.qda_constants, x.model(), 2)),
    ("`symbolic_constants`", "rank", lambda x: partial(theory.symbolic_constants, x.model())),
    ("`check_assumptions`", "rank", lambda x: partial(theory.check_assumptions, x.model())),
    ("`baseline_error`", "n rank", lambda x: partial(theory.baseline_error, x.model())),
    ("`theorem_error`", "m n rank", _theorem_error),
    ("`refined_error`", "m n rank", lambda x: partial(theory.refined_error, x.model(), 0.2, 0.4)),
    ("`predict_errors`", "rank pairs", lambda x: partial(verify.predict_errors, x.model(), x.widths)),
    ("`exact_error`", "m n rank", lambda x: partial(numerics.exact_error, x.model(), 0.2, 0.4)),
    ("`actual_errors`, exact", "m n rank pairs", lambda x: _simulate(x, "grid", numerics.Centroid())),
    ("`actual_errors`, random design", "m n rank pairs", lambda x: _simulate(x, "random", numerics.Centroid())),
    ("`actual_errors`, scaled", "m n rank pairs", lambda x: _simulate(x, "grid", numerics.ScaledCentroid())),
    ("`actual_errors`, QDA", "m n rank pairs", lambda x: _simulate(x, "grid", numerics.QDA(2))),
    ("`recommend_bandwidths`", "m n rank", lambda x: partial(verify.recommend_bandwidths, x.model())),
    ("`measure_constants`", "rank", lambda x: partial(verify.measure_constants, x.model(), runner=ONE_CORE)),
    ("`bandwidth_rates`", "rank", lambda x: partial(verify.bandwidth_rates, x.model(), runner=ONE_CORE)),
    ("`map_regimes`", "rank", lambda x: partial(verify.map_regimes, x.model(), {"r": (0.2, 5)}, check=False)),
    ("`check_model`", "m n rank", lambda x: partial(verify.check_model, x.model(), runner=ONE_CORE)),
    ("`write_report`, of a check", "", _write_report),
    ("`draw_curves`", "m n rank", lambda x: partial(numerics.draw_curves, x.model())),
    ("`read_curves`", "m n", lambda x: partial(numerics.read_curves, x.table())),
    ("`smooth`", "m n", lambda x: partial(numerics.smooth, x.sample("random")[0], np.linspace(2, 7, x.m), 0.3, jobs=1)),
    ("`cross_validate`", "m n pairs", _cross_validate),
    ("`CurveClassifier.fit`", "m n", lambda x: partial(numerics.CurveClassifier().fit, *x.sample())),
    (
        "`CurveClassifier.fit`, own points",
        "m n",
        lambda x: partial(numerics.CurveClassifier().fit, *x.sample("random")),
    ),
    ("`CurveClassifier.predict`", "m n", _predict),
    ("`estimate_model`", "m n", lambda x: partial(numerics.estimate_model, *x.sample())),
    ("`estimate_model`, own points", "m n", lambda x: partial(numerics.estimate_model, *x.sample("random"))),
    ("`tune_curves`", "m n", lambda x: partial(verify.tune_curves, x.data(), runner=ONE_CORE)),
    ("`load_classifier`", "m", _load_classifier),
]
"""A name, the dimensions that its cost depends on, and how to prepare it."""
DIMENSIONS = ("m", "n", "rank", "pairs")
_QUICK = 1.0
"""Seconds. A quicker job is timed three times and has its memory traced, which slows it severalfold."""


def _measure_cost(prepare: Callable[[Inputs], Job], inputs: Inputs) -> str:
    seconds = measure_best_time(prepare(inputs), 1, warm_up=False)
    if seconds > _QUICK:
        return format_duration(seconds)
    seconds = min(seconds, *(measure_best_time(prepare(inputs), 1, warm_up=False) for _ in range(2)))
    return f"{format_duration(seconds)}, {measure_peak_memory(prepare(inputs)) / 1e6:.3g} MB"


def build_table() -> str:
    lines = [["Function", "Usual size", "10 m", "10 n", "10 × rank", "10 × bandwidths"]]
    with tempfile.TemporaryDirectory() as directory:
        usual = Inputs(Path(directory))
        numerics.exact_error(usual.model(), 0.2, 0.4)  # loads the compiled loops
        for name, dimensions, prepare in JOBS:
            larger = {x: replace(usual, **{x: 10 * getattr(usual, x)}) for x in dimensions.split()}
            costs = [
                _measure_cost(prepare, usual),
                *(_measure_cost(prepare, larger[x]) if x in larger else "" for x in DIMENSIONS),
            ]
            lines.append([name, *costs])
            print(*lines[-1], sep=" | ", file=sys.stderr)
    return format_markdown(lines)
