"""What the service answers."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from resight.domain.access import Action, Role
from resight.domain.records import Descriptor, JobKind, JobState
from resight.domain.search import Decision
from resight.domain.selection import Profile

Item = TypeVar("Item")


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Page(Answer, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


class Gallery(Answer):
    name: str = Field(examples=["lobby"])
    descriptor: Descriptor
    dimensions: int = Field(examples=[256])
    """Of its embeddings."""
    tracklets: int
    generation: int = Field(examples=[1])
    false_match_rate: float = Field(examples=[0.05])
    keep_frames: bool
    profile: Profile
    retention_days: float | None
    model: str | None = Field(examples=["market-dinov2@0123456789abcdef"])
    extractor: str | None
    """A hash of the network that made its descriptors."""
    projection: str | None
    """A hash of the projection that made its embeddings."""
    created_at: datetime


class Model(Answer):
    id: str = Field(examples=["market-dinov2@0123456789abcdef"])
    descriptors: list[Descriptor]
    default: bool
    """Whether a new gallery gets it."""


class Selection(Answer):
    """Which frames stand for the tracklet, and why."""

    method: str = Field(examples=["cycle"])
    """`cycle`, `segments` (no clear cadence) or `still`."""
    reason: str
    cycles: list[list[int]] = Field(examples=[[[4, 7, 10, 14], [30, 33, 36, 40]]])
    """Frame numbers from 0. Each group is pooled into one vector."""
    step_frames: float | None = Field(examples=[13.1])


class Stretch(Answer):
    frames: list[float] = Field(examples=[[0.5, 1.5, 2.5]])
    """Flow belongs halfway between two frames."""
    energy: list[float] = Field(examples=[[0.41, 0.62, 0.55]])
    regularised: list[float] = Field(examples=[[0.45, 0.58, 0.56]])
    """The trend and the strongest human cadence."""


class Flow(Answer):
    stretches: list[Stretch]
    """Those that were measured: none of a still or of a short tracklet."""


class Labelled(Answer):
    identity: str | None = Field(examples=["visitor-4"])
    camera: str | None = Field(examples=["gate"])
    observed_at: datetime | None
    metadata: dict[str, Any]


class Tracklet(Labelled):
    id: str = Field(examples=["t-17"])
    vectors: int = Field(examples=[2])
    frames: int | None = Field(examples=[48])
    """How many were sent. Null, like `selection`, for a caller's own vectors."""
    selection: Selection | None
    enrolled_at: datetime


class Tracklets(Answer):
    tracklets: list[Tracklet]


class Reference(Answer):
    id: str = Field(examples=["t-1"])


class References(Answer):
    tracklets: list[Reference]


class Identity(Answer):
    name: str = Field(examples=["visitor-4"])
    tracklets: int = Field(examples=[3])


class Scored(Answer):
    distance: float = Field(examples=[0.41])
    """The true set distance."""
    probability: float | None = Field(examples=[0.97])
    """That this is the probe's person. Null in an external gallery."""


class Match(Scored, Labelled):
    tracklet_id: str = Field(examples=["t-17"])


class Decided(Answer):
    decision: Decision | None
    """Whether the best match passes the gallery's `false_match_rate`. Null if it is external."""
    generation: int = Field(examples=[1])
    """Changes whenever distances may have changed."""


class Matches(Decided):
    matches: list[Match]
    """Best first, and filled whatever the decision."""


class Comparison(Decided, Scored):
    """As a search of one candidate would answer."""


class Job(Answer):
    id: str
    kind: JobKind
    gallery: str = Field(examples=["lobby"])
    state: JobState
    progress: float
    """From 0 to 1."""
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    attempts: int
    created_at: datetime
    finished_at: datetime | None


class Key(Answer):
    id: str = Field(examples=["3f9a1c0b7d2e"])
    name: str = Field(examples=["gate camera"])
    roles: list[Role]
    galleries: list[str] | None
    """Null is every gallery."""
    created_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    key: str
    """The secret, for `Authorization: Bearer`."""


class AuditEntry(Answer):
    at: datetime
    key_id: str
    key_name: str
    request_id: str | None
    action: Action
    operation: str = Field(examples=["search_gallery"])
    gallery: str | None
    tracklets: list[str]
    """The ids of those that were shown, relabelled or erased."""
    details: dict[str, Any]


class Problem(Answer):
    """RFC 9457."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(examples=["not_an_image"])
    """Stable, for programs."""
    detail: str = Field(examples=["notes.txt: not a picture in a known format"])
    """Names the file or field, and the cause."""
