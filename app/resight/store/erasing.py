"""Erasing tracklets, and the markers that keep them from coming back."""

from datetime import datetime

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    delete,
    insert,
    literal,
    select,
)

from resight.domain.records import Gallery
from resight.store import galleries, tables
from resight.store.tables import erasures, tracklets
from resight.store.tracklets import chunks, labelled, seen_by, within


def erase(connection: Connection, gallery: Gallery, *keys: int) -> list[str]:
    return _erase(connection, gallery, tracklets.c.key.in_(keys))


def enrolled_before(
    connection: Connection, gallery: Gallery, moment: datetime, most: int
) -> list[int]:
    """Keys are in order of enrolment, so only the first few need be looked at."""
    query = select(tracklets.c.key, tracklets.c.enrolled_at).where(seen_by(gallery, None, 0))
    rows = connection.execute(query.order_by(tracklets.c.key).limit(most))
    return [key for key, enrolled_at in rows if enrolled_at < moment]


def erase_again(connection: Connection, gallery: Gallery) -> int:
    """In a gallery that has just been copied in, erase or reserve what its lineage has erased."""
    marked = select(erasures.c.id).join_from(erasures, tables.galleries)
    here = set(connection.scalars(marked.where(erasures.c.gallery_id == gallery.id)))
    ids = set(connection.scalars(marked.where(tables.galleries.c.lineage == gallery.lineage)))
    past = tables.past_erasures.c
    ids.update(connection.scalars(select(past.id).where(past.lineage == gallery.lineage)))
    count = 0
    for some in chunks(list(ids - here)):
        gallery = galleries.begin_revision(connection, gallery)
        erased = set(_erase(connection, gallery, within(gallery) & tracklets.c.id.in_(some)))
        # No tracklet of this copy ever had the others, so they take a revision that no index reads.
        never = {"gallery_id": gallery.id, "key": gallery.next_key, "revision": 0}
        if reserved := [never | {"id": name} for name in some if name not in erased]:
            connection.execute(insert(erasures), reserved)
        count += len(erased)
    return count


def erase_identity(connection: Connection, gallery: Gallery, name: str) -> list[str]:
    return _erase(connection, gallery, labelled(gallery, name))


def _erase(connection: Connection, gallery: Gallery, which: ColumnElement[bool]) -> list[str]:
    """Vectors, frames and receipts go with the row. A marker keeps the id from coming back."""
    markers = select(
        tracklets.c.gallery_id,
        tracklets.c.id,
        tracklets.c.key,
        literal(gallery.revision, BigInteger),
    )
    connection.execute(insert(erasures).from_select(list(erasures.c), markers.where(which)))
    erased = list(connection.scalars(delete(tracklets).where(which).returning(tracklets.c.id)))
    galleries.change(connection, gallery, tracklets=gallery.tracklets - len(erased))
    return erased
