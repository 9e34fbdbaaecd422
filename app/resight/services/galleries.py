"""Making, reading, changing and erasing galleries."""

import contextlib
from collections.abc import Iterator
from typing import Any

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.errors import ConflictError, InvalidInputError
from resight.domain.records import Descriptor, Gallery
from resight.matching.projection import Projection
from resight.services.service import Service
from resight.store import galleries
from resight.store.database import Connection


def create(
    service: Service,
    name: str,
    descriptor: Descriptor | None,
    dimensions: int | None,
    **options: Any,
) -> Gallery:
    manifest = service.bundle.manifest
    descriptor = descriptor or manifest.default_descriptor
    if descriptor != "external":
        if dimensions is not None:
            raise InvalidInputError(
                "invalid_field", "dimensions: only an external gallery takes it"
            )
        if descriptor not in manifest.descriptors:
            detail = f"descriptor: the model {manifest.name!r} does not offer {descriptor}"
            raise InvalidInputError("invalid_field", detail)
        content = service.bundle.projection(descriptor)
        dimensions = len(Projection.from_bytes(content).offset)
        options |= {"extractor": manifest.extractor_hash(descriptor), "projection": content}
    elif dimensions is None:
        raise InvalidInputError("invalid_field", "dimensions: an external gallery needs it")
    with service.database.writing() as connection:
        return galleries.create(connection, name, descriptor, dimensions, **options)


def get(service: Service, name: str) -> Gallery:
    with service.database.reading() as connection:
        return galleries.named(connection, name)


def page(service: Service, after: str, limit: int) -> list[Gallery]:
    with service.database.reading() as connection:
        return galleries.page(connection, after, limit)


def change(service: Service, name: str, values: dict[str, Any]) -> Gallery:
    with service.database.writing() as connection:
        gallery = galleries.named(connection, name)
        return galleries.change(connection, gallery, **values) if values else gallery


def erase(service: Service, name: str) -> None:
    with service.database.writing(erases=True) as connection:
        gallery = galleries.named(connection, name)
        galleries.erase(connection, gallery)
    service.indexes.forget(gallery)


@contextlib.contextmanager
def revising(
    service: Service, gallery: Gallery, *, erases: bool = False
) -> Iterator[tuple[Connection, Gallery]]:
    """One write to a gallery's tracklets. The index takes it in before the caller can answer."""
    with service.database.writing(erases=erases) as connection:
        gallery = galleries.begin_revision(connection, gallery)
        yield connection, gallery
    service.indexes.current(gallery)


def network_descriptor(service: Service, gallery: Gallery) -> NetworkDescriptor:
    """The gallery's descriptor, provided that the loaded model made its vectors."""
    manifest, descriptor = service.bundle.manifest, gallery.descriptor
    if descriptor == "external":
        detail = (
            f"files: gallery {gallery.name!r} is external, so it takes vectors and not pictures"
        )
        raise InvalidInputError("wrong_descriptor", detail)
    if (
        descriptor not in manifest.descriptors
        or manifest.extractor_hash(descriptor) != gallery.extractor
    ):
        detail = (
            f"gallery {gallery.name!r} was made with another model than {manifest.name!r}, so their"
            " vectors cannot be compared: set RESIGHT_MODEL to that model, or use a new gallery"
        )
        raise ConflictError("other_model", detail)
    return descriptor


def require_external(gallery: Gallery) -> None:
    if gallery.descriptor != "external":
        detail = (
            f"vectors: gallery {gallery.name!r} makes its own {gallery.descriptor} vectors from "
            "pictures; only an external gallery takes a caller's"
        )
        raise InvalidInputError("wrong_descriptor", detail)
