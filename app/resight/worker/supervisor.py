"""The API process's end of the worker: it starts it, feeds it, and starts it again.

After a crash, each request that was in flight runs again alone. Only one that brings the worker
down by itself fails.
"""

import contextlib
import itertools
import logging
import subprocess
import threading
import time
from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import IO, cast

from resight.bundles.bundle import Bundle
from resight.domain.errors import InvalidInputError, ResightError, UnavailableError
from resight.domain.settings import Settings
from resight.worker import pipes
from resight.worker.messages import (
    IN_FLIGHT,
    WAITING,
    Cutting,
    Description,
    Lane,
    Outcome,
    Piece,
    Task,
)

log = logging.getLogger(__name__)

STALL_SECONDS = 600
RETRY_SECONDS = 2


@dataclass(eq=False)
class _Pending:
    number: int
    task: Task
    future: Future[list[Description]] = field(default_factory=Future)
    suspect: bool = False
    sent_at: float = 0

    @property
    def bulk(self) -> bool:
        return self.task.purpose != "probe"


class Supervisor:
    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self._settings, self._bundle = settings, bundle
        self._changed = threading.Condition()
        self._waiting: list[_Pending] = []
        self._sent: dict[int, _Pending] = {}
        self._numbers = itertools.count()
        self._started: Future[None] = Future()
        self._stopped = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._keep_running, name="worker", daemon=True)
        self.ready = False

    def start(self) -> Future[None]:
        """The future ends when the worker first answers, or with the reason why it cannot."""
        self._thread.start()
        return self._started

    def stop(self) -> None:
        with self._changed:
            self._stopped.set()
            if self._process:
                self._process.kill()
        self._thread.join()

    def describe(self, task: Task) -> list[Description]:
        pending = _Pending(next(self._numbers), task)
        with self._changed:
            if self._stopped.is_set():
                raise UnavailableError("worker_down", "the service is shutting down")
            if sum(other.bulk == pending.bulk for other in self._waiting) >= WAITING:
                raise UnavailableError(
                    "overloaded", "the worker's queue is full; try again shortly"
                )
            self._waiting.append(pending)
            self._changed.notify()
        return pending.future.result()

    def waiting(self) -> dict[Lane, int]:
        with self._changed:
            lanes = [pending.task.lane for pending in (*self._waiting, *self._sent.values())]
        return {"probes": lanes.count("probes"), "bulk": lanes.count("bulk")}

    def cut(self, cutting: Cutting) -> Generator[Piece]:
        with pipes.spawn("resight.worker.cutter", self._settings) as process:
            try:
                pipes.send(process.stdin, cutting)
                while isinstance(news := pipes.receive(process.stdout), Piece):
                    yield news
                if news:
                    raise news
                if status := process.wait():
                    detail = f"{cutting.footage_name}: its decoder crashed or stalled ({status})"
                    raise UnavailableError("worker_crashed", detail)
            finally:
                process.kill()

    def _keep_running(self) -> None:
        while not self._stopped.is_set():
            try:
                self._run_once()
            except Exception as error:
                if not self._started.done():
                    self._started.set_exception(error)
                    self._stopped.set()
                elif not self._stopped.is_set():
                    log.error("the worker did not start: %s", error)
                self._refuse_waiting()
                self._stopped.wait(RETRY_SECONDS)
        self._refuse_waiting()

    def _run_once(self) -> None:
        with self._changed:
            if self._stopped.is_set():
                return
            process = self._process = pipes.spawn("resight.worker.process", self._settings)
        tasks, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        feeder = threading.Thread(target=self._feed, args=(process, tasks), daemon=True)
        try:
            pipes.send(tasks, self._bundle)
            hello = pipes.receive(replies)
            if not isinstance(hello, str):
                detail = f"the worker exited with status {process.wait()} while starting"
                raise (
                    hello
                    if isinstance(hello, Exception)
                    else UnavailableError("worker_down", detail)
                )
            log.info("the worker is ready: %s", hello)
            self.ready = True
            feeder.start()
            if not self._started.done():
                self._started.set_result(None)
            while reply := pipes.receive(replies):
                self._settle(*cast(tuple[int, Outcome], reply))
        finally:
            process.kill()
            process.wait()
            with self._changed:
                self.ready = False
                self._changed.notify()
            if feeder.ident:
                feeder.join()
            with contextlib.suppress(BrokenPipeError), tasks:
                replies.close()
            self._after_exit(process.returncode)

    def _feed(self, process: subprocess.Popen[bytes], tasks: IO[bytes]) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self.ready or self._next(), timeout=1)
                if not self.ready:
                    return
                if any(time.monotonic() - p.sent_at > STALL_SECONDS for p in self._sent.values()):
                    process.kill()
                    return
                if not (pending := self._next()):
                    continue
                self._waiting.remove(pending)
                self._sent[pending.number] = pending
                pending.sent_at = time.monotonic()
            pipes.send(tasks, (pending.number, pending.task))
            del pending  # do not hold pictures while idle

    def _next(self) -> _Pending | None:
        inside = self._sent.values()
        if any(pending.suspect for pending in inside):
            return None
        for pending in sorted(self._waiting, key=lambda p: (not p.suspect, p.bulk, p.number)):
            if pending.suspect:
                return None if inside else pending
            if sum(other.bulk == pending.bulk for other in inside) < IN_FLIGHT:
                return pending
        return None

    def _settle(self, number: int, outcome: Outcome) -> None:
        with self._changed:
            future = self._sent.pop(number).future
            self._changed.notify()
        if isinstance(outcome, ResightError):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)

    def _after_exit(self, status: int) -> None:
        if self._started.done() and not self._stopped.is_set():
            log.warning("the worker exited with status %d, and is being started again", status)
        with self._changed:
            for pending in self._sent.values():
                if pending.suspect and not self._stopped.is_set():
                    name = pending.task.uploads[0].name
                    detail = f"{name}: this upload crashed or stalled the worker twice"
                    pending.future.set_exception(InvalidInputError("worker_crashed", detail))
                else:
                    pending.suspect = True
                    self._waiting.append(pending)
            self._sent.clear()

    def _refuse_waiting(self) -> None:
        with self._changed:
            for pending in self._waiting:
                pending.future.set_exception(
                    UnavailableError("worker_down", "the worker is not running")
                )
            self._waiting.clear()
