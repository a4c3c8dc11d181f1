import numpy as np
import pytest

from numerics.smoothing import smoothed_products
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.smoothed_products import SmoothedProducts
from tests.oracles import build_reference_weights


@pytest.mark.parametrize("kernel", ["epanechnikov", "uniform", "gaussian"])
@pytest.mark.parametrize("bandwidths", [(0.05,), (0.002, 0.3), (0.1, 0.02)])
@pytest.mark.parametrize("max_entries", [0, 10**9], ids=["smoothing", "blocks"])
def test_products_match_reference_matrices(kernel, bandwidths, max_entries, monkeypatch):
    monkeypatch.setattr(smoothed_products, "_MAX_ENTRIES", max_entries)
    rng = np.random.default_rng(0)
    points = np.linspace(0.1, 1, 60) ** 2
    nodes = np.sort(rng.random(700))
    weights = rng.random(700)
    vectors = rng.normal(size=(60, 5))
    matrices = [build_reference_weights(points, nodes, h, kernel) for h in bandwidths]
    expected = [(matrix.T * weights) @ matrices[0] @ vectors for matrix in (matrices[0], matrices[-1])]
    actual = SmoothedProducts([LocalLinear(kernel).build_operator(points, nodes, h) for h in bandwidths], weights)(
        vectors
    )
    np.testing.assert_allclose(actual, expected, atol=1e-8)
