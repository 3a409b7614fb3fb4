"""Alembic's migrations. A revision's name is the format that it gives."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from traitfuse.core.keys import Keys

_ONE_AT_A_TIME = threading.Lock()  # Alembic keeps the running migration in module globals


def migrate(connection: Connection, keys: Keys) -> None:
    """Bring an empty database or an older gallery to today's format, in one transaction."""
    config = Config(attributes={"connection": connection, "keys": keys})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")
