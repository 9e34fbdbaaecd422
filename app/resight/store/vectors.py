"""Embeddings, descriptors and kept frames: the bytes that hang off a tracklet's row."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Table, delete, insert, select, type_coerce

from resight.domain.arrays import Floats, Ints
from resight.domain.changes import NO_TIME, Entries
from resight.domain.records import Gallery
from resight.store.tables import descriptors, embeddings, erasures, frames, tracklets
from resight.store.tracklets import chunks, keys_of

ENTRIES_AT_ONCE = 20_000


class LabelledKey(NamedTuple):
    key: int
    identity: str
    camera: str | None
    first_revision: int


def put_embeddings(connection: Connection, generation: int, sets: Mapping[int, Floats]) -> None:
    rows = [
        {
            "key": key,
            "generation": generation,
            "content": vectors.astype("<f4", copy=False).tobytes(),
        }
        for key, vectors in sets.items()
    ]
    for some in chunks(list(sets)):
        stale = embeddings.c.key.in_(some) & (embeddings.c.generation == generation)
        connection.execute(delete(embeddings).where(stale))
    _insert(connection, embeddings, rows)


def drop_other_generations(connection: Connection, gallery: Gallery) -> None:
    others = keys_of(gallery, embeddings.c.key) & (embeddings.c.generation != gallery.generation)
    connection.execute(delete(embeddings).where(others))


def put_descriptors(connection: Connection, sets: Mapping[int, NDArray[np.float16]]) -> None:
    # LOMO is mostly zeros, and its other values are few.
    rows = [
        {"key": key, "content": zlib.compress(rows.astype("<f2").tobytes(), 1)}
        for key, rows in sets.items()
    ]
    connection.execute(delete(descriptors).where(descriptors.c.key.in_(sets)))
    _insert(connection, descriptors, rows)


def get_descriptors(connection: Connection, keys: Sequence[int]) -> dict[int, NDArray[np.float16]]:
    """Return [cycles, dimensions] for each of the keys that has not been erased."""
    query = select(descriptors.c.key, descriptors.c.content, tracklets.c.vectors).join(tracklets)
    return {
        key: np.frombuffer(zlib.decompress(content), "<f2").reshape(cycles, -1)
        for some in chunks(keys)
        for key, content, cycles in connection.execute(query.where(descriptors.c.key.in_(some)))
    }


def put_frames(connection: Connection, key: int, jpegs: Mapping[int, bytes]) -> None:
    _insert(
        connection, frames, [{"key": key, "number": n, "jpeg": jpeg} for n, jpeg in jpegs.items()]
    )


def keep_only_frames(connection: Connection, key: int, numbers: Sequence[int]) -> None:
    connection.execute(delete(frames).where(frames.c.key == key, frames.c.number.not_in(numbers)))


def get_frame(connection: Connection, key: int, number: int) -> bytes | None:
    query = select(frames.c.jpeg).where(frames.c.key == key, frames.c.number == number)
    jpeg: bytes | None = connection.scalar(query)
    return jpeg


def keys_changed(connection: Connection, gallery: Gallery, since: int) -> list[int]:
    changed = (tracklets.c.gallery_id == gallery.id) & (tracklets.c.revision > since)
    return list(connection.scalars(select(tracklets.c.key).where(changed)))


def keys_erased(connection: Connection, gallery: Gallery, since: int) -> Ints:
    erased = (erasures.c.gallery_id == gallery.id) & (erasures.c.revision > since)
    return np.array(connection.scalars(select(erasures.c.key).where(erased)).all(), np.int64)


def labelled_keys(connection: Connection, gallery: Gallery) -> list[LabelledKey]:
    query = select(*(tracklets.c[name] for name in LabelledKey._fields)).where(
        tracklets.c.gallery_id == gallery.id, tracklets.c.identity.is_not(None)
    )
    return [LabelledKey(*row) for row in connection.execute(query.order_by(tracklets.c.key))]


def entries_changed(connection: Connection, gallery: Gallery, since: int) -> Iterator[Entries]:
    """The tracklets written after revision `since`, with their live generation's embeddings."""
    row = tracklets.c
    times = type_coerce(row.observed_at, BigInteger)
    query = (
        select(row.key, row.identity, row.camera, times, row.vectors, embeddings.c.content)
        .join(embeddings)
        .where(row.gallery_id == gallery.id, row.revision > since)
        .where(embeddings.c.generation == gallery.generation)
    )
    for rows in connection.execute(query).partitions(ENTRIES_AT_ONCE):
        keys, identities, cameras, observed, counts, contents = zip(*rows, strict=True)
        yield Entries(
            np.array(keys, np.int64),
            list(identities),
            list(cameras),
            np.array([NO_TIME if time is None else time for time in observed], np.int64),
            np.array(counts, np.int64),
            np.frombuffer(b"".join(contents), "<f4").reshape(-1, gallery.dimensions),
        )


def _insert(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:  # an empty list would insert one row of defaults
        connection.execute(insert(table), rows)
