"""Search by set distance: shortlist by points, score that exactly, and look further if need be."""

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from resight.domain.arrays import Floats, Ints
from resight.domain.search import Query
from resight.index.filters import Candidates
from resight.index.hits import first_of_each
from resight.index.shard import Lookup, Shard
from resight.index.shortlist import SHARDS, Shortlister
from resight.media.threads import each_in_shares

CHECKED = 10
"""A shortlist is judged by where at least this many of its best turn up."""
LEAST_SHARE = 0.33
"""Of the cells, among `typical` candidates or more. Among fewer it rises as the fourth root."""
ONE_CORE_BELOW = 50_000


@dataclass(frozen=True)
class Tuning:
    shortlist: int = 1_200
    """Among `typical` candidates. It goes with their number to the power 0.2 below, 0.8 above."""
    per_match: int = 25
    """The shortlist is at least this many times as long as the matches that are taken from it."""
    scan_below: int = 5_000
    """With fewer candidates than this, scoring them all is as quick."""
    tail: int = 100
    """New sets are scored exactly until there are this many to add to the shortlister."""
    typical: int = 1_000_000


@dataclass(frozen=True)
class Ranking:
    """Each way of making one gives the best slots, and their distances."""

    candidates: Candidates
    probe: Floats
    query: Query

    def scanned(self) -> tuple[Ints, Floats]:
        slots = self.candidates.slots()
        distances = self._distances(slots)
        best = self._best(slots, distances, self.query.k)
        return slots[best], distances[best]

    def shortlisted(self, shortlister: Shortlister, tuning: Tuning) -> tuple[Ints, Floats]:
        candidates, rows = self.candidates, self.candidates.rows
        # A filter that keeps few makes FAISS look at every code, and scoring those few is quicker.
        if candidates.count < max(1, tuning.scan_below, len(rows) // 200):
            return self.scanned()
        lookup = self._first_lookup(shortlister, tuning)
        checked = max(self.query.k, CHECKED)
        while candidates.count >= 4 * SHARDS * lookup.count:
            slots, distances, places, ranks = self._scored(shortlister, lookup)
            best = self._best(slots, distances, checked)
            # A good match late in the shortlist means that there are likely more past its end:
            # the codes suit this probe badly, or a few identities have filled the list.
            if len(best) < checked or places[best].max() >= 0.5:
                lookup = replace(lookup, count=4 * lookup.count, cells=2 * lookup.cells)
            # So does one in a far cell: this probe's neighbours are more scattered than most.
            elif lookup.cells < len(shortlister.cells) and (
                shortlister.cells.farthest(ranks, slots[best]) > lookup.cells * 2 / 3
            ):
                lookup = replace(lookup, cells=3 * lookup.cells)
            else:
                return slots[best[: self.query.k]], distances[best[: self.query.k]]
        return self.scanned()

    def _first_lookup(self, shortlister: Shortlister, tuning: Tuning) -> Lookup:
        candidates, by_view = self.candidates, self.query.distance == "d_min"
        scale = candidates.count / tuning.typical
        size = max(tuning.shortlist * max(scale**0.2, scale**0.8), tuning.per_match * self.query.k)
        # Among fewer candidates the nearest lie further off, and so in more cells.
        cells = max(
            LEAST_SHARE * len(shortlister.cells) / min(1, scale) ** 0.25,
            shortlister.reach * (len(candidates.rows) / candidates.count) ** (1 / 3),
        )
        if by_view:  # one pair of vectors is foretold less well than all of them
            size, cells = 6 * size, 2 * cells
        points = shortlister.points_of(self.probe, by_view=by_view)
        covered, mask = min(shortlister.size, len(candidates.rows)), candidates.mask
        allowed = None if mask is None else np.packbits(mask, bitorder="little")
        return Lookup(points, math.ceil(size / SHARDS), math.ceil(cells), covered, allowed, by_view)

    def _scored(
        self, shortlister: Shortlister, lookup: Lookup
    ) -> tuple[Ints, Floats, Floats, Ints]:
        """Return slots, their distances, how far down its list each came, and the cells' ranks."""

        def of(shard: Shard) -> tuple[Ints, Floats, Floats]:
            slots, places = shard.nearest(lookup)
            distances = self._distances(slots)
            if shard is shortlister.shards[0]:  # it has a head start, and would only wait
                ranks.append(shortlister.cells.ranks(lookup.points))
            return slots, distances, places

        ranks: list[Ints] = []
        candidates, least = self.candidates, 1 if lookup.below >= ONE_CORE_BELOW else SHARDS
        parts = each_in_shares(of, shortlister.shards, least)
        if lookup.below < len(candidates.rows):
            tail = candidates.slots(lookup.below)
            parts.append((tail, self._distances(tail), np.zeros(len(tail), np.float32)))
        slots, distances, places = map(np.concatenate, zip(*parts, strict=True))
        if candidates.count < len(candidates.rows):
            kept = candidates.among(slots)
            return slots[kept], distances[kept], places[kept], ranks[0]
        return slots, distances, places, ranks[0]

    def _distances(self, slots: Ints) -> Floats:
        return self.candidates.rows.sets.distances(self.probe, slots, self.query.distance)

    def _best(self, slots: Ints, distances: Floats, count: int) -> Ints:
        """Return the positions of the best `count` tracklets, or of identities' best."""
        rows, depth = self.candidates.rows, 8 * count
        if self.query.group_by == "tracklet":
            return _nearest(distances, slots, rows.keys, count)
        while True:
            order = _nearest(distances, slots, rows.keys, depth)
            order = order[first_of_each(rows.identities[slots[order]])]
            if len(order) >= count or depth >= len(slots):
                return order[:count]
            depth *= 8


@njit(nogil=True, cache=True)
def _nearest(distances: Floats, slots: Ints, keys: Ints, count: int) -> Ints:
    """The positions of up to `count`, nearest first. Ties go to the earlier enrolment."""
    count = min(count, len(slots))
    worst_first = [(-distances[at], -keys[slots[at]], at) for at in range(count)]
    heapq.heapify(worst_first)
    for at in range(count, len(slots)):
        if -distances[at] >= worst_first[0][0]:
            heapq.heappushpop(worst_first, (-distances[at], -keys[slots[at]], at))
    order = np.empty(count, np.int64)
    for place in range(count - 1, -1, -1):
        order[place] = heapq.heappop(worst_first)[2]
    return order
