"""Exporting a gallery, and importing one."""

import contextlib
import tempfile
from pathlib import Path
from typing import IO

from resight.domain.access import Actor
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery
from resight.domain.uploads import Spooled
from resight.services.service import Service
from resight.store import audit, copying, galleries, tracklets
from resight.store.archive import opened_archive, write_archive
from resight.store.blobs import disk_errors

SCRATCH = "scratch"


def export(service: Service, actor: Actor, name: str) -> IO[bytes]:
    """Return a file that is gone once it is closed."""
    with contextlib.ExitStack() as on_failure, disk_errors():
        scratch = _scratch(service)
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
    """All or nothing. What its original here has erased since stays erased."""
    with opened_archive(upload.name, upload.file, _scratch(service)) as archive:
        named = [one for one in archive.galleries if one.name == name]
        if len(chosen := named or archive.galleries) != 1:
            held = ", ".join(one.name for one in archive.galleries) or "no gallery"
            detail = f"{upload.name} holds {held}: import one under its own name"
            raise InvalidInputError("bad_archive", detail)
        for bundle in archive.models:
            service.library.install(bundle, as_newest=False)
        with service.database.writing(erases=True, alone=True) as connection:
            copy = copying.copy_gallery(archive.connection, chosen[0], connection, as_new=name)
            for original in galleries.page(connection):
                if original.uid == chosen[0].uid:
                    erased = tracklets.erased_ids(connection, original)
                    tracklets.erase_again(connection, copy, erased)
            copy = galleries.refreshed(connection, copy)
            audit.add(connection, actor.did("import", name, count=copy.tracklets))
    service.indexes.current(copy)
    return copy


def _scratch(service: Service) -> Path:
    with disk_errors():
        (folder := service.settings.data_dir / SCRATCH).mkdir(0o700, exist_ok=True)
    return folder
