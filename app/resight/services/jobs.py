"""Starting, reading and cancelling jobs, and what a job's work may ask of its runner."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any, TypeVar

from resight.domain import limits
from resight.domain.access import Actor, Key
from resight.domain.errors import ConflictError, NotFoundError, UnavailableError
from resight.domain.records import Gallery, Job, JobKind, JobState, Labels
from resight.services.service import Service
from resight.store import galleries, jobs
from resight.store.database import Connection

Value = TypeVar("Value")

MODEL_KINDS: tuple[JobKind, ...] = ("adapt", "rebuild", "rollback")
UPLOADS = "uploads"


class StoppedError(Exception):
    """The job was cancelled or taken over, or the service is shutting down."""


@dataclass(eq=False)
class Run:
    """One attempt at a job."""

    job: Job
    lease: str
    progress: float = 0
    written: tuple[float, float] = field(default_factory=lambda: (0, time.monotonic()))
    """The progress that the runner last recorded, and when."""
    stopped: threading.Event = field(default_factory=threading.Event)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.job.arguments or {}

    def gallery(self, connection: Connection) -> Gallery:
        gallery = galleries.named(connection, self.job.gallery)
        if gallery.id != self.job.gallery_id:
            raise StoppedError
        return gallery

    def report(self, progress: float) -> None:
        if self.stopped.is_set():
            raise StoppedError
        self.progress = min(round(progress, 3), 0.999)

    def guard(self, connection: Connection, **values: Any) -> None:
        """Every write of a job passes this, after locking the gallery, or is rolled back."""
        if not jobs.renew(connection, self.lease, **values):
            raise StoppedError

    def conclude(self, connection: Connection, result: dict[str, Any]) -> None:
        """Mark the job's last write, so that it is neither done twice nor called cancelled."""
        self.guard(connection, progress=1.0, result=result)

    def labels_now(self, connection: Connection, labels: Labels) -> Labels:
        return replace(labels, identity=jobs.get(connection, self.job.id).identity)

    def patiently(self, work: Callable[[], Value]) -> Value:
        """A busy or absent worker is no fault of the job's, and uses up none of its attempts."""
        while True:
            try:
                return work()
            except UnavailableError as error:
                if error.code not in ("overloaded", "worker_down"):
                    raise
            if self.stopped.wait(1):
                raise StoppedError


def folder_of(job_id: str) -> str:
    return f"{UPLOADS}/{job_id}"


def start_model_job(
    service: Service, actor: Actor, gallery: Gallery, kind: JobKind, **arguments: Any
) -> Job:
    """If the gallery's last such job is the same and still to come, that one is returned."""
    # A second rollback would undo the first, so a retry joins even one that has begun.
    states = ("queued", "running") if kind == "rollback" else ("queued",)
    with service.database.writing() as connection:
        last = jobs.latest(connection, galleries.locked(connection, gallery), MODEL_KINDS)
        if last and (last.kind, last.arguments) == (kind, arguments) and last.state in states:
            return last
        job = _create(connection, actor, gallery, uuid.uuid4().hex, kind=kind, arguments=arguments)
    service.new_job.set()
    return job


def start_enrolment(
    service: Service,
    actor: Actor,
    gallery: Gallery,
    files: Mapping[str, IO[bytes]],
    *,
    chosen_id: str,
    digest: bytes,
    check_ids: Callable[[Connection, Job | None], object],
    **values: Any,
) -> Job:
    """Store the files and then the job. An identical retry gets the first job.

    `check_ids` is given any earlier job of this id, and raises if the tracklets' ids clash.
    """

    def retried(job: Job | None) -> Job | None:
        if job and job.digest != digest:
            detail = f"id: {chosen_id!r} is already being used, with other content, by job {job.id}"
            raise ConflictError("tracklet_exists", detail)
        if job and job.error:
            raise ConflictError("tracklet_erased", f"id: {chosen_id!r}: {job.error['detail']}")
        return job if job and _sees(actor.key, job) else None

    with service.database.reading() as connection:
        check_ids(connection, earlier := jobs.enrolling_as(connection, gallery, chosen_id))
    if job := retried(earlier):
        return job
    job_id = uuid.uuid4().hex
    with contextlib.ExitStack() as undo:
        undo.callback(drop_uploads, service, [job_id])
        for name, source in files.items():
            service.blobs.put(f"{folder_of(job_id)}/{name}", source)
        with service.database.writing() as connection:
            galleries.locked(connection, gallery)
            if job := retried(jobs.enrolling_as(connection, gallery, chosen_id)):
                return job
            job = _create(
                connection, actor, gallery, job_id, chosen_id=chosen_id, digest=digest, **values
            )
            undo.pop_all()  # a commit that reports failure may still have happened
    service.new_job.set()
    return job


def get(service: Service, key: Key, job_id: str) -> Job:
    with service.database.reading() as connection:
        job = jobs.get(connection, job_id)
    if not _sees(key, job):
        raise NotFoundError("job_not_found", f"there is no job {job_id!r}")
    return job


def page(
    service: Service, key: Key, below: int, limit: int, gallery: str | None, state: JobState | None
) -> list[Job]:
    within, starter = key.narrowed(gallery), None if key.has() else key.id
    with service.database.reading() as connection:
        return jobs.page(connection, below, limit, within, starter, state)


def cancel(service: Service, key: Key, job_id: str) -> Job:
    """It writes nothing more once this returns."""
    get(service, key, job_id)
    with service.database.writing() as connection:
        jobs.cancel(connection, job_id)
        job = jobs.get(connection, job_id)
    if job.state != "cancelled":
        raise ConflictError("job_finished", f"job {job_id} has already done its work, or failed")
    drop_uploads(service, [job_id])
    return job


def drop_uploads(service: Service, job_ids: Iterable[str]) -> None:
    with contextlib.suppress(UnavailableError):  # upkeep removes what is left
        for job_id in job_ids:
            service.blobs.delete(folder_of(job_id))


def _sees(key: Key, job: Job) -> bool:
    return key.reaches(job.gallery) and (key.has() or key.id == job.key_id)


def _create(
    connection: Connection, actor: Actor, gallery: Gallery, job_id: str, **values: Any
) -> Job:
    if jobs.count_unfinished(connection) >= limits.WAITING_JOBS:
        raise UnavailableError("overloaded", "too many jobs are waiting; try again later")
    return jobs.create(connection, gallery, job_id, key_id=actor.key.id, **values)
