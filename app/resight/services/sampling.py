"""The bounded sample of a gallery's descriptors that an adaptation learns from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from resight.domain.arrays import Floats, Ints
from resight.domain.changes import microseconds
from resight.domain.records import Gallery
from resight.matching.adaptation import Site
from resight.matching.metrics.interface import Labelled
from resight.matching.unlabelled import Sightings
from resight.store import tracklets, vectors
from resight.store.database import Connection
from resight.store.vectors import LabelledKey

ROWS = 3_000
TRACKLETS_A_PERSON = 8
UNLABELLED_TRACKLETS = 2_000
FRAME_MICROSECONDS = 1_000_000 // 60
"""A tracklet's frame rate is not kept, so it is taken to have lasted no longer than at this."""


def labelled_people(connection: Connection, gallery: Gallery) -> list[list[LabelledKey]]:
    """The most recently seen people, each with their latest tracklets from each camera in turn."""
    by_person: defaultdict[str, list[tuple[int, LabelledKey]]] = defaultdict(list)
    seen: Counter[tuple[str, str | None]] = Counter()
    for one in reversed(vectors.labelled_keys(connection, gallery)):
        seen[one.identity, one.camera] += 1
        by_person[one.identity].append((seen[one.identity, one.camera], one))
    repeated = [turns for turns in by_person.values() if len(turns) > 1][: ROWS // 2]
    each = min(TRACKLETS_A_PERSON, ROWS // max(1, len(repeated)))
    return [
        [one for _, one in sorted(turns, key=lambda turn: turn[0])[:each]] for turns in repeated
    ]


def site(connection: Connection, gallery: Gallery, people: list[list[LabelledKey]]) -> Site:
    members = [(person, one) for person, own in enumerate(people) for one in own]
    rows_each = max(1, ROWS // len(members))
    cameras: dict[str | None, int] = {}
    rows, labels = [], []
    for tracklet, (person, one) in enumerate(members):
        cycles = _cycles(connection, gallery, one.key)
        # Where there are too many cycles to use singly, neighbours are averaged, not dropped.
        for part in np.array_split(cycles, min(len(cycles), rows_each)):
            rows.append(part.mean(0))
            labels.append((person, cameras.setdefault(one.camera, len(cameras)), tracklet))
    persons, camera_codes, owners = np.array(labels).T
    return Site(Labelled(np.stack(rows), persons, camera_codes), owners)


def recent_sightings(connection: Connection, gallery: Gallery, fewest: int) -> Sightings | None:
    """Each is the mean of its cycles, which are one person."""
    recent = tracklets.newest_with_cameras(connection, gallery, UNLABELLED_TRACKLETS)
    if len(recent) < fewest:
        return None
    means = np.stack([_cycles(connection, gallery, one.key).mean(0) for one in recent])
    people, cameras = (
        _codes([one.identity for one in recent]),
        _codes([one.camera for one in recent]),
    )
    starts = np.array([microseconds(one.observed_at) if one.observed_at else 0 for one in recent])
    lengths = [
        ((one.frames or 1) - 1) * FRAME_MICROSECONDS if one.observed_at else -1 for one in recent
    ]
    return Sightings(Labelled(means, people, cameras), starts, starts + lengths)


def _cycles(connection: Connection, gallery: Gallery, key: int) -> Floats:
    return vectors.get_descriptors(connection, gallery, [key])[key].astype(np.float32)


def _codes(labels: Sequence[str | None]) -> Ints:
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(one, len(codes)) if one else -1 for one in labels])
