"""Whether the service can answer, and its gauges."""

import contextlib

from resight.domain.errors import UnavailableError
from resight.services.service import Service
from resight.store import galleries, jobs


def require_ready(service: Service) -> None:
    if not service.worker.ready:
        raise UnavailableError("worker_down", "no worker is ready")
    with service.database.reading() as connection:
        galleries.page(connection, limit=1)


def metrics(service: Service, held_bytes: int) -> bytes:
    gauges = service.metrics
    for lane, depth in service.worker.waiting().items():
        gauges.queue_depth.labels(lane).set(depth)
    gauges.queue_depth.labels("indexes").set(len(service.indexes.untidy))
    gauges.queue_depth.labels("snapshots").set(service.snapshots.behind())
    gauges.held_bytes.set(held_bytes)
    ready = False
    with contextlib.suppress(UnavailableError):
        with service.database.reading() as connection:
            gauges.queue_depth.labels("jobs").set(jobs.count_unfinished(connection))
        ready = service.worker.ready
    gauges.ready.set(ready)
    return gauges.text()
