"""A gallery that several machines share."""

from sqlalchemy import URL, Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from traitfuse.core.errors import GalleryError, StorageFailure, TraitfuseError
from traitfuse.core.extras import require
from traitfuse.storage.database import LOCK_WAIT, Database

SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
CONNECT_WAIT = 10  # seconds
CONNECTIONS = 16  # that one process may hold
NO_PRIVILEGE = "42501"

# A writer that hangs, or whose machine is gone, is cut off before the others give up on its lock.
_WRITE = f"""
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '{LOCK_WAIT:.0f}s';
    SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT:.0f}s';
    SELECT pg_advisory_xact_lock(hashtext('traitfuse'), hashtext(current_schema()));
"""


class PostgreSQL(Database):
    def __init__(self, location: str) -> None:
        url = _parsed(location)
        require("postgresql", "a gallery in PostgreSQL")
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={}
            if "connect_timeout" in url.query
            else {"connect_timeout": CONNECT_WAIT},
            isolation_level="REPEATABLE READ",
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=None,
            pool_pre_ping=True,  # so that the first call after the server's restart works
            pool_use_lifo=True,
            hide_parameters=True,
        )
        super().__init__(url.difference_update_query(["password"]).render_as_string(), engine)

    def _begin(self, connection: Connection, write: bool, durable: bool) -> None:
        if write:
            wait = f"SET LOCAL synchronous_commit = {'on' if durable else 'off'}"
            connection.exec_driver_sql(_WRITE + wait)

    def _explained(self, cause: DBAPIError) -> TraitfuseError:
        reason = str(cause.orig).strip().partition("\n")[0]
        if isinstance(cause, OperationalError) or cause.connection_invalidated:
            return StorageFailure(f"{self.name}: {reason}")
        if getattr(cause.orig, "sqlstate", "") == NO_PRIVILEGE:
            return GalleryError(f"{self.name}: {reason}")
        return self.damaged(reason)


def _parsed(location: str) -> URL:
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername not in SCHEMES:
        raise GalleryError(
            "a gallery is a file's path, or a URL such as postgresql://user@host:5432/database"
        )
    return url
