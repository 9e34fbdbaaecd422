"""Principal components, at a cost set by the smaller of samples and dimensions."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from resight.domain.arrays import Floats
from resight.domain.errors import InvalidInputError
from resight.matching.projection import Projection

RANK_TOLERANCE = 1e-6
"""A component with less than this share of the first one's variance is float32 rounding."""


def pca(
    vectors: Floats,
    components: int | None = None,
    then: Callable[[Floats], Projection] | None = None,
) -> Projection:
    """Return the centring, orthonormal map onto the strongest components (default: all).

    `then` learns a second map from the reduced samples, and the result is both in one. For long
    descriptors that costs far less than `Projection.then`, as the axes are never formed.
    """
    mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
    if not np.isfinite(mean).all():
        raise InvalidInputError("not_finite", "a descriptor holds a value that is not finite")
    centred = vectors - mean
    wide = len(vectors) < vectors.shape[1]
    products = centred @ centred.T if wide else centred.T @ centred
    variances, axes = linalg.eigh(products, driver="evd")
    keep = np.flatnonzero(variances > RANK_TOLERANCE * variances[-1])[::-1][:components]
    if not len(keep):
        raise InvalidInputError("no_variation", "every sample has the same descriptor")
    axes, lengths = axes[:, keep], np.sqrt(variances[keep])
    # When wide, these columns weigh samples rather than dimensions, until the last step.
    inner = Projection(axes / lengths if wide else axes, np.zeros(len(keep), np.float32))
    if then:
        inner = inner.then(then(axes * lengths if wide else centred @ axes))
    matrix = centred.T @ inner.matrix if wide else np.ascontiguousarray(inner.matrix)
    return Projection(matrix, mean @ matrix + inner.offset, inner.normalised)
