"""Camera normalisation: taking away what a camera adds to everyone that it sees."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from resight.domain.arrays import Doubles, Flags, Floats, Ints
from resight.domain.changes import Entries
from resight.matching.projection import unit_length

FEWEST_PEOPLE = 12
"""A mean of fewer is mostly their clothes, and would still describe them after their erasure."""
ALIKE = 0.55
"""Tracklets nearer than this count as one person. It is about the median distance between two
pictures of one held-out person in one camera."""
PRIOR_PEOPLE = 4.0
MEMORY_PEOPLE = 128.0
"""An old estimate never weighs more than this many people, so it follows a camera's drift."""


@dataclass(frozen=True)
class Offset:
    mean: Floats
    people: float = PRIOR_PEOPLE
    """How many people it is worth, when it is averaged with new ones."""

    def updated(self, means: Floats, shares: Doubles) -> "Offset":
        """Take in tracklets' mean embeddings, each weighed by its share of a person."""
        old = min(self.people, MEMORY_PEOPLE)
        people = old + float(shares.sum())
        return Offset(((old * self.mean + shares @ means) / people).astype(np.float32), people)


def same_person(means: Floats, identities: Ints, within: float) -> Flags:
    """Return [tracklets, tracklets]. A negative identity is no label."""
    points = unit_length(means)
    labelled = (identities[:, None] == identities) & (identities >= 0)
    alike: Flags = (
        (points @ points.T >= 1 - within**2 / 2) | labelled | np.eye(len(means), dtype=bool)
    )
    return alike


def person_shares(means: Floats, identities: Ints) -> Doubles:
    """Someone with a hundred tracklets has a hundredth in each, so nobody dominates a mean."""
    shares: Doubles = 1 / same_person(means, identities, ALIKE).sum(1)
    return shares


@dataclass(frozen=True)
class History:
    """One camera's offsets. Each holds from its tracklet key until the next one's."""

    first_keys: Ints
    means: Floats

    def at(self, keys: Ints) -> Floats:
        return self.means[np.maximum(np.searchsorted(self.first_keys, keys, "right") - 1, 0)]


@dataclass(frozen=True)
class Offsets:
    by_camera: Mapping[str | None, History]
    """None is the gallery as a whole, which stands in for a camera with no offset of its own."""

    def corrected(self, entries: Entries) -> Entries:
        """Correct each tracklet by the offset that its camera had at the time."""
        if not self.by_camera:
            return entries
        offsets = np.zeros((len(entries.keys), entries.vectors.shape[1]), np.float32)
        cameras = np.array(entries.cameras, object)
        for camera in set(entries.cameras):
            if history := self._history(camera):
                own = np.flatnonzero(cameras == camera)
                offsets[own] = history.at(entries.keys[own])
        moved = entries.vectors - np.repeat(offsets, entries.counts, axis=0)
        return replace(entries, vectors=unit_length(moved))

    def probe(self, vectors: Floats, camera: str | None) -> Floats:
        history = self._history(camera)
        return unit_length(vectors - history.means[-1]) if history else vectors

    def _history(self, camera: str | None) -> History | None:
        return self.by_camera.get(camera) or self.by_camera.get(None)
