"""Footage and its tracks as the chosen crops of each track, in one pass."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from resight.descriptors.cycles import Chooser, check_choice
from resight.domain import limits
from resight.domain.arrays import Bytes, Crop, Ints
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.selection import DEFAULT_FPS, Sampling, Selection
from resight.media.footage import Footage, Frame, open_footage
from resight.media.images import LARGEST
from resight.media.resize import shrink
from resight.media.tracks import Tracks

LEAST_VISIBLE = 0.25
"""With less than this share of its box in the frame, a crop is a limb rather than a person."""
REPORT_FRAMES = 8
SKIMMED_FRAMES = 256

USABLE, SMALL, OUTSIDE, LATE = range(4)
FAULTS = {
    SMALL: f"under {limits.SMALLEST_SIDE} pixels on a side",
    OUTSIDE: "outside the frame",
    LATE: "past the footage's end",
}


@dataclass(frozen=True)
class Cut:
    track: int
    crops: list[Crop] = field(repr=False)
    """Those of `selection.frames`, in that order."""
    selection: Selection
    """Its frame numbers count the track's usable boxes from 0."""
    frames: int
    """Usable boxes."""
    first_frame: int
    last_frame: int
    """Of the usable boxes, as the tracks file numbers them."""
    starts: float
    ends: float
    """The times of those two frames, in seconds from the footage's start."""


@dataclass(frozen=True)
class Skipped:
    track: int
    reason: str


def cut_tracks(
    source: BinaryIO,
    name: str,
    tracks: Tracks,
    fps: float | None,
    sampling: Sampling,
    report: Callable[[float], None],
) -> Iterator[Cut | Skipped]:
    """Yield every track once, as soon as it ends. An error may come after some were yielded.

    `report` is given the share done, and may raise to stop the work.
    """
    check_choice(DEFAULT_FPS if fps is None else fps, sampling)
    with open_footage(source, name, fps) as footage:
        first = next(footage.frames)
        boxes = _Boxes(name, tracks, first.size)
        if footage.most_frames is not None:
            boxes.end_at(footage.most_frames)
        skipped = boxes.unusable()
        yield from skipped
        yield from _follow(footage, first, boxes, sampling, report)
        known = {skip.track for skip in skipped}
        yield from (skip for skip in boxes.unusable() if skip.track not in known)
        for _ in itertools.islice(footage.rest, 0, None, SKIMMED_FRAMES):
            report(1.0)
    report(1.0)


class _Boxes:
    """The rows of `tracks`, clipped to the frame, each with what is wrong with it."""

    def __init__(self, name: str, tracks: Tracks, size: tuple[int, int]) -> None:
        self.name, self.tracks, self.size = name, tracks, size
        corners, sides = tracks.boxes[:, :2], tracks.boxes[:, 2:]
        self.near = corners.round().clip(0, size[::-1]).astype(np.int32)
        self.far = (corners + sides).round().clip(0, size[::-1]).astype(np.int32)
        shown = self.far - self.near
        self.faults = np.full(len(shown), USABLE, np.uint8)
        self.faults[shown.min(1) < limits.SMALLEST_SIDE] = SMALL
        hidden = shown.prod(1) < LEAST_VISIBLE * sides.prod(1)
        self.faults[hidden & (sides.min(1) >= 2)] = OUTSIDE
        self._check(f"its picture is {size[1]}x{size[0]}")

    def end_at(self, count: int) -> None:
        self.faults[self.tracks.frames >= count + self.tracks.origin] = LATE
        self._check(f"it has {count:,} frames of {self.size[1]}x{self.size[0]}")

    def unusable(self) -> list[Skipped]:
        ids = self.tracks.ids
        lost = np.setdiff1d(ids, ids[self.faults == USABLE]).tolist()
        return [Skipped(n, f"Every box is {self._why(self._span(n))}.") for n in lost]

    def usable(self, track: int) -> Ints:
        span = self._span(track)
        return np.flatnonzero(self.faults[span] == USABLE) + int(span.start)

    def crop(self, row: int, pixels: Callable[[], Bytes]) -> Crop:
        (left, top), (right, bottom) = self.near[row], self.far[row]
        # A view would keep the whole frame alive.
        return shrink(pixels()[top:bottom, left:right].copy(), *LARGEST)

    def _span(self, track: int) -> slice:
        return slice(*np.searchsorted(self.tracks.ids, [track, track + 1]))

    def _why(self, span: slice, among: tuple[int, ...] = tuple(FAULTS)) -> str:
        return " or ".join(FAULTS[fault] for fault in among if fault in self.faults[span])

    def _check(self, facts: str) -> None:
        if 2 * (astray := np.count_nonzero(self.faults >= OUTSIDE)) > len(self.faults):
            detail = (
                f"{self.tracks.name}: {astray:,} of {len(self.faults):,} boxes are "
                f"{self._why(slice(None), (OUTSIDE, LATE))}, so these tracks seem to belong to "
                f"other footage than {self.name} ({facts})"
            )
            raise InvalidInputError("tracks_mismatch", detail)


@dataclass
class _Person:
    """A track that has begun and not yet ended."""

    rows: Ints
    chooser: Chooser
    starts: float
    ends: float = 0.0

    def cut(self, tracks: Tracks) -> Cut:
        selection, seen = self.chooser.choose(), self.chooser.seen
        crops = [self.chooser.crops[frame] for frame in selection.frames]
        first, last = (int(tracks.frames[self.rows[index]]) for index in (0, seen - 1))
        track = int(tracks.ids[self.rows[0]])
        return Cut(track, crops, selection, seen, first, last, self.starts, self.ends)


def _follow(
    footage: Footage,
    first: Frame,
    boxes: _Boxes,
    sampling: Sampling,
    report: Callable[[float], None],
) -> Iterator[Cut]:
    tracks = boxes.tracks
    rows = np.flatnonzero(boxes.faults == USABLE)
    rows = rows[np.argsort(tracks.frames[rows], kind="stable")]
    due = tracks.frames[rows].astype(np.int64) - tracks.origin
    needed = int(due.max(initial=-1)) + 1
    people: dict[int, _Person] = {}
    count = taken = 0
    for frame in itertools.islice(itertools.chain([first], footage.frames), needed):
        if count % REPORT_FRAMES == 0:
            report(count / needed)
            _check_held(tracks, people, count)
        count += 1
        start, taken = taken, int(np.searchsorted(due, count))
        pixels = functools.cache(frame.pixels)
        for row in rows[start:taken].tolist():
            if (track := int(tracks.ids[row])) not in people:
                own = boxes.usable(track)
                chooser = Chooser(tracks.frames[own].astype(np.int64), footage.fps, sampling)
                people[track] = _Person(own, chooser, frame.time)
            person = people[track]
            person.chooser.add(frame.time, functools.partial(boxes.crop, row, pixels))
            person.ends = frame.time
            if row == person.rows[-1]:
                yield people.pop(track).cut(tracks)
    if count < needed:
        boxes.end_at(count)
        yield from (person.cut(tracks) for person in people.values())


def _check_held(tracks: Tracks, people: dict[int, _Person], index: int) -> None:
    held = sum(crop.nbytes for person in people.values() for crop in person.chooser.crops.values())
    if held > limits.FOOTAGE_CROP_BYTES:
        detail = (
            f"{tracks.name}: the {len(people):,} tracks open at frame {index + tracks.origin:,} "
            f"need over {limits.FOOTAGE_CROP_BYTES // limits.MIB:,} MiB; send fewer at a time"
        )
        raise TooLargeError("too_many_tracks", detail)
