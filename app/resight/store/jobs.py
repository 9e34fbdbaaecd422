"""The record of long work, which is also its queue.

A runner holds a job by a lease that it keeps renewing. One that lapses lets any replica take over,
and the old runner's writes then fail, because each checks the lease in its own transaction.
"""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, delete, exists, func, insert, select, update

from resight.domain.errors import NotFoundError
from resight.domain.records import Gallery, Job, JobKind, JobState
from resight.store.tables import galleries, jobs

LEASE = timedelta(seconds=15)

_RECORD = select(
    *(galleries.c.name if one.name == "gallery" else jobs.c[one.name] for one in fields(Job))
).join_from(jobs, galleries)
_UNFINISHED = jobs.c.state.in_(["queued", "running"])
_UNCOMMITTED = _UNFINISHED & (jobs.c.progress < 1)


def create(connection: Connection, gallery: Gallery, job_id: str, **values: Any) -> Job:
    now = datetime.now(UTC)
    row = {"state": "queued", "progress": 0, "attempts": 0, "created_at": now, "due_at": now}
    connection.execute(insert(jobs).values(id=job_id, gallery_id=gallery.id, **row, **values))
    return get(connection, job_id)


def get(connection: Connection, job_id: str) -> Job:
    if not (found := _records(connection, jobs.c.id == job_id)):
        raise NotFoundError("job_not_found", f"there is no job {job_id!r}")
    return found[0]


def page(
    connection: Connection,
    below: int,
    limit: int,
    within: Sequence[str] | None,
    key_id: str | None,
    state: JobState | None,
) -> list[Job]:
    """Newest first. `within` names galleries, and `key_id` who started the jobs."""
    conditions = [jobs.c.number < below]
    if within is not None:
        conditions.append(galleries.c.name.in_(within))
    if key_id:
        conditions.append(jobs.c.key_id == key_id)
    if state:
        conditions.append(jobs.c.state == state)
    return _records(connection, *conditions, limit=limit)


def latest(connection: Connection, gallery: Gallery, kinds: Collection[JobKind]) -> Job | None:
    found = _records(connection, jobs.c.gallery_id == gallery.id, jobs.c.kind.in_(kinds))
    return found[0] if found else None


def enrolling_as(connection: Connection, gallery: Gallery, chosen_id: str) -> Job | None:
    """The job that a client gave this `id`, unless it failed or a client cancelled it."""
    erased = (jobs.c.state == "cancelled") & jobs.c.error.is_not(None)
    sound = _UNFINISHED | (jobs.c.state == "succeeded") | erased
    own = (jobs.c.gallery_id == gallery.id) & (jobs.c.chosen_id == chosen_id)
    return next(iter(_records(connection, own, sound)), None)


def unfinished(connection: Connection, gallery: Gallery | None = None) -> list[str]:
    query = select(jobs.c.id).where(_UNFINISHED)
    if gallery:
        query = query.where(jobs.c.gallery_id == gallery.id)
    return list(connection.scalars(query))


def count_unfinished(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_UNFINISHED)).scalar_one()


def next_due(
    connection: Connection, kinds: Collection[JobKind], own: Collection[str], *, in_turn: bool
) -> str | None:
    """With `in_turn`, a job waits until its gallery's earlier ones of these kinds have ended."""
    query = select(jobs.c.id).where(_due(), jobs.c.kind.in_(kinds), jobs.c.id.not_in(own))
    if in_turn:
        other = jobs.alias().c
        earlier = (other.gallery_id == jobs.c.gallery_id) & (other.number < jobs.c.number)
        waited_for = other.kind.in_(kinds) & other.state.in_(["queued", "running"])
        query = query.where(~exists().where(earlier, waited_for))
    found: str | None = connection.scalar(query.order_by(jobs.c.number).limit(1))
    return found


def claim(connection: Connection, job_id: str, lease: str) -> Job | None:
    statement = update(jobs).where(jobs.c.id == job_id, _due())
    taken = statement.values(
        state="running", lease=lease, due_at=datetime.now(UTC) + LEASE, attempts=jobs.c.attempts + 1
    )
    return get(connection, job_id) if connection.execute(taken).rowcount else None


def renew(connection: Connection, lease: str, /, **values: Any) -> bool:
    """Whether the lease still holds. If so, it does until this transaction ends."""
    values = {"due_at": datetime.now(UTC) + LEASE, **values}
    held = update(jobs).where(_UNFINISHED, jobs.c.lease == lease)
    return bool(connection.execute(held.values(values)).rowcount)


def advance(connection: Connection, lease: str, progress: float) -> bool:
    further = case((jobs.c.progress < progress, progress), else_=jobs.c.progress)
    return renew(connection, lease, progress=further)


def requeue(connection: Connection, lease: str, wait: timedelta, attempts: int) -> None:
    due_at = datetime.now(UTC) + wait
    renew(connection, lease, state="queued", lease=None, due_at=due_at, attempts=attempts)


def finish(connection: Connection, lease: str, state: JobState, **values: Any) -> bool:
    return renew(connection, lease, **_ended(state), **values)


def cancel(connection: Connection, job_id: str) -> None:
    """One whose last write has been committed is left to succeed."""
    statement = update(jobs).where(jobs.c.id == job_id, _UNCOMMITTED)
    connection.execute(statement.values(_ended("cancelled")))


def erase_identity(connection: Connection, gallery: Gallery, identity: str) -> list[str]:
    """Cancel the enrolments that wait under this name, and drop those that failed."""
    own = (jobs.c.gallery_id == gallery.id) & (jobs.c.identity == identity)
    found = list(connection.scalars(select(jobs.c.id).where(own)))
    error = {"code": "tracklet_erased", "detail": "its identity was erased while it waited"}
    cancelled = update(jobs).where(own, _UNCOMMITTED)
    connection.execute(cancelled.values(_ended("cancelled") | {"error": error}))
    connection.execute(delete(jobs).where(own, jobs.c.state == "failed"))
    return found


def rename_identity(connection: Connection, gallery: Gallery, old: str, new: str) -> None:
    own = (jobs.c.gallery_id == gallery.id) & (jobs.c.identity == old)
    connection.execute(update(jobs).where(own).values(identity=new))


def void_leases(connection: Connection) -> None:
    statement = update(jobs).where(jobs.c.state == "running")
    connection.execute(statement.values(due_at=datetime.now(UTC)))


def drop_finished(connection: Connection, before: datetime) -> None:
    connection.execute(delete(jobs).where(jobs.c.finished_at < before))


def _ended(state: JobState) -> dict[str, Any]:
    """It keeps no label, except that a failure's names a file, which an erasure must find."""
    forgotten = ["arguments", "lease", *["identity"] * (state != "failed")]
    return {"state": state, "finished_at": datetime.now(UTC), **dict.fromkeys(forgotten)}


def _due() -> ColumnElement[bool]:
    return _UNFINISHED & (jobs.c.due_at <= datetime.now(UTC))


def _records(connection: Connection, *conditions: ColumnElement[bool], limit: int = 1) -> list[Job]:
    query = _RECORD.where(*conditions).order_by(jobs.c.number.desc()).limit(limit)
    return [Job(*row) for row in connection.execute(query)]
