"""Transactions on a migrated database, whichever engine it is."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DatabaseError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from resight.domain import limits
from resight.domain.errors import ConflictError, UnavailableError
from resight.domain.resources import shipped
from resight.store.bulk import marks

__all__ = ["Connection", "Database"]

Value = TypeVar("Value")


class Database(ABC):
    shared: bool
    """Whether other servers may be using it too."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self.name = engine, name
        self._places = threading.Semaphore(limits.WAITING_WRITES)
        self._remembered: dict[Hashable, Any] | None = None
        """An engine that hears of every write sets a new one after each commit."""

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which writers do not wait for."""
        with _told("could not be read"), self._snapshot() as connection:
            yield connection

    def rows_by_key(self, query: str, keys: Sequence[int]) -> Sequence[Sequence[Any]]:
        """Run `query IN (keys)` on the bare driver, for a path where SQLAlchemy's time counts."""
        dialect = self._engine.dialect
        with _told("could not be read"), contextlib.ExitStack() as held:
            connection = None
            try:
                connection = held.enter_context(contextlib.closing(self._engine.raw_connection()))
                cursor = connection.cursor()
                cursor.execute(f"{query} IN ({marks(dialect, len(keys))})", keys)
                return cursor.fetchall()
            except dialect.loaded_dbapi.Error as error:
                if connection:
                    connection.invalidate()
                raise OperationalError(None, None, error) from error

    def remembering(self, what: Hashable, read: Callable[[Connection], Value]) -> Value:
        """Read a small thing, or give what was read before if nothing has been written since."""
        remembered = {} if (now := self._remembered) is None else now
        if what not in remembered:
            with self.reading() as connection:
                remembered[what] = read(connection)
        value: Value = remembered[what]
        return value

    def remembers(self, what: Hashable) -> Any:
        """What `remembering` would give with no wait, or None."""
        return (self._remembered or {}).get(what)

    @contextlib.contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[Connection]:
        """All or nothing.

        Writes to one gallery take turns by locking its row. Those that touch what galleries share
        (names and projections) must say `alone`.
        """
        if not self._places.acquire(blocking=False):
            raise UnavailableError("overloaded", "too many writes are waiting; try again")
        try:
            with _told("refused the write"), self._transaction(alone) as connection:
                yield connection
        finally:
            self._places.release()

    def close(self) -> None:
        self._engine.dispose()

    def migrate(self, *, only_check: bool = False) -> None:
        config = Config()
        config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
        try:
            with self.reading() as connection:
                found = MigrationContext.configure(connection).get_current_revision()
            if found == ScriptDirectory.from_config(config).get_current_head():
                return
            if only_check:
                detail = f"{self.name} is empty or of another release: run that release's command"
                raise ConflictError("other_release", detail)
            with self.writing(alone=True) as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            detail = f"{self.name} was written by a newer release of Resight ({error})"
            raise ConflictError("newer_database", detail) from None
        except DatabaseError as error:
            raise ConflictError("bad_database", f"cannot open {self.name}: {error.orig}") from None

    @abstractmethod
    def _snapshot(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _transaction(self, alone: bool) -> AbstractContextManager[Connection]: ...


@contextlib.contextmanager
def _told(failure: str) -> Iterator[None]:
    try:
        yield
    except PoolTimeoutError as error:
        raise UnavailableError("overloaded", "every database connection is busy") from error
    except DBAPIError as error:
        if not (
            error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        ):
            raise
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError("storage_unavailable", f"the database {failure}: {cause}") from error
