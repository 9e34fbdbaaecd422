"""Cycles that do not belong in their tracklet: an occlusion, or a tracker that changed person."""

from dataclasses import replace

import numpy as np
from numba import njit

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.changes import Entries

STRAY = 1.0
"""About the 95th percentile of distances between pictures of one held-out person in one camera,
and the 1st between different people."""


def without_strays(vectors: Floats) -> Floats:
    return vectors[_belonging(vectors, np.array([len(vectors)]))]


def entries_without_strays(entries: Entries) -> Entries:
    keep = _belonging(entries.vectors, entries.counts)
    counts = np.add.reduceat(keep, np.cumsum(entries.counts) - entries.counts, dtype=np.int64)
    return replace(entries, vectors=entries.vectors[keep], counts=counts)


@njit(nogil=True, cache=True, fastmath=True)
def _belonging(vectors: Floats, counts: Ints) -> Flags:
    """Keep what is near each set's medoid, if that is most of it. An even split has no owner."""
    keep = np.ones(len(vectors), np.bool_)
    start = 0
    for count in counts:
        gaps = np.zeros((count, count), np.float32)
        for i in range(count):
            for j in range(i):
                gaps[i, j] = gaps[j, i] = np.sqrt(
                    ((vectors[start + i] - vectors[start + j]) ** 2).sum()
                )
        near = gaps[gaps.sum(1).argmin()] <= STRAY
        # Several cycles from the start are who was enrolled, however long another was followed.
        began_as_another = not near[0] and (gaps[0] <= STRAY).sum() > 1
        if 2 * near.sum() > count and not began_as_another:
            keep[start : start + count] = near
        start += count
    return keep
