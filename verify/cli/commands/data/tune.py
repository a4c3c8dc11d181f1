import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from theory.core.errors import InputError
from verify.cli.options import ClassifierParameters, LayoutOptions, OutputOptions, RunOptions
from verify.cli.parsing import parse_bandwidths, parse_number
lazy from numerics.data.readers.files import read_curves
lazy from reports.document import Document
lazy from verify.cli.run import Run
lazy from verify.pages.dataset_summary import describe_dataset, serialize_dataset
lazy from verify.pages.tuning.tuning_page import build_tuning_page, build_tuning_summary, serialize_tuning
lazy from verify.tuning.curve_tuning import tune_curves
lazy from verify.tuning.model_text import MODEL_FILE, format_model_text, is_unmodified
lazy from verify.tuning.saved import FILE_NAME

MAX_CANDIDATES = 50

_BANDWIDTH_HELP = "cv, plug-in, none, a number, or a range LOW:HIGH[:COUNT] to choose from."


def run_command(
    *,
    train: Annotated[Path, Argument(metavar="TRAIN", help="Labelled curves: a table, or a directory per class.")],
    test: Annotated[Path | None, Option("--test", metavar="TEST", help="Labelled curves to test on.")] = None,
    classifier: Annotated[str, Option(metavar="NAME", help="auto, centroid, scaled or qda.")] = "auto",
    classifier_options: ClassifierParameters,
    h: Annotated[str, Option("--h", metavar="H", help=f"Bandwidth of new curves: {_BANDWIDTH_HELP}")] = "cv",
    h1: Annotated[str, Option("--h1", metavar="H1", help="Bandwidth of the training curves, likewise.")] = "cv",
    kernel: Annotated[str, Option(metavar="NAME", help="The smoothing kernel.")] = "epanechnikov",
    criterion: Annotated[
        str | None, Option(metavar="NAME", help="What cross-validation minimises; count is the paper's choice.")
    ] = None,
    priors: Annotated[
        str, Option(metavar="RULE", help="frequencies, equal, or A,B,... for the classes in alphabetical order.")
    ] = "frequencies",
    folds: Annotated[int, Option(min=2, max=1_000, help="Outer folds of the nested cross-validation.")] = 10,
    layout_options: LayoutOptions,
    run_options: RunOptions,
    output: OutputOptions,
) -> None:
    """Bandwidths and a classifier for your own curves.

    Estimates the error by nested cross-validation, and writes the classifier, the estimated model and a report to
    smoothcheck-TRAIN/ unless --out names another directory.
    """
    options: dict = {"classifier": classifier, "kernel": kernel}
    options |= {"components": classifier_options.components, "scale": classifier_options.scale}
    options |= {"h": _parse_candidates("--h", h), "h1": _parse_candidates("--h1", h1), "priors": _parse_priors(priors)}
    options |= {} if criterion is None else {"criterion": criterion}
    with Run(run_options, output) as run:
        layout = layout_options.build_layout()
        data = read_curves(train, layout)
        data.get_training_labels()  # bad input is refused before the slow imports
        test_data = None if test is None else read_curves(test, layout, positions=data.positions)
        descriptions = [describe_dataset(dataset) for dataset in (data, test_data) if dataset is not None]
        if output.as_json:
            print(*descriptions, sep="\n", file=sys.stderr)
        name = f"smoothcheck-{train.resolve().stem}"
        directory = run.choose_output_directory(
            name, train=train, test=test, sheet=layout.sheet, label=layout.label, y=layout.y
        )
        if train.is_dir() and directory.resolve().is_relative_to(train.resolve()):
            raise InputError(
                f"{directory}: inside the directory of curves, it would pass for a class; name another with --out"
            )
        model_path = directory / MODEL_FILE
        if model_path.is_file() and not is_unmodified(model_path.read_bytes()):
            raise InputError(
                f"{model_path}: tune would replace this model, which holds your own work; move it, or set --out"
            )
        with run.start_runner() as runner:
            result = tune_curves(data, test_data, **options, folds=folds, seed=run_options.seed, runner=runner)
        # None removes what an earlier run left, which is not about these curves.
        files = {FILE_NAME: result.classifier.to_json(), MODEL_FILE: format_model_text(result)}
        if not result.training.validation:
            files |= dict.fromkeys(("figures/validation.svg", "figures/validation.pdf"))
        paths = {"classifier": str(directory / FILE_NAME), "model": result.diagnosis and str(model_path)}
        inputs = {"input": serialize_dataset(data), "test_input": test_data and serialize_dataset(test_data)}
        values = serialize_tuning(result) | inputs | {"files": paths}
        summary = _prepend_paragraphs(build_tuning_summary(result, directory, layout), descriptions)
        page = _prepend_paragraphs(build_tuning_page(result, directory, layout), descriptions)
        run.write_output(values, summary, page=page, files=files)


def _prepend_paragraphs(document: Document, paragraphs: list[str]) -> Document:
    return Document(document.title, [*paragraphs, *document.blocks])


def _parse_candidates(flag: str, text: str) -> str | list[float]:
    if (name := text.strip().lower().replace("plugin", "plug-in")) in ("cv", "plug-in", "none"):
        return name
    if name.isalpha():
        raise InputError(f"{flag}: '{text}' is not a bandwidth. Give {_BANDWIDTH_HELP}")
    if len(bandwidths := parse_bandwidths(flag, text)) > MAX_CANDIDATES:
        raise InputError(f"{flag}: {len(bandwidths):,} candidates are past the limit of {MAX_CANDIDATES}")
    return bandwidths


def _parse_priors(text: str) -> str | list[float]:
    if "," in text:
        return [parse_number("--priors", part) for part in text.split(",")]
    if text not in ("frequencies", "equal"):
        raise InputError(f"--priors: give frequencies, equal, or one number per class as in 0.3,0.7; not '{text}'")
    return text
