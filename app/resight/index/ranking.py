"""Search by set distance: shortlist by points, score that exactly, and look further if need be."""

import math
from dataclasses import dataclass, replace

import numpy as np

from resight.domain.arrays import Doubles, Floats, Ints
from resight.domain.search import Query
from resight.index.filters import Candidates
from resight.index.hits import first_of_each
from resight.index.shard import Lookup, Shard
from resight.index.shortlist import SHARDS, Shortlister
from resight.index.table import Rows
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
        best = _best(self.candidates.rows, slots, distances, self.query)
        return slots[best], distances[best]

    def shortlisted(self, shortlister: Shortlister, tuning: Tuning) -> tuple[Ints, Floats]:
        candidates, rows = self.candidates, self.candidates.rows
        # A filter that keeps few makes FAISS look at every code, and scoring those few is quicker.
        if candidates.count < max(1, tuning.scan_below, len(rows) // 200):
            return self.scanned()
        lookup = self._first_lookup(shortlister, tuning)
        checked = replace(self.query, k=max(self.query.k, CHECKED))
        while candidates.count >= 4 * SHARDS * lookup.count:
            slots, distances, places = self._scored(shortlister, lookup)
            best = _best(rows, slots, distances, checked)
            listed = slots[best][slots[best] < shortlister.size]
            # A good match late in the shortlist means that there are likely more past its end:
            # the codes suit this probe badly, or a few identities have filled the list.
            if len(best) < checked.k or places[best].max() >= 0.5:
                lookup = replace(lookup, count=4 * lookup.count, cells=2 * lookup.cells)
            # So does one in a far cell: this probe's neighbours are more scattered than most.
            elif lookup.cells < shortlister.cells and (
                shortlister.farthest_cell(lookup.points, listed) > lookup.cells * 2 / 3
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
            LEAST_SHARE * shortlister.cells / min(1, scale) ** 0.25,
            shortlister.reach * (len(candidates.rows) / candidates.count) ** (1 / 3),
        )
        if by_view:  # one pair of vectors is foretold less well than all of them
            size, cells = 6 * size, 2 * cells
        points = shortlister.points_of(self.probe, by_view=by_view)
        return Lookup(points, math.ceil(size / SHARDS), math.ceil(cells), candidates.mask, by_view)

    def _scored(self, shortlister: Shortlister, lookup: Lookup) -> tuple[Ints, Floats, Doubles]:
        """Return slots, their distances, and how far down its list each came, from 0 to 1."""
        candidates = self.candidates
        covered = min(shortlister.size, len(candidates.rows))

        def of(shard: Shard) -> tuple[Ints, Floats, Doubles]:
            near, ranks = shard.nearest(lookup)
            places = np.flatnonzero(near < covered)
            places = places[candidates.among(near[places])]
            return near[places], self._distances(near[places]), ranks[places] / lookup.count

        least = 1 if covered >= ONE_CORE_BELOW else SHARDS
        parts = each_in_shares(of, shortlister.shards, least)
        if len(tail := candidates.slots(covered)):
            parts.append((tail, self._distances(tail), np.zeros(len(tail))))
        slots, distances, places = map(np.concatenate, zip(*parts, strict=True))
        return slots, distances, places

    def _distances(self, slots: Ints) -> Floats:
        return self.candidates.rows.sets.subset(slots).distances(self.probe, self.query.distance)


def _best(rows: Rows, slots: Ints, distances: Floats, query: Query) -> Ints:
    """Return the positions of the k best. Ties go to the earlier enrolment."""
    depth = query.k if query.group_by == "tracklet" else 8 * query.k
    while True:
        near = np.arange(len(slots))
        if len(slots) > depth:
            near = np.flatnonzero(distances <= np.partition(distances, depth - 1)[depth - 1])
        order = near[np.lexsort((rows.keys[slots[near]], distances[near]))]
        if query.group_by == "identity":
            order = order[first_of_each(rows.identities[slots[order]])]
        if len(order) >= query.k or len(near) == len(slots):
            return order[: query.k]
        depth *= 8
