"""Files too large for the database: models, and uploads that wait for a job."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from resight.domain.errors import ConflictError, UnavailableError
from resight.domain.settings import Settings


class Blobs(Protocol):
    """Names are paths with '/', and never hold a user's text."""

    def put(self, name: str, source: IO[bytes]) -> None:
        """Once this returns the whole is stored, and until then none of it shows."""

    def open(self, name: str) -> IO[bytes]: ...

    def listing(self, folder: str) -> dict[str, float]:
        """Everything under `folder`, with when it was written."""

    def delete(self, folder: str) -> None: ...


def open_blobs(settings: Settings) -> Blobs:
    if not settings.storage_url:
        return Folder(settings.data_dir)
    from resight.store.bucket import Bucket

    return Bucket(settings.storage_url)


def require_room(folder: Path, size: int) -> None:
    """An upload must not fill the disk that the database needs, even to erase."""
    total, _, free = shutil.disk_usage(folder)
    if free - size < min(2**30, total // 20):
        raise UnavailableError("storage_unavailable", "the server's disk has no room for this file")


def missing(name: str) -> ConflictError:
    detail = (
        f"{name} is not in the site's storage. Every replica and worker needs the same "
        "RESIGHT_STORAGE_URL, or the same data folder"
    )
    return ConflictError("file_missing", detail)


@contextlib.contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        detail = f"the file could not be written to the server's disk: {error.strerror}"
        raise UnavailableError("storage_unavailable", detail) from error


@dataclass(frozen=True)
class Folder:
    root: Path

    def put(self, name: str, source: IO[bytes]) -> None:
        path = self.root / name
        partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.partial")
        with disk_errors():
            try:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                partial.touch(0o600)
                with partial.open("wb") as file:
                    shutil.copyfileobj(source, file, 2**20)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for folder in Path(name).parents if os.name == "posix" else ():
                handle = os.open(self.root / folder, os.O_RDONLY)  # its new names must last too
                try:
                    os.fsync(handle)
                finally:
                    os.close(handle)

    def open(self, name: str) -> IO[bytes]:
        try:
            return (self.root / name).open("rb")
        except FileNotFoundError:
            raise missing(name) from None

    def listing(self, folder: str) -> dict[str, float]:
        found = {}
        for parent, _, names in os.walk(self.root / folder):
            for path in (Path(parent, name) for name in names):
                with contextlib.suppress(FileNotFoundError):  # deleted meanwhile
                    found[path.relative_to(self.root).as_posix()] = path.stat().st_mtime
        return found

    def delete(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)
