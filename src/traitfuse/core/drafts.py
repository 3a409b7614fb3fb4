"""Private files that appear whole, and outlast a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from traitfuse.core.files import make_folder


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, for its owner's eyes alone. It is removed if not moved."""
    draft = make_folder(path.parent) / f".{os.urandom(8).hex()}.part"
    draft.touch(0o600)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
