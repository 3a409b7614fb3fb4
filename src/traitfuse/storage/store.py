"""Open or create a gallery's database, and give out transactions on it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, inspect, select

from traitfuse.core.errors import GalleryError
from traitfuse.core.files import PathLike, is_url
from traitfuse.core.keys import ID_BYTES, Keys, usual_key_file
from traitfuse.storage.database import Database
from traitfuse.storage.editing import Edit
from traitfuse.storage.schema import FORMAT, header
from traitfuse.storage.seals import SECRET, SECRET_BYTES, Seals
from traitfuse.storage.sqlite import SQLite
from traitfuse.storage.viewing import State, View

_HEADER = select(header)


class Superseded(Exception):
    """Another writer has changed the model, or a subject, since the caller last looked."""


class Store:
    def __init__(
        self, location: PathLike, key_file: PathLike | None, new_model: Callable[[], bytes] | None
    ) -> None:
        """With `new_model`, create the store if there is none. An older format is migrated."""
        self.location = os.fspath(location) if is_url(location) else os.path.abspath(location)  # noqa: PTH100
        self.database = open_database(location, create=new_model is not None)
        self.created = False
        try:
            self._open(Path(key_file or usual_key_file()).absolute(), new_model)
        except BaseException:
            self.close()
            raise

    @property
    def keys(self) -> Keys:
        return self._seals.keys

    def mark(self, name: str) -> bytes:
        return self._seals.mark(name)

    @contextmanager
    def reading(self, model: int | None = None) -> Iterator[View]:
        """Raises `Superseded` if a `model` is given, and the gallery has another by now."""
        with self.database.transaction() as connection:
            yield View(connection, *self._now(connection, model))

    @contextmanager
    def writing(self, model: int | None = None) -> Iterator[Edit]:
        with self.database.transaction(write=True) as connection:
            yield Edit(connection, *self._now(connection, model))

    def close(self) -> None:
        self.database.close()

    def _open(self, key_path: Path, new_model: Callable[[], bytes] | None) -> None:
        with self.database.transaction() as connection:
            found = self._format(connection)
        if found is None and new_model is None:
            raise GalleryError(f"there is no gallery at {self.database.name}")
        if found != FORMAT:
            from traitfuse.storage.migrations import migrate

            keys = Keys(key_path) if found else Keys.open_or_create(key_path)
            with self.database.transaction(write=True) as connection:
                empty = self._format(connection) is None  # another process may have been first
                migrate(connection, keys)
                if empty and new_model:
                    self._create(connection, keys, new_model())
        with self.database.transaction() as connection:
            keys = Keys(key_path)
            self._seals = Seals(keys, keys.unseal(self._header(connection).secret, SECRET))
        self.database.adopt()

    def _create(self, connection: Connection, keys: Keys, model: bytes) -> None:
        seals, state = Seals(keys, os.urandom(SECRET_BYTES)), State(0, 1, None, True, 0)
        secret = seals.seal(seals.secret, SECRET)
        connection.execute(insert(header).values(format=FORMAT, secret=secret, **state._asdict()))
        Edit(connection, seals, state).add_model(model)
        self.created = True

    def _format(self, connection: Connection) -> int | None:
        """None for an empty database."""
        if not (tables := inspect(connection).get_table_names()):
            return None
        if header.name not in tables:
            raise self.database.damaged(
                "it has other tables; a new gallery needs an empty database"
            )
        found = connection.scalar(select(header.c.format))
        if not (isinstance(found, int) and 1 <= found <= FORMAT):
            raise self._unknown_format()
        return found

    def _header(self, connection: Connection) -> Any:
        row = connection.execute(_HEADER).first()
        if row is None or row.format != FORMAT:
            raise self._unknown_format()
        return row

    def _unknown_format(self) -> GalleryError:
        return GalleryError(f"{self.database.name} is damaged, or needs a newer traitfuse")

    def _now(self, connection: Connection, model: int | None) -> tuple[Seals, State]:
        row = self._header(connection)
        if model not in (None, row.model):
            raise Superseded
        state = State(row.revision, row.model, row.next_model, row.sketched, row.subjects)
        return replace(self._seals, key_id=row.secret[:ID_BYTES]), state


def open_database(location: PathLike, *, create: bool) -> Database:
    if not is_url(location):
        return SQLite(Path(location), create=create)
    from traitfuse.storage.postgres import PostgreSQL

    return PostgreSQL(os.fspath(location))
