"""The parts of a running service."""

import threading
from dataclasses import dataclass, field

from resight.bundles.bundle import Bundle
from resight.domain.settings import Settings
from resight.services.audit import AuditLog
from resight.services.indexes import Indexes
from resight.services.metrics import Metrics
from resight.services.snapshots import Snapshots
from resight.store.blobs import Blobs
from resight.store.database import Database
from resight.store.library import Library
from resight.worker.messages import Worker


@dataclass(frozen=True)
class Service:
    settings: Settings
    library: Library
    default_model: Bundle
    database: Database
    indexes: Indexes
    snapshots: Snapshots
    worker: Worker
    audit: AuditLog
    metrics: Metrics
    admin_key: str = field(repr=False)
    new_job: threading.Event = field(default_factory=threading.Event)

    @property
    def blobs(self) -> Blobs:
        return self.library.blobs
