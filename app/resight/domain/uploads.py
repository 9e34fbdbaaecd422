"""A file as a client sent it."""

import re
from dataclasses import dataclass, field

from resight.domain.errors import InvalidInputError

_LEAVES_FOLDER = re.compile(r"^([/\\]|[A-Za-z]:[/\\])|(^|[/\\])\.\.([/\\]|$)")


@dataclass(frozen=True)
class Upload:
    name: str
    """For messages only: it is never opened, and says nothing about the content's type."""
    content: bytes = field(repr=False)


def check_file_name(name: str, shown_as: str | None = None) -> None:
    if _LEAVES_FOLDER.search(name):
        detail = f"{shown_as or name}: a file's name must not be an absolute path or hold '..'"
        raise InvalidInputError("path_in_name", detail)
