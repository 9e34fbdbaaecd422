"""What clients may send."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from resight.api.fields import (
    BoxText,
    Days,
    Fps,
    GalleryName,
    Label,
    Metadata,
    Rate,
    Request,
    Time,
    TrackletId,
)
from resight.bundles.manifest import NetworkDescriptor
from resight.domain import limits
from resight.domain.access import Role
from resight.domain.records import Descriptor, GalleryMetric, Labels
from resight.domain.search import Distance, Grouping, Query
from resight.domain.selection import Profile


def _examples(*examples: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(examples)})


class GalleryChange(Request):
    model_config = _examples({"false_match_rate": 0.01}, {"retention_days": 30})

    false_match_rate: Rate = 0.05
    """The share of searches for a stranger that a calibrated gallery may call a match."""
    profile: Profile = "fast"
    """`accurate` pools four frames of each walking cycle, where `fast` pools two."""
    retention_days: Days | None = None
    """Tracklets are erased this long after their enrolment. Null keeps them."""


class NewGallery(GalleryChange):
    model_config = _examples(
        {"name": "lobby"}, {"name": "own", "descriptor": "external", "dimensions": 3}
    )

    name: GalleryName
    descriptor: Descriptor | None = None
    """Default: the model's own choice, `ffn-lomo` for the shipped one."""
    model: Label | None = None
    """An installed model's name or id. Default: the server's own."""
    dimensions: Annotated[int, Field(ge=1, le=limits.DIMENSIONS)] | None = None
    """The length of an `external` gallery's vectors."""
    keep_frames: bool = True
    """Whether to keep small copies of each tracklet's chosen frames."""


class Relabelling(Request):
    """Fields that are left out stay as they are, and null clears one."""

    model_config = _examples({"identity": "visitor-4"})

    identity: Label | None = None
    camera: Label | None = None
    observed_at: Time | None = None
    """RFC 3339, with an offset."""
    metadata: Annotated[Metadata, BeforeValidator(lambda value: {} if value is None else value)] = (
        Field(default_factory=dict)
    )
    """A JSON object, returned with each match."""

    def labels(self) -> Labels:
        return Labels(self.identity, self.camera, self.observed_at, self.metadata)


class Timing(Request):
    fps: Fps | None = None
    """Frames a second. Default: a clip's own rate, or 25."""


class Extension(Timing):
    box: list[BoxText] = Field(default_factory=list, max_length=limits.STILLS, fail_fast=True)
    """Where the person is in a full picture: `left,top,width,height` in pixels. Give one for
    all the files or one for each, or several for one file."""


class Enrolment(Relabelling, Timing):
    """What is known about the people in the files."""

    id: TrackletId | None = None
    """Makes a retry safe. Where a call makes many tracklets, they get `id-0`, `id-1` and so on."""


class PictureEnrolment(Enrolment, Extension):
    pass


def _blank_is_none(value: object) -> object:
    """A string array has no null, so an empty string stands for it."""
    return None if value in ("", b"") else value


def _text(value: object) -> object:
    """Tracker ids and camera numbers are often saved as integers."""
    return str(value) if type(value) is int else _blank_is_none(value)


Item = Annotated[Label | None, BeforeValidator(_text)]


_Vector = Annotated[list[Annotated[float, Field(strict=True)]], Field(fail_fast=True)]
_Set = Annotated[list[_Vector], Field(max_length=limits.SET_VECTORS, fail_fast=True)]
_EACH = Field(max_length=limits.BATCH_TRACKLETS, fail_fast=True)


class VectorFile(Request):
    """The arrays of an .npz. Each but `vectors` has one entry a tracklet."""

    vectors: Any
    counts: Annotated[list[Annotated[int, Field(ge=1, le=limits.SET_VECTORS)]], _EACH]
    """How many rows of `vectors` each tracklet has."""
    ids: Annotated[list[Annotated[TrackletId, BeforeValidator(_text)]], _EACH] | None = None
    identities: Annotated[list[Item], _EACH] | None = None
    cameras: Annotated[list[Item], _EACH] | None = None
    observed_at: (
        Annotated[list[Annotated[Time | None, BeforeValidator(_blank_is_none)]], _EACH] | None
    ) = None


