"""Ranking a gallery's tracklets against a probe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from resight.domain.arrays import Floats
from resight.domain.records import Gallery, Tracklet
from resight.domain.search import Query
from resight.domain.uploads import Upload
from resight.media.vectors import checked_vectors
from resight.services.galleries import network_descriptor, require_external
from resight.services.generations import embedded
from resight.services.indexes import Live
from resight.services.service import Service
from resight.store import galleries, tracklets
from resight.worker.messages import Task


@dataclass(frozen=True)
class Found:
    generation: int
    matches: list[tuple[Tracklet, float]]
    """With their distances, nearest first."""


def with_pictures(
    service: Service, gallery: Gallery, uploads: list[Upload], fps: float | None, query: Query
) -> Found:
    task = Task("probe", uploads, network_descriptor(service, gallery), fps)
    (probe,) = service.worker.describe(task)
    return _search(
        service, gallery, query, lambda live: embedded(live.projection, {0: probe.descriptors})[0]
    )


def with_vectors(service: Service, gallery: Gallery, values: Any, query: Query) -> Found:
    require_external(gallery)
    probe = checked_vectors("the probe", values, gallery.dimensions)
    return _search(service, gallery, query, lambda _: probe)


def with_tracklet(service: Service, gallery: Gallery, tracklet_id: str, query: Query) -> Found:
    def stored() -> int:
        with service.database.reading() as connection:
            return tracklets.get(connection, gallery, tracklet_id).key

    def probe(live: Live) -> Floats | None:
        found = live.index.vectors_of(key)
        if found is None:
            stored()  # 404 if it has been erased; otherwise it is newer than this index
        return found

    key = stored()
    return _search(service, gallery, query, probe, leave_out=key)


def _search(
    service: Service,
    gallery: Gallery,
    query: Query,
    probe_in: Callable[[Live], Floats | None],
    leave_out: int | None = None,
) -> Found:
    """The probe is embedded for the very index that it is searched in, so generations never mix."""
    while True:
        live = service.indexes.current(gallery)
        probe = probe_in(live)
        with service.database.reading() as connection:
            if probe is not None:
                keys, distances = live.index.search(probe, query, leave_out)
                found = tracklets.by_keys(connection, keys.tolist())
                if len(found) == len(keys):
                    return Found(
                        live.gallery.generation, list(zip(found, distances.tolist(), strict=True))
                    )
            gallery = galleries.refreshed(connection, gallery)  # a match was erased just now
