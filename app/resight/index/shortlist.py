"""A cheap guess at which sets are near: the cells, and the shards that are filed by them."""

from concurrent.futures import CancelledError
from threading import Event
from typing import Any

import faiss
import numpy as np
from numba import njit

from resight.domain.arrays import Floats, Ints
from resight.index.codebook import Codebook, sample_of
from resight.index.packed import PackedSets
from resight.index.points import Points
from resight.index.shard import Codes, Shard, one_thread
from resight.index.table import with_room
from resight.matching.sets import Sets

SHARDS = 2
"""Slots are dealt among them, so that as many cores can each find an equal part of a shortlist."""
TRAINING_SETS_A_CELL = 32
RESTORING_SETS_A_CELL = 96
TRIALS, TRIAL_NEIGHBOURS, TRIAL_PERCENTILE = 256, 8, 99.5

# In values. By default a few hundred points find their cells one by one, at a third of the speed.
faiss.cvar.distance_compute_blas_threshold = 4_096


class Shortlister:
    """Covers the first `size` slots."""

    def __init__(self, codebook: Codebook, centres: Floats, codes: Codes, reach: int = 0) -> None:
        self.codebook, self.cells, self.size = codebook, len(centres), len(codes)
        self.reach = reach
        """How many cells around one of the gallery's own sets hold nearly all its neighbours."""
        self._centres, slots = faiss.IndexFlatL2(centres.shape[1]), np.arange(len(codes))
        self._centres.add(centres)
        self._centre_points, self._cell_of = centres, np.maximum(codes["cell"][:, 0], 1) - 1
        self.shards = [
            Shard(self._centres, codebook.quantiser, codes[first::SHARDS], slots[first::SHARDS])
            for first in range(SHARDS)
        ]
        self._first_codes: Codes | None = None

    @classmethod
    def train(cls, sets: PackedSets, stop: Event) -> "Shortlister":
        """Raise CancelledError soon after `stop` is set."""
        one_thread()
        codebook, cells = Codebook.train(sets), max(1, int(len(sets) ** 0.5 / 2))
        means = _means(codebook, sample_of(sets, TRAINING_SETS_A_CELL * cells))
        clusters = faiss.Kmeans(means.shape[1], cells, niter=10, min_points_per_centroid=1)
        clusters.train(means)
        empty = cls(codebook, clusters.centroids, np.zeros((0, 3), codebook.code_type))
        shortlister = cls(codebook, clusters.centroids, codes := empty._encode(sets, stop))
        shortlister._first_codes = codes
        trials = means[:: max(1, len(means) // TRIALS)]
        near = shortlister.shards[0].neighbours(trials, TRIAL_NEIGHBOURS)
        ranks = [
            shortlister.cell_ranks(trial[None])[shortlister._cell_of[slots]]
            for trial, slots in zip(trials, near, strict=True)
        ]
        shortlister.reach = int(np.ceil(np.percentile(ranks, TRIAL_PERCENTILE)))
        return shortlister

    @classmethod
    def restore(
        cls, codebook: Codebook, codes: Codes, sets: PackedSets, count: int, reach: int
    ) -> "Shortlister":
        """With `count` cells. A centre can be one person's likeness, so none is ever saved."""
        one_thread()
        centres = np.zeros((count, len(codebook.rotation)), np.float32)
        if codes["cell"].max(initial=0) > len(centres):
            raise ValueError("a code names a cell that there is not")
        cells = np.ascontiguousarray(codes["cell"][:, 0])
        ends = np.cumsum(np.bincount(cells, minlength=len(centres) + 1))
        for cell, slots in enumerate(np.split(cells.argsort(kind="stable"), ends[:-1])[1:]):
            if len(slots):
                members = sample_of(sets.subset(slots), RESTORING_SETS_A_CELL)
                centres[cell] = _means(codebook, members).mean(0)
        return cls(codebook, centres, codes, reach)

    def extend(self, sets: PackedSets) -> None:
        """Cover the sets beyond `size`, a few at a time, so that no search waits long."""
        one_thread()
        for _, part in sets.subset(slice(self.size, None)).in_parts():
            means, parted, views = self._points(part)
            slots, parted = self.size + np.arange(len(means)), self.size + parted.repeat(2)
            self._cell_of = with_room(self._cell_of, self.size, self.size + len(means))
            self._cell_of[slots] = self._centres.assign(means, 1)[:, 0]
            for number, shard in enumerate(self.shards):
                own, own_views = slots % SHARDS == number, parted % SHARDS == number
                shard.add(means[own], slots[own], views[own_views], parted[own_views])
            self.size += len(means)

    def codes(self, sets: PackedSets, first: int, most: int) -> Codes:
        """Some from `first` on, for `restore`: training's own, once, or `most` made anew."""
        ready, self._first_codes = self._first_codes, None
        if ready is not None and first < len(ready):
            return ready[first : len(sets)]
        return self._encode(sets.subset(slice(first, first + most)))

    def points_of(self, probe: Floats, *, by_view: bool) -> Floats:
        """Where to look for a probe's neighbours: at its mean or, if it has two, at its views."""
        if by_view:
            one_thread()
            mean, parted, views = self._points(Sets.of([probe]))
            return views if len(parted) else mean
        return self.codebook.rotated_mean(probe)

    def cell_ranks(self, points: Floats) -> Ints:
        """Each cell's place in order of nearness, from 1, to the point that ranks it best."""
        return _ranks(points, self._centre_points)

    def farthest_cell(self, ranks: Ints, slots: Ints) -> int:
        """How many cells, in the order of `ranks`, it takes to hold the means of these slots."""
        size = self.size  # first, since `extend` raises it last
        return _farthest(ranks, self._cell_of[:size], slots)

    def _encode(self, sets: PackedSets, stop: Event | None = None) -> Codes:
        one_thread()
        codes = np.zeros((len(sets), 3), self.codebook.code_type)
        for first, part in sets.in_parts():
            if stop and stop.is_set():
                raise CancelledError
            means, parted, views = self._points(part)
            codes[first : first + len(means), 0] = self._encoded(means)
            codes[first + parted, 1:] = self._encoded(views).reshape(-1, 2)
        return codes

    def _points(self, sets: Sets) -> tuple[Floats, Ints, Floats]:
        """Return the means, which sets have two views, and those views in turn. All are rotated."""
        points, rotated = Points.of(sets), self.codebook.rotated
        parted = np.flatnonzero(points.gains > self.codebook.least_gain)
        views = points.views[parted].reshape(-1, sets.vectors.shape[1])
        return rotated(points.means), parted, rotated(views)

    def _encoded(self, points: Floats) -> Codes:
        codes = np.empty(len(points), self.codebook.code_type)
        codes["cell"] = self._centres.assign(points, 1)[:, 0] + 1
        codes["code"] = self.codebook.quantiser.compute_codes(points)
        return codes


def _means(codebook: Codebook, sets: PackedSets) -> Floats:
    return codebook.rotated(np.concatenate([part.means() for _, part in sets.in_parts()]))


@njit(nogil=True, cache=True, fastmath=True)
def _ranks(points: Floats, centres: Floats) -> Ints:
    ranks, gaps = np.full(len(centres), len(centres)), np.zeros(len(centres), np.float32)
    for point in range(len(points)):
        for cell in range(len(centres)):
            gap = np.float32(0)
            for d in range(points.shape[1]):
                gap += (points[point, d] - centres[cell, d]) ** 2
            gaps[cell] = gap
        for place, cell in enumerate(gaps.argsort()):
            ranks[cell] = min(ranks[cell], place + 1)
    return ranks


@njit(cache=True)
def _farthest(ranks: Ints, cell_of: Any, slots: Ints) -> int:
    farthest = 0
    for slot in slots:
        if slot < len(cell_of):
            farthest = max(farthest, ranks[cell_of[slot]])
    return farthest
