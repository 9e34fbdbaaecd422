"""The embedded database: one file, one writer at a time, and nothing left of what is erased."""

import contextlib
import logging
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from resight.store.database import Database

log = logging.getLogger(__name__)

SCRUB_SECONDS = 1.0
_PRAGMAS = (
    "trusted_schema = OFF",  # an archive is such a file too, and comes from elsewhere
    "page_size = 16384",  # several sets of embeddings fit a page
    "journal_mode = WAL",
    "synchronous = FULL",  # an answered write survives a power cut
    "foreign_keys = ON",
    "secure_delete = ON",  # freed pages are zeroed
    "temp_store = MEMORY",  # nothing about people spills outside the data folder
)


class Sqlite(Database):
    shared = False

    def __init__(self, path: Path, name: str | None = None) -> None:
        path.touch(0o600)
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            pool_size=16,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, name or str(path))
        # One writer at a time, checkpoints and commands such as `backup` included. SQLite would
        # make the others poll, and before 3.51.3 a checkpoint that races a write can corrupt it.
        self._writer = threading.Lock()
        self._only_process = FileLock(path.with_name(f"{path.name}.lock"))
        self._erased = threading.Event()
        self._closed = threading.Event()
        self._erased.set()  # the last run may have been killed before it could scrub
        self._scrubber = threading.Thread(target=self._scrub_when_asked, name="scrub", daemon=True)
        self._scrubber.start()

    def close(self) -> None:
        self._closed.set()
        self._erased.set()
        self._scrubber.join()
        super().close()

    @contextlib.contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextlib.contextmanager
    def _transaction(self, alone: bool) -> Iterator[Connection]:
        with self._writer, self._only_process, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _scrub_soon(self) -> None:
        self._erased.set()

    def _scrub_when_asked(self) -> None:
        while self._erased.wait() and not self._closed.wait(SCRUB_SECONDS):
            self._erased.clear()
            try:
                with self._writer, self._only_process, self._engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA busy_timeout = 50")
                    busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                    connection.exec_driver_sql("PRAGMA busy_timeout = 5000")
            except OperationalError as error:
                log.warning("the write-ahead log could not be emptied: %s", error.orig)
                busy = True
            if busy or self._closed.is_set():  # a reader still needs the old pages
                self._erased.set()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions begin where `Sqlite` says so
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
