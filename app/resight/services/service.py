"""The parts of a running service, and the order in which they start and stop."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from resight.bundles.bundle import Bundle
from resight.bundles.library import Library
from resight.domain.errors import ConflictError
from resight.domain.settings import Settings
from resight.services.indexes import Indexes
from resight.services.jobs import Jobs
from resight.services.keys import admin_key
from resight.store.database import Database
from resight.worker.supervisor import Supervisor


@dataclass(frozen=True)
class Service:
    library: Library
    default_model: Bundle
    database: Database
    indexes: Indexes
    worker: Supervisor
    jobs: Jobs
    key: bytes
    enrolling: defaultdict[int, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )
    """By gallery id. Held while pictures' vectors are written, and to end a change of model."""


@contextlib.contextmanager
def running(settings: Settings) -> Iterator[Service]:
    """Yield a service that can answer a search at once."""
    bundle = Bundle.open(settings.model)
    settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
    with contextlib.ExitStack() as parts:
        try:
            parts.enter_context(FileLock(settings.data_dir / "lock", blocking=False))
        except Timeout:
            detail = (
                f"another server is using {settings.data_dir}: stop it, or set RESIGHT_DATA_DIR"
            )
            raise ConflictError("data_folder_in_use", detail) from None
        key = admin_key(settings)
        library = Library(settings.models_dir)
        bundle = library.install(bundle)
        worker = Supervisor(settings, bundle)
        started = worker.start()  # it loads its network while the galleries load here
        parts.callback(worker.stop)
        database = parts.enter_context(
            contextlib.closing(Database(settings.data_dir / "resight.db"))
        )
        indexes = parts.enter_context(contextlib.closing(Indexes(database)))
        indexes.load_all()
        jobs = parts.enter_context(contextlib.closing(Jobs(database)))
        started.result()
        yield Service(library, bundle, database, indexes, worker, jobs, key.encode())
