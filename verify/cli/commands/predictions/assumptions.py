from itertools import chain

from verify.cli.options import ClassifierParameters, JsonOutput, ModelName, ModelOptions
lazy from numerics.classifiers.centroid import CENTROID
lazy from numerics.classifiers.registry import choose_classifier
lazy from reports.document import Document
lazy from verify.cli.output import write_output
lazy from verify.core.theory_selection import check_theorem_assumptions
lazy from verify.pages.predictions.assumptions_page import build_assumption_table, serialize_assumptions
lazy from verify.pages.predictions.constants_page import serialize_model


def run_command(
    *, model_name: ModelName, classifier_options: ClassifierParameters, model_options: ModelOptions, output: JsonOutput
) -> None:
    """Which of the paper's assumptions hold, fail or cannot be decided.

    Theorem 1 needs (3.5)-(3.7), Theorem 2 needs (3.12), and Theorem 3 needs (3.13).
    """
    model = model_options.load_model(model_name)
    scaled = choose_classifier("scaled", scale=classifier_options.scale)
    qda = choose_classifier("qda", components=classifier_options.components)
    results = [check_theorem_assumptions(model, classifier) for classifier in (CENTROID, scaled, qda)]
    assumptions = list(dict.fromkeys(chain.from_iterable(results)))
    write_output(
        serialize_assumptions(assumptions) | serialize_model(model),
        Document(f"{model.name}: assumptions", [build_assumption_table(assumptions)]),
        output,
    )
