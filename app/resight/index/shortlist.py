"""One mean a set, in a 4-bit fast-scan product quantiser: a cheap guess at which sets are near."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from resight.domain.arrays import Flags, Floats, Ints
from resight.matching.sets import Sets

TRAINING_SETS = 8_000
MOST_CODES = 128
ENCODED_AT_ONCE = 65_536


@dataclass(frozen=True)
class Shortlister:
    """Covers the first `size` slots. It is never changed, as FAISS cannot add during a search."""

    index: Any
    centre: Floats
    rotation: Floats
    trained_on: int

    @property
    def size(self) -> int:
        return int(self.index.ntotal)

    @classmethod
    def train(cls, sets: Sets) -> "Shortlister":
        sample = sets.subset(
            np.unique(np.linspace(0, len(sets) - 1, TRAINING_SETS).astype(np.int64))
        ).means()
        centre = np.median(sample, axis=0)
        centred = sample - centre
        # One far-off centroid would take the whole range of fast scan's 8-bit distance tables.
        lengths = np.linalg.norm(centred, axis=1)
        centred = centred[lengths <= 3 * np.median(lengths)]
        # Principal axes, with the strongest paired to the weakest, give each code a like share of
        # the variance however the caller's dimensions are ordered, scaled or correlated.
        axes = np.linalg.eigh(centred.T.astype(np.float64) @ centred)[1][:, ::-1]
        codes = min(MOST_CODES, -(-len(axes) // 2))
        width = -(-len(axes) // codes)
        dealt = np.pad(axes, ((0, 0), (0, codes * width - len(axes)))).reshape(-1, width, codes)
        dealt[:, 1::2] = dealt[:, 1::2, ::-1]
        rotation = np.ascontiguousarray(dealt.transpose(0, 2, 1).reshape(len(axes), -1), np.float32)
        index = faiss.IndexPQFastScan(codes * width, codes, 4)
        index.train(centred @ rotation)
        return cls(index, centre, rotation, len(sets)).extended(sets)

    def extended(self, sets: Sets) -> "Shortlister":
        """A copy that also covers the sets beyond this one's."""
        index = faiss.clone_index(self.index)
        for first in range(self.size, len(sets), ENCODED_AT_ONCE):
            slots = np.arange(first, min(first + ENCODED_AT_ONCE, len(sets)))
            index.add((sets.subset(slots).means() - self.centre) @ self.rotation)
        return Shortlister(index, self.centre, self.rotation, self.trained_on)

    def nearest(self, points: Floats, count: int, allowed: Flags | None) -> Ints:
        """The slots of about `count` means near each point, among those allowed, nearest first."""
        faiss.omp_set_num_threads(1)  # for this thread only; requests already run side by side
        bitmap = None if allowed is None else np.packbits(allowed[: self.size], bitorder="little")
        options = (
            None if bitmap is None else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        )
        slots = self.index.search((points - self.centre) @ self.rotation, count, params=options)[1]
        slots = slots.T[slots.T >= 0]
        found: Ints = slots[np.sort(np.unique(slots, return_index=True)[1])]
        return found
