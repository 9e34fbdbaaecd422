"""Searching."""

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.bodies import BodyDep
from resight.api.dependencies import ServiceDep
from resight.api.openapi import takes
from resight.api.routes.enrol import ONE_PERSON
from resight.services import galleries, search

router = APIRouter(prefix="/galleries/{name}", tags=["searching"])


@router.post(
    "/search", openapi_extra=takes(requests.JsonSearch, requests.PictureSearch, ONE_PERSON)
)
def search_gallery(service: ServiceDep, name: str, body: BodyDep) -> responses.Matches:
    """Rank the gallery against a probe, which is not stored. Filters come before the cut."""
    gallery = galleries.get(service, name)
    if body.is_form:
        form = body.form(requests.PictureSearch)
        found = search.with_pictures(service, gallery, body.files, form.fps, form.query())
    elif (asked := body.json(requests.JsonSearch)).tracklet_id:
        found = search.with_tracklet(service, gallery, asked.tracklet_id, asked.query())
    else:
        found = search.with_vectors(service, gallery, asked.vectors, asked.query())
    matches = [
        responses.Match(tracklet_id=tracklet.id, distance=distance, **vars(tracklet))
        for tracklet, distance in found.matches
    ]
    return responses.Matches(generation=found.generation, matches=matches)
