"""Exporting a gallery, and importing one."""

import contextlib
import tempfile
from pathlib import Path
from typing import IO

from resight.domain.access import Actor
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery
from resight.domain.settings import Settings
from resight.domain.uploads import Spooled
from resight.services.service import Service
from resight.store import audit, copying, erasing, galleries
from resight.store.archive import opened_archive, write_archive
from resight.store.blobs import disk_errors

SCRATCH = "scratch"


def export(service: Service, actor: Actor, name: str) -> IO[bytes]:
    """Return a file that is gone once it is closed."""
    with contextlib.ExitStack() as on_failure, disk_errors():
        scratch = scratch_folder(service.settings)
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=scratch))
        with service.database.reading() as connection:
            gallery = galleries.named(connection, name)
            write_archive(connection, service.library, gallery, scratch, file)
        with service.database.writing() as connection:
            audit.add(connection, actor.did("export", name, count=gallery.tracklets))
        file.seek(0)
        on_failure.pop_all()
    return file


def import_(service: Service, actor: Actor, name: str, upload: Spooled) -> Gallery:
    """All or nothing. What its original, or another copy of that, has erased here stays erased."""
    with service.database.reading() as connection:
        galleries.require_free(connection, name)
    with opened_archive(upload.name, upload.file, scratch_folder(service.settings)) as archive:
        named = [one for one in archive.galleries if one.name == name]
        if len(chosen := named or archive.galleries) != 1:
            held = ", ".join(one.name for one in archive.galleries) or "no gallery"
            detail = f"{upload.name} holds {held}: import one under its own name"
            raise InvalidInputError("bad_archive", detail)
        for bundle in archive.models:
            service.library.install(bundle, imported=True)
        with service.database.writing(alone=True) as connection:
            copy = copying.copy_gallery(archive.connection, chosen[0], connection, as_new=name)
            erasing.erase_again(connection, copy)
            copy = galleries.refreshed(connection, copy)
            audit.add(connection, actor.did("import", name, count=copy.tracklets))
    service.indexes.current(copy)
    return copy


def scratch_folder(settings: Settings) -> Path:
    """Upkeep clears what a crash leaves here."""
    with disk_errors():
        (folder := settings.data_dir / SCRATCH).mkdir(0o700, parents=True, exist_ok=True)
    return folder
