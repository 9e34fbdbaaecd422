"""Galleries, and the projections that they share."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, insert, literal, select, update

from resight.domain.changes import KEY_BITS
from resight.domain.errors import ConflictError, NotFoundError
from resight.domain.records import Gallery, Make
from resight.domain.selection import Profile
from resight.store.tables import erased_galleries, erasures, galleries, past_erasures, projections

_BY_NAME = select(galleries).where(galleries.c.name == bindparam("name"))


def create(
    connection: Connection,
    name: str,
    make: Make,
    *,
    false_match_rate: float = 0.05,
    keep_frames: bool = True,
    profile: Profile = "fast",
    retention_days: float | None = None,
) -> Gallery:
    require_free(connection, name)
    row = insert(galleries).values(
        **vars(make),
        uid=uuid.uuid4().hex,
        lineage=uuid.uuid4().hex,
        name=name,
        build=1,
        generation=1,
        revision=0,
        next_key=0,
        tracklets=0,
        false_match_rate=false_match_rate,
        keep_frames=keep_frames,
        profile=profile,
        retention_days=retention_days,
        created_at=datetime.now(UTC),
    )
    gallery = Gallery(**connection.execute(row.returning(galleries)).one()._mapping)
    return change(connection, gallery, next_key=gallery.id << KEY_BITS)


def require_free(connection: Connection, name: str) -> None:
    if connection.execute(_BY_NAME, {"name": name}).first():
        raise ConflictError("gallery_exists", f"there is already a gallery named {name!r}")


def named(connection: Connection, name: str) -> Gallery:
    row = connection.execute(_BY_NAME, {"name": name}).first()
    if row is None:
        raise _missing(name)
    return Gallery(**row._mapping)


def refreshed(connection: Connection, gallery: Gallery) -> Gallery:
    """The same gallery as it is now, and never a later one that took its name."""
    current = named(connection, gallery.name)
    if current.id != gallery.id:
        raise _missing(gallery.name)
    return current


def locked(connection: Connection, gallery: Gallery) -> Gallery:
    """As it is now, and as it stays until this transaction ends."""
    return change(connection, gallery, revision=galleries.c.revision)


def page(
    connection: Connection,
    after: str = "",
    limit: int | None = None,
    within: Sequence[str] | None = None,
) -> list[Gallery]:
    query = select(galleries).where(galleries.c.name > after).order_by(galleries.c.name)
    if within is not None:
        query = query.where(galleries.c.name.in_(within))
    return [Gallery(**row._mapping) for row in connection.execute(query.limit(limit))]


def change(connection: Connection, gallery: Gallery, **values: Any) -> Gallery:
    statement = update(galleries).where(galleries.c.id == gallery.id).values(values)
    row = connection.execute(statement.returning(galleries)).first()
    if row is None:
        raise _missing(gallery.name)
    return Gallery(**row._mapping)


def begin_revision(connection: Connection, gallery: Gallery) -> Gallery:
    """Every write to tracklets starts here. The row stays locked, so revisions commit in order."""
    return change(connection, gallery, revision=galleries.c.revision + 1)


def next_generation(connection: Connection, gallery: Gallery, **values: Any) -> Gallery:
    """For a change that moves distances."""
    return change(connection, gallery, generation=galleries.c.generation + 1, **values)


def erase(connection: Connection, gallery: Gallery) -> None:
    """A marker keeps a restore from bringing it back."""
    drop(connection, gallery)
    if not was_erased(connection, gallery):
        connection.execute(insert(erased_galleries).values(uid=gallery.uid))


def was_erased(connection: Connection, gallery: Gallery) -> bool:
    return bool(connection.scalar(select(exists().where(erased_galleries.c.uid == gallery.uid))))


def drop(connection: Connection, gallery: Gallery) -> None:
    past = past_erasures.c
    known = exists().where(past.lineage == gallery.lineage, past.id == erasures.c.id)
    markers = select(literal(gallery.lineage), erasures.c.id)
    new = markers.where(erasures.c.gallery_id == gallery.id, ~known)
    connection.execute(insert(past_erasures).from_select(["lineage", "id"], new))
    connection.execute(delete(galleries).where(galleries.c.id == gallery.id))
    drop_unused_projections(connection)


def projection_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def put_projection(connection: Connection, content: bytes) -> None:
    digest = projection_hash(content)
    if not connection.scalar(select(exists().where(projections.c.hash == digest))):
        connection.execute(insert(projections).values(hash=digest, content=content))


def projection_content(connection: Connection, digest: str) -> bytes:
    query = select(projections.c.content).where(projections.c.hash == digest)
    return bytes(connection.execute(query).scalar_one())


def drop_unused_projections(connection: Connection) -> None:
    previous = galleries.c.previous["projection"].as_string()
    used = exists().where(projections.c.hash.in_([galleries.c.projection, previous]))
    connection.execute(delete(projections).where(~used))


def _missing(name: str) -> NotFoundError:
    return NotFoundError("gallery_not_found", f"there is no gallery named {name!r}")
