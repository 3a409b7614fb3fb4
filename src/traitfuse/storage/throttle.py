"""Limits on failed tries, shared by all replicas.

A key's row holds its failures. A try first takes a ticket, which is a row whose key starts with
that key, and runs only if it would be allowed even were all the tries ahead of it to fail. So
parallel guesses gain nothing, and parallel true tries wait for each other and are not refused.
"""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select

from traitfuse.core.errors import StorageFailure, TraitfuseError
from traitfuse.storage.database import Database
from traitfuse.storage.schema import attempts

FAILURES, WAIT = 5, 30.0  # NIST SP 800-63B: after so many failures in a row, seconds between tries
MEMORY = 3600.0  # s; bounds the table. Past FAILURES × WAIT, waiting it out gains a guesser nothing
PATIENCE = 10.0  # s that a try waits for those ahead of it
LEASE = 40.0  # s after which a ticket is taken to be that of a killed replica
NUMBER_BYTES, NONCE_BYTES = 8, 8

_KEY = attempts.c.key
_ROWS = select(attempts).where(_KEY.between(bindparam("low"), bindparam("high"))).order_by(_KEY)
_INSERT = insert(attempts)
_DELETE = delete(attempts).where((bindparam("ticket") == _KEY) | (bindparam("count") == _KEY))
_FORGET = delete(attempts).where(attempts.c.last < bindparam("before"))


class Throttled(TraitfuseError):
    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(f"too many failed tries; wait {self.seconds} seconds")


@dataclass(frozen=True)
class Rule:
    failures: int = FAILURES
    """How many are allowed before tries must wait."""
    wait: float = WAIT
    in_a_row: bool = True
    """A success clears the failures. Otherwise only time does, by one in each `wait`."""


@dataclass
class Attempt:
    passed: bool | None = None
    """Stays None where nothing was compared, which is neither a success nor a failure."""


@dataclass(frozen=True)
class _Standing:
    failures: int
    wait: float
    """Seconds until a try is allowed."""
    tickets: list[bytes]


class Throttle:
    def __init__(self, database: Database, rule: Rule) -> None:
        self._database, self._rule = database, rule

    @contextmanager
    def attempt(self, key: bytes) -> Iterator[Attempt]:
        """Raises `Throttled`, or runs the body, which sets `passed`."""
        with self._database.transaction(write=True, durable=False) as connection:
            standing = self._standing(connection, key)
            if standing.wait > 0:
                raise Throttled(standing.wait)
            last = standing.tickets[-1][len(key) : -NONCE_BYTES] if standing.tickets else b""
            number = (int.from_bytes(last) + 1).to_bytes(NUMBER_BYTES)
            ticket = key + number + os.urandom(NONCE_BYTES)
            connection.execute(_INSERT, {"key": ticket, "failures": 0, "last": time.time()})
        attempt = Attempt()
        try:
            self._await_turn(key, ticket, standing)
            yield attempt
        finally:
            self._settle(key, ticket, attempt.passed)

    def _await_turn(self, key: bytes, ticket: bytes, standing: _Standing) -> None:
        start = time.monotonic()
        while standing.wait <= 0:
            ahead = sum(other < ticket for other in standing.tickets)
            if not ahead or standing.failures + ahead < self._rule.failures:
                return
            if (waited := time.monotonic() - start) > PATIENCE:
                raise StorageFailure("earlier tries of this kind are still running; try again")
            time.sleep(0.002 + waited / 8)
            with self._database.transaction() as connection:
                standing = self._standing(connection, key)
        raise Throttled(standing.wait)

    def _settle(self, key: bytes, ticket: bytes, passed: bool | None) -> None:
        with self._database.transaction(write=True, durable=False) as connection:
            if passed is False:
                failures, now = self._standing(connection, key).failures + 1, time.time()
                connection.execute(_DELETE, {"ticket": ticket, "count": key})
                connection.execute(_INSERT, {"key": key, "failures": failures, "last": now})
                connection.execute(_FORGET, {"before": now - MEMORY})
            else:
                cleared = key if passed and self._rule.in_a_row else ticket
                connection.execute(_DELETE, {"ticket": ticket, "count": cleared})

    def _standing(self, connection: Connection, key: bytes) -> _Standing:
        span = {"low": key, "high": key + b"\xff" * (NUMBER_BYTES + NONCE_BYTES)}
        rows, now, rule = connection.execute(_ROWS, span).all(), time.time(), self._rule
        tickets = [row.key for row in rows if row.key != key and now - row.last < LEASE]
        if not rows or rows[0].key != key or now - rows[0].last > MEMORY:
            return _Standing(0, 0.0, tickets)
        failures, since = rows[0].failures, max(now - rows[0].last, 0.0)
        if not rule.in_a_row:
            failures = max(failures - int(since / rule.wait), 0)
        return _Standing(failures, rule.wait - since if failures >= rule.failures else 0.0, tickets)
