"""Sealed records in a database."""

from traitfuse.storage.audit import Event
from traitfuse.storage.editing import Edit
from traitfuse.storage.store import Store, Superseded
from traitfuse.storage.viewing import Record, State, View

__all__ = ["Edit", "Event", "Record", "State", "Store", "Superseded", "View"]
