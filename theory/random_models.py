"""A family of random models, for figures that should not depend on examples chosen by their author."""

import numpy as np

from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.integration.quadrature import build_gauss_rule
from theory.model.definition import Model
from theory.model.file.loading import build_model

FAMILY = (
    "On [0, 1], μ0, δ and two or three components per class are sums of cos(jπt + phase), j ≤ 3, with uniform phases"
    " and N(0, 1/(1 + j)²) coefficients. Components have variances in the ratios 1 : 1/2 : 1/4, scaled so that"
    " |b_k|/τ_k is uniform on [0.5, 1.8], a limiting error of 4% to 31%. Noise has a standard deviation of 0.3 to 3"
    " times ‖δ‖ (log-uniform), π0 is uniform on [0.3, 0.7], m on 100 to 200 and each n_k on 20 to 50."
    " Scores and noise are Gaussian, and the kernel is Epanechnikov's."
)

_NODES, _WEIGHTS = build_gauss_rule(np.linspace(0, 1, 5), 8)


@validate_arguments
def random_model(rng: np.random.Generator, *, design: str = "grid") -> Model:
    """Draw a model from the family that `theory.random_models.FAMILY` describes.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    design : {"grid", "random", "jittered"}
        The kind of design.

    Returns
    -------
    Model
        A model on [0, 1] with Gaussian scores and noise.

    Raises
    ------
    InputError
        If `rng` is not a Generator, or `design` is unknown.

    Examples
    --------
    >>> import numpy as np
    >>> random_model(np.random.default_rng(0), design="random").ends
    (0.0, 1.0)
    """
    mean, _ = _draw_cosine_series(rng)
    difference, delta = _draw_cosine_series(rng)
    separation = _WEIGHTS @ delta**2
    first_prior = round(rng.uniform(0.3, 0.7), 2)
    populations = []
    for prior, class_mean in ((first_prior, mean), (round(1 - first_prior, 2), f"{mean} + {difference}")):
        shapes = [_draw_cosine_series(rng) for _ in range(rng.integers(2, 4))]
        projected_variance = sum((_WEIGHTS @ (delta * values)) ** 2 / 2**i for i, (_, values) in enumerate(shapes))
        variance = (separation / rng.uniform(0.5, 1.8)) ** 2 / (4 * projected_variance)
        populations.append(
            {
                "prior": prior,
                "curves": int(rng.integers(20, 51)),
                "mean": class_mean,
                "components": [{"variance": f"{variance / 2**i:.4g}", "shape": x} for i, (x, _) in enumerate(shapes)],
                "noise_sd": f"{np.sqrt(separation) * 0.3 * 10 ** rng.uniform():.4g}",
            }
        )
    return build_model(
        name="random",
        interval=[0, 1],
        design={"kind": design, "points": int(rng.integers(100, 201))},
        population=populations,
    )


def _draw_cosine_series(rng: np.random.Generator) -> tuple[str, Array]:
    """Return the formula of a random cosine series, and its values at the quadrature nodes."""
    orders = np.arange(4)
    amplitudes = (rng.standard_normal(4) / (1 + orders)).round(3)
    phases = rng.uniform(0, 2 * np.pi, 4).round(2)
    text = " + ".join(f"{a}*cos({j}*pi*t + {phase})" for a, j, phase in zip(amplitudes, orders, phases, strict=True))
    return text, np.cos(np.pi * np.outer(_NODES, orders) + phases) @ amplitudes
