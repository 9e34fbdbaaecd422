"""All of a task that needs no network: decoding, choosing frames, LOMO and ELF16."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from resight.bundles.architecture import Architecture
from resight.bundles.manifest import Block
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.cycles import select_frames
from resight.descriptors.histograms import Prepared, prepare
from resight.domain.errors import ResightError
from resight.domain.selection import PROFILES, Selection
from resight.media.clips import Decoded
from resight.media.images import encode_jpeg
from resight.media.tracklets import decode_pictures, decode_tracklet
from resight.worker.messages import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ready:
    """One tracklet that is ready for the network. The other fields are `Description`'s."""

    prepared: Prepared
    selection: Selection
    frames: int
    kept: list[bytes]
    seconds: dict[str, float]


Decode = Callable[[Task, Architecture, list[Block]], list[Ready]]


def decode(task: Task, architecture: Architecture, wanted: list[Block]) -> list[Ready]:
    seconds: dict[str, float] = {}
    chosen, selections, counts = zip(*_tracklets(task, seconds), strict=True)
    started = time.perf_counter()
    prepared = prepare(chosen, architecture, wanted)
    seconds["histograms"] = time.perf_counter() - started
    each = {stage: spent / len(chosen) for stage, spent in seconds.items()}
    kept = [list(map(encode_jpeg, one.crops)) if task.keep_frames else [] for one in chosen]
    return [Ready(*one, each) for one in zip(prepared, selections, counts, kept, strict=True)]


def refusal(task: Task, error: Exception) -> ResightError:
    """What the sender is told. An error that is not ours is only logged."""
    if isinstance(error, ResightError):
        return error
    log.error("a request failed in the worker", exc_info=error)
    detail = f"{task.uploads[0].name}: the worker failed ({type(error).__name__})"
    return ResightError("worker_error", detail)


def _tracklets(task: Task, seconds: dict[str, float]) -> list[tuple[ChosenFrames, Selection, int]]:
    """Return each tracklet's chosen frames, how they were chosen, and of how many."""
    started = time.perf_counter()
    if task.purpose in ("kept", "stills"):
        tracklets = [Decoded([crop]) for crop in decode_pictures(task.uploads)]
    else:
        tracklets = [decode_tracklet(task.uploads)]
    seconds["decode"] = time.perf_counter() - started
    found = []
    if task.purpose == "kept":
        crops = (decoded.frames[0] for decoded in tracklets)
        for selection in task.selections:
            frames = {number: next(crops) for number in selection.frames}
            found.append((ChosenFrames.of(frames, selection), selection, len(frames)))
        return found
    for decoded in tracklets:
        selection = select_frames(decoded.frames, task.fps or decoded.fps, PROFILES[task.profile])
        found.append((ChosenFrames.of(decoded.frames, selection), selection, len(decoded.frames)))
    seconds["select"] = time.perf_counter() - started - seconds["decode"]
    return found
