"""Request bodies: read after the key is checked, within limits, and never written to disk."""

import codecs
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, get_origin

from fastapi import Depends, Request
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from resight.api.problems import invalid
from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError, UnavailableError
from resight.domain.uploads import Upload, check_file_name

Model = TypeVar("Model", bound=BaseModel)

SMALL_BYTES = limits.MIB
"""A request this small is served however much the others hold."""


@dataclass
class Body:
    is_form: bool
    content: bytearray = field(default_factory=bytearray)
    fields: list[tuple[str, bytes]] = field(default_factory=list)
    files: list[Upload] = field(default_factory=list)
    other_files: list[Upload] = field(default_factory=list)
    """A second probe's."""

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
        if self.other_files:
            raise InvalidInputError("invalid_field", "other_files: there is no such field")
        if not self.files:
            detail = "files: send at least one file in a multipart/form-data part of this name"
            raise InvalidInputError("no_files", detail)
        if len(self.files) > most_files:
            detail = f"files: {len(self.files):,} is over this call's limit of {most_files:,}"
            raise TooLargeError("too_many_files", detail)
        return self.fields_as(model)

    def fields_as(self, model: type[Model]) -> Model:
        """A blank field is absent, since that is what a browser sends for one."""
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


class _Form:
    def __init__(self, body: Body, boundary: str) -> None:
        self._body, self._parser = body, PushMultipartParser(boundary)
        self._name, self._chunks = "", list[bytes]()
        self._file_name: str | None = None

    def feed(self, chunk: bytes) -> None:
        for event in self._parser.parse(chunk):
            if isinstance(event, MultipartSegment):
                self._name, self._file_name, self._chunks = event.name or "", event.filename, []
            elif event:
                self._chunks.append(event)
            else:
                self._end_part(b"".join(self._chunks))

    def _end_part(self, content: bytes) -> None:
        body = self._body
        files = {"files": body.files, "other_files": body.other_files}.get(self._name)
        if files is not None:
            if content or self._file_name:  # a file field that was left blank has neither
                files.append(Upload(name := self._file_name or f"file {len(files)}", content))
                check_file_name(name)
            if len(files) > limits.FRAMES:
                detail = f"{self._name}: over the limit of {limits.FRAMES:,} frames"
                raise TooLargeError("too_many_frames", detail)
        elif self._file_name and self._name != "metadata":
            detail = f"{self._name}: {self._file_name} must be sent in a part named 'files'"
            raise InvalidInputError("invalid_field", detail)
        else:
            body.fields.append((self._name, content))
            if len(content) > SMALL_BYTES or len(body.fields) > limits.FORM_FIELDS:
                raise TooLargeError(
                    "form_too_large", f"{self._name}: too long, or one field too many"
                )


async def _read(request: Request) -> AsyncIterator[Body]:
    kind, options = parse_options_header(request.headers.get("content-type", ""))
    body = Body(is_form=kind == "multipart/form-data")
    most = limits.REQUEST_BYTES if body.is_form else limits.JSON_BYTES
    too_large = TooLargeError(
        "request_too_large", f"the body is over the limit of {most // limits.MIB:,} MiB"
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    state, held = request.app.state, 0
    try:
        try:
            feed = (
                _Form(body, options.get("boundary", "")).feed
                if body.is_form
                else body.content.extend
            )
            async for chunk in request.stream():  # it ends with an empty chunk, which closes a form
                held += len(chunk)
                state.held_bytes += len(chunk)
                if held > most:
                    raise too_large
                if held > SMALL_BYTES and state.held_bytes > limits.HELD_BYTES:
                    raise UnavailableError(
                        "overloaded", "too many large uploads at once; try again"
                    )
                feed(chunk)
        except (MultipartError, ClientDisconnect) as error:
            cause = (
                "a name in it is not UTF-8"
                if isinstance(error.__cause__ or error.__context__, UnicodeError)
                else error
            )
            raise InvalidInputError(
                "bad_form", f"the form is malformed or cut short: {cause}"
            ) from None
        yield body
    finally:
        state.held_bytes -= held


BodyDep = Annotated[Body, Depends(_read)]
