"""What a service does unasked: retention, and clearing away what nothing needs any more."""

import ctypes
import logging
import platform
import threading
import time
from datetime import UTC, datetime, timedelta

from resight.domain.access import Actor
from resight.domain.errors import NotFoundError, UnavailableError
from resight.domain.records import Gallery
from resight.services.galleries import revising
from resight.services.jobs import UPLOADS, drop_uploads
from resight.services.service import Service
from resight.services.transfer import SCRATCH
from resight.store import audit, erasing, galleries, jobs
from resight.store.blobs import Blobs
from resight.store.database import Connection

log = logging.getLogger(__name__)

ROUND_SECONDS = 2
CLEARING_SECONDS = 60
ERASED_AT_ONCE = 500
JOB_DAYS = 30
UPLOAD_SECONDS = 3_600
"""Files are stored before their job is, so younger ones may be a request's that is under way."""


class Upkeep:
    def __init__(self, service: Service) -> None:
        self._service, self._database = service, service.database
        self._closed = threading.Event()
        # With no other server, anything older than this one is left from a crash.
        self._alone_since = 0 if service.database.shared else time.time()
        self._thread = threading.Thread(target=self._keep_up, name="upkeep", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keep_up(self) -> None:
        clearing_due = time.monotonic()
        while not self._closed.is_set():
            try:
                self._round()
                if time.monotonic() >= clearing_due:
                    clearing_due = time.monotonic() + CLEARING_SECONDS
                    _give_memory_back()
                    self._clear_away()
            except NotFoundError:
                pass  # a gallery was erased meanwhile
            except UnavailableError as error:
                log.warning("upkeep must wait: %s", error)
            except Exception:
                log.exception("upkeep failed")
            self._closed.wait(ROUND_SECONDS)

    def _round(self) -> None:
        loaded = {live.gallery.id for live in self._service.indexes.every()}
        with self._database.reading() as connection:
            every = {gallery.id: gallery for gallery in galleries.page(connection)}
        for gone in loaded - every.keys():
            self._service.indexes.forget(gone)
        for gallery in every.values():
            while gallery.retention_days and not self._closed.is_set() and self._expire(gallery):
                pass
            self._service.indexes.answered(gallery)  # so that no search waits for others' writes

    def _expire(self, gallery: Gallery) -> bool:
        """Erase some of what has outlasted the retention, and return whether there was any."""
        with self._database.reading() as connection:
            if not _expired(connection, galleries.refreshed(connection, gallery), 1):
                return False
        with revising(self._service, gallery) as (connection, gallery):
            if keys := _expired(connection, gallery, ERASED_AT_ONCE):
                ids = erasing.erase(connection, gallery, *keys)
                audit.add(connection, Actor.internal("retention").did("erase", gallery.name, *ids))
        return True

    def _clear_away(self) -> None:
        stale = self._stale(self._service.blobs, UPLOADS)
        with self._database.reading() as connection:
            drop_uploads(self._service, stale - set(jobs.unfinished(connection)))
        for name in self._stale(own := self._service.library.own, SCRATCH):
            own.delete(f"{SCRATCH}/{name}")
        with self._database.writing() as connection:
            jobs.drop_finished(connection, _ago(JOB_DAYS))
        while (days := self._service.settings.audit_days) and not self._closed.is_set():
            with self._database.writing() as connection:
                if not audit.drop_some(connection, _ago(days)):
                    break

    def _stale(self, blobs: Blobs, folder: str) -> set[str]:
        """The folders within `folder` that no request can still be filling."""
        since, written = max(self._alone_since, time.time() - UPLOAD_SECONDS), blobs.listing(folder)
        fresh = {name.split("/")[1] for name, at in written.items() if at > since}
        return {name.split("/")[1] for name in written} - fresh


def _give_memory_back() -> None:
    """glibc keeps what a grown or rebuilt index has freed, unless it is asked for it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _expired(connection: Connection, gallery: Gallery, most: int) -> list[int]:
    days = gallery.retention_days
    return erasing.enrolled_before(connection, gallery, _ago(days), most) if days else []


def _ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days)
