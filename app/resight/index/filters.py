"""Which of a gallery's slots a query may be answered from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from resight.domain.arrays import Bytes, Flags, Ints
from resight.domain.changes import NO_TIME, label_codes, microseconds
from resight.domain.search import Query
from resight.index.table import Rows


@dataclass(frozen=True)
class Candidates:
    rows: Rows
    count: int
    mask: Flags | None
    """None with no filter, so that a plain search never touches every slot."""
    leave_out: int | None
    """The key of a tracklet that `rows` holds."""

    @classmethod
    def of(cls, rows: Rows, query: Query, leave_out: int | None) -> "Candidates":
        if not (query.cameras or query.exclude_cameras or query.after or query.before):
            return cls(rows, len(rows) - rows.dead - (leave_out is not None), None, leave_out)
        mask = rows.alive()
        if query.cameras or query.exclude_cameras:
            wanted = np.full(len(rows.camera_numbers), not query.cameras)
            for names, keep in ((query.cameras, True), (query.exclude_cameras, False)):
                numbers = map(rows.camera_numbers.get, label_codes(names).tolist())
                wanted[[number for number in numbers if number is not None]] = keep
            _keep_cameras(mask.view(np.uint8), rows.cameras, wanted.view(np.uint8))
        if query.after or query.before:
            mask &= rows.times >= (microseconds(query.after) if query.after else NO_TIME + 1)
        if query.before:
            mask &= rows.times < microseconds(query.before)
        if leave_out is not None:
            mask &= rows.keys != leave_out
        return cls(rows, int(np.count_nonzero(mask)), mask, leave_out)

    def among(self, slots: Ints) -> Flags:
        if self.mask is not None:
            return self.mask[slots]
        alive = self.rows.alive(slots)
        return (
            alive if self.leave_out is None else alive & (self.rows.keys[slots] != self.leave_out)
        )

    def slots(self, first: int = 0) -> Ints:
        """All of them, from `first` on."""
        if self.mask is not None:
            return first + np.flatnonzero(self.mask[first:])
        slots = np.arange(first, len(self.rows))
        return slots[self.among(slots)]


@njit(nogil=True, cache=True)
def _keep_cameras(mask: Bytes, cameras: Any, wanted: Bytes) -> None:
    """Of booleans, this loop takes twenty times as long where it is compiled for AVX-512."""
    for slot in range(len(mask)):
        mask[slot] &= wanted[np.uint32(cameras[slot])]
