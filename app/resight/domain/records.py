"""What the service keeps, as every layer sees it."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

from resight.domain.selection import Profile

Descriptor = Literal["walking-cycle", "ffn-lomo", "external"]
GalleryMetric = Literal["kissme", "kissme-paper", "xqda", "lfda"]
"""The metrics that are one linear map, and so keep no sample of anyone."""
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobKind = Literal["adapt", "rebuild", "rollback", "enrol", "video"]


@dataclass(frozen=True, kw_only=True)
class Make:
    """What makes a gallery's vectors. An external gallery has only the first two."""

    descriptor: Descriptor
    dimensions: int
    """Of its embeddings."""
    model: str | None = None
    """A bundle's id."""
    extractor: str | None = None
    """The hash of the network that makes its descriptors."""
    projection: str | None = None
    adaptation: dict[str, Any] | None = None
    """What the projection was refitted on, if it is not the model's own."""
    reliability: dict[str, float] | None = None
    """The numbers of the calibration that were fitted to labels."""


@dataclass(frozen=True, kw_only=True)
class Gallery(Make):
    id: int
    """Never reused, even where the name is."""
    uid: str
    """The same in its backups, where `id` is not."""
    lineage: str
    """The same in its imported copies too, so that an erasure in one holds for later imports."""
    name: str
    previous: dict[str, Any] | None
    """The `Make` that a rollback returns to."""
    build: int
    """Counts its makes. Embeddings of different builds are never compared."""
    generation: int
    """Changes whenever distances may have: with the build, or with a camera's offset."""
    calibration: dict[str, float] | None
    revision: int
    """Rises with every write, so that an index can tell what it has not seen."""
    next_key: int
    tracklets: int
    false_match_rate: float
    keep_frames: bool
    profile: Profile
    retention_days: float | None
    paused_until: datetime | None
    """Pictures are not enrolled before then, so that a change of model can end."""
    created_at: datetime

    @property
    def make(self) -> Make:
        return Make(**{one.name: getattr(self, one.name) for one in fields(Make)})

    @property
    def makes(self) -> list[Make]:
        """The live one, and any that a rollback needs."""
        return [self.make, *([Make(**self.previous)] if self.previous else [])]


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
    number: int
    id: str
    gallery_id: int
    gallery: str
    kind: JobKind
    arguments: dict[str, Any] | None
    """Dropped when it ends."""
    identity: str | None
    """What an enrolment labels its tracklets as, which a rename may change while it waits."""
    digest: bytes | None
    """Of an enrolment's request, by which a retry is known."""
    key_id: str
    state: JobState
    progress: float
    """1 once its last write is committed."""
    attempts: int
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    created_at: datetime
    finished_at: datetime | None
