"""The key file, and AES-GCM sealing under its keys."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeAlias

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from platformdirs import user_config_path

from traitfuse.core.drafts import draft_of, sync
from traitfuse.core.errors import GalleryError
from traitfuse.core.files import read_bytes, writing
from traitfuse.core.limits import MAX_KEY_FILE_BYTES

KEY_BYTES, ID_BYTES, NONCE_BYTES = 32, 4, 12

Place: TypeAlias = bytes | Sequence[str]


def usual_key_file() -> Path:
    return Path(os.environ.get("TRAITFUSE_KEY_FILE") or user_config_path("traitfuse") / "key")


class Keys:
    """A key file holds one hexadecimal key on each line. The last is the newest; all of them open.

    A sealed value is the key's id, a nonce, the ciphertext and its tag.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ciphers = _ciphers(_read(path))

    @classmethod
    def open_or_create(cls, path: Path) -> Self:
        if not path.exists():
            # A link never replaces a rival's key.
            with _written(path, [os.urandom(KEY_BYTES)]) as draft, suppress(FileExistsError):
                os.link(draft, path)
        return cls(path)

    def add(self) -> bytes:
        """Append a new key to the file, which is replaced whole or not at all. Gives its id."""
        from filelock import FileLock

        path = self.path.resolve()
        with writing(path), FileLock(f"{path}.lock", mode=0o600):
            keys = [*_read(path), os.urandom(KEY_BYTES)]
            with _written(path, keys) as draft:
                draft.replace(path)
        self._ciphers = _ciphers(keys)
        return _id(keys[-1])

    def seal(self, data: bytes, place: Place, key_id: bytes = b"") -> bytes:
        """Encrypt, and bind to a place, so that the result opens nowhere else."""
        key_id, nonce = key_id or next(reversed(self._ciphers)), os.urandom(NONCE_BYTES)
        return key_id + nonce + self._cipher(key_id).encrypt(nonce, data, _bound(place))

    def unseal(self, sealed: bytes, place: Place) -> bytes:
        start = ID_BYTES + NONCE_BYTES
        try:
            cipher = self._cipher(sealed[:ID_BYTES])
            return cipher.decrypt(sealed[ID_BYTES:start], sealed[start:], _bound(place))
        except (InvalidTag, ValueError, TypeError):
            raise GalleryError("a record was damaged, altered or moved") from None

    def _cipher(self, key_id: bytes) -> AESGCM:
        if cipher := self._ciphers.get(key_id):
            return cipher
        self._ciphers = ciphers = self._ciphers | _ciphers(_read(self.path))  # after a rekey
        if key_id not in ciphers:
            raise WrongKey(
                f"{self.path} holds the wrong key; "
                "set TRAITFUSE_KEY_FILE to the key file that this was sealed with"
            )
        return ciphers[key_id]


class WrongKey(GalleryError):
    """The key file lacks the key that a sealed value names."""


def _read(path: Path) -> list[bytes]:
    if not path.exists():
        raise GalleryError(
            f"the key file {path} is missing; restore it, or set TRAITFUSE_KEY_FILE to where it is"
        )
    try:
        lines = read_bytes(path, MAX_KEY_FILE_BYTES, GalleryError).decode("utf-8-sig").split()
        keys = [bytes.fromhex(line) for line in lines]
    except ValueError:
        keys = []
    if {len(key) for key in keys} != {KEY_BYTES}:
        raise GalleryError(f"{path} is not a traitfuse key file, or a damaged one")
    return keys


@contextmanager
def _written(path: Path, keys: Sequence[bytes]) -> Iterator[Path]:
    """A draft of the key file, for its owner's eyes alone, to be put in its place."""
    with writing(path), draft_of(path) as draft:
        draft.write_text("".join(f"{key.hex()}\n" for key in keys))
        sync(draft)
        yield draft


def _id(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[:ID_BYTES]


def _ciphers(keys: Sequence[bytes]) -> dict[bytes, AESGCM]:
    return {_id(key): AESGCM(key) for key in keys}


def _bound(place: Place) -> bytes:
    return place if isinstance(place, bytes) else json.dumps(list(place)).encode()
