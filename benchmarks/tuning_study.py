"""Can what `tune` reports be believed? Run `python -m benchmarks.tuning_study [DATA]`.

Each random model gives one training sample, which is tuned with equal priors and judged on new curves.
With a directory DATA, the public data sets in it are tuned as well.
"""

import sys
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from numerics.data.readers.files import read_curves
from numerics.data.synthetic import draw_curves
from numerics.estimation.model import estimate_model
from numerics.execution.runner import Runner
from theory.model.definition import Model
from theory.model.file.loading import build_model, load_model
from theory.predictions.centroid.constants import Constants
from theory.random_models import random_model
from verify.core.theory_selection import predict_constants
from verify.pages.tuning.tuning_page import format_percent
from verify.tuning.curve_tuning import tune_curves
from verify.tuning.diagnosis import diagnose_curves

MODELS = 60
SAMPLES = 200
NEW_CURVES = 2_000
ONE = Runner(jobs=1)


def run_error_trial(model: Model, seed: int, classifier: str, *, noise: bool) -> tuple[float, float, bool, float]:
    """The reported error, the actual one, whether the interval holds it, and the minimum that was selected on."""
    data = draw_curves(model, seed=seed)
    if noise:
        data = replace(data, labels=np.random.default_rng(seed).permutation(data.complete_labels()))
    result = tune_curves(data, classifier=classifier, priors="equal", runner=ONE)
    assert result.error
    assert result.training.validation
    actual = 0.5
    if not noise:
        new = draw_curves(model.resized(curves=NEW_CURVES), seed=MODELS + seed)
        actual = 1 - result.classifier.predict(new, jobs=1).correct.mean()
    covered = result.error.low <= actual <= result.error.high
    return result.error.value, actual, covered, result.training.validation.best().error


def run_regime_trial(model: Model, truth: Constants, seed: int) -> tuple[bool, ...]:
    """Whether the regime is named rightly, or wrongly; whether c is unbounded; and whether each interval holds."""
    data = draw_curves(model, seed=seed)
    result = diagnose_curves(
        estimate_model(data.curves, data.labels == "1", kernel=model.kernel.name, prior=model.priors[0])
    )
    pairs = [(getattr(result, name), getattr(truth.overall, name).value) for name in ("c", "c1", "d")]
    right = result.regime.name == truth.regime.name
    return (
        right,
        not right and not result.caveats,
        np.isinf(result.c.high),
        *(x.low <= value <= x.high for x, value in pairs),
    )


def build_peak_model(width: float) -> Model:
    """Means that differ by a level and by a peak about as high as the noise."""
    means = "sin(3*t)", f"sin(3*t) + 0.2 + exp(-(t - 0.4)^2/(2*{width}^2))"
    populations = [
        {
            "prior": 0.5,
            "curves": 30,
            "mean": mean,
            "noise_sd": 1 + k / 2,
            "components": [{"variance": 0.1 * (1 + k), "shape": "1 + t"}, {"variance": 0.05, "shape": "cos(3*t)"}],
        }
        for k, mean in enumerate(means)
    ]
    return build_model(interval=[0, 1], design={"kind": "grid", "points": 200}, population=populations)


def print_regime_table() -> None:
    rng = np.random.default_rng(2)
    families = {
        "Random": [random_model(rng).resized(points=50) for _ in range(SAMPLES)],
        "Case (B)": [load_model("case_b")],
        **{f"A peak of sd {width}": [build_peak_model(width)] for width in (0.03, 0.01)},
    }
    print("| Models | Curves per class | Right regime | Wrong regime | c unbounded | Intervals hold c, c1, d |")
    for name, models in families.items():
        # With equal class sizes the constants do not depend on that size.
        known = [(model, predict_constants(model.resized(curves=30))) for model in models]
        for curves in (30, 300):
            trials = enumerate(islice(cycle(known), SAMPLES), start=10_000)
            fractions = np.mean([run_regime_trial(x.resized(curves=curves), y, i) for i, (x, y) in trials], axis=0)
            right, wrong, unbounded, *held = (f"{fraction:.0%}" for fraction in fractions)
            print(f"| {name} | {curves} | {right} | {wrong} | {unbounded} | {', '.join(held)} |", flush=True)


def build_public_row(path: Path) -> str:
    data, test = read_curves(path), path.with_name(path.name.replace("TRAIN", "TEST"))
    result = tune_curves(data, None if test == path else read_curves(test, positions=data.positions), runner=ONE)
    assert result.nested
    errors = [
        format_percent(result.nested.compute_error("tuned")),
        *(f"{result.nested.compute_error(x).value:.1%}" for x in ("plug-in", "none")),
    ]
    accuracy = f"{result.test.accuracy:.0%}" if result.test else ""
    return f"| {' | '.join([path.name, result.classifier.description, *errors, accuracy])} |"


def main(directory: str | None = None) -> None:
    if directory:
        print("| File | Choice | Error | Plug-in | No smoothing | Test accuracy |")
        for path in sorted([*Path(directory).glob("*.csv"), *Path(directory).glob("*TRAIN.txt")]):
            print(build_public_row(path), flush=True)
    rng = np.random.default_rng(0)
    models = [random_model(rng).resized(points=50) for _ in range(MODELS)]
    print("| Labels | Classifier | Reported error | Actual error | Interval holds it | Minimum selected on |")
    for name, classifier in (("true", "auto"), ("true", "centroid"), ("shuffled", "auto")):
        trials = np.array([run_error_trial(x, i, classifier, noise=name == "shuffled") for i, x in enumerate(models)])
        reported, actual, covered, selected = trials.mean(axis=0)
        se = np.std(trials[:, 0] - trials[:, 1], ddof=1) / np.sqrt(MODELS)
        cells = f"{reported:.1%} ± {se:.1%} | {actual:.1%} | {covered:.0%} | {selected:.1%}"
        print(f"| {name} | {classifier} | {cells} |", flush=True)
    print_regime_table()


if __name__ == "__main__":
    main(*sys.argv[1:])
