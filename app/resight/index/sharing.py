"""A lock for what many may read at once, and one may change."""

import contextlib
import threading
from collections.abc import Iterator


class SharedLock:
    def __init__(self) -> None:
        self._gate = threading.Lock()  # a waiting writer holds it, so that readers drain
        self._left, self._readers = threading.Condition(), 0

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        with self._gate, self._left:
            self._readers += 1
        try:
            yield
        finally:
            with self._left:
                self._readers -= 1
                self._left.notify()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with self._gate:
            with self._left:
                self._left.wait_for(lambda: not self._readers)
            yield
