from typing import Annotated

from verify.cli.options import (
    ClassifierOptions,
    Growth,
    ModelName,
    ModelOptions,
    Only,
    OutputOptions,
    Printed,
    RunOptions,
)
lazy from reports.document import Document
lazy from verify.cli.run import Run
lazy from verify.optimization.rates import bandwidth_rates
lazy from verify.pages.predictions.constants_page import format_title, serialize_classifier, serialize_model
lazy from verify.pages.predictions.optimum_page import describe_optimum, serialize_optimum
lazy from verify.pages.rates_page import build_rates_blocks, serialize_rates


def run_command(
    *,
    model_name: ModelName,
    growth: Growth = 1.0,
    printed: Printed = False,
    classifier_options: ClassifierOptions,
    model_options: Annotated[ModelOptions, Only("settings", "curves")],
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """The best bandwidths as the sample grows.

    The sizes are chosen for the purpose; the model's own n0 and n1, or --curves, set their ratio.
    """
    with Run(run_options, output) as run:
        model = model_options.load_model(model_name)
        classifier = classifier_options.build_classifier()
        with run.start_runner() as runner:
            result = bandwidth_rates(
                model, classifier=classifier, printed=printed, growth=growth, seed=run_options.seed, runner=runner
            )
        title = format_title(model, "best bandwidths as the sample grows", classifier, printed)
        summary = Document(title, [*describe_optimum(model, result.optimum), *build_rates_blocks(result)])
        values = serialize_rates(result) | serialize_optimum(model, result.optimum)
        values |= {"printed": printed, "seed": run_options.seed}
        run.write_output(values | serialize_classifier(classifier) | serialize_model(model), summary)
