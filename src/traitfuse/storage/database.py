"""Transactions, on whichever database holds the gallery."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from traitfuse.core.errors import GalleryError, StorageFailure, TraitfuseError

LOCK_WAIT = 60.0  # seconds that one writer waits for another


class Database(ABC):
    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        """For messages. It holds no password."""
        self._engine, self._closed = engine, False
        self._writer = threading.RLock()  # threads queue here, as SQLite's own lock would poll

    @contextmanager
    def transaction(self, *, write: bool = False, durable: bool = True) -> Iterator[Connection]:
        """A reader sees one moment. Writers take turns, over all threads, processes and machines.

        A write that is not `durable` outlasts a kill, but perhaps not a crash of the machine.
        """
        with self._connection(alone=write) as connection, connection.begin():
            self._begin(connection, write, durable)
            yield connection

    @contextmanager
    def _connection(self, *, alone: bool) -> Iterator[Connection]:
        if self._closed:
            raise GalleryError(f"the gallery {self.name} has been closed")
        if alone and not self._writer.acquire(timeout=LOCK_WAIT):
            raise StorageFailure(f"{self.name} is busy; nothing was changed")
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as cause:
            raise self._explained(cause) from None
        finally:
            if alone:
                self._writer.release()

    def damaged(self, cause: object) -> GalleryError:
        return GalleryError(f"{self.name} is not a gallery, or is damaged: {cause}")

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()

    def adopt(self) -> None:  # noqa: B027
        """Called once the database is known to be a gallery."""

    def settle(self, *, erase: bool = False) -> None:  # noqa: B027
        """Empty the journal into the database if that is quick, or in any case to `erase`."""

    @abstractmethod
    def _begin(self, connection: Connection, write: bool, durable: bool) -> None: ...

    @abstractmethod
    def _explained(self, cause: DBAPIError) -> TraitfuseError: ...
