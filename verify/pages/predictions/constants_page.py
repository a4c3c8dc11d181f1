"""Constants and regimes, for reading and as JSON."""

from typing import Any

from numerics.classifiers.base import Classifier
from numerics.classifiers.centroid import CENTROID
from reports.document import Block, Formula, Table, format_number
from reports.files import to_json_types
from reports.renderers.mathematics import format_latex_powers
from theory.core.estimates import Estimate, Pair
from theory.model.definition import CLASSES, Model
from theory.model.file.loading import describe
from theory.predictions.centroid.baseline import baseline_error
from theory.predictions.centroid.constants import CentroidConstants, Constants
from theory.predictions.quadratic.quadratic_constants import QuadraticConstants
from verify.core.theory_selection import compute_stationary_points

SOURCE_NOTE = (
    "The paper is Carroll, Delaigle and Hall (2013), Annals of Statistics 41(6), 2739–2767. 'As printed' refers to the"
    " text of the article that was available to us; we have not seen its supplement or the typeset journal version,"
    " and found no erratum."
)

_LABELS = {
    "b": "b_k",
    "tau": "τ_k",
    "alpha": "α_k",
    "limit": "limiting error",
    "c": "c_k",
    "c1": "c_k1",
    "u": "u_k (of 1/m)",
    "e": "e_k (of 1/(m h))",
}


def serialize_model(model: Model) -> dict[str, Any]:
    return {"name": model.name, "model": describe(model)}


def serialize_classifier(classifier: Classifier) -> dict[str, Any]:
    return {"classifier": classifier.name, "rule": classifier.label}


def format_title(model: Model, subject: str, classifier: Classifier, printed: bool) -> str:
    classifier_suffix = "" if classifier == CENTROID else f" ({classifier.label})"
    return f"{model.name}: {subject}{classifier_suffix}" + (", as printed" if printed else "")


def serialize_regime(model: Model, constants: Constants) -> dict[str, Any]:
    overall = _serialize_overall(constants)
    near_zero = {"h": constants.regime.h_advice, "h1": constants.regime.h1_advice}
    return {
        "regime": constants.regime.name,
        "advice": near_zero,  # a command that finds the optimum replaces this
        "near_zero": near_zero,
        "overall": overall,
        **dict(zip(("stationary_h", "stationary_h1"), compute_stationary_points(model, constants), strict=True)),
        "bounds": {"overall": to_json_types(overall, "bound")},
    }


def _serialize_overall(constants: Constants) -> dict[str, Estimate]:
    values = {"c": constants.overall.c, "c1": constants.overall.c1, "d": constants.overall.d}
    if isinstance(constants, QuadraticConstants):
        values |= {"e": constants.overall.e, "F": constants.overall.F}
    return values


def _collect_constants(model: Model, constants: Constants, printed: bool) -> dict[str, Any]:
    values: dict[str, Any] = {
        "limit": constants.limit,
        "c": constants.c,
        "c1": constants.c1,
        "d": constants.d,
        "u": constants.u,
        "overall": _serialize_overall(constants),
    }
    if isinstance(constants, CentroidConstants):
        values |= {"b": constants.b, "tau": constants.tau, "alpha": constants.alpha}
        values["baseline"] = baseline_error(model, printed=printed)
    if isinstance(constants, QuadraticConstants):
        values |= {"e": constants.e, "F": constants.F, "u_j": constants.u_j}
    return values


def serialize_constants(model: Model, constants: Constants, printed: bool) -> dict[str, Any]:
    values = _collect_constants(model, constants, printed)
    sizes = {"nu": model.nus, "printed": printed}
    return serialize_regime(model, constants) | values | sizes | {"bounds": to_json_types(values, "bound")}


def format_regime_label(name: str) -> str:
    return name if name in ("none", "undecided") else f"({name})"


def build_regime_blocks(model: Model, constants: Constants) -> list[Block]:
    """Describe the paper's sign case, which applies to the error near h = h1 = 0."""
    overall = constants.overall
    regime = constants.regime
    values = {"c1": overall.c1, "d": overall.d, "c": overall.c} | _select_noise_terms(constants)
    h, h1 = (
        f" At this size that is {name} = {format_number(stationary_point, 3)}." if stationary_point else ""
        for name, stationary_point in zip(("h", "h1"), compute_stationary_points(model, constants), strict=True)
    )
    values_text = ", ".join(f"{name} = {format_number(value, 4)}" for name, value in values.items())
    return [
        f"Regime {format_regime_label(regime.name)}: {values_text}. These signs describe the error only near"
        f" h = h1 = 0. {regime.h1_advice}{h1} {regime.h_advice}{h}"
    ]


def _select_noise_terms(constants: Constants) -> dict[str, Estimate]:
    """Return those of the overall constants e and F that are not zero."""
    overall = _serialize_overall(constants)
    return {name: x for name, x in overall.items() if name in ("e", "F") and (x.sign or x.is_undecided)}


def build_constants_table(model: Model, constants: Constants, printed: bool) -> Table:
    """Return a table with one row per constant indexed by k, and two per constant indexed by k and j."""
    pairs: dict[str, Pair[Estimate]] = {}
    for name, value in _collect_constants(model, constants, printed).items():
        if isinstance(value, tuple) and isinstance(value[0], tuple):
            pairs |= {f"{name.removesuffix('_j')}_k{j}": (value[0][j], value[1][j]) for j in CLASSES}
        elif isinstance(value, tuple):
            pairs["err_k0" if name == "baseline" else _LABELS.get(name, f"{name}_k")] = value
    rows = [
        (name, format_number(a, 9), format_number(b, 9), f"{max(a.bound, b.bound):.0e}")
        for name, (a, b) in pairs.items()
    ]
    rows.append(("ν_k", format_number(model.nus[0], 9), format_number(model.nus[1], 9), ""))
    return Table(("", "k = 0", "k = 1", "error bound"), rows)


def build_overall_expansion(model: Model, constants: Constants, printed: bool) -> Formula:
    """Return (3.10) with the model's values substituted."""
    overall = constants.overall
    class_baselines = _collect_constants(model, constants, printed).get("baseline", constants.limit)
    baseline = format_number(
        sum(prior * error.value for prior, error in zip(model.priors, class_baselines, strict=True)), 5
    )
    nu, m, m0 = (format_number(float(x)) for x in (model.nu(0), model.design.points, model.nu(0) / model.curves[0]))
    factors = {"c": " h²", "c1": " h1²", "d": f"/({nu} h1)", "e": f"/({m} h)", "F": f"/({m0} h1)"}
    terms = {"c": overall.c, "c1": overall.c1, "d": overall.d} | _select_noise_terms(constants)
    signed = {name: f"{'-' if x.value < 0 else '+'} {format_number(abs(x.value), 5)}" for name, x in terms.items()}
    signed |= {name: f"+ ({format_number(x)})" for name, x in terms.items() if x.is_undecided}
    text = " ".join(signed[name] + factors[name] for name in terms)
    latex = f"{baseline} {text}".replace("±", r"\pm").replace(" h", r"\,h").replace("h1", "h_1").replace("²", "^2")
    return Formula(r"\mathrm{err} \approx " + format_latex_powers(latex), f"err ≈ {baseline} {text}")


def build_constants_blocks(model: Model, constants: Constants, printed: bool) -> list[Block]:
    return [
        build_constants_table(model, constants, printed),
        build_overall_expansion(model, constants, printed),
        *build_regime_blocks(model, constants),
        "The command `regime` gives the best bandwidths, which may lie far from 0.",
    ]
