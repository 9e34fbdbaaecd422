"""Searching and verifying."""

from typing import Any

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import Body, BodyDep
from resight.api.dependencies import ServiceDep
from resight.api.direct import DirectRoute
from resight.api.openapi import takes
from resight.api.routes.enrol import ONE_PERSON
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery
from resight.domain.uploads import with_boxes
from resight.services import galleries, probes, search
from resight.services.service import Service

router = APIRouter(prefix="/galleries/{name}", tags=["searching"], route_class=DirectRoute)


@router.post(
    "/search", openapi_extra=takes(requests.JsonSearch, requests.PictureSearch, ONE_PERSON)
)
def search_gallery(
    service: ServiceDep, actor: ActorDep, name: str, body: BodyDep
) -> responses.Matches:
    """Rank the gallery against a probe, which is not stored. Filters come before the cut."""
    gallery = galleries.get(service, name)
    asked = body.form(requests.PictureSearch) if body.is_form else body.json(requests.JsonSearch)
    found = search.search(
        service, gallery, _probe(service, gallery, vars(asked), body), asked.query()
    )
    shown = (match["tracklet_id"] for match in found.matches)
    probe = getattr(asked, "tracklet_id", None)
    service.audit.note(actor.did("search", name, *shown, probe=probe, decision=found.decision))
    return responses.Matches.model_validate(found)


@router.post(
    "/verify",
    openapi_extra=takes(
        requests.JsonPair, requests.PicturePair, ONE_PERSON, parts=("files", "other_files")
    ),
)
def verify_pair(
    service: ServiceDep, actor: ActorDep, name: str, body: BodyDep
) -> responses.Comparison:
    """Whether two probes, each stored or uploaded, show one person."""
    gallery = galleries.get(service, name)
    asked = (
        body.fields_as(requests.PicturePair, "other_files")
        if body.is_form
        else body.json(requests.JsonPair)
    )
    one = _probe(service, gallery, vars(asked), body)
    other = _probe(service, gallery, vars(asked), body, prefix="other_")
    found = search.verify(service, gallery, one, other, asked.distance)
    stored = filter(None, (asked.tracklet_id, asked.other_tracklet_id))
    service.audit.note(actor.did("search", name, *stored, decision=found.decision))
    return responses.Comparison.model_validate(found)


def _probe(
    service: Service, gallery: Gallery, fields: dict[str, Any], body: Body, prefix: str = ""
) -> probes.Probe:
    names = ("tracklet_id", "vectors", "fps", "camera")
    tracklet_id, vectors, fps, camera = (fields.get(prefix + name) for name in names)
    files = with_boxes(body.files(f"{prefix}files"), fields.get(f"{prefix}box", []), f"{prefix}box")
    if bool(files) + (tracklet_id is not None) + (vectors is not None) != 1:
        detail = (
            f"give the probe as just one of {prefix}files, {prefix}tracklet_id and {prefix}vectors"
        )
        raise InvalidInputError("invalid_field", detail)
    if files:
        return probes.from_pictures(service, gallery, files, fps, camera)
    if tracklet_id:
        return probes.from_tracklet(service, gallery, tracklet_id)
    return probes.from_vectors(gallery, vectors)
