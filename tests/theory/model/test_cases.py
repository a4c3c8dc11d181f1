"""The built-in cases against section 4.1, transcribed independently from the paper."""

import numpy as np
import pytest
from scipy.stats import norm

from numerics.data.sampling import build_curve_sources
from theory.core.vectorization import s, t
from theory.model.file.loading import load_model

X = 2 * np.arange(1, 51) - 1.0
ROOT = np.sqrt(3 * X + 100)
PEAKS = [(0.2, 4, 5), (0.1, 4, 10), (0.4, 6, 20), (0.4, 6, 35), (0.6, 7, 55), (0.6, 7, 80)]


def compute_published_case(case, k):
    """The mean, the shape times the half-width of Z, the noise variances, and the prior."""
    if case in "ad":
        mean = norm.pdf(X, 5, 10) + k * (0.3 * np.cos(X / 5) + 0.1)
        return mean, ROOT * np.cos(X / 50) ** k / (30 - 10 * k), np.array([1, 2, 4]) / (4 - 2 * k) ** 2, (1 + k) / 3
    if case in "be":
        mean = 30 * sum(w * norm.pdf(X, center, sd) for w, sd, center in PEAKS) + k * 4 / ((X - 50) ** 2 + 10)
        factors = np.array([1 / (2 + 2 * k), np.sqrt(2) / (2 + 2 * k), 1 / (1 + k)])
        return mean, ROOT / (60 + 15 * k), 4 * factors**2, (2 + k) / 5
    mean = 15 * norm.pdf(X, 65, 17) * np.cos(X / 7) + k * 5 * norm.pdf(X, 50, 20)
    return mean, (X + 5 if k else ROOT) / (50 - 10 * k), (4 - k) ** 2 / np.array([100, 50, 25]), (2 - k) / 3


@pytest.mark.parametrize("case", "abcdef")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_case_matches_the_paper(case, version):
    model = load_model(f"case_{case}", parameters={"noise_version": version})
    assert model.point_distribution.build_grid(model.design.points) == pytest.approx(X)
    for k, population in enumerate(model.populations):
        mean, scaled_shape, noise, prior = compute_published_case(case, k)
        assert model.build_function(population.mean)(X) == pytest.approx(mean, rel=1e-12)
        assert model.build_function(population.covariance, s, t)(X, X[7]) == pytest.approx(
            scaled_shape * scaled_shape[7] / 3
        )
        assert (model.noise_variances[k], model.priors[k]) == pytest.approx((noise[version - 1], prior))
        assert (population.scores.name, population.noise.name) == (
            "uniform",
            "exponential" if case in "be" else "gaussian",
        )


def test_jittered_case_evaluates_curves_outside_the_interval():
    model = load_model("case_e")
    draw = build_curve_sources(model)[1].draw(np.random.default_rng(0), 4000, 50)
    outside = np.mean([draw.points[:, 0] < 0, draw.points[:, -1] > 100])
    assert outside == pytest.approx(norm.sf(2), abs=4 * np.sqrt(norm.sf(2) / 8000))
    assert (draw.points - X).var() == pytest.approx(0.25, rel=0.02)
    assert np.ptp(draw.mean - model.build_function(model.populations[1].mean)(draw.points)) < 1e-8
    assert draw.deviation == pytest.approx(np.sqrt((3 * draw.points + 100) / 3) / 75 * draw.scores)
