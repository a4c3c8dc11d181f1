from pathlib import Path
from typing import Annotated

import typer

from theory.core.errors import InputError, prefix_error_location
from verify.cli.options import ClassifierOptions, ModelName, ModelOptions, OutputOptions, Printed, RunOptions
from verify.cli.parsing import parse_assignments
lazy from verify.checks.expected_constants import evaluate_formula
lazy from verify.checks.model_check import check_model
lazy from verify.cli.run import Run
lazy from verify.core.theory_selection import predict_constants
lazy from verify.measurement.refinement_schedule import validate_effort
lazy from verify.pages.checks.check_json import serialize_check
lazy from verify.pages.checks.check_page import build_check_summary, check_page

Expect = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=FORMULA",
        help="Test your own value of a constant (c_0, c_01, d_00, ...), in the model's parameters. Repeatable.",
    ),
]
Effort = Annotated[int, typer.Option(metavar="N", help="Measure with N times the points and replicates, from 1 to 16.")]


def run_command(
    *,
    model_name: ModelName = "wrong_regime",
    printed: Printed = False,
    expect: Expect = None,
    effort: Effort = 1,
    classifier_options: ClassifierOptions,
    model_options: ModelOptions,
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """Hold the expansion against the actual error rate.

    Computes the constants and the regime, measures them, finds the best bandwidths, and writes a report to
    smoothcheck-MODEL/ unless --out names another directory.
    """
    with Run(run_options, output) as run:
        model = model_options.load_model(model_name)
        classifier = classifier_options.build_classifier()
        predict_constants(model, classifier=classifier, printed=printed)  # a bad model leaves no directory behind
        validate_effort(effort)
        formula = None
        if expect:
            formulas = _parse_expectations(expect, printed=printed)
            with prefix_error_location("--expect"):
                formula = evaluate_formula(formulas, model, classifier)
        name = f"smoothcheck-{model.name}"
        if classifier_options.classifier != "centroid":
            name += f"-{classifier_options.classifier}"
        if printed:
            name += "-printed"
        inputs = vars(model_options) | vars(classifier_options)
        del inputs["classifier"]  # it is part of the name
        run.choose_output_directory(name, model=Path(model_name), expect=expect, **inputs)
        with run.start_runner() as runner:
            result = check_model(
                model,
                classifier=classifier,
                printed=printed,
                formula=formula,
                effort=effort,
                seed=run_options.seed,
                runner=runner,
            )
        run.write_output(serialize_check(result), build_check_summary(result), page=check_page(result))
    raise typer.Exit(0 if result.passed else 1)


def _parse_expectations(arguments: list[str], *, printed: bool) -> dict[str, str]:
    if printed:
        raise InputError("--expect: the verdict is on either your formula or the printed theorem; omit --printed")
    formulas: dict[str, str] = {}
    for argument in arguments:
        [(name, formula)] = parse_assignments("--expect", [argument], "FORMULA").items()
        if name in formulas:
            raise InputError(f"--expect: {name} is given twice")
        formulas[name] = formula
    return formulas
