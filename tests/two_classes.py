"""Small models for tests, written in a line."""

from theory.model.definition import Model
from theory.model.file.loading import build_model

SMOOTH = ("exp(-4*(s - t)^2)", "2*exp(-(s - t)^2)")


def two_classes(means, covariances=SMOOTH, *, interval=(0, 1), noise=(1, 0.5), density=1, points=100, **keys) -> Model:
    """Each covariance is a formula, or a list of (variance, shape)."""
    populations = [
        {"prior": 0.5, "curves": 20, "mean": mean, "noise_sd": sd}
        | (
            {"covariance": covariance}
            if isinstance(covariance, str)
            else {"components": [{"variance": variance, "shape": shape} for variance, shape in covariance]}
        )
        for mean, covariance, sd in zip(means, covariances, noise, strict=True)
    ]
    design = {"points": points, "density": density}
    return build_model(interval=interval, design=design, population=populations, **keys)
