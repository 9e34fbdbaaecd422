"""The database that several API replicas share."""

import contextlib
import threading
from collections.abc import Iterator

from sqlalchemy import Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from resight.domain.errors import InvalidInputError
from resight.store.database import Database

CONNECTIONS = 12
WRITERS = 6
"""Writers wait for each other's row locks, and must leave connections for the readers."""
_ALONE = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'resight')})"
_NOTICE_A_DEAD_REPLICA = (  # or one that froze inside a write would hold its locks for hours
    "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '60s';"
)
_NOTICE_A_DEAD_SERVER = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}


class Postgres(Database):
    shared = True

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            detail = "RESIGHT_DATABASE_URL: it must be postgresql://USER:PASSWORD@HOST/DATABASE"
            raise InvalidInputError("bad_setting", detail) from None
        engine = create_engine(
            url.set(query={**_NOTICE_A_DEAD_SERVER, **url.query}),
            pool_size=CONNECTIONS,
            max_overflow=0,
            hide_parameters=True,
        )
        super().__init__(engine, f"the database {url.database}")
        self._snapshots = engine.execution_options(isolation_level="REPEATABLE READ")
        self._writers = threading.Semaphore(WRITERS)

    def _snapshot(self) -> Connection:
        return self._snapshots.connect()

    @contextlib.contextmanager
    def _transaction(self, alone: bool) -> Iterator[Connection]:
        with self._writers, self._engine.begin() as connection:
            connection.exec_driver_sql(_NOTICE_A_DEAD_REPLICA + _ALONE * alone)
            yield connection
