"""Blobs in S3, or anything that speaks it. The usual AWS_* variables give the endpoint and keys."""

import contextlib
import io
from collections.abc import Iterator
from datetime import timedelta
from typing import IO, Any

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from resight.domain.errors import UnavailableError
from resight.store.blobs import missing

READ_AHEAD = 4 * 2**20


class Bucket:
    def __init__(self, url: str) -> None:
        with _errors():
            patience = timedelta(seconds=10)
            self._store = S3Store.from_url(
                url, retry_config={"max_retries": 4, "retry_timeout": patience}
            )

    def put(self, name: str, source: IO[bytes]) -> None:
        with _errors():
            obstore.put(self._store, name, source, chunk_size=16 * 2**20, max_concurrency=2)

    def open(self, name: str) -> IO[bytes]:
        with _errors():
            try:
                reader = obstore.open_reader(self._store, name)
            except FileNotFoundError:
                raise missing(name) from None
        return io.BufferedReader(_Object(reader), READ_AHEAD)

    def listing(self, folder: str) -> dict[str, float]:
        with _errors():
            found = obstore.list(self._store, folder).collect()
        return {one["path"]: one["last_modified"].timestamp() for one in found}

    def delete(self, folder: str) -> None:
        if names := list(self.listing(folder)):
            with _errors():
                obstore.delete(self._store, names)


class _Object(io.RawIOBase):
    """obstore's reader as a real file, which decoders and zipfile need."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return int(self._reader.seek(offset, whence))

    def readinto(self, buffer: Any, /) -> int:
        with _errors():
            content = self._reader.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


@contextlib.contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        detail = f"the storage at RESIGHT_STORAGE_URL failed: {str(error).splitlines()[0]}"
        raise UnavailableError("storage_unavailable", detail) from error
