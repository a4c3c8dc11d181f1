"""A subclass that gives only `build_operator` gets correct defaults."""

import numpy as np
import pytest

from numerics.data.curves import Curves
from numerics.smoothing.base import MatrixOperator, Smoother, SmoothingOperator
from numerics.smoothing.local_linear.smoother import LocalLinear
from numerics.smoothing.presmoothing import build_trapezoid_nodes, generate_candidate_bandwidths, presmooth_curves
from numerics.smoothing.registry import resolve_smoother
from numerics.smoothing.smoothed_products import SmoothedProducts
from theory.core.errors import InputError

NODES = build_trapezoid_nodes(np.linspace(0, 1, 450))  # more than two blocks


def compute_weights(points, targets, bandwidth):
    weights = np.exp(-0.5 * (np.subtract.outer(targets, points) / bandwidth) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


class MinimalOperator(SmoothingOperator):
    def __init__(self, weights):
        super().__init__(weights.shape)
        self.weights = weights

    def apply(self, values, *, jobs=None):
        return self.weights @ values

    def apply_adjoint(self, values, *, jobs=None):
        return self.weights.T @ values


class MatrixSmoother(Smoother):
    def build_operator(self, points, targets, bandwidth):
        return MatrixOperator(compute_weights(points, targets, bandwidth))


class MinimalSmoother(Smoother):
    def build_operator(self, points, targets, bandwidth):
        return MinimalOperator(compute_weights(points, targets, bandwidth))


class LocalLinearSubclass(LocalLinear):
    build_operator = MatrixSmoother.build_operator


@pytest.fixture(params=[MatrixSmoother, MinimalSmoother, LocalLinearSubclass])
def smoother(request):
    return request.param()


@pytest.mark.parametrize("point_count", [30, 150], ids=["blocks", "operators"])
def test_noise_gain_and_products_match_the_matrix(smoother, point_count):
    points = np.linspace(0, 1, point_count) ** 2
    vectors = np.random.default_rng(0).normal(size=(point_count, 3))
    matrices = [compute_weights(points, NODES.t, h) for h in (0.1, 0.3)]
    operators = [smoother.build_operator(points, NODES.t, h) for h in (0.1, 0.3)]
    smoothed, gain = operators[0].apply_with_gain(vectors.T)
    np.testing.assert_allclose(smoothed.T, matrices[0] @ vectors, atol=1e-12)
    np.testing.assert_allclose(gain, (matrices[0] ** 2).sum(axis=1))
    expected = [(matrix.T * NODES.weights) @ matrices[0] @ vectors for matrix in matrices]
    np.testing.assert_allclose(SmoothedProducts(operators, NODES.weights)(vectors), expected, atol=1e-12)


@pytest.mark.parametrize("columns", [(), (2,)])
def test_batches_match_the_matrices(smoother, columns):
    rng = np.random.default_rng(1)
    points = np.sort(rng.random((4, 20)))
    matrices = np.array([compute_weights(row, NODES.t, 0.2) for row in points])
    values = rng.normal(size=(4, 20, *columns))
    smoothed = smoother.apply_batch(points, values, NODES.t, 0.2)
    np.testing.assert_allclose(smoothed, np.einsum("nqm,nm...->nq...", matrices, values), atol=1e-12)
    adjoint = smoother.apply_batch(points, smoothed, NODES.t, 0.2, adjoint=True)
    np.testing.assert_allclose(adjoint, np.einsum("nqm,nq...->nm...", matrices, smoothed), atol=1e-12)


@pytest.mark.parametrize("shape", [(20,), (3, 20)], ids=["common grid", "own points"])
@pytest.mark.parametrize("bandwidth", [0.2, np.array([0.1, 0.2, 0.3])])
def test_presmoothing_matches_the_matrices(smoother, shape, bandwidth):
    rng = np.random.default_rng(2)
    points = np.broadcast_to(np.sort(rng.random(shape)), (3, 20))
    values = rng.normal(size=(3, 20))
    rows = zip(points, values, np.broadcast_to(bandwidth, 3), strict=True)
    expected = NODES.to_coordinates(np.array([compute_weights(t, NODES.t, h) @ y for t, y, h in rows]))
    actual = presmooth_curves(Curves.from_matrix(points, values), NODES, bandwidth, smoother)
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_default_grid_spans_the_spacing_and_the_interval():
    curves = Curves.from_matrix(np.linspace(0, 1, 51), np.ones((2, 51)))
    none, *bandwidths = generate_candidate_bandwidths(curves, NODES, MatrixSmoother())
    assert (none, bandwidths[0], bandwidths[-1]) == ("none", pytest.approx(0.012), pytest.approx(0.3))


def test_plug_in_is_rejected_for_a_smoother_without_a_rule():
    with pytest.raises(InputError, match="no 'plug-in' rule is known for the smoother MatrixSmoother"):
        presmooth_curves(Curves.from_matrix([0, 1], [[1, 2]]), NODES, "plug-in", MatrixSmoother())


@pytest.mark.parametrize(("matrix", "message"), [([1.0], "shape"), ([[np.nan]], "not finite")])
def test_invalid_matrix_is_rejected(matrix, message):
    with pytest.raises(InputError, match=message):
        MatrixOperator(matrix)


def test_names_and_instances_are_resolved():
    smoother = MatrixSmoother()
    assert resolve_smoother(smoother) is smoother
    assert resolve_smoother("local_linear", "gaussian") == resolve_smoother(None, "gaussian") == LocalLinear("gaussian")


@pytest.mark.parametrize(("smoother", "message"), [("local", "unknown smoother"), (MatrixSmoother, "an instance")])
def test_invalid_smoother_is_rejected(smoother, message):
    with pytest.raises(InputError, match=message):
        resolve_smoother(smoother)
