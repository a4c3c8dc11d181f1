from unittest.mock import patch

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.timing import measure_peak_memory
from numerics.data.curves import Curves
from numerics.smoothing.local_linear import dense_blocks
from numerics.smoothing.local_linear.smoother import _TARGETS_PER_CHUNK, LocalLinear
from numerics.smoothing.presmoothing import smooth
from tests.oracles import build_interpolation_weights, build_reference_weights
from theory.core.errors import InputError
from theory.core.vectorization import u
from theory.model.kernels import KERNELS, Kernel

ACCURACY = 1e-9
"""The documented accuracy of the smoother; see `_MIN_SPREAD`."""
CUSTOM_KERNELS = [Kernel("cosine", sp.cos(sp.pi * u / 2)), Kernel("tricube", (1 - abs(u / 2) ** 3) ** 3, sp.Integer(2))]


@pytest.mark.parametrize("kernel", [*KERNELS.values(), *CUSTOM_KERNELS], ids=lambda kernel: kernel.name)
@given(
    seed=st.integers(0, 2**32),
    points=st.sampled_from([1, 2, 5, 40, 400]),
    skew=st.sampled_from([1, 3]),
    ties=st.booleans(),
    log_h=st.floats(-3, 1.5),
)
def test_operator_matches_reference_weights(kernel, seed, points, skew, ties, log_h):
    rng = np.random.default_rng(seed)
    h = 10**log_h
    x = np.sort(rng.random(points) ** skew).round(2 if ties else 16)
    targets = np.sort(rng.uniform(-0.1, 1.1, 90))
    weights = build_reference_weights(x, targets, h, kernel)
    smoother = LocalLinear(kernel).build_operator(x, targets, h)
    y, w = rng.standard_normal((points, 3)), rng.standard_normal((len(targets), 3))
    for dense in (False, True):
        with patch.multiple(dense_blocks, is_faster_than_sums=lambda *_, dense=dense: dense, TARGETS_PER_BLOCK=4):
            np.testing.assert_allclose(smoother.apply(y), weights @ y, rtol=0, atol=ACCURACY)
            np.testing.assert_allclose(smoother.apply_adjoint(w), weights.T @ w, rtol=0, atol=ACCURACY)
            np.testing.assert_allclose(
                LocalLinear(kernel).apply_batch(x[None], y[None], targets, h)[0], weights @ y, atol=ACCURACY
            )
    np.testing.assert_allclose(smoother.compute_noise_gain(), (weights**2).sum(axis=1), rtol=ACCURACY)


