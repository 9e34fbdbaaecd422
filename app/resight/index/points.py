"""The points that stand for a set in the shortlist: its mean, and the means of its two views.

Someone who turns part-way has two clusters of vectors. d_min hangs on the nearer one, which the
mean foretells badly.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from resight.domain.arrays import Floats, Ints
from resight.matching.sets import Sets


@dataclass(frozen=True)
class Points:
    means: Floats
    views: Floats
    """[sets, 2, dimensions]"""
    gains: Floats
    """How much of each set's scatter about its mean the two views account for."""

    @classmethod
    def of(cls, sets: Sets) -> "Points":
        means = sets.means()
        return cls(means, *_views(sets.vectors, sets.starts, sets.counts, means))


@njit(nogil=True, cache=True, fastmath=True)
def _views(vectors: Floats, starts: Ints, counts: Ints, means: Floats) -> tuple[Floats, Floats]:
    """Part each set between its vector farthest from the mean and the one farthest from that."""
    views = np.zeros((len(starts), 2, vectors.shape[1]), np.float32)
    gains = np.zeros(len(starts), np.float32)
    for index in range(len(starts)):
        own, sizes = vectors[starts[index] : starts[index] + counts[index]], np.zeros(2, np.float32)
        one = _farthest(own, means[index])
        other = _farthest(own, one)
        for vector in own:
            side = int(_squared(vector, other) < _squared(vector, one))
            sizes[side] += 1
            view, share = views[index, side], 1 / sizes[side]
            for d in range(len(view)):
                view[d] += (vector[d] - view[d]) * np.float32(share)
        gains[index] = _squared(views[index, 0], views[index, 1]) * sizes.prod() / len(own)
    return views, gains


@njit(nogil=True, cache=True, fastmath=True)
def _farthest(vectors: Floats, point: Floats) -> Floats:
    best, widest = 0, -1.0
    for row in range(len(vectors)):
        gap = _squared(vectors[row], point)
        if gap > widest:
            best, widest = row, gap
    found: Floats = vectors[best]
    return found


@njit(nogil=True, cache=True, fastmath=True)
def _squared(one: Floats, other: Floats) -> float:
    gap = np.float32(0)
    for d in range(len(one)):
        gap += (one[d] - other[d]) * (one[d] - other[d])
    return np.float64(gap)
