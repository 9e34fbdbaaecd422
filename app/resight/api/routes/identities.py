"""Listing, renaming, merging and erasing identities. A name may hold slashes."""

from typing import Any

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import BodyDep
from resight.api.dependencies import PagingDep, ServiceDep
from resight.api.openapi import takes
from resight.services import identities

router = APIRouter(prefix="/galleries/{name}/identities", tags=["identities"])


@router.get("", response_model=responses.Page[responses.Identity])
def list_identities(service: ServiceDep, actor: ActorDep, name: str, paging: PagingDep) -> Any:
    """In order of name."""
    found = identities.page(service, name, paging.after_name(), paging.limit + 1)
    service.audit.note(actor.did("view", name))
    return paging.page(found, lambda one: one.name)


@router.post("/merge", response_model=responses.Identity, openapi_extra=takes(requests.Merging))
def merge_identities(service: ServiceDep, actor: ActorDep, name: str, body: BodyDep) -> Any:
    merging = body.json(requests.Merging)
    return identities.merge(service, actor, name, merging.identities, merging.into)


@router.get("/{identity:path}", response_model=responses.Identity)
def get_identity(service: ServiceDep, actor: ActorDep, name: str, identity: str) -> Any:
    found = identities.get(service, name, identity)
    service.audit.note(actor.did("view", name))
    return found


@router.patch(
    "/{identity:path}", response_model=responses.Identity, openapi_extra=takes(requests.Renaming)
)
def rename_identity(
    service: ServiceDep, actor: ActorDep, name: str, identity: str, body: BodyDep
) -> Any:
    """A name that is taken gets 409, so that two people are never merged by a slip."""
    return identities.rename(service, actor, name, identity, body.json(requests.Renaming).name)


@router.delete("/{identity:path}", status_code=204)
def erase_identity(service: ServiceDep, actor: ActorDep, name: str, identity: str) -> None:
    """Erase every tracklet that bears the name."""
    identities.erase(service, actor, name, identity)
