"""The record of long work."""

import uuid
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, insert, select, update

from resight.domain.errors import NotFoundError
from resight.domain.records import Gallery, Job
from resight.store.tables import jobs

_RECORD = select(*(jobs.c[field.name] for field in fields(Job)))


def create(connection: Connection, gallery: Gallery, kind: str) -> Job:
    job = Job(uuid.uuid4().hex, kind, "queued", 0.0, None, None, datetime.now(UTC))
    connection.execute(insert(jobs).values(gallery_id=gallery.id, **vars(job)))
    return job


def latest(connection: Connection, gallery: Gallery) -> Job | None:
    query = _RECORD.where(jobs.c.gallery_id == gallery.id).order_by(jobs.c.created_at.desc())
    row = connection.execute(query.limit(1)).first()
    return Job(*row) if row else None


def get(connection: Connection, job_id: str) -> Job:
    row = connection.execute(_RECORD.where(jobs.c.id == job_id)).first()
    if row is None:
        raise NotFoundError("job_not_found", f"there is no job {job_id!r}")
    return Job(*row)


def change(connection: Connection, job_id: str, **values: Any) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))


def fail_unfinished(connection: Connection, error: dict[str, Any]) -> None:
    unfinished = update(jobs).where(jobs.c.state.in_(["queued", "running"]))
    connection.execute(unfinished.values(state="failed", error=error))
