"""Bulk work pauses for searches, which would queue behind it for the GIL and the cores."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")

LONGEST_PAUSE, SHORTEST_TURN = 0.008, 0.002
"""In seconds. However many searches there are, bulk work keeps a fifth of its speed."""

_urgent: set[object] = set()
_changed = threading.Condition()
_own: ContextVar[object | None] = ContextVar("urgency", default=None)


@contextlib.contextmanager
def urgent() -> Iterator[None]:
    """For a few milliseconds of work that someone is waiting on."""
    _urgent.add(token := object())
    before = _own.set(token)
    try:
        yield
    finally:
        _own.reset(before)
        _withdraw(token)


@contextlib.contextmanager
def behind_bulk_work() -> Iterator[None]:
    """Urgent work that must wait for bulk work should not also hold it up."""
    _withdraw(token := _own.get())
    try:
        yield
    finally:
        if token:
            _urgent.add(token)


def giving_way(steps: Iterable[Step]) -> Iterator[Step]:
    """Pause between the steps of bulk work. Work that takes less than one turn never pauses."""
    turn_ends = time.monotonic() + SHORTEST_TURN
    for step in steps:
        if _urgent and time.monotonic() >= turn_ends and not _own.get():
            with _changed:
                _changed.wait_for(lambda: not _urgent, LONGEST_PAUSE)
            turn_ends = time.monotonic() + SHORTEST_TURN
        yield step


def _withdraw(token: object) -> None:
    with _changed:
        _urgent.discard(token)
        _changed.notify_all()
