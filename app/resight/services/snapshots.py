"""Keeping a snapshot of each large gallery's index in the data folder, and starting from them."""

import contextlib
import logging
import shutil
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from resight.domain.errors import UnavailableError
from resight.domain.records import Gallery
from resight.index.set_index import SetIndex
from resight.index.snapshot import Snapshot
from resight.services.indexes import Indexes, Live
from resight.store import tracklets
from resight.store.blobs import require_room
from resight.store.database import Connection, Database

log = logging.getLogger(__name__)

FOLDER = "indexes"
FEWEST_TRACKLETS = 1_000
"""A smaller gallery is read from the database in a moment."""
ROUND_SECONDS = 1
RETRY_SECONDS = 600
_RELEASE = version("resight")


class Snapshots:
    """It loads the indexes, and then follows them until it is closed."""

    def __init__(self, data_dir: Path, database: Database, indexes: Indexes) -> None:
        self._folder, self._database, self._indexes = data_dir / FOLDER, database, indexes
        self._held: dict[str, Snapshot] = {}
        self._retry_at: dict[str, float] = {}
        self._closed = threading.Event()
        self._lock = FileLock(data_dir / f"{FOLDER}.lock", blocking=False, thread_local=False)
        self._thread = threading.Thread(target=self._follow, name="snapshots", daemon=True)
        if not self._own_the_folder():
            log.warning("%s is read-only or another server's, so this start is slow", self._folder)
        indexes.load_all(self._restored if self._lock.is_locked else None)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._lock.release()

    def behind(self) -> int:
        """How many galleries' snapshots lack something that their indexes have."""
        wanted, held = self._wanted(), self._held.copy()
        return sum(
            name not in held or not held[name].is_level(live.index, live.rows)
            for name, live in wanted.items()
        )

    def _own_the_folder(self) -> bool:
        """It is tried each round, since the snapshots of a replica that stops must be scrubbed."""
        if not self._lock.is_locked:
            with contextlib.suppress(OSError):
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                self._lock.acquire()
        return self._lock.is_locked

    def _restored(self, connection: Connection, gallery: Gallery) -> tuple[SetIndex, int] | None:
        """The saved index and the revision that it had reached, if it is of this database."""
        if not (folder := self._folder / _name(gallery)).joinpath("state.json").exists():
            return None
        try:
            snapshot = Snapshot.load(folder, gallery.dimensions)
            revision, key, enrolled_at = snapshot.mark
        except Exception as error:
            log.warning("an index snapshot is damaged, so the database is read: %r", error)
            return None
        # The database may have been put back to an earlier day, and written to since.
        now = _enrolled_at(connection, key)
        ahead = revision > gallery.revision or key >= gallery.next_key
        if ahead or (enrolled_at and now and now != enrolled_at):
            return None
        self._held[folder.name] = snapshot
        return snapshot.index, revision

    def _follow(self) -> None:
        closed = done = False
        while not closed:
            closed = self._closed.wait(ROUND_SECONDS if done else 0)
            try:
                done = self._round()
            except Exception:
                log.exception("the index snapshots could not be kept")
                done = True

    def _wanted(self) -> dict[str, Live]:
        return {
            name: live
            for live in self._indexes.every()
            if self._lock.is_locked
            and len(live.rows) >= FEWEST_TRACKLETS
            and self._retry_at.get(name := _name(live.gallery), 0) < time.monotonic()
        }

    def _round(self) -> bool:
        """Return whether each was saved whole."""
        owned, wanted = self._own_the_folder(), self._wanted()
        for live in self._indexes.every():
            if (shortlister := live.index.shortlister) and _name(live.gallery) not in wanted:
                shortlister.drop_unsaved()
        if not owned:
            return True
        self._folder.mkdir(0o700, exist_ok=True)
        for folder in self._folder.iterdir():
            if folder.name not in wanted:
                self._remove(folder.name)
        saved = [self._keep(name, live) for name, live in wanted.items()]
        return all(saved)

    def _keep(self, name: str, live: Live) -> bool:
        try:
            if name not in self._held or self._held[name].index is not live.index:
                self._held[name] = Snapshot(self._folder / name, live.index)
            require_room(self._folder, 0)
            return self._held[name].save(live.rows, self._mark(self._held[name], live.gallery))
        except (OSError, UnavailableError) as error:
            log.warning("an index snapshot is dropped for now: %s", error)
            self._remove(name)  # it could not be scrubbed, and the database needs the room
            self._retry_at[name] = time.monotonic() + RETRY_SECONDS
            return True

    def _mark(self, snapshot: Snapshot, gallery: Gallery) -> Any:
        if snapshot.mark and snapshot.mark[0] == gallery.revision:
            return snapshot.mark
        newest, enrolled_at = gallery.next_key - 1, None
        with contextlib.suppress(UnavailableError), self._database.reading() as connection:
            enrolled_at = _enrolled_at(connection, newest)
        return [gallery.revision, newest, enrolled_at]

    def _remove(self, name: str) -> None:
        self._held.pop(name, None)
        shutil.rmtree(self._folder / name, ignore_errors=True)


def _name(gallery: Gallery) -> str:
    """Another build has other vectors, and another release may index them otherwise."""
    return f"{gallery.id}-{gallery.uid}-{gallery.build}-{_RELEASE}"


def _enrolled_at(connection: Connection, key: int) -> str | None:
    found = tracklets.by_keys(connection, [key])
    return found[0].enrolled_at.isoformat() if found else None
