"""Files too large to hold, on their way up or down."""

import contextlib
import io
import os
import tempfile
import zipfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import httpx

from resight.client.connection import unexpected
from resight.domain.errors import InvalidInputError, ResightError
from resight.media.paths import frames_in

Transferred = Callable[[int, int], object]
"""Is told the bytes so far and the bytes in all. A retry starts it again from nothing."""


class WatchedFile(io.FileIO):
    def __init__(self, path: Path, progress: Transferred | None) -> None:
        if not path.is_file() and path.exists():
            detail = f"{path}: not a plain file, which a retry would have to read again"
            raise InvalidInputError("not_a_file", detail)
        super().__init__(path)
        self._progress, self._size = progress, path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        if self._progress:
            self._progress(self.tell(), self._size)
        return chunk


class ZippedFrames:
    """A folder's pictures as a stored zip, made as httpx reads it, one picture at a time.

    The same pictures give the same bytes, which is how the server knows a retry.
    """

    def __init__(self, folder: Path, progress: Transferred | None) -> None:
        self._frames, self._progress = frames_in(folder), progress
        self._chunks = self._zip()

    def seek(self, _start: int, /) -> None:
        self.close()
        self._chunks = self._zip()

    def read(self, _size: int = -1, /) -> bytes:
        return next(self._chunks, b"")

    def close(self) -> None:
        self._chunks.close()

    def _zip(self) -> Generator[bytes, None, None]:
        sink, done, total = _Sink(), 0, sum(frame.stat().st_size for frame in self._frames)
        with zipfile.ZipFile(sink, "w") as archive:
            for frame in self._frames:
                name, content = frame.name.encode(errors="replace").decode(), frame.read_bytes()
                archive.writestr(zipfile.ZipInfo(name), content)
                yield sink.take()
                done += len(content)
                if self._progress:
                    self._progress(done, total)
        yield sink.take()


class _Sink(io.RawIOBase):
    """It cannot seek, so a zip never goes back to what has been taken from it."""

    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, chunk: Any, /) -> int:
        self._held += chunk
        return len(chunk)

    def take(self) -> bytes:
        taken, self._held = bytes(self._held), bytearray()
        return taken


@contextlib.contextmanager
def saving(path: Path, progress: Transferred | None) -> Iterator[Callable[[httpx.Response], None]]:
    """Give a reader of answers. `path` appears whole or not at all, and only its owner reads it."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InvalidInputError("not_a_file", f"{path}: name a file, in a folder that exists")

    def save(response: httpx.Response) -> None:
        if response.headers.get("content-type") != "application/zip":
            raise ResightError("unexpected_answer", unexpected(response))
        total = int(response.headers.get("content-length", 0))
        with partial.open("wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                if progress:
                    progress(file.tell(), max(total, file.tell()))
            file.flush()
            os.fsync(file.fileno())

    with tempfile.TemporaryDirectory(prefix=".resight-", dir=path.parent) as folder:
        (partial := Path(folder, "partial")).touch(0o600)
        yield save
        partial.replace(path)
