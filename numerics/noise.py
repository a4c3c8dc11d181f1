"""The distribution of the measurement errors ε in (2.1)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from theory.core.arguments import validate_arguments
from theory.core.arrays import Array
from theory.core.errors import InputError
from theory.model.definition import CLASSES, Model
from theory.model.distributions import GAUSSIAN, Distribution


class NoiseModel(ABC):
    """The measurement errors of a curve. They are independent of its scores and of all other curves.

    A subclass implements `draw_samples` and `multiply_covariance`. It replaces the model's `noise_sd` and `noise`.
    Overriding `is_gaussian` or `is_symmetric` only reduces the cost of a simulation.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import actual_errors
    >>> from theory import load_model
    >>> class GrowingNoise(NoiseModel):
    ...     def draw_samples(self, rng, k, points):
    ...         return points * rng.standard_normal(points.shape)
    ...
    ...     def multiply_covariance(self, k, points, vectors):
    ...         return points[:, None] ** 2 * vectors
    >>> model = load_model("regime_i").resized(points=20, curves=10)
    >>> [rate] = actual_errors(model, [(0.2, 0.2)], noise_model=GrowingNoise(), se=0.01)
    >>> rate.method
    'simulate'
    """

    @abstractmethod
    def draw_samples(self, rng: np.random.Generator, k: int, points: Array) -> Array:
        """Draw the errors of independent curves of class k.

        Parameters
        ----------
        rng : numpy.random.Generator
            The only source of randomness that may be used.
        k : int
            The class, 0 or 1.
        points : ndarray of shape (curves, m)
            The sorted observation points of each curve. Read-only.

        Returns
        -------
        ndarray of shape (curves, m)
        """

    @abstractmethod
    def multiply_covariance(self, k: int, points: Array, vectors: Array) -> Array:
        """Multiply vectors by the covariance matrix of the errors of one curve of class k.

        Parameters
        ----------
        k : int
            The class, 0 or 1.
        points : ndarray of shape (m,)
            The sorted observation points.
        vectors : ndarray of shape (m, C)

        Returns
        -------
        ndarray of shape (m, C)
        """

    def is_gaussian(self, k: int) -> bool:
        """Return whether the errors of class k are jointly Gaussian with mean 0, so that they can be integrated out."""
        return False

    def is_symmetric(self, k: int) -> bool:
        """Return whether −ε has the distribution of ε in class k, which permits antithetic sampling."""
        return self.is_gaussian(k)


@dataclass(frozen=True)
class WhiteNoise(NoiseModel):
    """Independent, identically distributed errors: the noise of a model file.

    Parameters
    ----------
    variances : tuple of float
        σ²_εk for each class.
    distributions : tuple of Distribution
        The distribution of the standardized errors for each class. Gaussian by default.

    Raises
    ------
    InputError
        If `variances` is not one finite, non-negative number per class.

    Examples
    --------
    >>> import numpy as np
    >>> WhiteNoise((1.0, 4.0)).multiply_covariance(1, np.array([0.25, 0.75]), np.eye(2))
    array([[4., 0.],
           [0., 4.]])
    """

    variances: tuple[float, ...]
    distributions: tuple[Distribution, ...] = (GAUSSIAN, GAUSSIAN)

    def __post_init__(self) -> None:
        if np.shape(self.variances) != (len(CLASSES),) or not all(0 <= x < np.inf for x in self.variances):
            raise InputError(f"variances: expected one finite, non-negative number per class, not {self.variances}")

    def draw_samples(self, rng: np.random.Generator, k: int, points: Array) -> Array:
        samples = self.distributions[k].draw(rng, points.shape)
        samples *= np.sqrt(self.variances[k])
        return samples

    def multiply_covariance(self, k: int, points: Array, vectors: Array) -> Array:
        return self.variances[k] * vectors

    # A subclass may override `draw_samples`, so it does not inherit these two properties of the distribution.
    def is_gaussian(self, k: int) -> bool:
        return type(self) is WhiteNoise and self.distributions[k] == GAUSSIAN

    def is_symmetric(self, k: int) -> bool:
        return self.distributions[k].symmetric if type(self) is WhiteNoise else self.is_gaussian(k)


@validate_arguments
def get_noise_model(model: Model) -> NoiseModel:
    """Return the noise model that the simulations of `model` use.

    Parameters
    ----------
    model : Model

    Returns
    -------
    NoiseModel
        `model.noise_model`, or else the `WhiteNoise` that the populations describe.

    Raises
    ------
    InputError
        If `model.noise_model` is not a `NoiseModel`.

    Examples
    --------
    >>> from theory import load_model
    >>> get_noise_model(load_model("regime_i")).is_gaussian(0)
    True
    """
    if model.noise_model is None:
        return WhiteNoise(model.noise_variances, tuple(population.noise for population in model.populations))
    if not isinstance(model.noise_model, NoiseModel):
        raise InputError(f"noise_model: expected an instance of a NoiseModel subclass, not {model.noise_model!r}")
    return model.noise_model
