"""The admin key, and the keys that it makes."""

import hashlib
import logging
import secrets
from datetime import UTC, datetime

from resight.domain.access import Actor, Key, Role
from resight.domain.errors import InvalidInputError, UnauthorizedError
from resight.domain.settings import Settings
from resight.services.service import Service
from resight.store import audit, keys
from resight.store.database import Connection

log = logging.getLogger(__name__)

ADMIN = Key("admin", "admin", ["admin"])


def admin_key(settings: Settings) -> str:
    """The key that is set, else the data folder's own, which the first start makes."""
    if not settings.api_key:
        if settings.database_url:
            detail = "RESIGHT_API_KEY: replicas that share a database must be given the same one"
            raise InvalidInputError("bad_setting", detail)
        if not settings.key_file.exists():
            partial = settings.key_file.with_suffix(".partial")
            partial.touch(0o600)
            partial.write_text(secrets.token_urlsafe(32) + "\n")
            partial.replace(settings.key_file)
        log.info("the API key is in %s", settings.key_file)
    key = settings.key()
    if not (key and key.isascii() and key.isprintable()):
        source = "RESIGHT_API_KEY" if settings.api_key else settings.key_file
        raise InvalidInputError("bad_setting", f"{source}: a key must be one line of ASCII text")
    return key


def known(service: Service, secret: str) -> Key | None:
    """The key, if it can be told with no wait."""
    if secrets.compare_digest(secret.encode(), service.admin_key.encode()):
        return ADMIN
    key: Key | None = service.database.remembers(_digest(secret))
    return key


def stored(service: Service, secret: str) -> Key:
    """A shared database is read each time, so a revocation holds at once on every replica."""

    def read(connection: Connection) -> Key:
        if (key := keys.valid(connection, _digest(secret))) is None:
            raise UnauthorizedError("unauthorized", "the API key is not valid")
        return key

    return service.database.remembering(_digest(secret), read)


def create(
    service: Service, actor: Actor, name: str, roles: list[Role], galleries: list[str] | None
) -> tuple[Key, str]:
    key = Key(secrets.token_hex(6), name, sorted(set(roles)), galleries, datetime.now(UTC))
    secret = f"rs_{key.id}_{secrets.token_urlsafe(32)}"
    with service.database.writing() as connection:
        keys.add(connection, key, _digest(secret))
        made = {"key": key.id, "roles": key.roles, "galleries": galleries}
        audit.add(connection, actor.did("configure", None, **made))
    return key, secret


def page(service: Service, after: str, limit: int) -> list[Key]:
    with service.database.reading() as connection:
        return keys.page(connection, after, limit)


def revoke(service: Service, actor: Actor, key_id: str) -> None:
    if key_id == ADMIN.id:
        detail = "the admin key is a setting: change RESIGHT_API_KEY or its file, and restart"
        raise InvalidInputError("invalid_field", detail)
    with service.database.writing() as connection:
        keys.revoke(connection, key_id)
        audit.add(connection, actor.did("configure", None, key=key_id))


def _digest(secret: str) -> bytes:
    """256 random bits cannot be guessed, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).digest()
