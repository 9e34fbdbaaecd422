"""The cells that points are filed by, and which one holds each slot's mean."""

from typing import Any

import faiss
import numpy as np
from numba import njit
from numpy.typing import NDArray

from resight.domain.arrays import Floats, Ints
from resight.index.table import with_room

# In values. By default a few hundred points find their cells one by one, at a third of the speed.
faiss.cvar.distance_compute_blas_threshold = 4_096


class Cells:
    def __init__(self, centres: Floats) -> None:
        self.flat = faiss.IndexFlatL2(centres.shape[1])
        self.of_slots = self._room = np.empty(0, np.uint16)
        self.move(centres)

    def __len__(self) -> int:
        return len(self._centres)

    def move(self, centres: Floats) -> None:
        """Not while anything is searching."""
        self._centres = centres
        self.flat.reset()
        self.flat.add(centres)

    def put(self, first: int, cells: NDArray[Any]) -> None:
        """Those of the slots from `first` on."""
        self._room = with_room(self._room, first, end := first + len(cells))
        self._room[first:end] = cells
        self.of_slots = self._room[:end]

    def nearest(self, points: Floats) -> Ints:
        cells: Ints = self.flat.assign(points, 1)[:, 0]
        return cells

    def ranks(self, points: Floats) -> Ints:
        """Each cell's place in order of nearness, from 1, to the point that ranks it best."""
        return _ranks(points, self._centres)

    def farthest(self, ranks: Ints, slots: Ints) -> int:
        """How many cells, in the order of `ranks`, hold those of the slots that have one."""
        return _farthest(ranks, self.of_slots, slots)

    def members(self, slots: Ints) -> list[Ints]:
        """The slots, parted by cell."""
        cells = self.of_slots[slots]
        ends = np.cumsum(np.bincount(cells, minlength=len(self)))
        return np.split(slots[cells.argsort(kind="stable")], ends[:-1])


@njit(nogil=True, cache=True, fastmath=True)
def _ranks(points: Floats, centres: Floats) -> Ints:
    ranks, gaps = np.full(len(centres), len(centres)), np.zeros(len(centres), np.float32)
    for point in range(len(points)):
        for cell in range(len(centres)):
            gap = np.float32(0)
            for d in range(points.shape[1]):
                gap += (points[point, d] - centres[cell, d]) ** 2
            gaps[cell] = gap
        for place, cell in enumerate(gaps.argsort()):
            ranks[cell] = min(ranks[cell], place + 1)
    return ranks


@njit(cache=True)
def _farthest(ranks: Ints, cell_of: Any, slots: Ints) -> int:
    farthest = 0
    for slot in slots:
        if slot < len(cell_of):
            farthest = max(farthest, ranks[cell_of[slot]])
    return farthest
