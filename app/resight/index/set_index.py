"""One gallery's index: its table of sets, and the shortlister that follows it."""

from threading import Event

import numpy as np

from resight.domain.arrays import Floats
from resight.domain.priority import giving_way
from resight.domain.search import Query
from resight.index.filters import Candidates
from resight.index.hits import Hits
from resight.index.packed import as_packed
from resight.index.ranking import Ranking, Tuning
from resight.index.shortlist import Shortlister
from resight.index.table import Rows, SetTable

COPIED_AT_ONCE = 2_000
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
        for first in giving_way(range(0, len(alive), COPIED_AT_ONCE)):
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
        rows, shortlister = self.table.rows if rows is None else rows, self.shortlister
        candidates = Candidates.of(rows, query, leave_out)
        ranking = Ranking(candidates, as_packed(probe), query)
        if shortlister and not query.exact:
            slots, distances = ranking.shortlisted(shortlister, self.tuning)
        else:
            slots, distances = ranking.scanned()
        sets = rows.sets.subset(slots)
        return Hits(rows.keys[slots], distances, sets, rows.identities[slots], candidates.count)
