"""The order in which a service's parts start and stop."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future

from resight.bundles.bundle import Bundle
from resight.domain.settings import Settings
from resight.services.audit import AuditLog
from resight.services.indexes import Indexes
from resight.services.keys import admin_key
from resight.services.metrics import Metrics
from resight.services.runner import Runner
from resight.services.service import Service
from resight.services.snapshots import Snapshots
from resight.services.upkeep import Upkeep
from resight.store.library import Library
from resight.store.opening import opened
from resight.worker.messages import Worker
from resight.worker.supervisor import Supervisor


@contextlib.contextmanager
def running(settings: Settings) -> Iterator[Service]:
    """Yield a service that can answer a search at once or, with a broker, once a worker is up."""
    bundle = Bundle.open(settings.model)
    with contextlib.ExitStack() as parts:
        database = parts.enter_context(opened(settings))
        key = admin_key(settings)
        library = Library.of(settings)
        bundle = library.install(bundle)
        worker, started = _worker(settings, bundle)  # it loads its network while galleries load
        parts.callback(worker.stop)
        indexes = parts.enter_context(contextlib.closing(Indexes(database)))
        snapshots = Snapshots(settings.data_dir, database, indexes)
        parts.callback(snapshots.close)
        audit = parts.enter_context(contextlib.closing(AuditLog(database)))
        if started:
            started.result()
        service = Service(
            settings, library, bundle, database, indexes, snapshots, worker, audit, Metrics(), key
        )
        parts.enter_context(contextlib.closing(Upkeep(service)))
        parts.enter_context(contextlib.closing(Runner(service)))
        yield service


def _worker(settings: Settings, bundle: Bundle) -> tuple[Worker, Future[None] | None]:
    if settings.broker_url:
        from resight.worker.remote import Remote

        return Remote(settings.broker_url.get_secret_value()), None
    supervisor = Supervisor(settings, bundle)
    return supervisor, supervisor.start()
