import numpy as np
import pytest

from numerics.classifiers.downdate import downdate_components

SPECTRA = {
    "slow": 1 / np.arange(1.0, 13),
    "steep": 0.1 ** np.arange(8.0),
    "tied": np.array([4.0, 4, 4, 2, 1, 1]),
    "single": np.array([3.0]),
}


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.parametrize("name", SPECTRA)
def test_matches_a_dense_eigendecomposition(name, unit):
    rng = np.random.default_rng(0)
    values = SPECTRA[name] * unit
    z = rng.normal(size=(300, len(values))) * rng.choice([0, 1e-9, 1e-3, 1, 1], size=(300, len(values)))
    z *= np.sqrt(values) * rng.uniform(size=(300, 1)) / np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-3)
    curves = rng.normal(size=(2, *z.shape))

    eigenvalues, squares = downdate_components(values, z, curves, len(values))

    expected, vectors = np.linalg.eigh(np.diag(values) - z[:, :, None] * z[:, None, :])
    expected = expected[:, ::-1]
    vectors = vectors[:, :, ::-1]
    np.testing.assert_allclose(eigenvalues, expected, rtol=0, atol=1e-13 * values[0])
    gaps = -np.diff(expected, prepend=np.inf, append=-np.inf)
    is_defined = np.minimum(gaps[:, 1:], gaps[:, :-1]) > 1e-7 * values[0]
    projections = np.einsum("gnr,nrp->gnp", curves, vectors)
    np.testing.assert_allclose(squares[:, is_defined], projections[:, is_defined] ** 2, atol=1e-7)
