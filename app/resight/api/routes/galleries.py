"""Galleries."""

from typing import Any

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import BodyDep
from resight.api.dependencies import PagingDep, ServiceDep
from resight.api.openapi import takes
from resight.services import galleries

router = APIRouter(tags=["galleries"])


@router.post(
    "/galleries",
    status_code=201,
    response_model=responses.Gallery,
    openapi_extra=takes(requests.NewGallery),
)
def create_gallery(service: ServiceDep, actor: ActorDep, body: BodyDep) -> Any:
    asked = body.json(requests.NewGallery)
    actor.key.require_gallery(asked.name)
    return galleries.create(service, **dict(asked))


@router.get("/galleries", response_model=responses.Page[responses.Gallery])
def list_galleries(service: ServiceDep, actor: ActorDep, paging: PagingDep) -> Any:
    """Those that the key reaches, in order of name."""
    found = galleries.page(service, paging.after_name(), paging.limit + 1, actor.key.galleries)
    return paging.page(found, lambda one: one.name)


@router.get("/galleries/{name}", response_model=responses.Gallery)
def get_gallery(service: ServiceDep, name: str) -> Any:
    return galleries.get(service, name)


@router.patch(
    "/galleries/{name}",
    response_model=responses.Gallery,
    openapi_extra=takes(requests.GalleryChange),
)
def change_gallery(service: ServiceDep, actor: ActorDep, name: str, body: BodyDep) -> Any:
    return galleries.change(
        service, actor, name, body.json(requests.GalleryChange).model_dump(exclude_unset=True)
    )


@router.delete("/galleries/{name}", status_code=204)
def erase_gallery(service: ServiceDep, actor: ActorDep, name: str) -> None:
    """Erase the gallery with all that it holds and has learned."""
    galleries.erase(service, actor, name)
