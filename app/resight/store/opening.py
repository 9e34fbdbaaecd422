"""Opening the database that the settings name."""

import contextlib
from collections.abc import Iterator

from filelock import FileLock, Timeout

from resight.domain.errors import ConflictError
from resight.domain.settings import Settings
from resight.store.database import Database
from resight.store.postgres import Postgres
from resight.store.sqlite import Sqlite


@contextlib.contextmanager
def opened(settings: Settings, *, as_guest: bool = False) -> Iterator[Database]:
    """A guest may work beside a running server, and so changes no schema."""
    with contextlib.ExitStack() as parts:
        database: Database
        if settings.database_url:
            database = Postgres(settings.database_url.get_secret_value())
        else:
            path = settings.data_dir / "resight.db"
            if as_guest and not path.exists():
                detail = f"{settings.data_dir} holds no database: set RESIGHT_DATA_DIR"
                raise ConflictError("no_database", detail)
            settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
            try:
                if not as_guest:
                    parts.enter_context(FileLock(settings.data_dir / "lock", blocking=False))
            except Timeout:
                detail = (
                    f"another server is using {settings.data_dir}: stop it, or set RESIGHT_DATA_DIR"
                )
                raise ConflictError("data_folder_in_use", detail) from None
            database = Sqlite(path)
        parts.callback(database.close)
        database.migrate(only_check=as_guest)
        yield database
