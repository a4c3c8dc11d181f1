"""From a measured number and its uncertainty to a verdict."""

from collections.abc import Iterable

from theory.core.estimates import Estimate
from verify.core.verdicts import Verdict


def equals(measured: Estimate, claimed: float, *, resolution: float) -> Verdict:
    """Test the claim that a measured number equals `claimed`.

    Parameters
    ----------
    measured : Estimate
    claimed : float
    resolution : float
        The largest uncertainty at which agreement confirms the claim.

    Returns
    -------
    Verdict
        Refuted if `claimed` lies outside the uncertainty, and confirmed if inside one of at most `resolution`.

    Examples
    --------
    >>> from theory import Estimate
    >>> print(equals(Estimate(1.01, 0.02), 1, resolution=0.05), equals(Estimate(1.01, 0.2), 1, resolution=0.05))
    confirmed inconclusive
    """
    gap = abs(measured.value - claimed)
    return Verdict.from_bool(contradicted=gap > measured.bound, resolved=gap <= measured.bound <= resolution)


def above(measured: Estimate, threshold: float) -> Verdict:
    """Test the claim that a measured number is greater than `threshold`.

    Parameters
    ----------
    measured : Estimate
    threshold : float

    Returns
    -------
    Verdict
        Inconclusive if `threshold` lies within the uncertainty.

    Examples
    --------
    >>> from theory import Estimate
    >>> print(above(Estimate(0.3, 0.1), 0))
    confirmed
    """
    excess = measured.value - threshold
    return Verdict.from_bool(contradicted=excess < -measured.bound, resolved=excess > measured.bound)


def below(measured: Estimate, threshold: float) -> Verdict:
    """Test the claim that a measured number is less than `threshold`.

    Parameters
    ----------
    measured : Estimate
    threshold : float

    Returns
    -------
    Verdict
        Inconclusive if `threshold` lies within the uncertainty.

    Examples
    --------
    >>> from theory import Estimate
    >>> print(below(Estimate(0.3, 0.1), 0))
    refuted
    """
    return above(Estimate(-measured.value, measured.bound), -threshold)


def apply_precondition(premise: bool, verdict: Verdict) -> Verdict:
    """An experiment on a model that does not meet a claim's premise says nothing about the claim."""
    return verdict if premise else Verdict.INCONCLUSIVE


def evaluate_existence(verdicts: Iterable[Verdict]) -> Verdict:
    """For a claim that something can happen: one example confirms it, and it is refuted only if none shows it."""
    distinct = set(verdicts)
    return Verdict.from_bool(contradicted=distinct == {Verdict.REFUTED}, resolved=Verdict.CONFIRMED in distinct)
