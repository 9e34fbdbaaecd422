"""Moving a gallery to another model or projection: built beside the live one, then switched."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.access import Actor
from resight.domain.changes import KEY_BITS
from resight.domain.errors import ConflictError, InvalidInputError
from resight.domain.records import Gallery, Job, Make, Tracklet
from resight.domain.selection import Selection
from resight.domain.uploads import Upload
from resight.matching.projection import Projection
from resight.services import statistics
from resight.services.describe import describe, embedded
from resight.services.galleries import fresh_make, revising
from resight.services.jobs import Run, start_model_job
from resight.services.service import Service
from resight.store import galleries, offsets, tracklets, vectors
from resight.store.database import Connection

AT_ONCE = 16
PRUNED_AT_ONCE = 1_000
"""Tracklets a transaction, which is how long other writes wait."""
OPEN_PASSES = 3
PAUSE = timedelta(seconds=20)
"""Each batch renews it, so it outlasts only a job that died."""


def start_rebuild(
    service: Service,
    actor: Actor,
    gallery: Gallery,
    model: str | None,
    descriptor: NetworkDescriptor | None,
) -> Job:
    if gallery.descriptor == "external":
        detail = f"gallery {gallery.name!r} is external, so it has no model to change"
        raise InvalidInputError("wrong_descriptor", detail)
    model = model or (gallery.model if descriptor else None)
    offered = (service.library.find(model) if model else service.default_model).manifest.descriptors
    kept = gallery.descriptor if gallery.descriptor in offered else None
    make, _ = fresh_make(service, model, descriptor or kept)
    if make.extractor != gallery.extractor and gallery.tracklets and not gallery.keep_frames:
        raise _no_frames(gallery)
    wanted = {"model": make.model, "descriptor": make.descriptor}
    return start_model_job(service, actor, gallery, "rebuild", **wanted)


def rebuild(service: Service, run: Run) -> dict[str, Any]:
    return switch(service, run, *fresh_make(service, **run.arguments), run.arguments)


def start_rollback(service: Service, actor: Actor, gallery: Gallery) -> Job:
    if not gallery.previous:
        raise ConflictError(
            "nothing_to_roll_back", f"gallery {gallery.name!r} has never been changed"
        )
    return start_model_job(service, actor, gallery, "rollback")


def roll_back(service: Service, run: Run) -> dict[str, Any]:
    """Go back to the make before the last switch, with the tracklets that are there now."""
    with service.database.reading() as connection:
        make = Make(**run.gallery(connection).previous or {})
        content = galleries.projection_content(connection, make.projection or "")
    return switch(service, run, make, content, {"model": make.model, "descriptor": make.descriptor})


def switch(
    service: Service,
    run: Run,
    make: Make,
    content: bytes,
    result: dict[str, Any],
    begun_at: float = 0,
) -> dict[str, Any]:
    """`content` is the new projection. Return the job's `result`, with the new generation.

    A gallery's jobs take turns, so no other build is under way.
    """
    with service.database.reading() as connection:
        gallery = run.gallery(connection)
    if make == gallery.make:  # a retry, which must not use up the rollback
        return result | {"generation": gallery.generation}
    build = _Build(service, run, gallery, make, Projection.from_bytes(content), begun_at)
    build.prune(make)  # a job that was cut short may have left part of a build
    for passes in itertools.count(1):
        # Enrolment could outrun any number of passes, so this gallery's waits during the last.
        if build.catch_up(pausing=passes > OPEN_PASSES) > AT_ONCE and passes <= OPEN_PASSES:
            continue
        with revising(service, gallery, alone=True) as (connection, gallery):
            if not vectors.keys_without_build(connection, gallery, gallery.build + 1):
                build.gallery = _make_live(connection, gallery, make, content)
                result = result | {"generation": build.gallery.generation}
                run.conclude(connection, result)
                break
    build.prune()
    return result


@dataclass
class _Build:
    service: Service
    run: Run
    gallery: Gallery
    make: Make
    projection: Projection
    begun_at: float
    done: int = 0

    def catch_up(self, *, pausing: bool) -> int:
        """Embed the tracklets that the next build lacks now, and return how many they were."""
        database, number = self.service.database, self.gallery.build + 1
        with self._writing(pausing=pausing):
            pass
        with database.reading() as connection:
            keys = vectors.keys_without_build(connection, self.gallery, number)
        for some in tracklets.chunks(keys, AT_ONCE):
            share = min(self.done / max(self.gallery.tracklets, 1), 1)
            self.run.report(self.begun_at + (1 - self.begun_at) * share)
            with database.reading() as connection:
                stored, frames = _undescribed(connection, self.gallery, self.make, some)
            found = self.run.patiently(partial(self._describe, stored, frames)) if stored else {}
            with self._writing(pausing=pausing) as connection:
                now = tracklets.by_keys(connection, list(found))  # less any erased or extended
                same = {
                    one.key: found[one.key] for one in now if one.frames == stored[one.key].frames
                }
                vectors.put_descriptors(connection, self.make, same)
                descriptors = vectors.get_descriptors(connection, self.make, some)
                vectors.put_embeddings(connection, number, embedded(self.projection, descriptors))
            self.done += len(some)
        return len(keys)

    def prune(self, *spared: Make) -> None:
        """Delete, a little at a time, what neither the live make nor a rollback needs."""
        gallery, makes = self.gallery, [*self.gallery.makes, *spared]
        for first in range(gallery.id << KEY_BITS, gallery.next_key, PRUNED_AT_ONCE):
            with self._writing() as connection:
                vectors.prune(connection, first, first + PRUNED_AT_ONCE - 1, gallery.build, makes)

    @contextlib.contextmanager
    def _writing(self, *, pausing: bool = False) -> Iterator[Connection]:
        with self.service.database.writing() as connection:
            until = datetime.now(UTC) + PAUSE if pausing else None
            galleries.change(connection, self.gallery, paused_until=until)
            self.run.guard(connection)
            yield connection

    def _describe(self, stored: dict[int, Tracklet], frames: list[Upload]) -> dict[int, Any]:
        selections = [Selection(**one.selection or {}) for one in stored.values()]
        found = describe(self.service, self.make, "kept", frames, selections=selections)
        return {key: one.descriptors for key, one in zip(stored, found, strict=True)}


def _make_live(connection: Connection, old: Gallery, make: Make, content: bytes) -> Gallery:
    galleries.put_projection(connection, content)
    gallery = galleries.next_generation(
        connection,
        old,
        build=old.build + 1,
        calibration=None,
        paused_until=None,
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


def _no_frames(gallery: Gallery) -> ConflictError:
    detail = f"gallery {gallery.name!r} keeps no frames, so no other network can describe it"
    return ConflictError("no_kept_frames", detail)
