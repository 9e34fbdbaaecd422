"""What a gallery learns by itself as it fills: its cameras' offsets, and its calibration."""

from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np

from resight.domain.arrays import Floats
from resight.domain.changes import Entries, label_codes
from resight.domain.records import Gallery
from resight.matching.calibration import Calibration
from resight.matching.offsets import FEWEST_PEOPLE, Offset, person_shares
from resight.matching.sets import Sets
from resight.store import galleries, offsets, tracklets, vectors
from resight.store.database import Connection

STRETCH = 256
"""Tracklets that share an offset. Earlier stretches keep theirs, so an update costs the same in
any size of gallery, and last night's tracklets keep last night's correction."""
LONGEST_WAIT = 64
SETTLED_PEOPLE = 64


def refresh(connection: Connection, gallery: Gallery, cameras: Iterable[str | None]) -> Gallery:
    """Call inside a revision that enrolled from these cameras."""
    # The gallery goes first: its offset is where a new camera's starts from.
    moved = [_advance(connection, gallery, camera) for camera in dict.fromkeys([None, *cameras])]
    if not any(moved):
        return gallery
    recent = vectors.entries_in_order(connection, gallery, None, 0, STRETCH, newest=True)
    recent = offsets.every(connection, gallery).corrected(recent)
    fitted = Calibration.fit(_means(recent), label_codes(recent.identities))
    calibration = Calibration(**gallery.calibration or {})
    # After erasures, a few people must not undo what many showed.
    if fitted.people >= max(FEWEST_PEOPLE, min(calibration.people, SETTLED_PEOPLE) / 2):
        calibration = fitted
    return galleries.next_generation(connection, gallery, calibration=asdict(calibration))


def _advance(connection: Connection, gallery: Gallery, camera: str | None) -> bool:
    """Take in the camera's new tracklets, if there are enough. Return whether its offset moved."""
    stretch, first_moved = offsets.latest(connection, gallery, camera), None
    while True:
        due = max(
            FEWEST_PEOPLE, min(LONGEST_WAIT, stretch.offset.people / 2 if stretch.offset else 0)
        )
        if tracklets.count_after(connection, gallery, camera, stretch.last_key, LONGEST_WAIT) < due:
            break
        batch = vectors.entries_in_order(connection, gallery, camera, stretch.last_key, STRETCH)
        means = _means(batch)
        shares = person_shares(means, label_codes(batch.identities))
        if shares.sum() >= FEWEST_PEOPLE:
            if stretch.tracklets >= STRETCH:
                stretch = replace(stretch, first_key=int(batch.keys[0]), tracklets=0)
            prior = stretch.offset or _first_guess(connection, gallery)
            stretch = replace(stretch, offset=prior.updated(means, shares))
            first_moved = stretch.first_key if first_moved is None else first_moved
        elif len(means) < STRETCH:
            break  # wait for more people; a whole stretch of too few is passed over
        counted = stretch.tracklets + len(means) if stretch.offset else 0
        stretch = replace(stretch, last_key=int(batch.keys[-1]), tracklets=counted)
        offsets.put(connection, gallery, camera, stretch)
    if first_moved is not None:
        tracklets.touch(connection, gallery, camera, first_moved)
    return first_moved is not None


def _first_guess(connection: Connection, gallery: Gallery) -> Offset:
    whole = offsets.latest(connection, gallery, None).offset
    return Offset(whole.mean if whole else np.zeros(gallery.dimensions, np.float32))


def _means(entries: Entries) -> Floats:
    return Sets.packed(entries.vectors, entries.counts).means()
