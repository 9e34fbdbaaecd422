"""Some of a gallery's points in FAISS, as 4-bit fast-scan codes that are filed by cell."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np
from numba import njit
from numpy.typing import NDArray

from resight.domain.arrays import Bytes, Floats, Ints
from resight.index.sharing import SharedLock

FILED_AT_ONCE = 100_000
BLOCK_CODES = 64

Codes = NDArray[Any]
"""[sets, 3] of `Codebook.code_type`: each set's mean and two views."""


@dataclass(frozen=True)
class Lookup:
    points: Floats
    count: int
    cells: int
    """Around each point."""
    below: int
    """Later slots are left out."""
    allowed: Bytes | None
    """A bit for each slot, lowest first."""
    by_view: bool
    """Whether sets' views count, as well as their means."""


class Shard:
    def __init__(self, centres: Any, quantiser: Any, codes: Codes, slots: Ints) -> None:
        """`centres` is a flat index of the cells, and must outlast this."""
        self._means = _filed(centres, quantiser, codes[:, :1], slots)
        self._views = _filed(centres, quantiser, codes[:, 1:], slots)
        self._lock = SharedLock()  # FAISS cannot add during a search

    def add(self, means: Floats, slots: Ints, views: Floats, views_slots: Ints) -> None:
        """From points. Merging in ready-made codes with `merge_from` corrupts FAISS's heap."""
        with self._lock.writing():
            self._means.add_with_ids(means, slots)
            self._views.add_with_ids(views, views_slots)

    def nearest(self, lookup: Lookup) -> tuple[Ints, Floats]:
        """Up to `count` slots, nearest first, and how far down the list each is, from 0 to 1."""
        one_thread()
        options = faiss.SearchParametersIVF(nprobe=lookup.cells)
        if lookup.allowed is not None:
            options.sel = selector = faiss.IDSelectorBitmap(lookup.allowed)  # noqa: F841  borrowed
        with self._lock.reading():
            gaps, slots = self._means.search(lookup.points, lookup.count, params=options)
            if lookup.by_view:
                more = self._views.search(lookup.points, lookup.count // 2 + 1, params=options)
                gaps, slots = np.append(gaps, more[0]), np.append(slots, more[1])
                order = gaps.argsort(kind="stable")
                gaps, slots = gaps[order], slots[order]
        return _listed(gaps.ravel(), slots.ravel(), lookup.count, lookup.below)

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
    fast = faiss.IndexIVFPQFastScan(plain, BLOCK_CODES)
    fast.orig_invlists, fast.referenced_objects = None, [centres]  # so that `plain` is freed
    fast.implem = 11  # a reservoir, point by point: the default is arranged for many at once
    return fast


@njit(cache=True)
def _listed(gaps: Floats, slots: Ints, count: int, below: int) -> tuple[Ints, Floats]:
    """In one call that keeps the GIL, which two shards would otherwise pass to and fro."""
    kept, places = np.empty(count, np.int64), np.empty(count, np.float32)
    seen = np.full(4 * count + 1, -1, np.int64)
    listed = size = tied = 0
    for index, slot in enumerate(slots):
        # A set comes twice by its views, or if an `add` was tried again after a failure.
        at = slot % len(seen)
        while seen[at] not in (slot, -1):
            at = (at + 1) % len(seen)
        if seen[at] != slot and listed < count:  # FAISS fills a short answer with -1
            seen[at], listed = slot, listed + 1
            if slot < below:
                kept[size], size = slot, size + 1
        # Sets with equal codes come in no order, so each is as late as the last of them.
        if index + 1 == len(gaps) or gaps[index + 1] != gaps[index]:
            places[tied:size], tied = listed / count, size
    return kept[:size], places[:size]
