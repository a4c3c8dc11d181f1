"""A labelled sample from a model."""

import numpy as np

from numerics.data.curves import Curves
from numerics.data.dataset import Dataset, check_cells, check_size
from numerics.data.sampling import build_curve_sources
from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.model.definition import CLASSES, Model

_BATCH_POINTS = 100_000


@validate_arguments
def draw_curves(model: Model, *, seed: int = 0) -> Dataset:
    """Draw the model's training curves by (2.1).

    Parameters
    ----------
    model : Model
        Its `noise_model`, if it has one, gives the errors.
    seed : int
        The seed of the random numbers.

    Returns
    -------
    Dataset
        n_0 curves with the label "0", then n_1 with the label "1".

    Raises
    ------
    InputError
        If the sample exceeds the size limits of a `Dataset`, or `seed` is negative.

    Examples
    --------
    >>> from theory import load_model
    >>> len(draw_curves(load_model("regime_i").resized(points=20, curves=(3, 4))).curves)
    7
    """
    groups = [(k, m, n) for k in CLASSES for m, n in model.get_training_points(k).items()]
    check_size(model.name, sum(n for *_, n in groups), max(m for _, m, _ in groups))
    check_cells(model.name, sum(m * n for _, m, n in groups))
    rng = np.random.default_rng(seed)
    sources = build_curve_sources(model, is_centered=False)
    pairs: list[tuple[Array, Array]] = []
    for k, m, n in groups:
        batch_size = max(1, _BATCH_POINTS // m)
        for start in range(0, n, batch_size):
            t, y = sources[k].observe(rng, min(batch_size, n - start), m)
            pairs += zip(np.broadcast_to(t, y.shape), y, strict=True)
    labels = np.repeat(CLASSES, model.curves)
    return Dataset.of(Curves.from_pairs(pairs), labels, model.name)
