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
_is_urgent = ContextVar("is_urgent", default=False)


@contextlib.contextmanager
def urgent() -> Iterator[None]:
    """For a few milliseconds of work that someone is waiting on."""
    _urgent.add(token := object())
    before = _is_urgent.set(True)
    try:
        yield
    finally:
        _is_urgent.reset(before)
        with _changed:
            _urgent.remove(token)
            _changed.notify_all()


def giving_way(steps: Iterable[Step]) -> Iterator[Step]:
    """Pause between the steps of bulk work. Work that takes less than one turn never pauses."""
    turn_ends = time.monotonic() + SHORTEST_TURN
    for step in steps:
        if _urgent and time.monotonic() >= turn_ends and not _is_urgent.get():
            with _changed:
                _changed.wait_for(lambda: not _urgent, LONGEST_PAUSE)
            turn_ends = time.monotonic() + SHORTEST_TURN
        yield step
