"""The advice on the bandwidths, for reading and as JSON. Every command takes it from here."""

import math
from fractions import Fraction
from typing import Any

from reports.document import format_number
from theory.model.definition import Model
from theory.predictions.optimum.balance import BandwidthRate, RateKind, Term, get_spacing
from theory.predictions.optimum.prediction import LimitOptimum

_BANDWIDTH_NAMES = ("h", "h1")
_CURVE_DESCRIPTIONS = ("the new curve", "the training curves")
_SIZE_NAMES = ("m", "n0", "ν0")
_SUPERSCRIPTS = {1: "", 2: "²", 3: "³", 4: "⁴"}


def serialize_optimum(model: Model, optimum: LimitOptimum) -> dict[str, Any]:
    """Return the keys `optimum` and `advice`. An infinite bandwidth becomes null."""
    noisy_limit = optimum.noisy_limit
    return {
        "optimum": {
            "h": optimum.h,
            "h1": optimum.h1,
            "error": optimum.error.value,
            "bound": optimum.error.bound,
            "unsmoothed_error": optimum.unsmoothed_error,
            "gain": optimum.unsmoothed_error - optimum.error.value,
            "with_noise": noisy_limit
            and {"h": noisy_limit.bandwidths[0], "h1": noisy_limit.bandwidths[1], "error": noisy_limit.error.value},
            "growth": optimum.growth,
            "rates": {name: serialize_rate(rate) for name, rate in zip(_BANDWIDTH_NAMES, optimum.rates, strict=True)},
        },
        "advice": {name: _format_advice(model, optimum, index) for index, name in enumerate(_BANDWIDTH_NAMES)},
    }


def serialize_rate(rate: BandwidthRate) -> dict[str, Any]:
    terms = [
        {"name": x.name, "coefficient": x.coefficient, "power": float(x.power)}
        | dict(zip(("m", "n0", "nu0"), x.size_powers, strict=True))
        for x in rate.terms
    ]
    return {
        "kind": rate.kind,
        "limit": rate.limit,
        "exponent": rate.exponent,
        "constant": rate.constant,
        "terms": terms,
    }


def _format_limit(bandwidth: float) -> str:
    return "∞" if math.isinf(bandwidth) else format_number(bandwidth, 3)


def format_gain(unsmoothed_error: float, error: float) -> str:
    points = 100 * (unsmoothed_error - error)
    return f"{format_number(points, 2 if points < 1 else 3)} percentage points"


def describe_optimum(model: Model, optimum: LimitOptimum) -> list[str]:
    """Return a paragraph on the limits of the optimal bandwidths and their gain, then one per bandwidth."""
    limits = f"h → {_format_limit(optimum.h)} and h1 → {_format_limit(optimum.h1)}"
    error = format_number(optimum.error.value, 5)
    gain = f"{error}, against {format_number(optimum.unsmoothed_error, 5)} with no smoothing: a gain of "
    gain += format_gain(optimum.unsmoothed_error, optimum.error.value)
    if optimum.noisy_limit:
        fixed = f"{limits}, give {gain}" if optimum.h or optimum.h1 else f"{limits}, give {error}"
        headline = (
            "Noise that stays in the curves helps this rule. As the sample grows, the lowest error tends to"
            f" {format_number(optimum.noisy_limit.error.value, 5)}. The best bandwidths that remove all noise, {fixed}."
        )
    elif optimum.vanishes:
        headline = f"As the sample grows, the error vanishes for a whole region of bandwidths, such as {limits}."
        headline = (
            headline.replace("→", "=") + f" With no smoothing it tends to {format_number(optimum.unsmoothed_error, 5)}."
        )
    elif optimum.h or optimum.h1:
        headline = f"As the sample grows, the best bandwidths are {limits}. The error tends to {gain}."
    else:
        headline = f"As the sample grows, the best bandwidths are {limits}, and the error tends to {error}."
        headline += " No fixed amount of smoothing gains anything in the limit."
    return [
        headline,
        *(f"{name}: {_format_advice(model, optimum, index)}" for index, name in enumerate(_BANDWIDTH_NAMES)),
    ]


