"""The result of a check: a short summary and the full page."""

from functools import partial
from importlib.metadata import version
from typing import Any

from numerics.classifiers.centroid import CENTROID, Centroid
from numerics.classifiers.qda import QDA
from numerics.classifiers.scaled_centroid import ScaledCentroid
from reports.document import Block, Document, Formula, Heading, Plot, Table, format_estimate, format_number
from theory.core.arguments import validate_arguments
from theory.core.estimates import Estimate
from theory.model.definition import Model
from theory.model.file.loading import describe
from theory.predictions.assumptions import AssumptionStatus
from verify.checks.comparison import compare_measurements
from verify.checks.model_check import Check
from verify.core.verdicts import Verdict
from verify.pages.checks.check_plots import draw_remainder, draw_slices, draw_surface
from verify.pages.checks.comparison_table import build_comparison_table, describe_resolution
from verify.pages.predictions.assumptions_page import build_assumption_table
from verify.pages.predictions.constants_page import (
    SOURCE_NOTE,
    build_constants_table,
    build_overall_expansion,
    build_regime_blocks,
    format_regime_label,
)
from verify.pages.predictions.optimum_page import describe_optimum, format_gain
from verify.pages.rates_page import build_rates_blocks, describe_rates, format_bandwidth
from verify.pages.verdict_text import format_verdict

_TERMS = (
    r"\mathrm{err}_k = \mathrm{err}_{k0} + c_k h^2 + c_{k1} h_1^2"
    r" + \frac{d_{k0}}{\nu_0 h_1} + \frac{d_{k1}}{\nu_1 h_1}"
)
_FURTHER_TERMS = r" + \frac{e_k}{m h} + \frac{F_{k0}}{m_0 h_1} + \frac{F_{k1}}{m_1 h_1}"
_CENTROID_FORMULAS = [
    r"b_k = (-1)^{k+1} (\delta, \delta), \quad \tau_k^2 = 4 (\delta, G_k \delta), \quad"
    r" \alpha_k = (-1)^k \, \phi(b_k / \tau_k) / \tau_k, \quad \delta = \mu_1 - \mu_0",
    r"c_k = \kappa_2 \alpha_k \left[ (\delta, \mu_k^{\prime\prime})"
    r" - 2 b_k \tau_k^{-2} (\delta, (G_k \delta)'') \right]",
    r"c_{k1} = \kappa_2 \alpha_k \left[ -(\delta, \mu_{1-k}^{\prime\prime})"
    r" - 2 b_k \tau_k^{-2} (\delta'', G_k \delta) \right]",
    r"d_{kj} = (-1)^j \alpha_k \sigma_{\varepsilon j}^2 \, \kappa \int f_X^{-1}",
]
_EXPANSIONS: dict[str, list[Block]] = {
    Centroid.name: [
        "Theorem 1, corrected. As printed, τ_k² has a further factor κ2, and c_k and c_k1 lack their second terms.",
        *map(Formula, [_TERMS + r" + \cdots", *_CENTROID_FORMULAS]),
    ],
    ScaledCentroid.name: [
        "Theorem 2, corrected. The paper gives it no constants, only the form (3.8), which lacks the terms in e and F."
        " So 'as printed' means the same c, c1 and d with e = F = 0. Here m_j = ν_j/n_j.",
        Formula(_TERMS + _FURTHER_TERMS + r" + \cdots"),
    ],
    QDA.name: [
        "Theorem 3. The paper gives it no constants, only the form (3.8). That has no terms e/(mh) and F/(m h1), so"
        " both are measured too, and must be 0.",
        Formula(_TERMS + r" + \cdots"),
    ],
}


def build_check_summary(check: Check) -> Document:
    blocks = [
        *_build_verdict_blocks(check),
        _describe_assumptions(check),
        "",
        _build_table(check, -1),
        *_describe_own_design(check),
    ]
    blocks += [*_describe_remainder(check), "", *_describe_best_bandwidths(check), *describe_rates(check.rates)]
    return Document(_format_title(check), [*blocks, "", *build_regime_blocks(check.model, check.tested.constants)])


