"""The audit log."""

import json
from datetime import datetime

from sqlalchemy import Connection, Text, cast, delete, insert, select

from resight.domain.access import Entry, Filter
from resight.store.tables import audit

DELETED_AT_ONCE = 5_000


def add(connection: Connection, *entries: Entry) -> None:
    rows = [{name: value for name, value in vars(one).items() if name != "id"} for one in entries]
    connection.execute(insert(audit), rows)


def page(connection: Connection, wanted: Filter, below: int, limit: int) -> list[Entry]:
    """Newest first."""
    query = select(audit).where(audit.c.id < below)
    if wanted.galleries is not None:
        query = query.where(audit.c.gallery.in_(wanted.galleries))
    if wanted.key_id:
        query = query.where(audit.c.key_id == wanted.key_id)
    if wanted.action:
        query = query.where(audit.c.action == wanted.action)
    if wanted.tracklet:
        listed = cast(audit.c.tracklets, Text)
        query = query.where(listed.contains(json.dumps(wanted.tracklet), autoescape=True))
    if wanted.after:
        query = query.where(audit.c.at >= wanted.after)
    if wanted.before:
        query = query.where(audit.c.at < wanted.before)
    rows = connection.execute(query.order_by(audit.c.id.desc()).limit(limit))
    return [Entry(**row._mapping) for row in rows]


def drop_some(connection: Connection, before: datetime) -> int:
    old = select(audit.c.id).where(audit.c.at < before).limit(DELETED_AT_ONCE)
    return connection.execute(delete(audit).where(audit.c.id.in_(old))).rowcount
