"""An API replica's end of the Celery workers."""

import contextlib
import threading
import time
import uuid
from collections.abc import Generator, Iterator

from resight.domain.errors import UnavailableError, error_of
from resight.worker import broker
from resight.worker.broker import Reply, Ticket
from resight.worker.messages import WAITING, Cutting, Description, Lane, Piece, Task

ATTEMPTS = 3
"""A request is sent again when the worker that held it dies, or Redis forgets it."""
QUEUED_SECONDS = 300
UNCLAIMED_BEATS = 3
CHUNK_BYTES = 2**24


class Remote:
    def __init__(self, url: str) -> None:
        self._celery, self._redis = broker.connect(url, max_retries=0)
        self._open: dict[Ticket, Lane] = {}
        self._stopped = threading.Event()
        threading.Thread(target=self._keep_asking, name="tickets", daemon=True).start()

    @property
    def ready(self) -> bool:
        with contextlib.suppress(UnavailableError), broker.errors():
            return bool(self._redis.exists(broker.WORKERS))
        return False

    def waiting(self) -> dict[Lane, int]:
        lanes = list(self._open.values())
        return {lane: lanes.count(lane) for lane in broker.QUEUES}

    def stop(self) -> None:
        self._stopped.set()

    def describe(self, task: Task) -> list[Description]:
        for _ in range(ATTEMPTS):
            with self._ticket(task.lane, task) as ticket:
                if reply := self._reply(ticket, task.lane):
                    return reply.descriptions
        raise UnavailableError("worker_lost", f"{ATTEMPTS} workers in turn died with this request")

    def cut(self, cutting: Cutting) -> Generator[Piece]:
        with self._ticket("footage", cutting) as ticket:
            while (reply := self._reply(ticket, "footage")) and reply.piece:
                yield reply.piece
        if not reply:
            raise UnavailableError("worker_lost", "the worker stopped while it cut the footage")

    @contextlib.contextmanager
    def _ticket(self, lane: Lane, request: Task | Cutting) -> Iterator[Ticket]:
        if self.waiting()[lane] >= WAITING:
            raise UnavailableError("overloaded", "the workers' queue is full; try again shortly")
        ticket = Ticket(uuid.uuid4().hex)
        self._open[ticket] = lane
        try:
            with broker.errors():
                self._send(ticket, lane, memoryview(broker.encode(request)))
                yield ticket
        finally:
            del self._open[ticket]
            with contextlib.suppress(UnavailableError), broker.errors():
                self._redis.unlink(ticket.request, ticket.replies)

    def _send(self, ticket: Ticket, lane: Lane, content: memoryview) -> None:
        # Redis takes no value over 512 MB.
        chunks = (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))
        calls = self._redis.pipeline().rpush(ticket.request, *chunks)
        calls.expire(ticket.request, broker.TICKET_SECONDS).exists(broker.WORKERS)
        self._require_workers(calls.execute()[-1])
        self._celery.send_task(broker.TASK, (ticket.id, lane), queue=broker.QUEUES[lane])

    def _reply(self, ticket: Ticket, lane: Lane) -> Reply | None:
        """The next one, or None if it will never come."""
        held, unclaimed, deadline = False, 0, time.monotonic() + QUEUED_SECONDS
        while not (found := self._redis.blpop([ticket.replies], broker.BEAT_SECONDS)):
            calls = self._redis.pipeline().exists(ticket.lease).exists(ticket.request)
            calls.exists(broker.WORKERS).llen(broker.QUEUES[lane]).exists(ticket.replies)
            leased, asked, workers, queued, answered = calls.execute()
            self._require_workers(leased or answered or workers)
            if leased or answered:
                held = True
                continue
            unclaimed = 0 if queued else unclaimed + 1
            if held or not asked or unclaimed >= UNCLAIMED_BEATS:
                return None
            if time.monotonic() > deadline:
                raise UnavailableError("overloaded", "no worker was free; try again shortly")
        reply: Reply = broker.decode(found[1], Reply)
        if reply.error:
            raise error_of(*reply.error)
        return reply

    def _require_workers(self, running: bool) -> None:
        if self._stopped.is_set():
            raise UnavailableError("worker_down", "the service is shutting down")
        if not running:
            raise UnavailableError("worker_down", "no worker is running: start `resight worker`")

    def _keep_asking(self) -> None:
        while not self._stopped.wait(broker.BEAT_SECONDS):
            with contextlib.suppress(UnavailableError), broker.errors():
                calls = self._redis.pipeline(transaction=False)
                for ticket in list(self._open):
                    calls.expire(ticket.request, broker.TICKET_SECONDS)
                    calls.expire(ticket.replies, broker.TICKET_SECONDS)
                calls.execute()
