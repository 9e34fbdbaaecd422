"""Search by set distance: shortlist by means, then score the shortlist exactly."""

from dataclasses import dataclass, replace

import numpy as np

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.changes import NO_TIME, microseconds
from resight.domain.search import Query
from resight.index.hits import Hits, first_of_each
from resight.index.shortlist import Shortlister
from resight.index.table import Rows, SetTable
from resight.matching.sets import set_distances, thinned

CHECKED = 10
"""A shortlist is judged by where at least this many of its best turn up."""


@dataclass(frozen=True)
class Tuning:
    shortlist: int = 1_000
    per_match: int = 25
    """The shortlist is at least this many times as long as the matches that are taken from it."""
    scan_below: int = 8_000
    """With fewer candidates than this, scoring them all is as quick."""
    tail: int = 1_000
    """New sets are scored exactly until there are this many to add to the shortlister."""


DEFAULT_TUNING = Tuning()


class SetIndex:
    def __init__(self, dimensions: int, tuning: Tuning = DEFAULT_TUNING) -> None:
        self.table = SetTable(dimensions)
        self._tuning = tuning
        self._shortlister: Shortlister | None = None

    @property
    def behind(self) -> bool:
        """Whether `extend_shortlister` has work to do."""
        size = len(self.table.rows.keys)
        covered = self._shortlister.size if self._shortlister else 0
        return size >= self._tuning.scan_below and size - covered >= self._tuning.tail

    def extend_shortlister(self) -> None:
        """Safe beside searches and writes, but not beside itself."""
        sets, old = self.table.rows.sets, self._shortlister
        # Codes are learned again as the gallery doubles, since it may have changed in kind.
        if old is None or len(sets) >= 2 * old.trained_on:
            self._shortlister = Shortlister.train(sets)
        else:
            self._shortlister = old.extended(sets)

    def vectors_of(self, key: int, rows: Rows | None = None) -> Floats | None:
        slot, rows = self.table.slot_of(key), rows or self.table.rows
        return rows.sets[slot] if slot is not None and slot < len(rows.keys) else None

    def search(
        self, probe: Floats, query: Query, leave_out: int | None = None, rows: Rows | None = None
    ) -> Hits:
        """Search the table as it is now, or as it was when it published `rows`."""
        rows = rows or self.table.rows
        allowed = self._allowed(rows, query, leave_out)
        candidates = int(np.count_nonzero(allowed))
        found = None if query.exact else self._shortlisted(rows, allowed, candidates, probe, query)
        if found is None:
            slots = np.flatnonzero(allowed)
            found = slots, set_distances(probe, rows.sets.subset(slots), query.distance)
        best = _best(rows, *found, query)
        slots, distances = found[0][best], found[1][best]
        identities = rows.identities[slots].astype(np.int64)
        return Hits(rows.keys[slots], distances, rows.sets.subset(slots), identities, candidates)

    def _shortlisted(
        self, rows: Rows, allowed: Flags, candidates: int, probe: Floats, query: Query
    ) -> tuple[Ints, Floats] | None:
        """Return slots that hold the best, with their distances; or None to score every one."""
        shortlister, tuning = self._shortlister, self._tuning
        size = max(tuning.shortlist, tuning.per_match * query.k)
        # d_min hangs on one pair of vectors, which the means foretell less well.
        size *= 4 if query.distance == "d_min" else 1
        while shortlister and candidates >= max(tuning.scan_below, 4 * size):
            unfiltered = shortlister.size <= candidates == len(allowed)
            near = shortlister.nearest(_points(probe, query), size, None if unfiltered else allowed)
            slots = np.concatenate(
                [shortlister.size + np.flatnonzero(allowed[shortlister.size :]), near]
            )
            distances = set_distances(probe, rows.sets.subset(slots), query.distance)
            # A good match late in the shortlist means that there are likely more past its end:
            # the codes suit this probe badly, or a few identities have filled the list.
            best = _best(rows, slots, distances, replace(query, k=max(query.k, CHECKED)))
            if len(best) >= max(query.k, CHECKED) and best.max() < len(slots) - len(near) / 2:
                return slots, distances
            size *= 4
        return None

    def _allowed(self, rows: Rows, query: Query, leave_out: int | None) -> Flags:
        allowed = rows.alive()
        if query.cameras or query.exclude_cameras:
            codes = self.table.camera_codes.copy()
            wanted = np.full(len(codes) + 1, not query.cameras)  # the last is for NO_LABEL
            for names, keep in ((query.cameras, True), (query.exclude_cameras, False)):
                wanted[[codes[name] for name in names if name in codes]] = keep
            allowed &= wanted.take(rows.cameras)
        if query.after or query.before:
            allowed &= rows.times >= (microseconds(query.after) if query.after else NO_TIME + 1)
        if query.before:
            allowed &= rows.times < microseconds(query.before)
        if leave_out is not None:
            allowed &= rows.keys != leave_out
        return allowed


def _points(probe: Floats, query: Query) -> Floats:
    """Where to look for means: at the probe's own, and for d_min at some of its vectors too."""
    mean: Floats = probe.mean(0, keepdims=True)
    if query.distance == "d_avg" or len(probe) == 1:
        return mean
    return np.vstack([mean, thinned(probe)])


def _best(rows: Rows, slots: Ints, distances: Floats, query: Query) -> Ints:
    """Return the positions of the k best. Ties go to the earlier enrolment."""
    near = np.arange(len(slots))
    if query.group_by == "tracklet" and len(slots) > query.k:
        near = np.flatnonzero(distances <= np.partition(distances, query.k - 1)[query.k - 1])
    order = near[np.lexsort((rows.keys[slots[near]], distances[near]))]
    if query.group_by == "identity":
        order = order[first_of_each(rows.identities[slots[order]])]
    return order[: query.k]
