"""What every method of the client shares: paths, JSON, forms and pages."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from resight.client.connection import Connection, unexpected
from resight.client.pictures import is_array
from resight.client.results import Result
from resight.domain import limits
from resight.domain.errors import InvalidInputError, ResightError

Kind = TypeVar("Kind", bound=Result)
Time = datetime | str
"""With a UTC offset. As text it is RFC 3339."""


class Calls:
    _connection: Connection

    def _get(self, path: str, **query: Any) -> Any:
        params = {name: _text(value) for name, value in given(query).items()}
        return _body(self._connection.send("GET", path, repeatable=True, params=params))

    def _json(self, method: str, path: str, fields: Mapping[str, Any], *, repeatable: bool) -> Any:
        content, headers = _object(fields), {"Content-Type": "application/json"}
        return _body(
            self._connection.send(
                method, path, repeatable=repeatable, content=content, headers=headers
            )
        )

    def _form(
        self,
        path: str,
        files: Sequence[tuple[str, str, Any]],
        fields: Mapping[str, Any],
        *,
        repeatable: bool = True,
        **sending: Any,
    ) -> Any:
        """Each of `files` is a part's name, a file's name, and bytes or something to read."""
        data = {
            name: list(map(_text, value)) if isinstance(value, list) else _text(value)
            for name, value in given(fields).items()
        }
        # Only the content counts, so a name that is not valid text need not stop the upload.
        parts = [
            (part, (name.encode(errors="replace").decode(), content, "application/octet-stream"))
            for part, name, content in files
        ]
        return _body(
            self._connection.send(
                "POST", path, repeatable=repeatable, files=parts, data=data, **sending
            )
        )

    def _pages(
        self, kind: type[Kind], path: str, limit: int | None, **query: Any
    ) -> Iterator[Kind]:
        """No more is fetched than is wanted, since the audit log records what was shown."""
        cursor, count = None, 0
        while limit is None or count < limit:
            size = limits.PAGE if limit is None else min(limits.PAGE, limit - count)
            page = self._get(path, cursor=cursor, limit=size, **query)
            yield from map(kind.model_validate, page["items"])
            cursor, count = page["next_cursor"], count + len(page["items"])
            if cursor is None:
                return


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def gallery_path(gallery: str) -> str:
    return f"/v1/galleries/{segment('gallery', gallery)}"


def tracklet_path(gallery: str, tracklet_id: str) -> str:
    return f"{gallery_path(gallery)}/tracklets/{segment('tracklet', tracklet_id)}"


def segment(what: str, name: str, *, slashes: bool = False) -> str:
    """A server reads even an escaped slash as a step down, to some other call."""
    text = _text(name)
    if not text or ("/" in text and not slashes):
        raise InvalidInputError("invalid_field", f"{what}: none can be named {text!r}")
    return quote(text, safe="").replace(".", "%2E")  # or ".." would be a step up


def _body(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise ResightError("unexpected_answer", unexpected(response)) from None


def _object(fields: Mapping[str, Any]) -> str:
    members = (f"{_dumps(name)}:{_member(value)}" for name, value in fields.items())
    return f"{{{','.join(members)}}}"


def _member(value: Any) -> str:
    """Pydantic writes floats several times as fast as `json`, but is too lenient for the rest."""
    is_vectors = is_array(value) and value.dtype.char in "efd"
    return to_json(value.tolist()).decode() if is_vectors else _dumps(value)


def _dumps(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise InvalidInputError("invalid_field", f"a {type(value).__name__} cannot be sent as JSON")


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return _dumps(dict(value))
    text = value.isoformat() if isinstance(value, datetime) else str(value)
    if text.encode(errors="replace").decode() != text:
        raise InvalidInputError("invalid_text", f"{text!r} is not valid Unicode text")
    return text
