"""The embedded database: one file, one writer at a time, and nothing left of what is erased."""

import contextlib
import logging
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event

from resight.store.database import Database
from resight.store.pages import PAGE_BYTES, blank_gaps, logged_pages

log = logging.getLogger(__name__)

SCRUB_SECONDS = 1.0
READER_CACHE_KIB, WRITER_CACHE_KIB = 2_048, 131_072
"""A large write comes back to the same index pages, and would log each again and again."""
_PRAGMAS = (
    "trusted_schema = OFF",  # an archive is such a file too, and comes from elsewhere
    f"page_size = {PAGE_BYTES}",
    "journal_mode = WAL",
    "wal_autocheckpoint = 0",  # the scrubber must see every page that passes through the log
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
            pool_use_lifo=True,  # the last one used has the pages that are wanted again
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, name or str(path))
        # One writer at a time, checkpoints and commands such as `backup` included. SQLite would
        # make the others poll, and before 3.51.3 a checkpoint that races a write can corrupt it.
        self._writer = threading.Lock()
        self._only_process = FileLock(path.with_name(f"{path.name}.lock"))
        self._path, self._log = path, path.with_name(f"{path.name}-wal")
        # Closing any handle on the file would drop SQLite's own locks, so this one stays open.
        self._file = path.open("r+b", buffering=0)
        self._unscrubbed: set[int] = set()
        self._closed = threading.Event()
        self._scrubber = threading.Thread(target=self._keep_scrubbing, name="scrub", daemon=True)
        self._scrubber.start()

    def close(self) -> None:
        self._closed.set()
        self._scrubber.join()
        super().close()
        self._file.close()

    @contextlib.contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            _run(connection, "BEGIN")
            yield connection

    @contextlib.contextmanager
    def _transaction(self, alone: bool) -> Iterator[Connection]:
        with self._writer, self._only_process, self._engine.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA cache_size = -{WRITER_CACHE_KIB}")
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                self._remembered = None
                connection.commit()
            finally:
                self._remembered = {}
                connection.rollback()
                connection.exec_driver_sql(f"PRAGMA cache_size = -{READER_CACHE_KIB}")

    def _keep_scrubbing(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(SCRUB_SECONDS)
            try:
                if self._log.exists() and self._log.stat().st_size:
                    with self._writer, self._only_process:
                        self._scrub()
            except (sqlite3.Error, OSError) as error:
                log.warning("the write-ahead log could not be emptied: %s", error)

    def _scrub(self) -> None:
        """Move the log into the database, and leave no old copy of a row in either."""
        self._unscrubbed |= logged_pages(self._log)
        # A connection of its own, so that every other drops the pages that it has cached.
        with contextlib.closing(sqlite3.connect(self._path, timeout=0.05)) as own:
            (busy, _, _) = own.execute("PRAGMA wal_checkpoint(FULL)").fetchone()
            if not busy:  # otherwise a reader still needs the old pages
                blank_gaps(self._file, self._unscrubbed)
                self._unscrubbed.clear()
                own.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _run(connection: Connection, statement: str) -> None:
    """On the bare driver, for a statement that touches no file and so cannot fail."""
    connection.connection.cursor().execute(statement)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions begin where `Sqlite` says so
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
