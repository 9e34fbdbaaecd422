"""Embeddings, descriptors and kept frames: the bytes that hang off a tracklet's row."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    Select,
    delete,
    exists,
    insert,
    select,
    type_coerce,
)

from resight.domain.arrays import Floats, Ints
from resight.domain.changes import NO_TIME, Entries
from resight.domain.priority import giving_way
from resight.domain.records import Gallery, Make
from resight.domain.selection import Flow
from resight.store.bulk import insert_columns
from resight.store.tables import descriptors, embeddings, erasures, flows, frames, tracklets
from resight.store.tracklets import seen_by

ENTRIES_AT_ONCE = 500


class LabelledKey(NamedTuple):
    key: int
    identity: str
    camera: str | None
    first_revision: int


def put_embeddings(connection: Connection, build: int, sets: Mapping[int, Floats]) -> None:
    contents = [np.ascontiguousarray(one, "<f4").tobytes() for one in sets.values()]
    insert_columns(connection, embeddings, key=[*sets], build=[build] * len(sets), content=contents)


def prune(connection: Connection, first: int, last: int, build: int, makes: Sequence[Make]) -> None:
    """Between these keys, keep only one build's embeddings and these makes' descriptors."""
    extractors = [make.extractor for make in makes]
    unwanted = {
        embeddings: embeddings.c.build != build,
        descriptors: descriptors.c.extractor.not_in(extractors),
    }
    for table, which in unwanted.items():
        connection.execute(delete(table).where(table.c.key.between(first, last), which))


def put_descriptors(
    connection: Connection, make: Make, sets: Mapping[int, NDArray[np.float16]]
) -> None:
    # LOMO is mostly zeros, and its other values are few.
    contents = [zlib.compress(rows.astype("<f2").tobytes(), 1) for rows in sets.values()]
    extractors = [make.extractor] * len(sets)
    insert_columns(connection, descriptors, key=[*sets], extractor=extractors, content=contents)


def get_descriptors(
    connection: Connection, make: Make, keys: Sequence[int]
) -> dict[int, NDArray[np.float16]]:
    """Return [cycles, dimensions] for each of the keys that has them."""
    query = select(descriptors.c.key, descriptors.c.content, tracklets.c.vectors).join(tracklets)
    return {
        key: np.frombuffer(zlib.decompress(content), "<f2").reshape(cycles, -1)
        for key, content, cycles in connection.execute(query.where(_made_by(make, keys)))
    }


def keys_described(connection: Connection, make: Make, keys: Sequence[int]) -> set[int]:
    return set(connection.scalars(select(descriptors.c.key).where(_made_by(make, keys))))


def drop_vectors(connection: Connection, key: int) -> None:
    """Of every make and build, for a tracklet whose cycles have changed."""
    for table in (descriptors, embeddings):
        connection.execute(delete(table).where(table.c.key == key))


def _made_by(make: Make, keys: Sequence[int]) -> ColumnElement[bool]:
    return descriptors.c.key.in_(keys) & (descriptors.c.extractor == make.extractor)


def put_frames(connection: Connection, key: int, jpegs: Mapping[int, bytes]) -> None:
    keys = [key] * len(jpegs)
    insert_columns(connection, frames, key=keys, number=[*jpegs], jpeg=[*jpegs.values()])


def keep_only_frames(connection: Connection, key: int, numbers: Sequence[int]) -> None:
    connection.execute(delete(frames).where(frames.c.key == key, frames.c.number.not_in(numbers)))


def get_frame(connection: Connection, key: int, number: int) -> bytes | None:
    query = select(frames.c.jpeg).where(frames.c.key == key, frames.c.number == number)
    jpeg: bytes | None = connection.scalar(query)
    return jpeg


def get_frames(connection: Connection, key: int) -> list[bytes]:
    return list(
        connection.scalars(
            select(frames.c.jpeg).where(frames.c.key == key).order_by(frames.c.number)
        )
    )


def put_flow(connection: Connection, key: int, stretches: Sequence[Flow]) -> None:
    if stretches:
        connection.execute(delete(flows).where(flows.c.key == key))
        connection.execute(insert(flows).values(key=key, stretches=list(map(vars, stretches))))


def get_flow(connection: Connection, key: int) -> list[Flow]:
    stretches = connection.scalar(select(flows.c.stretches).where(flows.c.key == key))
    return [Flow(**one) for one in stretches or ()]


def keys_without_build(connection: Connection, gallery: Gallery, build: int) -> list[int]:
    built = exists().where(embeddings.c.key == tracklets.c.key, embeddings.c.build == build)
    return list(
        connection.scalars(
            select(tracklets.c.key).where(tracklets.c.gallery_id == gallery.id, ~built)
        )
    )


def keys_erased(connection: Connection, gallery: Gallery, since: int) -> Ints:
    erased = (erasures.c.gallery_id == gallery.id) & (erasures.c.revision > since)
    return np.array(connection.scalars(select(erasures.c.key).where(erased)).all(), np.int64)


def labelled_keys(connection: Connection, gallery: Gallery) -> list[LabelledKey]:
    query = select(*(tracklets.c[name] for name in LabelledKey._fields)).where(
        tracklets.c.gallery_id == gallery.id, tracklets.c.identity.is_not(None)
    )
    return [LabelledKey(*row) for row in connection.execute(query.order_by(tracklets.c.key))]


def entries_changed(connection: Connection, gallery: Gallery, since: int) -> Iterator[Entries]:
    """The tracklets written after revision `since`."""
    changed = (tracklets.c.gallery_id == gallery.id) & (tracklets.c.revision > since)
    query = _embedded(gallery).where(changed)
    if not since:  # a whole gallery is streamed, and a few changes are not worth a cursor
        query = query.execution_options(yield_per=ENTRIES_AT_ONCE)
    for rows in giving_way(connection.execute(query).partitions(ENTRIES_AT_ONCE)):
        yield _entries(rows, gallery)


def entries_in_order(
    connection: Connection,
    gallery: Gallery,
    camera: str | None,
    after: int,
    limit: int,
    *,
    newest: bool = False,
) -> Entries:
    """The first (or `newest`) tracklets above key `after`, of which there must be one."""
    order = tracklets.c.key.desc() if newest else tracklets.c.key
    query = _embedded(gallery).where(seen_by(gallery, camera, after)).order_by(order).limit(limit)
    return _entries(connection.execute(query).all(), gallery)


def _embedded(gallery: Gallery) -> Select[*tuple[Any, ...]]:
    row = tracklets.c
    times = type_coerce(row.observed_at, BigInteger)
    query = select(row.key, row.identity, row.camera, times, row.vectors, embeddings.c.content)
    return query.join(embeddings).where(embeddings.c.build == gallery.build)


def _entries(rows: Sequence[Row[*tuple[Any, ...]]], gallery: Gallery) -> Entries:
    keys, identities, cameras, observed, counts, contents = zip(*rows, strict=True)
    return Entries(
        np.array(keys, np.int64),
        list(identities),
        list(cameras),
        np.array([NO_TIME if time is None else time for time in observed], np.int64),
        np.array(counts, np.int64),
        np.frombuffer(bytearray().join(contents), "<f4").reshape(-1, gallery.dimensions),
    )
