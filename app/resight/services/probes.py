"""The three kinds of probe, each as a way to get its vectors for a given state of the index."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from resight.domain.arrays import Floats
from resight.domain.records import Gallery, Make, Tracklet
from resight.domain.uploads import Upload
from resight.matching.strays import without_strays
from resight.media.vectors import checked_vectors
from resight.services.describe import describe, embedded
from resight.services.galleries import require_external
from resight.services.indexes import Live
from resight.services.service import Service
from resight.store import tracklets
from resight.worker.messages import Description


@dataclass(frozen=True)
class Probe:
    vectors_in: Callable[[Live], Floats | None]
    """Embeds for that very index, so generations never mix. None asks for a newer one."""
    camera: str | None = None
    key: int | None = None
    """Of a stored probe."""


def from_pictures(
    service: Service, gallery: Gallery, uploads: list[Upload], fps: float | None, camera: str | None
) -> Probe:
    def described(make: Make) -> tuple[str | None, Description]:
        return make.extractor, describe(service, make, "probe", uploads, fps=fps, profile=profile)[
            0
        ]

    def vectors_in(live: Live) -> Floats:
        extractor, found = first
        if extractor != live.gallery.extractor:  # the model was switched meanwhile
            _, found = described(live.gallery)
        return without_strays(
            live.offsets.probe(embedded(live.projection, {0: found.descriptors})[0], camera)
        )

    profile = gallery.profile
    first = described(gallery)
    return Probe(vectors_in, camera)


def from_vectors(gallery: Gallery, values: Any) -> Probe:
    require_external(gallery)
    vectors = checked_vectors("the probe", values, gallery.dimensions)
    return Probe(lambda _: vectors)


def from_tracklet(service: Service, gallery: Gallery, tracklet_id: str) -> Probe:
    def stored() -> Tracklet:
        with service.database.reading() as connection:
            return tracklets.get(connection, gallery, tracklet_id)

    def vectors_in(live: Live) -> Floats | None:
        found = live.index.vectors_of(tracklet.key, live.rows)
        if found is None:
            stored()  # 404 if it has been erased; otherwise it is newer than this index
        return found

    tracklet = stored()
    return Probe(vectors_in, tracklet.camera, tracklet.key)
