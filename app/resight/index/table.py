"""A gallery's sets and labels in flat arrays, which readers use without a lock.

There is one writer at a time. It appends beyond what readers can see, marks the slots that die with
a version that readers have not reached, and then publishes both at once as a new `Rows`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.changes import Entries, label_codes, ordinals
from resight.index.packed import Arena, PackedSets, pack
from resight.index.records import Blocks, record_words

FACTS = np.dtype([(name, "<i8") for name in ("key", "identity", "camera", "time", "count")])
"""All that is known of a slot but its vectors. Labels are `label_codes`."""
_NEVER = np.iinfo(np.uint32).max
_COLUMNS = {
    "keys": np.int64,
    "deaths": np.uint32,
    "identities": np.int64,
    "cameras": np.int32,
    "times": np.int64,
    "places": np.int64,
    "counts": np.int64,
}


@dataclass(frozen=True)
class Rows:
    """One slot for each version of each tracklet. A changed tracklet dies and is appended anew."""

    keys: Ints
    deaths: NDArray[np.uint32]
    """The version at which each slot died."""
    identities: Ints
    cameras: NDArray[np.int32]
    """Small numbers, so that a filter is a short table."""
    times: Ints
    places: Ints
    counts: Ints
    blocks: Blocks
    dimensions: int
    camera_numbers: dict[int, int] = field(default_factory=dict)
    """By each camera's code, in the order of the numbers."""
    version: int = 0
    dead: int = 0

    def __len__(self) -> int:
        return len(self.keys)

    def alive(self, slots: Ints | slice = slice(None)) -> Flags:
        return self.deaths[slots] > self.version

    @property
    def sets(self) -> PackedSets:
        return PackedSets(self.blocks, self.dimensions, self.places, self.counts)

    def facts(self, slots: Ints | slice) -> NDArray[Any]:
        facts = np.empty(len(keys := self.keys[slots]), FACTS)
        facts["key"], facts["identity"] = keys, self.identities[slots]
        facts["time"], facts["count"] = self.times[slots], self.counts[slots]
        facts["camera"] = np.array(list(self.camera_numbers), np.int64)[self.cameras[slots]]
        return facts


class SetTable:
    def __init__(self, dimensions: int) -> None:
        self._arena, self._slots = Arena(), np.empty(0, np.int32)
        self._room: dict[str, Any] = {name: np.empty(0, kind) for name, kind in _COLUMNS.items()}
        self.rows = Rows(**self._room, blocks=self._arena.blocks, dimensions=dimensions)

    def slot_of(self, key: int) -> int | None:
        ordinal, slots = int(ordinals(np.array(key))), self._slots
        return int(slots[ordinal]) if ordinal < len(slots) and slots[ordinal] >= 0 else None

    def put(self, entries: Entries) -> None:
        facts = np.empty(len(entries.keys), FACTS)
        facts["key"], facts["time"], facts["count"] = entries.keys, entries.times, entries.counts
        facts["identity"], facts["camera"] = map(label_codes, (entries.identities, entries.cameras))
        self.append(facts, lambda words: pack(entries.vectors, entries.counts, words))

    def append(
        self, facts: NDArray[Any], fill: Callable[[Floats], object], living: Flags | None = None
    ) -> None:
        """`fill` writes the sets' records into the words that it is given. It may fail."""
        rows, living = self.rows, np.ones(len(facts), bool) if living is None else living
        sizes, last = record_words(facts["count"].copy(), rows.dimensions), slice(-1, None)
        first = int((rows.places[last] + rows.sets.subset(last).sizes).sum())
        fill(self._arena.reserve(first, int(sizes.sum())))
        codes, which = np.unique(facts["camera"], return_inverse=True)
        numbers = rows.camera_numbers.copy()
        cameras = np.array([numbers.setdefault(code, len(numbers)) for code in codes.tolist()])
        added = {
            "keys": facts["key"],
            "deaths": np.where(living, _NEVER, 0),
            "identities": facts["identity"],
            "cameras": cameras[which],
            "times": facts["time"],
            "places": first + np.cumsum(sizes) - sizes,
            "counts": facts["count"],
        }
        used, needed = len(rows), len(rows) + len(facts)
        for name, values in added.items():
            self._room[name] = with_room(self._room[name], used, needed)
            self._room[name][used:needed] = values
        visible: dict[str, Any] = {name: room[:needed] for name, room in self._room.items()}
        visible["dead"] = rows.dead + int(np.count_nonzero(~living))
        own = ordinals(facts["key"][living])
        if (most := own.max(initial=0) + 1) > len(self._slots):
            self._slots = np.pad(self._slots, (0, most), constant_values=-1)
        grown = replace(rows, **visible, blocks=self._arena.blocks, camera_numbers=numbers)
        self._publish(grown, dying=self._slots[own])
        self._slots[own] = used + np.flatnonzero(living)

    def remove(self, keys: Ints) -> None:
        own = ordinals(keys)
        own = own[own < len(self._slots)]
        self._publish(self.rows, dying=self._slots[own])
        self._slots[own] = -1

    def _publish(self, rows: Rows, dying: NDArray[np.int32]) -> None:
        dying = dying[dying >= 0]
        rows.deaths[dying] = rows.version + 1
        self.rows = replace(rows, version=rows.version + 1, dead=rows.dead + len(dying))


def with_room(array: NDArray[Any], used: int, needed: int) -> NDArray[Any]:
    if needed <= len(array):
        return array
    larger = np.empty(2 * needed, array.dtype)  # untouched pages cost nothing
    larger[:used] = array[:used]
    return larger
