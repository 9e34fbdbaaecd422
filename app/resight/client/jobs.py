"""Following jobs."""

import math
import time
from collections.abc import Callable, Iterator
from typing import TypedDict

from resight.client.calls import Calls, segment
from resight.client.results import Job
from resight.domain.errors import ConflictError, ResightError, UnavailableError
from resight.domain.records import JobState

OUTAGE_SECONDS = 120.0
"""A job outlives a restart of the server, so a wait for one does too."""


class Waiting(TypedDict, total=False):
    progress: Callable[[Job], object] | None
    timeout: float | None


class Jobs(Calls):
    def jobs(
        self, *, gallery: str | None = None, state: JobState | None = None, limit: int | None = None
    ) -> Iterator[Job]:
        """Newest first."""
        return self._pages(Job, "/v1/jobs", limit, gallery=gallery, state=state)

    def job(self, job_id: str) -> Job:
        return Job.model_validate(self._get(_path(job_id)))

    def cancel_job(self, job_id: str) -> Job:
        """Tracks of footage that are already enrolled stay."""
        answer = self._json("POST", f"{_path(job_id)}/cancel", {}, repeatable=True)
        return Job.model_validate(answer)

    def wait(
        self,
        job: Job | str,
        *,
        progress: Callable[[Job], object] | None = None,
        timeout: float | None = None,
    ) -> Job:
        """Return the job once it has succeeded. After `timeout` seconds it is left to go on."""
        job = self.job(job) if isinstance(job, str) else job
        started = heard = time.monotonic()
        deadline = math.inf if timeout is None else started + timeout
        while True:
            if progress:
                progress(job)
            if job.finished:
                return _succeeded(job)
            if (now := time.monotonic()) >= deadline:
                detail = f"job {job.id} was still {job.state} after {timeout:g} s, and goes on"
                raise UnavailableError("job_timeout", detail)
            time.sleep(min(0.02 + (now - started) / 20, 1, deadline - now))
            try:
                job, heard = self.job(job.id), time.monotonic()
            except UnavailableError as error:
                if time.monotonic() - heard > OUTAGE_SECONDS:
                    raise UnavailableError(error.code, f"job {job.id}: {error}") from None


def _path(job_id: str) -> str:
    return f"/v1/jobs/{segment('job', job_id)}"


def _succeeded(job: Job) -> Job:
    if job.state == "cancelled":
        raise ConflictError("job_cancelled", f"job {job.id} was cancelled")
    if job.error:
        raise ResightError(job.error["code"], f"job {job.id} failed: {job.error['detail']}")
    return job
