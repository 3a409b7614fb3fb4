"""A gallery in one file. Its write-ahead log lets readers go on beside a writer."""

import sqlite3
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError, OperationalError

from traitfuse.core.errors import GalleryError, StorageFailure, TraitfuseError
from traitfuse.core.files import make_folder, writing
from traitfuse.storage.database import LOCK_WAIT, Database

GLANCE = 0.05  # seconds that emptying the log may hold up other writers, while it waits for readers
SHARED_BYTES = 2**30 + 2, 510  # the start and length of the range that SQLite's readers lock


class SQLite(Database):
    def __init__(self, path: Path, *, create: bool) -> None:
        with writing(path):
            if create and not path.exists():
                (make_folder(path.parent) / path.name).touch(0o600)
            if not path.is_file():
                raise GalleryError(f"there is no gallery at {path}")
        self._path, self._address = path, f"{path.absolute().as_uri()}?mode=rw"
        self._guard: BinaryIO | None = None
        engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=16,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        super().__init__(str(path), engine)

    def adopt(self) -> None:
        if not self._pragma("journal_mode = WAL", LOCK_WAIT):
            raise StorageFailure(f"{self.name} is busy; nothing was changed")
        if sys.platform == "linux":
            # Closing any descriptor of the file, as a copy does, drops this process's POSIX locks.
            # The next process to close would then think itself the last, and remove the log that
            # this one still uses. A lock that belongs to a descriptor of ours stays.
            self._guard = self._path.open("rb")
            _lock(self._guard, held=True)

    def close(self) -> None:
        guard, self._guard = self._guard, None
        if guard:
            _lock(guard, held=False)
        super().close()
        if guard:
            guard.close()

    def settle(self, *, erase: bool = False) -> None:
        with suppress(StorageFailure):  # the change is safe in the log
            if self._pragma("wal_checkpoint(TRUNCATE)", LOCK_WAIT if erase else 0):
                return
        if erase:
            raise StorageFailure(
                f"{self.name}: the change is made, but a long reader or a full disk keeps the old "
                "bytes in the file; run the command again to erase them"
            )

    def _pragma(self, pragma: str, patience: float) -> bool:
        """Try again and again one that needs the file to itself. False if it never got it."""
        deadline = time.monotonic() + patience
        while True:
            with self._connection(alone=True) as connection:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {GLANCE * 1000:.0f}")
                try:
                    if connection.exec_driver_sql(f"PRAGMA {pragma}").scalar() != 1:  # 1 is "busy"
                        return True
                except OperationalError as cause:
                    if not _name(cause).startswith("SQLITE_BUSY"):
                        raise
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT * 1000:.0f}")
            if time.monotonic() >= deadline:
                return False
            time.sleep(GLANCE)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address, LOCK_WAIT, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.execute("PRAGMA secure_delete = ON")  # overwrite what is deleted
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection

    def _begin(self, connection: Connection, write: bool, durable: bool) -> None:
        """A writer takes its lock first, as SQLite does not wait to upgrade a reader's."""
        if write:
            connection.exec_driver_sql(f"PRAGMA synchronous = {'EXTRA' if durable else 'NORMAL'}")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def _explained(self, cause: DBAPIError) -> TraitfuseError:
        if _name(cause).startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            return GalleryError(f"{self.name}: {cause.orig}; it and its folder must be writable")
        if isinstance(cause, OperationalError) and _name(cause) not in ("", "SQLITE_ERROR"):
            return StorageFailure(f"{self.name}: {cause.orig}; nothing was changed")
        return self.damaged(cause.orig)


def _lock(file: BinaryIO, *, held: bool) -> None:
    import fcntl

    kind = fcntl.F_RDLCK if held else fcntl.F_UNLCK
    fcntl.fcntl(file, fcntl.F_OFD_SETLKW, struct.pack("hhqqi4x", kind, 0, *SHARED_BYTES, 0))


def _name(cause: DBAPIError) -> str:
    return getattr(cause.orig, "sqlite_errorname", "")
