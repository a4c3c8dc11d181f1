"""How much error does each way of choosing bandwidths add? Run `python -m benchmarks.selection_study [DATA]`.

Three ways choose on the same training samples, and are judged on new curves, with the classes weighted equally:
the paper's (a count of mistakes, over multiples of each curve's plug-in bandwidth), the same count over the
estimator's candidates, and the smoothed criterion over those. Tied candidates share the choice equally.
QDA's p runs from 1 to 10 in all three. On real data the estimator itself, which may try a larger p, is judged too.

The excess is measured from the best of all these candidates for that training sample. Picking it on the new curves
flatters it, which overstates every excess. Picking it on one half and judging it on the other understates them.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.leave_one_out import HeldOut, Indices
from numerics.classifiers.qda import QDA
from numerics.classifiers.registry import CLASSIFIERS
from numerics.classifiers.scaled_centroid import ScaledCentroid
from numerics.data.curves import Curves
from numerics.data.readers.files import read_curves
from numerics.data.sampling import build_curve_sources
from numerics.execution.threads import limit_blas_threads
from numerics.model_selection.config import TrainingConfig
from numerics.model_selection.cross_validation import cross_validate, generate_class_scores
from numerics.model_selection.training import train_classifier
from numerics.plug_in import plug_in
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import build_data_nodes, generate_candidate_bandwidths, presmooth_curves
from theory.core.arrays import Array
from theory.model.definition import Model
from theory.model.file.loading import build_model, load_model
from theory.random_models import random_model

RULES = (CENTROID, ScaledCentroid(), *(QDA(p + 1) for p in range(10)))
GROUPS = {name: [name in ("auto", rule.name) for rule in RULES] for name in (*CLASSIFIERS, "auto")}
MULTIPLES = (0.2, 0.35, 0.5, 0.75, 1, 1.5, 2)
NEW_CURVES, REPLICATES, RANDOM_MODELS, SPLITS = 2000, 4, 100, 60
FILES = ("ECG200_TRAIN.txt", "tecator.csv", "growth.csv", "dti_rcst.csv", "ovarian_200_500.csv", "bone_long.csv")

Sample = tuple[Curves, Indices]


def evaluate_choices(training: Sample, new: Sample) -> Array:
    """The errors [classifier, (best, best on the other half, paper, count, smoothed)], in percentage points."""
    (curves, labels), (new_curves, truth) = training, new
    nodes, half = build_data_nodes(curves), np.arange(len(truth)) % 2
    weights = (100 / np.bincount(truth)[truth])[:, None] * (half[:, None] == [0, 1])
    common = generate_candidate_bandwidths(curves, nodes, LocalLinear())

    def multiples(sample: Curves) -> list:
        own = plug_in(sample, jobs=1).bandwidths
        return ["none", *(gamma * own for gamma in MULTIPLES)]

    chosen, candidates = [], []
    for kernel, widths, criteria in (
        ("gaussian", multiples, ["count"]),
        ("epanechnikov", lambda _: common, ["count", "smoothed"]),
    ):
        layers, new_layers = (
            np.array([presmooth_curves(sample, nodes, h, LocalLinear(kernel), jobs=1) for h in widths(sample)])
            for sample in (curves, new_curves)
        )
        held = HeldOut(new_layers, np.full(len(truth), -1), labels, nodes)
        scores = (np.array(list(generate_class_scores(held, layer, RULES))) for layer in layers)
        actual = np.stack([((s[1] < s[0]) != truth) @ weights for s in scores], axis=2)  # [rule, h, h1, half]
        for criterion in criteria:
            result = cross_validate(layers, layers, labels, nodes, RULES, criterion=criterion).criterion.round(12)
            chosen.append([actual[rows][result[rows] == np.nanmin(result[rows])].mean() for rows in GROUPS.values()])
        actual[np.isnan(result)] = np.inf
        candidates.append(actual.reshape(len(RULES), -1, 2))
    groups = [np.hstack(candidates)[rows].reshape(-1, 2) for rows in GROUPS.values()]
    best = [(errors.mean(axis=1).min(), errors[errors.argmin(axis=0), [1, 0]].mean()) for errors in groups]
    return np.column_stack([best, *chosen])


def simulate(model: Model, sizes: Iterable[int], rng: np.random.Generator) -> Array:
    def draw(counts: list[int]) -> Sample:
        parts = [
            s.observe(rng, n, model.design.points) for s, n in zip(build_curve_sources(model), counts, strict=True)
        ]
        points = np.vstack([np.broadcast_to(x, y.shape) for x, y in parts])
        return Curves.from_matrix(points, np.vstack([y for _, y in parts])), np.repeat([0, 1], counts)

    return evaluate_choices(draw(list(sizes)), draw([NEW_CURVES // 2] * 2))


def generate_paper_cases(rng: np.random.Generator) -> Iterator[Array]:
    for case, version, n, _ in product("abcdef", (1, 2, 3), (50, 100), range(REPLICATES)):
        model = load_model(f"case_{case}", parameters={"noise_version": version})
        yield simulate(model, (round(n * prior) for prior in model.priors), rng)


def random_models(rng: np.random.Generator) -> Iterator[Array]:
    for i in range(RANDOM_MODELS):
        model = random_model(rng, design="grid" if i % 3 else "random")
        yield simulate(model, (population.curves for population in model.populations), rng)


def generate_rough_models(rng: np.random.Generator) -> Iterator[Array]:
    """Unlike the others: covariances of full rank, means that differ by a bump, few points, unequal noise."""
    for i in range(RANDOM_MODELS):
        centre, width, height, reach, noise = rng.uniform([2, 0.2, 0.7, 0.5, 0.3], [8, 1.5, 2, 5, 1.5]).round(2)
        populations = [
            {
                "prior": 0.5,
                "curves": int(rng.integers(15, 61)),
                "mean": f"sin(t) + {k * height}*exp(-((t - {centre})/{width})^2)",
                "covariance": f"{rng.uniform(0.7, 1.4):.2f}*exp(-abs(s - t)/{reach})",
                "noise_sd": f"{noise * rng.uniform(0.85, 1.15):.2f}",
            }
            for k in (0, 1)
        ]
        design = {"kind": "grid" if i % 3 else "random", "points": int(rng.integers(20, 81))}
        model = build_model(interval=[0, 10], design=design, population=populations)
        yield simulate(model, (population.curves for population in model.populations), rng)


def evaluate_splits(path: Path, rng: np.random.Generator) -> Iterator[Array]:
    """Training on 60% of each class, or on 80 curves if that is fewer. Yields (paper, count, smoothed, default)."""
    data = read_curves(path)
    labels = np.unique(data.labels, return_inverse=True)[1]
    for _ in range(SPLITS):
        used = np.zeros(len(labels), dtype=bool)
        for members in (np.flatnonzero(labels == k) for k in (0, 1)):
            used[rng.permutation(members)[: int(len(members) * min(0.6, 80 / len(labels)))]] = True
        training, (new, truth) = (data.curves[used], labels[used]), (data.curves[~used], labels[~used])
        wrong = train_classifier(*training, TrainingConfig(priors="equal"), jobs=1).rule.predict(new, jobs=1) != truth
        yield np.append(evaluate_choices(training, (new, truth))[-1, 2:], wrong @ (50 / np.bincount(truth)[truth]))


def _mean(values: Array) -> str:
    return f"{values.mean():.2f} ± {values.std(ddof=1) / len(values) ** 0.5:.2f}"


def _ratio(top: Array, bottom: Array) -> str:
    ratio = top.mean() / bottom.mean()
    return f"{ratio:.2f} ± {(top - ratio * bottom).std(ddof=1) / len(top) ** 0.5 / bottom.mean():.2f}"


def _format_line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_models() -> None:
    rng = np.random.default_rng(2013)
    _format_line(
        "Models", "Classifier", "Paper's CV", "Count", "Smoothed", "Smoothed / paper's", "The same, split sample"
    )
    _format_line(*["---"] * 7)
    for family, study in (
        ("Cases (A)–(F)", generate_paper_cases),
        ("Random", random_models),
        ("Rough", generate_rough_models),
    ):
        for name, errors in zip(GROUPS, np.stack(list(study(rng)), axis=-1), strict=True):
            best, by_halves, paper, count, smoothed = errors
            ratios = (_ratio(smoothed - floor, paper - floor) for floor in (best, by_halves))
            _format_line(family, name, *(_mean(x - best) for x in (paper, count, smoothed)), *ratios)


def print_data(directory: Path) -> None:
    rng = np.random.default_rng(2013)
    _format_line("Data", "Paper's CV", "Count", "Smoothed", "Estimator", "Estimator − paper's")
    _format_line(*["---"] * 6)
    for file in FILES:
        paper, *_, default = errors = np.array(list(evaluate_splits(directory / file, rng))).T
        _format_line(file, *(f"{x.mean():.1f}" for x in errors), _mean(default - paper))


if __name__ == "__main__":
    with limit_blas_threads():
        if len(sys.argv) > 1:
            print_data(Path(sys.argv[1]))
        else:
            print_models()
