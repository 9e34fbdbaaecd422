"""Cameras' offsets, each holding for a stretch of enrolments. Camera None is the whole gallery."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from resight.domain.records import Gallery
from resight.matching.offsets import History, Offset, Offsets
from resight.store.tables import offsets

_WHOLE_GALLERY = ""  # no camera has this name, and a key column cannot be null


@dataclass(frozen=True)
class Stretch:
    first_key: int = 0
    last_key: int = 0
    """The last tracklet that has been taken in."""
    tracklets: int = 0
    offset: Offset | None = None


def latest(connection: Connection, gallery: Gallery, camera: str | None) -> Stretch:
    query = select(offsets).where(
        offsets.c.gallery_id == gallery.id, offsets.c.camera == (camera or _WHOLE_GALLERY)
    )
    row = connection.execute(query.order_by(offsets.c.first_key.desc()).limit(1)).first()
    if row is None:
        return Stretch()
    offset = Offset(np.frombuffer(row.mean, "<f4"), row.people) if row.mean else None
    return Stretch(row.first_key, row.last_key, row.tracklets, offset)


def put(connection: Connection, gallery: Gallery, camera: str | None, stretch: Stretch) -> None:
    key = {
        "gallery_id": gallery.id,
        "camera": camera or _WHOLE_GALLERY,
        "first_key": stretch.first_key,
    }
    connection.execute(delete(offsets).filter_by(**key))
    row = insert(offsets).values(**key, last_key=stretch.last_key, tracklets=stretch.tracklets)
    if offset := stretch.offset:
        row = row.values(mean=offset.mean.astype("<f4").tobytes(), people=offset.people)
    connection.execute(row)


def every(connection: Connection, gallery: Gallery) -> Offsets:
    query = select(offsets.c.camera, offsets.c.first_key, offsets.c.mean).where(
        offsets.c.gallery_id == gallery.id, offsets.c.mean.is_not(None)
    )
    found: defaultdict[str | None, dict[int, bytes]] = defaultdict(dict)
    for camera, first_key, mean in connection.execute(query.order_by(offsets.c.first_key)):
        found[camera or None][first_key] = mean
    return Offsets(
        {
            camera: History(
                np.array(list(means)),
                np.frombuffer(b"".join(means.values()), "<f4").reshape(len(means), -1),
            )
            for camera, means in found.items()
        }
    )


def clear(connection: Connection, gallery: Gallery) -> None:
    connection.execute(delete(offsets).where(offsets.c.gallery_id == gallery.id))
