"""Multipart forms, parsed as they arrive."""

import hashlib
from dataclasses import dataclass, field
from typing import IO

from multipart import MultipartSegment, PushMultipartParser

from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Spooled, Upload, check_file_name

FILE_PARTS = ("files", "other_files", "tracks")


@dataclass
class Parts:
    fields: list[tuple[str, bytes]] = field(default_factory=list)
    uploads: dict[str, list[Upload]] = field(default_factory=dict)
    spooled: Spooled | None = None


class FormReader:
    """With a `spool`, the one file of the `files` part is written there, and not held."""

    def __init__(self, parts: Parts, boundary: str, spool: IO[bytes] | None) -> None:
        self._parts, self._parser, self._spool = parts, PushMultipartParser(boundary), spool
        self._name, self._chunks, self._hash = "", list[bytes](), hashlib.sha256()
        self._file_name: str | None = None
        self.spilled = 0

    def feed(self, chunk: bytes) -> None:
        for event in self._parser.parse(chunk):
            if isinstance(event, MultipartSegment):
                self._name, self._file_name, self._chunks = event.name or "", event.filename, []
                check_file_name(self._file_name or "")
            elif self._spool and self._name == "files":
                self._spill(self._spool, event)
            elif event:
                self._chunks.append(bytes(event))  # only bytes are joined without the GIL
            else:
                self._end_part(b"".join(self._chunks))

    def _spill(self, spool: IO[bytes], chunk: bytes | None) -> None:
        if self._parts.spooled:
            raise TooLargeError("too_many_files", "files: this call takes one file")
        if chunk:
            self.spilled += spool.write(chunk)
            self._hash.update(chunk)
        else:
            spool.seek(0)
            self._parts.spooled = Spooled(self._file_name or "file 0", spool, self._hash.digest())

    def _end_part(self, content: bytes) -> None:
        if self._name in FILE_PARTS:
            if content or self._file_name:  # a file field that was left blank has neither
                files = self._parts.uploads.setdefault(self._name, [])
                unnamed = f"file {len(files)}" if self._name == "files" else self._name
                files.append(Upload(self._file_name or unnamed, content))
                if len(files) > limits.FRAMES:
                    detail = f"{self._name}: over the limit of {limits.FRAMES:,} frames"
                    raise TooLargeError("too_many_frames", detail)
        elif self._file_name and self._name != "metadata":
            detail = f"{self._name}: {self._file_name} must be sent in a part named 'files'"
            raise InvalidInputError("invalid_field", detail)
        else:
            self._parts.fields.append((self._name, content))
            if len(content) > limits.MIB or len(self._parts.fields) > limits.FORM_FIELDS:
                detail = f"{self._name}: too long, or one field too many"
                raise TooLargeError("form_too_large", detail)
