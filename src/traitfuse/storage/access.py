"""The service's bearer tokens. Only their hashes are stored."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from traitfuse.core.errors import BadInput, unknown
from traitfuse.storage.database import Database
from traitfuse.storage.schema import tokens

Role: TypeAlias = Literal["admin", "match"]

NAME_FORM = "[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}"
FIRST_NAME = "first-admin"

_LIVE = select(tokens).where(tokens.c.digest == bindparam("digest"), tokens.c.revoked.is_(None))


class NameTaken(BadInput):
    """A name stays with its token even after that is revoked, as the audit trail holds it."""


class UnknownToken(BadInput):
    """No token has that name."""


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    created: float
    revoked: float | None
    digest: bytes = field(repr=False)


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: str) -> str:
        """Gives the secret, which cannot be had again."""
        if not re.fullmatch(NAME_FORM, name):
            raise BadInput(
                "a token's name is a letter or digit, then up to 63 of those or of _ . @ -"
            )
        if role not in get_args(Role):
            raise BadInput(unknown("role", role, get_args(Role)))
        with self._database.transaction(write=True) as connection:
            if connection.execute(select(tokens.c.id).where(tokens.c.name == name)).first():
                raise NameTaken(f"there is or was a token named {name!r}; choose another name")
            return _insert(connection, name, role)

    def first_admin(self) -> str | None:
        """A secret for a gallery that never had an admin. Of several callers, one gets it."""
        earlier = select(tokens.c.id).where(
            (tokens.c.role == "admin") | (tokens.c.name == FIRST_NAME)
        )
        with self._database.transaction(write=True) as connection:
            if connection.execute(earlier).first():
                return None
            return _insert(connection, FIRST_NAME, "admin")

    def revoke(self, name: str) -> Token:
        named = tokens.c.name == name
        with self._database.transaction(write=True) as connection:
            live = update(tokens).where(named, tokens.c.revoked.is_(None))
            if re.fullmatch(NAME_FORM, name):
                connection.execute(live.values(revoked=time.time()))
                if row := connection.execute(select(tokens).where(named)).first():
                    return _token(row)
        raise UnknownToken(f"there is no token named {name!r}")

    def all(self) -> list[Token]:
        with self._database.transaction() as connection:
            return list(map(_token, connection.execute(select(tokens).order_by(tokens.c.id))))

    def holder(self, secret: str) -> Token | None:
        """None for a secret that is wrong or revoked."""
        with self._database.transaction() as connection:
            row = connection.execute(_LIVE, {"digest": _digest(secret)}).first()
        return None if row is None else _token(row)


def _insert(connection: Connection, name: str, role: str) -> str:
    secret = f"tf_{secrets.token_urlsafe(32)}"
    row = {"name": name, "role": role, "digest": _digest(secret), "created": time.time()}
    connection.execute(insert(tokens), row)
    return secret


def _digest(secret: str) -> bytes:
    """A secret has 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).digest()


def _token(row: Row[*tuple[Any, ...]]) -> Token:
    return Token(row.name, row.role, row.created, row.revoked, row.digest)
