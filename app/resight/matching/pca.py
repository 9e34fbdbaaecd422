"""Principal components, at a cost set by the smaller of samples and dimensions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from resight.domain.arrays import Floats
from resight.domain.errors import InvalidInputError
from resight.matching.projection import Projection

RANK_TOLERANCE = 1e-6
"""A component with less than this share of the first one's variance is float32 rounding."""


@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of some samples, strongest first."""

    vectors: Floats
    mean: Floats
    axes: Floats
    """Columns of length 1. Where dimensions outnumber samples, they weigh samples instead."""
    lengths: Floats

    @classmethod
    def of(cls, vectors: Floats) -> "Components":
        mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
        if not np.isfinite(mean).all():
            raise InvalidInputError("not_finite", "a descriptor holds a value that is not finite")
        centred = vectors - mean
        products = centred @ centred.T if _is_wide(vectors) else centred.T @ centred
        variances, axes = linalg.eigh(products, driver="evd")
        keep = np.flatnonzero(variances > RANK_TOLERANCE * variances[-1])[::-1]
        if not len(keep):
            raise InvalidInputError("no_variation", "every sample has the same descriptor")
        return cls(vectors, mean, axes[:, keep], np.sqrt(variances[keep]))

    def strongest(self, count: int | None) -> "Components":
        return replace(self, axes=self.axes[:, :count], lengths=self.lengths[:count])

    def coordinates(self) -> Floats:
        """[samples, components]. With every component, the samples' distances are unchanged."""
        if _is_wide(self.vectors):
            return self.axes * self.lengths
        return (self.vectors - self.mean) @ self.axes

    def projection(self, then: Projection | None = None) -> Projection:
        """The map from descriptors to coordinates and, if it is given, on through a second map.

        For long descriptors that costs far less than `Projection.then`, as the axes are never
        formed.
        """
        wide, nothing = _is_wide(self.vectors), np.zeros_like(self.lengths, np.float32)
        inner = Projection(self.axes / self.lengths if wide else self.axes, nothing)
        if then:
            inner = inner.then(then)
        matrix = (self.vectors - self.mean).T @ inner.matrix if wide else inner.matrix
        matrix = np.ascontiguousarray(matrix)
        return Projection(matrix, self.mean @ matrix + inner.offset, inner.normalised)


def pca(
    vectors: Floats,
    components: int | None = None,
    then: Callable[[Floats], Projection] | None = None,
) -> Projection:
    """Return the centring, orthonormal map onto the strongest components (default: all).

    `then` learns a second map from the reduced samples, and the result is both in one.
    """
    found = Components.of(vectors).strongest(components)
    return found.projection(then(found.coordinates()) if then else None)


def _is_wide(vectors: Floats) -> bool:
    return bool(len(vectors) < vectors.shape[1])
