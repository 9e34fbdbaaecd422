"""Reading, relabelling and erasing tracklets."""

from typing import Any

from resight.domain.access import Actor
from resight.domain.errors import InvalidInputError, NotFoundError
from resight.domain.records import Tracklet
from resight.domain.selection import Flow
from resight.services.galleries import get as gallery_named
from resight.services.galleries import revising
from resight.services.service import Service
from resight.store import audit, erasing, galleries, tracklets, vectors


def get(service: Service, name: str, tracklet_id: str) -> Tracklet:
    with service.database.reading() as connection:
        return tracklets.get(connection, galleries.named(connection, name), tracklet_id)


def page(
    service: Service, name: str, after: int, limit: int, identity: str | None, camera: str | None
) -> list[Tracklet]:
    with service.database.reading() as connection:
        gallery = galleries.named(connection, name)
        return tracklets.page(connection, gallery, after, limit, identity, camera)


def frame(service: Service, name: str, tracklet_id: str, number: int) -> bytes:
    with service.database.reading() as connection:
        tracklet = tracklets.get(connection, galleries.named(connection, name), tracklet_id)
        jpeg = vectors.get_frame(connection, tracklet.key, number)
    if jpeg is None:
        raise NotFoundError("frame_not_found", f"frame {number} of {tracklet_id!r} was not kept")
    return jpeg


def flow(service: Service, name: str, tracklet_id: str) -> list[Flow]:
    with service.database.reading() as connection:
        tracklet = tracklets.get(connection, galleries.named(connection, name), tracklet_id)
        return vectors.get_flow(connection, tracklet.key)


def relabel(
    service: Service, actor: Actor, name: str, tracklet_id: str, labels: dict[str, Any]
) -> Tracklet:
    if not labels:
        raise InvalidInputError("invalid_field", "give at least one label to change")
    with revising(service, gallery_named(service, name)) as (connection, gallery):
        old = tracklets.get(connection, gallery, tracklet_id)
        if gallery.calibration and labels.get("camera", old.camera) != old.camera:
            galleries.next_generation(connection, gallery)  # it now has another camera's offset
        audit.add(connection, actor.did("label", name, tracklet_id, fields=list(labels)))
        return tracklets.change(connection, gallery, old.key, **labels)


def erase(service: Service, actor: Actor, name: str, tracklet_id: str) -> None:
    with revising(service, gallery_named(service, name)) as (connection, gallery):
        erasing.erase(connection, gallery, tracklets.get(connection, gallery, tracklet_id).key)
        audit.add(connection, actor.did("erase", name, tracklet_id))
