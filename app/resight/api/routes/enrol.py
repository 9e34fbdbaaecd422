"""Enrolling tracklets, stills and vectors."""

from collections import Counter
from typing import Any

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.bodies import Body, BodyDep, validated
from resight.api.dependencies import ServiceDep
from resight.api.openapi import takes
from resight.domain import limits
from resight.domain.errors import InvalidInputError
from resight.domain.records import Labels
from resight.matching.sets import Sets
from resight.media.vectors import checked_counts, checked_vectors, read_npz
from resight.services import enrol, galleries

router = APIRouter(prefix="/galleries/{name}", tags=["enrolling"])

ONE_PERSON = "One person: crops in order, or one zip of crops, or one cropped clip."


@router.post(
    "/tracklets",
    status_code=201,
    response_model=responses.Tracklet,
    openapi_extra=takes(form=requests.Enrolment, files=ONE_PERSON),
)
def enrol_tracklet(service: ServiceDep, name: str, body: BodyDep) -> Any:
    """The answer's `selection` says which frames were chosen and why."""
    gallery, form = galleries.get(service, name), body.form(requests.Enrolment)
    return enrol.enrol_pictures(
        service, gallery, "tracklet", body.files, form.id, form.labels(), form.fps
    )[0]


@router.post(
    "/images",
    status_code=201,
    response_model=responses.Tracklets,
    openapi_extra=takes(form=requests.Enrolment, files="Stills, each of one person."),
)
def enrol_images(service: ServiceDep, name: str, body: BodyDep) -> Any:
    """One tracklet for each file, in upload order, all or none."""
    gallery, form = galleries.get(service, name), body.form(requests.Enrolment, limits.STILLS)
    made = enrol.enrol_pictures(
        service, gallery, "stills", body.files, form.id, form.labels(), form.fps
    )
    return {"tracklets": made}


@router.post(
    "/tracklets/{tracklet_id}/frames",
    response_model=responses.Tracklet,
    openapi_extra=takes(form=requests.Extension, files=ONE_PERSON),
)
def extend_tracklet(service: ServiceDep, name: str, tracklet_id: str, body: BodyDep) -> Any:
    """Add later frames of a track that is still being followed. A retry adds nothing."""
    gallery, form = galleries.get(service, name), body.form(requests.Extension)
    return enrol.extend(service, gallery, tracklet_id, body.files, form.fps)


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
    ids = batch.ids or enrol.numbered_ids(form.id, len(counts))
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
    return {"tracklets": [{"id": one} for one in ids]}


def _batch(body: Body) -> tuple[str, requests.VectorFile, requests.Enrolment]:
    if not body.is_form:
        return "the body", body.json(requests.VectorBatch), requests.Enrolment()
    form = body.form(requests.Enrolment, most_files=1)
    (upload,) = body.files
    return upload.name, validated(requests.VectorFile, read_npz(upload), upload.name), form
