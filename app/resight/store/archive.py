"""Backups and exports: a zip of a SQLite database and the models that its galleries rest on.

The database has the usual schema, so the usual migrations open an archive of any earlier release.
"""

import contextlib
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sqlalchemy.exc import StatementError

from resight.bundles.bundle import MANIFEST, Bundle
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery
from resight.store import copying, galleries
from resight.store.blobs import disk_errors
from resight.store.database import Connection
from resight.store.library import Library
from resight.store.sqlite import Sqlite

DATABASE = "resight.db"


@dataclass(frozen=True)
class Archive:
    connection: Connection
    galleries: list[Gallery]
    models: list[Bundle]


def write_archive(
    source: Connection, library: Library, only: Gallery | None, scratch: Path, target: IO[bytes]
) -> None:
    """Write one gallery or, for None, the whole site. `scratch` needs room for the database."""
    chosen = [only] if only else galleries.page(source)
    with disk_errors(), tempfile.TemporaryDirectory(dir=scratch) as folder:
        with contextlib.closing(Sqlite(Path(folder, DATABASE))) as copy:
            copy.migrate()
            with copy.writing() as connection:
                for gallery in chosen:
                    copying.copy_gallery(source, gallery, connection)
                if not only:
                    copying.copy_site(source, connection)
        models = {make.model for one in chosen for make in one.makes if make.model}
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            archive.write(Path(folder, DATABASE), DATABASE)
            for bundle in (Bundle.open(library.folder_of(model)) for model in sorted(models)):
                place = f"models/{bundle.folder.name}"
                archive.write(bundle.folder / MANIFEST, f"{place}/{MANIFEST}")
                for name in bundle.manifest.files:
                    archive.writestr(f"{place}/{name}", bundle.read(name))


@contextlib.contextmanager
def opened_archive(name: str, source: IO[bytes], scratch: Path) -> Iterator[Archive]:
    with disk_errors(), tempfile.TemporaryDirectory(dir=scratch) as folder:
        _unpack(name, source, Path(folder))
        models = [Bundle.open(path) for path in Path(folder).glob("models/*")]
        with contextlib.closing(Sqlite(Path(folder, DATABASE), name)) as database:
            database.migrate()
            try:
                with database.reading() as connection:
                    found = galleries.page(connection)
                    if not all(copying.is_sound(connection, gallery) for gallery in found):
                        raise _bad(name, "its vectors do not match its tracklets")
                    yield Archive(connection, found, models)
            except StatementError as error:
                raise _bad(name, f"its database is damaged ({type(error.orig).__name__})") from None


def _unpack(name: str, source: IO[bytes], folder: Path) -> None:
    room = source.seek(0, 2)
    try:
        with zipfile.ZipFile(source) as archive:
            if DATABASE not in archive.namelist():
                raise _bad(name, f"it holds no {DATABASE}")
            if sum(member.file_size for member in archive.infolist()) > max(4 * room, 2**26):
                raise _bad(name, "it unpacks to far more than its own size")
            with archive.open(DATABASE) as packed, (folder / DATABASE).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 2**20)
            archive.extractall(folder, [n for n in archive.namelist() if n.startswith("models/")])
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        ValueError,
        RuntimeError,
    ) as error:
        raise _bad(name, f"it is damaged, cut short or no zip ({error})") from None


def _bad(name: str, cause: str) -> InvalidInputError:
    return InvalidInputError("bad_archive", f"{name} is not a Resight backup or export: {cause}")
