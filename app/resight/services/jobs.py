"""Long work, run one piece at a time and recorded in the database."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from resight.domain.errors import ResightError, UnavailableError
from resight.domain.progress import Report
from resight.domain.records import Gallery, Job
from resight.store import galleries, jobs
from resight.store.database import Database

log = logging.getLogger(__name__)

Work = Callable[[Report], dict[str, Any]]

_INTERRUPTED = {
    "code": "interrupted",
    "detail": "the service stopped before the job ended; start it again",
}


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._runner = ThreadPoolExecutor(1, "job")
        self._closing = threading.Event()
        with database.writing() as connection:
            jobs.fail_unfinished(connection, _INTERRUPTED)

    def close(self) -> None:
        self._closing.set()
        self._runner.shutdown(cancel_futures=True)

    def start(self, gallery: Gallery, kind: str, work: Work, *, join_running: bool = False) -> Job:
        """If the gallery's latest job is the same and has not begun, that one is returned."""
        states = ("queued", "running") if join_running else ("queued",)
        with self._database.writing() as connection:
            last = jobs.latest(connection, galleries.refreshed(connection, gallery))
            if last and last.kind == kind and last.state in states:
                return last
            job = jobs.create(connection, gallery, kind)
        self._runner.submit(self._run, job.id, work)
        return job

    def get(self, job_id: str) -> Job:
        with self._database.reading() as connection:
            return jobs.get(connection, job_id)

    def _run(self, job_id: str, work: Work) -> None:
        def record(**values: Any) -> None:
            with self._database.writing() as connection:
                jobs.change(connection, job_id, **values)

        reported = time.monotonic()

        def report(progress: float) -> None:
            nonlocal reported
            if self._closing.is_set():
                raise UnavailableError(**_INTERRUPTED)
            if time.monotonic() - reported > 0.5:
                record(progress=round(progress, 3))
                reported = time.monotonic()

        try:
            record(state="running")
            record(result=work(report), state="succeeded", progress=1.0)
        except ResightError as error:
            record(state="failed", error={"code": error.code, "detail": error.detail})
        except Exception:
            log.exception("job %s failed", job_id)
            record(
                state="failed", error={"code": "internal_error", "detail": "see the server's log"}
            )
