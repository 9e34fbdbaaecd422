"""A Celery worker. It hands what it takes to a child process, just as `resight serve` does."""

import contextlib
import logging
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from celery import signals

from resight.bundles.bundle import Bundle
from resight.domain.errors import InvalidInputError, ResightError, UnavailableError
from resight.domain.logs import start_logging
from resight.domain.settings import Settings
from resight.worker import broker
from resight.worker.broker import QUEUES, Reply, Ticket
from resight.worker.messages import IN_FLIGHT, Cutting, Lane, Task
from resight.worker.supervisor import Supervisor

log = logging.getLogger(__name__)

ROOM = {QUEUES["probes"]: 2 * IN_FLIGHT, QUEUES["bulk"]: 2 * IN_FLIGHT, QUEUES["footage"]: 2}
LOOK_SECONDS = 0.05
"""How soon a lane that was full is listened to again. One with room is heard at once."""
UNREAD_REPLIES = 256


def work(settings: Settings) -> None:
    """Serve until interrupted, and then finish the pictures that were taken."""
    start_logging(settings)
    url, supervisor = _url(settings), Supervisor(settings, Bundle.open(settings.model))
    lanes = _Lanes(supervisor)
    celery, redis = broker.connect(
        url, queue_order_strategy=lambda: lanes, polling_interval=LOOK_SECONDS
    )
    consumer = _Consumer(supervisor, lanes, redis)

    def serve(ticket: str, lane: Lane) -> None:
        consumer.serve(Ticket(ticket), lane)

    celery.task(name=broker.TASK)(serve)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery leaves the log as it is
    signals.worker_shutting_down.connect(lambda **_: consumer.leaving.set(), weak=False)
    signals.worker_ready.connect(lambda **_: consumer.beats.start(), weak=False)
    with contextlib.ExitStack() as parts:
        started = supervisor.start()
        parts.callback(supervisor.stop)
        started.result()
        celery.Worker(
            pool="threads",
            concurrency=sum(ROOM.values()),
            queues=list(ROOM),
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


def is_working(settings: Settings) -> bool:
    """Whether a worker on this host is ready and heard by Redis."""
    with broker.errors():
        return bool(broker.connect(_url(settings))[1].exists(_this_host()))


class _Lanes:
    """Kombu's choice of queues to listen to: those with room, probes first.

    Bulk work can therefore never take a probe's thread, and a busy worker leaves it to the others.
    """

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._lock = supervisor, threading.Lock()
        self._busy = Counter[str]()

    def update(self, _queues: Iterable[str]) -> None:
        """They never change."""

    def consume(self, _count: int) -> list[str]:
        ready = self._supervisor.ready
        free = [queue for queue, room in ROOM.items() if ready and self._busy[queue] < room]
        return free or ["resight.none"]  # kombu looks again only when a wait ends

    def rotate(self, queue: str) -> None:
        """Kombu calls this for each message that it takes."""
        with self._lock:
            self._busy[queue] += 1

    def release(self, queue: str) -> None:
        with self._lock:
            self._busy[queue] -= 1


class _Consumer:
    def __init__(self, supervisor: Supervisor, lanes: _Lanes, redis: Any) -> None:
        self._supervisor, self._lanes, self._redis = supervisor, lanes, redis
        self._held: set[Ticket] = set()
        self.leaving = threading.Event()
        self.beats = threading.Thread(target=self._beat, name="beat", daemon=True)

    def serve(self, ticket: Ticket, lane: Lane) -> None:
        self._held.add(ticket)
        try:
            with broker.errors():
                calls = self._redis.pipeline().set(ticket.lease, 1, ex=broker.LEASE_SECONDS)
                if chunks := calls.lrange(ticket.request, 0, -1).execute()[-1]:
                    self._answer(ticket, lane, b"".join(chunks))
        except UnavailableError as error:
            log.warning("a request was dropped, and its sender will notice: %s", error)
        finally:
            self._held.discard(ticket)
            self._lanes.release(QUEUES[lane])

    def _answer(self, ticket: Ticket, lane: Lane, request: bytes) -> None:
        try:
            if lane != "footage":
                self._send(ticket, Reply(self._supervisor.describe(broker.decode(request, Task))))
                return
            with contextlib.closing(
                self._supervisor.cut(broker.decode(request, Cutting))
            ) as pieces:
                if all(self._send(ticket, Reply(piece=piece)) for piece in pieces):
                    self._send(ticket, Reply())
        except ResightError as error:
            self._send(ticket, Reply(error=(error.status, error.code, error.detail)))

    def _send(self, ticket: Ticket, reply: Reply) -> bool:
        """Return whether to go on."""
        calls = self._redis.pipeline().rpush(ticket.replies, broker.encode(reply))
        calls.expire(ticket.replies, broker.TICKET_SECONDS).exists(ticket.request)
        unread, _, wanted = calls.execute()
        while unread > UNREAD_REPLIES:
            time.sleep(LOOK_SECONDS)
            unread = self._redis.llen(ticket.replies)
        return bool(wanted) and not self.leaving.is_set()

    def _beat(self) -> None:
        while True:
            keys = [ticket.lease for ticket in list(self._held)]
            if self._supervisor.ready and not self.leaving.is_set():
                keys += [broker.WORKERS, _this_host()]
            with contextlib.suppress(UnavailableError), broker.errors():
                calls = self._redis.pipeline(transaction=False)
                for key in keys:
                    calls.set(key, 1, ex=broker.LEASE_SECONDS)
                calls.execute()
            time.sleep(broker.BEAT_SECONDS)


def _this_host() -> str:
    return f"{broker.WORKERS}:{socket.gethostname()}"


def _url(settings: Settings) -> str:
    if not settings.broker_url:
        detail = (
            "RESIGHT_BROKER_URL: a worker needs it. Without Redis, `resight serve` runs its own"
        )
        raise InvalidInputError("bad_setting", detail)
    return settings.broker_url.get_secret_value()
