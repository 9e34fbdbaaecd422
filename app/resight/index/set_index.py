"""Search by set distance: shortlist by points, then score the shortlist exactly."""

import math
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from resight.domain.arrays import Floats, Ints
from resight.domain.search import Query
from resight.index.filters import Candidates
from resight.index.hits import Hits, first_of_each
from resight.index.packed import as_packed
from resight.index.shortlist import Shortlister
from resight.index.table import Rows, SetTable

CHECKED = 10
"""A shortlist is judged by where at least this many of its best turn up."""
LEAST_SHARE = 0.3
"""Of the cells, among `typical` candidates. It falls with the cube root of their number."""
COPIED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Tuning:
    shortlist: int = 1_000
    """Among `typical` candidates. It goes with the fifth root of their number."""
    per_match: int = 25
    """The shortlist is at least this many times as long as the matches that are taken from it."""
    scan_below: int = 5_000
    """With fewer candidates than this, scoring them all is as quick."""
    tail: int = 100
    """New sets are scored exactly until there are this many to add to the shortlister."""
    typical: int = 1_000_000


DEFAULT_TUNING = Tuning()


class SetIndex:
    """Any number may search it while one at a time changes it."""

    def __init__(self, dimensions: int, tuning: Tuning = DEFAULT_TUNING) -> None:
        self.table, self.tuning = SetTable(dimensions), tuning
        self.shortlister: Shortlister | None = None

    @property
    def outgrown(self) -> bool:
        """Codes are learned again as the gallery doubles, since it may have changed in kind."""
        trained_on = self.shortlister.codebook.trained_on if self.shortlister else 0
        return len(self.table.rows) >= max(self.tuning.scan_below, 2 * trained_on)

    def trained(self, stop: Event | None = None) -> Shortlister:
        """This is slow and changes nothing, so it may run beside changes."""
        shortlister = Shortlister.train(self.table.rows.sets, stop or Event())
        shortlister.extend(self.table.rows.sets)
        return shortlister

    def cover_new_sets(self, shortlister: Shortlister | None = None) -> None:
        """With the present shortlister, or with one that then takes its place."""
        shortlister, rows = shortlister or self.shortlister, self.table.rows
        if shortlister and len(rows) - shortlister.size >= self.tuning.tail:
            shortlister.extend(rows.sets)
        self.shortlister = shortlister

    def compacted(self, rows: Rows) -> "SetIndex":
        """A new index, not yet trained, of what was alive in `rows`."""
        fresh, alive = SetIndex(rows.dimensions, self.tuning), np.flatnonzero(rows.alive())
        for first in range(0, len(alive), COPIED_AT_ONCE):
            slots = alive[first : first + COPIED_AT_ONCE]
            fresh.table.append(rows.facts(slots), rows.sets.subset(slots).copy_to)
        return fresh

    def vectors_of(self, key: int, rows: Rows | None = None) -> Floats | None:
        slot, rows = self.table.slot_of(key), self.table.rows if rows is None else rows
        if slot is None or slot >= len(rows):
            return None
        return rows.sets.subset(slice(slot, slot + 1)).unpacked().vectors

    def search(
        self, probe: Floats, query: Query, leave_out: int | None = None, rows: Rows | None = None
    ) -> Hits:
        """Search the table as it is now, or as it was when it published `rows`."""
        rows, probe = self.table.rows if rows is None else rows, as_packed(probe)
        candidates = Candidates.of(rows, query, leave_out)
        found = None if query.exact else self._shortlisted(candidates, probe, query)
        if found is None:
            slots = candidates.slots()
            distances = rows.sets.subset(slots).distances(probe, query.distance)
            best = _best(rows, slots, distances, query)
            found = slots[best], distances[best]
        slots, distances = found
        sets = rows.sets.subset(slots)
        return Hits(rows.keys[slots], distances, sets, rows.identities[slots], candidates.count)

    def _shortlisted(
        self, candidates: Candidates, probe: Floats, query: Query
    ) -> tuple[Ints, Floats] | None:
        """Return the best slots and their distances, or None to score every one."""
        shortlister, tuning, rows = self.shortlister, self.tuning, candidates.rows
        # A filter that keeps few makes FAISS look at every code, and scoring those few is quicker.
        if shortlister is None or candidates.count < max(tuning.scan_below, len(rows) // 200):
            return None
        by_view, scale = query.distance == "d_min", candidates.count / tuning.typical
        size = max(int(tuning.shortlist * scale**0.2), tuning.per_match * query.k)
        # Among fewer candidates the nearest lie further off, and so in more cells.
        cells = math.ceil(
            max(
                LEAST_SHARE * shortlister.cells / scale ** (1 / 3),
                shortlister.reach * (len(rows) / candidates.count) ** (1 / 3),
            )
        )
        if by_view:  # one pair of vectors is foretold less well than all of them
            size, cells = 8 * size, 2 * cells
        points, covered = shortlister.points_of(probe, by_view=by_view), shortlister.size
        tail, checked = candidates.slots(covered), replace(query, k=max(query.k, CHECKED))
        while candidates.count >= 4 * size:
            cells = min(cells, shortlister.cells)
            near = shortlister.nearest(points, size, cells, candidates.mask, by_view=by_view)
            near = near[near < min(covered, len(rows))]
            places = np.flatnonzero(candidates.among(near))
            slots = np.concatenate([tail, near[places]])
            distances = rows.sets.subset(slots).distances(probe, query.distance)
            best = _best(rows, slots, distances, checked)
            # A good match late in the shortlist means that there are likely more past its end:
            # the codes suit this probe badly, or a few identities have filled the list.
            listed = best[best >= len(tail)]
            short = len(best) < checked.k or (places[listed - len(tail)] >= len(near) / 2).any()
            # So does one in a far cell: these points do not gather into cells.
            narrow = cells < shortlister.cells and (
                short
                or not len(listed)
                or shortlister.farthest_cell(points, rows.sets.subset(slots[listed]))
                > cells * 3 / 4
            )
            if not (short or narrow):
                return slots[best[: query.k]], distances[best[: query.k]]
            size, cells = size * (4 if short else 1), cells * 3
        return None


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
