"""The test of the expansions for the scaled centroid and QDA."""

from collections.abc import Sequence

from numerics.classifiers.base import Classifier
from numerics.classifiers.scaled_centroid import ScaledCentroid
from theory.core.vectorization import t
from theory.model.file.loading import load_model
from verify.audit.claim import Finding, Lab
from verify.core.theory_selection import predict_constants
from verify.experiments.measured_constants import build_constants_finding
from verify.experiments.model_variants import build_model_variant
from verify.measurement.quadratic import measure_quadratic_constants

SCALES = (ScaledCentroid(), ScaledCentroid(1 - 2 * t), ScaledCentroid((1.0, 2.0)))
"""The paper's three ways to choose s_k²: the trace, a projection, and numbers."""
EXPERIMENT = (
    "Each constant is extrapolated from the actual error rate of three_cosines, which meets (3.12) and (3.13), on its"
    " grid and on random points. Among them are e_k and F_kj, the coefficients of 1/(mh) and 1/(m h1), which the form"
    " (3.8) puts at 0. The paper gives no values for the rest, so they are compared with ours."
)


def evaluate_expansion(lab: Lab, classifiers: Sequence[Classifier], *, printed: bool) -> Finding:
    """Test each classifier on the grid, and the first also on a random design with a linear density."""
    random_design_model = build_model_variant(
        "three_cosines", "random points", design={"kind": "random", "points": 200, "density": "2 + t"}
    )
    cases = [*((load_model("three_cosines"), x) for x in classifiers), (random_design_model, classifiers[0])]
    return build_constants_finding(
        [
            (
                f"{model.name} ({x.label})",
                lab.once(measure_quadratic_constants, model, x),
                predict_constants(model, classifier=x, printed=printed),
            )
            for model, x in cases
        ]
    )
