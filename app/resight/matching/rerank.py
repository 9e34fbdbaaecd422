"""k-reciprocal re-ranking (Zhong et al., CVPR 2017), among one probe's nearest tracklets."""

import numpy as np

from resight.domain.arrays import Doubles, Flags, Floats

DEPTH = 100
RECIPROCAL, EXPANSION, ORIGINAL_SHARE = 20, 6, 0.3
"""The paper's k1, k2 and lambda."""


def reranked(distances: Floats) -> Doubles:
    """Score each tracklet, lower being better. Row and column 0 of `distances` are the probe's."""
    scaled = distances.astype(np.float64) ** 2
    scaled /= max(scaled.max(), 1e-30)
    np.fill_diagonal(scaled, -1)  # so that each is first in its own list, even beside a copy
    ranks = scaled.argsort(1, kind="stable").argsort(1)
    np.fill_diagonal(scaled, 0)

    def reciprocal(k: int) -> Flags:
        return np.asarray((ranks <= k) & (k >= ranks.T))

    wide, narrow = reciprocal(RECIPROCAL), reciprocal(RECIPROCAL // 2).astype(np.float64)
    # A neighbour brings its own neighbours along, if most of them are in already.
    joining = wide & (wide @ narrow.T > 2 / 3 * narrow.sum(1))
    weights = (wide | (joining @ narrow > 0)) * np.exp(-scaled)
    weights /= weights.sum(1, keepdims=True)
    weights = (ranks < EXPANSION) @ weights / min(EXPANSION, len(weights))
    shared = np.minimum(weights[0], weights[1:]).sum(1)
    jaccard = 1 - shared / (2 - shared)
    return np.asarray((1 - ORIGINAL_SHARE) * jaccard + ORIGINAL_SHARE * scaled[0, 1:])
