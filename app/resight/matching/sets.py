"""Distances between sets of embeddings: equations 1 and 2 of the walking-cycle paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from resight.domain.arrays import Floats, Ints
from resight.domain.search import Distance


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


# Differences are taken directly: |x|^2 + |y|^2 - 2xy cancels to noise for the nearest matches.
@njit(nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz"})
def _distances(
    probe: Floats, vectors: Floats, starts: Ints, counts: Ints, minimum: bool, l1: bool
) -> Floats:
    distances = np.empty(len(starts), np.float32)
    forward = np.empty(len(probe), np.float32)
    for index in range(len(starts)):
        forward[:] = np.inf
        backward = 0.0
        for row in range(starts[index], starts[index] + counts[index]):
            y = vectors[row]
            nearest = np.float32(np.inf)
            for i in range(len(probe)):
                x = probe[i]
                gap = np.float32(0)
                if l1:
                    for d in range(len(x)):
                        gap += abs(x[d] - y[d])
                else:
                    for d in range(len(x)):
                        gap += (x[d] - y[d]) * (x[d] - y[d])
                    gap = np.sqrt(gap)
                nearest = min(nearest, gap)
                forward[i] = min(forward[i], gap)
            backward += float(nearest)
        if minimum:
            distances[index] = forward.min()
        else:
            distances[index] = (forward.mean() + backward / counts[index]) / 2
    return distances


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
