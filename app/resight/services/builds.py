"""Moving a gallery to another model or projection: built beside the live one, then switched."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.errors import ConflictError, InvalidInputError
from resight.domain.progress import Report
from resight.domain.records import Gallery, Job, Make, Tracklet
from resight.domain.selection import Selection
from resight.domain.uploads import Upload
from resight.matching.projection import Projection
from resight.services import statistics
from resight.services.describe import describe, embedded
from resight.services.galleries import fresh_make, revising
from resight.services.service import Service
from resight.store import galleries, offsets, tracklets, vectors
from resight.store.database import Connection

AT_ONCE = 16
"""Tracklets a transaction. Other writes wait for no more than this, even at the switch."""


def start_rebuild(
    service: Service, gallery: Gallery, model: str | None, descriptor: NetworkDescriptor | None
) -> Job:
    if gallery.descriptor == "external":
        detail = f"gallery {gallery.name!r} is external, so it has no model to change"
        raise InvalidInputError("wrong_descriptor", detail)
    make, content = fresh_make(service, model, descriptor or gallery.descriptor)
    if make.extractor != gallery.extractor and gallery.tracklets and not gallery.keep_frames:
        raise _no_frames(gallery)
    kind = f"rebuild:{make.model}:{make.descriptor}"
    return service.jobs.start(
        gallery, kind, lambda report: _result(switch(service, gallery, make, content, report))
    )


def start_rollback(service: Service, gallery: Gallery) -> Job:
    """Go back to the make before the last switch, with the tracklets that are there now."""

    def work(report: Report) -> dict[str, Any]:
        with service.database.reading() as connection:
            make = Make(**galleries.refreshed(connection, gallery).previous or {})
            content = galleries.projection_content(connection, make.projection or "")
        return _result(switch(service, gallery, make, content, report))

    if not gallery.previous:
        raise ConflictError(
            "nothing_to_roll_back", f"gallery {gallery.name!r} has never been changed"
        )
    return service.jobs.start(gallery, "rollback", work)


def switch(
    service: Service, gallery: Gallery, make: Make, content: bytes, report: Report
) -> Gallery:
    """`content` is the new projection. Jobs run one at a time, so no other build is under way."""
    projection = Projection.from_bytes(content)
    with service.database.writing(erases=True) as connection:
        gallery = galleries.refreshed(connection, gallery)
        vectors.drop_other_builds(connection, gallery)  # of a job that was interrupted
    build = gallery.build + 1

    def embed(connection: Connection, keys: Sequence[int]) -> None:
        descriptors = vectors.get_descriptors(connection, make, keys)  # an erased tracklet has none
        vectors.put_embeddings(connection, build, embedded(projection, descriptors))

    done = 0
    while True:
        with service.database.reading() as connection:
            keys = vectors.keys_without_build(connection, gallery, build)
        for some in tracklets.chunks(keys, AT_ONCE):
            report(min(done / max(gallery.tracklets, 1), 0.99))
            with service.database.reading() as connection:
                stored, frames = _undescribed(connection, gallery, make, some)
            found = _described(service, make, stored, frames)
            with service.database.writing() as connection:
                now = tracklets.by_keys(connection, list(found))  # less any erased or extended
                same = {one.key for one in now if one.frames == stored[one.key].frames}
                vectors.put_descriptors(connection, make, {key: found[key] for key in same})
                embed(connection, some)
            done += len(some)
        with revising(service, gallery, erases=True) as (connection, live):
            keys = vectors.keys_without_build(connection, live, build)
            if len(keys) <= AT_ONCE:
                found = _described(service, make, *_undescribed(connection, live, make, keys))
                vectors.put_descriptors(connection, make, found)
                embed(connection, keys)
                return _make_live(connection, live, make, content)


def _make_live(connection: Connection, old: Gallery, make: Make, content: bytes) -> Gallery:
    galleries.put_projection(connection, content)
    gallery = galleries.next_generation(
        connection,
        old,
        build=old.build + 1,
        calibration=None,
        previous=asdict(old.make),
        **asdict(make),
    )
    vectors.drop_other_builds(connection, gallery)
    vectors.keep_only_descriptors(connection, gallery, [make, old.make])
    galleries.drop_unused_projections(connection)
    offsets.clear(connection, gallery)  # they were points in the old space
    return statistics.refresh(connection, gallery, tracklets.cameras(connection, gallery))


def _undescribed(
    connection: Connection, gallery: Gallery, make: Make, keys: Sequence[int]
) -> tuple[dict[int, Tracklet], list[Upload]]:
    """Those that have no descriptors of this make, and all their kept frames in order."""
    described = vectors.keys_described(connection, make, keys)
    stored = tracklets.by_keys(connection, [key for key in keys if key not in described])
    if stored and not gallery.keep_frames:
        raise _no_frames(gallery)
    frames = [
        Upload(one.id, jpeg) for one in stored for jpeg in vectors.get_frames(connection, one.key)
    ]
    return {one.key: one for one in stored}, frames


def _described(
    service: Service, make: Make, stored: dict[int, Tracklet], frames: list[Upload]
) -> dict[int, Any]:
    selections = [Selection(**one.selection or {}) for one in stored.values()]
    found = describe(service, make, "kept", frames, selections=selections) if stored else []
    return {key: one.descriptors for key, one in zip(stored, found, strict=True)}


def _result(gallery: Gallery) -> dict[str, Any]:
    return {
        "model": gallery.model,
        "descriptor": gallery.descriptor,
        "generation": gallery.generation,
    }


def _no_frames(gallery: Gallery) -> ConflictError:
    detail = f"gallery {gallery.name!r} keeps no frames, so no other network can describe it"
    return ConflictError("no_kept_frames", detail)
