"""Search by set distance: shortlist by means, then score the shortlist exactly."""

from dataclasses import dataclass

import numpy as np

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.changes import NO_TIME, microseconds
from resight.domain.search import Query
from resight.index.shortlist import Shortlister
from resight.index.table import NO_LABEL, Rows, SetTable
from resight.matching.sets import Sets, set_distances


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


@dataclass(frozen=True)
class Hits:
    """The best tracklets, nearest first, with their true distances."""

    keys: Ints
    distances: Floats
    sets: Sets
    identities: Ints
    """Equal for equal labels, and negative for none."""
    candidates: int
    """How many tracklets the filters kept."""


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

    def vectors_of(self, key: int) -> Floats | None:
        slot = self.table.slot_of(key)
        return None if slot is None else self.table.rows.sets[slot]

    def search(self, probe: Floats, query: Query, leave_out: int | None = None) -> Hits:
        shortlister = self._shortlister  # before the rows, so that they cover all it does
        rows = self.table.rows
        allowed = self._allowed(rows, query, leave_out)
        candidates = int(np.count_nonzero(allowed))
        size = max(self._tuning.shortlist, self._tuning.per_match * query.k)
        # d_min hangs on one pair of vectors, which the means foretell less well.
        size *= 4 if query.distance == "d_min" else 1
        while (
            shortlister and not query.exact and candidates >= max(self._tuning.scan_below, 4 * size)
        ):
            mask = None if candidates == len(allowed) else allowed
            tail = shortlister.size + np.flatnonzero(allowed[shortlister.size :])
            near = shortlister.nearest(_points(probe, query), size, mask)
            slots, distances, depth = _best(rows, np.concatenate([near, tail]), probe, query)
            if len(slots) == query.k and depth * self._tuning.per_match <= size:
                break
            size *= 4  # a few identities filled the shortlist
        else:
            slots, distances, _ = _best(rows, np.flatnonzero(allowed), probe, query)
        identities = rows.identities[slots].astype(np.int64)
        return Hits(rows.keys[slots], distances, rows.sets.subset(slots), identities, candidates)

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
    return np.vstack([mean, probe[:: -(-len(probe) // 16)]])


def _best(rows: Rows, slots: Ints, probe: Floats, query: Query) -> tuple[Ints, Floats, int]:
    """Return the k best slots, their distances, and how many tracklets deep the last one lay."""
    distances = set_distances(probe, rows.sets.subset(slots), query.distance)
    if query.group_by == "tracklet" and len(slots) > query.k:
        near = distances <= np.partition(distances, query.k - 1)[query.k - 1]
        slots, distances = slots[near], distances[near]
    order = np.lexsort((rows.keys[slots], distances))  # ties go to the earlier enrolment
    ranks = np.arange(len(order))
    if query.group_by == "identity":
        identities = rows.identities[slots[order]]
        groups = np.where(identities == NO_LABEL, -1 - ranks, identities)
        ranks = np.sort(np.unique(groups, return_index=True)[1])
    ranks = ranks[: query.k]
    return slots[order[ranks]], distances[order[ranks]], int(ranks.max(initial=0)) + 1
