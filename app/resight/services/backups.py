"""Backing a whole site up, and restoring it. Both work on its storage, not through a server."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from resight.domain.access import Actor
from resight.domain.errors import ConflictError
from resight.domain.records import Gallery
from resight.domain.settings import Settings
from resight.services import snapshots
from resight.services.transfer import scratch_folder
from resight.store import audit, copying, erasing, galleries
from resight.store.archive import Archive, opened_archive, write_archive
from resight.store.database import Connection
from resight.store.library import Library
from resight.store.opening import opened


@dataclass
class Restored:
    galleries: list[Gallery] = field(default_factory=list)
    erased_galleries: int = 0
    erased_tracklets: int = 0
    """Both count what the backup holds and the site has erased since."""


def back_up(settings: Settings, path: Path) -> list[Gallery]:
    """One moment of the site, which may be serving meanwhile."""
    if path.exists():
        raise ConflictError("file_exists", f"{path} already exists: choose another name")
    with opened(settings, as_guest=True) as database:
        with database.writing() as connection:
            audit.add(connection, Actor.internal("backup").did("export", None))
        (partial := path.with_name(f"{path.name}.partial")).touch(0o600)
        try:
            with database.reading() as connection, partial.open("wb") as file:
                held, scratch = galleries.page(connection), scratch_folder(settings)
                write_archive(connection, Library.of(settings), None, scratch, file)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return held


def restore(settings: Settings, path: Path, *, replace: bool) -> Restored:
    """All or nothing. Galleries that the backup knows nothing of are left as they are."""
    with (
        path.open("rb") as file,
        opened(settings) as database,
        opened_archive(str(path), file, scratch_folder(settings)) as archive,
    ):
        for bundle in archive.models:
            Library.of(settings).install(bundle, imported=True)
        with database.writing(alone=True) as connection:
            copying.copy_site(archive.connection, connection)
            for gallery in galleries.page(connection):  # the backup may be the later of the two
                if galleries.was_erased(connection, gallery):
                    galleries.drop(connection, galleries.locked(connection, gallery))
            restored = _restore(archive, connection, replace)
            names = [gallery.name for gallery in restored.galleries]
            audit.add(connection, Actor.internal("restore").did("import", None, galleries=names))
        # They may hold what the backup has just erased, and no server is there to scrub them.
        shutil.rmtree(settings.data_dir / snapshots.FOLDER, ignore_errors=True)
    return restored


def _restore(archive: Archive, target: Connection, replace: bool) -> Restored:
    restored, here = Restored(), {gallery.name: gallery for gallery in galleries.page(target)}
    for gallery in archive.galleries:
        if galleries.was_erased(target, gallery):
            restored.erased_galleries += 1
            continue
        if current := here.get(gallery.name):
            if not replace:
                detail = (
                    f"gallery {gallery.name!r} exists. With --replace the backup's takes its "
                    "place, and what was enrolled since is lost"
                )
                raise ConflictError("gallery_exists", detail)
            galleries.drop(target, galleries.locked(target, current))
        copy = copying.copy_gallery(archive.connection, gallery, target)
        restored.erased_tracklets += erasing.erase_again(target, copy)
        restored.galleries.append(galleries.refreshed(target, copy))
    return restored
