"""Inside the worker: decode side by side, then describe frames from many requests in one batch."""

import itertools
import queue
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray

from resight.descriptors.extractor import join
from resight.domain.arrays import Floats
from resight.worker.decoding import Decode, Ready, refusal
from resight.worker.messages import Description, Outcome, Task
from resight.worker.models import Model, Models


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
    ready: Ready = field(compare=False)

    @property
    def crops(self) -> int:
        return len(self.ready.prepared.crops)


class Pipeline:
    def __init__(
        self,
        models: Models,
        reply: Callable[[int, Outcome], None],
        decode: Decode,
        probe_threads: int,
        bulk_threads: int,
    ) -> None:
        self._models, self._reply, self._decode = models, reply, decode
        # Probes have decoders of their own, so that a long clip cannot hold them up.
        self._decoders = {
            False: ThreadPoolExecutor(probe_threads, "decode"),
            True: ThreadPoolExecutor(bulk_threads, "decode"),
        }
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
        room = batch[0].model.extractor.batch_frames - batch[0].crops
        while not self._ready.empty():
            unit = self._ready.get()
            room -= unit.crops
            if room < 0 or _kind(unit) != _kind(batch[0]):
                self._ready.put(unit)
                break
            batch.append(unit)
        self._describe(batch)

    def _prepare(self, request: _Request) -> None:
        task = request.task
        try:
            model = self._models[task.model]
            wanted = list(model.manifest.descriptors[task.descriptor])
            tracklets = self._decode(task, model.manifest.architecture, wanted)
        except Exception as error:
            self._fail(request, error)
            return
        request.expected = len(tracklets)
        for ready in tracklets:
            turn = (task.purpose != "probe", next(self._turns))
            self._ready.put(_Unit(turn, request, model, ready))

    def _describe(self, batch: list[_Unit]) -> None:
        batch = [unit for unit in batch if not unit.request.failed]
        if not batch:
            return
        model, started = batch[0].model, time.perf_counter()
        try:
            weights = model.manifest.descriptors[batch[0].request.task.descriptor]
            found = model.extractor.finish([unit.ready.prepared for unit in batch], weights)
            descriptors = [_as_stored(join(blocks, weights)) for blocks in found]
        except Exception as error:
            model.extractor.check_device()
            if len(batch) == 1:
                self._fail(batch[0].request, error)
            else:  # find the one at fault, and serve the rest
                for unit in batch:
                    self._describe([unit])
            return
        spent, size = time.perf_counter() - started, sum(unit.crops for unit in batch)
        for unit, rows in zip(batch, descriptors, strict=True):
            request, ready = unit.request, unit.ready
            seconds = ready.seconds | {"network": spent * unit.crops / size}
            request.done.append(
                Description(rows, ready.selection, ready.frames, ready.kept, seconds, size)
            )
            if len(request.done) == request.expected:
                self._reply(request.number, request.done)

    def _fail(self, request: _Request, error: Exception) -> None:
        request.failed = True
        self._reply(request.number, refusal(request.task, error))


def _as_stored(rows: Floats) -> NDArray[np.float16]:
    if not np.isfinite(rows).all():
        raise FloatingPointError("the network gave a value that is not finite")
    return torch.from_numpy(rows).half().numpy()  # NumPy's own conversion is not vectorised


def _kind(unit: _Unit) -> tuple[bool, Model, str]:
    """A batch has one descriptor, and a probe does not wait for bulk frames to be described."""
    return unit.turn[0], unit.model, unit.request.task.descriptor
