"""A file as a client sent it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import IO

from resight.domain.errors import InvalidInputError

_LEAVES_FOLDER = re.compile(r"^([/\\]|[A-Za-z]:[/\\])|(^|[/\\])\.\.([/\\]|$)")
Box = tuple[float, float, float, float]
"""Left, top, width and height, in pixels of the upright picture."""


@dataclass(frozen=True)
class Upload:
    name: str
    """For messages only: it is never opened, and says nothing about the content's type."""
    content: bytes = field(repr=False)
    boxes: tuple[Box, ...] = ()
    """Where people are, if the picture shows more. Each box gives a crop."""


@dataclass(frozen=True)
class Spooled:
    """An upload too large to hold. Its file is gone when the request ends."""

    name: str
    file: IO[bytes]
    sha256: bytes


def pixels_of(box: Box) -> tuple[slice, slice]:
    """The rows and columns that a box covers, for the server and for a client that cuts its own."""
    left, top, width, height = box
    rows = slice(max(0, round(top)), max(0, round(top + height)))
    return rows, slice(max(0, round(left)), max(0, round(left + width)))


def with_boxes(uploads: list[Upload], boxes: Sequence[Box], part: str = "box") -> list[Upload]:
    """One box holds for every file, and one file is cut once for each box."""
    if not boxes:
        return uploads
    if len(uploads) == 1:
        return [replace(uploads[0], boxes=tuple(boxes))]
    if len(boxes) not in (1, len(uploads)) or not uploads:
        detail = f"{part}: {len(boxes)} boxes for {len(uploads)} files; give one, or one for each"
        raise InvalidInputError("invalid_field", detail)
    return [replace(upload, boxes=(boxes[n % len(boxes)],)) for n, upload in enumerate(uploads)]


def check_file_name(name: str, shown_as: str | None = None) -> None:
    if _LEAVES_FOLDER.search(name):
        detail = f"{shown_as or name}: a file's name must not be an absolute path or hold '..'"
        raise InvalidInputError("path_in_name", detail)
