"""What routes ask for: the service, and a place in a list."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request
from pydantic import Field

from resight.api import fields
from resight.domain import limits
from resight.domain.errors import InvalidInputError
from resight.services.service import Service

Item = TypeVar("Item")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]


class Paging(fields.Request):
    cursor: str = Field("", description="The last page's `next_cursor`.")
    limit: int = Field(100, ge=1, le=limits.PAGE)

    def after_name(self) -> str:
        try:
            place = base64.b64decode(self.cursor, b"-_", validate=True).decode()
        except ValueError:
            raise _bad_cursor() from None
        if "\0" in place:
            raise _bad_cursor()
        return place

    def number(self, first: int = 0) -> int:
        place = self.after_name() or str(first)
        if not re.fullmatch("[0-9]{1,18}", place):
            raise _bad_cursor()
        return int(place)

    def below(self) -> int:
        """For a list that runs from the newest down."""
        return self.number(10**18 - 1)

    def page(self, fetched: Sequence[Item], place: Callable[[Item], object]) -> dict[str, Any]:
        """`fetched` holds one more than the limit if there is another page."""
        items, cursor = fetched[: self.limit], None
        if len(fetched) > self.limit:
            cursor = base64.urlsafe_b64encode(str(place(items[-1])).encode()).decode()
        return {"items": items, "next_cursor": cursor}


def _bad_cursor() -> InvalidInputError:
    return InvalidInputError("bad_cursor", "cursor: not one that this list gave")


PagingDep = Annotated[Paging, Query()]
