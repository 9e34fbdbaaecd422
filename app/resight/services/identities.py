"""Identities. One exists for as long as a tracklet bears its name."""

from resight.domain.access import Actor
from resight.domain.errors import ConflictError, NotFoundError
from resight.domain.records import Gallery, Identity
from resight.services.galleries import get as gallery_named
from resight.services.galleries import revising
from resight.services.jobs import drop_uploads
from resight.services.service import Service
from resight.store import audit, erasing, galleries, jobs, tracklets
from resight.store.database import Connection


def page(service: Service, name: str, after: str, limit: int) -> list[Identity]:
    with service.database.reading() as connection:
        return tracklets.identities(connection, galleries.named(connection, name), after, limit)


def get(service: Service, name: str, identity: str) -> Identity:
    with service.database.reading() as connection:
        return _existing(connection, galleries.named(connection, name), identity)


def rename(service: Service, actor: Actor, name: str, old: str, new: str) -> Identity:
    with revising(service, gallery_named(service, name)) as (connection, gallery):
        _existing(connection, gallery, old)
        if new != old and tracklets.identity_size(connection, gallery, new):
            detail = f"name: identity {new!r} already exists; merge the two if they are one person"
            raise ConflictError("identity_exists", detail)
        moved = tracklets.rename_identity(connection, gallery, old, new)
        jobs.rename_identity(connection, gallery, old, new)
        audit.add(connection, actor.did("label", name, *moved))
        return _existing(connection, gallery, new)


def merge(service: Service, actor: Actor, name: str, sources: list[str], into: str) -> Identity:
    with revising(service, gallery_named(service, name)) as (connection, gallery):
        moved: list[str] = []
        for source in dict.fromkeys(sources):
            _existing(connection, gallery, source)
            moved += tracklets.rename_identity(connection, gallery, source, into)
            jobs.rename_identity(connection, gallery, source, into)
        audit.add(connection, actor.did("label", name, *moved))
        return _existing(connection, gallery, into)


def erase(service: Service, actor: Actor, name: str, identity: str) -> None:
    """Enrolments under this name that still wait in a job are cancelled with it."""
    with revising(service, gallery_named(service, name)) as (connection, gallery):
        if not (waiting := jobs.erase_identity(connection, gallery, identity)):
            _existing(connection, gallery, identity)
        erased = erasing.erase_identity(connection, gallery, identity)
        audit.add(connection, actor.did("erase", name, *erased))
    drop_uploads(service, waiting)


def _existing(connection: Connection, gallery: Gallery, identity: str) -> Identity:
    size = tracklets.identity_size(connection, gallery, identity)
    if not size:
        detail = f"gallery {gallery.name!r} has no identity {identity!r}"
        raise NotFoundError("identity_not_found", detail)
    return Identity(identity, size)
