"""Copying galleries, keys and the audit log from one database to another, of either engine."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, insert, select

from resight.domain.changes import KEY_BITS
from resight.domain.priority import giving_way
from resight.domain.records import Gallery
from resight.store import galleries, keys, tables, tracklets
from resight.store.bulk import insert_columns

_ROWS_AT_ONCE = 500
_OF_A_GALLERY = (
    tables.tracklets,
    tables.receipts,
    tables.embeddings,
    tables.descriptors,
    tables.frames,
    tables.flows,
    tables.offsets,
    tables.erasures,
)


def copy_gallery(
    source: Connection, gallery: Gallery, target: Connection, as_new: str | None = None
) -> Gallery:
    """Copy it whole, under its own name and uid or, `as_new`, as another gallery of that name."""
    for make in gallery.makes:
        if make.projection:
            galleries.put_projection(target, galleries.projection_content(source, make.projection))
    copy = galleries.create(target, as_new or gallery.name, gallery.make)
    shift = (copy.id - gallery.id) << KEY_BITS  # a key begins with its gallery's id
    first = gallery.id << KEY_BITS
    for table in _OF_A_GALLERY:
        own = (
            table.c.gallery_id == gallery.id
            if "gallery_id" in table.c
            else table.c.key.between(first, gallery.next_key)
        )
        for rows in _batches(source, table, own):
            columns = {name: [row[name] for row in rows] for name in rows[0]}
            for name in columns.keys() & {"key", "first_key", "last_key"}:
                # A stretch of offsets that runs from the very start has 0 for its first key.
                columns[name] = [key and key + shift for key in columns[name]]
            if "gallery_id" in columns:
                columns["gallery_id"] = [copy.id] * len(rows)
            insert_columns(target, table, **columns)
    moved = replace(
        gallery,
        id=copy.id,
        uid=uuid.uuid4().hex if as_new else gallery.uid,
        name=copy.name,
        next_key=gallery.next_key + shift,
        paused_until=None,
    )
    return galleries.change(target, copy, **vars(moved))


def is_sound(connection: Connection, gallery: Gallery) -> bool:
    """Whether an index could load it."""
    rows, embeddings = tables.tracklets.c, tables.embeddings.c
    sound = select(func.count()).where(
        tracklets.seen_by(gallery, None, 0),
        rows.key < gallery.next_key,
        rows.key == embeddings.key,
        embeddings.build == gallery.build,
        rows.vectors > 0,
        func.length(embeddings.content) == 4 * gallery.dimensions * rows.vectors,
    )
    every = select(func.count()).where(rows.gallery_id == gallery.id)
    return bool(connection.scalar(sound) == connection.scalar(every) == gallery.tracklets)


def copy_site(source: Connection, target: Connection) -> None:
    """Add the keys, markers and audit entries that the target lacks. What it has is later."""
    for table in (tables.api_keys, tables.erased_galleries, tables.past_erasures):
        names = [column.name for column in table.primary_key]
        known = {tuple(row) for row in target.execute(select(*table.primary_key))}
        for rows in _batches(source, table):
            if new := [row for row in rows if tuple(row[name] for name in names) not in known]:
                target.execute(insert(table), new)
    for key_id in source.scalars(
        select(tables.api_keys.c.id).where(tables.api_keys.c.revoked_at.is_not(None))
    ):
        keys.revoke(target, key_id)
    audit = tables.audit.c
    for rows in _batches(source, tables.audit):
        same_times = select(audit.at, audit.request_id).where(
            audit.at.in_([row["at"] for row in rows])
        )
        known = {tuple(row) for row in target.execute(same_times)}
        if new := [row for row in rows if (row["at"], row["request_id"]) not in known]:
            for row in new:
                del row["id"]
            target.execute(insert(tables.audit), new)


def _batches(
    connection: Connection, table: Table, *conditions: ColumnElement[bool]
) -> Iterator[list[dict[str, Any]]]:
    query = select(table).where(*conditions).execution_options(yield_per=_ROWS_AT_ONCE)
    names = table.columns.keys()
    for rows in giving_way(connection.execute(query).partitions()):
        yield [dict(zip(names, row, strict=True)) for row in rows]
