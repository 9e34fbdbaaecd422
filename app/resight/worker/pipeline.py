"""Inside the worker: decode on threads, then describe frames from many requests in one batch."""

import itertools
import logging
import queue
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.cycles import select_frames
from resight.descriptors.extractor import join
from resight.domain.errors import ResightError
from resight.domain.selection import PROFILES, Selection
from resight.media.clips import Decoded
from resight.media.images import encode_jpeg
from resight.media.tracklets import decode_pictures, decode_tracklet
from resight.worker.messages import Description, Outcome, Task
from resight.worker.models import Model, Models

log = logging.getLogger(__name__)


@dataclass
class _Request:
    number: int
    task: Task
    expected: int = 0
    done: list[Description] = field(default_factory=list)
    failed: bool = False


@dataclass(frozen=True, order=True)
class _Unit:
    """One tracklet that is ready for the network. Units are served in the order of `turn`."""

    turn: tuple[bool, int]
    request: _Request = field(compare=False)
    model: Model = field(compare=False)
    chosen: ChosenFrames = field(compare=False)
    selection: Selection = field(compare=False)
    frames: int = field(compare=False)
    kept: list[bytes] = field(compare=False)
    seconds: dict[str, float] = field(compare=False)


class Pipeline:
    def __init__(self, models: Models, reply: Callable[[int, Outcome], None], threads: int) -> None:
        self._models, self._reply = models, reply
        # Probes have decoders of their own, so that a long clip cannot hold them up.
        self._decoders = {bulk: ThreadPoolExecutor(threads, "decode") for bulk in (False, True)}
        self._loader = ThreadPoolExecutor(1, "load")
        self._ready: queue.PriorityQueue[_Unit] = queue.PriorityQueue()
        self._turns = itertools.count()

    def accept(self, number: int, task: Task) -> None:
        decoders = (
            self._decoders[task.purpose != "probe"] if task.model in self._models else self._loader
        )
        decoders.submit(self._prepare, _Request(number, task))

    def describe_next_batch(self) -> None:
        """Wait for one tracklet, add whatever else is ready and fits, and describe them."""
        batch = [self._ready.get()]
        room = batch[0].model.extractor.batch_frames - len(batch[0].chosen.crops)
        while not self._ready.empty():
            unit = self._ready.get()
            room -= len(unit.chosen.crops)
            if room < 0 or _kind(unit) != _kind(batch[0]):
                self._ready.put(unit)
                break
            batch.append(unit)
        self._describe(batch)

    def _prepare(self, request: _Request) -> None:
        task, units = request.task, []
        try:
            seconds: dict[str, float] = {}
            tracklets = _tracklets(task, seconds)
            each = {stage: spent / len(tracklets) for stage, spent in seconds.items()}
            model = self._models[task.model]
            for chosen, selection, frames in tracklets:
                kept = list(map(encode_jpeg, chosen.crops)) if task.keep_frames else []
                turn = (task.purpose != "probe", next(self._turns))
                units.append(_Unit(turn, request, model, chosen, selection, frames, kept, each))
        except Exception as error:
            self._fail(request, error)
            return
        request.expected = len(units)
        for unit in units:
            self._ready.put(unit)

    def _describe(self, batch: list[_Unit]) -> None:
        batch = [unit for unit in batch if not unit.request.failed]
        if not batch:
            return
        model, started = batch[0].model, time.perf_counter()
        try:
            weights = model.manifest.descriptors[batch[0].request.task.descriptor]
            found = model.extractor.blocks([unit.chosen for unit in batch], weights)
            descriptors = [join(blocks, weights).astype(np.float16) for blocks in found]
            if not all(np.isfinite(rows).all() for rows in descriptors):
                raise FloatingPointError("the network gave a value that is not finite")
        except Exception as error:
            model.extractor.check_device()
            if len(batch) == 1:
                self._fail(batch[0].request, error)
            else:  # find the one at fault, and serve the rest
                for unit in batch:
                    self._describe([unit])
            return
        spent, size = time.perf_counter() - started, sum(len(unit.chosen.crops) for unit in batch)
        for unit, rows in zip(batch, descriptors, strict=True):
            request = unit.request
            seconds = unit.seconds | {"network": spent * len(unit.chosen.crops) / size}
            request.done.append(
                Description(rows, unit.selection, unit.frames, unit.kept, seconds, size)
            )
            if len(request.done) == request.expected:
                self._reply(request.number, request.done)

    def _fail(self, request: _Request, error: Exception) -> None:
        request.failed = True
        if not isinstance(error, ResightError):
            log.error("a request failed in the worker", exc_info=error)
            name = request.task.uploads[0].name
            error = ResightError(
                "worker_error", f"{name}: the worker failed ({type(error).__name__})"
            )
        self._reply(request.number, error)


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


def _kind(unit: _Unit) -> tuple[bool, Model, str]:
    """A batch has one descriptor, and a probe does not wait for bulk frames to be described."""
    return unit.turn[0], unit.model, unit.request.task.descriptor
