"""Moving a gallery to another model or projection: built beside the live one, then switched."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.changes import KEY_BITS
from resight.domain.errors import ConflictError, InvalidInputError, UnavailableError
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
PRUNED_AT_ONCE = 1_000
"""Tracklets a transaction, which is how long other writes wait."""
OPEN_PASSES = 3


def start_rebuild(
    service: Service, gallery: Gallery, model: str | None, descriptor: NetworkDescriptor | None
) -> Job:
    if gallery.descriptor == "external":
        detail = f"gallery {gallery.name!r} is external, so it has no model to change"
        raise InvalidInputError("wrong_descriptor", detail)
    model = model or (gallery.model if descriptor else None)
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
    return service.jobs.start(gallery, "rollback", work, join_running=True)


def switch(
    service: Service, gallery: Gallery, make: Make, content: bytes, report: Report
) -> Gallery:
    """`content` is the new projection. Jobs run one at a time, so no other build is under way."""
    with service.database.reading() as connection:
        gallery = galleries.refreshed(connection, gallery)
    if make == gallery.make:  # a retry, which must not use up the rollback
        return gallery
    _prune(service, gallery)  # a job that was interrupted may have left part of a build
    build = _Build(service, gallery, make, Projection.from_bytes(content), report)
    for _ in range(OPEN_PASSES):
        if build.catch_up() <= AT_ONCE:
            break
    # Enrolment could outrun any number of passes, so this gallery's waits during the last.
    with service.enrolling[gallery.id]:
        build.catch_up()
        with revising(service, gallery, erases=True) as (connection, gallery):
            gallery = _make_live(connection, gallery, make, content)
    _prune(service, gallery)
    return gallery


@dataclass
class _Build:
    service: Service
    gallery: Gallery
    make: Make
    projection: Projection
    report: Report
    done: int = 0

    def catch_up(self) -> int:
        """Embed the tracklets that the next build lacks now, and return how many they were."""
        database, number = self.service.database, self.gallery.build + 1
        with database.reading() as connection:
            keys = vectors.keys_without_build(connection, self.gallery, number)
        for some in tracklets.chunks(keys, AT_ONCE):
            with database.reading() as connection:
                stored, frames = _undescribed(connection, self.gallery, self.make, some)
            found = self._describe(stored, frames)
            with database.writing() as connection:
                now = tracklets.by_keys(connection, list(found))  # less any erased or extended
                same = {
                    one.key: found[one.key] for one in now if one.frames == stored[one.key].frames
                }
                vectors.put_descriptors(connection, self.make, same)
                descriptors = vectors.get_descriptors(connection, self.make, some)
                vectors.put_embeddings(connection, number, embedded(self.projection, descriptors))
            self.done += len(some)
        return len(keys)

    def _describe(self, stored: dict[int, Tracklet], frames: list[Upload]) -> dict[int, Any]:
        selections = [Selection(**one.selection or {}) for one in stored.values()]
        while True:
            self.report(min(self.done / max(self.gallery.tracklets, 1), 0.99))
            if not stored:
                return {}
            try:
                found = describe(self.service, self.make, "kept", frames, selections=selections)
                return {key: one.descriptors for key, one in zip(stored, found, strict=True)}
            except UnavailableError:  # the worker is busy or restarting; `report` ends a shutdown
                time.sleep(1)


def _prune(service: Service, gallery: Gallery) -> None:
    """Delete, a little at a time, what neither the live make nor a rollback needs."""
    makes = [gallery.make, Make(**gallery.previous or asdict(gallery.make))]
    for first in range(gallery.id << KEY_BITS, gallery.next_key, PRUNED_AT_ONCE):
        with service.database.writing(erases=True) as connection:
            vectors.prune(connection, first, first + PRUNED_AT_ONCE - 1, gallery.build, makes)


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


def _result(gallery: Gallery) -> dict[str, Any]:
    return {
        "model": gallery.model,
        "descriptor": gallery.descriptor,
        "generation": gallery.generation,
    }


def _no_frames(gallery: Gallery) -> ConflictError:
    detail = f"gallery {gallery.name!r} keeps no frames, so no other network can describe it"
    return ConflictError("no_kept_frames", detail)
