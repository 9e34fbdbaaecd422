"""What the server answers. Fields that a later server adds are kept, and are no error."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from resight.domain.records import JobState
from resight.domain.search import Decision


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Gallery(Result):
    name: str
    descriptor: str
    dimensions: int
    tracklets: int
    generation: int
    false_match_rate: float
    keep_frames: bool
    profile: str
    retention_days: float | None
    model: str | None
    extractor: str | None
    projection: str | None
    created_at: datetime


class Model(Result):
    id: str
    descriptors: list[str]
    default: bool


class Selection(Result):
    """Which frames stand for a tracklet, and why."""

    method: str
    reason: str
    cycles: list[list[int]]
    step_frames: float | None


class Stretch(Result):
    """The flow energy of one unbroken run of frames."""

    frames: list[float]
    energy: list[float]
    regularised: list[float]


class Flow(Result):
    stretches: list[Stretch]


class Tracklet(Result):
    id: str
    identity: str | None
    camera: str | None
    observed_at: datetime | None
    metadata: dict[str, Any]
    vectors: int
    frames: int | None
    selection: Selection | None
    enrolled_at: datetime


class Reference(Result):
    id: str


class Identity(Result):
    name: str
    tracklets: int


class Match(Result):
    tracklet_id: str
    identity: str | None
    camera: str | None
    observed_at: datetime | None
    metadata: dict[str, Any]
    distance: float
    probability: float | None


class Matches(Result):
    decision: Decision | None
    generation: int
    matches: list[Match]
    """Best first, and filled whatever the decision."""


class Comparison(Result):
    decision: Decision | None
    generation: int
    distance: float
    probability: float | None


class Job(Result):
    id: str
    kind: str
    gallery: str
    state: JobState
    progress: float
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    attempts: int
    created_at: datetime
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class SkippedTrack(Result):
    track: int
    reason: str


class EnrolledFootage(Result):
    tracklets: list[Reference]
    skipped: list[SkippedTrack]


class Adaptation(Result):
    """Its other fields depend on what was tried."""

    applied: bool
    reason: str


class Switch(Result):
    """What a gallery uses after a rebuild or a rollback."""

    model: str
    descriptor: str
    generation: int


class Key(Result):
    id: str
    name: str
    roles: list[str]
    galleries: list[str] | None
    """None is every gallery."""
    created_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(repr=False)
    """The secret, which the server gives only this once."""


class AuditEntry(Result):
    at: datetime
    key_id: str
    key_name: str
    request_id: str | None
    action: str
    operation: str
    gallery: str | None
    tracklets: list[str]
    details: dict[str, Any]