@validate_arguments
def check_page(check: Check) -> Document:
    """Build the full report of a check: verdict, optimal bandwidths, constants, plots, assumptions and model.

    Parameters
    ----------
    check : Check
        The result of `check_model`.

    Returns
    -------
    Document
        The input of `reports.write_report`.

    Examples
    --------
    >>> from theory import load_model
    >>> from verify import check_model
    >>> check = check_model(load_model("regime_i").resized(points=30, curves=10))
    >>> check_page(check).title
    'smoothcheck: regime_i'
    """
    model = check.model
    tested = check.tested.constants
    printed = check.tests_printed
    blocks = [
        *_build_verdict_blocks(check),
        _describe_assumptions(check),
        Heading("The best bandwidths"),
        *_describe_best_bandwidths(check),
        *build_regime_blocks(model, tested),
        Heading("Measured and predicted"),
    ]
    blocks += [_build_table(check, index) for index in reversed(range(len(check.measurements)))]
    blocks += [
        Heading("The expansion"),
        *_EXPANSIONS[check.classifier.name],
        f"For this model{', as printed' * printed}:",
        build_overall_expansion(model, tested, printed),
        build_constants_table(model, tested, printed),
        Heading("The error at this sample size"),
        Plot(
            "error_slices",
            "The overall error against each bandwidth, with the expansions. Below, each is taken less its own value"
            " at h = h1, which shows the effect of small bandwidths.",
            partial(draw_slices, check),
            (7.0, 5.2),
        ),
        Plot(
            "error_surface",
            "The actual overall error. The star marks the optimum.",
            partial(draw_surface, check),
            (5.0, 3.8),
        ),
    ]
    if check.tested.remainder:
        caption = "What (3.8) and u/m leave out, along h = h1 as m and n grow. It must fall faster than h²."
        if check.classifier != CENTROID:
            caption = "What the expansion leaves out, along h = h1 as m grows, with n = ∞. It must fall faster than h²."
        blocks += [Heading("The remainder"), *_describe_remainder(check)]
        blocks.append(Plot("remainder", caption, partial(draw_remainder, check), (5.0, 3.4)))
    blocks += [Heading("The best bandwidths as the sample grows"), *build_rates_blocks(check.rates)]
    blocks += [Heading("The assumptions"), build_assumption_table(check.assumptions)]
    blocks += [Heading("The model"), *_build_model_blocks(model), SOURCE_NOTE]
    return Document(
        f"smoothcheck: {_format_title(check)}", [*blocks, f"smoothcheck {version('smoothcheck')}, seed {check.seed}."]
    )


def _format_title(check: Check) -> str:
    return check.model.name if check.classifier == CENTROID else f"{check.model.name} ({check.classifier.label})"


def _has_single_variant(check: Check) -> bool:
    """Return True if the printed and the corrected expansion coincide, as for Theorem 3."""
    return isinstance(check.classifier, QDA)


def _describe_assumptions(check: Check) -> str:
    if failed := ", ".join(x.id for x in check.assumptions if x.status == AssumptionStatus.FAILS):
        return f"Of the theorem's assumptions, the model fails {failed}; the report gives the reasons."
    return "None of the theorem's assumptions is found to fail."


def _build_verdict_blocks(check: Check) -> list[Block]:
    phrases = {
        Verdict.CONFIRMED: "matches the actual error rate",
        Verdict.REFUTED: "does not match the actual error rate",
        Verdict.INCONCLUSIVE: "is neither confirmed nor refuted by the actual error rate",
    }
    banners = {Verdict.CONFIRMED: "PASSED", Verdict.REFUTED: "FAILED", Verdict.INCONCLUSIVE: "INCONCLUSIVE"}
    assessments = [("The expansion of Theorem 3", check.corrected)]
    if not _has_single_variant(check):
        assessments = [("The corrected expansion", check.corrected), ("The expansion as printed", check.printed)]
    if check.expected:
        names = ", ".join(row.name for row in check.expected.comparisons)
        assessments = [(f"Your formula for {names}", check.expected), assessments[0]]
    elif check.tests_printed:
        assessments.reverse()
    verdict = check.tested.verdict
    blocks: list[Block] = [format_verdict(verdict, f"{banners[verdict]}. {assessments[0][0]} {phrases[verdict]}.")]
    if check.next_step:
        blocks.append(check.next_step)
    for subject, other in assessments[1:]:
        sentence = f"{subject} {phrases[other.verdict]}"
        if other.constants.regime.name != check.tested.constants.regime.name:
            sentence += f", and gives regime {format_regime_label(other.constants.regime.name)}"
        blocks.append(sentence + ".")
    return blocks


