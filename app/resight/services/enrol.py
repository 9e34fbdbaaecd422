"""Enrolling pictures and vectors, and extending a tracklet."""

import contextlib
import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Literal

import numpy as np

from resight.domain import limits
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery, Labels, Tracklet
from resight.domain.uploads import Upload
from resight.matching.sets import Sets
from resight.services import statistics
from resight.services.describe import describe, embedded
from resight.services.galleries import revising
from resight.services.service import Service
from resight.store import galleries, tracklets, vectors
from resight.store.database import Connection
from resight.store.tracklets import NewTracklet
from resight.worker.messages import Description, Purpose

EXTENDED_CYCLES = 16
"""The most that a tracklet keeps, however often it is extended."""


def numbered_ids(prefix: str | None, count: int) -> list[str]:
    prefix = prefix or secrets.token_hex(8)
    if len(f"{prefix}-{count - 1}") > limits.LABEL_CHARACTERS:
        detail = f"id: with its number added, it is over {limits.LABEL_CHARACTERS} characters"
        raise InvalidInputError("invalid_field", detail)
    return [f"{prefix}-{position}" for position in range(count)]


def enrol_pictures(
    service: Service,
    gallery: Gallery,
    purpose: Literal["tracklet", "stills"],
    uploads: list[Upload],
    chosen_id: str | None,
    labels: Labels,
    fps: float | None,
) -> list[Tracklet]:
    ids = (
        numbered_ids(chosen_id, len(uploads))
        if purpose == "stills"
        else [chosen_id or secrets.token_hex(8)]
    )
    digest = _digest([purpose, ids, vars(labels), fps], [upload.content for upload in uploads])
    with service.database.reading() as connection:  # a retry costs no network pass
        if keys := tracklets.earlier_attempt(connection, gallery, ids, digest):
            return tracklets.by_keys(connection, keys)
    with _described(service, gallery, purpose, uploads, fps) as (connection, gallery, found):
        keys = tracklets.earlier_attempt(connection, gallery, ids, digest)
        if keys is None:
            new = [
                NewTracklet(name, labels, len(one.descriptors), one.frames, asdict(one.selection))
                for name, one in zip(ids, found, strict=True)
            ]
            keys = tracklets.add(connection, gallery, new, digest)
            _put(service, connection, gallery, dict(zip(keys, found, strict=True)))
            statistics.refresh(connection, gallery, [labels.camera])
        return tracklets.by_keys(connection, keys)


def enrol_vectors(
    service: Service, gallery: Gallery, sets: Sets, ids: list[str], labels: list[Labels]
) -> None:
    facts = [ids, [tuple(vars(one).values()) for one in labels]]
    digest = _digest(facts, [sets.counts.tobytes(), sets.vectors.tobytes()])
    new = list(map(NewTracklet, ids, labels, sets.counts.tolist()))
    with revising(service, gallery) as (connection, gallery):
        if tracklets.earlier_attempt(connection, gallery, ids, digest) is None:
            keys = tracklets.add(connection, gallery, new, digest)
            embeddings = {key: sets[index] for index, key in enumerate(keys)}
            vectors.put_embeddings(connection, gallery.build, embeddings)


def extend(
    service: Service, gallery: Gallery, tracklet_id: str, uploads: list[Upload], fps: float | None
) -> Tracklet:
    """Describe later frames of a track and add their cycles to its set."""
    digest = _digest(["frames", fps], [upload.content for upload in uploads])
    with service.database.reading() as connection:
        tracklets.get(connection, gallery, tracklet_id)
    with _described(service, gallery, "tracklet", uploads, fps) as (connection, gallery, (later,)):
        old = tracklets.get(connection, gallery, tracklet_id)
        if tracklets.has_receipt(connection, old.key, digest):
            return old
        before = old.frames or 0
        cycles = [tuple(cycle) for cycle in (old.selection or {})["cycles"]]
        cycles += [tuple(before + frame for frame in cycle) for cycle in later.selection.cycles]
        kept = _spread([cycle[0] for cycle in cycles])
        reason = f"Extended. Of its latest {later.frames} frames: {later.selection.reason}"
        selection = replace(later.selection, reason=reason, cycles=tuple(cycles[n] for n in kept))
        stored = vectors.get_descriptors(connection, gallery, [old.key])[old.key]
        vectors.drop_vectors(connection, old.key)
        joined = np.vstack([stored, later.descriptors])[kept]
        _put(service, connection, gallery, {old.key: replace(later, descriptors=joined)}, before)
        vectors.keep_only_frames(connection, old.key, selection.frames)
        tracklets.add_receipts(connection, [old.key], digest)
        galleries.next_generation(connection, gallery)
        sizes = {"frames": before + later.frames, "vectors": len(kept)}
        return tracklets.change(connection, gallery, old.key, selection=asdict(selection), **sizes)


@contextlib.contextmanager
def _described(
    service: Service, gallery: Gallery, purpose: Purpose, uploads: list[Upload], fps: float | None
) -> Iterator[tuple[Connection, Gallery, list[Description]]]:
    """Describe the uploads and then open a revision, over again if the model changed between."""
    while True:
        extractor = gallery.extractor
        found = describe(
            service, gallery, purpose, uploads, fps=fps, keep_frames=gallery.keep_frames
        )
        with service.enrolling[gallery.id], revising(service, gallery) as (connection, gallery):
            if gallery.extractor == extractor:
                yield connection, gallery, found
                return


def _put(
    service: Service,
    connection: Connection,
    gallery: Gallery,
    described: dict[int, Description],
    first_frame: int = 0,
) -> None:
    """Project inside the transaction, where the projection cannot change."""
    descriptors = {key: one.descriptors for key, one in described.items()}
    vectors.put_descriptors(connection, gallery, descriptors)
    projection = service.indexes.projection(connection, gallery)
    vectors.put_embeddings(connection, gallery.build, embedded(projection, descriptors))
    for key, one in described.items():
        numbers = (first_frame + frame for frame in one.selection.frames)
        vectors.put_frames(connection, key, dict(zip(numbers, one.kept, strict=False)))


def _spread(starts: list[int]) -> list[int]:
    """Drop the cycles whose neighbours are closest in time, so the rest cover the whole track."""
    kept = list(range(len(starts)))
    while len(kept) > EXTENDED_CYCLES:
        gaps = [
            starts[after] - starts[before] for before, after in zip(kept, kept[2:], strict=False)
        ]
        del kept[1 + gaps.index(min(gaps))]
    return kept


def _digest(facts: list[object], contents: Sequence[bytes]) -> bytes:
    sizes = [len(content) for content in contents]
    digest = hashlib.sha256(json.dumps([facts, sizes], default=str, sort_keys=True).encode())
    for content in contents:
        digest.update(content)
    return digest.digest()[:16]
