"""The gallery's tables. A change here needs a new format, and a file in `migrations/versions`.

Rows of `subjects` and `records` are blanked, never removed, and they never grow. SQLite then never
moves them between pages, which would leave copies that `secure_delete` does not know of.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

FORMAT = 2

Id = BigInteger().with_variant(Integer, "sqlite")
metadata = MetaData()

header = Table(
    "traitfuse",
    metadata,
    Column("format", Integer, nullable=False),
    Column("revision", Id, nullable=False),  # of the last change
    Column("model", Integer, nullable=False),
    Column("next_model", Integer),  # while an upgrade is under way
    Column("sketched", Boolean, nullable=False),  # false until a migrated gallery has its sketches
    Column("subjects", Id, nullable=False),
    Column("secret", LargeBinary, nullable=False),  # hashes the names; its key seals new records
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

subjects = Table(
    "subjects",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("mark", LargeBinary, unique=True),  # a keyed hash of the name
    Column("name", LargeBinary),
)

records = Table(
    "records",
    metadata,
    Column("id", Id, primary_key=True),
    Column("subject", Id),
    Column("model", Integer),
    Column("trait", Text),
    Column("position", Text),
    Column("impostors", LargeBinary),  # only a subject's first sample of a slot has these
    Column("sketch", LargeBinary),
    Column("template", LargeBinary),
    Column("region", LargeBinary),
    Index("records_of_subject", "subject", "model", "trait", "position"),
    Index("records_of_panel", "model", "trait", "position", "id"),  # of rows with `impostors`
)

tallies = Table(
    "tallies",
    metadata,
    Column("model", Integer, primary_key=True),
    Column("trait", Text, primary_key=True),
    Column("counts", LargeBinary, nullable=False),  # of each byte in the records' `impostors`
)

changes = Table(
    "changes",
    metadata,
    Column("revision", Id, primary_key=True, autoincrement=False),
    Column("subject", Id, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("time", Double, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Id, index=True),
    Column("outcome", Text, nullable=False),
    Column("actor", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
)

attempts = Table(
    "attempts",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("last", Double, nullable=False, index=True),
)
