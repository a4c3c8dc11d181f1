"""The inputs of an error engine: bandwidths, and the variances of the sources of randomness."""

from collections.abc import Iterable
from dataclasses import dataclass

from numerics.data.sampling import get_noise_scales
from theory.core.arguments import check_bandwidth
from theory.core.errors import InputError
from theory.model.definition import Model

type Bandwidths = tuple[float, float]
"""(h, h1): for the new curve, and for the training curves."""


def check_bandwidths(pairs: Iterable[Bandwidths]) -> list[Bandwidths]:
    try:
        unpacked = [(h, h1) for h, h1 in pairs]
    except TypeError, ValueError:
        raise InputError("pairs: expected a list of pairs, such as [(h, h1)]") from None
    return [(check_bandwidth("h", h), check_bandwidth("h1", h1)) for h, h1 in unpacked]


@dataclass(frozen=True)
class Variances:
    """The three variances through which n and the noise enter the centroid statistic, per class.

    Setting them to 0 one at a time isolates a term of the error; all zero is the limit of infinitely many
    training curves and a new curve without noise.
    """

    new_noise: tuple[float, ...] = (0.0, 0.0)  # σ²_εk
    mean_noise: tuple[float, ...] = (0.0, 0.0)  # σ²_εj / n_j
    scatter: tuple[float, ...] = (0.0, 0.0)  # 1 / n_j, the factor on G_j in the mean of the training curves

    @classmethod
    def from_model(cls, model: Model) -> Variances:
        scatter = tuple(1 / n for n in model.curves)
        noise = get_noise_scales(model)
        return cls(noise, (noise[0] * scatter[0], noise[1] * scatter[1]), scatter)
