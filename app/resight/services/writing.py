"""Writing described pictures into a gallery whose model may change at any moment."""

import contextlib
import hashlib
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from resight.domain.records import Gallery, Labels
from resight.services import statistics
from resight.services.describe import embedded
from resight.services.galleries import revising
from resight.services.service import Service
from resight.store import galleries, tracklets, vectors
from resight.store.database import Connection
from resight.store.tracklets import NewTracklet
from resight.worker.messages import Description

PAUSE_SECONDS = 0.1


@contextlib.contextmanager
def described(
    service: Service, gallery: Gallery, describer: Callable[[Gallery], list[Description]]
) -> Iterator[tuple[Connection, Gallery, list[Description]]]:
    """Describe, and then open a revision; over again if the model changed between."""
    extractor, found = gallery.extractor, describer(gallery)
    while True:
        with revising(service, gallery) as (connection, gallery):
            if gallery.extractor == extractor and not _paused(gallery):
                yield connection, gallery, found
                return
        while _paused(gallery):
            time.sleep(PAUSE_SECONDS)
            with service.database.reading() as connection:
                gallery = galleries.refreshed(connection, gallery)
        if gallery.extractor != extractor:
            extractor, found = gallery.extractor, describer(gallery)


def add(
    service: Service,
    connection: Connection,
    gallery: Gallery,
    labels: Mapping[str, Labels],
    found: Sequence[Description],
    digest: bytes,
) -> list[int]:
    """`labels` are by id, in the order of `found`."""
    new = [
        NewTracklet(name, own, len(one.descriptors), one.frames, one.selection.summary())
        for (name, own), one in zip(labels.items(), found, strict=True)
    ]
    keys = tracklets.add(connection, gallery, new, digest)
    put(service, connection, gallery, dict(zip(keys, found, strict=True)))
    statistics.refresh(connection, gallery, [own.camera for own in labels.values()])
    return keys


def put(
    service: Service,
    connection: Connection,
    gallery: Gallery,
    found: dict[int, Description],
    first_frame: int = 0,
) -> None:
    """Project inside the transaction, where the projection cannot change."""
    descriptors = {key: one.descriptors for key, one in found.items()}
    vectors.put_descriptors(connection, gallery, descriptors)
    projection = service.indexes.projection(connection, gallery)
    vectors.put_embeddings(connection, gallery.build, embedded(projection, descriptors))
    for key, one in found.items():
        numbers = (first_frame + frame for frame in one.selection.frames)
        vectors.put_frames(connection, key, dict(zip(numbers, one.kept, strict=False)))
        vectors.put_flow(connection, key, one.selection.flow)


def digest_of(facts: list[object], contents: Sequence[bytes | memoryview]) -> bytes:
    """What tells a retry from another request."""
    sizes = [len(content) for content in contents]
    digest = hashlib.sha256(json.dumps([facts, sizes], default=str, sort_keys=True).encode())
    for content in contents:
        digest.update(content)
    return digest.digest()[:16]


def _paused(gallery: Gallery) -> bool:
    return bool(gallery.paused_until and gallery.paused_until > datetime.now(UTC))
