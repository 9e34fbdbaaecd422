"""Reading, relabelling and erasing tracklets."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import BodyDep
from resight.api.dependencies import Paging, ServiceDep
from resight.api.fields import Label
from resight.api.openapi import takes
from resight.services import tracklets

router = APIRouter(prefix="/galleries/{name}/tracklets", tags=["tracklets"])


class Listing(Paging):
    identity: Label | None = None
    camera: Label | None = None


@router.get("", response_model=responses.Page[responses.Tracklet])
def list_tracklets(
    service: ServiceDep, actor: ActorDep, name: str, listing: Annotated[Listing, Query()]
) -> Any:
    """In order of enrolment."""
    after, limit = listing.number(), listing.limit + 1
    found = tracklets.page(service, name, after, limit, listing.identity, listing.camera)
    service.audit.note(actor.did("view", name, *(one.id for one in found[: listing.limit])))
    return listing.page(found, lambda one: one.key)


@router.get("/{tracklet_id}", response_model=responses.Tracklet)
def get_tracklet(service: ServiceDep, actor: ActorDep, name: str, tracklet_id: str) -> Any:
    found = tracklets.get(service, name, tracklet_id)
    service.audit.note(actor.did("view", name, tracklet_id))
    return found


@router.get(
    "/{tracklet_id}/frames/{number}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_frame(
    service: ServiceDep,
    actor: ActorDep,
    name: str,
    tracklet_id: str,
    number: Annotated[int, Path(ge=0, lt=2**31)],
) -> Response:
    """The kept copy of one of the frames in the tracklet's `selection`."""
    jpeg = tracklets.frame(service, name, tracklet_id, number)
    service.audit.note(actor.did("view", name, tracklet_id, frame=number))
    return Response(jpeg, media_type="image/jpeg")


@router.get("/{tracklet_id}/flow", response_model=responses.Flow)
def get_flow(service: ServiceDep, actor: ActorDep, name: str, tracklet_id: str) -> Any:
    """The flow energy of the legs, in which its walking cycles were found."""
    stretches = tracklets.flow(service, name, tracklet_id)
    service.audit.note(actor.did("view", name, tracklet_id))
    return {"stretches": stretches}


@router.patch(
    "/{tracklet_id}", response_model=responses.Tracklet, openapi_extra=takes(requests.Relabelling)
)
def relabel_tracklet(
    service: ServiceDep, actor: ActorDep, name: str, tracklet_id: str, body: BodyDep
) -> Any:
    labels = body.json(requests.Relabelling).model_dump(exclude_unset=True)
    return tracklets.relabel(service, actor, name, tracklet_id, labels)


@router.delete("/{tracklet_id}", status_code=204)
def erase_tracklet(service: ServiceDep, actor: ActorDep, name: str, tracklet_id: str) -> None:
    """Its id stays reserved, so that a late retry of the enrolment cannot bring it back."""
    tracklets.erase(service, actor, name, tracklet_id)
