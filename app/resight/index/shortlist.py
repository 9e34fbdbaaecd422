"""A cheap guess at which sets are near: their points' codes, in shards and by cell."""

from collections import deque
from concurrent.futures import CancelledError
from threading import Event

import faiss
import numpy as np

from resight.domain.arrays import Floats, Ints
from resight.index.cells import Cells
from resight.index.codebook import Codebook, sample_of
from resight.index.packed import PackedSets
from resight.index.points import Points
from resight.index.shard import Codes, Shard, one_thread
from resight.matching.sets import Sets

SHARDS = 2
"""Slots are dealt among them, so that as many cores can each find an equal part of a shortlist."""
TRAINING_SETS_A_CELL = 32
RESTORING_SETS_A_CELL = 96
UNSAVED_PARTS = 512
"""Codes are kept for a snapshot to take, but there may be none."""
TRIALS, TRIAL_NEIGHBOURS, TRIAL_PERCENTILE = 256, 8, 99.5


class Shortlister:
    """Covers the first `size` slots."""

    def __init__(self, codebook: Codebook, centres: Floats, codes: Codes, reach: int = 0) -> None:
        self.codebook, self.cells, self.size = codebook, Cells(centres), len(codes)
        self.reach = reach
        """How many cells around one of the gallery's own sets hold nearly all its neighbours."""
        self.cells.put(0, np.maximum(codes["cell"][:, 0], 1) - 1)
        slots = np.arange(len(codes))
        self.shards = [
            Shard(self.cells.flat, codebook.quantiser, codes[first::SHARDS], slots[first::SHARDS])
            for first in range(SHARDS)
        ]
        self._unsaved: deque[tuple[int, Codes]] = deque()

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
        shortlister._unsaved.append((0, codes))
        trials = means[:: max(1, len(means) // TRIALS)]
        near = shortlister.shards[0].neighbours(trials, TRIAL_NEIGHBOURS)
        ranks = [
            shortlister.cells.ranks(trial[None])[shortlister.cells.of_slots[slots]]
            for trial, slots in zip(trials, near, strict=True)
        ]
        shortlister.reach = int(np.ceil(np.percentile(ranks, TRIAL_PERCENTILE)))
        return shortlister

    @classmethod
    def restore(cls, codebook: Codebook, codes: Codes, cells: int, reach: int) -> "Shortlister":
        """It cannot be used before `find_centres`."""
        one_thread()
        if codes["cell"].max(initial=0) > cells:
            raise ValueError("a code names a cell that there is not")
        return cls(codebook, np.zeros((cells, len(codebook.rotation)), np.float32), codes, reach)

    def find_centres(self, sets: PackedSets, slots: Ints) -> None:
        """From the cells' members. A centre can be one person's likeness, so none is ever saved."""
        centres = np.zeros((len(self.cells), len(self.codebook.rotation)), np.float32)
        for cell, members in enumerate(self.cells.members(slots)):
            if len(members):
                some = sample_of(sets.subset(members), RESTORING_SETS_A_CELL)
                centres[cell] = _means(self.codebook, some).mean(0)
        self.cells.move(centres)

    def extend(self, sets: PackedSets) -> None:
        """Cover the sets beyond `size`, a few at a time, so that no search waits long."""
        one_thread()
        for _, part in sets.subset(slice(self.size, None)).in_parts():
            means, parted, views = self._points(part)
            codes = self._coded(means, parted, views)
            slots, parted = self.size + np.arange(len(means)), self.size + parted.repeat(2)
            self.cells.put(self.size, codes["cell"][:, 0] - 1)
            for number, shard in enumerate(self.shards):
                own, own_views = slots % SHARDS == number, parted % SHARDS == number
                shard.add(means[own], slots[own], views[own_views], parted[own_views])
            if len(self._unsaved) < UNSAVED_PARTS:
                self._unsaved.append((self.size, codes))
            self.size += len(means)

    def codes(self, sets: PackedSets, first: int, most: int) -> Codes:
        """Up to `most` from `first` on, for `restore`: those kept for it, once, or new ones."""
        kept, end, stop = [], first, min(len(sets), first + most)
        while self._unsaved and end < stop and self._unsaved[0][0] <= end:
            start, codes = self._unsaved[0]
            kept.append(codes[end - start : stop - start])
            end += len(kept[-1])
            if start + len(codes) <= end:
                self._unsaved.popleft()
        if end > first:
            return np.concatenate(kept)
        return self._encode(sets.subset(slice(first, stop)))

    def drop_unsaved(self) -> None:
        """Free the codes that are kept for a snapshot, where none will be written."""
        self._unsaved.clear()

    def points_of(self, probe: Floats, *, by_view: bool) -> Floats:
        """Where to look for a probe's neighbours: at its mean or, if it has two, at its views."""
        if by_view:
            one_thread()
            mean, parted, views = self._points(Sets.of([probe]))
            return views if len(parted) else mean
        return self.codebook.rotated_mean(probe)

    def _encode(self, sets: PackedSets, stop: Event | None = None) -> Codes:
        one_thread()
        codes = np.zeros((len(sets), 3), self.codebook.code_type)
        for first, part in sets.in_parts():
            if stop and stop.is_set():
                raise CancelledError
            codes[first : first + len(part)] = self._coded(*self._points(part))
        return codes

    def _coded(self, means: Floats, parted: Ints, views: Floats) -> Codes:
        codes = np.zeros((len(means), 3), self.codebook.code_type)
        codes[:, 0], codes[parted, 1:] = self._encoded(means), self._encoded(views).reshape(-1, 2)
        return codes

    def _points(self, sets: Sets) -> tuple[Floats, Ints, Floats]:
        """Return the means, which sets have two views, and those views in turn. All are rotated."""
        points, rotated = Points.of(sets), self.codebook.rotated
        parted = np.flatnonzero(points.gains > self.codebook.least_gain)
        views = points.views[parted].reshape(-1, sets.vectors.shape[1])
        return rotated(points.means), parted, rotated(views)

    def _encoded(self, points: Floats) -> Codes:
        codes = np.empty(len(points), self.codebook.code_type)
        codes["cell"] = self.cells.nearest(points) + 1
        codes["code"] = self.codebook.quantiser.compute_codes(points)
        return codes


def _means(codebook: Codebook, sets: PackedSets) -> Floats:
    return codebook.rotated(np.concatenate([part.means() for _, part in sets.in_parts()]))
