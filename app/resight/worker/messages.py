"""What passes between the API process and its workers. Importing this loads no network."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.errors import ResightError
from resight.domain.selection import Profile, Selection
from resight.domain.uploads import Upload

WAITING = 96
"""Requests that may wait for a worker, of probes and of bulk work each. More get 503."""
IN_FLIGHT = 8
"""Requests inside a worker, of each kind: enough to fill a batch, few enough to bound memory."""

Purpose = Literal["probe", "tracklet", "stills", "kept"]
"""Probes go first. `stills` gives a tracklet for each upload, and `kept` one for each selection."""
Lane = Literal["probes", "bulk", "footage"]


@dataclass(frozen=True)
class Task:
    purpose: Purpose
    uploads: list[Upload]
    model: str
    """A bundle's id."""
    descriptor: NetworkDescriptor
    fps: float | None = None
    profile: Profile = "fast"
    keep_frames: bool = False
    selections: list[Selection] = field(default_factory=list)
    """For `kept`, whose uploads are these selections' frames, one after another."""

    @property
    def lane(self) -> Lane:
        return "probes" if self.purpose == "probe" else "bulk"


@dataclass(frozen=True)
class Description:
    descriptors: NDArray[np.float16]
    """[cycles, dimensions], at the precision that is stored."""
    selection: Selection
    frames: int
    kept: list[bytes]
    """JPEGs of `selection.frames`, if they were asked for."""
    seconds: dict[str, float] = field(default_factory=dict)
    """Its share of the worker's time, by stage."""
    batch_frames: int = 0
    """Of the batch that it was described in."""


Outcome = list[Description] | ResightError


@dataclass(frozen=True)
class Cutting:
    """Footage to cut into tracks. The blobs `footage` and `tracks` are in `folder`."""

    folder: str
    footage_name: str
    tracks_name: str
    fps: float | None
    profile: Profile


@dataclass(frozen=True)
class CutTrack:
    number: int
    jpegs: list[bytes]
    """Of `selection.frames`."""
    selection: Selection
    frames: int
    first_frame: int
    last_frame: int
    starts: float
    ends: float


@dataclass(frozen=True)
class Piece:
    """News of a cutting."""

    done: float
    tracks: list[CutTrack] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)


class Worker(Protocol):
    """The child process, or Celery workers that each have one."""

    @property
    def ready(self) -> bool: ...

    def waiting(self) -> dict[Lane, int]: ...

    def describe(self, task: Task) -> list[Description]: ...

    def cut(self, cutting: Cutting) -> Generator[Piece]:
        """Closing the generator stops the work."""

    def stop(self) -> None: ...
