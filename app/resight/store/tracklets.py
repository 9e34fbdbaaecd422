"""Tracklets' rows. A function that writes takes the gallery from `galleries.begin_revision`."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    bindparam,
    func,
    select,
    update,
)

from resight.domain.changes import KEY_BITS
from resight.domain.errors import ConflictError, NotFoundError
from resight.domain.priority import giving_way
from resight.domain.records import Gallery, Identity, Labels, Tracklet
from resight.store import galleries
from resight.store.bulk import insert_columns
from resight.store.tables import erasures, receipts, tracklets

Value = TypeVar("Value")

_RECORD = select(*(tracklets.c[field.name] for field in fields(Tracklet)))
_BY_KEYS = _RECORD.where(tracklets.c.key.in_(bindparam("keys", expanding=True)))


class NewTracklet(NamedTuple):
    id: str
    labels: Labels
    vectors: int
    frames: int | None = None
    selection: dict[str, Any] | None = None


def chunks(values: Sequence[Value], size: int = 1_000) -> Iterator[Sequence[Value]]:
    """A statement takes a limited number of parameters."""
    return (values[first : first + size] for first in giving_way(range(0, len(values), size)))


def earlier_attempt(
    connection: Connection, gallery: Gallery, ids: Sequence[str], digest: bytes
) -> list[int]:
    """Return the keys that this same request made. Its other ids are free."""
    if erased := erased_among(connection, gallery, ids):
        detail = f"id: tracklet {min(erased)!r} was erased, and its id cannot be used again"
        raise ConflictError("tracklet_erased", detail)
    return list(made_by(connection, gallery, ids, digest).values())


def erased_among(connection: Connection, gallery: Gallery, ids: Sequence[str]) -> set[str]:
    own = select(erasures.c.id).where(erasures.c.gallery_id == gallery.id)
    return {
        name
        for some in chunks(ids)
        for name in connection.scalars(own.where(erasures.c.id.in_(some)))
    }


def made_by(
    connection: Connection, gallery: Gallery, ids: Sequence[str], digest: bytes
) -> dict[str, int]:
    """The keys of those that exist, in order. One that another request made is an error."""
    keys: dict[str, int] = {}
    for some in chunks(ids):
        receipt = (receipts.c.key == tracklets.c.key) & (receipts.c.digest == digest)
        taken = select(tracklets.c.id, receipts.c.key).outerjoin(receipts, receipt)
        for name, key in connection.execute(taken.where(within(gallery), tracklets.c.id.in_(some))):
            if key is None:
                detail = f"id: tracklet {name!r} already exists, with other content"
                raise ConflictError("tracklet_exists", detail)
            keys[name] = key
    return {name: keys[name] for name in ids if name in keys}


def add(
    connection: Connection, gallery: Gallery, new: Sequence[NewTracklet], digest: bytes
) -> list[int]:
    keys = list(range(gallery.next_key, gallery.next_key + len(new)))
    shared = {
        "gallery_id": gallery.id,
        "revision": gallery.revision,
        "first_revision": gallery.revision,
        "enrolled_at": datetime.now(UTC),
    }
    paths = {name: name for name in ("id", "vectors", "frames", "selection")}
    paths |= {label.name: f"labels.{label.name}" for label in fields(Labels)}
    insert_columns(
        connection,
        tracklets,
        key=keys,
        **{name: [value] * len(new) for name, value in shared.items()},
        **{name: list(map(attrgetter(path), new)) for name, path in paths.items()},
    )
    add_receipts(connection, keys, digest)
    galleries.change(
        connection, gallery, next_key=keys[-1] + 1, tracklets=gallery.tracklets + len(new)
    )
    return keys


def add_receipts(connection: Connection, keys: Sequence[int], digest: bytes) -> None:
    insert_columns(connection, receipts, key=keys, digest=[digest] * len(keys))


def has_receipt(connection: Connection, key: int, digest: bytes) -> bool:
    query = select(receipts.c.key).where(receipts.c.key == key, receipts.c.digest == digest)
    return connection.scalar(query) is not None


def get(connection: Connection, gallery: Gallery, tracklet_id: str) -> Tracklet:
    found = _records(connection, _RECORD.where(within(gallery), tracklets.c.id == tracklet_id))
    if not found:
        detail = f"gallery {gallery.name!r} has no tracklet {tracklet_id!r}"
        raise NotFoundError("tracklet_not_found", detail)
    return found[0]


def by_keys(connection: Connection, keys: Sequence[int]) -> list[Tracklet]:
    """In the order given, less any that have been erased."""
    rows = (row for some in chunks(keys) for row in connection.execute(_BY_KEYS, {"keys": some}))
    found = {row.key: Tracklet(*row) for row in rows}
    return [found[key] for key in keys if key in found]


def page(
    connection: Connection,
    gallery: Gallery,
    after: int,
    limit: int,
    identity: str | None = None,
    camera: str | None = None,
) -> list[Tracklet]:
    """In order of enrolment, from the first key above `after`."""
    query = _RECORD.where(seen_by(gallery, camera, after))
    if identity is not None:
        query = query.where(labelled(gallery, identity))
    return _records(connection, query.order_by(tracklets.c.key).limit(limit))


def newest_with_cameras(connection: Connection, gallery: Gallery, most: int) -> list[Tracklet]:
    query = _RECORD.where(seen_by(gallery, None, 0), tracklets.c.camera.is_not(None))
    return _records(connection, query.order_by(tracklets.c.key.desc()).limit(most))


def count_after(
    connection: Connection, gallery: Gallery, camera: str | None, after: int, most: int
) -> int:
    keys = select(tracklets.c.key).where(seen_by(gallery, camera, after)).limit(most)
    return len(connection.scalars(keys).all())


def touch(connection: Connection, gallery: Gallery, camera: str | None, first_key: int) -> None:
    """Have indexes read these tracklets again."""
    which = seen_by(gallery, camera, first_key - 1)
    connection.execute(update(tracklets).where(which).values(revision=gallery.revision))


def seen_by(gallery: Gallery, camera: str | None, after: int) -> ColumnElement[bool]:
    """The tracklets above key `after`, of one camera or, for None, of all."""
    first = gallery.id << KEY_BITS  # a gallery's keys are one range, which needs no second index
    keys = tracklets.c.key.between(max(first, after + 1), first + (1 << KEY_BITS) - 1)
    return keys if camera is None else keys & within(gallery) & (tracklets.c.camera == camera)


def change(connection: Connection, gallery: Gallery, key: int, **values: Any) -> Tracklet:
    statement = update(tracklets).where(tracklets.c.key == key)
    connection.execute(statement.values({"revision": gallery.revision, **values}))
    return by_keys(connection, [key])[0]


def cameras(connection: Connection, gallery: Gallery) -> list[str]:
    named = select(tracklets.c.camera).where(within(gallery), tracklets.c.camera.is_not(None))
    return list(connection.scalars(named.distinct()))


def identities(connection: Connection, gallery: Gallery, after: str, limit: int) -> list[Identity]:
    query = select(tracklets.c.identity, func.count()).where(
        within(gallery), tracklets.c.identity > after
    )
    query = query.group_by(tracklets.c.identity).order_by(tracklets.c.identity).limit(limit)
    return [Identity(*row) for row in connection.execute(query)]


def identity_size(connection: Connection, gallery: Gallery, name: str) -> int:
    return connection.execute(select(func.count()).where(labelled(gallery, name))).scalar_one()


def rename_identity(connection: Connection, gallery: Gallery, old: str, new: str) -> list[str]:
    statement = update(tracklets).where(labelled(gallery, old))
    renamed = statement.values(identity=new, revision=gallery.revision)
    return list(connection.scalars(renamed.returning(tracklets.c.id)))


def within(gallery: Gallery) -> ColumnElement[bool]:
    return tracklets.c.gallery_id == gallery.id


def labelled(gallery: Gallery, name: str) -> ColumnElement[bool]:
    return within(gallery) & (tracklets.c.identity == name)


def _records(connection: Connection, query: Executable) -> list[Tracklet]:
    return [Tracklet(*row) for row in connection.execute(query)]
