"""Asking the worker for descriptors of the kind that a gallery holds."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import NetworkDescriptor
from resight.domain.arrays import Floats
from resight.domain.errors import InvalidInputError
from resight.domain.records import Make
from resight.domain.uploads import Upload
from resight.matching.projection import Projection
from resight.services.service import Service
from resight.worker.messages import Description, Purpose, Task


def describe(
    service: Service, make: Make, purpose: Purpose, uploads: list[Upload], **options: Any
) -> list[Description]:
    started = time.perf_counter()
    found = service.worker.describe(Task(purpose, uploads, *network_of(make), **options))
    stages = defaultdict[str, float](float)
    for one in found:
        service.metrics.batch_frames.observe(one.batch_frames)
        for stage, seconds in one.seconds.items():
            stages[stage] += seconds
    waited = max(0, time.perf_counter() - started - sum(stages.values()))
    for stage, seconds in {"queue": waited, **stages}.items():
        service.metrics.observe(stage, seconds)
    return found


def bundle_of(service: Service, make: Make) -> Bundle:
    return Bundle.open(service.library.folder_of(network_of(make)[0]))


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


def network_of(make: Make) -> tuple[str, NetworkDescriptor]:
    if make.descriptor == "external" or not make.model:
        detail = "the gallery is external: it takes vectors, and has no model for pictures"
        raise InvalidInputError("wrong_descriptor", detail)
    return make.model, make.descriptor
