"""Some of a gallery's points in FAISS, as 4-bit fast-scan codes that are filed by cell."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np
from numba import njit
from numpy.typing import NDArray

from resight.domain.arrays import Flags, Floats, Ints
from resight.index.sharing import SharedLock

FILED_AT_ONCE = 100_000

Codes = NDArray[Any]
"""[sets, 3] of `Codebook.code_type`: each set's mean and two views."""


@dataclass(frozen=True)
class Lookup:
    points: Floats
    count: int
    cells: int
    """Around each point."""
    allowed: Flags | None
    """By slot."""
    by_view: bool
    """Whether sets' views count, as well as their means."""


class Shard:
    def __init__(self, centres: Any, quantiser: Any, codes: Codes, slots: Ints) -> None:
        """`centres` is a flat index of the cells, and must outlast this."""
        self._means = _filed(centres, quantiser, codes[:, :1], slots)
        self._views = _filed(centres, quantiser, codes[:, 1:], slots)
        self._lock = SharedLock()  # FAISS cannot add during a search

    def add(self, means: Floats, slots: Ints, views: Floats, views_slots: Ints) -> None:
        with self._lock.writing():
            self._means.add_with_ids(means, slots)
            self._views.add_with_ids(views, views_slots)

    def nearest(self, lookup: Lookup) -> tuple[Ints, Ints]:
        """Up to `count` slots, nearest first, and how many are no farther than each."""
        one_thread()
        options = faiss.SearchParametersIVF(nprobe=lookup.cells)
        if lookup.allowed is not None:
            bitmap = np.packbits(lookup.allowed, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  FAISS borrows it
        with self._lock.reading():
            gaps, slots = self._means.search(lookup.points, lookup.count, params=options)
            if lookup.by_view:
                more = self._views.search(lookup.points, lookup.count // 2 + 1, params=options)
                gaps, slots = np.append(gaps, more[0]), np.append(slots, more[1])
                order = gaps.argsort(kind="stable")
                gaps, slots = gaps[order], slots[order]
        # A set comes twice by its views, or if an `add` was tried again after a failure.
        firsts = _firsts(slots.ravel())[: lookup.count]
        # Sets with equal codes come in no order, so each is as late as the last of them.
        gaps = gaps.ravel()[firsts]
        return slots.ravel()[firsts], gaps.searchsorted(gaps, "right")

    def neighbours(self, points: Floats, count: int) -> Ints:
        """[points, count] slots, by their means, from every cell."""
        everywhere = faiss.SearchParametersIVF(nprobe=self._means.nlist)
        with self._lock.reading():
            slots: Ints = self._means.search(points, count, params=everywhere)[1]
        return slots


def one_thread() -> None:
    """It holds for the caller's thread only. Shards and requests already run side by side."""
    faiss.omp_set_num_threads(1)


def _filed(centres: Any, quantiser: Any, codes: Codes, slots: Ints) -> Any:
    """Fast scan takes no ready-made codes, but it can be converted from an index that does."""
    plain = faiss.IndexIVFPQ(centres, quantiser.d, centres.ntotal, quantiser.M, 4)
    plain.by_residual, plain.pq, plain.is_trained = False, quantiser, True
    for first in range(0, len(codes), FILED_AT_ONCE):
        rows, columns = np.nonzero(codes["cell"][first : first + FILED_AT_ONCE])
        present = codes[first + rows, columns]
        cells = (present["cell"] - 1)[:, None].view(np.uint8)[:, : plain.coarse_code_size()]
        plain.add_sa_codes(np.hstack([cells, present["code"]]), slots[first + rows])
    fast = faiss.IndexIVFPQFastScan(plain)
    fast.orig_invlists = None
    return fast


@njit(nogil=True, cache=True)
def _firsts(slots: Ints) -> Ints:
    """Where each first comes, but for the -1 that FAISS fills a short answer with."""
    seen, first = np.zeros(slots.max() // 8 + 1, np.uint8), np.zeros(len(slots), np.bool_)
    for place, slot in enumerate(slots):
        if slot >= 0 and not seen[slot >> 3] & 1 << (slot & 7):
            seen[slot >> 3] |= 1 << (slot & 7)
            first[place] = True
    return np.flatnonzero(first)
