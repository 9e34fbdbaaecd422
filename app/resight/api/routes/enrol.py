"""Enrolling tracklets, stills, footage and vectors."""

import re
from collections import Counter
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Header, Response

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import Body, BodyDep, LargeBodyDep, validated
from resight.api.dependencies import ServiceDep
from resight.api.openapi import takes
from resight.api.routes.jobs import STARTS_JOB, accepted
from resight.domain import limits
from resight.domain.errors import InvalidInputError
from resight.domain.records import Labels
from resight.domain.uploads import with_boxes
from resight.matching.sets import Sets
from resight.media.vectors import checked_counts, checked_vectors, read_npz
from resight.services import enrol, galleries, videos

router = APIRouter(prefix="/galleries/{name}", tags=["enrolling"])

ONE_PERSON = "One person: crops in order, or one zip of crops, or one cropped clip."
_APPLIED = {"Preference-Applied": "respond-async"}
MAY_START_JOB: dict[int | str, dict[str, Any]] = {
    202: {"model": responses.Job, "description": "With `Prefer: respond-async`"}
}


async def _prefers_async(
    prefer: Annotated[str, Header(description="`respond-async` answers 202 with a job.")] = "",
) -> bool:
    return "respond-async" in re.split(r"[\s,;]+", prefer.lower())


AsyncDep = Annotated[bool, Depends(_prefers_async)]


@router.post(
    "/tracklets",
    status_code=201,
    response_model=responses.Tracklet,
    responses=MAY_START_JOB,
    openapi_extra=takes(form=requests.PictureEnrolment, files=ONE_PERSON),
)
def enrol_tracklet(
    service: ServiceDep, actor: ActorDep, name: str, body: BodyDep, as_job: AsyncDep
) -> Any:
    """The answer's `selection` says which frames were chosen and why."""
    gallery, pictures = galleries.get(service, name), _pictures(body, "tracklet", limits.FRAMES)
    if as_job:
        return accepted(enrol.start(service, actor, gallery, pictures), **_APPLIED)
    return enrol.enrol_pictures(service, gallery, pictures)[0]


@router.post(
    "/images",
    status_code=201,
    response_model=responses.Tracklets,
    responses=MAY_START_JOB,
    openapi_extra=takes(form=requests.PictureEnrolment, files="Stills, each of one person."),
)
def enrol_images(
    service: ServiceDep, actor: ActorDep, name: str, body: BodyDep, as_job: AsyncDep
) -> Any:
    """One tracklet for each file (or for each box of one file), in upload order, all or none."""
    gallery, pictures = galleries.get(service, name), _pictures(body, "stills", limits.STILLS)
    if as_job:
        return accepted(enrol.start(service, actor, gallery, pictures), **_APPLIED)
    return {"tracklets": enrol.enrol_pictures(service, gallery, pictures)}


@router.post(
    "/videos",
    openapi_extra=takes(
        form=requests.Enrolment,
        files="One piece of full-frame footage, or one zip of its frames.",
        tracks="A tracker's output, as MOT text.",
    ),
    **STARTS_JOB,
)
def enrol_video(service: ServiceDep, actor: ActorDep, name: str, body: LargeBodyDep) -> Any:
    """One tracklet for each track. `observed_at` is when the footage starts."""
    gallery, form = galleries.get(service, name), body.fields_as(requests.Enrolment, "tracks")
    footage, tracks = body.large_file(), body.files("tracks")
    if len(tracks) != 1:
        detail = "tracks: send one file of the tracker's output in a part of this name"
        raise InvalidInputError("invalid_field", detail)
    return accepted(
        videos.start(service, actor, gallery, footage, tracks[0], form.id, form.labels(), form.fps)
    )


@router.post(
    "/tracklets/{tracklet_id}/frames",
    response_model=responses.Tracklet,
    openapi_extra=takes(form=requests.Extension, files=ONE_PERSON),
)
def extend_tracklet(service: ServiceDep, name: str, tracklet_id: str, body: BodyDep) -> Any:
    """Add later frames of a track that is still being followed. A retry adds nothing."""
    gallery, form = galleries.get(service, name), body.form(requests.Extension)
    return enrol.extend(service, gallery, tracklet_id, with_boxes(body.files(), form.box), form.fps)


@router.post(
    "/vectors",
    status_code=201,
    response_model=responses.References,
    openapi_extra=takes(
        requests.VectorBatch, requests.Enrolment, "One .npz with the arrays of the JSON form."
    ),
)
def enrol_vectors(service: ServiceDep, name: str, body: BodyDep) -> Any:
    """Many tracklets in an external gallery, all or none. Form fields fill the file's gaps."""
    gallery = galleries.get(service, name)
    galleries.require_external(gallery)
    source, batch, form = _batch(body)
    vectors = checked_vectors(source, batch.vectors, gallery.dimensions)
    columns = {
        field: len(values) for field, values in batch if field != "vectors" and values is not None
    }
    counts = checked_counts(source, batch.counts, len(vectors), columns)
    ids = batch.ids or enrol.numbered_ids(form.id or enrol.new_id(), len(counts))
    if len(set(ids)) < len(ids):
        raise InvalidInputError(
            "duplicate_id", f"{source}: ids: {Counter(ids).most_common(1)[0][0]!r} is repeated"
        )
    blank = [None] * len(ids)
    labels = [
        Labels(
            identity or form.identity,
            camera or form.camera,
            time or form.observed_at,
            form.metadata,
        )
        for identity, camera, time in zip(
            batch.identities or blank,
            batch.cameras or blank,
            batch.observed_at or blank,
            strict=True,
        )
    ]
    enrol.enrol_vectors(service, gallery, Sets.packed(vectors, counts), ids, labels)
    answer = msgspec.json.encode({"tracklets": [{"id": one} for one in ids]})
    return Response(answer, 201, media_type="application/json")


def _pictures(body: Body, purpose: Literal["tracklet", "stills"], most: int) -> enrol.Pictures:
    form = body.form(requests.PictureEnrolment, most)
    uploads = with_boxes(body.files(), form.box)
    return enrol.Pictures(purpose, uploads, form.id or enrol.new_id(), form.labels(), form.fps)


def _batch(body: Body) -> tuple[str, requests.VectorFile, requests.Enrolment]:
    if not body.is_form:
        return "the body", body.json(requests.VectorBatch), requests.Enrolment()
    form = body.form(requests.Enrolment, most_files=1)
    (upload,) = body.files()
    return upload.name, validated(requests.VectorFile, read_npz(upload), upload.name), form