def _format_advice(model: Model, optimum: LimitOptimum, index: int) -> str:
    name = _BANDWIDTH_NAMES[index]
    rate = optimum.rates[index]
    if optimum.vanishes:
        return f"It has no rate, as the limiting error is zero for a range of {name}."
    advice = _describe_rate(model, rate, index, optimum.growth)
    if optimum.is_flat[index] and not optimum.noisy_limit:
        advice += (
            f" The limiting error is the same for every {name}. The leading term that does not vanish is of order 1/n"
            " or 1/m, from the scatter and the noise of the curves, and it decides."
        )
    return advice


def _describe_rate(model: Model, rate: BandwidthRate, index: int, growth: float) -> str:
    name = _BANDWIDTH_NAMES[index]
    curves = _CURVE_DESCRIPTIONS[index]
    path = "n grows as m" + ("" if growth == 1 else f"^{growth:g}")
    if rate.kind == RateKind.CONSTANT:
        if math.isinf(rate.limit):
            return f"In large samples, fit a straight line to {curves}: the best {name} is infinite."
        return f"In large samples, smooth {curves} with {name} near {format_number(rate.limit, 3)}; it does not shrink."
    if rate.exponent is None:
        return f"The best {name} shrinks, but no known term sets its rate."
    if rate.kind == RateKind.UPPER_BOUND:
        return (
            f"The best {name} shrinks at least as m^({_format_exponent(rate.exponent)}) when {path}. Its leading noise"
            " term vanishes, and the coefficient of the next is not known for this model and classifier."
        )
    value = rate.evaluate(model.design.points) or 0
    terms = " and ".join(f"{_format_term(x, name)} ({x.name} = {format_number(x.coefficient, 4)})" for x in rate.terms)
    at_size = f"{format_number(value, 3)} at this size"
    if rate.kind == RateKind.BALANCE:
        formula = (
            _format_power_law(rate) or f"{format_number(rate.constant or 0, 3)} m^({_format_exponent(rate.exponent)})"
        )
        return (
            f"The best {name} balances {terms}. It is {formula}, which is {at_size}, and of order"
            f" m^({_format_exponent(rate.exponent)}) when {path}."
        )
    if value <= 1.5 * get_spacing(model):
        reason = f" The leading {'terms are' if len(rate.terms) > 1 else 'term is'} {terms}." if rate.terms else ""
        return f"In large samples the best {name} is of order 1/m, the points' spacing: little or no smoothing.{reason}"
    reason = f"balances {terms}" if rate.terms else "leaves part of the noise"
    return f"The best {name} {reason}. It is about {at_size}, and of order 1/m when {path}."


def _format_exponent(exponent: float | Fraction) -> str:
    fraction = Fraction(exponent).limit_denominator(1000)
    return (str(fraction) if fraction.denominator < 25 else f"{float(exponent):.3g}").replace("-", "−")


def _format_power(base: str, power: Fraction | int) -> str:
    return base + (_SUPERSCRIPTS[int(power)] if power in _SUPERSCRIPTS else f"^({_format_exponent(power)})")


def _format_term(term: Term, name: str) -> str:
    powers = [*zip(_SIZE_NAMES, term.size_powers, strict=True), (name, term.power)]
    numerator = " ".join([term.name, *(_format_power(base, power) for base, power in powers if power > 0)])
    denominator = [_format_power(base, -power) for base, power in powers if power < 0]
    return numerator + (
        "" if not denominator else f"/{denominator[0]}" if len(denominator) == 1 else f"/({' '.join(denominator)})"
    )


def _format_power_law(rate: BandwidthRate) -> str | None:
    """Format the minimizer of two terms as a constant times powers of the sample sizes."""
    if len(rate.terms) != 2 or rate.is_shared:
        return None
    low, high = sorted(rate.terms, key=lambda term: term.power)
    root = 1 / Fraction(high.power - low.power)
    constant = float(-low.power * low.coefficient / (high.power * high.coefficient)) ** float(root)
    powers = [(a - b) * root for a, b in zip(low.size_powers, high.size_powers, strict=True)]
    factors = (f"{size}^({_format_exponent(power)})" for size, power in zip(_SIZE_NAMES, powers, strict=True) if power)
    return " ".join([format_number(constant, 3), *factors])
