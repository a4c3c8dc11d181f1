from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from theory.core.errors import InputError
from verify.cli.options import ClassifierOptions, Growth, ModelName, ModelOptions, OutputOptions, Printed, RunOptions
from verify.cli.parsing import parse_assignments, parse_range
lazy from reports.document import Document
lazy from verify.checks.regime_map import map_regimes
lazy from verify.cli.run import Run
lazy from verify.core.theory_selection import check_theorem_assumptions, predict_constants
lazy from verify.core.verdicts import Verdict
lazy from verify.optimization.optimum import predict_optimum
lazy from verify.pages.predictions.assumptions_page import describe_failed_assumptions, serialize_assumptions
lazy from verify.pages.predictions.constants_page import (
    build_regime_blocks,
    format_title,
    serialize_classifier,
    serialize_model,
    serialize_regime,
)
lazy from verify.pages.predictions.optimum_page import describe_optimum, serialize_optimum
lazy from verify.pages.regime_map_page import build_map_blocks, serialize_regime_map

Vary = Annotated[
    list[str] | None,
    Option(metavar="NAME=LOW:HIGH[:COUNT]", help="Map the regimes over this parameter; give it once or twice."),
]


def run_command(
    *,
    model_name: ModelName,
    vary: Vary = None,
    no_check: Annotated[
        bool, Option("--no-check", help="Skip the map's spot checks against the actual error.")
    ] = False,
    growth: Growth = 1.0,
    printed: Printed = False,
    classifier_options: ClassifierOptions,
    model_options: ModelOptions,
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """The best bandwidths in large samples with their rates, and the paper's sign regime.

    With --vary, also a map over one or two parameters: the regions, the equations of their boundaries, and spot checks
    against the actual error. Its report goes to smoothcheck-MODEL-regimes/ unless --out names another directory.
    """
    for name, value in {"no-check": no_check, **vars(run_options)}.items():
        if value and not vary:
            raise InputError(f"--{name}: applies only to a map; add --vary NAME=LOW:HIGH")
    ranges = _parse_ranges(vary or [])
    with Run(run_options, output) as run:
        family = model_options.load_family(model_name)
        model = family({})
        classifier = classifier_options.build_classifier()
        constants = predict_constants(model, classifier=classifier, printed=printed)
        assumptions = check_theorem_assumptions(model, classifier)
        values = serialize_regime(model, constants) | serialize_assumptions(assumptions) | {"printed": printed}
        optimum = predict_optimum(model, classifier=classifier, growth=growth)
        values |= serialize_optimum(model, optimum) | serialize_classifier(classifier) | serialize_model(model)
        title = format_title(model, "regime", classifier, printed)
        blocks = [
            *describe_optimum(model, optimum),
            *build_regime_blocks(model, constants),
            *describe_failed_assumptions(assumptions),
        ]
        if not vary:
            run.write_output(values, Document(title, blocks))
            return
        inputs = {"model": Path(model_name), "ranges": ranges, "printed": printed}
        inputs |= vars(model_options) | vars(classifier_options)
        run.choose_output_directory(f"smoothcheck-{model.name}-regimes", **inputs)
        with run.start_runner() as runner:
            regime_map = map_regimes(
                model,
                ranges,
                classifier=classifier,
                printed=printed,
                check=not no_check,
                family=family,
                seed=run_options.seed,
                runner=runner,
            )
        summary = Document(title, blocks + build_map_blocks(model, regime_map, as_page=False))
        page = Document(title, blocks + build_map_blocks(model, regime_map, as_page=True))
        run.write_output(values | serialize_regime_map(regime_map) | {"seed": run_options.seed}, summary, page=page)
    raise typer.Exit(0 if regime_map.verdict in (None, Verdict.CONFIRMED) else 1)


def _parse_ranges(vary: list[str]) -> dict[str, tuple[float, ...]]:
    texts = parse_assignments("--vary", vary, "LOW:HIGH")
    if len(texts) < len(vary):
        raise InputError("--vary: a parameter is named twice")
    return {name: parse_range(f"--vary {name}", text) for name, text in texts.items()}
