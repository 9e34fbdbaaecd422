"""What the service keeps, as every layer sees it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Descriptor = Literal["walking-cycle", "ffn-lomo", "external"]
GalleryMetric = Literal["kissme", "kissme-paper", "xqda", "lfda"]
"""The metrics that are one linear map, and so keep no sample of anyone."""
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True)
class Gallery:
    id: int
    """Never reused, even where the name is."""
    name: str
    descriptor: Descriptor
    dimensions: int
    """Of its embeddings."""
    extractor: str | None
    """The hash of the network that makes its descriptors. External vectors have none."""
    projection: str | None
    build: int
    """Counts its projections. Embeddings of different builds are never compared."""
    generation: int
    """Changes whenever distances may have: with the build, or with a camera's offset."""
    calibration: dict[str, float] | None
    revision: int
    """Rises with every write, so that an index can tell what it has not seen."""
    adaptation: dict[str, Any] | None
    """What its projection was last refitted on, if ever."""
    next_key: int
    tracklets: int
    false_match_rate: float
    keep_frames: bool
    created_at: datetime


@dataclass(frozen=True)
class Labels:
    identity: str | None = None
    camera: str | None = None
    observed_at: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Tracklet:
    key: int
    id: str
    identity: str | None
    camera: str | None
    observed_at: datetime | None
    metadata: dict[str, Any]
    vectors: int
    frames: int | None
    selection: dict[str, Any] | None
    """A `Selection`, as it is stored."""
    enrolled_at: datetime


@dataclass(frozen=True)
class Identity:
    name: str
    tracklets: int


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    state: JobState
    progress: float
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    created_at: datetime
