"""API keys. Only a hash of each secret is kept."""

from dataclasses import fields
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, insert, select, update

from resight.domain.access import Key
from resight.domain.errors import NotFoundError
from resight.store.tables import api_keys

_RECORD = select(*(api_keys.c[field.name] for field in fields(Key)))
_VALID = _RECORD.where(api_keys.c.digest == bindparam("digest"), api_keys.c.revoked_at.is_(None))


def add(connection: Connection, key: Key, digest: bytes) -> None:
    connection.execute(insert(api_keys).values(**vars(key), digest=digest))


def valid(connection: Connection, digest: bytes) -> Key | None:
    row = connection.execute(_VALID, {"digest": digest}).first()
    return Key(*row) if row else None


def page(connection: Connection, after: str, limit: int) -> list[Key]:
    query = _RECORD.where(api_keys.c.id > after).order_by(api_keys.c.id).limit(limit)
    return [Key(*row) for row in connection.execute(query)]


def revoke(connection: Connection, key_id: str) -> None:
    """The row stays, so that a restore cannot bring the key back."""
    this = api_keys.c.id == key_id
    if not connection.execute(_RECORD.where(this)).first():
        raise NotFoundError("key_not_found", f"there is no key with the id {key_id!r}")
    statement = update(api_keys).where(this, api_keys.c.revoked_at.is_(None))
    connection.execute(statement.values(revoked_at=datetime.now(UTC)))
