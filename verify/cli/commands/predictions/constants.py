from typing import Annotated

from typer import Option

from theory.core.errors import InputError
from verify.cli.options import ClassifierOptions, JsonOutput, ModelName, ModelOptions, Printed
lazy from numerics.classifiers.centroid import CENTROID
lazy from reports.document import Document
lazy from theory.predictions.closed_form.exact_constants import symbolic_constants
lazy from verify.cli.output import write_output
lazy from verify.core.theory_selection import check_theorem_assumptions, predict_constants
lazy from verify.pages.predictions.assumptions_page import describe_failed_assumptions, serialize_assumptions
lazy from verify.pages.predictions.closed_forms import build_symbolic_blocks, serialize_symbolic_constants
lazy from verify.pages.predictions.closed_forms_latex import format_constants_latex
lazy from verify.pages.predictions.constants_page import (
    build_constants_blocks,
    format_title,
    serialize_classifier,
    serialize_constants,
    serialize_model,
)


def run_command(
    *,
    model_name: ModelName,
    printed: Printed = False,
    symbolic: Annotated[bool, Option("--symbolic", help="Add exact expressions, with the parameters free.")] = False,
    latex: Annotated[bool, Option("--latex", help="Write the expansion and its exact constants as LaTeX.")] = False,
    classifier_options: ClassifierOptions,
    model_options: ModelOptions,
    output: JsonOutput,
) -> None:
    """The constants of the error's expansion, with error bounds, and on request in closed form."""
    model = model_options.load_model(model_name)
    classifier = classifier_options.build_classifier()
    if (symbolic or latex) and classifier != CENTROID:
        raise InputError(
            f"{'--symbolic' if symbolic else '--latex'}: only the centroid's constants have closed forms. Those of"
            f" {classifier.name} need the density of a quadratic form; leave the option out to get them as numbers"
        )
    constants = predict_constants(model, classifier=classifier, printed=printed)
    assumptions = check_theorem_assumptions(model, classifier)
    values = serialize_constants(model, constants, printed) | serialize_assumptions(assumptions)
    blocks = [*build_constants_blocks(model, constants, printed), *describe_failed_assumptions(assumptions)]
    if symbolic or latex:
        closed_forms = symbolic_constants(model, printed=printed)
        if output.as_json:
            values |= serialize_symbolic_constants(closed_forms)
        elif latex:
            print(format_constants_latex(closed_forms))
            return
        else:
            blocks += build_symbolic_blocks(closed_forms)
    values |= serialize_classifier(classifier) | serialize_model(model)
    write_output(values, Document(format_title(model, "constants", classifier, printed), blocks), output)
