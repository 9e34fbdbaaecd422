"""API keys."""

from typing import Any

from fastapi import APIRouter

from resight.api import requests, responses
from resight.api.access import ActorDep
from resight.api.bodies import BodyDep
from resight.api.dependencies import PagingDep, ServiceDep
from resight.api.openapi import takes
from resight.services import keys

router = APIRouter(prefix="/keys", tags=["keys"])


@router.post(
    "", status_code=201, response_model=responses.NewKey, openapi_extra=takes(requests.NewKey)
)
def create_key(service: ServiceDep, actor: ActorDep, body: BodyDep) -> Any:
    """The answer's `key` is shown only this once."""
    key, secret = keys.create(service, actor, **dict(body.json(requests.NewKey)))
    return vars(key) | {"key": secret}


@router.get("", response_model=responses.Page[responses.Key])
def list_keys(service: ServiceDep, paging: PagingDep) -> Any:
    return paging.page(
        keys.page(service, paging.after_name(), paging.limit + 1), lambda one: one.id
    )


@router.get("/me", response_model=responses.Key)
async def get_own_key(actor: ActorDep) -> Any:
    return actor.key


@router.delete("/{key_id}", status_code=204)
def revoke_key(service: ServiceDep, actor: ActorDep, key_id: str) -> None:
    keys.revoke(service, actor, key_id)
