import sys
from typing import Annotated

lazy import numpy as np
lazy import pandas as pd

from verify.cli.options import JsonOutput, ModelName, ModelOptions, Only, RunOptions
lazy from numerics.data.dataset import check_cells
lazy from numerics.data.synthetic import draw_curves
lazy from reports.document import Document
lazy from theory.model.definition import CLASSES
lazy from verify.cli.output import write_output

_COLUMN_COUNT = 4


def run_command(
    *,
    model_name: ModelName,
    model_options: ModelOptions,
    run_options: Annotated[RunOptions, Only("seed")],
    output: JsonOutput,
) -> None:
    """Labelled curves from a model, as CSV, to try tune on."""
    model = model_options.load_model(model_name)
    point_count = sum(m * n for k in CLASSES for m, n in model.get_training_points(k).items())
    check_cells(model.name, _COLUMN_COUNT * point_count)  # or the file could not be read again
    data = draw_curves(model, seed=run_options.seed)
    curve_indices = np.repeat(np.arange(len(data.curves)), np.diff(data.curves.offsets))
    columns = {
        "id": curve_indices + 1,
        "label": data.complete_labels()[curve_indices],
        "t": data.curves.t,
        "y": data.curves.y,
    }
    if output.as_json:
        write_output(columns, Document("", []), output)
    else:
        pd.DataFrame(columns).to_csv(sys.stdout, index=False, lineterminator="\n")
