"""How long work tells its caller where it has got to."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")

Report = Callable[[float], None]
"""Takes the share that is done, from 0 to 1."""


class Tracker(Protocol):
    """Yields the items, and shows how many have been taken."""

    def __call__(self, items: Sequence[Item], /, *, description: str) -> Iterable[Item]: ...
