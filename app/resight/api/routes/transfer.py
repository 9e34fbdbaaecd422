"""Exporting and importing galleries."""

import os
from collections.abc import Iterator
from typing import IO, Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from resight.api import fields, responses
from resight.api.access import ActorDep
from resight.api.bodies import LargeBodyDep
from resight.api.dependencies import ServiceDep
from resight.api.openapi import takes
from resight.services import transfer

router = APIRouter(prefix="/galleries/{name}", tags=["galleries"])


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}}}},
)
def export_gallery(service: ServiceDep, actor: ActorDep, name: str) -> StreamingResponse:
    """One file with all that the gallery holds and has learned, and its model."""
    file = transfer.export(service, actor, name)
    length = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(_chunks(file), headers=length, media_type="application/zip")


@router.post(
    "/import",
    status_code=201,
    response_model=responses.Gallery,
    openapi_extra=takes(form=fields.Request, files="One export, or a backup with this gallery."),
)
def import_gallery(
    service: ServiceDep, actor: ActorDep, name: fields.GalleryName, body: LargeBodyDep
) -> Any:
    """Make a new gallery of this name."""
    body.fields_as(fields.Request)
    return transfer.import_(service, actor, name, body.large_file())


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk
