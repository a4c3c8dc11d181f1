from itertools import product
from typing import Annotated

from typer import Option

from theory.core.errors import InputError, suggest_name
from verify.cli.options import ClassifierOptions, ModelName, ModelOptions, OutputOptions, Printed, RunOptions
from verify.cli.parsing import parse_bandwidths
lazy from numerics.classifiers.centroid import CENTROID
lazy from numerics.error_rates.engine_selection import actual_errors
lazy from verify.cli.run import Run
lazy from verify.core.theory_selection import compute_refined_errors, predict_errors, require_signal
lazy from verify.pages.errors_page import build_error_summary, serialize_error_rates
lazy from verify.pages.predictions.constants_page import serialize_model

METHODS = ("exact", "simulate", "literal", "theorem", "refined")
MAX_PAIRS = 10_000


def run_command(
    *,
    model_name: ModelName,
    h: Annotated[str, Option("--h", metavar="H", help="Bandwidth of the new curve, or a range LOW:HIGH[:COUNT].")],
    h1: Annotated[str, Option("--h1", metavar="H1", help="Bandwidth of the training curves, or a range.")],
    method: Annotated[
        str | None,
        Option(metavar="M", help=f"{', '.join(METHODS)}. By default exact where that applies, else simulate."),
    ] = None,
    se: Annotated[float | None, Option(metavar="S", help="Simulate until this standard error.")] = None,
    printed: Printed = False,
    classifier_options: ClassifierOptions,
    model_options: ModelOptions,
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """Error rates, at one pair of bandwidths or over ranges."""
    if method is not None and method not in METHODS:
        raise InputError(f"--method: unknown method '{method}'. {suggest_name(method, METHODS)}")
    if printed and method != "theorem":
        raise InputError("--printed: applies only to --method theorem; the actual error has no printed version")
    if se is not None and method in ("theorem", "refined"):
        raise InputError("--se: applies only to the actual error, not to an expansion")
    with Run(run_options, output) as run:
        model = model_options.load_model(model_name)
        pairs = list(product(parse_bandwidths("--h", h), parse_bandwidths("--h1", h1)))
        if len(pairs) > MAX_PAIRS:
            raise InputError(f"--h, --h1: {len(pairs):,} pairs of bandwidths are past the limit of {MAX_PAIRS:,}")
        classifier = classifier_options.build_classifier()
        if method == "refined" and classifier != CENTROID:
            raise InputError("--method refined: applies only to the centroid classifier; use theorem or simulate")
        require_signal(model, classifier)
        with run.start_runner() as runner:
            if method == "theorem":
                rates = predict_errors(
                    model, pairs, classifier=classifier, printed=printed, seed=run_options.seed, runner=runner
                )
            elif method == "refined":
                rates = compute_refined_errors(model, pairs, runner=runner)
            else:
                rates = actual_errors(
                    model, pairs, classifier=classifier, method=method, se=se, seed=run_options.seed, runner=runner
                )
        values = serialize_error_rates(rates) | {"classifier": classifier.name, "seed": run_options.seed}
        run.write_output(values | serialize_model(model), build_error_summary(model, rates, classifier))