@pytest.mark.parametrize("kernel", KERNELS)
def test_full_windows_give_the_weighted_least_squares_line(kernel):
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(300))
    y = rng.standard_normal(300)
    targets = np.linspace(0, 1, 50)
    fits = [np.polyfit(x - t, y, 1, w=np.sqrt(KERNELS[kernel]((x - t) / 0.2)))[1] for t in targets]
    np.testing.assert_allclose(
        LocalLinear(kernel).build_operator(x, targets, 0.2).apply(y), fits, rtol=0, atol=ACCURACY
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_long_curve_far_from_zero_loses_no_precision(kernel):
    rng = np.random.default_rng(1)
    x, y = 1.7e9 + np.sort(rng.uniform(0, 1e5, 100_000)), rng.standard_normal(100_000)
    targets = np.linspace(x[0], x[-1], 20_001)
    actual = LocalLinear(kernel).build_operator(x, targets, 300.0).apply(y)[::2000]
    np.testing.assert_allclose(
        actual, build_reference_weights(x, targets[::2000], 300.0, kernel) @ y, rtol=0, atol=ACCURACY
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("h", [0.02, 0.3])
def test_chunked_targets_match_reference_weights(kernel, h):
    rng = np.random.default_rng(3)
    x = np.sort(rng.random(30))
    targets = np.linspace(-0.1, 1.1, 40_000)
    y, w = rng.standard_normal((len(x), 2)), np.zeros((len(targets), 2))
    indices = np.r_[0 : len(targets) : 200, _TARGETS_PER_CHUNK - 1, _TARGETS_PER_CHUNK, -1]
    w[indices] = rng.standard_normal((len(indices), 2))
    weights = build_reference_weights(x, targets[indices], h, kernel)
    smoother = LocalLinear(kernel).build_operator(x, targets, h)
    smoothed, gain = smoother.apply_with_gain(y.T)
    for actual in (smoother.apply(y), smoothed.T, np.transpose([smoother.apply(column) for column in y.T])):
        np.testing.assert_allclose(actual[indices], weights @ y, rtol=0, atol=ACCURACY)
    np.testing.assert_allclose(smoother.apply_adjoint(w), weights.T @ w[indices], rtol=0, atol=ACCURACY)
    np.testing.assert_allclose(gain[indices], (weights**2).sum(axis=1), rtol=ACCURACY)


def test_chunked_targets_bound_peak_memory():
    smoother = LocalLinear("triweight").build_operator(np.linspace(0, 1, 1000), np.linspace(0, 1, 1_000_000), 0.1)
    for compute in (smoother.compute_noise_gain, lambda: smoother.apply(smoother.points)):
        result = compute()
        assert measure_peak_memory(compute) < 3 * result.nbytes


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_vanishing_bandwidth_interpolates(kernel):
    rng = np.random.default_rng(2)
    x, y = np.sort(rng.random(30)), rng.standard_normal(30)
    curves = Curves.from_matrix(x, y[None])
    targets = np.linspace(x[0], x[-1], 200)
    np.testing.assert_allclose(smooth(curves, targets, 1e-9, kernel)[0], np.interp(targets, x, y), atol=1e-12)
    np.testing.assert_allclose(
        LocalLinear().smooth_curves(curves, targets, np.zeros(()))[0], np.interp(targets, x, y), atol=1e-12
    )


def test_rule_for_thin_windows_is_continuous():
    x, y = np.array([0.0, 0.1, 1.0, 1.05, 3.0]), np.array([1.0, -2.0, 0.5, 3.0, -1.0])
    coarse, fine = (
        np.abs(np.diff(LocalLinear("epanechnikov").build_operator(x, np.linspace(0, 3, count), 0.4).apply(y))).max()
        for count in (30_001, 300_001)
    )
    assert fine < coarse / 5  # a jump would not shrink with the step


def test_curves_on_their_own_points_with_their_own_bandwidths():
    rng = np.random.default_rng(3)
    pairs = [(np.sort(rng.random(m)), rng.standard_normal(m)) for m in (1, 7, 90, 300)]
    targets = rng.random(40)
    bandwidths = [0.3, 0.01, 0.1, 0.05]
    expected = [
        build_reference_weights(x, targets, h, "biweight") @ y for (x, y), h in zip(pairs, bandwidths, strict=True)
    ]
    curves = Curves.from_pairs(pairs)
    np.testing.assert_allclose(smooth(curves, targets, bandwidths, "biweight"), expected, atol=ACCURACY)
    targets.sort()
    expected = [build_interpolation_weights(x, targets) @ y for x, y in pairs]
    np.testing.assert_allclose(LocalLinear().smooth_curves(curves, targets, np.zeros(())), expected, atol=ACCURACY)


def test_batches_match_reference_weights():
    rng = np.random.default_rng(4)
    points = np.sort(rng.random((5, 60)))
    targets = np.linspace(0, 1, 33)
    weights = np.array([build_reference_weights(x, targets, 0.1, "triangular") for x in points])
    y, w = rng.standard_normal((5, 60, 3)), rng.standard_normal((5, 33, 2))
    smoother = LocalLinear("triangular")
    np.testing.assert_allclose(smoother.apply_batch(points, y, targets, 0.1), weights @ y, atol=ACCURACY)
    np.testing.assert_allclose(
        smoother.apply_batch(points, w, targets, 0.1, adjoint=True), weights.mT @ w, atol=ACCURACY
    )


@pytest.mark.parametrize("shape", [(500,), (601, 500)], ids=["common grid", "own points"])
def test_result_is_independent_of_thread_count(shape):
    rng = np.random.default_rng(5)
    curves = Curves.from_matrix(np.sort(rng.random(shape)), rng.random((601, 500)))
    targets = np.linspace(0, 1, 300)
    assert np.array_equal(smooth(curves, targets, 0.05, jobs=1), smooth(curves, targets, 0.05, jobs=3))


@pytest.mark.parametrize(
    ("targets", "bandwidth", "message"),
    [
        ([0.5], 0, "bandwidth: must be positive"),
        ([0.5], [0.1, np.nan], "bandwidth: must be positive"),
        ([0.5], [0.1, 0.1, 0.1], "one per curve"),
        ([np.nan], 0.1, "targets"),
        ([], 0.1, "targets"),
    ],
)
def test_error_names_the_invalid_argument(targets, bandwidth, message):
    with pytest.raises(InputError, match=message):
        smooth(Curves.from_matrix([0, 1], np.ones((2, 2))), targets, bandwidth)
