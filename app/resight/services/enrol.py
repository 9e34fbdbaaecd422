"""Enrolling pictures, at once or as a job, and vectors; and extending a tracklet."""

import io
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import msgspec
import numpy as np

from resight.domain import limits
from resight.domain.access import Actor
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery, Job, Labels, Tracklet
from resight.domain.uploads import Upload
from resight.matching.sets import Sets
from resight.services import jobs, writing
from resight.services.describe import describe, network_of
from resight.services.galleries import revising
from resight.services.service import Service
from resight.store import galleries, tracklets, vectors
from resight.store.tracklets import NewTracklet
from resight.worker.messages import Description

EXTENDED_CYCLES = 16
"""The most that a tracklet keeps, however often it is extended."""


@dataclass(frozen=True)
class Pictures:
    """An enrolment, whole enough to be stored for a job."""

    purpose: Literal["tracklet", "stills"]
    uploads: list[Upload]
    id: str
    labels: Labels
    fps: float | None

    @property
    def ids(self) -> list[str]:
        crops = sum(len(upload.boxes) or 1 for upload in self.uploads)
        return numbered_ids(self.id, crops) if self.purpose == "stills" else [self.id]

    def digest(self) -> bytes:
        facts = [self.purpose, self.id, vars(self.labels), self.fps]
        boxes = [upload.boxes for upload in self.uploads]
        return writing.digest_of([*facts, boxes], [upload.content for upload in self.uploads])


def new_id() -> str:
    return secrets.token_hex(8)


def numbered_id(prefix: str, number: int) -> str:
    if len(name := f"{prefix}-{number}") > limits.LABEL_CHARACTERS:
        detail = f"id: with its number added, it is over {limits.LABEL_CHARACTERS} characters"
        raise InvalidInputError("invalid_field", detail)
    return name


def numbered_ids(prefix: str, count: int) -> list[str]:
    return [numbered_id(prefix, position) for position in range(count)]


def enrol_pictures(
    service: Service, gallery: Gallery, pictures: Pictures, run: jobs.Run | None = None
) -> list[Tracklet]:
    ids, digest = pictures.ids, (run and run.job.digest) or pictures.digest()
    with service.database.reading() as connection:  # a retry costs no network pass
        if keys := tracklets.earlier_attempt(connection, gallery, ids, digest):
            return tracklets.by_keys(connection, keys)
    describer = _describer(service, pictures)
    with writing.described(service, gallery, describer) as (connection, gallery, found):
        if run:
            run.conclude(connection, _result(ids))
        if not (keys := tracklets.earlier_attempt(connection, gallery, ids, digest)):
            own = run.labels_now(connection, pictures.labels) if run else pictures.labels
            labels = dict.fromkeys(ids, own)
            keys = writing.add(service, connection, gallery, labels, found, digest)
        return tracklets.by_keys(connection, keys)


def start(service: Service, actor: Actor, gallery: Gallery, pictures: Pictures) -> Job:
    network_of(gallery)
    ids, digest = pictures.ids, pictures.digest()
    unlabelled = replace(pictures, labels=Labels())  # labels are JSON, which holds any number
    return jobs.start_enrolment(
        service,
        actor,
        gallery,
        {"pictures": io.BytesIO(msgspec.msgpack.encode(unlabelled))},
        kind="enrol",
        chosen_id=pictures.id,
        identity=pictures.labels.identity,
        arguments={"labels": msgspec.to_builtins(pictures.labels)},
        digest=digest,
        check_ids=lambda connection, _: tracklets.earlier_attempt(connection, gallery, ids, digest),
    )


def work(service: Service, run: jobs.Run) -> dict[str, Any]:
    with service.blobs.open(f"{jobs.folder_of(run.job.id)}/pictures") as file:
        pictures = msgspec.msgpack.decode(file.read(), type=Pictures)
    pictures = replace(pictures, labels=msgspec.convert(run.arguments["labels"], Labels))
    with service.database.reading() as connection:
        gallery = run.gallery(connection)
    run.patiently(lambda: enrol_pictures(service, gallery, pictures, run))
    return _result(pictures.ids)


def enrol_vectors(
    service: Service, gallery: Gallery, sets: Sets, ids: list[str], labels: list[Labels]
) -> None:
    arrays = (array.data.cast("B") for array in (sets.counts, sets.vectors))
    digest = writing.digest_of([], [msgspec.json.encode([ids, labels], order="sorted"), *arrays])
    new = list(map(NewTracklet, ids, labels, sets.counts.tolist()))
    with revising(service, gallery) as (connection, gallery):
        if not tracklets.earlier_attempt(connection, gallery, ids, digest):
            keys = tracklets.add(connection, gallery, new, digest)
            spans = pairwise([0, *np.cumsum(sets.counts).tolist()])
            embeddings = {key: sets.vectors[a:b] for key, (a, b) in zip(keys, spans, strict=True)}
            vectors.put_embeddings(connection, gallery.build, embeddings)


def extend(
    service: Service, gallery: Gallery, tracklet_id: str, uploads: list[Upload], fps: float | None
) -> Tracklet:
    """Describe later frames of a track and add their cycles to its set."""
    pictures = Pictures("tracklet", uploads, "", Labels(), fps)
    digest, describer = pictures.digest(), _describer(service, pictures)
    with service.database.reading() as connection:
        tracklets.get(connection, gallery, tracklet_id)
    with writing.described(service, gallery, describer) as (connection, gallery, (later,)):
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
        flow = vectors.get_flow(connection, old.key) + [
            replace(one, frames=[before + at for at in one.frames]) for one in selection.flow
        ]
        joined = replace(
            later,
            descriptors=np.vstack([stored, later.descriptors])[kept],
            selection=replace(later.selection, flow=tuple(flow[-EXTENDED_CYCLES:])),
        )
        writing.put(service, connection, gallery, {old.key: joined}, before)
        vectors.keep_only_frames(connection, old.key, selection.frames)
        tracklets.add_receipts(connection, [old.key], digest)
        galleries.next_generation(connection, gallery)
        sizes = {"frames": before + later.frames, "vectors": len(kept)}
        return tracklets.change(
            connection, gallery, old.key, selection=selection.summary(), **sizes
        )


def _describer(service: Service, pictures: Pictures) -> Callable[[Gallery], list[Description]]:
    return lambda gallery: describe(
        service,
        gallery,
        pictures.purpose,
        pictures.uploads,
        fps=pictures.fps,
        profile=gallery.profile,
        keep_frames=gallery.keep_frames,
    )


def _result(ids: list[str]) -> dict[str, Any]:
    return {"tracklets": [{"id": one} for one in ids]}


def _spread(starts: list[int]) -> list[int]:
    """Drop the cycles whose neighbours are closest in time, so the rest cover the whole track."""
    kept = list(range(len(starts)))
    while len(kept) > EXTENDED_CYCLES:
        gaps = [
            starts[after] - starts[before] for before, after in zip(kept, kept[2:], strict=False)
        ]
        del kept[1 + gaps.index(min(gaps))]
    return kept
