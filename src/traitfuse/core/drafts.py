"""Private files that appear whole, and outlast a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from traitfuse.core.files import draft_beside


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, for its owner's eyes alone. It is removed if not moved."""
    with draft_beside(path, private=True) as draft:
        yield draft
    if os.name == "posix":
        sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
