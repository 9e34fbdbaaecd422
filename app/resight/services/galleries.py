"""Making, reading, changing and erasing galleries."""

import contextlib
from collections.abc import Iterator
from typing import Any

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.access import Actor
from resight.domain.errors import InvalidInputError, NotFoundError, UnavailableError
from resight.domain.records import Descriptor, Gallery, Make
from resight.matching.projection import Projection
from resight.services.jobs import drop_uploads
from resight.services.service import Service
from resight.store import audit, galleries, jobs
from resight.store.database import Connection


def create(
    service: Service,
    name: str,
    descriptor: Descriptor | None,
    dimensions: int | None,
    model: str | None,
    **options: Any,
) -> Gallery:
    if (descriptor == "external") != (dimensions is not None):
        raise InvalidInputError(
            "invalid_field", "dimensions: an external gallery needs it, and no other"
        )
    if descriptor != "external":
        make, content = fresh_make(service, model, descriptor)
    elif model:
        raise InvalidInputError("invalid_field", "model: an external gallery has none")
    else:
        make, content = Make(descriptor=descriptor, dimensions=dimensions or 0), b""
    with service.database.writing(alone=True) as connection:
        if content:
            galleries.put_projection(connection, content)
        return galleries.create(connection, name, make, **options)


def fresh_make(
    service: Service, model: str | None, descriptor: NetworkDescriptor | None
) -> tuple[Make, bytes]:
    """A model's descriptor with its own projection, and that projection's content."""
    bundle = service.library.find(model) if model else service.default_model
    manifest = bundle.manifest
    descriptor = descriptor or manifest.default_descriptor
    if descriptor not in manifest.descriptors:
        detail = f"descriptor: the model {manifest.name!r} does not offer {descriptor}"
        raise InvalidInputError("invalid_field", detail)
    content = bundle.projection(descriptor)
    make = Make(
        descriptor=descriptor,
        dimensions=len(Projection.from_bytes(content).offset),
        model=manifest.id,
        extractor=manifest.extractor_hash(descriptor),
        projection=galleries.projection_hash(content),
    )
    return make, content


def get(service: Service, name: str) -> Gallery:
    return service.database.remembering(("gallery", name), lambda at: galleries.named(at, name))


def page(service: Service, after: str, limit: int, within: list[str] | None) -> list[Gallery]:
    with service.database.reading() as connection:
        return galleries.page(connection, after, limit, within)


def change(service: Service, actor: Actor, name: str, values: dict[str, Any]) -> Gallery:
    if not values:
        return get(service, name)
    with service.database.writing() as connection:
        gallery = galleries.change(connection, galleries.named(connection, name), **values)
        audit.add(connection, actor.did("configure", name, **values))
    return gallery


def erase(service: Service, actor: Actor, name: str) -> None:
    with service.database.writing(alone=True) as connection:
        gallery = galleries.locked(connection, galleries.named(connection, name))
        waiting = jobs.unfinished(connection, gallery)
        galleries.erase(connection, gallery)
        audit.add(connection, actor.did("erase", name, count=gallery.tracklets))
    drop_uploads(service, waiting)
    service.indexes.forget(gallery.id)


@contextlib.contextmanager
def revising(
    service: Service, gallery: Gallery, *, alone: bool = False
) -> Iterator[tuple[Connection, Gallery]]:
    """One write to a gallery's tracklets. The index takes it in before the caller can answer."""
    with contextlib.ExitStack() as answering:
        with service.metrics.stage("commit"), service.database.writing(alone=alone) as connection:
            gallery = galleries.begin_revision(connection, gallery)
            yield connection, gallery
            answering.enter_context(service.indexes.unanswered(gallery))
        # The write stands whatever happens now, and a search catches up for itself.
        with service.metrics.stage("index"), contextlib.suppress(NotFoundError, UnavailableError):
            service.indexes.current(gallery)


def require_external(gallery: Gallery) -> None:
    if gallery.descriptor != "external":
        detail = (
            f"vectors: gallery {gallery.name!r} makes its own {gallery.descriptor} vectors from "
            "pictures; only an external gallery takes a caller's"
        )
        raise InvalidInputError("wrong_descriptor", detail)
