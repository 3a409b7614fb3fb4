"""What each sealed value is bound to, so that it opens only in its own gallery, row and column."""

import hmac
from dataclasses import dataclass
from functools import lru_cache

from traitfuse.core.keys import Keys

MARK_BYTES, SECRET_BYTES = 16, 32
SECRET = b"secret"


@dataclass(frozen=True)
class Seals:
    keys: Keys
    secret: bytes
    key_id: bytes = b""
    """Of the key that seals; the key file's newest, if empty."""

    def mark(self, name: str) -> bytes:
        """Stands for a name in the database, and tells nothing without the key."""
        return hmac.digest(self.secret, name.encode(), "sha256")[:MARK_BYTES]

    def seal(self, data: bytes, place: bytes) -> bytes:
        return self.keys.seal(data, place, self.key_id)

    def model_place(self, model: int) -> bytes:
        return self.mark("") + _label("model", model)

    def tally_place(self, model: int, trait: str) -> bytes:
        return self.mark("") + _label("tally", model, trait)


def name_place(mark: bytes) -> bytes:
    return mark + b"name"


def record_place(mark: bytes, column: str, model: int, trait: str, position: str) -> bytes:
    return mark + _label(column, model, trait, position)


@lru_cache(maxsize=1024)
def _label(*fields: object) -> bytes:
    return "\0".join(map(str, fields)).encode()
