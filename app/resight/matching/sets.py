"""Distances between sets of embeddings: equations 1 and 2 of the walking-cycle paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from resight.domain.arrays import Floats, Ints
from resight.domain.search import Distance

FAST_SUMS = {"reassoc", "contract", "nsz"}
"""What lets a sum use vector instructions, while infinity keeps its meaning."""


@dataclass(frozen=True)
class Sets:
    """Set i is `vectors[starts[i] : starts[i] + counts[i]]`; no set is empty."""

    vectors: Floats
    starts: Ints
    counts: Ints

    @classmethod
    def packed(cls, vectors: Floats, counts: Ints) -> "Sets":
        return cls(vectors, np.cumsum(counts) - counts, counts)

    @classmethod
    def of(cls, sets: Sequence[Floats]) -> "Sets":
        return cls.packed(np.concatenate(sets), np.array([len(one) for one in sets], np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: int) -> Floats:
        return self.vectors[self.starts[index] : self.starts[index] + self.counts[index]]

    def subset(self, indices: Ints) -> "Sets":
        """The chosen sets, sharing this one's vectors."""
        return Sets(self.vectors, self.starts[indices], self.counts[indices])

    def means(self) -> Floats:
        return _means(self.vectors, self.starts, self.counts)


def thinned(vectors: Floats, most: int = 16) -> Floats:
    """An even sample of a set, for steps whose cost must not grow with it."""
    return vectors[:: -(-len(vectors) // most)]


def set_distances(
    probe: Floats, sets: Sets, distance: Distance = "d_avg", *, l1: bool = False
) -> Floats:
    """Return the distance from `probe` [vectors, dimensions] to each set, as [sets] float32."""
    if probe.shape[1] != sets.vectors.shape[1]:
        raise ValueError(f"{probe.shape[1]} dimensions against {sets.vectors.shape[1]}")
    probe, vectors = (np.require(x, np.float32, ["C", "W"]) for x in (probe, sets.vectors))
    return _distances(probe, vectors, sets.starts, sets.counts, distance == "d_min", l1)


def distance_matrix(
    probes: Sets, sets: Sets, distance: Distance = "d_avg", *, l1: bool = False
) -> Floats:
    """Return [probes, sets] float32."""
    return np.stack([set_distances(probes[i], sets, distance, l1=l1) for i in range(len(probes))])


@njit(nogil=True, cache=True)
def _distances(
    probe: Floats, vectors: Floats, starts: Ints, counts: Ints, minimum: bool, l1: bool
) -> Floats:
    distances, room = np.empty(len(starts), np.float32), np.empty(len(probe), np.float32)
    for index in range(len(starts)):
        first = starts[index]
        distances[index] = set_distance(
            probe, vectors, first, first + counts[index], minimum, l1, room
        )
    return distances


@njit(nogil=True, cache=True, fastmath=FAST_SUMS)
def set_distance(
    probe: Floats, vectors: Floats, first: int, end: int, minimum: bool, l1: bool, forward: Floats
) -> float:
    """To the set `vectors[first:end]`, for compiled callers. `forward` is [len(probe)] of room."""
    forward[:] = np.inf
    backward, last = 0.0, len(probe) - 1
    # Two rows against two of the probe's, so that each load serves twice. An odd one is repeated.
    for row in range(first, end, 2):
        other = min(row + 1, end - 1)
        nearest = others_nearest = np.float32(np.inf)
        for i in range(0, len(probe), 2):
            j = min(i + 1, last)
            a = b = c = e = np.float32(0)
            # Differences are taken directly: |x|^2 + |y|^2 - 2xy cancels to noise when near.
            for d in range(probe.shape[1]):
                x, w, y, z = probe[i, d], probe[j, d], vectors[row, d], vectors[other, d]
                if l1:
                    a, b, c, e = a + abs(x - y), b + abs(w - y), c + abs(x - z), e + abs(w - z)
                else:
                    a, b = a + (x - y) * (x - y), b + (w - y) * (w - y)
                    c, e = c + (x - z) * (x - z), e + (w - z) * (w - z)
            nearest, others_nearest = min(nearest, a, b), min(others_nearest, c, e)
            forward[i], forward[j] = min(forward[i], a, c), min(forward[j], b, e)
        backward += float(nearest if l1 else np.sqrt(nearest))
        if other > row:
            backward += float(others_nearest if l1 else np.sqrt(others_nearest))
    least, total = np.float32(np.inf), 0.0
    for i in range(len(probe)):
        gap = forward[i] if l1 else np.sqrt(forward[i])
        least, total = min(least, gap), total + float(gap)
    return float(least) if minimum else (total / len(probe) + backward / (end - first)) / 2


@njit(nogil=True, cache=True)
def _means(vectors: Floats, starts: Ints, counts: Ints) -> Floats:
    means = np.zeros((len(starts), vectors.shape[1]), np.float32)
    for index in range(len(starts)):
        mean, share = means[index], np.float32(1 / counts[index])
        for row in range(starts[index], starts[index] + counts[index]):
            y = vectors[row]
            for d in range(len(mean)):
                mean[d] += share * y[d]
    return means
