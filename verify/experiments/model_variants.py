"""The models of the experiments: variants of the built-in ones, and random ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from theory.model.definition import Model
from theory.model.file.loading import build_model, describe, load_model
from theory.random_models import random_model


def build_model_variant(
    example: str, name: str, populations: Sequence[Mapping[str, Any]] = ({}, {}), **keys: Any
) -> Model:
    """Return a built-in model with some keys of its file, and of each population, replaced."""
    base = describe(load_model(example))
    changed = [old | new for old, new in zip(base["population"], populations, strict=True)]
    return build_model(name=name, **base | keys | {"population": changed})


def build_equal_classes(design: Mapping[str, Any] | None = None) -> Model:
    """Return a model with equal covariances, noise and sizes, so that d = 0. Its optimum is at the origin."""
    shared_keys = {"covariance": "exp(-8*(s-t)^2)/4", "noise_sd": 2}
    populations = [shared_keys | {"mean": "0"}, shared_keys | {"mean": "sin(2*pi*t) + t"}]
    return build_model_variant(
        "wrong_regime", "equal classes", populations, design={"kind": "grid", "points": 100, **(design or {})}
    )


def draw_model(seed: int, index: int) -> Model:
    return random_model(np.random.default_rng([seed, index]))
