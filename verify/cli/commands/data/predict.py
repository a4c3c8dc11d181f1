import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from theory.core.errors import InputError
from verify.cli.options import JsonOutput, LayoutOptions, Only, RunOptions
lazy from numerics.data.readers.files import read_curves
lazy from reports.document import Document
lazy from reports.files import write_file_atomically
lazy from reports.renderers.spreadsheet import format_csv
lazy from verify.cli.output import write_output
lazy from verify.pages.dataset_summary import describe_dataset, serialize_dataset
lazy from verify.tuning.saved import FILE_NAME, load_classifier


def run_command(
    *,
    classifier: Annotated[Path, Argument(metavar="CLASSIFIER", help="The classifier.json, or directory, from tune.")],
    curves: Annotated[Path, Argument(metavar="CURVES", help="New curves, with or without labels.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the CSV here, not to standard output.")] = None,
    layout_options: LayoutOptions,
    run_options: Annotated[RunOptions, Only("jobs")],
    output: JsonOutput,
) -> None:
    """Classify new curves with a classifier that tune saved.

    The column flag marks each curve that is unlike the training curves, and whose prediction is unreliable.
    """
    if out and _is_input(out, classifier, curves):
        raise InputError(f"--out: {out} is an input, and would be lost; name another file")
    tuned = load_classifier(classifier)
    layout = layout_options.build_layout()
    data = read_curves(curves, layout, labelled=False, positions=tuned.positions)
    print(describe_dataset(data), *data.notes, sep="\n", file=sys.stderr)
    predictions = tuned.predict(data, run_options.jobs)
    columns = {"id": data.ids, "predicted": predictions.labels.tolist()}
    if data.labels is not None:
        columns["label"] = data.labels.tolist()
    columns["flag"] = predictions.flags.tolist()
    table = format_csv(list(columns), zip(*columns.values(), strict=True))
    if out:
        write_file_atomically(out, table)
    if output.as_json:
        values = {
            "ids": data.ids,
            "predictions": predictions.labels,
            "flags": predictions.flags,
            "test_accuracy": predictions.accuracy,
            "input": serialize_dataset(data),
            "notes": [*data.notes, *predictions.notes],
        }
        write_output(values, Document("", []), output)
    elif not out:
        sys.stdout.buffer.write(table.encode())
        sys.stdout.flush()  # so that a terminal shows the summary below the table
    if predictions.accuracy is not None:
        labelled_count = len(predictions.correct)
        print(f"Accuracy on the {labelled_count:,} labelled curves: {predictions.accuracy:.1%}.", file=sys.stderr)
    for note in predictions.notes:
        print(note, file=sys.stderr)


def _is_input(out: Path, classifier: Path, curves: Path) -> bool:
    is_curve_file = out.exists() and out.resolve().is_relative_to(curves.resolve())
    return is_curve_file or out.resolve() in (classifier.resolve(), (classifier / FILE_NAME).resolve())
