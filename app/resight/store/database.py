"""Transactions on a migrated SQLite database."""

import contextlib
import logging
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError

from resight.domain.errors import ConflictError, UnavailableError
from resight.domain.resources import shipped

__all__ = ["Connection", "Database"]

log = logging.getLogger(__name__)

SCRUB_SECONDS = 1.0
_PRAGMAS = (
    "page_size = 16384",  # several sets of embeddings fit a page
    "journal_mode = WAL",
    "synchronous = FULL",  # an answered write survives a power cut
    "foreign_keys = ON",
    "secure_delete = ON",  # freed pages are zeroed
    "temp_store = MEMORY",  # nothing about people spills outside the data folder
)


class Database:
    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            pool_size=16,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        # One writer at a time, checkpoints included. SQLite would make the others poll, and before
        # 3.51.3 a checkpoint that races a write can corrupt the file.
        self._writer = threading.Lock()
        self._erased = threading.Event()
        self._closed = threading.Event()
        self._migrate(path)
        self._erased.set()  # the last run may have been killed before it could scrub
        self._scrubber = threading.Thread(target=self._scrub_when_asked, name="scrub", daemon=True)
        self._scrubber.start()

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which writers do not wait for."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextlib.contextmanager
    def writing(self, *, erases: bool = False) -> Iterator[Connection]:
        """All or nothing. With `erases`, the log's copies of the old pages go soon after."""
        try:
            with self._writer, self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except OperationalError as error:
            detail = f"nothing was stored, because the database refused the write: {error.orig}"
            raise UnavailableError("storage_unavailable", detail) from error
        if erases:
            self._erased.set()

    def close(self) -> None:
        self._closed.set()
        self._erased.set()
        self._scrubber.join()
        self._engine.dispose()

    def _migrate(self, path: Path) -> None:
        config = Config()
        config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
        try:
            with self.writing() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            detail = f"{path} was written by a newer release of Resight ({error})"
            raise ConflictError("newer_database", detail) from None
        except DatabaseError as error:
            raise ConflictError("bad_database", f"cannot open {path}: {error.orig}") from None

    def _scrub_when_asked(self) -> None:
        while self._erased.wait() and not self._closed.wait(SCRUB_SECONDS):
            self._erased.clear()
            try:
                with self._writer, self._engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA busy_timeout = 50")
                    busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
                    connection.exec_driver_sql("PRAGMA busy_timeout = 5000")
            except OperationalError as error:
                log.warning("the write-ahead log could not be emptied: %s", error.orig)
                busy = True
            if busy or self._closed.is_set():  # a reader still needs the old pages
                self._erased.set()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions begin where `Database` says so
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