def _get_tested_values(check: Check) -> dict[str, Estimate]:
    return {row.name: row.predicted for row in check.tested.comparisons}


def _build_table(check: Check, index: int) -> Table:
    predictions: dict[str, Any] = {"expected": _get_tested_values(check)} if check.expected else {}
    predictions["predicted" if _has_single_variant(check) else "corrected"] = check.corrected.constants
    if not (check.expected or _has_single_variant(check)):
        predictions["as printed"] = check.printed.constants
    return build_comparison_table(check.measurements, index, predictions)


def _describe_own_design(check: Check) -> list[Block]:
    """Summarize the measurement on the model's own design, where the table shows that on its grid."""
    if len(check.measurements) == 1:
        return []
    measurement = check.measurements[0]
    rows = compare_measurements(check.measurements, _get_tested_values(check))[0]
    refuted = ", ".join(row.name for row in rows if row.verdict == Verdict.REFUTED) or "none"
    return [
        f"That grid has the model's f_X, and so the same constants. Simulation of the model's own"
        f" {measurement.design} design refutes {refuted} of them. Resolved: {describe_resolution(measurement)}."
    ]


def _describe_remainder(check: Check) -> list[Block]:
    if not (remainder := check.tested.remainder):
        return []
    outcome = {
        Verdict.CONFIRMED: "tends to zero, as the theorem requires",
        Verdict.REFUTED: "does not tend to zero, which contradicts the theorem",
        Verdict.INCONCLUSIVE: "could not be shown to tend to zero",
    }[remainder.verdict]
    if remainder.order.bound > 0.5:  # as where the remainder changes sign along the path
        return [f"The remainder follows no single power of h; over h² it {outcome}."]
    return [f"The remainder falls as h^p with p = {format_estimate(remainder.order)}; over h² it {outcome}."]


def _describe_best_bandwidths(check: Check) -> list[Block]:
    """Describe the optimal bandwidths at the model's sample size, then in the limit."""
    surface = check.surface
    sizes = f"m = {check.model.design.points} and n = {surface.curves[0]}, {surface.curves[1]}"
    if surface.curves != list(check.model.curves):
        sizes += " (fewer than the model's, to bound the cost)"
    error = format_number(surface.h.error, 4) + (f" (standard error {surface.se:.0e})" if surface.se else "")
    h, h1 = (format_bandwidth(optimum.bandwidth, optimum.edge) for optimum in (surface.h, surface.h1))
    text = f"At {sizes} the actual error is lowest, {error}, at h = {h} and h1 = {h1}."
    if {surface.h.edge, surface.h1.edge} != {"lower"} and surface.h.error < surface.errors[0][0]:
        text += f" That gains {format_gain(surface.errors[0][0], surface.h.error)} over the least smoothing."
    return [text, *describe_optimum(check.model, check.rates.optimum)]


def _build_model_blocks(model: Model) -> list[Block]:
    model_keys = describe(model)
    design = ", ".join(f"{key} = {value}" for key, value in model_keys["design"].items())
    values = "".join(f"; {name} = {value}" for name, value in model_keys["parameters"].items())
    populations = model_keys["population"]
    for population in populations:
        if not population.get("covariance"):
            terms = (f"{x['variance']} along {x['shape']}" for x in population["components"])
            population["covariance"] = "; ".join(terms)
    displayed_keys = ("prior", "curves", "points", "mean", "covariance", "scores", "noise_sd", "noise")
    rows = [
        (key, *(str(population.get(key, "")).replace("**", "^") for population in populations))
        for key in displayed_keys
        if any(key in population for population in populations)
    ]
    text = f"Interval [{', '.join(model_keys['interval'])}]; kernel {model_keys['kernel']}; design: {design}{values}."
    return [text.replace("**", "^"), Table(("", "class 0", "class 1"), rows, text_columns=3)]
