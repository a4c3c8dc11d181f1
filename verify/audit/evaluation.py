"""A verdict on each claim of the paper."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pkgutil import walk_packages

from numerics.execution.runner import DEFAULT_RUNNER, Runner
from theory.core.arguments import validate_arguments
from theory.core.errors import InputError, suggest_name
from verify.audit.claim import Claim, Finding, Lab
from verify.core.verdicts import Verdict


@dataclass(frozen=True)
class Audit:
    """The result of `run_audit`.

    Attributes
    ----------
    claims : dict of str to Claim
        By id, in the requested order.
    findings : dict of str to Finding
        With the same keys.
    seed : int
        The random seed of the experiments.
    """

    claims: dict[str, Claim]
    findings: dict[str, Finding]
    seed: int

    @property
    def decided(self) -> bool:
        """Whether no finding is inconclusive."""
        return all(finding.verdict != Verdict.INCONCLUSIVE for finding in self.findings.values())


def load_paper_claims() -> list[Claim]:
    """Return the `CLAIM` of each module in verify/claims, in the order of the paper's sections."""
    modules = walk_packages(import_module("verify.claims").__path__, prefix="verify.claims.")
    claims = [import_module(module.name).CLAIM for module in modules if not module.ispkg]
    return sorted(claims, key=lambda claim: (claim.section, not claim.printed, claim.id))


def choose_claims(requested: Iterable[Claim | str] | Claim | str | None = None) -> dict[str, Claim]:
    """Return the requested claims by id. A string is the id of a built-in claim; None selects all built-in claims."""
    builtin_claims = {claim.id: claim for claim in load_paper_claims()}
    if requested is None:
        return builtin_claims
    selected: dict[str, Claim] = {}
    for entry in requested if isinstance(requested, Iterable) and not isinstance(requested, str) else [requested]:
        if not isinstance(entry, Claim | str):
            raise InputError(f"claims: expected a Claim or the id of one, not {entry!r}")
        if isinstance(entry, str) and entry not in builtin_claims:
            raise InputError(f"{entry}: no such claim. {suggest_name(entry, builtin_claims)}")
        claim = builtin_claims[entry] if isinstance(entry, str) else entry
        if selected.setdefault(claim.id, claim) != claim:
            raise InputError(f"{claim.id}: two different claims have this id")
    if not selected:
        raise InputError("claims: the list is empty")
    return selected


@validate_arguments
def run_audit(
    claims: Iterable[Claim | str] | Claim | str | None = None, *, seed: int = 0, runner: Runner = DEFAULT_RUNNER
) -> Audit:
    """Run each claim's experiment. A finding does not depend on which other claims are run with it.

    Parameters
    ----------
    claims : Claim, str, or an iterable of them, optional
        A string is the id of a built-in claim. The default is all built-in claims, which takes a few minutes.
    seed : int
        The random seed of the experiments.
    runner : Runner
        Distributes the tasks among workers. It does not affect the findings.

    Returns
    -------
    Audit
        The claims and their findings, by id.

    Raises
    ------
    InputError
        If `claims` is empty, an id is unknown or ambiguous, or an experiment does not return a `Finding`.

    Examples
    --------
    >>> from numerics import Runner
    >>> audit = run_audit("lemma-1-ends", runner=Runner(jobs=1))
    >>> print(audit.findings["lemma-1-ends"].verdict)
    refuted
    """
    selected = choose_claims(claims)
    lab = Lab(seed, runner)
    findings = {}
    # Only the built-in claims are known to be thread-safe; the others run sequentially.
    if concurrent_claims := [claim for claim in load_paper_claims() if selected.get(claim.id) is claim]:
        results = runner.run_concurrently([partial(_evaluate_claim, claim, lab) for claim in concurrent_claims])
        findings = {claim.id: finding for claim, finding in zip(concurrent_claims, results, strict=True)}
    return Audit(
        selected, {name: findings.get(name) or _evaluate_claim(x, lab, runner) for name, x in selected.items()}, seed
    )


def _evaluate_claim(claim: Claim, lab: Lab, runner: Runner) -> Finding:
    finding = claim.run(replace(lab, runner=_label_progress(runner, claim.id)))
    if not (isinstance(finding, Finding) and isinstance(finding.verdict, Verdict)):
        raise InputError(f"{claim.id}: its `run` must return a Finding whose verdict is a Verdict")
    return finding


def _label_progress(runner: Runner, name: str) -> Runner:
    """Return a copy of `runner` whose progress reports are labelled with `name`."""
    report = runner.progress
    return replace(runner, progress=lambda _, done, total: report(f"Testing {name}", done, total)) if report else runner
