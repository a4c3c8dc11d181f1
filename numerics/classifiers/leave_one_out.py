"""The statistics of a class without each of its curves, by downdating those of the whole sample.

Leaving out a curve at z from its class mean moves that mean by −z/(n − 1) and subtracts n/(n − 1) zzᵀ from the class's
scatter matrix. The other classes do not change.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from numerics.classifiers.principal_components import NEGLIGIBLE_VARIANCE
from numerics.smoothing.quadrature_rule import QuadratureRule
from theory.core.arrays import Array
lazy from numerics.classifiers.downdate import compute_band_edges, downdate_components, merge_bands

type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class HeldOut:
    """The curves `rows` of a sample with these `labels`, as G layers (G, H, Q), each smoothed by a candidate h.

    A row of −1 marks a new curve, which is in no fit. With `covariance_fallback`, a class that is too small for a
    classifier keeps its mean and takes the covariance of the largest class.
    """

    layers: Array
    rows: Indices
    labels: Indices
    nodes: QuadratureRule
    covariance_fallback: bool = False

    @cached_property
    def origin(self) -> Array:
        """The mean of the curves. Expanding distances about it avoids cancellation under a large common level."""
        return self.layers[0].mean(axis=0)

    @cached_property
    def squared_norms(self) -> Array:
        return np.array([np.vecdot(centred, centred) for centred in (layer - self.origin for layer in self.layers)])

    @cached_property
    def class_sizes(self) -> Indices:
        return np.bincount(self.labels)

    @cached_property
    def fallback_sizes(self) -> list[int]:
        """The argument of `Classifier.find_fallback_classes`; empty without `covariance_fallback`."""
        return self.class_sizes.tolist() if self.covariance_fallback else []

    @cached_property
    def class_rows(self) -> list[ClassRows]:
        return [ClassRows(self, k) for k in range(len(self.class_sizes))]


class ClassRows:
    """The indices of a class's `members` in the sample, and of its held-out curves in the layers (`own`) and among
    the members (`left_out`). `others` index the remaining held-out curves."""

    def __init__(self, held_out: HeldOut, k: int) -> None:
        self.members = np.flatnonzero(held_out.labels == k)
        is_own = (held_out.labels[held_out.rows] == k) & (held_out.rows >= 0)
        own = np.flatnonzero(is_own)
        self.own: slice | Indices = own
        self.others: list[slice | Indices] = [np.flatnonzero(~is_own)]
        if not len(own) or own[-1] - own[0] < len(own):  # slices avoid a copy of the layers
            start = int(is_own.argmax())
            self.own = slice(start, start + len(own))
            self.others = [slice(start), slice(start + len(own), None)]
        self.left_out = np.searchsorted(self.members, held_out.rows[self.own])
        self.layers = held_out.layers[:, self.own]


class LeaveOneOutClass:
    """Class k of the smoothed `training` curves (n, Q), with each held-out curve left out in turn.

    The statistics are cached, so all candidates share them. `max_components` is the largest p among the candidates.
    All classes share `refit_cache`, which holds the scores of the classifiers that fit all classes at once.
    """

    def __init__(
        self, held_out: HeldOut, training: Array, k: int, max_components: int, refit_cache: dict[int, Array]
    ) -> None:
        self.held_out = held_out
        self.training = training
        self.k = k
        self.max_components = max_components
        self.refit_cache = refit_cache
        self.rows = held_out.class_rows[k]
        self.n = len(self.rows.members)
        self.centred = training[self.rows.members]
        self.mean = self.centred.sum(axis=0) / self.n
        self.centred -= self.mean

    @cached_property
    def distances(self) -> Array:
        """‖g − μ‖², of shape (G, H)."""
        held_out = self.held_out
        mean = self.mean - held_out.origin
        distances = held_out.squared_norms - 2 * (held_out.layers @ mean) + (2 * held_out.origin + mean) @ mean
        z = self.centred[self.rows.left_out]
        shift = 1 / (self.n - 1)
        projections = np.vecdot(self.rows.layers.swapaxes(0, 1), z[:, None]).T - z @ self.mean
        distances[:, self.rows.own] += shift * (2 * projections + shift * np.vecdot(z, z))
        return distances

    @cached_property
    def traces(self) -> Array:
        """The trace of the covariance, of shape (H,)."""
        traces = self.compute_variances(np.vecdot(self.centred, self.centred))
        return np.where(traces > 1e-28 * (self.mean @ self.mean), traces, np.nan)

    def compute_variances(self, squared_deviations: Array) -> Array:
        """Return the variance (H,) of a quantity, from its squared deviations (n,) from the class mean."""
        n = self.n
        total = squared_deviations.sum()
        variances = np.full(len(self.held_out.rows), total / n)
        variances[self.rows.own] = (total - n / (n - 1) * squared_deviations[self.rows.left_out]) / (n - 1)
        return np.where((variances > NEGLIGIBLE_VARIANCE * total / n) & (n > 2), variances, np.nan)

    @cached_property
    def discriminants(self) -> Array:
        """The sums of (2.15) for p = 1, …, `max_components`, of shape (G, H, p)."""
        n = self.n
        count = self.max_components + 1
        layers = self.held_out.layers
        own = self.rows.own
        values, vectors, z = _decompose_scatter(self.centred, self.rows.left_out)
        variances = np.zeros((layers.shape[1], count))
        squares = np.zeros((*layers.shape[:2], count))
        if rank := min(len(values), count):
            variances[:, :rank] = values[:rank] / n
            for rows in self.rows.others:
                squares[:, rows, :rank] = _project_layers(layers[:, rows], self.mean, vectors[:, :rank]) ** 2
            # Only the class's own curves need the other eigenvectors, as the downdate mixes them in.
            edges = compute_band_edges(values, count)
            curves = _project_layers(self.rows.layers, self.mean, vectors[:, : edges[0]])
            if len(edges) > 1:
                values, lengths, projections = merge_bands(values, vectors, z, self.rows.layers, self.mean, edges)
                z = np.hstack([z[:, : edges[0]], lengths])
                curves = np.concatenate([curves, projections], axis=-1)
            curves += z / (n - 1)
            scatter, squares[:, own] = downdate_components(values, z * np.sqrt(n / (n - 1)), curves, count)
            variances[own] = scatter / (n - 1)
        terms = np.cumsum(squares / variances + np.log(variances), axis=-1)[..., :-1]
        # As in `QDA.from_moments`, eigenvalue p must be separated from the next one, and so from zero.
        is_defined = variances[:, :-1] - np.maximum(variances[:, 1:], 0) > NEGLIGIBLE_VARIANCE * self.traces[:, None]
        return np.where(is_defined & (np.arange(1, count) < n - 1), terms, np.nan)

    @cached_property
    def fallback_discriminants(self) -> Array:
        """The `discriminants` of the largest class, for curves translated from this class's mean to that one's."""
        largest_class = int(self.held_out.class_sizes.argmax())
        reference = LeaveOneOutClass(self.held_out, self.training, largest_class, self.max_components, {})
        layers = self.held_out.layers + (reference.mean - self.mean)
        layers[:, self.rows.own] += self.centred[self.rows.left_out] / (self.n - 1)
        layers[:, reference.rows.own] -= reference.centred[reference.rows.left_out] / (reference.n - 1)
        translated = replace(self.held_out, layers=layers)
        return LeaveOneOutClass(translated, self.training, largest_class, self.max_components, {}).discriminants


def _project_layers(layers: Array, mean: Array, vectors: Array) -> Array:
    return layers @ vectors - mean @ vectors


def _decompose_scatter(centred: Array, rows: Indices) -> tuple[Array, Array, Array]:
    """Return the scatter matrix's eigenvalues above rounding, its eigenvectors (Q, r), and the coordinates of `rows`.

    They are computed from the smaller Gram matrix.
    """
    is_wide = centred.shape[0] < centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    kept = np.flatnonzero(values > 1e-15 * max(values[-1], 0))[::-1]
    values = values[kept]
    vectors = vectors[:, kept]
    if is_wide:
        return values, ((vectors / np.sqrt(values)).T @ centred).T, vectors[rows] * np.sqrt(values)
    return values, vectors, centred[rows] @ vectors
