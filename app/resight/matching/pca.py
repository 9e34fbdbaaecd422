"""Principal components, at a cost set by the smaller of samples and dimensions."""

import numpy as np

from resight.domain.arrays import Floats
from resight.domain.errors import InvalidInputError
from resight.matching.projection import Projection

RANK_TOLERANCE = 1e-6
"""A component with less than this share of the first one's variance is float32 rounding."""


def pca(vectors: Floats, components: int | None = None) -> Projection:
    """Return the centring, orthonormal map onto the strongest components (default: all)."""
    mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
    centred = vectors - mean
    wide = len(vectors) < vectors.shape[1]
    variances, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    keep = np.flatnonzero(variances > RANK_TOLERANCE * variances[-1])[::-1][:components]
    if not len(keep):
        raise InvalidInputError("no_variation", "every sample has the same descriptor")
    axes = centred.T @ (axes[:, keep] / np.sqrt(variances[keep])) if wide else axes[:, keep]
    return Projection(np.ascontiguousarray(axes), mean @ axes)
