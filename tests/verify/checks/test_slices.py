import numpy as np
import pytest

from numerics.classifiers.centroid import CENTROID
from numerics.error_rates.exact import exact_error
from numerics.execution.runner import Runner
from theory.model.file.loading import load_model
from theory.predictions.centroid.constants import centroid_constants
from theory.predictions.centroid.expansion import theorem_error
from theory.predictions.refined.refined_expansion import refined_error
from verify.checks.slices import slice_surface
from verify.optimization.surface import scan_error


def test_each_line_varies_the_bandwidth_that_it_is_drawn_against():
    model, runner = load_model("wrong_regime").resized(points=40), Runner(jobs=1)
    variants = {printed: centroid_constants(model, printed=printed) for printed in (False, True)}
    slices = slice_surface(model, CENTROID, scan_error(model, CENTROID, 0, runner), variants, None, runner)
    sources = {
        "actual": lambda *pair: exact_error(model, *pair),
        "corrected": lambda *pair: theorem_error(model, variants[False], *pair),
        "as printed": lambda *pair: theorem_error(model, variants[True], *pair, printed=True),
        "refined": lambda *pair: refined_error(model, *pair),
    }
    assert list(slices.lines) == list(sources)
    for name, (bandwidths, (along_h, along_h1)) in slices.lines.items():
        pairs = (bandwidths[-2], slices.fixed_bandwidth), (slices.fixed_bandwidth, bandwidths[-2])
        expected = [np.array(sources[name](*pair), dtype=float) @ model.priors for pair in pairs]
        assert [along_h[-2], along_h1[-2]] == pytest.approx(expected, rel=1e-5)  # the map's tolerance
        assert abs(expected[0] - expected[1]) > 1e-3
