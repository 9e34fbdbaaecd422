"""What a search of the index gives back."""

from dataclasses import dataclass

import numpy as np

from resight.domain.arrays import Floats, Ints
from resight.index.packed import PackedSets


@dataclass(frozen=True)
class Hits:
    """The best tracklets, best first, with their true distances."""

    keys: Ints
    distances: Floats
    sets: PackedSets
    identities: Ints
    """Equal for equal labels, and negative for none."""
    candidates: int
    """How many tracklets the filters kept."""

    def __getitem__(self, places: Ints | slice) -> "Hits":
        parts = (self.keys[places], self.distances[places], self.sets.subset(places))
        return Hits(*parts, self.identities[places], self.candidates)

    def followed_by(self, others: "Hits") -> "Hits":
        """Append those of `others` that are not here. Both must be of the same rows."""
        new = others[np.flatnonzero(~np.isin(others.keys, self.keys))]
        return Hits(
            np.r_[self.keys, new.keys],
            np.r_[self.distances, new.distances],
            self.sets.followed_by(new.sets),
            np.r_[self.identities, new.identities],
            self.candidates,
        )

    def grouped(self) -> "Hits":
        return self[first_of_each(self.identities)]


def first_of_each(identities: Ints) -> Ints:
    """The place of each identity's first tracklet. An unlabelled one is a group of its own."""
    groups = np.where(identities < 0, -1 - np.arange(len(identities)), identities)
    return np.sort(np.unique(groups, return_index=True)[1])
