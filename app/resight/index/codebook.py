"""How a gallery's points become 4-bit product codes, learned from a sample of its own sets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import faiss
import numpy as np
from numba import njit

from resight.domain.arrays import Floats
from resight.index.packed import PackedSets
from resight.index.points import Points

TRAINING_SETS = 8_000
MOST_CODES = 128
PARTED = 1.5
"""A set has two views if parting it gains this many times what it does for the usual set."""


@dataclass(frozen=True)
class Codebook:
    centre: Floats
    rotation: Floats
    """[codes x width, dimensions]"""
    centroids: Floats
    """[codes, 16, width]"""
    least_gain: float
    trained_on: int
    """The size of the gallery then."""

    @classmethod
    def train(cls, sets: PackedSets) -> "Codebook":
        parts = [Points.of(part) for _, part in sample_of(sets, TRAINING_SETS).in_parts()]
        means = np.concatenate([points.means for points in parts])
        gains = np.concatenate([points.gains for points in parts])
        centred = means - (centre := np.median(means, axis=0))
        # One far-off centroid would take the whole range of fast scan's 8-bit distance tables.
        lengths = np.linalg.norm(centred, axis=1)
        centred = centred[lengths <= 3 * np.median(lengths)]
        # Principal axes, with the strongest paired to the weakest, give each code a like share of
        # the variance however the caller's dimensions are ordered, scaled or correlated.
        axes = np.linalg.eigh(centred.T.astype(np.float64) @ centred)[1][:, ::-1]
        codes = min(MOST_CODES, -(-len(axes) // 2))
        width = -(-len(axes) // codes)
        dealt = np.pad(axes, ((0, 0), (0, codes * width - len(axes)))).reshape(-1, width, codes)
        dealt[:, 1::2] = dealt[:, 1::2, ::-1]
        rotation = np.ascontiguousarray(dealt.transpose(2, 1, 0).reshape(-1, len(axes)), np.float32)
        quantiser = faiss.ProductQuantizer(codes * width, codes, 4)
        quantiser.cp.min_points_per_centroid = 1
        quantiser.train(centred @ rotation.T)
        centroids = faiss.vector_to_array(quantiser.centroids).reshape(codes, 16, width)
        usual = float(np.median(gains[gains > 0])) if gains.any() else np.inf
        return cls(centre, rotation, centroids, PARTED * usual, len(sets))

    @cached_property
    def quantiser(self) -> Any:
        quantiser = faiss.ProductQuantizer(len(self.rotation), len(self.centroids), 4)
        faiss.copy_array_to_vector(self.centroids.ravel(), quantiser.centroids)
        return quantiser

    @property
    def code_type(self) -> np.dtype[Any]:
        """Of one point. Cells count from 1 here, so that zeros stand for no point."""
        return np.dtype([("cell", "<u2"), ("code", "u1", (self.quantiser.code_size,))])

    @cached_property
    def _turn(self) -> Any:
        """FAISS's product keeps to the caller's thread, where NumPy's would take every core."""
        turn = faiss.LinearTransform(len(self.centre), len(self.rotation), False)
        faiss.copy_array_to_vector(self.rotation.ravel(), turn.A)
        turn.is_trained = True
        return turn

    def rotated(self, points: Floats) -> Floats:
        rotated: Floats = self._turn.apply(points - self.centre)
        return rotated

    def rotated_mean(self, vectors: Floats) -> Floats:
        """[1, codes x width]. For one point, calling a matrix library outlasts the sums."""
        return _rotated_mean(vectors, self.centre, self.rotation)


def sample_of(sets: PackedSets, most: int) -> PackedSets:
    return sets.subset(np.unique(np.linspace(0, len(sets) - 1, most).astype(np.int64)))


@njit(nogil=True, cache=True, fastmath=True)
def _rotated_mean(vectors: Floats, centre: Floats, rotation: Floats) -> Floats:
    mean, point = np.zeros_like(centre), np.empty((1, len(rotation)), np.float32)
    for row in range(len(vectors)):
        for d in range(len(mean)):
            mean[d] += (vectors[row, d] - centre[d]) / np.float32(len(vectors))
    for axis in range(len(rotation)):
        total = np.float32(0)
        for d in range(len(mean)):
            total += rotation[axis, d] * mean[d]
        point[0, axis] = total
    return point