class VectorBatch(VectorFile):
    """Sets of vectors. Each list but `vectors` has one entry a tracklet."""

    model_config = _examples(
        {"vectors": [[0, 1, 0], [0, 1, 1], [1, 0, 0]], "counts": [2, 1], "ids": ["a", "b"]}
    )

    vectors: Annotated[list[_Vector], Field(fail_fast=True)]


class SearchOptions(Request):
    k: Annotated[int, Field(ge=1, le=limits.MATCHES)] = 10
    """Matches wanted."""
    camera: Label | None = None
    """The probe's own camera. A new one is fine. A stored probe keeps the one that it has."""
    cameras: list[Label] = Field(default_factory=list, fail_fast=True)
    """Keep only these cameras."""
    exclude_cameras: list[Label] = Field(default_factory=list, fail_fast=True)
    after: Time | None = None
    """Keep tracklets observed at or after this time."""
    before: Time | None = None
    """Keep tracklets observed before this time."""
    distance: Distance = "d_avg"
    group_by: Grouping = "tracklet"
    exact: bool = False
    """Score every tracklet, with no shortlist."""
    rerank: bool = False
    """Reorder the nearest 100 by the neighbours that they share with the probe."""

    @model_validator(mode="after")
    def _window_is_open(self) -> Self:
        if self.after and self.before and self.after > self.before:
            raise ValueError("after: it is later than `before`, so nothing could match")
        return self

    def query(self) -> Query:
        cameras = tuple(self.cameras), tuple(self.exclude_cameras)
        return Query(
            self.k,
            *cameras,
            self.after,
            self.before,
            self.distance,
            self.group_by,
            self.exact,
            self.rerank,
        )


class PictureSearch(SearchOptions, Extension):
    """The probe is `files`, as for enrolling a tracklet."""


class JsonSearch(SearchOptions):
    """The probe is a stored tracklet or, in an external gallery, a set of vectors."""

    model_config = _examples({"tracklet_id": "t-17", "k": 5}, {"vectors": [[0.1, 0.9, 0]]})

    tracklet_id: TrackletId | None = None
    vectors: _Set | None = None


class Pair(Request):
    tracklet_id: TrackletId | None = None
    other_tracklet_id: TrackletId | None = None
    distance: Distance = "d_avg"


class PicturePair(Pair, Extension):
    """Each probe is files or a stored tracklet. The second one's fields begin with `other_`."""

    other_fps: Fps | None = None
    other_box: list[BoxText] = Field(default_factory=list, max_length=limits.STILLS, fail_fast=True)
    camera: Label | None = None
    """The camera that `files` are from."""
    other_camera: Label | None = None


class JsonPair(Pair):
    """Each probe is a stored tracklet or, in an external gallery, a set of vectors."""

    model_config = _examples({"tracklet_id": "t-17", "other_tracklet_id": "t-18"})

    vectors: _Set | None = None
    other_vectors: _Set | None = None


class Renaming(Request):
    model_config = _examples({"name": "visitor-5"})

    name: Label


class Merging(Request):
    model_config = _examples({"identities": ["visitor-7", "visitor-9"], "into": "visitor-4"})

    identities: list[Label] = Field(min_length=1, max_length=limits.PAGE)
    into: Label
    """An existing identity or a new one."""


class Rebuilding(Request):
    model_config = _examples({"descriptor": "walking-cycle"})

    model: Label | None = None
    """A model's name or id. Default: the server's, or with `descriptor` the gallery's."""
    descriptor: NetworkDescriptor | None = None
    """Default: the gallery's or, if the model does not offer that, the model's own choice."""


class Adaptation(Request):
    model_config = _examples({"metric": "kissme"})

    metric: GalleryMetric = "kissme"


class NewKey(Request):
    model_config = _examples({"name": "gate camera", "roles": ["enrol"], "galleries": ["lobby"]})

    name: Label
    """Who or what holds it. The audit log shows this."""
    roles: list[Role] = Field(min_length=1, max_length=16)
    galleries: Annotated[list[GalleryName], Field(min_length=1, max_length=limits.PAGE)] | None = (
        None
    )
    """The galleries that it reaches, by name. Default: all."""
