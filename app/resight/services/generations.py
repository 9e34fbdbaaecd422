"""Moving a gallery to a new projection, from its stored descriptors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.domain.arrays import Floats
from resight.domain.progress import Report
from resight.domain.records import Gallery
from resight.matching.projection import Projection
from resight.services import statistics
from resight.services.galleries import revising
from resight.services.service import Service
from resight.store import galleries, offsets, tracklets, vectors
from resight.store.database import Connection

TRACKLETS_AT_ONCE = 128
"""Each batch is a transaction of its own, so other writes wait for one at most."""


def embedded(
    projection: Projection | None, descriptors: Mapping[int, NDArray[np.float16]]
) -> dict[int, Floats]:
    """Project several tracklets' descriptors in one product."""
    if not descriptors:
        return {}
    rows = np.concatenate(list(descriptors.values()), dtype=np.float32)
    ends = np.cumsum([len(cycles) for cycles in descriptors.values()])[:-1]
    embeddings = projection.transform(rows) if projection else rows
    return dict(zip(descriptors, np.split(embeddings, ends), strict=True))


def switch(
    service: Service,
    gallery: Gallery,
    projection: Projection,
    report: Report,
    adaptation: dict[str, Any],
) -> Gallery:
    """Embed everything beside the live build, then make the new one live in one transaction."""
    build = gallery.build + 1

    def embed(connection: Connection, keys: Sequence[int]) -> None:
        descriptors = vectors.get_descriptors(connection, keys)  # an erased tracklet has none
        vectors.put_embeddings(connection, build, embedded(projection, descriptors))

    with service.database.reading() as connection:
        began = galleries.refreshed(connection, gallery)
        keys = vectors.keys_changed(connection, began, since=0)
    for done, some in enumerate(tracklets.chunks(keys, TRACKLETS_AT_ONCE)):
        report(done * TRACKLETS_AT_ONCE / len(keys))
        with service.database.writing() as connection:
            embed(connection, some)
    with revising(service, gallery, erases=True) as (connection, gallery):
        meanwhile = vectors.keys_changed(connection, gallery, since=began.revision)
        for some in tracklets.chunks(meanwhile, TRACKLETS_AT_ONCE):
            embed(connection, some)
        gallery = galleries.next_generation(
            connection,
            gallery,
            build=build,
            calibration=None,
            projection=galleries.put_projection(connection, projection.to_bytes()),
            dimensions=len(projection.offset),
            adaptation=adaptation,
        )
        vectors.drop_other_builds(connection, gallery)
        galleries.drop_unused_projections(connection)
        offsets.clear(connection, gallery)  # they were points in the old space
        return statistics.refresh(connection, gallery, tracklets.cameras(connection, gallery))
