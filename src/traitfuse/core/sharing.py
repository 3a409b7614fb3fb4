"""A lock that readers share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class SharedLock:
    """A writer waits for the readers that have begun, and later ones wait for the writer."""

    def __init__(self) -> None:
        self._gate, self._idle, self._readers = threading.Lock(), threading.Condition(), 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._gate, self._idle:
            self._readers += 1
        try:
            yield
        finally:
            with self._idle:
                self._readers -= 1
                self._idle.notify()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._gate:
            with self._idle:
                self._idle.wait_for(lambda: not self._readers)
            yield
