"""The sign regimes of section 3.1.1, which describe the error near h = h1 = 0. The optimum may lie elsewhere."""

import math
from dataclasses import dataclass

from theory.core.estimates import ZERO_TOLERANCE, Estimate

_BIAS_EFFECTS = {
    1: "Bias in the {curves} raises the error",
    -1: "Bias in the {curves} lowers the error",
    0: "Bias in the {curves} has no effect at order {name}²",
}
_NOISE_EFFECTS = {1: "noise raises it", -1: "noise lowers it", 0: "noise has no effect at order 1/({size} {name})"}
_SHAPES = {
    "i": ", so it has a local minimum at an {name} of order {size}^(−1/3)",
    "ii": ", so it has a local maximum at an {name} of order {size}^(−1/3)",
}


@dataclass(frozen=True)
class Regime:
    """The paper's case for the signs of the overall constants.

    Attributes
    ----------
    name : str
        "i" to "iv", "none" where c1 = 0, or "undecided".
    h1_advice, h_advice : str
        The effects of bias and noise at a small h1, and at a small h.
    """

    name: str
    h1_advice: str
    h_advice: str


def determine_sign(constant: Estimate, scale: float) -> int | None:
    """+1, −1 or 0; None if the bound determines neither a sign nor a zero. `scale` is the size of its terms."""
    return constant.sign or (0 if constant.bound <= ZERO_TOLERANCE * scale < math.inf else None)


def get_regime_name(c1: int | None, d: int | None) -> str:
    """The paper's case for these signs of c1 and d."""
    if c1 == 0:
        return "none"
    if c1 is None or d is None:
        return "undecided"
    if c1 > 0:
        return "i" if d > 0 else "iii"
    return "ii" if d < 0 else "iv"


def classify_regime(c: int | None, c1: int | None, d: int | None, e: int | None = 0, F: int | None = 0) -> Regime:
    """The paper's case. F/(m h1) outweighs d/(ν h1), so F replaces d wherever it is not zero."""
    noise = d if F == 0 else F
    training = _describe_signs("h1", "training curves", "m" if F else "ν", c1, noise)
    if F:
        training = f"The regime follows F, as more curves do not reduce the noise in s². {training}"
    return Regime(get_regime_name(c1, noise), training, _describe_signs("h", "new curve", "m", c, e))


def _describe_signs(name: str, curves: str, size: str, bias: int | None, noise: int | None) -> str:
    if bias is None or noise is None:
        return f"The error bounds do not settle the signs of the terms in {name}."
    template = f"{_BIAS_EFFECTS[bias]}, and {_NOISE_EFFECTS[noise]}{_SHAPES.get(get_regime_name(bias, noise), '')}."
    return template.format(name=name, curves=curves, size=size)
