"""Decoding in processes, since threads that share one interpreter cannot keep a GPU fed.

This module is both the worker's end and the entry point of each of those processes.
"""

import contextlib
import faulthandler
import logging
import queue
import threading
from typing import IO, Any, cast

import cv2

from resight.bundles.architecture import Architecture
from resight.bundles.manifest import Block
from resight.descriptors.histograms import Histograms
from resight.domain.errors import InvalidInputError, ResightError, UnavailableError
from resight.domain.settings import Settings
from resight.media.figures import walk
from resight.worker import pipes
from resight.worker.decoding import Ready, decode, refusal
from resight.worker.messages import IN_FLIGHT, Task

log = logging.getLogger(__name__)

STALL_SECONDS = 240
"""Two tries must end before the supervisor gives up on the whole worker."""


def decoder_count(settings: Settings, cores: int, *, gpu: bool) -> int:
    """0 means threads, which are enough where the network takes most of the same cores."""
    if settings.decoders is not None:
        return settings.decoders
    return max(2, min(IN_FLIGHT + 1, cores - 1)) if gpu else 0


class _Child:
    def __init__(self, settings: Settings) -> None:
        self.process = pipes.spawn("resight.worker.decoders", settings)
        self._greeted = False

    def wait_until_ready(self) -> None:
        self._greeted = self._greeted or bool(pipes.receive(self.process.stdout))
        if not self._greeted:
            detail = f"a decoder exited with status {self.process.wait()} while starting"
            raise UnavailableError("worker_down", detail)

    def end(self) -> int:
        self.process.kill()
        for stream in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(BrokenPipeError):
                cast(IO[bytes], stream).close()
        return self.process.wait()


class Decoders:
    """Each process takes one task at a time, so one that dies takes no other task with it."""

    def __init__(self, settings: Settings, count: int) -> None:
        self._settings = settings
        self._idle: queue.SimpleQueue[_Child] = queue.SimpleQueue()
        for child in [_Child(settings) for _ in range(count)]:
            child.wait_until_ready()
            self._idle.put(child)

    def decode(self, task: Task, architecture: Architecture, wanted: list[Block]) -> list[Ready]:
        # The first death may be no fault of this upload's, as when the system frees memory.
        child = self._idle.get()
        try:
            for _ in range(2):
                if child.process.poll() is not None:
                    child = self._replace(child)
                child.wait_until_ready()
                pipes.send(child.process.stdin, (task, architecture, wanted))
                if isinstance(outcome := pipes.receive(child.process.stdout), ResightError):
                    raise outcome
                if outcome is not None:
                    return cast(list[Ready], outcome)
                child = self._replace(child)
        except ResightError:
            raise
        except Exception:  # half a message may be left in its pipe
            child.end()
            raise
        finally:
            self._idle.put(child)
        detail = f"{task.uploads[0].name}: this upload crashed or stalled its decoder twice"
        raise InvalidInputError("worker_crashed", detail)

    def _replace(self, child: _Child) -> _Child:
        log.warning("a decoder exited with status %d, and is being started again", child.end())
        return _Child(self._settings)


def main() -> None:
    _, replies = pipes.become_child()
    cv2.setNumThreads(1)
    Histograms().per_frame(walk(0, frames=1), ["elf16", "lomo"])  # load their compiled code
    pipes.send(replies, "ready")
    # Tasks are done beside the listener, so that a decoder ends with its worker even when busy.
    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=pipes.listen, args=(tasks.put,), daemon=True).start()
    while True:
        pipes.send(replies, _outcome(*tasks.get()))


def _outcome(
    task: Task, architecture: Architecture, wanted: list[Block]
) -> list[Ready] | ResightError:
    faulthandler.dump_traceback_later(STALL_SECONDS, exit=True)
    try:
        return decode(task, architecture, wanted)
    except Exception as error:
        return refusal(task, error)
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
