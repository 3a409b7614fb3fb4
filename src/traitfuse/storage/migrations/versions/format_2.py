"""Format 2: sealed names, sketches, impostor scores, an audit trail, and the service's tables.

This starts from an empty database, or from format 1, which had two tables and no Alembic version.
It describes both formats itself, so that later changes to the store leave it as it is.
"""

import hmac
import os
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, Text

from traitfuse.core.errors import GalleryError
from traitfuse.core.keys import Keys

revision, down_revision = "2", None

TRAITS = ("palmprint", "palm_vein", "finger_vein", "fingerprint", "face")
Id = sa.BigInteger().with_variant(Integer, "sqlite")


def upgrade(keys: Keys) -> None:
    old = sa.inspect(op.get_bind()).has_table("traitfuse")
    if old:
        op.rename_table("traitfuse", "old_header")
        op.rename_table("records", "old_records")
    tables = _create()
    if old:
        _convert(tables, keys)
        op.drop_table("old_header")
        op.drop_table("old_records")


def _create() -> dict[str, sa.Table]:
    def needed(**kinds: Any) -> list[Column[Any]]:
        return [Column(name, kind, nullable=False) for name, kind in kinds.items()]

    columns: dict[str, list[Column[Any]]] = {
        "traitfuse": [
            *needed(format=Integer, revision=Id, model=Integer),
            Column("next_model", Integer),
            *needed(sketched=sa.Boolean, subjects=Id, secret=LargeBinary),
        ],
        "models": [
            Column("id", Integer, primary_key=True, autoincrement=False),
            *needed(data=LargeBinary),
        ],
        "subjects": [
            Column("id", Id, primary_key=True, autoincrement=False),
            Column("mark", LargeBinary, unique=True),
            Column("name", LargeBinary),
        ],
        "records": [
            Column("id", Id, primary_key=True),
            Column("subject", Id),
            Column("model", Integer),
            *(Column(name, Text) for name in ("trait", "position")),
            *(Column(name, LargeBinary) for name in ("impostors", "sketch", "template", "region")),
        ],
        "tallies": [
            Column("model", Integer, primary_key=True),
            Column("trait", Text, primary_key=True),
            *needed(counts=LargeBinary),
        ],
        "changes": [
            Column("revision", Id, primary_key=True, autoincrement=False),
            *needed(subject=Id),
        ],
        "events": [
            Column("id", Id, primary_key=True),
            *needed(time=Double, action=Text),
            Column("subject", Id, index=True),
            *needed(outcome=Text, actor=Text),
        ],
        "tokens": [
            Column("id", Integer, primary_key=True),
            Column("name", Text, nullable=False, unique=True),
            *needed(role=Text),
            Column("digest", LargeBinary, nullable=False, unique=True),
            *needed(created=Double),
            Column("revoked", Double),
        ],
        "attempts": [
            Column("key", LargeBinary, primary_key=True),
            *needed(failures=Integer),
            Column("last", Double, nullable=False, index=True),
        ],
    }
    tables = {name: op.create_table(name, *own) for name, own in columns.items()}
    op.create_index("records_of_subject", "records", ["subject", "model", "trait", "position"])
    measured = sa.text("impostors IS NOT NULL")
    op.create_index(
        "records_of_panel",
        "records",
        ["model", "trait", "position", "id"],
        sqlite_where=measured,
        postgresql_where=measured,
    )
    return tables


def _opened(keys: Keys, sealed: bytes, place: list[str]) -> bytes:
    try:
        return keys.unseal(sealed, place)
    except GalleryError as cause:
        raise GalleryError(
            f"{cause} ({' '.join(place).strip()}); nothing was changed. "
            "Delete that subject with the release that wrote the gallery"
        ) from None


def _convert(tables: dict[str, sa.Table], keys: Keys) -> None:
    """Seal everything again for its new place. The gallery adds the sketches when it opens."""
    run, secret, numbers = op.get_bind().execute, os.urandom(32), dict[str, int]()

    def mark(name: str) -> bytes:
        return hmac.digest(secret, name.encode(), "sha256")[:16]

    def add(table: str, **values: object) -> None:
        run(tables[table].insert(), values)

    model = keys.unseal(run(sa.text("SELECT model FROM old_header")).scalar_one(), ["model"])
    add("models", id=1, data=keys.seal(model, mark("") + b"model\x001"))
    counts: dict[str, int] = {}
    query = "SELECT subject, trait, position, template, region FROM old_records ORDER BY id"
    for name, trait, position, *values in run(sa.text(query)):
        row = {"subject": numbers.setdefault(name, len(numbers) + 1), "model": 1}
        counts[name] = counts.get(name, 0) + (trait in TRAITS)
        sealed = {
            column: keys.seal(
                _opened(keys, value, [column, name, trait, position]),
                mark(name) + "\0".join([column, "1", trait, position]).encode(),
            )
            for column, value in zip(("template", "region"), values, strict=True)
        }
        add("records", trait=trait, position=position, **row, **sealed)
    for name, number in numbers.items():
        sealed_name = keys.seal(counts[name].to_bytes(4) + name.encode(), mark(name) + b"name")
        add("subjects", id=number, mark=mark(name), name=sealed_name)
    state = {"revision": 0, "model": 1, "sketched": False, "subjects": len(numbers)}
    add("traitfuse", format=2, secret=keys.seal(secret, b"secret"), **state)
