"""The audit log's entries for reads, which are committed in small batches.

An erasure's entry does not pass through here: it is part of the erasure's own transaction.
"""

import logging
import threading

from resight.domain.access import Entry, Filter
from resight.domain.errors import UnavailableError
from resight.store import audit
from resight.store.database import Database

log = logging.getLogger(__name__)

BATCH_SECONDS = 1.0
MOST_WAITING = 10_000


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[Entry] = []
        self._flushing = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="audit", daemon=True)
        self._thread.start()

    def note(self, entry: Entry) -> None:
        """Call before answering: what cannot be recorded is not shown."""
        if len(self._waiting) >= MOST_WAITING:
            raise UnavailableError("storage_unavailable", "the audit log cannot be written")
        self._waiting.append(entry)

    def page(self, wanted: Filter, below: int, limit: int) -> list[Entry]:
        self.flush()
        with self._database.reading() as connection:
            return audit.page(connection, wanted, below, limit)

    def flush(self) -> None:
        with self._flushing:
            if batch := self._waiting[:]:
                with self._database.writing() as connection:
                    audit.add(connection, *batch)
                del self._waiting[: len(batch)]

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keep_flushing(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(BATCH_SECONDS)
            try:
                self.flush()
            except Exception as error:
                log.error("%d audit entries are not yet written: %s", len(self._waiting), error)
