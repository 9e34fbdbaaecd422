"""A gallery's sets and labels in flat arrays, which readers use without a lock.

There is one writer at a time. It appends beyond what readers can see, marks the slots that die with
a version that readers have not reached, and then publishes both at once as a new `Rows`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.changes import Entries, ordinals
from resight.matching.sets import Sets

NO_LABEL = -1
_NEVER = np.iinfo(np.uint32).max


@dataclass(frozen=True)
class Rows:
    """One slot for each version of each tracklet. A changed tracklet dies and is appended anew."""

    keys: Ints
    deaths: NDArray[np.uint32]
    """The version at which each slot died."""
    identities: NDArray[np.int32]
    cameras: NDArray[np.int32]
    times: Ints
    starts: Ints
    counts: Ints
    vectors: Floats
    version: int = 0

    def alive(self) -> Flags:
        return self.deaths > self.version

    @property
    def sets(self) -> Sets:
        return Sets(self.vectors, self.starts, self.counts)


class SetTable:
    def __init__(self, dimensions: int) -> None:
        def empty(dtype: type) -> NDArray[Any]:
            return np.empty(0, dtype)

        ints, codes = empty(np.int64), empty(np.int32)
        self.rows = Rows(
            ints,
            empty(np.uint32),
            codes,
            codes,
            ints,
            ints,
            ints,
            np.empty((0, dimensions), np.float32),
        )
        self.camera_codes: dict[str, int] = {}
        self.dead = 0
        self._identity_codes: dict[str, int] = {}
        self._room = self.rows
        self._slots = ints

    def slot_of(self, key: int) -> int | None:
        ordinal, slots = int(ordinals(np.array(key))), self._slots
        return int(slots[ordinal]) if ordinal < len(slots) and slots[ordinal] >= 0 else None

    def put(self, entries: Entries) -> None:
        rows, places = self.rows, ordinals(entries.keys)
        added = Rows(
            entries.keys,
            np.full(len(places), _NEVER),
            _encode(entries.identities, self._identity_codes),
            _encode(entries.cameras, self.camera_codes),
            entries.times,
            len(rows.vectors) + np.cumsum(entries.counts) - entries.counts,
            entries.counts,
            entries.vectors,
        )
        visible: dict[str, Any] = {}
        for name in vars(added).keys() - {"version"}:
            values, used = getattr(added, name), len(getattr(rows, name))
            room: Any = _with_room(getattr(self._room, name), used, used + len(values))
            room[used : used + len(values)] = values
            self._room = replace(self._room, **{name: room})
            visible[name] = room[: used + len(values)]
        if (needed := places.max() + 1) > len(self._slots):
            self._slots = np.pad(self._slots, (0, needed), constant_values=-1)
        self._publish(replace(rows, **visible), dying=self._slots[places])
        self._slots[places] = len(rows.keys) + np.arange(len(places))

    def remove(self, keys: Ints) -> None:
        places = ordinals(keys)
        places = places[places < len(self._slots)]
        self._publish(self.rows, dying=self._slots[places])
        self._slots[places] = -1

    def _publish(self, rows: Rows, dying: Ints) -> None:
        dying = dying[dying >= 0]
        rows.deaths[dying] = rows.version + 1
        self.rows = replace(rows, version=rows.version + 1)
        self.dead += len(dying)


def _encode(labels: list[str | None], codes: dict[str, int]) -> NDArray[np.int32]:
    found = [NO_LABEL if label is None else codes.setdefault(label, len(codes)) for label in labels]
    return np.array(found, np.int32)


def _with_room(array: NDArray[Any], used: int, needed: int) -> NDArray[Any]:
    if needed <= len(array):
        return array
    larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)  # untouched pages cost nothing
    larger[:used] = array[:used]
    return larger
