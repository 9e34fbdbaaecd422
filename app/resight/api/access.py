"""Who may call what. The application does not start with a route that is missing here."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from resight.api.dependencies import ServiceDep
from resight.domain.access import Actor, Key, Role
from resight.domain.errors import ForbiddenError, InvalidInputError, UnauthorizedError
from resight.domain.logs import request_id
from resight.services import keys


@dataclass(frozen=True)
class Rule:
    roles: tuple[Role, ...] = ()
    """Any one of these will do, and so will admin."""
    whole_site: bool = False
    """Whether it is closed to keys that reach only some galleries."""

    def __str__(self) -> str:
        roles = " or ".join((*self.roles, "admin"))
        return f"a key with the role {roles}" + ", for every gallery" * self.whole_site


_OPERATIONS = {
    Rule(("enrol", "search", "metrics")): "get_own_key",
    Rule(("enrol", "search")): "list_galleries get_gallery list_models list_jobs get_job",
    Rule(("search",)): """search_gallery verify_pair list_tracklets get_tracklet get_frame
        get_flow list_identities get_identity""",
    Rule(("enrol",)): """enrol_tracklet enrol_images enrol_vectors enrol_video extend_tracklet
        relabel_tracklet rename_identity merge_identities cancel_job""",
    Rule(): """create_gallery change_gallery erase_gallery erase_tracklet erase_identity
        adapt_gallery rebuild_gallery roll_gallery_back export_gallery read_audit""",
    # An import can install a model, which every gallery may then use.
    Rule(whole_site=True): "create_key list_keys revoke_key import_gallery",
    Rule(("metrics",), whole_site=True): "read_metrics",
}
RULES = {name: rule for rule, names in _OPERATIONS.items() for name in names.split()}

BEARER = HTTPBearer(auto_error=False)
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]


async def admit(request: Request, service: ServiceDep, credentials: _Credentials) -> Actor:
    """Runs before any of the body is read."""
    if credentials is None:
        raise UnauthorizedError("unauthorized", "send the API key as 'Authorization: Bearer KEY'")
    secret, route = credentials.credentials, request.scope["route"]
    key = keys.known(service, secret) or await run_in_threadpool(keys.stored, service, secret)
    request.state.key_id = key.id
    actor, gallery = Actor(key, route.name, request_id.get()), request.path_params.get("name")
    if any("\0" in text for text in request.path_params.values()):
        raise InvalidInputError("invalid_field", "the path holds a null character")
    # Paths are routed once unescaped, so a slash in a name could reach another call altogether.
    escaped_slashes = request.scope["raw_path"].upper().count(b"%2F")
    if escaped_slashes > request.path_params.get("identity", "").count("/"):
        raise InvalidInputError("invalid_field", "only an identity's name can hold a slash")
    try:
        _authorise(key, RULES[route.name], gallery)
    except ForbiddenError:
        service.audit.note(actor.did("denied", gallery and gallery[:64]))
        raise
    # A filter in the wrong place must not be ignored in silence.
    if request.scope["query_string"] and not route.dependant.query_params:
        names = ", ".join(request.query_params)
        raise InvalidInputError("invalid_field", f"{names}: this call takes no query parameters")
    return actor


def _authorise(key: Key, rule: Rule, gallery: str | None) -> None:
    if not key.has(*rule.roles) or (rule.whole_site and key.galleries is not None):
        raise ForbiddenError("forbidden", f"this call needs {rule}")
    if gallery is not None:
        key.require_gallery(gallery)


ActorDep = Annotated[Actor, Depends(admit)]
