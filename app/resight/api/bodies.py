"""Request bodies: read after the key is checked, and within limits."""

import asyncio
import codecs
import contextlib
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import IO, Annotated, Any, TypeVar, get_origin

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from multipart import MultipartError, parse_options_header
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from resight.api.dependencies import ServiceDep
from resight.api.forms import FormReader, Parts
from resight.api.problems import invalid
from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError, UnavailableError
from resight.domain.uploads import Spooled, Upload
from resight.store.blobs import disk_errors, require_room

Model = TypeVar("Model", bound=BaseModel)

SMALL_BYTES = limits.MIB
"""A request this small is served however much the others hold."""
SILENT_SECONDS = 60
JSON_GROWTH = 12
"""Numbers take this many times the room once they are parsed."""


@dataclass
class Body(Parts):
    is_form: bool = False
    content: bytearray = field(default_factory=bytearray)

    def files(self, part: str = "files") -> list[Upload]:
        return self.uploads.get(part, [])

    def large_file(self) -> Spooled:
        if not self.spooled:
            raise _no_files()
        return self.spooled

    def json(self, model: type[Model]) -> Model:
        if self.is_form:
            raise InvalidInputError("wrong_content_type", "this call takes JSON, not a form")
        if len(self.content) > SMALL_BYTES and "vectors" not in model.model_fields:
            raise TooLargeError("request_too_large", "the body is over this call's limit of 1 MiB")
        try:
            return model.model_validate_json(self.content.removeprefix(codecs.BOM_UTF8) or b"{}")
        except ValidationError as error:
            raise invalid(error.errors()) from None

    def form(self, model: type[Model], most_files: int = limits.FRAMES) -> Model:
        """Return the fields of a form that must have one set of files."""
        if not (count := len(self.files())):
            raise _no_files()
        if count > most_files:
            detail = f"files: {count:,} is over this call's limit of {most_files:,}"
            raise TooLargeError("too_many_files", detail)
        return self.fields_as(model)

    def fields_as(self, model: type[Model], *other_parts: str) -> Model:
        """A blank field is absent, since that is what a browser sends for one."""
        if unknown := self.uploads.keys() - {"files", *other_parts}:
            raise InvalidInputError("invalid_field", f"{min(unknown)}: there is no such field")
        values: dict[str, Any] = {}
        for name, content in self.fields:
            known = model.model_fields.get(name)
            if known and not content:
                continue
            try:
                value = from_json(content) if name == "metadata" else content.decode()
            except ValueError as error:
                kind = "JSON" if name == "metadata" else "UTF-8 text"
                raise InvalidInputError("invalid_field", f"{name}: not {kind} ({error})") from None
            if known and get_origin(known.annotation) is list:
                values.setdefault(name, []).append(value)
            elif values.setdefault(name, value) != value:
                raise InvalidInputError("invalid_field", f"{name}: given twice, differently")
        return validated(model, values)


def validated(model: type[Model], values: dict[str, Any], source: str | None = None) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid(error.errors(), source) from None


def _no_files() -> InvalidInputError:
    detail = "files: send at least one file in a multipart/form-data part of this name"
    return InvalidInputError("no_files", detail)


async def _held(request: Request) -> AsyncIterator[Body]:
    """Pictures are never written to disk on their way in."""
    async with read_body(request, None) as body:
        yield body


async def _spooled(request: Request, service: ServiceDep) -> AsyncIterator[Body]:
    """Footage and archives go to a file with no name, which not even a crash leaves behind."""
    with disk_errors(), tempfile.TemporaryFile(dir=service.settings.data_dir) as spool:
        async with read_body(request, spool) as body:
            yield body


@contextlib.asynccontextmanager
async def read_body(request: Request, spool: IO[bytes] | None) -> AsyncIterator[Body]:
    kind, options = parse_options_header(request.headers.get("content-type", ""))
    body = Body(is_form=kind == "multipart/form-data")
    most_held = limits.REQUEST_BYTES if body.is_form else limits.JSON_BYTES
    most = limits.SPOOLED_BYTES if spool and body.is_form else most_held
    _check_size(int(request.headers.get("content-length", 0)), most)
    state, received, held = request.app.state, 0, 0
    try:
        with state.service.metrics.stage("upload"), _form_errors():
            reader = FormReader(body, options.get("boundary", ""), spool) if body.is_form else None
            async for chunk in _chunks(request):  # they end with an empty one, which closes a form
                if reader and spool:
                    await run_in_threadpool(reader.feed, chunk)
                    require_room(state.service.settings.data_dir, received)  # for its copy
                else:
                    (reader.feed if reader else body.content.extend)(chunk)
                received += len(chunk)
                more = (received - reader.spilled if reader else JSON_GROWTH * received) - held
                held, state.held_bytes = held + more, state.held_bytes + more
                _check_size(received, most)
                _check_size(received - (reader.spilled if reader else 0), most_held)
                if received > SMALL_BYTES and state.held_bytes > limits.HELD_BYTES:
                    detail = "too many large uploads at once; try again"
                    raise UnavailableError("overloaded", detail)
        yield body
    finally:
        state.held_bytes -= held


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    """A client that falls silent must not keep its memory and its place for ever."""
    stream = request.stream()
    while True:
        async with asyncio.timeout(SILENT_SECONDS):
            chunk = await anext(stream, None)
        if chunk is None:
            return
        yield chunk


def _check_size(size: int, most: int) -> None:
    if size > most:
        detail = f"the body is over the limit of {most // limits.MIB:,} MiB"
        raise TooLargeError("request_too_large", detail)


@contextlib.contextmanager
def _form_errors() -> Iterator[None]:
    try:
        yield
    except (MultipartError, ClientDisconnect, TimeoutError) as error:
        not_text = isinstance(error.__cause__ or error.__context__, UnicodeError)
        cause = "a name in it is not UTF-8" if not_text else str(error) or "the client fell silent"
        detail = f"the form is malformed or cut short: {cause}"
        raise InvalidInputError("bad_form", detail) from None


BodyDep = Annotated[Body, Depends(_held)]
LargeBodyDep = Annotated[Body, Depends(_spooled)]
