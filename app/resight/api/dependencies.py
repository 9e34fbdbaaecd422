"""What routes ask for: the service, a valid key, a place in a list."""

import base64
import secrets
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import Field

from resight.api import fields
from resight.domain import limits
from resight.domain.errors import InvalidInputError, UnauthorizedError
from resight.services.service import Service

Item = TypeVar("Item")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def admit(request: Request, service: ServiceDep, credentials: _Credentials) -> None:
    if credentials is None:
        raise UnauthorizedError("unauthorized", "send the API key as 'Authorization: Bearer KEY'")
    if not secrets.compare_digest(credentials.credentials.encode(), service.key):
        raise UnauthorizedError("unauthorized", "the API key is not valid")
    # A filter in the wrong place must not be ignored in silence.
    if request.scope["query_string"] and not request.scope["route"].dependant.query_params:
        names = ", ".join(request.query_params)
        raise InvalidInputError("invalid_field", f"{names}: this call takes no query parameters")


class Paging(fields.Request):
    cursor: str = Field("", description="The last page's `next_cursor`.")
    limit: int = Field(100, ge=1, le=limits.PAGE)

    def after(self, parse: Callable[[str], Item]) -> Item:
        try:
            return parse(base64.b64decode(self.cursor, b"-_", validate=True).decode())
        except ValueError:
            raise InvalidInputError("bad_cursor", "cursor: not one that this list gave") from None

    def page(self, fetched: Sequence[Item], place: Callable[[Item], object]) -> dict[str, Any]:
        """`fetched` holds one more than the limit if there is another page."""
        items, cursor = fetched[: self.limit], None
        if len(fetched) > self.limit:
            cursor = base64.urlsafe_b64encode(str(place(items[-1])).encode()).decode()
        return {"items": items, "next_cursor": cursor}


PagingDep = Annotated[Paging, Query()]
