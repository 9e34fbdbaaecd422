"""Sets in three fifths of the memory of float32, and distances taken straight from that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from resight.domain.arrays import Floats, Ints
from resight.domain.priority import giving_way
from resight.domain.search import Distance
from resight.index import records
from resight.index.records import Blocks, record_words
from resight.matching.sets import Sets
from resight.media.threads import in_shares

BLOCKS = 24
"""A compiled loop takes a tuple of one length only. Each block doubles the room."""
SMALLEST_BLOCK = 2**16
SHARE_SETS = 1_000
PART_SETS, PART_VALUES = 256, 2**22
_NO_WORDS = np.empty(0, np.float32)


@dataclass(frozen=True)
class PackedSets:
    blocks: Blocks
    dimensions: int
    places: Ints
    """Of each record's first word."""
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def sizes(self) -> Ints:
        sizes: Ints = record_words(self.counts, self.dimensions)
        return sizes

    def subset(self, indices: Ints | slice) -> "PackedSets":
        return PackedSets(self.blocks, self.dimensions, self.places[indices], self.counts[indices])

    def followed_by(self, others: "PackedSets") -> "PackedSets":
        """Both must be of the same blocks."""
        places, counts = np.r_[self.places, others.places], np.r_[self.counts, others.counts]
        return replace(self, places=places, counts=counts)

    def unpacked(self) -> Sets:
        vectors = records.unpack(self.blocks, self.places, self.counts, self.dimensions)
        return Sets.packed(vectors, self.counts)

    def in_parts(self) -> Iterator[tuple[int, Sets]]:
        """Unpack a little at a time. Yield each part's first position, and its sets."""
        return ((part.start, self.subset(part).unpacked()) for part in giving_way(self._parts()))

    def _parts(self) -> Iterator[slice]:
        first = 0
        while first < len(self):
            values = np.cumsum(self.counts[first : first + PART_SETS]) * self.dimensions
            end = first + max(1, int(np.searchsorted(values, PART_VALUES, "right")))
            yield slice(first, end)
            first = end

    def copy_to(self, words: Floats) -> None:
        """Write the records one after another."""
        records.gather(self.blocks, self.places, self.sizes, words)

    def distances(self, probe: Floats, chosen: Ints, distance: Distance) -> Floats:
        if probe.shape[1] != self.dimensions:
            raise ValueError(f"{probe.shape[1]} dimensions against {self.dimensions}")

        def score(some: Any) -> Floats:
            minimum = distance == "d_min"
            return records.distances(probe, self.blocks, self.places, self.counts, some, minimum)

        if len(chosen) <= SHARE_SETS:
            return score(chosen)
        return np.concatenate(in_shares(score, cast(Any, chosen), least=SHARE_SETS))


class Arena:
    """Room for records that never moves, so growing needs no copy and no reader's leave."""

    def __init__(self) -> None:
        self._arrays, self._firsts = [_NO_WORDS], [0]
        self.blocks = _blocks(self._arrays, self._firsts)

    def reserve(self, first: int, words: int) -> Floats:
        """Return the words from place `first`. What was reserved there before is given up."""
        while len(self._firsts) > 1 and self._firsts[-1] >= first:
            del self._arrays[-1], self._firsts[-1]
        if first + words - self._firsts[-1] > len(self._arrays[-1]):
            size = max(SMALLEST_BLOCK, words, sum(map(len, self._arrays)))
            self._arrays.append(np.empty(size, np.float32))  # untouched pages cost nothing
            self._firsts.append(first)
        self.blocks = _blocks(self._arrays, self._firsts)
        return self._arrays[-1][first - self._firsts[-1] :][:words]


def pack(vectors: Floats, counts: Ints, words: Floats) -> None:
    records.pack(np.require(vectors, np.float32, ["C", "W"]), counts, words)


def as_packed(vectors: Floats) -> Floats:
    """A probe that is rounded as its stored copy was lies at a distance of exactly 0 from it."""
    return records.rounded(np.require(vectors, np.float32, ["C", "W"]))


def _blocks(arrays: list[Floats], firsts: list[int]) -> Blocks:
    return Blocks((*arrays, *[_NO_WORDS] * (BLOCKS - len(arrays))), np.array(firsts))
