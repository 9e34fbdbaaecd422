"""What API replicas and Celery workers agree on in Redis.

Celery carries only a ticket. The pictures lie under that ticket's own key, which expires unless
the replica keeps asking, so none outlasts its request. Replies come back on a list, with no result
store. A worker keeps a lease on each ticket that it holds, by which a replica sees it die.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from resight.domain.errors import UnavailableError
from resight.worker.messages import Description, Lane, Piece

TASK = "resight.serve"
QUEUES: dict[Lane, str] = {
    "probes": "resight.probes",
    "bulk": "resight.bulk",
    "footage": "resight.footage",
}
WORKERS = "resight:workers"
"""Exists while any worker is ready."""
BEAT_SECONDS = 1
LEASE_SECONDS = 6
TICKET_SECONDS = 15


@dataclass(frozen=True)
class Ticket:
    id: str

    @property
    def request(self) -> str:
        return f"resight:request:{self.id}"

    @property
    def replies(self) -> str:
        return f"resight:replies:{self.id}"

    @property
    def lease(self) -> str:
        return f"resight:lease:{self.id}"


@dataclass(frozen=True)
class Reply:
    """One without a `piece` is the last."""

    descriptions: list[Description] = field(default_factory=list)
    piece: Piece | None = None
    error: tuple[int, str, str] | None = None


def encode(message: object) -> bytes:
    """Never pickle: whoever can write to Redis must not thereby run code."""
    return msgspec.msgpack.encode(
        message, enc_hook=lambda rows: (len(rows), rows.astype("<f2").tobytes())
    )


def decode(content: bytes, kind: type) -> Any:
    return msgspec.msgpack.decode(
        content, type=kind, dec_hook=lambda _, two: np.frombuffer(two[1], "<f2").reshape(two[0], -1)
    )


def connect(url: str, **transport: Any) -> tuple[Celery, Any]:
    timeouts: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 3}
    celery = Celery("resight", broker=url, set_as_current=False, fixups=[])
    celery.conf.update(
        broker_transport_options={"priority_steps": [0], **timeouts, **transport},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
    )
    return celery, Redis.from_url(url, **timeouts)


@contextlib.contextmanager
def errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, OperationalError) as error:
        raise UnavailableError("worker_down", f"Redis cannot be used: {error}") from None
