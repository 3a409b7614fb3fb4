"""The audit trail. It holds subjects' numbers, so a deleted one's entries name nobody."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select

from traitfuse.storage.schema import events
from traitfuse.storage.viewing import View

_LOG = insert(events)


@dataclass(frozen=True)
class Event:
    id: int
    time: datetime
    action: str
    subject: str | None
    """None for nobody, for a name that was not enrolled, and for a subject who has been deleted."""
    outcome: str
    actor: str
    """Who asked: the service gives the token's name."""


def log(
    connection: Connection, action: str, actor: str, outcomes: Iterable[tuple[int | None, str]]
) -> None:
    """One entry for each subject's number and outcome."""
    shared = {"time": time.time(), "action": action, "actor": actor}
    if rows := [{**shared, "subject": number, "outcome": text} for number, text in outcomes]:
        connection.execute(_LOG, rows)


def read(view: View, subject: str | None, before: int | None, limit: int) -> list[Event]:
    query = select(events).order_by(events.c.id.desc()).limit(min(limit, 2**31 - 1))
    if subject is not None:
        query = query.where(events.c.subject == view.numbers([subject]).get(subject, 0))
    if before is not None:
        query = query.where(events.c.id < max(min(before, 2**63 - 1), 0))
    rows = view.connection.execute(query).all()
    names = view.names(list({row.subject for row in rows} - {None}))
    return [
        Event(number, datetime.fromtimestamp(at, UTC), action, names.get(who), outcome, actor)
        for number, at, action, who, outcome, actor in rows
    ]
