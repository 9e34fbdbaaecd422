"""Running jobs. Every API process has a runner, and any of them may take any job."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from resight.domain.errors import ResightError, UnavailableError
from resight.domain.logs import request_id
from resight.domain.records import JobKind, JobState
from resight.services import adapt, builds, enrol, videos
from resight.services.jobs import MODEL_KINDS, Run, StoppedError, drop_uploads
from resight.services.service import Service
from resight.store import jobs

log = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_WAIT = timedelta(seconds=1)
LOOK_SECONDS = 0.5
"""For other replicas' jobs and lapsed leases. One that is started here is taken at once."""
RENEW_SECONDS = 3
LANES: dict[tuple[JobKind, ...], int] = {MODEL_KINDS: 1, ("enrol",): 4, ("video",): 2}
"""How many jobs of these kinds run at once."""
WORK: dict[JobKind, Callable[[Service, Run], dict[str, Any]]] = {
    "adapt": adapt.work,
    "rebuild": builds.rebuild,
    "rollback": builds.roll_back,
    "enrol": enrol.work,
    "video": videos.work,
}


class Runner:
    def __init__(self, service: Service) -> None:
        self._service, self._database = service, service.database
        self._runs: set[Run] = set()
        self._closing = False
        self._pool = ThreadPoolExecutor(sum(LANES.values()), "job")
        self._thread = threading.Thread(target=self._keep_looking, name="jobs", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Jobs under way go back to the queue."""
        self._closing = True
        self._service.new_job.set()
        self._thread.join()
        for run in list(self._runs):
            run.stopped.set()
        self._service.worker.stop()  # none waits for an answer that it would throw away
        self._pool.shutdown()

    def _keep_looking(self) -> None:
        orphans = not self._database.shared  # whoever held those leases was this server
        while not self._closing:
            self._service.new_job.clear()
            try:
                if orphans:
                    with self._database.writing() as connection:
                        jobs.void_leases(connection)
                    orphans = False
                self._renew()
                for kinds, room in LANES.items():
                    self._fill(kinds, room)
            except UnavailableError as error:
                log.warning("jobs must wait: %s", error)
                time.sleep(1)
            except Exception:
                log.exception("jobs could not be looked for")
            self._service.new_job.wait(LOOK_SECONDS)

    def _renew(self) -> None:
        for run in list(self._runs):
            written, at = run.written
            if time.monotonic() - at > (RENEW_SECONDS if run.progress == written else LOOK_SECONDS):
                with self._database.writing() as connection:
                    if not jobs.advance(connection, run.lease, run.progress):
                        run.stopped.set()
                run.written = (run.progress, time.monotonic())

    def _fill(self, kinds: tuple[JobKind, ...], room: int) -> None:
        while len(own := [run.job.id for run in list(self._runs) if run.job.kind in kinds]) < room:
            with self._database.reading() as connection:
                job_id = jobs.next_due(connection, kinds, own, in_turn=kinds == MODEL_KINDS)
            if job_id is None:
                return
            lease = uuid.uuid4().hex
            with self._database.writing() as connection:
                job = jobs.claim(connection, job_id, lease)
            if job:
                self._runs.add(run := Run(job, lease))
                self._pool.submit(self._run, run)

    def _run(self, run: Run) -> None:
        request_id.set(f"job-{run.job.id}")
        try:
            self._attempt(run)
        except Exception as error:
            log.error("the job's outcome could not be recorded, so it will run again: %s", error)
        finally:
            self._runs.remove(run)
            self._service.new_job.set()

    def _attempt(self, run: Run) -> None:
        job = run.job
        try:
            if job.progress == 1:  # all but this was done
                result = job.result
            elif job.attempts > ATTEMPTS:
                detail = f"the server stopped in each of the job's {ATTEMPTS} attempts"
                raise ResightError("interrupted", detail)
            else:
                result = WORK[job.kind](self._service, run)
        except Exception as error:
            self._failed(run, error)
        else:
            self._finish(run, "succeeded", result=result, progress=1.0)

    def _failed(self, run: Run, error: Exception) -> None:
        attempts = run.job.attempts
        with self._database.writing() as connection:
            if not jobs.renew(connection, run.lease):
                return  # it was cancelled, erased or taken over
            if self._closing or jobs.get(connection, run.job.id).progress == 1:
                jobs.requeue(connection, run.lease, timedelta(), attempts - 1)
                return
            if isinstance(error, UnavailableError | StoppedError) and attempts < ATTEMPTS:
                cause = getattr(error, "code", "stopped")  # its detail may name a user's file
                log.warning("attempt %d failed (%s), and the job will run again", attempts, cause)
                jobs.requeue(connection, run.lease, FIRST_WAIT * 4 ** (attempts - 1), attempts)
                return
        if not isinstance(error, ResightError):
            log.error("the job failed", exc_info=error)
            error = ResightError("internal_error", "the job failed; the server's log has the cause")
        self._finish(run, "failed", error={"code": error.code, "detail": error.detail})

    def _finish(self, run: Run, state: JobState, **values: Any) -> None:
        with self._database.writing() as connection:
            ended = jobs.finish(connection, run.lease, state, **values)
        if ended:
            drop_uploads(self._service, [run.job.id])
            self._service.metrics.jobs.labels(run.job.kind, state).inc()
