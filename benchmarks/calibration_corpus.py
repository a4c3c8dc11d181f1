"""Random models of the families that the literature uses, for the study in `benchmarks.calibration`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from theory.core.errors import InputError
from theory.model.definition import Model
from theory.model.designs import DESIGNS
from theory.model.file.loading import build_model
from verify.core.theory_selection import predict_constants

type Keys = dict[str, Any]

_KERNELS = ("epanechnikov", "epanechnikov", "biweight", "triweight", "triangular", "gaussian", "uniform")
_DENSITIES = ("1", "1", "1 + t", "2 + sin(2*pi*t)", "exp(-t)")
_MAX_DRAWS = 20


def _draw_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return round(rng.uniform(low, high), 2)


def _draw_fourier(rng: np.random.Generator) -> list[Keys]:
    count = rng.choice([10, 20, 40])
    decay = rng.choice([1.5, 2, 3])
    wave = rng.choice(["sin", "cos"])
    return [
        {
            "components": [
                {"variance": f"{variance}/{j}^{decay}", "shape": f"sqrt(2)*{wave}({j}*pi*t)"}
                for j in range(1, count + 1)
            ]
        }
        for variance in _draw_variances(rng)
    ]


def _draw_low_rank(rng: np.random.Generator) -> list[Keys]:
    def draw_shape(j: int) -> str:
        return f"cos({j}*pi*t + {_draw_uniform(rng, 0, 6.28)}) + {_draw_uniform(rng, -1, 1)}*t"

    return [
        {"components": [{"variance": f"{variance}/{j}^2", "shape": draw_shape(j)} for j in (1, 2, 3)]}
        for variance in _draw_variances(rng)
    ]


def _draw_variances(rng: np.random.Generator) -> tuple[float, float]:
    return _draw_uniform(rng, 0.4, 1), _draw_uniform(rng, 1.2, 2.5)


def _make_family(correlation: str) -> Callable[[np.random.Generator], list[Keys]]:
    """`correlation` is a formula in s, t and {r}, which stands for |s − t| over a random length."""

    def draw_covariances(rng: np.random.Generator) -> list[Keys]:
        return [
            {"covariance": f"{variance}*" + correlation.format(r=f"(abs(s - t)/{_draw_uniform(rng, 0.15, 0.6)})")}
            for variance in _draw_variances(rng)
        ]

    return draw_covariances


FAMILIES = {
    "Fourier": _draw_fourier,
    "low rank": _draw_low_rank,
    "squared exponential": _make_family("exp(-{r}^2/2)"),
    "peaked design": _make_family("exp(-{r}^2/2)"),
    "Matérn 5/2": _make_family("(1 + sqrt(5)*{r} + 5*{r}^2/3)*exp(-sqrt(5)*{r})"),
    "Matérn 3/2": _make_family("(1 + sqrt(3)*{r})*exp(-sqrt(3)*{r})"),
    "powered exponential": _make_family("exp(-{r}^1.5)"),
    "Ornstein–Uhlenbeck": _make_family("exp(-{r})"),
    "Brownian": _make_family("min(s, t)"),
}
_NOT_DIFFERENTIABLE = ("powered exponential", "Ornstein–Uhlenbeck", "Brownian")
"""The scaled centroid has no expansion in h² for these."""


@dataclass(frozen=True)
class Case:
    """One model of the corpus, with its family and the classifier that it is checked for."""

    family: str
    model: Model
    classifier: Classifier


def _draw_mean(rng: np.random.Generator) -> str:
    amplitude = _draw_uniform(rng, 0.7, 1.8)
    location = _draw_uniform(rng, 0.25, 0.75)
    shapes = [
        f"sin({rng.integers(1, 5)}*pi*t)",
        "4*t*(1 - t)",
        f"exp(-(t - {location})^2/{_draw_uniform(rng, 0.02, 0.1)})",
        f"(t^2 + cos({_draw_uniform(rng, 2, 9)}*t)/2)",
        f"(sin(2*pi*t) - sin(5*pi*t)/2 + {location})",
    ]
    return f"{amplitude}*{rng.choice(shapes)}"


def _draw_model(rng: np.random.Generator, family: str, design: str) -> Model:
    if family == "peaked design":
        density = f"dnorm(t, {_draw_uniform(rng, 0.45, 0.55)}, {_draw_uniform(rng, 0.15, 0.25)})"
    else:
        density = str(rng.choice(_DENSITIES))
    baseline = _draw_mean(rng) if rng.random() < 0.5 else "0"
    means = baseline, f"{baseline} + {_draw_mean(rng)}"
    populations = [
        {"prior": 0.5, "curves": 50, "mean": mean, "noise_sd": _draw_uniform(rng, 0.3, 1.5)} | covariance
        for mean, covariance in zip(means, FAMILIES[family](rng), strict=True)
    ]
    return build_model(
        interval=[0, 1],
        kernel=str(rng.choice(_KERNELS)),
        design={"kind": design, "points": 100, "density": density},
        population=populations,
    )


def draw_case(seed: int, family: str, classifier_name: str, design: str) -> Case:
    """Draw a model that the classifier's theorem applies to. The draw depends on the arguments alone."""
    rng = np.random.default_rng([seed, *f"{family} {classifier_name} {design}".encode()])
    for _ in range(_MAX_DRAWS):
        classifier = {"centroid": CENTROID, "scaled": ScaledCentroid(), "qda": QDA(int(rng.integers(1, 4)))}
        case = Case(family, _draw_model(rng, family, design), classifier[classifier_name])
        try:
            predict_constants(case.model, classifier=case.classifier)
        except InputError:
            continue
        return case
    raise RuntimeError(f"no model of family {family!r} meets the assumptions of {classifier_name}")


def generate_cells() -> Iterator[tuple[str, str, str]]:
    """Yield each family, classifier name and design for which the constants exist."""
    for design, family, classifier_name in product(DESIGNS, FAMILIES, ("centroid", "scaled", "qda")):
        if not (classifier_name == "scaled" and family in _NOT_DIFFERENTIABLE):
            yield family, classifier_name, design
